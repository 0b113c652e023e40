"""The output folder of `objlens discover` and `objlens segment`, which may hold a user's files.

A file there is replaced only if objlens wrote it and nobody has changed it since.
"""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

from PIL import Image

from objlens.config.errors import InputError, say
from objlens.config.progress import progress
from objlens.datasets.images import read_image
from objlens.report.overlay import is_overlay
from objlens.store.label_maps import is_label_map

OVERLAYS = "overlays"
LONGEST_STEM = 200  # bytes; file systems allow names of 255

# Each file that a command would write, and the test of whether one found there is its own.
Outputs = Mapping[Path, Callable[[Path], bool]]


def without_outputs(photographs: Mapping[str, Path], out: Path) -> dict[str, Path]:
    """Drop earlier overlays and label maps from the inputs.

    They are kept if nothing else was given and they lie outside `out`.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    own = {name for name, path in photographs.items() if is_overlay(path) or is_label_map(path)}
    if kept := {name: path for name, path in photographs.items() if name not in own}:
        return kept
    folder, overlays = _real(out), _real(out / OVERLAYS)
    kept = {
        name: path
        for name, path in photographs.items()
        if not _real(path).is_relative_to(overlays if is_overlay(path) else folder)
    }
    if not kept:
        raise InputError(
            f"The only images given are the overlays or label maps in {out}. Give the photographs."
        )
    return kept


def check_replaceable(outputs: Outputs, photographs: Iterable[Path] = ()) -> None:
    """Refuse if writing the outputs would lose an input, or any other file of the user's."""
    inputs = set(map(_real, photographs))
    there = [path for path in outputs if os.path.lexists(path)]
    if both := [path for path in there if _real(path) in inputs]:
        raise InputError(
            f"{both[0]} is both an input and an output. Give images only, and another --out."
        )
    if foreign := [path for path in there if not (path.is_file() and outputs[path](path))]:
        more = f" So would {len(foreign) - 1} more." if len(foreign) > 1 else ""
        raise InputError(
            f"{foreign[0]} would be replaced, and objlens did not write it, or it has been changed "
            f"since.{more} Give the output another name, or move what is in the way."
        )


def read_each(
    label: str, photographs: Mapping[str, Path], unreadable: list[str]
) -> Iterator[tuple[str, Image.Image]]:
    """Yield the readable photographs. Report the others, and add their names to `unreadable`."""
    for name, path in progress(label, photographs.items()):
        try:
            yield name, read_image(path)
        except InputError as error:
            unreadable.append(name)
            say(f"objlens: {error}")


def overlay_paths(names: Iterable[str], out: Path) -> dict[str, Path]:
    """`a/b.png` gets `a/b.jpg`, or `a/b-2.jpg` if another photograph or a user's file has it."""
    folder = out / OVERLAYS
    folder.mkdir(parents=True, exist_ok=True)
    taken = {_key(folder / parent) for name in names for parent in Path(name).parents}
    paths = {}
    for name in names:
        stem = os.fsencode(Path(name).stem)[:LONGEST_STEM].decode(errors="ignore")
        for number in count(1):
            path = (folder / name).with_name(
                f"{stem}-{number}.jpg" if number > 1 else f"{stem}.jpg"
            )
            if _key(path) not in taken and (not os.path.lexists(path) or is_overlay(path)):
                break
        taken.add(_key(path))
        paths[name] = path
    return paths


def label_map_paths(photographs: Mapping[str, Path], out: Path) -> dict[str, Path]:
    """`a/b.jpg` gets `a/b.png`. Scoring finds a map by that name, so it can have no other."""
    paths = {name: (out / name).with_suffix(".png") for name in photographs}
    first: dict[str, str] = {}
    for name, path in paths.items():
        if (other := first.setdefault(_key(path), name)) != name:
            raise InputError(
                f"{photographs[other]} and {photographs[name]} would share the label map {path}. "
                "Rename one, or segment them into two folders."
            )
    return paths


def _key(path: Path) -> str:
    """Names that differ only in case or in how an accent is encoded are one name on many disks."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
