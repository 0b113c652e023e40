"""HDF5 files that say what they hold, and in which format version."""

from pathlib import Path

import h5py

from objlens.errors import InputError

FORMAT_VERSION = 1


def create(path: Path, kind: str) -> h5py.File:
    file = h5py.File(path, "w")
    file.attrs.update(kind=kind, format_version=FORMAT_VERSION)
    return file


def read(path: Path, kind: str) -> h5py.File:
    """Open a file that `create` wrote with the same `kind`."""
    remedy = "Delete it and run snakemake again to rebuild it."
    try:
        # Stored files never change, and cluster file systems often refuse locks.
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error}). {remedy}") from None
    found, version = file.attrs.get("kind"), file.attrs.get("format_version", 0)
    if found == kind and version <= FORMAT_VERSION:
        return file
    file.close()
    if found != kind:
        raise InputError(f"{path} is not an objlens '{kind}' file. {remedy}")
    raise InputError(f"{path} has format version {version}, from a newer objlens. Upgrade objlens.")
