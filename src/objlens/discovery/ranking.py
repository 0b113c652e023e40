"""From the candidates of an image's views to its objects: vote, rank, and drop repeats."""

import math

import torch
from PIL import Image
from torch import Tensor

from objlens.config.methods import MOST_OBJECTS
from objlens.discovery.candidates import Candidates
from objlens.discovery.method import Evidence, between, bounding_boxes
from objlens.discovery.outlines import CELLS, LEVEL, outline

# A crop's margin: of its region's sides, and at least of the root of the image's area.
MARGIN, LEAST_MARGIN = 0.2, 0.05
# IoU above which two crops show the same, two regions are one object, and their masks are averaged.
SAME_CROP, SAME_OBJECT, SAME_MASK = 0.35, 0.5, 0.6
COMPARED = 70  # cells along each side of the image, on which masks are compared
# Every pair is compared, so memory grows with the square. The default settings give about 800.
MOST_REGIONS = 6000
AGREEMENT = 1.4  # the merit that full agreement of the other views adds
# A logistic fit to the tuning images: at this merit, half the objects matched a labelled one. The
# best of more views is higher by chance, so it rises with the log of their number.
EVEN_ODDS, BY_VIEWS, STEEPNESS = 1.6, 0.25, 1.8


def crop_frames(whole: Candidates, count: int) -> Tensor:
    """(at most `count`, 4) different frames around the best regions of the whole image."""
    size = whole.frame[2:]
    sides = whole.boxes[:, 2:] - whole.boxes[:, :2]
    frames = _grown(whole.boxes, (MARGIN * sides).maximum(LEAST_MARGIN * size.prod().sqrt()), size)
    return frames[distinct(box_overlaps(frames), whole.merits, SAME_CROP, count)]


def best_objects(views: list[Candidates], image: Image.Image, count: int) -> Evidence | None:
    """`boxes`, `scores`, and `masks` in `windows`, best first, as shares of the image."""
    if not views:
        return None
    if sum(len(view.merits) for view in views) > MOST_REGIONS:
        views = [view.best(MOST_REGIONS // len(views)) for view in views]
    boxes, size = torch.cat([view.boxes for view in views]), views[0].frame[2:]
    source = torch.cat([torch.full((len(view.boxes),), n) for n, view in enumerate(views)])
    alike = mask_overlaps(views)
    merits = torch.cat([view.merits for view in views])
    merits += AGREEMENT * agreement(views, boxes, source, alike)
    kept = torch.tensor(distinct(alike, merits, SAME_OBJECT, MOST_OBJECTS))
    # A region that overlaps a better one is often a part of it, or holds it and a neighbour.
    ranked, order = (merits[kept] - alike[kept][:, kept].tril(-1).amax(1)).sort(
        descending=True, stable=True
    )
    kept, ranked = kept[order[:count]], ranked[:count]

    patches = torch.stack([(v.frame[2] - v.frame[0]) / v.masks.shape[2] for v in views])
    windows = _grown(boxes[kept], patches[source[kept], None], size)
    # Each view gives its best region that is nearly the kept one, weighted by its odds.
    offers = merits.where(alike[kept] >= SAME_MASK, -math.inf)
    best = [part.max(1) for part in offers.split([len(view.boxes) for view in views], 1)]
    weights = torch.stack([each.values for each in best]).softmax(0)
    masks = torch.zeros(len(kept), CELLS, CELLS)
    for view, each, weight in zip(views, best, weights, strict=True):
        used = weight > 0
        drawn = view.drawn(each.indices[used], windows[used], CELLS)
        masks[used] += weight[used, None, None] * drawn
    masks, windows = outline(masks, windows, image), windows / size.tile(2)
    return {
        "boxes": between(windows, bounding_boxes(masks >= LEVEL)),
        "scores": (STEEPNESS * (ranked - EVEN_ODDS - BY_VIEWS * math.log(len(views)))).sigmoid(),
        "windows": windows,
        "masks": masks,
    }


def agreement(views: list[Candidates], boxes: Tensor, source: Tensor, alike: Tensor) -> Tensor:
    """Each region's best IoU in the other views that show it, less 1/2, on average.

    Half a view without an opinion is counted too, so a region that no other view shows has 0.
    """
    frames = torch.stack([view.frame for view in views])
    shown = _shared_areas(boxes, frames) > 0.9 * _areas(boxes)[:, None]
    shown &= source[:, None] != torch.arange(len(views))
    best = torch.stack([each.amax(1) for each in alike.split(source.bincount().tolist(), 1)], 1)
    return ((best - 0.5) * shown).sum(1) / (shown.sum(1) + 0.5)


def mask_overlaps(views: list[Candidates]) -> Tensor:
    """(regions, regions) the IoU of the masks of all the views, of which the first is whole."""
    drawn = torch.cat([v.drawn(slice(None), views[0].frame[None], COMPARED) for v in views])
    inside = (drawn > drawn.amax((1, 2), keepdim=True) / 2).flatten(1).float()
    shared, areas = inside @ inside.T, inside.sum(1)
    return (shared / (areas[:, None] + areas - shared).clamp(min=1)).fill_diagonal_(1)


def box_overlaps(boxes: Tensor) -> Tensor:
    shared, areas = _shared_areas(boxes, boxes), _areas(boxes)
    return shared / (areas[:, None] + areas - shared)


def distinct(overlaps: Tensor, merits: Tensor, most: float, count: int) -> list[int]:
    """The best `count`, of which none overlaps a better one among them by over `most`."""
    alike, kept = (overlaps > most).numpy(), list[int]()
    for place in merits.argsort(descending=True, stable=True).tolist():
        if len(kept) < count and not alike[place, kept].any():
            kept.append(place)
    return kept


def _grown(boxes: Tensor, margins: Tensor, size: Tensor) -> Tensor:
    start, end = boxes[:, :2] - margins, boxes[:, 2:] + margins
    return torch.cat([start.clamp(min=0), end.minimum(size)], 1)


def _areas(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=0).prod(-1)


def _shared_areas(boxes: Tensor, others: Tensor) -> Tensor:
    start, end = (
        boxes[:, None, :2].maximum(others[:, :2]),
        boxes[:, None, 2:].minimum(others[:, 2:]),
    )
    return _areas(torch.cat([start, end], -1))
