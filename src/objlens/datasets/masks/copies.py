"""Finding the photographs that a data set holds twice: as one file, or saved or scaled again."""

from collections import defaultdict, deque
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.datasets.images import Glance, read_image
from objlens.datasets.imageset import Box
from objlens.datasets.instances import Size

TINY, CLOSE_UP = 12, 512  # the sides at which two are compared first, and then
# How far a copy may differ: tiny pictures and close-ups in levels of 255, boxes in image sides.
TINY_LEVELS, CLOSE_LEVELS, BOX_SHARE = 1.5, 7, 0.01
# Pictures of one shape, colour and number of objects, that each further one is compared with.
MOST_RIVALS = 500


class Copies:
    """Files that differ are copies only if their boxes agree too, as a video's frames' do not."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_digest: dict[bytes, str] = {}
        self._renamed: dict[str, str] = {}
        self._alike: dict[tuple[int, int], deque[tuple[str, NDArray[np.uint8], NDArray]]]
        self._alike = defaultdict(lambda: deque(maxlen=MOST_RIVALS))

    def add(self, name: str, seen: Glance, size: Size, boxes: list[Box]) -> None:
        self._by_digest[seen.digest] = name
        tiny = _tiny(seen)
        self._alike[len(boxes), int(tiny.mean())].append((name, tiny, _shares(boxes, size)))

    def is_same_file(self, name: str, seen: Glance) -> bool:
        """As one that it was asked about before."""
        return self._by_digest.setdefault(seen.digest, name) != name

    def rename(self, old: str, new: str) -> None:
        self._renamed[old] = new

    def twin(self, name: str, seen: Glance, size: Size, boxes: list[Box]) -> str | None:
        """The added photograph that this is a copy of."""
        found = self._by_digest.get(seen.digest) or self._lookalike(name, seen, size, boxes)
        while found in self._renamed:
            found = self._renamed[found]
        return found

    def _lookalike(self, name: str, seen: Glance, size: Size, boxes: list[Box]) -> str | None:
        tiny, shares = _tiny(seen).astype(np.int16), _shares(boxes, size)
        keys = ((len(boxes), int(tiny.mean()) + step) for step in (0, -1, 1))
        rivals = [each for key in keys for each in self._alike.get(key, ())]
        if not rivals or not boxes:
            return None
        gaps = np.abs(np.array([each[1] for each in rivals]) - tiny).mean(1)
        # A picture without contrast is too like any other to tell.
        limit = min(TINY_LEVELS, tiny.reshape(-1, 3).std(0).max() / 8)
        for at in np.argsort(gaps)[:3]:
            other, _, theirs = rivals[at]
            near = gaps[at] < limit and np.abs(theirs - shares).max() <= BOX_SHARE + 1 / min(size)
            if near and self._same_close_up(name, other):
                return other
        return None

    def _same_close_up(self, *names: str) -> bool:
        images = [read_image(self._root / name) for name in names]
        side = min(CLOSE_UP, *(min(each.size) for each in images))
        one, other = (
            np.asarray(each.convert("L").resize((side, side)), np.int16) for each in images
        )
        gaps = np.abs(one - other)
        return bool(gaps.mean() < CLOSE_LEVELS and gaps.max() < 128)


def _tiny(seen: Glance) -> NDArray[np.uint8]:
    return np.asarray(seen.upright().resize((TINY, TINY), Image.Resampling.BOX)).ravel()


def _shares(boxes: list[Box], size: Size) -> NDArray[np.float32]:
    """Each edge's values are sorted, so that the order of the boxes plays no part."""
    return np.sort(np.reshape(boxes, (-1, 4)) / (size * 2), axis=0).astype(np.float32)
