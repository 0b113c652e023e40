"""A `torch.utils.data.Dataset` of images and label maps, as the folder that it stands for."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import Dataset, IterableDataset

from objlens.api.pictures import upright
from objlens.backbones.libraries import borrowed
from objlens.config.errors import InputError
from objlens.config.progress import progress
from objlens.datasets.masks.pictures import VOID
from objlens.datasets.sample import sample

ITEM = "Give (image, objects) or (image, objects, classes), with a label for each pixel."


@contextmanager
def on_disk(data: Any, count: int | None) -> Iterator[Any]:
    """Other data passes as it is. Each item is read once, so that every model sees the same."""
    if not isinstance(data, Dataset):
        yield data
        return
    with TemporaryDirectory(prefix="objlens-") as temporary:
        folder = Path(temporary, type(data).__name__)
        with borrowed(nn.Identity()):  # random transforms must not move the random state
            for number, item in _items(data, count):
                try:
                    _write(folder, f"{number}.png", item)
                except InputError as error:
                    raise InputError(f"data[{number}]: {error}") from None
        if not folder.exists():
            raise InputError("data is empty. Give a Dataset with at least one image.")
        yield folder


def _items(data: Any, count: int | None) -> Iterator[tuple[int, Any]]:
    if isinstance(data, IterableDataset):
        return enumerate(progress("Reading", islice(data, count), leave=False))
    names = sample([f"images/{number}.png" for number in range(len(data))], count)
    numbers = sorted(int(Path(name).stem) for name in names)
    return ((number, data[number]) for number in progress("Reading", numbers, leave=False))


def _write(folder: Path, name: str, item: Any) -> None:
    if not isinstance(item, tuple | list) or len(item) not in (2, 3):
        raise InputError(f"it is no pair or triple. {ITEM}")
    image = next(upright([item[0]]))
    maps = [_labels(each, image.size) for each in item[1:]]
    for part, picture in zip(("images", "masks", "classes"), (image, *maps), strict=False):
        (folder / part).mkdir(parents=True, exist_ok=True)
        picture.save(folder / part / name, compress_level=int(part != "images"))


def _labels(given: Any, size: tuple[int, int]) -> Image.Image:
    labels: NDArray[Any] = np.asarray(given.cpu() if isinstance(given, Tensor) else given)
    labels = labels[0] if labels.ndim == 3 and len(labels) == 1 else labels
    if labels.shape != size[::-1] or labels.dtype.kind not in "biuf":
        shapes = f"the shape {list(labels.shape)}, and its image {list(size[::-1])}"
        raise InputError(f"its labels have {shapes}. {ITEM}")
    if not np.array_equal(labels, labels.astype(np.uint16)):
        raise InputError(
            f"its labels go from {labels.min():.3g} to {labels.max():.3g}. Give whole numbers up "
            f"to 65,535, with 0 for the background and {VOID} for pixels without a label."
        )
    return Image.fromarray(labels.astype(np.uint16))
