"""Photographs with what is known of their objects, and the square view of one that is scored."""

import hashlib
import pickle
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from objlens.config.masks import MaskProtocol
from objlens.config.scores import METRICS, Quick, Score
from objlens.datasets.masks.source import Source
from objlens.datasets.masks.truth import TrueMasks, square
from objlens.datasets.masks.video import Video
from objlens.datasets.sample import sample

EVERY_SCORE = tuple(each for each in METRICS if each != "tracking")
WITHOUT_CLASSES: tuple[Score, ...] = ("binding", "masks", "corloc")
BOXES_ALONE: tuple[Score, ...] = ("corloc",)


class Photograph(NamedTuple):
    """An image, its masks if they are known, and its (objects, 4) boxes in pixels."""

    image: Image.Image
    masks: TrueMasks | None
    boxes: ArrayLike


@dataclass(frozen=True)
class Example:
    """A photograph as it is scored.

    Attributes:
        pixels: (side, side, 3).
        masks: At `MASK_SIZE`.
        boxes: (objects, 4) `x0 y0 x1 y1`, as shares of the view. They may reach beyond it.
        frame: The whole image, as such a box.
    """

    name: str
    pixels: NDArray[np.uint8]
    masks: TrueMasks | None
    boxes: NDArray[np.float64]
    frame: NDArray[np.float64]

    @property
    def crowd(self) -> int:
        """How many boxes reach into the view."""
        return int(((self.boxes[:, :2] < 1) & (self.boxes[:, 2:] > 0)).all(1).sum())


@dataclass(frozen=True)
class Annotated:
    """A data set, read one image at a time.

    Attributes:
        scores: Those that its annotations allow.
        files: Whatever it reads.
        segments: How many an image is cut into in published results.
        cache: A folder that keeps each example once it is decoded.
        training: The training split, if it has one.
        published: The data set whose published protocol it is scored by: "voc", "ade20k",
            "voc07" or "davis".
        video: Takes the place of `read` if the names are those of videos.
        source: Its labels, as they are checked against the photographs.
        classes: The name of each label of a class, if the data gives one.
    """

    names: Sequence[str]
    read: Callable[[str, MaskProtocol], Photograph]
    scores: tuple[Score, ...]
    files: Sequence[Path] = ()
    segments: int = 7
    cache: Path | None = None
    training: "Annotated | None" = None
    published: str | None = None
    video: Callable[[str], Video] | None = None
    source: Source | None = None
    classes: Mapping[int, str] = field(default_factory=dict)

    def sample(self, count: int | None) -> list[str]:
        return sample(self.names, count)

    def example(self, name: str, side: int, settings: Quick) -> Example:
        if self.cache is None:
            return self._decode(name, side, settings)
        key = repr((name, side, settings.crop, settings.protocol)).encode()
        file = self.cache / hashlib.sha256(key).hexdigest()
        if file.exists():  # this process wrote it, in a folder of its own
            kept, masks = pickle.loads(file.read_bytes())
            return replace(kept, masks=pickle.loads(zlib.decompress(masks)))
        made = self._decode(name, side, settings)
        # Pixels barely shrink, and compressing them takes as long as decoding them again.
        masks = zlib.compress(pickle.dumps(made.masks), 1)
        partial = file.with_suffix(f".{threading.get_ident()}")
        with suppress(OSError):  # on a full disk, it is decoded again
            partial.write_bytes(pickle.dumps((replace(made, masks=None), masks)))
            partial.replace(file)
        return made

    def _decode(self, name: str, side: int, settings: Quick) -> Example:
        image, masks, boxes = self.read(name, settings.protocol)
        size = np.array(image.size * 2)
        shown = np.full(4, size.min()) if settings.crop else size
        corners = np.vstack([np.reshape(boxes, (-1, 4)), (0, 0, *image.size)])
        shares = (corners - (size - shown) / 2) / shown
        return Example(
            name,
            np.array(square(image, side, settings.crop, Image.Resampling.BICUBIC)),
            masks and masks.view(settings.crop),
            shares[:-1],
            shares[-1],
        )
