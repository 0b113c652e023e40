"""A user's photographs with a folder of label PNGs, in which 0 is the background."""

import os
from pathlib import Path

from objlens.config.errors import InputError
from objlens.config.masks import OwnMasks
from objlens.datasets import remedies
from objlens.datasets.images import list_images
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.labelled import Labelled
from objlens.datasets.masks.pictures import find_label_images, pair_label_images
from objlens.datasets.own import own_images

# What such folders are usually called, in lower case.
OBJECTS = ("masks", "instances", "segmentationobject", "labels", "annotations")
CLASSES = ("classes", "segmentationclass")


def entry(folder: Path) -> dict[str, str]:
    """The settings for a folder of label PNGs, or for the folder that holds one by a usual name."""
    labels = _child(folder, OBJECTS) or folder
    classes = _child(Path(os.path.normpath(labels / "..")), CLASSES)
    return {"kind": "own_masks", "path": str(labels)} | (
        {"classes": str(classes)} if classes else {}
    )


def has_masks(folder: Path) -> bool:
    """Whether it holds a folder of PNGs by a usual name."""
    labels = _child(folder, OBJECTS)
    return bool(labels and any(labels.rglob("[!.]*.[pP][nN][gG]")))


def locate(settings: OwnMasks, root: Path) -> Path:
    """The images' folder."""
    if settings.images is not None:
        return own_images.image_folder(settings, root)
    above = own_images.labels_path(settings).parent
    return _child(above, own_images.IMAGE_FOLDERS) or above


def files(settings: OwnMasks, root: Path) -> list[Path]:
    return _labelled(settings, root).files()


def write(settings: OwnMasks, root: Path, out: Path) -> list[str]:
    return _labelled(settings, root).write(out, "test", settings.skip_unreadable)


def annotated(settings: OwnMasks, root: Path) -> Annotated:
    return _labelled(settings, root).annotated()


def _child(folder: Path, names: tuple[str, ...]) -> Path | None:
    found = {each.name.casefold(): each for each in folder.iterdir() if each.is_dir()}
    return next((found[name] for name in names if name in found), None)


def _labelled(settings: OwnMasks, root: Path) -> Labelled:
    """An image without labels is left out. Labels without an image are an error."""
    folder = own_images.labels_path(settings)
    second = Path(os.path.normpath(Path(settings.classes or folder).expanduser().absolute()))
    labels = [*find_label_images(folder).values()]
    taken = {*labels, *find_label_images(second).values()}
    names = [file.relative_to(root).as_posix() for file in list_images(root) if file not in taken]
    names = [name for name in names if not own_images.is_derived(name)]
    objects = pair_label_images(sorted(names), folder)
    # Deeper PNGs that no image claims are pictures of the labels, such as overlays.
    depth = max((len(file.parts) for file in objects.values()), default=len(labels[0].parts))
    paired = {*objects.values()}
    if alone := [file for file in labels if file not in paired and len(file.parts) <= depth]:
        raise InputError(
            f"{len(alone)} of the {len(labels)} PNGs in {folder} have no image of their name below "
            f"{root}, such as {alone[0].name}. Name each as its image is named, or "
            f"{remedies.IMAGES}."
        )
    classes = pair_label_images(objects, second) if settings.classes else {}
    if settings.classes and (missing := [name for name in objects if name not in classes]):
        raise InputError(f"{second} has no PNG for {missing[0]}. Add it, or {remedies.NO_CLASSES}.")
    given = {name: file.relative_to(folder).as_posix() for name, file in objects.items()}
    own_images.refuse_strays({given[name]: name for name in objects}, folder)
    unlabelled = len(names) - len(objects)
    return Labelled(root, objects, classes, settings.upright, False, unlabelled)
