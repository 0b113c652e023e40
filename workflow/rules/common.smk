# What all rules share. `objlens.engine` plans each artifact; a rule names what feeds it.

import gc
import inspect
import os
import shlex
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import snakemake.jobs
import snakemake.logging
import snakemake.workflow

from objlens.config.errors import SUBMITTED, InputError, exit_on_bad_input
from objlens.engine import copies, slurm_plugins, upgrades
from objlens.engine import resources as needs
from objlens.engine.cluster import read_cluster
from objlens.engine.published import FORMS, any_target_pattern, stem_pattern
from objlens.engine.targets import Plan
from objlens.engine.job import gpus, refetch
from objlens.store import locks, place, unrecorded
from objlens.store.atomic import write_if_allowed
from objlens.engine.terminal import calm

# Planning makes millions of objects and little garbage. Searching them took a seventh of its time.
gc.set_threshold(100_000)

# First of all, so that no fault in the settings can stop it.
if workflow.is_main_process:
    with suppress(OSError):  # the study is read-only
        unrecorded.settle()

with exit_on_bad_input():
    if config:
        raise InputError("--config and --configfile are not read. Make the change in params.yaml.")
    plan = Plan()
    # Unlike the rest of a profile, these reach the Snakemake that runs inside a cluster job.
    defaults = workflow.resource_settings.default_resources or {}
    cluster = read_cluster({name: each.raw for name, each in defaults.items()})

# One progress display and a short result, in place of Snakemake's messages and the jobs' own.
terminal = None
if calm.is_wanted(workflow) and not cluster:
    terminal = calm.Calm(plan, snakemake.logging.logger, workflow)

gpus.choose(plan.settings.device)
if cluster and plan.settings.device == "cpu":
    cluster = replace(cluster, gpu_policy="never")

slurm_plugins.adapt()

# Newer than any published file. Written now, since Snakemake soon caches what folders hold.
NOW = Path(".snakemake/objlens/now")
with exit_on_bad_input():
    read_only = workflow.is_main_process and not write_if_allowed(NOW, str(time.time_ns()))
if read_only:
    # A dry run still works, with that file and Snakemake's own folder elsewhere.
    NOW = workflow.snakemake_tmp_dir / "now"
    NOW.touch()
    in_study = snakemake.workflow.FilePersistence
    snakemake.workflow.FilePersistence = lambda **given: in_study(
        **given | {"path": NOW.with_name("persistence")}
    )

if workflow.remote_exec:
    os.environ |= {SUBMITTED: "1", "HF_HUB_OFFLINE": "1"}
    usual = "never" if plan.settings.device == "cpu" else "required"
    os.environ[gpus.POLICY] = cluster.gpu_policy if cluster else usual

# A place for one job on each local GPU, or as many places as `--resources gpu=N` asks for.
places = gpus.local_gpus() if workflow.is_main_process and not cluster else []
if places:
    if "gpu" not in workflow.global_resources:
        workflow.register_resource("gpu", len(places))
        workflow.resource_scopes["gpu"] = "local"  # no limit on jobs that go to a cluster
    places = [places[n % len(places)] for n in range(workflow.global_resources["gpu"].value)]
os.environ[gpus.PLACES] = " ".join(places)


async def keep_outputs(job):
    """Snakemake deletes a job's outputs before it runs, and has no setting against that.

    But a job from an earlier run may have finished the artifact since this one was planned. So the
    step decides, under the artifact's lock.
    """


with exit_on_bad_input():
    if not inspect.iscoroutinefunction(getattr(snakemake.jobs.Job, "remove_existing_output", None)):
        raise InputError(
            f"Snakemake {snakemake.__version__} has changed how it deletes a job's outputs, and "
            "could delete finished results. Install the version that objlens is tested with: "
            "pip install 'snakemake==9.27.2'"
        )
snakemake.jobs.Job.remove_existing_output = keep_outputs

PYTHON = shlex.quote(sys.executable)
LOGGED = " 2>&1 | tee -a {log:q} >&2"
if terminal:
    LOGGED = " >> {log:q} 2>&1"
RUN = PYTHON + " -m objlens.engine.job {output:q}" + LOGGED
PUBLISH = PYTHON + " -m objlens.engine.job.publish {output[0]:q}" + LOGGED

# The steps that can give a rule the same thing.
QUESTIONS = ["questions", "vqa_v2_questions", "own_questions"]
FEATURES = ["features", "trained_features", "own_features", "true_features", "pixels"]
MODEL = ["weights", "check"]


wildcard_constraints:
    file=r"[\w-]+-[0-9a-f]{16}(?:\.\w+)?",


onstart:
    if read_only:
        sys.exit(
            "objlens: this study is read-only, so no job can run. Copy it, and run it there."
        )
    with exit_on_bad_input():
        place.settle(plan.settings.store)
    if workflow.local_exec and any(
        "gpu" in job.rule.resources for job in workflow.dag.needrun_jobs()
    ):
        with exit_on_bad_input():
            gpus.check_before_run()
    if cluster:
        with exit_on_bad_input():
            for job in workflow.dag.needrun_jobs():
                if "gpu" in job.rule.resources and (made := plan.known(Path(job.output[0]))):
                    cluster.check_room(f"{made.step} ({made.name})", needs.gpu_gb(made))
    copies.refresh(plan, plan.start())
    refetch.restore(str(path) for job in workflow.dag.needrun_jobs() for path in job.input)
    locks.sweep(Path("results"), Path("results/store"), Path("checkpoints"))
    if is_forcing():
        os.environ["OBJLENS_FORCED"] = "1"
    if terminal:
        terminal.start(workflow.dag.needrun_jobs(), on_gpu=bool(places))


