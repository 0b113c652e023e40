"""Train one head.

Stores `predicted` (a code for each test question), `curve/`, `weights/`, and the attribute
`gflops`: the plain head's forward cost for a test question of mean length.
"""

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import torch

from objlens.backbones.device import default_device
from objlens.config.models import Cnn
from objlens.config.vqa import Training
from objlens.datasets.questionset import QuestionSet
from objlens.representations.representation import new_encoder
from objlens.store import hdf5
from objlens.store.recipe import read_recipe
from objlens.store.rows import StoredRows
from objlens.store.runs import write_run
from objlens.tasks.shared.feature_sets import open_features
from objlens.vqa.examples import Examples, States, StoredStates
from objlens.vqa.feeding import fed
from objlens.vqa.fit import answer, fit, reread
from objlens.vqa.flops import gflops
from objlens.vqa.head import Head
from objlens.vqa.text_states import ComputedStates


def run(
    out: Path,
    *,
    questions: Path,
    text: Path,
    features: Path | None,
    training: Training,
    depth: int,
    seed: int,
    precision: str,
    checkpoint: Path,
    encoder: Cnn | None = None,
    operands: Path | None = None,
) -> None:
    """With an `encoder`, `features` holds pixels, and the encoder trains with the head."""
    asked, device = QuestionSet(questions), default_device()
    splits, examples = asked.checked_splits(), open_examples(text, features)
    if operands:
        with hdf5.read(operands, "operands") as file:
            examples = replace(examples, operands=StoredRows(file["values"]))
    tokens, text_width = examples.features, examples.states.width

    torch.manual_seed(seed)
    image, network = None if tokens is None else (tokens.shape[1], tokens.shape[2]), None
    if encoder and tokens is not None:
        network = new_encoder(encoder)
        image = network(torch.zeros(1, *tokens.shape[1:])).shape[1:]
    head = Head(
        image[1] if image else None,
        text_width,
        asked.choices,
        depth,
        training.attention_heads,
        training.dropout,
        network,
        operands is not None,
    ).to(device)
    read = reread(splits)
    codes = asked.category[read[1].start : read[1].stop]
    categories = {asked.categories[c]: np.flatnonzero(codes == c) for c in np.unique(codes)}
    with fed(examples, read, training.steps * training.batch_size, device) as near:
        curve = fit(
            head,
            near,
            splits,
            training,
            seed=seed,
            precision=precision,
            checkpoint=checkpoint,
            categories=categories,
        )

    test = splits["test"]
    length = float((examples.spans.run(test.start, test.stop) @ [-1, 1]).mean())
    with hdf5.create(out, "answers") as file:
        file.attrs["gflops"] = gflops(image, (length, text_width), depth, asked.choices)
        file["predicted"] = answer(head, examples, test, precision)
        write_run(file, curve, head.state_dict())


def open_examples(text: Path, features: Path | None) -> Examples:
    tokens = open_features(features) if features else None
    with hdf5.read(text, "text") as file:
        return Examples(
            tokens, _states(text, file), StoredRows(file["spans"]), StoredRows(file["labels"])
        )


def _states(path: Path, file: h5py.File) -> States:
    if "states" in file:
        return StoredStates(StoredRows(file["states"]))
    # Importing transformers takes seconds, which most jobs are spared.
    from objlens.backbones.text import TextEncoder

    recipe = read_recipe(path, file)
    encoder = TextEncoder(recipe["text_model"], default_device())
    return ComputedStates(encoder, StoredRows(file["tokens"]), recipe["precision"])
