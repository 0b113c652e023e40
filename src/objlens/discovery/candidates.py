"""The regions of one view of an image, each with its merit: how like a whole object it is.

A view is the whole image or a crop of it. Frames and boxes are `x0 y0 x1 y1` in the image's pixels.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from objlens.config.methods import ObjectEvidence
from objlens.discovery.attention import is_flat
from objlens.discovery.method import Evidence, Grid, between
from objlens.discovery.regions import mean_over, propose, ring, soften, tight_boxes

# A region with more contact than this with a crop's own edge goes on beyond the crop.
CUT_OFF = 0.6


@dataclass(frozen=True)
class Candidates:
    """`masks` is (regions, rows, columns) from 0 to 1, and spans the view's `frame`."""

    frame: Tensor
    masks: Tensor
    boxes: Tensor
    merits: Tensor

    def best(self, count: int) -> "Candidates":
        kept = self.merits.argsort(descending=True, stable=True)[:count]
        return Candidates(self.frame, self.masks[kept], self.boxes[kept], self.merits[kept])

    def drawn(self, places: Tensor | slice, windows: Tensor, cells: int) -> Tensor:
        """(places, cells, cells): those masks within one window, or within one window each."""
        start, end = self.frame[:2, None], self.frame[2:, None]
        centres = (torch.arange(cells) + 0.5) / cells
        shares = (torch.lerp(windows[:, :2, None], windows[:, 2:, None], centres) - start) / (
            end - start
        )
        rows, columns = self.masks.shape[1:]
        return _linear(shares[:, 1], rows) @ self.masks[places] @ _linear(shares[:, 0], columns).mT


def _linear(shares: Tensor, patches: int) -> Tensor:
    """(..., patches) the weights that interpolate at shares of a side. Beyond it they are 0."""
    places = (shares * patches - 0.5).clamp(0, patches - 1)[..., None]
    within = ((shares - 0.5).abs() <= 0.5)[..., None]
    return (1 - (places - torch.arange(patches)).abs()).clamp(min=0) * within


def candidates(
    seen: Evidence, grid: Grid, frame: Tensor, size: tuple[int, int], settings: ObjectEvidence
) -> Candidates | None:
    """From one view's `late_attention`, in an image of `size`. None if it shows no region."""
    attention = seen["attention"]
    if seen["blank"] or is_flat(attention):
        return None
    regions = propose([attention, *seen["halves"]], grid)
    own_edges = torch.cat([frame[:2] > 1, frame[2:] < torch.tensor(size) - 1]).float()
    regions = regions[contact(regions) @ own_edges < CUT_OFF]
    if not len(regions):
        return None
    around, paid = ring(regions), (regions.flatten(1).float() @ attention).view(regions.shape)
    shares = tight_boxes(regions, paid)
    boxes = between(frame, shares)
    (x0, y0, x1, y1), spanned = boxes.T, (shares[:, 2:] - shares[:, :2]).prod(1)
    found = attention_cues(regions, around, paid, seen) | {
        "border": contact(regions) @ (1 - own_edges),
        "tall": ((y1 - y0) / (x1 - x0)).log(),
        "low": (y0 + y1) / 2 / size[1] - 0.5,
        "detail": (math.prod(size) / (frame[2:] - frame[:2]).prod()).log(),
        "boxy": (regions.float().mean((1, 2)) / spanned).log(),
    }
    return Candidates(
        frame, soften(regions, around, paid, attention), boxes, merit(found, settings)
    )


def contact(regions: Tensor) -> Tensor:
    """(regions, 4) the patches on the left, top, right and bottom edge, over the area's root."""
    sides = regions[:, :, 0], regions[:, 0], regions[:, :, -1], regions[:, -1]
    return torch.stack([side.sum(1) for side in sides], 1) / regions.sum((1, 2))[:, None].sqrt()


def attention_cues(
    regions: Tensor, around: Tensor, paid: Tensor, seen: Evidence
) -> dict[str, Tensor]:
    """Each is (regions,), and docs/objlens-method.md says what it means."""

    def mean(values: Tensor, where: Tensor = regions) -> Tensor:
        return mean_over(values.view(-1, *regions.shape[1:]), where).flatten()

    inside, later = regions.flatten(1).float(), seen["halves"][1]
    area, kept = inside.sum(1), (inside @ later * inside).sum(1)
    leaving, entering = 1 - kept / area, (inside @ later.sum(0) - kept) / (len(later) - area)
    lengths, idle = seen["tokens"].norm(dim=1).clamp(min=1e-12).log(), seen["idle"]
    return {
        "cut": (leaving + entering).clamp(min=1e-4).log(),
        "spill": (mean(paid, around) / mean(paid).clamp(min=1e-12)).clamp(min=1e-4).log(),
        "own": mean(paid.flatten(1) / seen["attention"].sum(0).clamp(min=1e-12)),
        "length": mean(lengths) - mean(lengths, around),
        "idle": mean(idle.mean(0)),
        "idler": mean(idle[0]) - mean(idle[0], around),
    }


def merit(cues: dict[str, Tensor], settings: ObjectEvidence) -> Tensor:
    """The weights are a fit to the tuning images, with `dinov2-reg-small`, that of the cut 1."""
    return (
        1.4 * cues["own"]
        - cues["cut"]
        - 0.45 * cues["spill"]
        - 0.3 * cues["boxy"]
        + 0.05 * cues["detail"]
        - settings.border * cues["border"]
        + settings.length * 25 * cues["length"]
        - settings.idle * (cues["idle"] + 0.3 * cues["idler"])
        + settings.upright * (cues["tall"] + 3.2 * cues["low"])
    )
