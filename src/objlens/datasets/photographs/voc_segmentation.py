"""The images of PASCAL VOC that have masks, in its official layout, and SBD's further masks."""

import os
from dataclasses import replace
from pathlib import Path

from objlens.config.errors import InputError
from objlens.config.masks import VocSegmentation
from objlens.datasets.layout import find_below, require_files
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.labelled import Labelled
from objlens.datasets.masks.pictures import VOID
from objlens.datasets.masks.semantic import OFFICIAL_TESTS, Semantic, find_list, listed

LISTS = "ImageSets/Segmentation"
LAYOUT = f"It holds {LISTS}/, JPEGImages/, SegmentationObject/ and SegmentationClass/."
SBD = "Unpack SBD's benchmark.tgz beside VOCdevkit, or add SegmentationClassAug/."
SEGMENTS = 6  # as DINOSAUR and SPOT have slots
CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse "
    "motorbike person pottedplant sheep sofa train tvmonitor"
)


def find(root: Path) -> Path | None:
    """The year's folder, from itself, `VOCdevkit` or that one's parent. 2012 comes first."""
    if (root / LISTS).is_dir():
        return root
    found = (find_below(root, f"{year}/{LISTS}", depth=2) for year in ("VOC2012", "VOC*"))
    return next((each.parents[1] for each in found if each), None)


def entry(root: Path) -> dict[str, str] | None:
    """The settings for a year's folder, if it has masks and `val.txt`."""
    folder = find(root)
    if not folder or not all(
        (folder / each).exists() for each in (f"{LISTS}/val.txt", "SegmentationClass")
    ):
        return None
    training = {"train": "train"} if (folder / LISTS / "train.txt").exists() else {}
    return {"kind": "voc_segmentation", "path": str(root)} | training


def locate(settings: VocSegmentation, root: Path) -> Path:
    if folder := find(root):
        return folder
    raise InputError(f"{root} holds no VOC year's folder with masks. {LAYOUT}")


def files(settings: VocSegmentation, root: Path) -> list[Path]:
    folder = locate(settings, root)
    training = _training(settings, folder).annotated().files if settings.train else []
    return [_list(settings.split, folder), *_labelled(settings, folder).files(), *training]


def write(settings: VocSegmentation, root: Path, out: Path) -> list[str]:
    folder, skip = locate(settings, root), settings.skip_unreadable
    skipped = _training(settings, folder).unreadable(skip) if settings.train else []
    return _labelled(settings, folder).write(out, settings.split, skip, skipped)


def annotated(settings: VocSegmentation, root: Path) -> Annotated:
    folder = locate(settings, root)
    test = _labelled(settings, folder).annotated(SEGMENTS)
    test = replace(test, files=[*test.files, *(folder / LISTS).iterdir()], published="voc")
    if len(test.names) == OFFICIAL_TESTS["voc"]:  # users keep their own classes in this layout too
        test = replace(test, classes=dict(enumerate(CLASSES.split())))
    return _training(settings, folder).training(test, "voc") if settings.train else test


def _list(split: str, folder: Path) -> Path:
    return find_list(split, [folder / LISTS, _above(folder, 2) / "hummingbird"])


def _above(folder: Path, levels: int) -> Path:
    return Path(os.path.normpath(folder.joinpath(*[".."] * levels)))


def _images(stems: list[str], folder: Path) -> list[str]:
    names = [f"JPEGImages/{stem}.jpg" for stem in stems]
    require_files(folder, names, LAYOUT)
    return names


def _labelled(settings: VocSegmentation, folder: Path) -> Labelled:
    stems = listed(_list(settings.split, folder))
    names, pngs = _images(stems, folder), [f"{stem}.png" for stem in stems]
    objects, classes = (
        dict(zip(names, require_files(folder / part, pngs, LAYOUT), strict=True))
        for part in ("SegmentationObject", "SegmentationClass")
    )
    return Labelled(folder, objects, classes, upright=False)


def _training(settings: VocSegmentation, folder: Path) -> Semantic:
    """VOC's own mask is taken where it has one, and otherwise SBD's."""
    assert settings.train
    found = (sorted(_above(folder, levels).glob("*/dataset/cls")) for levels in range(3))
    sbd = next((each[0] for each in found if each), folder / "cls")
    if settings.train != "trainaug" or (folder / LISTS / "trainaug.txt").exists():
        stems = listed(_list(settings.train, folder))
    elif sbd.exists():
        # All that VOC trains on or SBD has labelled, less VOC's validation images: 10,582.
        train, val = ({*listed(_list(split, folder))} for split in ("train", "val"))
        stems = sorted((train | {file.stem for file in sbd.glob("[!.]*.mat")}) - val)
    else:
        raise InputError(f"{folder} has neither {LISTS}/trainaug.txt nor SBD's masks. {SBD}")

    def mask(stem: str) -> Path:
        own = (folder / f"Segmentation{part}" / f"{stem}.png" for part in ("Class", "ClassAug"))
        if file := next(filter(Path.is_file, (*own, sbd / f"{stem}.mat")), None):
            return file
        raise InputError(f"{folder} has no mask of {stem}, of the split '{settings.train}'. {SBD}")

    return Semantic(
        folder, dict(zip(_images(stems, folder), map(mask, stems), strict=True)), (VOID,)
    )
