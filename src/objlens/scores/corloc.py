"""`corloc`: whether a model's one box hits an object.

The box is TokenCut's, on the model's own tokens. Models' cosines have different scales, so each
image is cut at every threshold, and is scored at the one that is best on the other half of the
images. A slot model's box comes from its masks.
"""

from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize

from objlens.backbones.maps import Slots
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated, Example
from objlens.discovery.components import largest_component
from objlens.discovery.cut import cut_object
from objlens.discovery.method import Grid, bounding_boxes
from objlens.metrics.corloc import hits
from objlens.metrics.paired import Tally
from objlens.scores import scorer
from objlens.scores.batch import Batch
from objlens.scores.models import Fixed, Model, Seen
from objlens.scores.places import on_grid, shares

# Of equally good ones the first is taken, so they start at TokenCut's own.
THRESHOLDS = (0.2, 0.3, 0.1, 0.4, 0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
# A graph with fewer of its pairs linked has fallen to pieces, of which a cut picks any one.
FEWEST_LINKS = 0.1
# A map is averaged down to patches of this many pixels, within these numbers of patches a side.
FINEST_PATCH, SIDES = 14, (16, 40)
LONGEST_SIDE = 512  # above VOC's 500
SMALLEST = 1 / 64  # of the grid, for a slot's box


class Scorer(scorer.Scorer):
    @staticmethod
    def looks(data: Annotated, settings: Quick) -> tuple[scorer.Look, ...]:
        return (scorer.Look(whole, alone=True) if data.published == "voc07" else scorer.Look(),)

    def add(self, seen: Seen, batch: Batch) -> None:
        """Keeps each image's hit by each of its boxes. An image with no object has no score."""
        boxes = candidates(seen, batch, self.setup.settings.grid)
        rows = [
            100.0 * hits(found, [each.boxes] * len(found)) + (0 if len(each.boxes) else np.nan)
            for found, each in zip(boxes.tolist(), batch.examples, strict=True)
        ]
        self.setup.shelf("hits").add(np.array(rows))

    def tallies(self) -> dict[str, Tally]:
        found = self.setup.shelf("hits")[:]
        best = best_cuts(found)
        if found.shape[1] > 1:
            self.remark = "thresholds {:g} and {:g}".format(*(THRESHOLDS[at] for at in best))
        return {"corloc": Tally.of(found[np.arange(len(found)), np.resize(best, len(found))])}


def candidates(seen: Seen, batch: Batch, grid: int) -> Tensor:
    """(batch, boxes, 4): one for each of `THRESHOLDS`, or the only one that masks give."""
    if isinstance(seen, Fixed):
        return seen.boxes[:, None]
    if isinstance(seen, Slots):
        return slot_box(on_grid(shares(seen.masks), grid))[:, None]
    finest = np.clip(np.array(batch.examples[0].pixels.shape[:2]) // FINEST_PATCH, *SIDES)
    maps = adaptive_avg_pool2d(seen, np.minimum(finest, seen.shape[2:]).tolist())
    return torch.stack([cut_boxes(each) for each in maps])


def best_cuts(found: np.ndarray) -> list[int]:
    """From (images, boxes) hits: the box that is scored in the even rows, and in the odd ones."""
    return [int(np.nansum(found[other::2], axis=0).argmax()) for other in (1, 0)]


def cuts_of(remark: str) -> list[int]:
    """`best_cuts` again, from the remark that is stored with a score."""
    return [THRESHOLDS.index(float(word)) for word in remark.split()[1::2]] or [0, 0]


def whole(data: Annotated, name: str, model: Model, settings: Quick) -> Example:
    """The uncropped image at its own size, as published. Or squeezed, if a model needs that."""
    if not (patch := model.any_shape):
        return data.example(name, model.size, replace(settings, crop=False))
    image, _, boxes = data.read(name, settings.protocol)
    scale = min(LONGEST_SIDE / max(image.size), 1) / patch
    width, height = (max(round(side * scale), 2) * patch for side in image.size)
    pixels = np.array(image.resize((width, height), Image.Resampling.BICUBIC))
    boxes = np.reshape(boxes, (-1, 4)) / np.array(image.size * 2)
    return Example(name, pixels, None, boxes, np.array([0.0, 0, 1, 1]))


def cut_boxes(tokens: Tensor) -> Tensor:
    """(thresholds, 4) from (width, rows, columns). Where there is no cut, the box is empty.

    The whole image would be a fair guess there, but it would be none of the model's.
    """
    unit = normalize(tokens.flatten(1), dim=0)
    links = (unit.T @ unit) > tokens.new_tensor(THRESHOLDS)[:, None, None]
    linked = links.flatten(1).count_nonzero(1) / links[0].numel()
    usable, boxes = (linked >= FEWEST_LINKS) & (linked < 1), tokens.new_zeros(len(links), 4)
    if usable.any():
        found = cut_object(links[usable], Grid(*tokens.shape[1:]), quick=True)
        boxes[usable] = found.boxes[:, 0] * ~found.degenerate[:, None]
    return boxes


def slot_box(masks: Tensor) -> Tensor:
    """(batch, 4) around the largest of the slots that hold the fewest corners of the image.

    If every slot is tiny or is everything, the box is the whole grid.

    Args:
        masks: (batch, slots, grid, grid).
    """
    slots = torch.arange(masks.shape[1], device=masks.device)[:, None, None]
    regions, last = masks.argmax(1, keepdim=True) == slots, masks.shape[-1] - 1
    pieces = largest_component(regions) & regions
    share = pieces.float().mean((2, 3))
    cost = pieces[..., ::last, ::last].sum((2, 3)) - share
    lowest, best = cost.where((share >= SMALLEST) & (share < 1), torch.inf).min(1)
    chosen = pieces[torch.arange(len(pieces), device=pieces.device), best]
    return bounding_boxes(chosen | lowest.isinf()[:, None, None])
