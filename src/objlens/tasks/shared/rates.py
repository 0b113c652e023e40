"""What the shared steps' jobs are expected to take, and the reading that all training shares."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from objlens.config.scenes import Splits
from objlens.engine.artifact import Artifact, resolve
from objlens.engine.costs import Basis, Estimate, examples
from objlens.store.hdf5 import open_to_read
from objlens.store.recipe import over_budget
from objlens.tasks.shared import sizes
from objlens.tasks.shared.meter import Meter, Pass, Shape, weights

HALF = 2  # bytes of a stored feature
# About this many numbers stand for an object in `true_features`.
TRUE_WIDTH = 32
# Bytes a second: a guess at one job's share of a network disk, in large reads, and at a node's SSD.
SHARED_RATE, LOCAL_RATE = 0.5e9, 2e9


class Read(NamedTuple):
    """A stored input of training: the bytes of one example, and of all that are learnt from."""

    each: float
    whole: float
    on_gpu: bool = False


def images(job: Artifact, basis: Basis) -> Estimate:
    """Colours and a mask, before compression. Photographs are not copied."""
    settings = resolve(job.arguments["settings"])
    if not isinstance(settings, Splits):
        return Estimate()
    return Estimate(None, sizes.images(job, True) * 4 * settings.image_size**2)  # type: ignore[attr-defined]


def pixels(job: Artifact, basis: Basis) -> Estimate:
    return Estimate(None, sizes.images(job, True) * _row_bytes(job, basis))


def encoded(job: Artifact, basis: Basis) -> Estimate:
    """Of features or text states."""
    each, given = _encoding(job, basis), job.arguments
    loaded = weights(resolve(given.get("backbone") or given.get("text_model")), each)
    rows = 0 if _on_the_fly(job, basis) else _rows(job)
    return Estimate(rows * each.seconds, rows * _row_bytes(job, basis), weights=loaded)


def upstream(job: Artifact, basis: Basis) -> Estimate:
    given, seen = job.arguments, examples(job, True)
    model, tokens = given["model"], given["tokens"]
    step = Meter(basis).training_step(
        model, given["domain"], shape(tokens, basis), given["precision"]
    )
    seconds = seen * (step / model.batch_size + unstored(tokens, basis))
    return fed(seconds, seen, [read(job, tokens, basis)])


def read(job: Artifact, needed: Artifact | None, basis: Basis) -> Read:
    if needed is None or _on_the_fly(needed, basis):
        return Read(0, 0)
    each = _row_bytes(needed, basis)
    return Read(each, each * _rows(needed) * sizes.share(job, needed))


def fed(seconds: float, seen: float, inputs: Iterable[Read]) -> Estimate:
    """Training that computes for `seconds` on `seen` examples, with the waits for its inputs.

    Each is read once from the shared disk. What stays on the node's disk is read ahead from there,
    so the slower of reading and computing counts.
    """
    inputs = list(inputs)
    staged = [each for each in inputs if not each.on_gpu]
    once = sum(min(each.whole, seen * each.each) for each in inputs) / SHARED_RATE
    again = seen * sum(each.each for each in staged) / LOCAL_RATE
    waiting = once + max(again - seconds, 0)
    return Estimate(seconds + waiting, 0, waiting, sum(each.whole for each in staged))


def shape(features: Artifact | None, basis: Basis) -> Shape:
    """Tokens and their width."""
    if features is None:
        return ()
    if features.step == "true_features":
        return features.arguments["images"].arguments["settings"].max_objects, TRUE_WIDTH
    if features.step != "own_features":
        return _encoding(features, basis).shape
    if not features.path.exists():
        raise sizes.unread(features)
    with open_to_read(features.path) as file:
        return file["tokens"].shape[1:]


def unstored(job: Artifact | None, basis: Basis) -> float:
    """The seconds to recompute one example's features or text states, if over the disk budget."""
    return _encoding(job, basis).seconds if job and _on_the_fly(job, basis) else 0


def _encoding(job: Artifact, basis: Basis) -> Pass:
    given, precision = job.arguments, job.arguments["precision"]
    if job.step == "text":
        return Meter(basis).text(resolve(given["text_model"]), precision)
    if job.step == "features":
        return Meter(basis).frozen(given["model"], resolve(given.get("backbone")), precision)
    tokens = given["tokens"]
    own = Meter(basis).trained(given["model"], given["domain"], shape(tokens, basis), precision)
    return Pass(own.seconds + unstored(tokens, basis), own.shape)


def _rows(job: Artifact) -> float:
    return (sizes.questions if job.step == "text" else sizes.images)(job, True)


def _row_bytes(job: Artifact, basis: Basis) -> int:
    if job.step == "pixels":
        return 3 * job.arguments["size"] ** 2
    return HALF * math.prod(shape(job, basis))


def _on_the_fly(job: Artifact, basis: Basis) -> bool:
    if job.path.exists():
        return job.is_recipe
    if (budget := resolve(job.arguments.get("cache_gb"))) is None:
        return False
    return over_budget(int(_rows(job)) * _row_bytes(job, basis), budget)
