"""Where, and at what precision, models run."""

from functools import cache

import torch

from objlens.config.errors import say
from objlens.config.machine import VISIBLE, compiler_fault, gpu_fault


def default_device() -> torch.device:
    """The first visible CUDA device, else the CPU. That is announced if a GPU is going unused."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    _announce_cpu()
    return torch.device("cpu")


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """Mixed precision for `bfloat16`; nothing for `float32`."""
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")


@cache
def can_compile() -> bool:
    """Whether `torch.compile` can work on this machine's GPU. If not, it says why."""
    if not (fault := compiler_fault()):
        try:
            torch.compile(torch.nn.Tanh())(torch.zeros(8, device=default_device()))
        except Exception as error:  # Triton, Inductor and the linker each have their own
            fault = " ".join(str(error).split())[:300]
    if fault:
        say(f"objlens: going on without torch.compile, more slowly. {fault}")
    return not fault


@cache
def _announce_cpu() -> None:
    if fault := gpu_fault():
        choice = f'Set {VISIBLE}="" to choose the CPU without this message.'
        say(f"objlens: running on the CPU. {fault} {choice}")
