"""Which GPU a job may use. This runs before torch looks for one, and imports it only to check."""

import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from objlens.config.errors import SUBMITTED, InputError, say
from objlens.config.machine import VISIBLE, gpu_fault, nvidia_smi
from objlens.store.locks import UNSUPPORTED, open_lock, take
from objlens.store.staging import JOBS_ON_GPU

# From Snakemake to its jobs: the profile's `gpu_policy`, and a local run's places for GPU jobs.
POLICY, PLACES = "OBJLENS_GPU_POLICY", "OBJLENS_GPU_PLACES"
CHOOSE_CPU = "To run on the CPU, set `device: cpu` in params.yaml."
PROBE = "from objlens.config.machine import gpu_fault; print(gpu_fault() or '')"


def choose(device: str) -> None:
    """Follow `device` of params.yaml, in this process and those that it starts."""
    if device == "cpu":
        os.environ[VISIBLE] = ""


def local_gpus() -> list[str]:
    """This machine's GPUs, as CUDA_VISIBLE_DEVICES names them."""
    if VISIBLE in os.environ:
        return [name for name in os.environ[VISIBLE].replace(",", " ").split() if name != "-1"]
    # Not by number: nvidia-smi and CUDA count in different orders.
    return [row[0] for row in nvidia_smi("uuid")]


def check_before_run() -> None:
    """Stop if torch cannot use this machine's GPU. Only a subprocess imports torch."""
    if shutil.which("nvidia-smi"):
        probe = subprocess.run([sys.executable, "-c", PROBE], stdout=subprocess.PIPE, text=True)
        _refuse(probe.stdout.strip())


def none_given() -> str:
    import torch

    return (
        f"this job needs a GPU from Slurm, but torch {torch.__version__} finds none on "
        f"{platform.node()} ({VISIBLE} is {os.environ.get(VISIBLE) or 'empty'}). Check the "
        "node's driver, and that torch is built for its CUDA. To run on CPUs, set "
        "`gpu_policy: never` in profiles/slurm/config.yaml."
    )


@contextmanager
def gpu(wanted: bool) -> Iterator[None]:
    """Show the job one GPU that is its own, or none if it is not to use one."""
    submitted, policy = SUBMITTED in os.environ, os.environ.get(POLICY, "required")
    with ExitStack() as held:
        if not wanted or (submitted and policy == "never"):
            # Not every cluster hides the GPUs of other jobs.
            os.environ[VISIBLE] = ""
        elif submitted:
            import torch

            _refuse(gpu_fault())
            if policy == "required" and not torch.cuda.is_available():
                raise InputError(none_given())
        elif places := os.environ.get(PLACES, "").split():
            os.environ[VISIBLE] = _free_place(places, held)
            os.environ[JOBS_ON_GPU] = str(places.count(os.environ[VISIBLE]))
            _refuse(gpu_fault())
        yield


def _refuse(fault: str | None) -> None:
    if fault:
        raise InputError(f"on {platform.node()}, {fault} {CHOOSE_CPU}")


def _free_place(places: list[str], held: ExitStack) -> str:
    """Snakemake starts no more GPU jobs than there are places: only another run causes a wait."""
    locks = [
        held.enter_context(open_lock(f"gpu-{platform.node()}-{n}")) for n in range(len(places))
    ]
    waiting = False
    while True:
        for place, lock in zip(places, locks, strict=True):
            try:
                if take(lock):
                    return place
            except OSError as error:
                if error.errno not in UNSUPPORTED:
                    raise
                return places[os.getpid() % len(places)]
        if not waiting:
            say("Every GPU has a job. Waiting for one.")
        waiting = True
        time.sleep(1)
