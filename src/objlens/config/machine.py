"""Whether this machine's GPUs and compiler can be used. Only `torch_fault` imports torch."""

import os
import shutil
import subprocess
import sysconfig
import warnings
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path
from typing import NamedTuple

VISIBLE = "CUDA_VISIBLE_DEVICES"
SMI_SECONDS = 30
PCI_DEVICES, NVIDIA, DISPLAY = Path("/sys/bus/pci/devices"), "0x10de", "0x03"


class Build(NamedTuple):
    """A published build of torch: its oldest driver, and the compute capabilities that it suits."""

    cuda: str
    driver: int
    lowest: float
    highest: float


# For the locked torch, newest first. Capabilities are from `torch.cuda.PYTORCH_RELEASES_CODE_CC`.
BUILDS = (Build("13.0", 580, 7.5, 12.9), Build("12.6", 525, 5.0, 9.9))


class Card(NamedTuple):
    """A GPU as nvidia-smi lists it. What it does not tell is None."""

    name: str
    driver: int | None = None
    capability: float | None = None


def nvidia_smi(fields: str) -> list[list[str]]:
    """A row for each GPU. Empty where the tool is missing or fails."""
    answer = _ask(fields)
    lines = answer.stdout.strip().splitlines() if answer and not answer.returncode else []
    return [[cell.strip() for cell in line.split(",")] for line in lines]


def hidden() -> bool:
    """Whether this process was told to use no GPU."""
    return os.environ.get(VISIBLE, "all").strip() in ("", "-1")


def card() -> Card | None:
    """The first GPU that this process may use, whatever torch makes of it."""
    if hidden():
        return None
    # Drivers before 510 do not know `compute_cap`, and fail if asked for it.
    rows = nvidia_smi("name,driver_version,compute_cap") or nvidia_smi("name,driver_version")
    if not rows:
        return None
    name, driver, capability = (*rows[0], "", "")[:3]
    return Card(name, int(_number(driver.partition(".")[0])) or None, _number(capability) or None)


def gpu_fault() -> str | None:
    """Why a GPU that this machine has cannot be used, and the remedy. None if it has none."""
    if found := card():
        return torch_fault(found)
    answer = None if hidden() else _ask("name")
    if answer and "version mismatch" in answer.stdout + answer.stderr:
        return (
            "NVIDIA's driver and its libraries differ in version, as they do after an update. "
            "Restart the machine."
        )
    if answer and "communicate with the NVIDIA driver" in answer.stdout and _has_nvidia_card():
        return (
            "this machine has an NVIDIA GPU, but its driver is not running, as happens after an "
            "update of the kernel. Install the driver again, and restart the machine."
        )
    return None


def torch_fault(found: Card) -> str | None:
    import torch

    # Torch counts a GPU that it has no kernels for as available, so one is run.
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            if torch.cuda.is_available() and torch.ones(1, device="cuda").add(1).item() == 2:
                return None
            said = str(warned[0].message) if warned else "it finds no CUDA device"
        except RuntimeError as error:
            said = str(error)
    return explain(found, torch.__version__, torch.version.cuda, said.strip().partition("\n")[0])


def explain(found: Card, version: str, cuda: str | None, said: str) -> str:
    """Why torch, of this `version` and built for this `cuda`, `said` that it cannot use a GPU."""
    start = f"nvidia-smi lists a GPU ({found.name}), but torch {version} cannot use it"
    installed = next((build for build in BUILDS if build.cuda == cuda), None)
    cause = _misfit(installed, found) if installed else None
    if cuda is None:
        cause = "this build of torch has no CUDA"
    if not cause:
        return (
            f"{start}: {said.rstrip('.')}. Check {VISIBLE} ({os.environ.get(VISIBLE, 'unset')}), "
            "that no other program fills the GPU, and that a container was started with its GPUs."
        )
    if fit := next((build for build in BUILDS if not _misfit(build, found)), None):
        tag = f"cu{fit.cuda.replace('.', '')}"
        wanted = (
            f"{name}=={metadata.version(name).partition('+')[0]}+{tag}"
            for name in ("torch", "torchvision")
        )
        return (
            f"{start}: {cause}. Install the build that fits, {' and '.join(wanted)}, from the "
            f"index that PyTorch's install page gives for CUDA {fit.cuda}."
        )
    suited = (build.driver for build in BUILDS if not _misfit(build, found._replace(driver=None)))
    if driver := min(suited, default=None):
        return f"{start}: {cause}. No build fits this driver: update it to {driver} or later."
    return f"{start}: {cause}. No build of this torch suits that GPU."


def compiler_fault() -> str | None:
    """Why `torch.compile` cannot work here. Triton builds a Python extension in C as it starts."""
    if not util.find_spec("triton"):
        return "Triton is not installed. Torch's builds for CUDA on Linux bring it."
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    if not (compiler and shutil.which(compiler)):
        missing = f"CC names {compiler}, which is no program" if compiler else "There is no gcc"
        return f"{missing}. Install gcc or load its module, or name a C compiler in CC."
    headers = sysconfig.get_path("include", "posix_prefix")
    command = [compiler, "-fsyntax-only", f"-I{headers}", "-x", "c", "-"]
    tried = subprocess.run(command, input="#include <Python.h>\n", capture_output=True, text=True)
    if tried.returncode:
        return (
            f"{compiler} cannot compile against Python.h in {headers}. Install Python's headers "
            "(python3-dev on Debian), or use a Python from conda, which has them."
        )
    return None


def _misfit(build: Build, found: Card) -> str | None:
    if found.capability and not build.lowest <= found.capability <= build.highest:
        needs = f"{build.lowest} or more" if found.capability < build.lowest else "an older one"
        return (
            f"the GPU's compute capability is {found.capability}, and the build for CUDA "
            f"{build.cuda} needs {needs}"
        )
    if found.driver and found.driver < build.driver:
        return (
            f"the driver is version {found.driver}, and the build for CUDA {build.cuda} needs "
            f"{build.driver} or later"
        )
    return None


def _ask(fields: str) -> subprocess.CompletedProcess[str] | None:
    query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(query, capture_output=True, text=True, timeout=SMI_SECONDS)
    return None


def _has_nvidia_card() -> bool:
    """A login node often has nvidia-smi, and neither a card nor a driver."""
    return any(
        (device / "vendor").read_text().startswith(NVIDIA)
        and (device / "class").read_text().startswith(DISPLAY)
        for device in PCI_DEVICES.glob("*:*")
    )


def _number(text: str) -> float:
    return float(text) if text.replace(".", "", 1).isdigit() else 0
