# What all rules share. `objlens.plan` knows each artifact's inputs; a rule adds resources.

import shlex
import sys
import time
from pathlib import Path

from objlens.errors import InputError, exit_on_bad_input
from objlens.plan.published import FORMS, any_target_pattern, stem_pattern
from objlens.plan.targets import Plan
from objlens.store.atomic import write_text

with exit_on_bad_input():
    if config:
        raise InputError("--config and --configfile are not read. Make the change in params.yaml.")
    plan = Plan()

# Newer than any published file. Written now, since Snakemake soon caches what folders hold.
NOW = Path(".snakemake/objlens/now")
if workflow.is_main_process:
    write_text(NOW, str(time.time_ns()))

PYTHON = shlex.quote(sys.executable)
RUN = PYTHON + " -m objlens.steps {output:q} 2>&1 | tee {log:q} >&2"
PUBLISH = PYTHON + " -m objlens.steps.publish {input[0]:q} {output:q} 2>&1 | tee {log:q} >&2"


wildcard_constraints:
    file=r"[\w-]+-[0-9a-f]{16}(?:\.\w+)?",


onstart:
    plan.start()


def stored(step, root="results/store"):
    return f"{root}/{step}/{{file}}"


def log_of(step):
    return f"logs/{step}/{{file}}.log"


def inputs_of(step, root="results/store"):
    """A path holds its fingerprint, so what exists is current, and file times do not count."""

    @exit_on_bad_input()
    def inputs(wildcards):
        return [ancient(str(path)) for path in plan.inputs(Path(root, step, wildcards.file))]

    return inputs


def source_of(suffix):
    """The stored folder behind a published file; if the copy is stale, also a newer file."""

    @exit_on_bad_input()
    def inputs(wildcards):
        target = f"results/{wildcards.stem}{suffix}"
        source = ancient(str(plan.target(target).path))
        return [source, str(NOW)] if plan.stale(target) else [source]

    return inputs


@exit_on_bad_input()
def default_targets(wildcards):
    for target in plan.settings.targets:
        plan.target(target)
    return list(plan.settings.targets)


@exit_on_bad_input()
def refuse(wildcards):
    plan.target(wildcards.target)
