"""How many cores a step may use."""

import os

# The most that a step gets.
THREADS = 8


def cores() -> int:
    """Those that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """The rule's `threads`, which Snakemake passes in this variable."""
    return int(os.environ.get("OMP_NUM_THREADS", 1))
