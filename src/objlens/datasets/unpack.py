"""Unpacking archives from outside: only plain files, only inside the folder, and only if whole."""

import gzip
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO, Any

import h5py

from objlens.config.progress import progress

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
# CLEVRTex, the largest, has about 400,000 files.
MAX_MEMBERS = 5_000_000
CHUNK_BYTES = 1 << 20

Member = tuple[str, int, IO[bytes]]


class DamagedError(Exception):
    """The file is not what its name says, so fetching it again is the only remedy."""


def unpack(archive: Path, folder: Path) -> None:
    """Add an archive's files to a folder. After an error, the caller discards the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    room = shutil.disk_usage(folder).free
    members = _zip_members(archive) if archive.suffix == ".zip" else _tar_members(archive)
    with _reading():
        for count, (name, size, content) in enumerate(progress(archive.name, members), 1):
            # Windows' rules see both kinds of slash, and drives.
            path = PureWindowsPath(name)
            if path.anchor or ".." in path.parts or not path.parts:
                raise DamagedError(f"its file {name!r} would lie outside the folder")
            if count > MAX_MEMBERS:
                raise DamagedError(f"it holds over {MAX_MEMBERS:,} files")
            if (room := room - size) < 0:
                raise OSError(f"{archive} does not fit in {folder}. Free some space there.")
            target = folder.joinpath(*path.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file, CHUNK_BYTES)


def verify(path: Path) -> None:
    """Check, as far as its format allows, that a file which stays packed is whole."""
    if path.suffix == ".tfrecords":
        with _reading(), gzip.open(path) as stream:
            while stream.read(CHUNK_BYTES):
                pass
    elif path.suffix == ".hdf5":
        try:
            h5py.File(path, "r", locking=False).close()
        except OSError as error:
            raise DamagedError(error) from None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DamagedError(error) from None


def _zip_members(path: Path) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                with archive.open(member) as content:
                    yield member.filename, member.file_size, content


def _tar_members(path: Path) -> Iterator[Member]:
    opener: Any = gzip.open if path.suffix in (".gz", ".tgz") else open
    with opener(path, "rb") as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, member.size, content
            elif not member.isdir():
                raise DamagedError(f"its entry {member.name!r} is a link or a device")
        # tarfile takes a cut or a bad header for the end. A true end is two blocks of zeros, of
        # which it has read one; reading on also makes gzip test its own checksum.
        ending = stream.read(CHUNK_BYTES)
        if len(ending) < tarfile.BLOCKSIZE or any(ending):
            raise DamagedError("it ends before its end mark")
        while stream.read(CHUNK_BYTES):
            pass
