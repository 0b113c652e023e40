"""Keeping `results/` on another disk, as the setting `store` asks.

`results` becomes a link, so no path changes. It has to be that folder and none inside it: DVC
follows a link that is its output, and passes in silence over links to folders within one.
"""

import hashlib
import os
import shutil
from pathlib import Path

from objlens.config.errors import InputError, say
from objlens.store import locks, unrecorded
from objlens.store.atomic import PARTIAL, atomic, remove
from objlens.store.unrecorded import RESULTS

# Takes the setting's place on one machine. If empty, the results stay where they are.
OVERRIDE = "OBJLENS_STORE"
REPLACED = Path(".snakemake/objlens/replaced-results")


def folder(setting: str | None) -> Path:
    """Where the results lie, or will once a run has moved them. It may not exist yet."""
    disk, now = _disk(setting), RESULTS.resolve()
    if RESULTS.is_symlink():
        if disk is None or disk in (now, now.parent):
            if not now.is_dir():
                raise InputError(
                    f"results is a link to {now}, which is missing. Mount its disk; or, if it was "
                    "purged, delete the link and run `dvc pull` or start again."
                )
            return now
        if disk.is_relative_to(now):
            raise InputError(f"store: {disk} lies inside the results. Name a folder outside them.")
    # Each checkout gets its own folder. Two that shared one would delete each other's files.
    own = f"{Path.cwd().name}-{hashlib.sha256(bytes(Path.cwd())).hexdigest()[:8]}"
    return disk / own if disk else now


def attach(setting: str | None) -> None:
    """Before a run is planned: refuse a setting that cannot work, and restore a deleted link."""
    require_own()
    if (place := folder(setting)).is_dir() and not RESULTS.exists():
        RESULTS.symlink_to(place)
    recorded = "DVC_ROOT" in os.environ and place == RESULTS.resolve()
    for inner in (*RESULTS.glob("*"), *RESULTS.glob("store/*")) if recorded else ():
        if inner.is_symlink() and inner.is_dir():
            raise InputError(
                f"DVC would version nothing in {inner}, which is a link. Put the folder itself "
                "there, or name another disk for all results as `store` in params.yaml."
            )


def require_own() -> None:
    """Refuse a copied study folder whose `results` still links to the original's results."""
    noted = _owner_file(RESULTS.resolve())
    if RESULTS.is_symlink() and noted.is_file():
        other = Path(os.fsdecode(noted.read_bytes()))
        if (other / RESULTS).resolve() == RESULTS.resolve() and not other.samefile("."):
            raise InputError(
                f"results is a link to the results of {other}, of which this folder is a copy. "
                "Delete the link here to start without them, or put a copy of them in its place."
            )


def settle(setting: str | None) -> None:
    """Move the results to their `folder`, unless they are there."""
    new, old = folder(setting), RESULTS.resolve()
    if new == old:
        return
    if locks.busy():
        raise InputError(f"the results cannot move to {new} while jobs run. Wait for those.")
    new.mkdir(exist_ok=True)
    if RESULTS.is_dir():
        _copy(new)
    # Until here, an interruption leaves `results` as it was. After, the next run finds `new`.
    remove(REPLACED)
    remove(unrecorded.folder())
    if RESULTS.is_symlink():
        RESULTS.unlink()
        if old.exists():
            say(f"objlens: this study no longer uses {old}.")
    elif RESULTS.exists():
        REPLACED.parent.mkdir(parents=True, exist_ok=True)
        RESULTS.rename(REPLACED)
    RESULTS.symlink_to(new)
    _owner_file(new).write_bytes(bytes(Path.cwd()))
    remove(REPLACED)
    unrecorded.keep(RESULTS)


def _owner_file(results: Path) -> Path:
    """Names the study's folder. It lies outside the results, which DVC shares between machines."""
    return results.parent / f".{results.name}.study"


def _disk(setting: str | None) -> Path | None:
    """The folder that the setting names on this machine."""
    if not (given := os.environ.get(OVERRIDE, setting)):
        return None
    disk = Path(os.path.expanduser(os.path.expandvars(given)))  # noqa: PTH111
    name = OVERRIDE if OVERRIDE in os.environ else "params.yaml, store"
    if not disk.is_dir():
        raise InputError(
            f"{name}: {disk} is not a folder. Make it, or name another for this machine in "
            f"{OVERRIDE}. An empty {OVERRIDE} leaves the results where they are."
        )
    if disk.resolve().is_relative_to(Path.cwd()):
        raise InputError(f"{name}: {disk} lies inside the study. Name a folder outside it.")
    return disk.resolve()


def _copy(new: Path) -> None:
    say(f"objlens: moving the results to {new}.")
    try:
        shutil.copytree(
            RESULTS, new, ignore=_unwanted, copy_function=_copy_file, dirs_exist_ok=True
        )
    except (shutil.Error, InputError) as error:
        cause = error.args[0][0][2] if isinstance(error, shutil.Error) else "its disk is full"
        raise InputError(
            f"the results could not be copied to {new} ({cause}), and are where they were. Mend "
            "that, or name another folder as `store`."
        ) from None


def _unwanted(top: str, names: list[str]) -> list[str]:
    """Unfinished writes, and links into a DVC cache that has lost their files."""
    return [name for name in names if name.startswith(PARTIAL) or not Path(top, name).exists()]


def _copy_file(source: str, target: str) -> None:
    """What an interrupted move has copied is not copied again."""
    old, new = Path(source).stat(), Path(target).stat() if Path(target).exists() else None
    if not new or (new.st_size, new.st_mtime_ns) != (old.st_size, old.st_mtime_ns):
        with atomic(Path(target)) as partial:
            shutil.copyfile(source, partial)  # without its mode: DVC's cache is read-only
            os.utime(partial, ns=(old.st_atime_ns, old.st_mtime_ns))
