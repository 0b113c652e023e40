"""What a user's own data sets share: finding the images that labels name, and splitting them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from objlens.config.errors import InputError
from objlens.config.own_data import OwnData
from objlens.datasets import remedies
from objlens.datasets.images import SUFFIXES, list_images
from objlens.datasets.names import Name, match_names

LABEL_FOLDERS = ("annotations", "labels", "scenes")
IMAGE_FOLDERS = ("images", "jpegimages", "imgs", "photos")
SPLITS = ("train", "val", "test")
TEST_SHARE, VAL_SHARE = 0.2, 0.1

# Folders of pictures that were made from photographs, and are named as those are.
_DERIVED = re.compile(
    r"(?<![a-z])(overlays?|vis|viz|visuali[sz](ed|ations?)|previews?|thumb(nail)?s?|pred(iction)?s?)"
    r"(?![a-z])"
)
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
# A path on another machine, or an address.
_ELSEWHERE = re.compile(r"^(/|\.\.|[a-zA-Z]+:)|\\")
# Label Studio puts this before the name of each file that it is given.
_UPLOAD = re.compile(r"^[0-9a-f]{8}-")


def labels_path(settings: OwnData) -> Path:
    return _absolute(settings.path)


def image_folder(settings: OwnData, labels: Path) -> Path:
    if settings.images is None:
        folder = _absolute(labels if labels.is_dir() else labels.parent)
        return folder.parent if folder.name.casefold() in LABEL_FOLDERS else folder
    if not (folder := _absolute(settings.images)).is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the images.")
    return folder


def visible(folder: Path, pattern: str) -> Iterator[Path]:
    """The matches in and below it, less hidden ones, such as the copies that Jupyter keeps."""
    for file in folder.rglob(pattern):
        if not any(part.startswith(".") for part in file.relative_to(folder).parts):
            yield file


def count_beside(names: Iterable[str], root: Path) -> int:
    """How many photographs lie in the folders of these."""
    folders = {(root / name).parent for name in names}
    return sum(f.suffix.lower() in SUFFIXES for each in folders for f in each.glob("[!.]*"))


def find(given: Iterable[str], root: Path, source: Path) -> dict[str, str]:
    """For each name that `source` gives, the image's path from `root`."""
    found, names = {}, list(dict.fromkeys(given))
    for name in names:
        if os.path.isfile(path := root / name.replace("\\", "/")):  # noqa: PTH113 (too long a name)
            found[name] = Path(os.path.relpath(path, root)).as_posix()
    if len(found) < len(names):
        known = [path.relative_to(root).as_posix() for path in list_images(root)]
        sure, known = found, [name for name in known if not is_derived(name)]
        found = match_names(names, known, source, sure)
        if not found and all(map(_ELSEWHERE.search, names)):
            found = _by_file_name(names, known, source)
        refuse_strays(found, source)
    if missing := [name for name in names if name not in found]:
        raise InputError(
            f"{source} names {len(missing)} of {len(names)} images that are not below {root}, such "
            f"as {missing[0][:200]!r}. Put them back, correct the names, or {remedies.IMAGES}."
        )
    return found


def is_derived(name: str) -> bool:
    """Whether it lies in a folder such as `overlays`."""
    return bool(_DERIVED.search(name.casefold().rpartition("/")[0]))


def refuse_strays(found: Mapping[str, str], source: Path) -> None:
    """Where names lack their first folders, one found apart from the rest may be a namesake.

    Photographs may be spread over the splits' folders, or over any below one such as `images`.
    """
    tops = {}
    for given, path in found.items():
        parts = Name.of(path).parts
        tops[given] = parts[0] if len(parts) > len(Name.of(given).parts) else ""
    counts = Counter(top for top in tops.values() if not _SPLIT.search(top))
    for usual, count in counts.most_common():
        if count < counts.total() and (usual in IMAGE_FOLDERS or count >= 0.8 * len(found)):
            name = next(each for each, top in tops.items() if top in counts and top != usual)
            raise InputError(
                f"{source}: {count} of {len(found)} photographs lie in {usual or '.'}/, but "
                f"{name!r} matches only {found[name]!r}, which may be another picture. Put back "
                "what is missing or, if it is the same picture, move it to the others."
            )


def _by_file_name(names: list[str], known: list[str], source: Path) -> dict[str, str]:
    """For names that lead into a labelling tool's store, whose folders say nothing here."""
    last = {name: re.split(r"[/\\=]", name)[-1] for name in names}
    decoded = {name: re.split(r"[/\\=]", unquote(name))[-1] for name in names}
    bare = {name: _UPLOAD.sub("", each) for name, each in decoded.items()}
    best: dict[str, str] = {}
    for spelt in (last, decoded, bare):
        if len({*spelt.values()}) == len(names):
            matched = match_names(spelt.values(), known, source)
            found = {name: matched[each] for name, each in spelt.items() if each in matched}
            best = max(best, found, key=len)
    # `val/1.jpg` is not `train/1.jpg`, wherever it came from.
    return {
        name: path
        for name, path in best.items()
        if not (ours := _splits(path)) or not (theirs := _splits(name)) or ours & theirs
    }


def _splits(name: str) -> set[str]:
    return {*_SPLIT.findall("/".join(Name.of(name).parts[:-1]))}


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
