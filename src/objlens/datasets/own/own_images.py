"""What a user's own data sets share: finding the images that labels name, and splitting them."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from objlens.config.errors import InputError
from objlens.config.own_data import OwnData
from objlens.datasets.images import list_images
from objlens.datasets.names import match_names

LABEL_FOLDERS = ("annotations", "labels", "scenes")
SPLITS = ("train", "val", "test")
TEST_SHARE, VAL_SHARE = 0.2, 0.1


def labels_path(settings: OwnData) -> Path:
    return _absolute(settings.path)


def image_folder(settings: OwnData, labels: Path) -> Path:
    if settings.images is None:
        folder = _absolute(labels if labels.is_dir() else labels.parent)
        return folder.parent if folder.name.casefold() in LABEL_FOLDERS else folder
    if not (folder := _absolute(settings.images)).is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the images.")
    return folder


def find(given: Iterable[str], root: Path, source: Path) -> dict[str, str]:
    """For each name that `source` gives, the image's path from `root`."""
    found, names = {}, list(dict.fromkeys(given))
    for name in names:
        if os.path.isfile(path := root / name.replace("\\", "/")):  # noqa: PTH113 (too long a name)
            found[name] = Path(os.path.relpath(path, root)).as_posix()
    if len(found) < len(names):
        known = [path.relative_to(root).as_posix() for path in list_images(root)]
        found = match_names(names, known, source, sure=found)
    if missing := [name for name in names if name not in found]:
        raise InputError(
            f"{source} names {len(missing)} of {len(names)} images that are not below {root}, such "
            f"as {missing[0][:200]!r}. Correct the names, or give the images' folder as `images`."
        )
    return found


def digests(names: Iterable[str], root: Path) -> dict[str, bytes]:
    """Splits go by content, so that two copies of one image never fall on both sides."""
    return {name: hashlib.sha256((root / name).read_bytes()).digest() for name in set(names)}


def seeded_split(images: Mapping[str, bytes], seed: int, source: Path) -> dict[str, str]:
    """Each image's split, given its digest. Neither names nor the order of rows play a part."""
    salt = str(seed).encode()
    order = sorted(set(images.values()), key=lambda digest: hashlib.sha256(salt + digest).digest())
    if len(order) < 2:
        raise InputError(f"{source} has one distinct image, so none is left to test on. Add more.")
    test, val = max(round(TEST_SHARE * len(order)), 1), int(VAL_SHARE * len(order))
    held = dict(zip(order, ["test"] * test + ["val"] * val, strict=False))
    return {name: held.get(digest, "train") for name, digest in images.items()}


def _absolute(path: str | Path) -> Path:
    """With links kept: the images lie beside a link to the labels, not beside its target."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
