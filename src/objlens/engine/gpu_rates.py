"""How long counted arithmetic takes on a named GPU. No figure here has been checked on one."""

from typing import NamedTuple

from objlens.config.errors import InputError, nearest

# The share of its peak in bfloat16 that a GPU is taken to reach on each kind of network. The head's
# matrices are only 128 wide, and its attention heads 16.
WIDE, CONVOLUTIONAL, NARROW = 0.4, 0.15, 0.05
# The most of its peak in float32, and of its memory's bandwidth.
FLOAT32, BANDWIDTH = 0.7, 0.7
# What Python and the driver take to start one operation, however small.
LAUNCH_SECONDS = 15e-6


class Gpu(NamedTuple):
    """From NVIDIA's data sheets: dense FLOPs a second, bytes, and bytes a second."""

    name: str
    bfloat16: float
    float32: float
    memory: float
    bandwidth: float

    def seconds(self, flops: float, share: float, precision: str, operations: float = 0) -> float:
        """The GPU works while the host starts operations, so the slower of the two counts."""
        rate = share * self.bfloat16
        if precision == "float32":
            rate = min(rate, FLOAT32 * self.float32)
        return max(flops / rate, operations * LAUNCH_SECONDS)


GPUS = {
    "a100": Gpu("A100 (40 GB)", 312e12, 19.5e12, 40e9, 1555e9),
    "a100-80": Gpu("A100 (80 GB)", 312e12, 19.5e12, 80e9, 2039e9),
    "h100": Gpu("H100 (80 GB)", 989e12, 67e12, 80e9, 3350e9),
    "l4": Gpu("L4 (24 GB)", 121e12, 30.3e12, 24e9, 300e9),
}
USUAL = GPUS["a100"]  # that of the VQA study's authors


def named(name: str) -> Gpu:
    if name.lower() not in GPUS:
        raise InputError(f"--gpu: no rate is known for '{name}'. {nearest(name, GPUS)}")
    return GPUS[name.lower()]
