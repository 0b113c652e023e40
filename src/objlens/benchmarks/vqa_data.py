"""Random stored inputs for a head, and what a job takes when they grow tenfold."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from objlens.backbones.device import default_device
from objlens.benchmarks.measure import FULL, Scale, case, memory
from objlens.config.vqa import Training
from objlens.store import hdf5
from objlens.store.rows import StoredRows
from objlens.tasks.shared.head_trial import ANSWERS, TEXT_WIDTH, lengths
from objlens.vqa.examples import Examples, States, StoredStates
from objlens.vqa.fit import fit
from objlens.vqa.head import Head
from objlens.vqa.text_states import ComputedStates

# A tenth of Multi-dSprites' questions.
QUESTIONS = 1_240_000


@contextmanager
def stored(
    tokens: int, width: int, t5: str | None = None, scale: Scale = FULL
) -> Iterator[Examples]:
    """With `t5`, a precision, a random T5-base computes the states."""
    with TemporaryDirectory() as folder:
        write(path := Path(folder, "inputs.h5"), 4096, 4096, (512, tokens, width))
        yield read(path, t5, scale)


def tenfold() -> dict[str, Any]:
    """A short job in a new process. Its peak is resident memory, mapped pages included.

    `ours_s` is the start-up with ten times the data that `baseline_s` has: the time from opening
    the files to the end of a run of one step.
    """
    with TemporaryDirectory() as name:
        folder = Path(name)
        for size in (QUESTIONS, 10 * QUESTIONS):
            write(folder / f"{size}.h5", size, size // 1000, (size // 500, 7, 1024))
        peaks = memory(partial(_job, folder), QUESTIONS)
        small, large = (float((folder / f"{n * QUESTIONS}.txt").read_text()) for n in (1, 10))
    return case("start-up, tenfold data", large, small, **peaks)


def _job(folder: Path, size: int) -> None:
    start = time.perf_counter()
    examples = read(folder / f"{size}.h5")
    splits = {"train": range(size - 32), "val": range(size - 32, size)}
    head = Head(1024, TEXT_WIDTH, ANSWERS, depth=1).to(default_device())
    train = partial(
        fit, head, examples, splits, precision="float32", checkpoint=folder / f"{size}.pt"
    )
    train(Training(steps=1), seed=0)
    (folder / f"{size}.txt").write_text(str(time.perf_counter() - start))
    train(Training(steps=40), seed=1)


def write(path: Path, questions: int, texts: int, features: tuple[int, int, int]) -> None:
    random, ends = np.random.default_rng(0), np.cumsum([0, *lengths(texts)])
    with hdf5.create(path, "text") as file:
        which = np.arange(questions) % texts
        file["spans"] = np.stack([ends[which], ends[which + 1]], axis=1)
        file["labels"] = random.integers(
            (features[0], ANSWERS), size=(questions, 2), dtype=np.int32
        )
        file["tokens"] = random.integers(32_000, size=ends[-1], dtype=np.int32)
        noise = random.standard_normal(1_000_003).astype(np.float16)
        file["states"] = np.resize(noise, (ends[-1], TEXT_WIDTH))
        array = hdf5.reserve(file, "features", features, "float16")
        block = np.resize(noise, (min(features[0], 256), *features[1:]))
        for start in range(0, len(array), len(block)):
            array[start : start + len(block)] = block[: len(array) - start]


def read(path: Path, t5: str | None = None, scale: Scale = FULL) -> Examples:
    with hdf5.read(path, "text") as file:
        rows = {name: StoredRows(array) for name, array in file.items()}
    states: States = StoredStates(rows["states"])
    if t5:
        states = ComputedStates(_t5_base(scale), rows["tokens"], t5)
    return Examples(rows["features"], states, rows["spans"], rows["labels"])


def _t5_base(scale: Scale) -> Any:
    from transformers import T5Config, T5EncoderModel

    from objlens.backbones.text import TextEncoder

    class Random(TextEncoder):
        def __init__(self) -> None:
            inner, layers, heads = scale.pick((3072, 12, 12), (8, 1, 1))
            config = T5Config(d_model=TEXT_WIDTH, d_ff=inner, num_layers=layers, num_heads=heads)
            self.device, self.width = default_device(), TEXT_WIDTH
            self.model = T5EncoderModel(config).eval().to(self.device)

    return Random()
