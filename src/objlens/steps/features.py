"""Store every image's tokens: `tokens`, (images, tokens, width) float16, in the set's order."""

from pathlib import Path

import torch
from torch.utils.data import DataLoader

from objlens.config.backbones import Backbone
from objlens.config.models import Model
from objlens.datasets.imageset import ImageSet
from objlens.device import autocast, default_device
from objlens.errors import InputError
from objlens.progress import progress
from objlens.steps.threads import threads
from objlens.store import hdf5
from objlens.upstream.representation import load_representation

BATCH_SIZE = 32


def run(
    out: Path, *, images: Path, root: Path | None, model: Model, backbone: Backbone, precision: str
) -> None:
    device, source = default_device(), ImageSet(images, root)
    representation = load_representation(model, device, backbone=backbone)

    def prepare(rows: list[int]) -> torch.Tensor | InputError:
        try:
            return representation.prepare([source.image(row) for row in rows])
        except InputError as error:  # raised in a worker, it would come back with a traceback
            return error

    # On the CPU, the model has use for every core.
    workers = threads() - 1 if device.type == "cuda" else 0
    loader = DataLoader(
        range(len(source)),  # type: ignore[arg-type, var-annotated]
        BATCH_SIZE,
        collate_fn=prepare,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
    )
    with hdf5.create(out, "features") as file, progress("features", total=len(source)) as bar:
        for index, pixels in enumerate(loader):
            if isinstance(pixels, InputError):
                raise pixels
            with autocast(device, precision):
                tokens = representation.encode(pixels).tokens.half().cpu()
            if not tokens.isfinite().all():
                raise InputError(
                    f"{backbone.source} gives features that are not finite in float16. "
                    "Check its weights."
                )
            if index == 0:
                stored = hdf5.reserve(file, "tokens", (len(source), *tokens.shape[1:]), "float16")
            stored[index * BATCH_SIZE : index * BATCH_SIZE + len(tokens)] = tokens.numpy()
            bar.update(len(tokens))
