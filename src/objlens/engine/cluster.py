"""The settings of a cluster: objlens's own keys under `default-resources` in its profile."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError, nearest
from objlens.engine.gpu_rates import USUAL

PROFILE = "profiles/slurm/config.yaml"
POLICIES = ("required", "optional", "never")
UNITS = {"max_runtime": "minutes", "max_mem_mb": "megabytes", "gpu_gb": "gigabytes"}


@dataclass(frozen=True)
class Cluster:
    """The keys are explained in the profile and in docs/cluster.md."""

    gpu_policy: str
    gpu_partition: str | None = None
    gpu_type: str | None = None
    gpu_gb: int | None = None
    large_gpu_partition: str | None = None
    large_gpu_type: str | None = None
    max_runtime: int = 1440
    max_mem_mb: int = 128_000
    slurm_extra: str = ""

    def gpu_request(self, gigabytes: float) -> dict[str, str]:
        """The plugin's resources for a job that needs so much GPU memory."""
        chosen = {"slurm_partition": self.gpu_partition, "gpu_model": self.gpu_type}
        if gigabytes > self.usual_gb and self.has_large_gpus:
            # Another partition does not have the usual type.
            chosen = {
                "slurm_partition": self.large_gpu_partition or self.gpu_partition,
                "gpu_model": self.large_gpu_type,
            }
        return {key: value for key, value in chosen.items() if value}

    @property
    def usual_gb(self) -> float:
        return self.gpu_gb or USUAL.memory / 1e9

    @property
    def has_large_gpus(self) -> bool:
        return bool(self.large_gpu_partition or self.large_gpu_type)

    def check_room(self, job: str, gigabytes: float) -> None:
        """Refuse a run whose largest job could only fail, before anything is downloaded."""
        if gigabytes > self.usual_gb and not self.has_large_gpus:
            known = "have" if self.gpu_gb else "are taken to have"
            raise InputError(
                f"the job {job} needs about {gigabytes:.0f} GB of GPU memory, and the cluster's "
                f"GPUs {known} {self.usual_gb:.0f}. In {PROFILE}, name larger ones with "
                "large_gpu_type or large_gpu_partition, or set gpu_gb to what yours have."
            )


def read_cluster(given: Mapping[str, Any]) -> Cluster | None:
    """From Snakemake's default resources. Without a `gpu_policy`, jobs get those as they are."""
    if "gpu_policy" not in given:
        return None
    names = [field.name for field in fields(Cluster)]
    where = f"{PROFILE}: default-resources"
    values: dict[str, Any] = {}
    for key, value in given.items():
        if key in ("gpu", "gpu_model", "gres"):
            raise InputError(
                f"{where}.{key} would give every job a GPU. Remove it: the jobs that need one ask "
                "for it, and gpu_type says which kind."
            )
        if key.startswith(("gpu_", "max_", "large_")) and key not in names:
            raise InputError(f"{where}.{key}: unknown key. {nearest(key, names)}")
        if key in UNITS:
            if not (isinstance(value, int) and value > 0):
                raise InputError(f"{where}.{key} is {value}. Give a whole number of {UNITS[key]}.")
            values[key] = value
        elif key in names:
            # Snakemake's manual has users quote text twice.
            text = str(value)
            values[key] = text[1:-1] if text[:1] in "'\"" and text[-1:] == text[:1] else text
    if (policy := values["gpu_policy"]) not in POLICIES:
        raise InputError(f"{where}.gpu_policy is '{policy}'. {nearest(policy, POLICIES)}")
    for pattern, what in _plugins_own_options().items() if values.get("slurm_extra") else ():
        if re.search(pattern, values["slurm_extra"]):
            raise InputError(
                f"{where}.slurm_extra sets the {what}, which Snakemake's Slurm plugin refuses. "
                "Give it as a resource of its own, such as `qos`, `constraint` or `slurm_account`."
            )
    return Cluster(**values)


def _plugins_own_options() -> dict[str, str]:
    from snakemake_executor_plugin_slurm.validation import get_forbidden_slurm_options

    return get_forbidden_slurm_options()


def read_profile(profile: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings of a Slurm profile, found as Snakemake finds it, and its default resources."""
    from ruamel.yaml import YAML, YAMLError
    from snakemake.cli import get_profile_dir

    if not (found := get_profile_dir(profile)):
        raise InputError(f"There is no profile '{profile}'. In a study's folder, give slurm.")
    try:
        settings = YAML(typ="safe").load(file := Path(found[1]))
    except YAMLError as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{file} is not valid YAML: {cause}. Correct the file.") from None
    if not isinstance(settings, dict) or settings.get("executor") != "slurm":
        raise InputError(f"{file} lacks `executor: slurm`. Leave out --profile to check this host.")
    resources = settings.get("default-resources") or {}
    if isinstance(resources, list):  # Snakemake also takes a list of KEY=VALUE
        pairs = (str(each).partition("=") for each in resources)
        resources = {key: int(value) if value.isdigit() else value for key, _, value in pairs}
    return settings, resources
