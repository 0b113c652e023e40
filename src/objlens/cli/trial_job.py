"""The one short job of `objlens doctor --profile`, asked for as a study's GPU job would be."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from objlens.cli.checks import FAIL, OK, Check, hub_cache
from objlens.config.errors import InputError
from objlens.config.load import PARAMS, load_settings
from objlens.engine import slurm
from objlens.engine.cluster import Cluster, read_cluster, read_profile
from objlens.store import locks

NAME = "job"
MINUTES, MEMORY_MB = 5, 4000
POLL_SECONDS = 2
PREFIX = ".objlens-doctor-"


@contextmanager
def submitted(profile: str, wait: int) -> Iterator[Iterator[Check]]:
    """Submit the job, and give its checks, which wait for it. Leaving cancels it."""
    settings, resources = read_profile(profile)
    cluster = read_cluster(resources) or Cluster("required")
    policy = cluster.gpu_policy
    with suppress(InputError):  # another check reports that
        policy = "never" if load_settings(PARAMS).device == "cpu" else policy
    if not shutil.which("sbatch"):
        remedy = "Run this on a submitting host, with Slurm's module loaded."
        yield iter([Check(FAIL, NAME, f"sbatch is not on the path. {remedy}")])
        return

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, dir=".")))
        lock = stack.enter_context((folder / "lock").open("ab"))
        with suppress(OSError):  # the job then reports that it sees no lock
            locks.take(lock)
        hub_cache().mkdir(parents=True, exist_ok=True)
        marker = hub_cache() / folder.name
        with suppress(OSError):
            marker.touch()
            stack.callback(marker.unlink)
        command = [sys.executable, "-m", "objlens.cli.checks", str(folder / "checks"), policy]
        command += [str(folder / "lock"), str(marker)]
        asked = [*options(settings, resources, cluster, policy), f"--output={folder / 'log'}"]
        sent = subprocess.run(
            ["sbatch", *asked, f"--wrap={shlex.join(command)}"], capture_output=True, text=True
        )
        if sent.returncode:
            cause = " ".join(sent.stderr.split())
            remedy = f"Correct the account, partitions or GPU type in the profile {profile}."
            yield iter([Check(FAIL, NAME, f"Slurm refused it ({cause}). {remedy}")])
            return
        job, *clusters = sent.stdout.split()[-1].split(";")
        stack.callback(slurm.cancel, job, clusters)
        yield _checks(job, clusters, folder, time.monotonic() + wait, settings)


def options(
    settings: Mapping[str, Any], resources: Mapping[str, Any], cluster: Cluster, policy: str
) -> list[str]:
    """For sbatch, as Snakemake's plugin words them."""
    gpu = policy != "never"
    named = {
        "account": resources.get("slurm_account"),
        "partition": (gpu and cluster.gpu_partition) or resources.get("slurm_partition"),
        "gpus": gpu and (f"{cluster.gpu_type}:1" if cluster.gpu_type else 1),
        "clusters": resources.get("clusters") or resources.get("cluster"),
        "constraint": resources.get("constraint"),
        "qos": settings.get("slurm-qos") or resources.get("qos"),
        "reservation": settings.get("slurm-reservation"),
        "time": min(MINUTES, cluster.max_runtime),
        "mem": min(MEMORY_MB, cluster.max_mem_mb),
    }
    given = (f"--{name}=" + str(value).strip("'\"") for name, value in named.items() if value)
    usual = ("--parsable", "--job-name=objlens-doctor", "--export=ALL")
    return [*usual, *given, *shlex.split(cluster.slurm_extra)]


def _checks(
    job: str, clusters: list[str], folder: Path, deadline: float, settings: Mapping[str, Any]
) -> Iterator[Check]:
    ended = (slurm.COMPLETED, *slurm.FAILED, *slurm.UNSETTLED)
    while True:
        answer = slurm.states([job], clusters)
        state = answer[job] if answer else slurm.State("PENDING", "Slurm does not answer")
        if state.name in ended:
            break
        if state.name not in ("RUNNING", "COMPLETING") and time.monotonic() > deadline:
            remedy = "If the queue is only busy, give it longer: --wait 3600."
            yield Check(FAIL, NAME, f"{job} has not started ({state.reason}). {remedy}")
            return
        time.sleep(POLL_SECONDS)

    results, log = folder / "checks", folder / "log"
    deadline = time.monotonic() + int(settings.get("latency-wait", 5))
    while state.name == slurm.COMPLETED and not results.exists() and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)  # a network disk shows another node's files late
    if not results.exists():
        said = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        cause = f"{job} ended as {state.name} ({said[-1] if said else 'it left no log here'})"
        remedy = "This folder and the Python environment must lie on a disk that the nodes share."
        yield Check(FAIL, NAME, f"{cause}. {remedy}")
        return
    yield Check(OK, NAME, f"{job} ran on {state.node or 'a node'}")
    for verdict, name, finding in json.loads(results.read_bytes()):
        yield Check(verdict, f"node's {name}", finding)
