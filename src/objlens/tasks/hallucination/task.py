"""A study's `hallucination:` section."""

from functools import partial

from objlens.engine.artifact import Artifact
from objlens.engine.costs import Cost, one
from objlens.engine.item import measurements_behind
from objlens.engine.task import Task
from objlens.tasks.hallucination import findings, items
from objlens.tasks.shared.sizes import images


def _shard(job: Artifact, exact: bool) -> float:
    decoders = len(job.arguments.get("decoders", [None]))
    return images(job, exact) / job.arguments["shards"] * decoders


TASK = Task(
    place=50,
    section="hallucination",
    measurements=partial(measurements_behind, items.ITEMS),
    items=items.ITEMS,
    paper="object-dino",
    contests=findings.contests,
    costs={
        "generator": Cost(False, 0, one),
        "chair_sample": Cost(False, 0, one, small_mb=8000),
        "chair_truth": Cost(False, 0, one, small_mb=8000),
        "pope_questions": Cost(False, 0, one, small_mb=8000),
        "true_maps": Cost(False, 0, one, small_mb=8000),
        "shuffled_maps": Cost(False, 0, one, small_mb=8000),
        "shared_answers": Cost(True, 30, _shard, few=10, mb=48_000, small_mb=48_000),
        "object_maps": Cost(True, 0.5, images, few=30, estimate="hallucination.rates.object_maps"),
        "replies": Cost(
            True,
            30,
            _shard,
            few=10,
            mb=48_000,
            small_mb=48_000,
            estimate="hallucination.rates.replies",
        ),
        "latency": Cost(True, 30, images, few=0, mb=48_000, estimate="hallucination.rates.replies"),
    },
)
