"""Streams scenes into the format of `objlens.datasets.sceneset`, a batch in memory at a time."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, islice
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from objlens.config.errors import InputError, say
from objlens.config.progress import progress
from objlens.datasets.imageset import KIND, write_skipped, write_splits
from objlens.datasets.scenes import Vocabulary
from objlens.store import hdf5
from objlens.store.atomic import atomic

BATCH = 256


@dataclass(frozen=True)
class Scene:
    """One scene, with real objects only: neither background nor padding.

    Attributes:
        pixels: (height, width, 3).
        mask: (height, width): 0 is background, k + 1 is object k.
        categorical: Each object's value, by name. Has every attribute of the vocabulary.
        numerical: Each (objects,) or (objects, width).
        relations: (relations, objects, objects), in the vocabulary's order.
    """

    name: str
    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8] | None
    categorical: Mapping[str, Sequence[str]]
    numerical: Mapping[str, ArrayLike]
    relations: NDArray[np.bool_]

    def __len__(self) -> int:
        return self.relations.shape[-1]


def write_scenes(
    out: Path,
    source: str,
    vocabulary: Vocabulary,
    sizes: Mapping[str, int],
    scenes: Iterable[Scene],
    notes: Counter[str] | None = None,
    check: Callable[[Sequence[Scene]], None] | None = None,
    skipped: Collection[str] = (),
) -> None:
    """Store the first scenes that `sizes` calls for. On an error, `out` is left as it was.

    Args:
        source: Where the scenes come from, for messages.
        sizes: The number of images in each split, in the order that they arrive.
        notes: Counts that the reader keeps while `scenes` is consumed.
        check: Gets the first batch, and raises if its labels do not fit its pictures.
        skipped: The images that were left out as unreadable.
    """
    notes = Counter() if notes is None else notes
    total = sum(sizes.values())
    stream = islice(scenes, total)
    with (
        atomic(out) as partial,
        hdf5.create(partial, KIND) as file,
        progress("Storing scenes", total=total) as bar,
    ):
        writer = _Writer(file, source, vocabulary)
        while batch := list(islice(stream, BATCH)):
            writer.add(batch)
            if check and writer.images == len(batch):
                check(batch)
            bar.update(len(batch))
        remarks = "".join(f"; {count:,} {what}" for what, count in notes.items())
        if writer.images < total:
            asked = ", ".join(f"{name} {size:,}" for name, size in sizes.items())
            raise InputError(
                f"{source} gives {writer.images:,} usable scenes{remarks}. The splits need "
                f"{total:,} ({asked}). Lower train, val or test, or supply the whole data set."
            )
        ends = dict(zip(sizes, accumulate(sizes.values()), strict=True))
        splits = {name: range(end - sizes[name], end) for name, end in ends.items()}
        write_splits(file, {name: splits[name] for name in ("train", "val", "test")})
        write_skipped(file, skipped)
        for key, names in writer.names.items():
            file["categorical"][key].attrs["names"] = names
        file.attrs.update(vocabulary=json.dumps(asdict(vocabulary)), notes=json.dumps(notes))
    say(f"{source}: {total:,} scenes stored{remarks}.")


class _Writer:
    def __init__(self, file: h5py.File, source: str, vocabulary: Vocabulary) -> None:
        self.file, self.source, self.vocabulary = file, source, vocabulary
        self.names = {key: list(values) for key, values in vocabulary.attributes.items()}
        self.images = self.boxes = 0

    def add(self, batch: list[Scene]) -> None:
        most = self.vocabulary.max_objects
        counts = np.array([len(scene) for scene in batch])
        self._require(batch, counts <= most, f"more than {most} objects")
        real = np.arange(most) < counts[:, None]

        self._append("names", np.array([scene.name for scene in batch], h5py.string_dtype()))
        self._append("pixels", np.stack([scene.pixels for scene in batch]), chunk=1)
        self._append("counts", counts.astype(np.uint8))
        for key in batch[0].categorical:
            codes = np.zeros(real.shape, np.uint8)
            codes[real] = [code for scene in batch for code in self._codes(scene, key)]
            self._append(f"categorical/{key}", codes)
        for key in batch[0].numerical:
            flat = np.concatenate([scene.numerical[key] for scene in batch])
            flat = flat if flat.ndim == 2 else flat[:, None]
            values = np.zeros((*real.shape, flat.shape[1]), np.float32)
            values[real] = flat
            self._require(batch, np.isfinite(values).all(axis=(1, 2)), f"a non-finite {key}")
            self._append(f"numerical/{key}", values)
        relations = np.zeros((len(batch), len(self.vocabulary.relations), most, most), bool)
        for padded, scene in zip(relations, batch, strict=True):
            padded[:, : len(scene), : len(scene)] = scene.relations
        self._append("relations", relations)

        if batch[0].mask is not None:
            masks = np.array([scene.mask for scene in batch], np.uint8)
            self._require(batch, masks.max(axis=(1, 2)) <= counts, "more masks than objects")
            self._append("masks", masks, chunk=1)
            boxes, shown = _boxes(masks, most)
            if not self.images:
                self._append("box_offsets", np.zeros(1, np.int64))
            self._append("boxes", boxes[shown])
            self._append("box_offsets", self.boxes + shown.sum(axis=1).cumsum())
            self.boxes += shown.sum()
        self.images += len(batch)

    def _codes(self, scene: Scene, key: str) -> list[int]:
        """A property outside the vocabulary gets its codes in order of first appearance."""
        names = self.names.setdefault(key, [])
        for value in scene.categorical[key]:
            if value in names:
                continue
            if key in self.vocabulary.attributes or len(names) > np.iinfo(np.uint8).max:
                raise InputError(
                    f"{self.source}: scene {scene.name} has the {key} {value!r}, which is not one "
                    f"of {', '.join(names[:12])}. Check that this is the right data set."
                )
            names.append(value)
        return [names.index(value) for value in scene.categorical[key]]

    def _require(self, batch: list[Scene], good: ArrayLike, fault: str) -> None:
        if not np.all(good):
            raise InputError(
                f"{self.source}: scene {batch[np.argmin(good)].name} has {fault}. "
                "Check that this is the right data set."
            )

    def _append(self, name: str, rows: NDArray, chunk: int = 512) -> None:
        """Images take a chunk each, so that reading one at random inflates no other."""
        hdf5.append(self.file, name, rows, chunk, compression="gzip", compression_opts=1)


def _boxes(masks: NDArray[np.uint8], most: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """(scenes, most, 4) boxes, and (scenes, most) whether each object has any pixel."""
    # One bit a label, so that a single pass says which labels each row and column holds.
    bits = np.min_scalar_type(1 << most).type(1) << masks
    labels = 1 << np.arange(1, most + 1)[:, None]
    columns, rows = (np.bitwise_or.reduce(bits, axis=a)[:, None] & labels > 0 for a in (1, 2))
    starts = [line.argmax(axis=-1) for line in (columns, rows)]
    stops = [line.shape[-1] - line[..., ::-1].argmax(axis=-1) for line in (columns, rows)]
    return np.stack([*starts, *stops], axis=-1).astype(np.float32), rows.any(axis=-1)
