"""`python -m objlens.steps PATH` makes the stored artifact at PATH. Every rule calls this.

The job plans afresh, so an edit to the settings, code or data while it waited in a queue stops it,
and never stores a new result under an old fingerprint.
"""

import inspect
import sys
import time
from importlib import import_module
from pathlib import Path

from objlens.errors import exit_on_bad_input
from objlens.plan.artifact import Artifact, resolve
from objlens.plan.targets import Plan
from objlens.steps.record import write_record
from objlens.store.atomic import atomic

CHECKPOINTS = Path("checkpoints")


def make(artifact: Artifact) -> None:
    run = import_module(f"objlens.steps.{artifact.step}").run
    arguments = resolve(artifact.arguments)
    # Not a declared output, which Snakemake would delete before a retry.
    checkpoint = CHECKPOINTS / f"{artifact.path.stem}.pt"
    if "checkpoint" in inspect.signature(run).parameters:
        arguments["checkpoint"] = checkpoint

    print(f"{artifact.step}: making {artifact.path.name}", file=sys.stderr)
    start = time.monotonic()
    with atomic(artifact.path) as out:
        run(out, **arguments)
        write_record(artifact, seconds=time.monotonic() - start)
    checkpoint.unlink(missing_ok=True)
    print(f"{artifact.step}: done in {time.monotonic() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    with exit_on_bad_input():
        make(Plan().artifact(Path(sys.argv[1])))
