"""How many cores a step may use."""

import os


def threads() -> int:
    """The rule's `threads`, which Snakemake passes in this variable."""
    return int(os.environ.get("OMP_NUM_THREADS", 1))
