"""What a table says of how its quick scores were taken, and the published figures beside them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from objlens.config.scores import METRICS, Quick
from objlens.metrics.paired import PerImage
from objlens.report.wording import listed
from objlens.store.scores import Taken, read_per_image, read_scores, read_taken
from objlens.tasks.scorecard.published import Published, is_comparable

NOT_OURS = "published, not ours"

Protocols = Sequence[Mapping[str, Any]]
# By data set, metric and model.
Figures = Mapping[tuple[str, str, str], Published]


@dataclass(frozen=True)
class Protocol:
    """One data set's quick scores.

    Attributes:
        kind: Of the data set.
        benchmark: The name under which figures on it are published.
        scores: Each model's stored folder.
        sizes: Each backbone's side of images, for scores that were stored without it.
        published: Each model's figures by metric, if these settings are the published ones.
    """

    dataset: str
    kind: str
    benchmark: str | None
    settings: Quick
    scores: Mapping[str, Path]
    sizes: Mapping[str, int]
    published: Mapping[str, Mapping[str, Sequence[Any]]]


def notes(protocols: Protocols) -> tuple[str, ...]:
    """For each score, its protocol; then each model's size of images and grid of tokens."""
    return tuple(note for each in protocols for note in _notes(Protocol(**each)))


def figures(protocols: Protocols) -> Figures:
    """There is none beside a score of other images, or of images of another size."""
    found = {}
    for each in (Protocol(**each) for each in protocols):
        for model, known in each.published.items():
            for score, taken in read_taken(each.scores[model]).items() if known else ():
                if (metric := METRICS[score][0]) in known and each.benchmark:  # type: ignore[index]
                    names = PerImage.from_json(read_per_image(each.scores[model])).images
                    if is_comparable(each.benchmark, names, taken):
                        found[each.dataset, metric, model] = Published(*known[metric])
    return found


def credit(shown: Figures) -> list[str]:
    """The note that goes with `figures`, if there are any."""
    said = [(f"{model} on {data}", each.source) for (data, _, model), each in shown.items()]
    note = f"Figures marked '{NOT_OURS}' were not measured here. Their sources: {_grouped(said)}."
    return [note] if shown else []


def _notes(protocol: Protocol) -> Iterator[str]:
    stored = {model: read_taken(folder) for model, folder in protocol.scores.items()}
    metrics = {m: {row.metric for row in read_scores(at)} for m, at in protocol.scores.items()}
    inputs: dict[str, list[str]] = defaultdict(list)
    where, settings = f" on {protocol.dataset}", protocol.settings
    for score, (metric, *_) in METRICS.items():
        if models := [model for model in stored if metric in metrics[model]]:
            taken = {model: stored[model][score] for model in models if score in stored[model]}
            chosen = _grouped([(model, each.remark) for model, each in taken.items()])
            said = f"The score {score}{where} {_method(score, protocol, taken)}"
            yield f"{said}: {chosen}." if chosen else f"{said}."
            seen = [(m, _input(taken.get(m), protocol.sizes.get(m))) for m in models]
            inputs[_grouped(seen)].append(score)
    for said, scores in inputs.items():
        if said:
            yield f"Input and grid for {listed(scores)}{where}: {said}."
    every = listed([score for each in inputs.values() for score in each])
    if settings.images:
        noun = "videos" if protocol.kind == "davis" else "images"
        yield f"For {every}{where}, at most {settings.images:,} {noun} are scored."
    if settings.protocol != "spot":
        yield f"For {every}{where}, crowds and overlaps follow DINOSAUR's rules, not SPOT's."


def _method(score: str, protocol: Protocol, taken: Mapping[str, Taken]) -> str:
    settings = protocol.settings
    part = "each image's centre square" if settings.crop else "whole images, squashed"
    training = next((each.training for each in taken.values()), None)
    as_published = training and protocol.kind in ("voc_segmentation", "ade20k")
    learnt = f"{training:,} training images" if training else "the other four of five folds"
    slots = [model for model, each in taken.items() if each.slots]
    own = f", or from the model's own slots ({listed(slots)})" * bool(slots)
    match score:
        case "binding":
            return f"compares {settings.grid} by {settings.grid} places of {part}"
        case "masks":
            whose = {"spot": "SPOT's", "dinosaur": "DINOSAUR's"}[settings.protocol]
            if any(model not in {*taken, *protocol.sizes} for model in protocol.scores):
                own = ", or from the model's own slots if it has any"
            every = len(slots) == len(protocol.scores)
            count = f"{settings.segments} " if settings.segments and not every else ""
            source = "each model's own slots" if every else f"k-means on the tokens{own}"
            return f"follows {whose} protocol on {part}, with {count}segments from {source}"
        case "corloc":
            if protocol.kind == "voc":
                squashed = any(each.size for each in taken.values())
                part = "whole images" + " at their own size" * (not squashed)
            return (
                f"takes its box in {part} from TokenCut on the output tokens{own}, and scores "
                "each half of the images at the other half's best threshold"
            )
        case "knn" if as_published:
            views = "two random crops of each" if settings.augment else "the unaltered whole"
            return f"follows Hummingbird, matches no classes, and learns from {views} of {learnt}"
        case "knn":
            return f"takes Hummingbird's nearest neighbours in {part}, and learns from {learnt}"
        case "linear" if as_published:
            return f"follows CAPI's logistic regression, and learns from {learnt}"
        case "linear":
            return f"takes CAPI's logistic regression in {part}, and learns from {learnt}"
    return "follows DINO's label propagation, on frames whose short side is 480 pixels"


def _input(taken: Taken | None, size: int | None) -> str:
    if taken is None:
        return f"{size} pixels" if size else ""
    rows, columns = taken.grid or (0, 0)
    grid = f"masks of {rows} by {columns}" if taken.slots else f"{rows} by {columns} tokens"
    return f"{taken.size} pixels, {grid}" if taken.size else f"each picture's shape, such as {grid}"


def _grouped(said: Sequence[tuple[str, str]]) -> str:
    """From names and what is said of each, such as `224 pixels (A and B); 448 pixels (C)`."""
    names = defaultdict(list)
    for name, each in dict.fromkeys(said):
        names[each].append(name)
    return "; ".join(f"{each} ({listed(who)})" for each, who in names.items() if each)