onsuccess:
    if terminal:
        terminal.succeed()


onerror:
    if terminal:
        terminal.fail()


def stored(step, root="results/store"):
    return f"{root}/{step}/{{file}}"


def log_of(step):
    return f"logs/{step}/{{file}}.log"


@cache
def is_forced(artifact):
    """Whether Snakemake was told to make it again, or something that it is made from."""
    folders = {Path(each).parent for rule in workflow.dag.forcerules for each in rule.output}
    named = artifact.path.parent in folders or artifact.location in workflow.dag.forcefiles
    return artifact.is_stored and (named or any(map(is_forced, plan.inputs(artifact.path))))


def as_input(artifact):
    """A path holds its fingerprint, so what exists is current, and file times do not count.

    But Snakemake repeats nothing that is made from an `ancient` file, even if it repeats that.
    """
    return artifact.location if is_forcing() and is_forced(artifact) else ancient(artifact.location)


def is_forcing():
    asked = workflow.dag_settings
    return workflow.is_main_process and (asked.forceall or asked.forcetargets or asked.forcerun)


def inputs_of(step, root="results/store", **sources):
    """A job's inputs, each named by the entry of `sources` that lists the step which makes it.

    `params.yaml` decides which of them a job has. A reader of features that are over the disk
    budget also gets what they are computed from, as `behind`.
    """
    listed = {name: [made] if isinstance(made, str) else made for name, made in sources.items()}
    names = {made: name for name in listed for made in listed[name]}

    @exit_on_bad_input()
    def inputs(wildcards):
        found = {}
        for needed in plan.inputs(Path(root, step, wildcards.file)):
            name = names.get(needed.step, "behind")
            found.setdefault(name, []).append(as_input(needed))
        if workflow.is_main_process:
            if checks := plan.checks_before(Path(root, step, wildcards.file)):
                found["checked"] = [ancient(check.location) for check in checks]
        return found

    return unpack(inputs)


def planned(step, wildcards):
    return plan.artifact(Path("results/store", step, wildcards.file))


def threads_of(step):
    def threads(wildcards):
        wanted = needs.threads(planned(step, wildcards))
        # Leave cores for the jobs on the other local GPUs.
        shared = places and needs.uses_gpu(step)
        return max(min(wanted, workflow.cores // len(places)), 1) if shared else wanted

    return threads


def resources_of(step):
    """A GPU if the step uses one; on a cluster, also memory and time from each job's size."""
    with_gpus = cluster.gpu_policy != "never" if cluster else plan.settings.device != "cpu"
    found = {"gpu": 1} if with_gpus and needs.uses_gpu(step) else {}
    if not cluster:
        return found

    def for_gpu(key, wildcards):
        usual = str(defaults[key].raw).strip("'\"") if key in defaults else ""
        return cluster.gpu_request(needs.gpu_gb(planned(step, wildcards))).get(key, usual)

    if found and cluster.has_large_gpus and not workflow.remote_exec:
        found |= {key: partial(for_gpu, key) for key in ("slurm_partition", "gpu_model")}
    elif found:
        found |= cluster.gpu_request(0)

    def extra(wildcards):
        """If a job from an earlier run is at work on it, wait in the queue, not on a GPU."""
        job = locks.holder(planned(step, wildcards).path)
        return f"{cluster.slurm_extra} {f'--dependency=afterany:{job}' if job else ''}".strip()

    # `threads` alone is cut down to the cores of the submitting host.
    found["cpus_per_task"] = lambda wildcards: min(
        needs.threads(planned(step, wildcards)),
        workflow.resource_settings.max_threads or needs.THREADS,
    )
    if workflow.remote_exec:  # it has been given the rest, and need not read every record
        return found
    return found | {
        "mem_mb": lambda wildcards, attempt: needs.memory_mb(
            planned(step, wildcards), attempt, cluster.max_mem_mb, with_gpus
        ),
        "runtime": lambda wildcards, attempt: needs.minutes(
            planned(step, wildcards), attempt, cluster.max_runtime, with_gpus
        ),
        "slurm_extra": extra,
    }


def is_real_run():
    return workflow.is_main_process and workflow.execution_settings and not workflow.dryrun


@cache
def announce_corrections():
    """While the jobs are being listed, so that a dry run says it too."""
    asked = sorted(set(workflow.dag_settings.targets) - {"all"}) or plan.settings.targets
    if workflow.is_main_process and (notice := upgrades.notice(plan, asked)):
        print(f"objlens: {notice}", file=sys.stderr)


def source_of(suffix):
    """The results that a published file is drawn from; if the copy is stale, also a newer file."""

    @exit_on_bad_input()
    def inputs(wildcards):
        target = f"results/{wildcards.stem}{suffix}"
        if is_real_run() and not read_only:
            plan.pin([target], partial(refetch.first, target))
        announce_corrections()
        measured = [*map(as_input, plan.measured(target))]
        return [*measured, str(NOW)] if plan.stale(target) else measured

    return inputs


@exit_on_bad_input()
def default_targets(wildcards):
    """Those of `params.yaml`, and the tables and figures that an upgrade has left to draw."""
    targets = [*plan.settings.targets, *upgrades.to_redraw(plan)]
    for target in targets:
        plan.target(target)
    return targets


@exit_on_bad_input()
def refuse(wildcards):
    plan.target(wildcards.target)
