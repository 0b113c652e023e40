"""Found and missed boxes on example images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from objlens.datasets.imageset import ImageSet
from objlens.metrics.corloc import THRESHOLD, iou
from objlens.report.gallery import Box, Card, Tone
from objlens.report.output import Plot
from objlens.store.found import read_found
from objlens.tasks.shared.gallery import TONES, Example, Runs, gallery

NOTE = (
    "Dashed: the true boxes. Solid: the method's first box, which is a hit if its IoU with a true "
    f"one is at least {THRESHOLD}."
)


def boxes(runs: Runs) -> Plot:
    """Each run has a `name`, and the stored `images`, `pictures` and `boxes`."""
    plot = gallery(runs, _boxes, _card, text_height=0.5)
    data = plot.data.drop(columns=["box", "truth"], errors="ignore")
    return replace(plot, data=data, notes=(NOTE, *plot.notes))


def _boxes(run: Mapping[str, Any], rows: list[int]) -> Iterator[Example]:
    images, found = ImageSet(run["images"]), read_found(run["boxes"])
    for row in rows:
        if ranked := found.get(images.name(row)):
            box, truth = ranked["boxes"][0], images.boxes(row)
            overlap = float(iou(box, truth).max(initial=0))
            hit = overlap >= THRESHOLD
            yield {"row": row, "hit": hit, "iou": overlap, "box": box, "truth": truth}


def _card(example: Example, size: Sequence[int]) -> Card:
    def outline(box: Sequence[float], tone: Tone) -> Box:
        left, top, right, bottom = np.divide(box, [*size, *size]).clip(0, 1).tolist()
        return Box(left, top, right, bottom, tone)

    truth = (outline(box, "plain") for box in example["truth"])
    # Rounded down, so that a miss is never shown as 0.50.
    title = f"{'Hit' if example['hit'] else 'Miss'}, IoU {np.floor(100 * example['iou']) / 100:.2f}"
    return Card(title, boxes=[*truth, outline(example["box"], TONES[example["hit"]])])
