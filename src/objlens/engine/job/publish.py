"""`python -m objlens.engine.job.publish TARGET` draws what a target lacks, and publishes it.

A report's tables and figures take less time to draw than Python takes to start, so one job does
them all.
"""

import filecmp
import gc
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from objlens.engine import sources

if __name__ == "__main__":
    sources.pin()  # before any module that a fingerprint hashes

from objlens.config.errors import InputError, exit_on_bad_input
from objlens.engine.artifact import Artifact, lineage, pending
from objlens.engine.job.__main__ import FORCED, make
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN
from objlens.store import locks
from objlens.store.atomic import atomic
from objlens.store.integrity import verify


def draw(folders: Sequence[Artifact], again: bool = False) -> None:
    """All their measurements must exist. With `again`, what was drawn from them is drawn anew."""
    with locks.in_turn("drawing"):  # targets share drawings
        if missing := [job for job in pending(*folders) if job.step not in DRAWN]:
            raise InputError(
                f"{missing[0].path} is missing: the settings, the code or the data changed after "
                "the run began. Run the command again."
            )
        drawn = (each for each in lineage(*folders).values() if again and each.step in DRAWN)
        for job in sorted(drawn, key=lambda each: len(lineage(each))):
            if all(needed.path.exists() for needed in job.needs):
                make(job, again=True)
        for job in pending(*folders):
            make(job)


def publish(plan: Plan, target: str, again: bool = False) -> None:
    files = plan.files(target)
    folders = [*dict.fromkeys(map(plan.target, files))]
    draw(folders, again)
    with locks.in_turn("drawing"):
        for folder in folders:
            verify(folder.path)
        for file in map(Path, files):
            stored = plan.target(file.as_posix()).path / f"item{file.suffix}"
            if file.exists() and filecmp.cmp(file, stored, shallow=False):
                continue
            with atomic(file) as partial:
                shutil.copyfile(stored, partial)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    with exit_on_bad_input():
        publish(Plan(), sys.argv[1], FORCED in os.environ)
    gc.freeze()
