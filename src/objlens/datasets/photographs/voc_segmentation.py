"""The images of PASCAL VOC 2012 that have masks, in its official layout."""

from pathlib import Path

from objlens.config.errors import InputError, nearest
from objlens.config.masks import VocSegmentation
from objlens.datasets.layout import find_below, read_lines, require_files
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.labelled import Labelled

LISTS = "ImageSets/Segmentation"
LAYOUT = f"It holds {LISTS}/, JPEGImages/, SegmentationObject/ and SegmentationClass/."
SEGMENTS = 6  # as DINOSAUR and SPOT have slots


def locate(settings: VocSegmentation, root: Path) -> Path:
    """The year's folder, from itself, `VOCdevkit` or that one's parent."""
    if (root / LISTS).is_dir():
        return root
    if found := find_below(root, f"VOC2012/{LISTS}", depth=2):
        return found.parents[1]
    raise InputError(f"{root} holds no VOC2012 folder with masks. {LAYOUT}")


def files(settings: VocSegmentation, root: Path) -> list[Path]:
    return [_list(settings, locate(settings, root)), *_labelled(settings, root).files()]


def write(settings: VocSegmentation, root: Path, out: Path) -> None:
    _labelled(settings, root).write(out, settings.split, settings.skip_unreadable)


def annotated(settings: VocSegmentation, root: Path) -> Annotated:
    return _labelled(settings, root).annotated(SEGMENTS)


def _list(settings: VocSegmentation, folder: Path) -> Path:
    if not (path := folder / LISTS / f"{settings.split}.txt").is_file():
        hint = nearest(settings.split, sorted(file.stem for file in path.parent.glob("*.txt")))
        raise InputError(f"{path} is missing: no split '{settings.split}'. {hint}")
    return path


def _labelled(settings: VocSegmentation, root: Path) -> Labelled:
    folder = locate(settings, root)
    if not (stems := list(dict.fromkeys(read_lines(path := _list(settings, folder))))):
        raise InputError(f"{path} lists no image. It should hold one name a line, without .jpg.")
    names = [f"JPEGImages/{stem}.jpg" for stem in stems]
    require_files(folder, names, LAYOUT)
    objects, classes = (
        dict(
            zip(
                names,
                require_files(folder / part, [f"{s}.png" for s in stems], LAYOUT),
                strict=True,
            )
        )
        for part in ("SegmentationObject", "SegmentationClass")
    )
    return Labelled(folder, objects, classes, upright=False)
