"""What goes when a job gives other content than the last one at its path.

A fingerprint says how a result is made, and not what came out, which on a GPU may differ each time.
So the scores and drawings of the earlier content would still pass for current.
"""

from collections import defaultdict
from collections.abc import Mapping

from objlens.engine.artifact import Artifact, describe
from objlens.engine.code import step_module
from objlens.engine.records import Record, Records, read_record
from objlens.engine.resources import uses_gpu
from objlens.engine.versions import DRAWN
from objlens.store import locks, unrecorded
from objlens.store.atomic import remove


def outdate(artifact: Artifact, checksums: Mapping[str, str], forced: bool) -> None:
    """Remove every study's drawings of it and, if `forced`, the scores between the two.

    What a model gave from it stays, since that may have taken weeks, and agrees with its own
    scores. Call it while the earlier record is still in place.
    """
    earlier = None if artifact.step in DRAWN else read_record(artifact.record)
    if earlier is None or earlier.content.get("checksums") == checksums:
        return
    readers: dict[str, list[Record]] = defaultdict(list)
    for record in Records().all:
        if (step := record.content["step"]) in DRAWN or (forced and _runs_no_model(step)):
            for reference in record.inputs:
                readers[reference].append(record)
    waiting = [describe(artifact)]
    with locks.in_turn("drawing"):
        while waiting:
            for record in readers.pop(waiting.pop(), ()):
                waiting.append(record.reference)
                for path in {*record.file.parent.glob(f"{record.stem}*")} - {record.file}:
                    unrecorded.drop(path)
                    remove(path)


def _runs_no_model(step: str) -> bool:
    """False for a step that no task has any longer."""
    return step_module(step).startswith("objlens.tasks.") and not uses_gpu(step)
