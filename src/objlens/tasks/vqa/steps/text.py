"""Store what a head reads of each question, in arrays that give any row without the rest.

| HDF5 name | Holds |
|---|---|
| `tokens` | (tokens,) of the distinct texts |
| `states` | (tokens, width) float16, from the text model. Over the disk budget, `recipe` is there |
| `spans` | (questions, 2): question i owns the tokens `spans[i, 0]:spans[i, 1]` |
| `labels` | (questions, 2), its image's row and its answer's code |
"""

from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryFile

import h5py
import numpy as np
from numpy.typing import NDArray

from objlens.backbones.device import default_device
from objlens.backbones.text import TextEncoder
from objlens.backbones.unknown import UnknownTokens
from objlens.config.backbones import Backbone
from objlens.config.progress import progress
from objlens.datasets.questionset import QuestionSet
from objlens.store import hdf5
from objlens.store.recipe import over_budget, write_recipe
from objlens.vqa.text_states import embedded

BLOCK = 16_384
# Only the first so many distinct texts are remembered, which bounds the memory. The common ones
# are among them. A later one is stored again in each block that has it.
REMEMBERED = 1_000_000


def run(
    out: Path,
    *,
    questions: Path,
    text_model: Backbone,
    precision: str,
    cache_gb: float | None = None,
) -> None:
    encoder = TextEncoder(text_model, default_device())
    with hdf5.create(out, "text") as file:
        blocks = _tokenise(file, QuestionSet(questions), encoder)
        shape = len(file["tokens"]), encoder.width
        if over_budget(2 * shape[0] * shape[1], cache_gb):
            write_recipe(file, {"text_model": text_model, "precision": precision})
            return
        states, start = hdf5.reserve(file, "states", shape, "float16"), 0
        for lengths in progress("text", blocks, unit="block"):
            ends = np.cumsum([0, *lengths.tolist()]).tolist()
            tokens = file["tokens"][start : start + ends[-1]].tolist()
            texts = [tokens[first:last] for first, last in pairwise(ends)]
            states[start : start + ends[-1]] = np.concatenate(embedded(encoder, texts, precision))
            start += ends[-1]


def _tokenise(file: h5py.File, asked: QuestionSet, encoder: TextEncoder) -> list[NDArray[np.int16]]:
    """Write `tokens`, `spans` and `labels`. Returns the lengths of each block's new texts."""
    spans = hdf5.reserve(file, "spans", (len(asked), 2), "int64")
    labels = hdf5.reserve(file, "labels", (len(asked), 2), "int32")
    known: dict[str, tuple[int, int]] = {}
    blocks, total, unknown = [], 0, UnknownTokens(encoder.name, encoder.unknown)
    # An unchunked array needs its size first, so the tokens wait in a file.
    with TemporaryFile(dir=Path(file.filename).parent) as waiting:
        for at in progress("tokenising", range(0, len(asked), BLOCK), unit="block"):
            rows, texts = slice(at, at + BLOCK), asked.texts(at, at + BLOCK)
            fresh = {}
            if new := [text for text in dict.fromkeys(texts) if text not in known]:
                tokens = encoder.tokenise(new)
                unknown.add(new, tokens)
                blocks.append(np.array([len(ids) for ids in tokens], np.int16))
                ends = np.cumsum([total, *blocks[-1].tolist()]).tolist()
                fresh, total = dict(zip(new, pairwise(ends), strict=True)), ends[-1]
                waiting.write(np.fromiter(chain.from_iterable(tokens), np.int32).tobytes())
            spans[rows] = [known.get(text) or fresh[text] for text in texts]
            labels[rows] = np.stack([asked.image[rows], asked.answer[rows]], axis=1)
            if len(known) < REMEMBERED:
                known |= fresh
        unknown.check()

        stored = hdf5.reserve(file, "tokens", (total,), "int32")
        waiting.seek(0)
        for at in range(0, total, 64 * BLOCK):
            stored[at : at + 64 * BLOCK] = np.frombuffer(waiting.read(4 * 64 * BLOCK), np.int32)
    return blocks
