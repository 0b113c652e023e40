"""`python -m objlens.engine.job PATH` makes the stored artifact at PATH. Every rule calls this.

The job plans afresh, so an edit to the settings, code or data while it waited in a queue stops it,
and never stores a new result under an old fingerprint. Then `engine.outside` watches the data.
"""

import gc
import inspect
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from objlens.engine import sources

if __name__ == "__main__":
    sources.pin()  # before any module that a fingerprint hashes

from objlens.config.errors import InputError, say
from objlens.config.progress import VERBOSE
from objlens.engine.artifact import Artifact, lineage, resolve
from objlens.engine.code import step_module
from objlens.engine.job.gpus import gpu
from objlens.engine.job.record import write_record, write_start
from objlens.engine.job.replaced import outdate
from objlens.engine.outside import unchanged
from objlens.engine.records import link, record_of
from objlens.engine.resources import uses_gpu
from objlens.engine.targets import Plan
from objlens.store import integrity, locks
from objlens.store.atomic import atomic, full_disk, remove, remove_partials, write_text

# Set if Snakemake was told to --force anything.
FORCED = "OBJLENS_FORCED"


def make(
    artifact: Artifact, again: bool = False, device: AbstractContextManager[None] | None = None
) -> None:
    """Make the artifact unless it exists. Another job may make it while this one waits.

    Args:
        again: Make it even if it exists.
        device: Entered only when there is work to do.
    """
    with locks.writing(artifact.path, artifact.checkpoint.parent):
        if artifact.path.exists() and not again:
            _say(artifact, f"{artifact.path.name} is made already")
        elif not again and (twin := artifact.twin()):
            _rename(twin, artifact)
        else:
            _say(artifact, f"making {artifact.path.name}")
            _verify_inputs(artifact)  # which may take minutes, and so holds no local GPU
            with device or nullcontext():
                _run(artifact, again)
        artifact.checkpoint.unlink(missing_ok=True)


def _rename(twin: Path, artifact: Artifact) -> None:
    _say(artifact, f"{twin.name} is also {artifact.path.name}")
    integrity.verify(twin)
    write_text(artifact.record, record_of(twin).read_text(encoding="utf-8"))
    with atomic(artifact.path) as out:
        link(twin, out)
    integrity.vouch(artifact.path, integrity.checksums(artifact.path))


def _verify_inputs(artifact: Artifact) -> None:
    for needed in artifact.needs:
        integrity.verify(needed.path)
    if "records" in artifact.arguments:  # it quotes the record of every job behind it
        for path in lineage(*artifact.inputs):
            integrity.recorded(path)


def _run(artifact: Artifact, again: bool = False) -> None:
    run = import_module(step_module(artifact.step)).run
    arguments = resolve(artifact.arguments)
    taken = inspect.signature(run).parameters
    if "artifact" in taken and not again:  # the step reuses parts of results like its own
        arguments["artifact"] = artifact
    if "checkpoint" in taken:
        arguments["checkpoint"] = _checkpoint(artifact)

    remove(artifact.path)
    start, resumed = time.monotonic(), artifact.checkpoint.exists()
    with atomic(artifact.path) as out:
        with unchanged(artifact), _ending_on_lost_writes(out):
            remarks = run(out, **arguments) or ()
        seconds, checksums = time.monotonic() - start, integrity.checksums(out)
        outdate(artifact, checksums, again)
        write_record(artifact, seconds, checksums, remarks, resumed)
    integrity.vouch(artifact.path, checksums)
    _say(artifact, f"done in {time.monotonic() - start:.0f} s")


def _checkpoint(artifact: Artifact) -> Path:
    checkpoint = artifact.checkpoint
    if checkpoint.exists() and integrity.is_broken_zip(checkpoint):
        say(f"objlens: {checkpoint} is damaged, so the run starts over")
        checkpoint.unlink()
    elif checkpoint.exists():
        _say(artifact, f"going on from {checkpoint}")
    write_start(artifact)
    return checkpoint


@contextmanager
def _ending_on_lost_writes(out: Path) -> Iterator[None]:
    """End the process, with a message, if h5py fails to write an array that is being freed.

    No error can be raised there, and HDF5 goes on to crash when the file is closed.
    """
    usual = sys.unraisablehook, sys.excepthook

    def end(event: "sys.UnraisableHookArgs") -> None:
        if "h5py" not in str(event.object):
            return usual[0](event)
        cause = " ".join(str(event.exc_value).split())
        error = full_disk(out.parent) or f"cannot write to {out.parent}: {cause}"
        remove_partials(out, out.parent)
        _fail(error)

    # Cython passes the same error to both hooks.
    sys.unraisablehook, sys.excepthook = end, lambda *error: None
    try:
        yield
    finally:
        sys.unraisablehook, sys.excepthook = usual


def _fail(error: object) -> NoReturn:
    say(f"objlens: {error}")
    # HDF5 crashes if it gets to tidy up a file that it could not write.
    os._exit(1)


def _say(artifact: Artifact, message: str) -> None:
    """For a job's log. A command that makes an artifact itself says this only if it is verbose."""
    if __name__ == "__main__" or os.environ.get(VERBOSE):
        say(f"{artifact.step}: {message}")


def main(path: Path) -> None:
    """Run one job. If it fails, the process ends here."""
    try:
        # Wait first and plan after, since code or settings may be edited during a long wait.
        if locks.is_busy(path):
            with locks.writing(path):
                pass
        artifact = Plan().artifact(path)
        make(artifact, FORCED in os.environ, gpu(uses_gpu(artifact.step)))
    except (InputError, OSError) as error:
        _fail(error)


if __name__ == "__main__":
    # Most of a small job is importing, which makes millions of objects and next to no garbage.
    gc.set_threshold(100_000)
    main(Path(sys.argv[1]))
    gc.freeze()
