"""DAVIS 2016 and 2017 in their official layouts, or any videos laid out like them."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from PIL import Image

from objlens.config.errors import InputError, nearest
from objlens.config.masks import Davis
from objlens.datasets.images import list_images
from objlens.datasets.imageset import write_photographs
from objlens.datasets.layout import find_below, read_lines
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.check import report_videos
from objlens.datasets.masks.truth import TrueMasks
from objlens.datasets.masks.video import Video

LAYOUT = "Each video has JPEGImages/480p/NAME/, and its masks as PNGs in Annotations/480p/NAME/."
# Where the lists lie. The last is DAVIS 2016's own, whose lines name frames.
LISTS = ("ImageSets/2017", "ImageSets/2016", "ImageSets/480p")


def find(root: Path) -> Path | None:
    """The folder that holds `JPEGImages/` and `Annotations/`, from itself or the one above it."""

    def has_videos(masks: Path) -> bool:
        frames = _videos_folder(masks.parent, "JPEGImages")
        videos = _videos_folder(masks.parent, "Annotations").glob("[!.]*")
        return any(each.is_dir() and (frames / each.name).is_dir() for each in videos)

    found = find_below(root, "Annotations", has_videos, depth=1)
    return found.parent if found and any(found.rglob("*.png")) else None


def locate(settings: Davis, root: Path) -> Path:
    if folder := find(root):
        return folder
    raise InputError(f"{root} holds no videos in DAVIS's layout. {LAYOUT}")


def files(settings: Davis, root: Path) -> list[Path]:
    return list(annotated(settings, root).files)


def write(settings: Davis, root: Path, out: Path) -> None:
    """Every frame is checked, and each video's first is stored."""
    folder = locate(settings, root)
    videos = _videos(settings, folder).values()
    report_videos(map(replace, videos))
    names = [video.frames[0].relative_to(folder).as_posix() for video in videos]
    write_photographs(out, names, {settings.split: range(len(names))})


def annotated(settings: Davis, root: Path) -> Annotated:
    videos = _videos(settings, locate(settings, root))
    used = [file for video in videos.values() for file in (*video.frames, *video.masks.values())]

    def video(name: str) -> Video:
        return replace(videos[name])  # a copy, which takes its decoded mask with it when it goes

    def read(name: str, _protocol: object) -> Photograph:
        """Its first frame, for pictures."""
        shown = video(name)
        masks = TrueMasks(shown.first, None, shown.first < 0)
        return Photograph(Image.fromarray(shown.frame(0)), masks, [])

    return Annotated(list(videos), read, ("tracking",), used, published="davis", video=video)


def _videos(settings: Davis, folder: Path) -> dict[str, Video]:
    frames, masks = (_videos_folder(folder, part) for part in ("JPEGImages", "Annotations"))
    return {name: _video(frames / name, masks / name) for name in _names(folder, masks, settings)}


def _videos_folder(folder: Path, part: str) -> Path:
    return folder / part / "480p" if (folder / part / "480p").is_dir() else folder / part


def _names(folder: Path, masks: Path, settings: Davis) -> list[str]:
    """Those of the split. Without any list: every video that has masks."""
    lists = next((folder / each for each in LISTS if (folder / each).is_dir()), None)
    if lists is None:
        return sorted(each.name for each in masks.glob("[!.]*") if each.is_dir())
    if not (path := lists / f"{settings.split}.txt").is_file():
        hint = nearest(settings.split, sorted(file.stem for file in lists.glob("*.txt")))
        raise InputError(f"{path} is missing: no split '{settings.split}'. {hint}")
    lines = read_lines(path)
    names = [PurePosixPath(each.split()[0]).parent.name if "/" in each else each for each in lines]
    if not names:
        raise InputError(f"{path} lists no video. It should hold one folder's name a line.")
    return list(dict.fromkeys(names))


def _video(frames: Path, masks: Path) -> Video:
    """The last frame is not scored, as in DAVIS, nor is a frame without a mask."""
    files = sorted(list_images(frames), key=_order) if frames.is_dir() else []
    if not files:
        raise InputError(f"{frames} holds no frames. {LAYOUT}")
    paths = (masks / f"{file.stem}.png" for file in files[:-1])
    known = {number: path for number, path in enumerate(paths) if path.is_file()}
    if 0 not in known or len(known) < 2:
        raise InputError(
            f"{masks} needs {files[0].stem}.png, for the first frame, and the mask of at least one "
            "frame between the first and the last."
        )
    return Video(files, known)


def _order(file: Path) -> list[str | int]:
    """`frame9` comes before `frame10`."""
    parts = re.split(r"([0-9]+)", file.stem)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
