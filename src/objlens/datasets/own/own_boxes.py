"""A user's photographs with boxes or outlines, in any layout of folders.

The labels are a COCO or LVIS file, or a folder of VOC's XML, YOLO's text or LabelMe's JSON files.
"""

from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from objlens.config.errors import InputError
from objlens.config.own_data import OwnBoxes
from objlens.datasets.images import SUFFIXES
from objlens.datasets.instances import Instances, Item
from objlens.datasets.masks.check import store
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.outlined import Outlined
from objlens.datasets.own import labelme, own_images, own_masks, yolo
from objlens.datasets.own.own_images import visible
from objlens.datasets.photographs import voc
from objlens.datasets.photographs.coco_file import read_instances
from objlens.datasets.records import Record

XML = "*.[xX][mM][lL]"
FORMATS = "Name a COCO file, or a folder of VOC's XML, YOLO's text or LabelMe's JSON files."


def locate(settings: OwnBoxes, labels: Path) -> Path:
    """The images' folder. YOLO keeps those of `labels/val` in `images/val`."""
    folder = own_images.image_folder(settings, labels)
    if settings.images is None and folder.parent.name == "labels" and not any(visible(folder, XML)):
        beside = folder.parents[1] / "images" / folder.name
        return beside if beside.is_dir() else folder
    return folder


def files(settings: OwnBoxes, root: Path) -> list[Path]:
    return source(settings, root).files()


def write(settings: OwnBoxes, root: Path, out: Path) -> list[str]:
    found = source(settings, root)
    return store(out, found, sorted(found.names), "test", settings.skip_unreadable)


def source(settings: OwnBoxes, root: Path) -> Outlined:
    """Images without an object are left out: more often than not, nobody has labelled them yet."""
    instances = read(own_images.labels_path(settings), root)
    if not instances.boxed:
        crowds = any(map(instances.items, instances.images))
        remedy = "All are crowds: set `iscrowd` to 0 for single objects." if crowds else FORMATS
        raise InputError(f"{instances.path} has no box of an object. {remedy}")
    found = own_images.find(instances.boxed, root, instances.path)
    names: dict[str, str] = {}
    for name in instances.boxed:
        other = names.setdefault(found[name], name)
        if other != name and _boxes(instances, other) != _boxes(instances, name):
            raise InputError(
                f"{instances.path} annotates {found[name]} twice. Keep one annotation."
            )
    unlabelled = len(instances.images) - len(instances.boxed)
    if instances.path.is_dir():  # tools write no file, or an empty one, for such an image
        unlabelled = max(unlabelled, own_images.count_beside(names, root) - len(names))
    return Outlined(root, CocoMasks(instances), names, settings.upright, unlabelled=unlabelled)


def labels_in(folder: Path) -> Path | None:
    """The folder itself, or its one COCO file. None if it holds neither, or masks come first."""
    if any(visible(folder, XML)):
        return folder
    for pattern in ("instances*.json", "panoptic*.json", "lvis*.json"):
        if found := _only(folder, [*folder.glob(pattern), *folder.glob(f"annotations/{pattern}")]):
            return found
    if own_masks.has_masks(folder):
        return None
    if any(any(each.label_files(folder)) for each in (labelme, yolo)):
        return folder
    others = [*folder.glob("[!.]*.json"), *folder.glob("annotations/[!.]*.json")]
    return _only(folder, [file for file in others if _starts_as_coco(file)])


def _only(folder: Path, files: list[Path]) -> Path | None:
    if len(files := sorted(files)) > 1:
        raise InputError(f"{folder} holds {files[0].name} and {files[1].name}. Give one of them.")
    return files[0] if files else None


def _starts_as_coco(file: Path) -> bool:
    with file.open("rb") as stream:
        start = stream.read(2**16)
    return b'"file_name"' in start or b'"image_id"' in start


def read(path: Path, root: Path | None = None) -> Instances:
    """`root` is the images' folder, in which a folder's labels look for theirs."""
    if path.suffix.lower() in (".yaml", ".yml", ".txt") and path.is_file():
        raise InputError(f"{path} is no COCO file. For YOLO's labels, give their folder.")
    if not path.is_dir():
        return read_instances(path)
    if sources := sorted(visible(path, XML)):
        return _voc(path, sources)
    for reader in (labelme, yolo):
        if sources := sorted(reader.label_files(path)):
            return reader.read(path, _by_name(path, ((_name(e, path, root), e) for e in sources)))
    raise InputError(f"{path} has no box. {FORMATS}")


def _boxes(instances: Instances, name: str) -> set[tuple[float, ...]]:
    return {each.box for each in instances.items(name)}


def _by_name(folder: Path, named: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, file in named:
        if (other := found.setdefault(name, file)) != file:
            raise InputError(f"{folder} annotates {name} twice, in {other} and {file}. Keep one.")
    return found


def _name(file: Path, folder: Path, root: Path | None = None) -> str:
    """The image has the file's own name: tools leave the one inside behind when both are renamed.

    `val/labels/a.txt` belongs to `val/images/a`, if there is such a folder below `root`.
    """
    if root and file.is_relative_to(root):
        *above, stem = file.relative_to(root).with_suffix("").parts
        above = [
            "images" if part.casefold() in own_images.LABEL_FOLDERS else part for part in above
        ]
        if "images" in above and root.joinpath(*above).is_dir():
            return "/".join([*above, stem])
    parts = file.relative_to(folder).with_suffix("").parts
    while labels := [part for part in parts[:-1] if part.casefold() in own_images.LABEL_FOLDERS]:
        parts = parts[parts.index(labels[0]) + 1 :]
    return "/".join(parts)


def _voc(folder: Path, sources: list[Path]) -> Instances:
    images: dict[str, Record] = {}
    items: dict[str, list[Item]] = {}
    for file in sources:
        annotation = voc.read_annotation(file)
        suffix = PureWindowsPath(annotation.findtext("filename", "").strip()).suffix
        name = _name(file, folder) + suffix * (suffix.lower() in SUFFIXES)
        found = [Item(box) for box in voc.boxes_of(annotation, file)]
        if not items.get(name):
            images[name] = {
                side: annotation.findtext(f"size/{side}") for side in ("width", "height")
            }
            items[name] = found
        elif found and found != items[name]:
            raise InputError(f"{folder} annotates {name} twice. Keep one annotation.")
    return Instances(folder, images, items.__getitem__, [None], False, sources, rounded=False)
