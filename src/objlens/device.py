"""Where, and at what precision, models run."""

import torch


def default_device() -> torch.device:
    """The first visible CUDA device, else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """Mixed precision for `bfloat16`; nothing for `float32`."""
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")
