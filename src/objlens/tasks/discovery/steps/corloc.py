"""Score each image's best box, and count the images on which the method had nothing to go by."""

from pathlib import Path

from objlens.config.errors import say
from objlens.datasets.imageset import ImageSet
from objlens.metrics.corloc import hits
from objlens.metrics.intervals import wilson_interval
from objlens.metrics.paired import PerImage, Tally
from objlens.store.found import read_found
from objlens.store.scores import Score, write_scores


def per_image(*, images: Path, boxes: Path) -> PerImage:
    dataset, found = ImageSet(images), read_found(boxes)
    rows = {name: row for row, name in enumerate(dataset.names())}
    truths = (dataset.boxes(rows[name]) for name in found)
    correct = 100.0 * hits((each["boxes"][0] for each in found.values()), truths)
    return PerImage([*found], {"corloc": Tally.of(correct)})


def run(out: Path, *, images: Path, boxes: Path) -> None:
    found, correct = read_found(boxes), per_image(images=images, boxes=boxes).tallies["corloc"].part
    degenerate = sum(each["degenerate"] for each in found.values())
    if degenerate:
        say(f"objlens: {degenerate} of {len(found)} images were degenerate.")
    scores = [
        Score(
            "corloc",
            float(correct.mean()),
            len(found),
            *wilson_interval(int((correct > 0).sum()), len(found)),
        ),
        Score("degenerate", 100 * degenerate / len(found), len(found)),
    ]
    write_scores(out, scores)
