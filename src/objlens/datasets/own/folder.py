"""A user's folder of labels, with no settings, as `objlens score` is given it."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from objlens.config.datasets import Dataset
from objlens.config.errors import InputError
from objlens.config.masks import OwnMasks
from objlens.config.own_data import OwnBoxes
from objlens.config.validate import build
from objlens.datasets import remedies
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.check import Checked, report
from objlens.datasets.masks.sources import annotated, own_entry
from objlens.datasets.readers import reader_module


def own_labels(folder: Path, upright: bool | None) -> tuple[Annotated, Checked]:
    """With its photographs, and checked against them."""
    with remedies.as_changes_to_files():
        settings = build(Dataset, own_entry(folder))
        if isinstance(settings, OwnBoxes | OwnMasks):
            settings = replace(settings, upright=upright)
        reader = import_module(reader_module(settings.kind))
        found = annotated(settings, reader.locate(settings, Path(settings.path)))
        if found.source is None:
            raise InputError(f"{folder} has no boxes or masks of single objects.")
        return found, report(found.source, found.names)
