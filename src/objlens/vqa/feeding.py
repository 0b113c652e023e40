"""Bringing what a head reads again and again as near to it as fits.

Features go to the GPU, or else from a shared disk to the node's own. Text states, which are far
fewer bytes a step, go to that disk. Batches keep their order and their bytes, so the head is the
same wherever they came from.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import torch

from objlens.store.rows import StoredRows, nearby, runs_of
from objlens.store.staging import JOBS_ON_GPU, gpu_room
from objlens.vqa.examples import Examples, Held, StoredStates


@contextmanager
def fed(
    examples: Examples,
    questions: Sequence[range],
    reads: int,
    device: torch.device,
    space: float | None = None,
) -> Iterator[Examples]:
    """The same examples, of which `questions` are quick to read.

    Args:
        reads: How many questions the job will take. What it would not read twice stays in place.
        space: The bytes that features may take on the device, if not all the room that it has.
    """
    features, states = examples.features, examples.states
    space = _room(device) if space is None else space
    stored = features if isinstance(features, StoredRows) else None
    if not (space or examples.spans.is_shared or (stored is not None and stored.is_shared)):
        yield examples
        return

    with ExitStack() as stack:

        def near(rows: StoredRows, runs: Sequence[range]) -> StoredRows:
            return stack.enter_context(nearby(rows, runs))

        # Small and read the most often, so these two come first, and the states last.
        rows = [range(min(run.start for run in questions), max(run.stop for run in questions))]
        spans, labels = near(examples.spans, rows), near(examples.labels, rows)
        found = replace(examples, spans=spans, labels=labels)
        if (operands := examples.operands) is not None:
            found = replace(found, operands=near(operands, [range(len(operands))]))
        if stored is not None:
            wanted = np.zeros(len(stored), bool)
            for block in labels.blocks(questions):
                wanted[block[:, 0]] = True
            if reads > wanted.sum():
                if held := _held(stored, runs_of(wanted), space, device):
                    found = replace(found, held=held)
                else:
                    found = replace(found, features=near(stored, runs_of(wanted)))
        if isinstance(states, StoredStates) and reads > len(questions[0]):
            end = max(int(block[:, 1].max()) for block in spans.blocks(questions))
            found = replace(found, states=StoredStates(near(states.states, [range(end)])))
        yield found


def _room(device: torch.device) -> float:
    if device.type != "cuda":
        return 0  # the system's cache does as well, and gives way when memory is short
    free, total = torch.cuda.mem_get_info(device)
    return gpu_room(min(free, total / int(os.environ.get(JOBS_ON_GPU, 1))))


def _held(
    features: StoredRows, runs: Sequence[range], space: float, device: torch.device
) -> Held | None:
    if features.size(runs) > space:
        return None
    rows = np.concatenate([np.arange(run.start, run.stop) for run in runs])
    dtype = getattr(torch, features.dtype.name)
    try:
        tokens = torch.empty(len(rows), *features.shape[1:], dtype=dtype, device=device)
    except torch.OutOfMemoryError:  # another job took the room meanwhile
        return None
    done = 0
    for block in features.blocks(runs):
        tokens[done : done + len(block)] = torch.from_numpy(block)
        done += len(block)
    places = np.full(len(features), -1, np.int64)
    places[rows] = np.arange(len(rows))
    return Held(tokens, places)
