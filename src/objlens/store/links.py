"""The other files that an HDF5 file takes its arrays from."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

import h5py

from objlens.config.errors import InputError
from objlens.store.hdf5 import open_to_read


def linked_files(path: Path) -> list[Path]:
    """The shards of its virtual data sets, its external links and raw files, and theirs in turn.

    HDF5 reads zeros in place of a shard that is missing, so that is an error here. A file that
    cannot be opened has no links: its reader names the fault.
    """
    found = {path.resolve(): path}
    waiting = [path]
    for parent in waiting:
        try:
            with open_to_read(parent) as file:
                targets = [*_targets(file, parent)]
        except OSError:
            continue
        for target in targets:
            if target.resolve() not in found:
                found[target.resolve()] = target
                waiting.append(target)
    return waiting[1:]


def _targets(file: h5py.File, path: Path) -> Iterator[Path]:
    links: list[tuple[str, object]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    for name, link in links:
        if isinstance(link, h5py.ExternalLink):
            # One that leads nowhere fails aloud if it is followed.
            yield from _find(link.filename, path, "HDF5_EXT_PREFIX")
        elif isinstance(link, h5py.HardLink) and isinstance(array := file[name], h5py.Dataset):
            for raw, _, _ in array.external or ():
                prefix = _prefixes("HDF5_EXTFILE_PREFIX", path) or [Path()]
                yield prefix[0] / raw
            sources = array.virtual_sources() if array.is_virtual else ()
            for shard, inner in dict.fromkeys((each.file_name, each.dset_name) for each in sources):
                yield from _shards(shard, inner, path)


def _shards(name: str, array: str, parent: Path) -> list[Path]:
    shards = [parent] if name == "." else _find(name, parent, "HDF5_VDS_PREFIX")
    if "%b" in name + array:  # a numbered series, which ends where its files do
        return shards
    remedy = "Restore it, or write the file again."
    if not shards:
        raise InputError(f"{parent} takes part of its data from {name}, which is missing. {remedy}")
    try:
        with open_to_read(shards[0]) as file:
            file[array]
    except (OSError, KeyError):
        raise InputError(
            f"{parent} takes part of its data from '{array}' in {shards[0]}, which cannot be "
            f"read. {remedy}"
        ) from None
    return shards


def _find(name: str, parent: Path, variable: str) -> list[Path]:
    """In the places that HDF5 tries, in its order."""
    given = Path(name)
    relative = given.name if given.is_absolute() else given
    folders = [*_prefixes(variable, parent), parent.parent, Path(), parent.resolve().parent]
    for place in [given] * given.is_absolute() + [folder / relative for folder in folders]:
        pattern = glob.escape(str(place)).replace("%b", "[0-9]*").replace("%%", "%")
        if found := sorted(glob.glob(pattern)):  # noqa: PTH207
            return [*map(Path, found)]
    return []


def _prefixes(variable: str, parent: Path) -> list[Path]:
    given = os.environ.get(variable, "").replace("${ORIGIN}", str(parent.parent))
    return [Path(folder) for folder in given.split(os.pathsep) if folder]
