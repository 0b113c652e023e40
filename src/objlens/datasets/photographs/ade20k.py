"""ADE20K's scene parsing benchmark, with 150 classes, in its official layout."""

from pathlib import Path

from objlens.config.errors import InputError
from objlens.config.masks import Ade20k
from objlens.datasets.imageset import write_photographs
from objlens.datasets.layout import find_below, require_files
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.semantic import Semantic, find_list, listed

LAYOUT = "It holds images/ and annotations/, each with training/ and validation/."


def find(root: Path) -> Path | None:
    """`ADEChallengeData2016`, from itself or a folder above it."""
    found = find_below(root, "annotations/validation", depth=2)
    return found.parents[1] if found and (found.parents[1] / "images/training").is_dir() else None


def locate(settings: Ade20k, root: Path) -> Path:
    if folder := find(root):
        return folder
    raise InputError(f"{root} holds no ADEChallengeData2016 folder. {LAYOUT}")


def files(settings: Ade20k, root: Path) -> list[Path]:
    return list(annotated(settings, root).files)


def write(settings: Ade20k, root: Path, out: Path) -> None:
    test, training = _splits(settings, root)
    skipped = {n for each in (test, training) for n in each.unreadable(settings.skip_unreadable)}
    names = [name for name in test.classes if name not in skipped]
    write_photographs(out, names, {"val": range(len(names))}, skipped=skipped)


def annotated(settings: Ade20k, root: Path) -> Annotated:
    test, training = _splits(settings, root)
    return training.training(test.annotated(), "ade20k")


def _splits(settings: Ade20k, root: Path) -> tuple[Semantic, Semantic]:
    folder, stems = locate(settings, root), None
    if settings.train != "training":
        stems = listed(find_list(settings.train, [folder, folder.parent / "hummingbird"]))
    return _split(folder, "validation"), _split(folder, "training", stems)


def _split(folder: Path, split: str, stems: list[str] | None = None) -> Semantic:
    masks = folder / "annotations" / split
    if not (stems := stems or sorted(file.stem for file in masks.glob("[!.]*.png"))):
        raise InputError(f"{masks} holds no PNG file. {LAYOUT}")
    names = [f"images/{split}/{stem}.jpg" for stem in stems]
    require_files(folder, names, LAYOUT)
    found = require_files(masks, [f"{stem}.png" for stem in stems], LAYOUT)
    return Semantic(folder, dict(zip(names, found, strict=True)), void=(0, 255))
