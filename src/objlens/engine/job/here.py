"""Run a target's jobs one after another in this process: the same store, without Snakemake."""

import os
from contextlib import suppress
from pathlib import Path

from objlens.config.errors import say
from objlens.config.progress import VERBOSE
from objlens.engine import copies, upgrades
from objlens.engine.artifact import STORE, Artifact, lineage
from objlens.engine.job import refetch
from objlens.engine.job.__main__ import make
from objlens.engine.step_costs import declared
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN
from objlens.store import locks, place, unrecorded


def prepare(plan: Plan) -> None:
    """What Snakemake does before any job writes to a study folder."""
    if plan.settings.in_study_folder:
        with suppress(OSError):  # the study is read-only
            unrecorded.settle()
        place.attach(plan.settings.store)
        place.settle(plan.settings.store)
        copies.remove_hollow_folders()
    locks.sweep(Path(STORE))


def measure(plan: Plan, target: str) -> None:
    """Make all that `publish` needs for the target."""
    plan.pin([target], make)
    files = plan.files(target)
    if notice := upgrades.notice(plan, files):
        say(f"objlens: {notice}")
    jobs = [job for job in plan.to_make(files) if job.step not in DRAWN]
    for job in (job for job in jobs if not job.is_stored):  # a wrong name should fail at once
        make(job)
    long = [job for job in jobs if _is_long(job)]
    refetch.restore(needed.location for job in long for needed in lineage(job).values())
    for job in jobs:
        if job in long and not os.environ.get(VERBOSE):
            said = f"{job.step.replace('_', ' ')}: {job.name}"
            say(f"[{long.index(job) + 1}/{len(long)}] {said}")
        make(job)


def _is_long(job: Artifact) -> bool:
    return job.step in declared() and declared()[job.step].gpu and not job.twin()
