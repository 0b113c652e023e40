"""Store a data set, through the reader named after its kind."""

from importlib import import_module
from pathlib import Path

from objlens.config.datasets import Dataset
from objlens.datasets.images import left_out
from objlens.datasets.imageset import ImageSet
from objlens.datasets.layout import require
from objlens.datasets.readers import reader_module


def run(out: Path, settings: Dataset, root: Path | None, **extras: Path) -> list[str]:
    """Write the image set, and say what was left out of it.

    Args:
        root: Where the data lies; None if it is generated.
        extras: Further files that one kind of reader takes.
    """
    if root is not None:
        require(root)
    if said := import_module(reader_module(settings.kind)).write(settings, root, out, **extras):
        return said
    return left_out(ImageSet(out).skipped()) if getattr(settings, "skip_unreadable", False) else []
