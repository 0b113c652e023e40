"""The one short job of `objlens doctor --profile`.

Snakemake submits it with the profile, as it would a study's GPU job. So whatever would fail every
job of a study fails here first.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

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
SNAKEFILE = """from objlens.engine import slurm_plugins
slurm_plugins.adapt()
rule objlens_doctor:
    output: {results!r}
    params: command=lambda wildcards: {command!r}
    resources: **{resources!r}
    shell: "{{params.command}}"
"""
SUBMITTED = re.compile(r"submitted with SLURM jobid (\d+)")
CAUSE = re.compile(r"(?:sbatch|srun): (?:error|fatal): .*|\w+Error:?\s.*")


@contextmanager
def submitted(profile: str, wait: int) -> Iterator[Iterator[Check]]:
    """Submit the job, and give its checks, which wait for it. Leaving cancels it."""
    given = read_profile(profile)[1]
    cluster = read_cluster(given) or Cluster("required")
    with suppress(InputError):  # another check reports that
        if load_settings(PARAMS).device == "cpu":
            cluster = replace(cluster, gpu_policy="never")
    if not shutil.which("sbatch"):
        remedy = "Run this on a submitting host, with Slurm's module loaded."
        yield iter([Check(FAIL, NAME, f"sbatch is not on the path. {remedy}")])
        return

    with ExitStack() as stack:
        name = stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, dir="."))
        folder = Path(os.path.relpath(name))
        lock = stack.enter_context((folder / "lock").open("ab"))
        with suppress(OSError):  # the job then reports that it sees no lock
            locks.take(lock)
        hub_cache().mkdir(parents=True, exist_ok=True)
        marker = hub_cache() / folder.name
        with suppress(OSError):
            marker.touch()
            stack.callback(marker.unlink)
        named = given.get("clusters") or given.get("cluster") or given.get("slurm_cluster")
        clusters = [str(named).strip("'\"")] if named else []
        trial = _Trial(_snakemake(profile, cluster, folder, marker), folder, profile, clusters)
        stack.callback(trial.stop)
        yield trial.checks(wait)


def _snakemake(profile: str, cluster: Cluster, folder: Path, marker: Path) -> subprocess.Popen:
    results = str(folder / "checks")
    command = [sys.executable, "-m", "objlens.cli.checks", results, cluster.gpu_policy]
    resources: dict[str, object] = {
        "runtime": min(MINUTES, cluster.max_runtime),
        "mem_mb": min(MEMORY_MB, cluster.max_mem_mb),
        "slurm_extra": cluster.slurm_extra,
    }
    if cluster.gpu_policy != "never":
        resources |= {"gpu": 1, **cluster.gpu_request(0)}
    job = shlex.join([*command, str(folder / "lock"), str(marker)])
    text = SNAKEFILE.format(results=results, command=job, resources=resources)
    (folder / "Snakefile").write_text(text, encoding="utf-8")
    options = {
        "snakefile": folder / "Snakefile",
        "profile": profile,
        "workflow-profile": "none",
        "retries": 0,
        "scheduler": "greedy",
        "slurm-logdir": folder / "logs",
        "slurm-init-seconds-before-status-checks": POLL_SECONDS,
    }
    arguments = ["--nolock", *(f"--{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


@dataclass
class _Trial:
    snakemake: subprocess.Popen
    folder: Path
    profile: str
    clusters: list[str]

    @property
    def job(self) -> str | None:
        return found[1] if (found := SUBMITTED.search(self._read("log"))) else None

    def checks(self, wait: int) -> Iterator[Check]:
        node, queued = "", None
        while self.snakemake.poll() is None:
            if job := self.job:
                answer, queued = slurm.states([job], self.clusters), queued or time.monotonic()
                state = answer[job] if answer else slurm.State("PENDING", "Slurm does not answer")
                node = state.node or node
                if state.name == "PENDING" and time.monotonic() > queued + wait:
                    remedy = "If the queue is only busy, give it longer: --wait 3600."
                    yield Check(FAIL, NAME, f"{job} has not started ({state.reason}). {remedy}")
                    return
            time.sleep(POLL_SECONDS)

        if not self.job:
            remedy = f"Correct the account, partitions or GPU type in the profile {self.profile}."
            yield Check(FAIL, NAME, f"it was not submitted ({_cause(self._read('log'))}). {remedy}")
        elif not (results := self.folder / "checks").exists():
            cause = _cause(self._read("logs/**/*.log")) or "it left no log here"
            remedy = (
                "This folder and the Python environment must lie on a disk that the nodes share, "
                "and `srun` must work inside a job."
            )
            yield Check(FAIL, NAME, f"{self.job} failed ({cause}). {remedy}")
        else:
            yield Check(OK, NAME, f"{self.job} ran on {node or 'a node'}")
            for verdict, name, finding in json.loads(results.read_bytes()):
                yield Check(verdict, f"node's {name}", finding)

    def stop(self) -> None:
        if self.snakemake.poll() is None:
            self.snakemake.kill()
            self.snakemake.wait()
            if job := self.job:
                slurm.cancel(job, self.clusters)

    def _read(self, pattern: str) -> str:
        return "".join(file.read_text(errors="replace") for file in self.folder.glob(pattern))


def _cause(log: str) -> str:
    """The first error in a log, or else its last line."""
    found = CAUSE.search(log)
    return " ".join((found[0] if found else log.strip().rpartition("\n")[2]).split())[:300]
