"""What objlens changes in Snakemake's two Slurm plugins (versions 2.8 and 0.6).

It is done here, and not in the profile, of which each study has its own copy.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from objlens.engine import slurm

# The plugins drop every SLURM_ variable that they do not know. Without these, Slurm's commands
# find no controller on some clusters.
FINDING = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT")
# And without this, a job does not know its node's own disk.
NODE_DISK = "SLURM_TMPDIR"


def adapt() -> None:
    """Call this from a Snakefile."""
    if plugin := sys.modules.get("snakemake_executor_plugin_slurm"):
        plugin.Executor.check_active_jobs = slurm.check_active_jobs
        plugin.Executor.run_jobs = slurm.with_fresh_requests(plugin.Executor.run_jobs)
        vars(plugin).update(
            set_gres_string=_with_any_gpu_type(plugin.set_gres_string),
            delete_slurm_environment=_leave_job,
        )
    if step := sys.modules.get("snakemake_executor_plugin_slurm_jobstep"):
        vars(step)["subprocess"] = SimpleNamespace(**vars(subprocess) | {"Popen": _start_step})


def _with_any_gpu_type(options: Callable[[Any], str]) -> Callable[[Any], str]:
    """The plugin refuses a type with a hyphen, such as `v100-32`, which Slurm allows."""

    def for_gpus(job: Any) -> str:
        asked = {key: job.resources.get(key) for key in ("gres", "gpu_model", "gpu")}
        if not asked["gpu_model"] or asked["gres"]:
            return options(job)
        return " " + shlex.quote(f"--gpus={asked['gpu_model']}:{asked['gpu'] or 1}")

    return for_gpus


def _leave_job() -> None:
    """For a Snakemake that itself runs in a job: its own jobs must not inherit that one's sizes."""
    for name in [*os.environ]:
        if name.startswith("SLURM_") and name not in FINDING:
            del os.environ[name]


def _start_step(call: str, *, env: dict[str, str], **options: Any) -> subprocess.Popen[Any]:
    kept = {name: os.environ[name] for name in (*FINDING, NODE_DISK) if name in os.environ}
    return subprocess.Popen(call, env=env | kept, **options)
