"""Fetch and unpack an official data set. The output is a receipt; the data lies beside it."""

import json
import shutil
from pathlib import Path

from filelock import FileLock

from objlens.config.downloads import Download, SampledDownload
from objlens.config.errors import InputError, say
from objlens.datasets.fetch import OWN_COPY, bytes_held, fetch, remote_size
from objlens.datasets.photographs.coco_sample import add_sample
from objlens.datasets.unpack import ARCHIVES, DamagedError, unpack, verify

# The archives hold compressed images, which unpack to little more than their own size.
UNPACKED_RATIO = 1.1


def run(out: Path, download: Download, folder: Path) -> None:
    obtain(download, folder)
    receipt = {"format_version": 1, "target": download.target}
    sources = [{"url": remote.url, "checksum": remote.checksum} for remote in download.remotes]
    out.write_text(json.dumps({**receipt, "sources": sources}, indent=1), encoding="utf-8")


def obtain(download: Download, folder: Path) -> Path:
    """The target appears by one rename, so if it exists it is whole, and is never fetched again."""
    target = folder / download.target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if not target.exists():
            _make(download, target)
    return target


def _make(download: Download, target: Path) -> None:
    # A fixed name, so that the next run finds what this one has fetched.
    work = target.with_name(f".partial-{target.name}")
    staged = work / "unpacked"
    shutil.rmtree(staged, ignore_errors=True)
    work.mkdir(exist_ok=True)
    files = {work / remote.url.rpartition("/")[2]: remote for remote in download.remotes}
    _announce(download, target, list(files))
    for file, remote in files.items():
        fetch(remote, file)

    try:
        staged.mkdir()
        for file, remote in files.items():
            try:
                if file.name.endswith(ARCHIVES):
                    unpack(file, staged)
                else:
                    verify(file)
                    file.replace(staged / file.name)
            except DamagedError as error:
                file.unlink()
                raise InputError(
                    f"{remote.url} is damaged or cut short ({error}), and was discarded. "
                    f"Run the same command again, {OWN_COPY}"
                ) from None
        if isinstance(download, SampledDownload):
            add_sample(download, staged, work / "images")
        if not (staged / download.take).exists():
            raise InputError(
                f"{download.remotes[0].url} holds no {download.take}: its layout has changed. "
                f"Unpack what is in {work} yourself, and set the data set's `path` in params.yaml."
            )
        (staged / download.take).replace(target)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    shutil.rmtree(work)


def _announce(download: Download, target: Path, files: list[Path]) -> None:
    """State the size and the free space, and stop if it is known not to fit."""
    told = [
        file.stat().st_size if file.exists() else remote_size(remote)
        for file, remote in zip(files, download.remotes, strict=True)
    ]
    exact = None not in told
    size = sum(filter(None, told)) if exact else download.gigabytes * 1e9
    missing = max(size - sum(map(bytes_held, files)), 0)
    needed = missing + (size * UNPACKED_RATIO if files[0].name.endswith(ARCHIVES) else 0)
    free = shutil.disk_usage(target.parent).free
    summary = (
        f"{target}: {'' if exact else 'about '}{_size(missing)} to download, "
        f"{_size(needed)} of space needed, {_size(free)} free."
    )
    if exact and needed > free:
        raise InputError(
            f"{summary} Free some, or make data/downloads a link to a larger disk, {OWN_COPY}"
        )
    say(summary)


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"
