"""Each step's `Cost`, as its task declares it."""

from functools import cache
from importlib import import_module

from objlens.engine.artifact import Artifact
from objlens.engine.code import code_hashes, step_module
from objlens.engine.costs import Basis, Cost, Estimate, unknown
from objlens.engine.task import tasks


@cache
def declared() -> dict[str, Cost]:
    return {step: each for task in tasks() for step, each in task.costs.items()}


@cache
def cost(step: str) -> Cost:
    """A step that declares none is taken to be large, and to need a GPU if it looks for one."""
    if step in declared():
        return declared()[step]
    return Cost("objlens.backbones.device" in code_hashes(step_module(step)), 0, unknown, mb=32_000)


def estimate(job: Artifact, basis: Basis) -> Estimate:
    """Raises `InputError` if the size of its data, or its model's architecture, cannot be had."""
    if not (name := job.step in declared() and cost(job.step).estimate):
        return Estimate()
    module, function = name.rsplit(".", 1)
    return getattr(import_module(f"objlens.tasks.{module}"), function)(job, basis)
