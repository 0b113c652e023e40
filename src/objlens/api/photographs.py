"""The data that `evaluate` is given, opened once and decoded once in a process."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from objlens.config.datasets import Dataset, Photographs
from objlens.config.errors import InputError, nearest
from objlens.config.load import PARAMS, default_params, load_settings
from objlens.config.validate import build
from objlens.datasets import remedies
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.check import checked
from objlens.datasets.masks.sources import annotated, own_entry
from objlens.datasets.readers import reader_module
from objlens.tasks.shared import official
from objlens.tasks.shared.datasets import release_key
from objlens.tasks.shared.steps.download import obtain


class _Opened:
    """Decoded images wait in a temporary folder, so that memory does not grow with them."""

    _training: Annotated | None

    def __init__(self, settings: Dataset, given: Path) -> None:
        self.settings, self.given = settings, given
        self._open()

    def whole(self) -> Annotated:
        if _stamps(self._annotated.files) != self._stamps:
            self._open()
        return self._annotated

    def current(self, count: int | None, training: bool) -> Annotated:
        """With its first `count` usable images, whose labels are checked once.

        Args:
            training: Whether its training split will be read, and so is checked too.
        """
        whole, skip = self.whole(), getattr(self.settings, "skip_unreadable", False)
        if count not in self._checked:
            self._checked[count] = checked(whole, count, skip)
        found = self._checked[count]
        if training and found.training:
            self._training = self._training or checked(found.training, None, skip)
            return replace(found, training=self._training)
        return found

    def _open(self) -> None:
        root = import_module(reader_module(self.settings.kind)).locate(self.settings, self.given)
        found, self._folder = annotated(self.settings, root), TemporaryDirectory(prefix="objlens-")
        self._annotated = replace(found, cache=Path(self._folder.name))
        self._stamps = _stamps(found.files)
        self._checked: dict[int | None, Annotated] = {}
        self._training = None


_open = lru_cache(maxsize=8)(_Opened)


@remedies.as_arguments()
def opened(
    data: str | os.PathLike[str],
    images: str | os.PathLike[str] | None,
    count: int | None = None,
    upright: bool | None = None,
    skip_unreadable: bool = False,
    training: bool = False,
) -> Annotated:
    """It is read again once one of its files changes."""
    entry: Any = located(data, images, upright, skip_unreadable)
    return _open(entry, Path(entry.path)).current(count, training)


@remedies.as_arguments()
def unchecked(entry: Any) -> Annotated:
    """All the images of what `located` gave, of which the caller checks those that it uses."""
    return _open(entry, Path(entry.path)).whole()


@remedies.as_arguments()
def located(
    data: str | os.PathLike[str],
    images: str | os.PathLike[str] | None,
    upright: bool | None = None,
    skip_unreadable: bool = False,
) -> Dataset:
    """The settings for a path, or else for a name under `datasets:`, with an absolute `path`."""
    if not isinstance(data, str | os.PathLike):
        raise InputError(
            f"data is a {type(data).__name__}. Give the path of a COCO instances file or of a "
            "folder of label PNGs, or a torch Dataset."
        )
    options = {"upright": upright, "skip_unreadable": skip_unreadable or None}
    if (path := Path(data).expanduser().absolute()).exists():
        found = _with(build(Dataset, own_entry(path)), options)
        if images and not hasattr(found, "images"):
            raise InputError(
                f"The layout of {data} says where its images lie. Give no image_folder."
            )
        folder: dict[str, Any] = (
            {"images": str(Path(images).expanduser().absolute())} if images else {}
        )
        return replace(found, **folder)

    known = {
        name: entry
        for name, entry in load_settings(default_params()).catalogue.datasets.items()
        if isinstance(entry, Photographs) and not getattr(entry, "only", None)
    }
    if (settings := known.get(name := str(data))) is None:
        hint = nearest(name, known)
        raise InputError(f"'{name}' is no file, folder or data set that evaluate reads. {hint}")
    given = Path(settings.path).expanduser() if settings.path else _downloaded(name, settings)
    return _with(replace(settings, path=str(given.absolute())), options)


def _with(settings: Dataset, options: dict[str, bool | None]) -> Dataset:
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    for key, value in given.items():
        if not hasattr(settings, key):
            raise InputError(f"Data of the kind {settings.kind} takes no {key}. Leave that out.")
        if not isinstance(value, bool):
            raise InputError(f"{key} is {value!r}. Give True or False.")
    return replace(settings, **given)


def _downloaded(name: str, settings: Dataset) -> Path:
    """In a study folder the workflow's copy, and otherwise one in the user's cache."""
    release = official.RELEASES[release_key(name, settings)]
    folder = official.DOWNLOADS if default_params() == PARAMS else user_cache_path("objlens")
    for download in release.downloads:
        obtain(download, folder)
    return folder / release.root


def _stamps(files: Iterable[Path]) -> list[tuple[int, int] | None]:
    found = (file.stat() if file.exists() else None for file in files)
    return [each and (each.st_size, each.st_mtime_ns) for each in found]
