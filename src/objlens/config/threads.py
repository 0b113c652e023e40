"""How many cores a step may use, and work that runs ahead on them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any

# The most that a step gets.
THREADS = 8


def cores() -> int:
    """Those that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """The rule's `threads`, which Snakemake passes in this variable."""
    return int(os.environ.get("OMP_NUM_THREADS", 1))


def ahead(pool: Executor, work: Callable[[Any], Any], jobs: Iterable[Any], most: int) -> Iterator:
    """As `pool.map`, but it runs at most so many jobs ahead. It shuts the pool down."""
    running: deque[Future[Any]] = deque()
    with pool:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > most:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
