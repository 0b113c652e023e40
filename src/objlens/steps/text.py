"""Store the T5 states of each distinct question once.

`states` is (tokens, width) float16. Question i owns its rows `spans[i, 0]:spans[i, 1]`.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from objlens.backbones.text import TextEncoder
from objlens.config.backbones import Backbone
from objlens.datasets.questionset import QuestionSet
from objlens.device import autocast, default_device
from objlens.progress import progress
from objlens.store import hdf5

BLOCK, BATCH_SIZE = 16_384, 128


def run(out: Path, *, questions: Path, text_model: Backbone, precision: str) -> None:
    device, asked = default_device(), QuestionSet(questions)
    encoder = TextEncoder(text_model, device)

    distinct: dict[str, int] = {}
    every = (text for at in range(0, len(asked), BLOCK) for text in asked.texts(at, at + BLOCK))
    which = np.fromiter((distinct.setdefault(text, len(distinct)) for text in every), np.int64)
    texts = list(distinct)

    def blocks() -> Iterator[list[list[int]]]:
        return (encoder.tokenise(texts[at : at + BLOCK]) for at in range(0, len(texts), BLOCK))

    ends = np.cumsum([0, *(len(tokens) for block in blocks() for tokens in block)])
    with hdf5.create(out, "text") as file, progress("text", total=len(texts)) as bar:
        file["spans"] = np.stack([ends[which], ends[which + 1]], axis=1)
        states = hdf5.reserve(file, "states", (int(ends[-1]), encoder.width), "float16")
        for index, block in enumerate(blocks()):
            # Batches of like length waste nothing on padding.
            order = sorted(range(len(block)), key=lambda row: len(block[row]))
            found: dict[int, torch.Tensor] = {}
            for at in range(0, len(order), BATCH_SIZE):
                rows = order[at : at + BATCH_SIZE]
                with autocast(device, precision):
                    embedded = encoder.embed([block[row] for row in rows])
                found |= {row: each.half() for row, each in zip(rows, embedded, strict=True)}
                bar.update(len(rows))
            joined = torch.cat([found[row] for row in range(len(block))]).numpy()
            states[ends[index * BLOCK] : ends[index * BLOCK] + len(joined)] = joined
