"""Keeps a second name for each file in `results/` that DVC has not recorded yet.

`dvc exp run` starts with a forced checkout, which no setting stops. It deletes those files, and all
of `results/` if there is no `dvc.lock` yet. It then runs Snakemake, which puts them back, as the
next Snakemake does if DVC was stopped first. Recorded files lose their second name, since DVC
copies every file that has one whenever it runs.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

RESULTS = Path("results")
# DVC makes a folder in here as an experiment starts, and removes it however the experiment ends.
EXPERIMENTS = Path(".dvc/tmp/exps/run")
SEEN = Path(".snakemake/objlens/last-experiment")


def folder() -> Path:
    """Outside the results, and on their disk."""
    place = RESULTS.resolve()
    beside = place.with_name(f".{place.name}.unrecorded")
    return beside if RESULTS.is_symlink() else Path(".snakemake/objlens/unrecorded")


def keep(path: Path) -> None:
    """Protect a new file or folder and, the first time, all that the results hold."""
    if path.is_relative_to(RESULTS) and Path("dvc.yaml").exists():
        kept, disk = folder(), RESULTS.resolve()
        for file in _files(path if kept.exists() else RESULTS):
            if "/.partial-" not in str(file) and file.resolve().is_relative_to(disk):
                _link(file, kept / file.relative_to(RESULTS))


def drop(path: Path) -> None:
    """For a file or folder that must not come back."""
    if path.is_relative_to(RESULTS):
        for file in [*_files(folder() / path.relative_to(RESULTS))]:
            file.unlink(missing_ok=True)


def is_kept(file: Path) -> bool:
    with suppress(OSError, ValueError):
        return file.samefile(folder() / file.relative_to(RESULTS))
    return False


def settle() -> None:
    """In or after an experiment, undo its checkout. Else what is gone was deleted on purpose."""
    if not (kept := folder()).exists():
        keep(RESULTS)
    last = str(EXPERIMENTS.stat().st_mtime_ns) if EXPERIMENTS.exists() else ""
    is_new = bool(last) and not (SEEN.exists() and SEEN.read_text() == last)
    for file in _files(kept):
        own = RESULTS / file.relative_to(kept)
        if is_new or "DVC_EXP_NAME" in os.environ:
            _link(file, own)
        elif own.is_symlink() or not own.exists():
            file.unlink(missing_ok=True)
    if is_new:
        SEEN.parent.mkdir(parents=True, exist_ok=True)
        SEEN.write_text(last)


def forget() -> None:
    """For when DVC is about to record everything."""
    shutil.rmtree(folder(), ignore_errors=True)
    folder().mkdir(parents=True, exist_ok=True)


def _files(path: Path) -> Iterator[Path]:
    return (file for file in (path, *path.rglob("*")) if file.is_file() and not file.is_symlink())


def _link(file: Path, name: Path) -> None:
    if name.exists() and name.samefile(file):
        return
    name.parent.mkdir(parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    try:
        os.link(file, name)
    except OSError:  # the disk has no hard links, or another job was faster
        with suppress(shutil.SameFileError, FileNotFoundError):
            shutil.copy2(file, name)
