"""Storing a data set's features: `tokens`, (images, tokens, width) float16, in the set's order."""

import math
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import BatchSampler, DataLoader, get_worker_info

from objlens.backbones.device import autocast
from objlens.config.errors import InputError
from objlens.config.progress import progress
from objlens.store import hdf5

BATCH_SIZE = 32
SHARED_MEMORY = Path("/dev/shm")  # a container's holds 64 MB unless it is told otherwise

# Given rows of a data set, a model's inputs on the CPU. It may run in a worker or a thread.
Reader = Callable[[list[int]], Tensor]


@dataclass(frozen=True)
class Encoder:
    """How a set's features are made.

    Attributes:
        threads: That may call `read`. Beside a GPU, storing forks as many processes.
    """

    images: int
    read: Reader
    encode: Callable[[Tensor], Tensor]
    device: torch.device
    precision: str
    threads: int

    def tokens(self, inputs: Tensor) -> Tensor:
        # A job's own random numbers must not depend on whether its features are stored.
        with torch.random.fork_rng([]), torch.no_grad(), autocast(self.device, self.precision):
            return self.encode(inputs).half()


def read_ahead(
    read: Callable[[Any], Tensor], jobs: Iterable[Any], workers: int
) -> Iterator[Tensor]:
    """`map(read, jobs)`, in at most so many forked processes: those that shared memory holds."""
    if workers and SHARED_MEMORY.is_dir():
        jobs = iter(jobs)
        for first in map(read, islice(jobs, 1)):
            # Half is left to the node's other jobs. Each worker has two batches under way, and so
            # has the model.
            room = shutil.disk_usage(SHARED_MEMORY).free // 2 // max(first.nbytes, 1)
            workers = max(min(workers, room // 2 - 1), 0)
            yield first

    def attempt(job: Any) -> Tensor | InputError:
        try:
            return read(job)
        except InputError as error:  # raised in a worker, it would come back with a traceback
            return error

    loader = DataLoader(
        _Jobs(),
        batch_size=None,
        sampler=jobs,
        collate_fn=attempt,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        # Without its own generator, a loader draws from torch's and a resumed run differs.
        generator=torch.Generator(),
    )
    for inputs in loader:
        if isinstance(inputs, InputError):
            raise inputs
        yield inputs


class _Jobs(torch.utils.data.Dataset):
    """Hands whatever the sampler yields to the loader's `collate_fn`."""

    def __getitem__(self, job: Any) -> Any:
        return job


def batches(
    read: Reader, rows: Sequence[int], device: torch.device, threads: int
) -> Iterator[Tensor]:
    """The inputs of `rows`, in order.

    Beside a GPU, workers read ahead. On the CPU the model has use for every thread, so they take
    turns: all of them read a batch, then all of them encode it.
    """
    workers = threads - 1 if device.type == "cuda" else 0

    def in_threads(batch: list[int]) -> Tensor:
        share = math.ceil(len(batch) / (1 if get_worker_info() else threads))
        parts = [batch[start : start + share] for start in range(0, len(batch), share)]
        if len(parts) == 1:
            return read(batch)
        # Decoding an image changes the warning filters, which threads share.
        with warnings.catch_warnings(), ThreadPoolExecutor(threads) as pool:
            return torch.cat(list(pool.map(read, parts)))

    return read_ahead(in_threads, BatchSampler(rows, BATCH_SIZE, drop_last=False), workers)


def write_features(out: Path, encoder: Encoder) -> None:
    """Encode every image, holding no more than a few batches at a time."""
    images = encoder.images
    with hdf5.create(out, "features") as file, progress("features", total=images) as bar:
        done = 0

        def write(tokens: Tensor) -> None:
            nonlocal done
            if not tokens.isfinite().all():
                raise InputError(
                    f"The features of images {done} to {done + len(tokens) - 1} are not finite in "
                    "float16. Check the model's weights."
                )
            if not done:
                hdf5.reserve(file, "tokens", (images, *tokens.shape[1:]), "float16")
            file["tokens"][done : done + len(tokens)] = tokens.numpy()
            done += len(tokens)
            bar.update(len(tokens))

        waiting = None
        for inputs in batches(encoder.read, range(images), encoder.device, encoder.threads):
            tokens = encoder.tokens(inputs)
            # A GPU works on this batch while the one before is written.
            if waiting is not None:
                write(waiting)
            waiting = tokens.cpu()
        if waiting is not None:
            write(waiting)
