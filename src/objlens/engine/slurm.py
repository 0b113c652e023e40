"""Watching Slurm's jobs, in place of the Snakemake plugin's own check.

That check (in version 2.8) waits without end for a job that is preempted and not requeued, one
that the controller has forgotten, and one that accounting calls `CANCELLED by UID`. When a query
fails, it loses every job. Here the controller is asked first, then accounting if there is any, and
then the job's own outputs.
"""

import os
import subprocess
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

COMPLETED, FORGOTTEN = "COMPLETED", "FORGOTTEN"
FAILED = ("FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", "BOOT_FAIL")
# Slurm may be about to requeue such a job, so these count when two checks in a row find them.
UNSETTLED = ("PREEMPTED", "NODE_FAIL", FORGOTTEN)
# Why Slurm itself sets a job aside, until a person releases it.
SET_ASIDE = ("launch failed requeued held", "JobHoldMaxRequeue", "DependencyNeverSatisfied")
# Fragments of Slurm's reasons for which a job would wait in the queue forever.
STUCK = (
    *("Held", "held", "Partition", "BadConstraints", "Invalid", "NotAllowed"),
    *("PerJob", "PerNode", "MaxMemPer", "QOSMin", "Minutes"),
)
QUERY_SECONDS, LONGEST_PAUSE = 60, 180


class State(NamedTuple):
    name: str
    reason: str = ""
    node: str = ""


def states(jobs: Collection[str], clusters: Collection[str] = ()) -> dict[str, State] | None:
    """Each job's state, by its id. None if the controller does not answer."""
    where = [f"--clusters={','.join(clusters)}"] if clusters else []
    queue = ["--all", "--array", "--states=all", f"--user={os.getuid()}", "--format=%i|%T|%r|%N"]
    if (known := _table("squeue", *queue, *where)) is None:
        return None
    if gone := [job for job in jobs if job not in known]:
        columns = ["--allocations", "--parsable2", "--format=JobID,State,Reason,NodeList"]
        accounted = _table("sacct", f"--jobs={','.join(gone)}", *columns, *where) or {}
        # Accounting can show a job as running for good, if it missed the end.
        ended = (COMPLETED, *FAILED, *UNSETTLED)
        known |= {job: state for job, state in accounted.items() if state.name in ended}
    return {job: known.get(job, State(FORGOTTEN)) for job in jobs}


def cancel(job: str, clusters: Collection[str] = ()) -> None:
    _run("scancel", job, *([f"--clusters={','.join(clusters)}"] if clusters else []))


def with_fresh_requests(run_jobs: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    """Wrap the plugin's `run_jobs`, to work out each job's request anew when it is submitted.

    Snakemake sizes a job when its inputs exist, which can be weeks before the queue has room.
    """

    @wraps(run_jobs)
    def submit(executor: Any, jobs: Any) -> None:
        for job in jobs:
            job.attempt = job.attempt  # setting it drops the job's resources
        run_jobs(executor, jobs)

    return submit


async def check_active_jobs(executor: Any, active: Sequence[Any]) -> AsyncIterator[Any]:
    """The plugin's method of this name: report the jobs that have ended, and yield the others."""
    found = None
    # The first check has no job, and runs in a thread while the executor is still being built.
    if active:
        jobs = [each.external_jobid for each in active]
        async with executor.status_rate_limiter:
            found = states(jobs, executor._submitted_job_clusters)
        if found is None:
            executor.logger.warning("Slurm's controller does not answer. Asking again.")
    waiting = [
        each
        for each in active
        if found is None or not _has_ended(executor, each, found[each.external_jobid])
    ]
    pause = executor.workflow.executor_settings.init_seconds_before_status_checks
    if active and len(waiting) == len(active):
        # Ever more seldom while nothing happens, to spare the controller.
        last = executor.next_seconds_between_status_checks
        pause = min(last + pause / 4, max(pause, LONGEST_PAUSE))
    executor.next_seconds_between_status_checks = pause
    for each in waiting:
        yield each


def _has_ended(executor: Any, submitted: Any, state: State) -> bool:
    """Whether the job has ended. If so, report its success or failure to Snakemake."""
    job, log = submitted.external_jobid, submitted.aux["slurm_logfile"]
    before, submitted.aux["state"] = submitted.aux.get("state"), state
    if state.name in UNSETTLED and state != before:
        return False
    # An output appears only when it is whole.
    made = state.name == FORGOTTEN and all(Path(each).exists() for each in submitted.job.output)
    if made or state.name == COMPLETED:
        executor.report_job_success(submitted)
        if not executor.workflow.executor_settings.keep_successful_logs:
            with suppress(OSError):
                log.unlink()
        return True

    if state.name == FORGOTTEN:
        fate = "is no longer known to Slurm, and left no result"
    elif state.name in (*FAILED, *UNSETTLED):
        fate = f"ended as {state.name}"
    elif state.name == "SPECIAL_EXIT" or state.reason.replace("_", " ") in SET_ASIDE:
        cancel(job, executor._submitted_job_clusters)
        fate = f"was set aside by Slurm ({state.reason}), so it is cancelled"
    else:
        if state != before and any(part in state.reason for part in STUCK):
            executor.logger.warning(
                f"Slurm job {job} will not start by itself ({state.reason}). Release it, or "
                "stop this run and fit the profile's requests to the partition's limits."
            )
        return False
    if state.name == "NODE_FAIL" and state.node:
        executor._failed_nodes.add(state.node)  # later jobs avoid it
    executor.report_job_error(submitted, msg=f"Slurm job {job} {fate}. ", aux_logs=[str(log)])
    return True


def _table(tool: str, *options: str) -> dict[str, State] | None:
    if (text := _run(tool, "--noheader", *options)) is None:
        return None
    rows = (row for line in text.splitlines() if len(row := line.strip().split("|")) == 4)
    return {job: State(name.partition(" ")[0], reason, node) for job, name, reason, node in rows}


def _run(*command: str) -> str | None:
    # A user's own defaults, such as SQUEUE_PARTITION, would hide jobs.
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SACCT_"))}
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            command, env=variables, stderr=subprocess.DEVNULL, text=True, timeout=QUERY_SECONDS
        )
    return None
