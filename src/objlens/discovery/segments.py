"""Cut a whole image into segments, from a ViT's late attention. See docs/segments.md.

These ideas gained nothing on the tuning images, and are left out: favouring near patches or small
segments, adding the likeness of output tokens, joining the background into one segment, and other
linkages. Giving the objects of `objlens discover` a segment each raised mBO-i, but lowered FG-ARI.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.hierarchy import fcluster
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from objlens.backbones.vit import ViT
from objlens.config.methods import MOST_SEGMENTS, SegmentEvidence
from objlens.discovery.attention import is_flat, late_attention, overlaps, received_shares
from objlens.discovery.edges import by_hue, follow_edges
from objlens.discovery.method import Batch, Evidence, Grid
from objlens.discovery.regions import tree

# Unless a number is given, clusters merge until their patches overlap less than this on average, on
# 1,024 patches. Fewer patches overlap more, so it rises as the log of their number falls.
LEAST_OVERLAP, WITH_FEWER = 0.725, 0.043
REACHES = (1 / 7, 4 / 7, 11 / 7)  # as in `edges`


def extract(vit: ViT, batch: Batch, settings: SegmentEvidence) -> Evidence:
    return late_attention(vit, batch.pixels) | {"pixels": batch.pixels}


def reduce(seen: Evidence, grid: Grid, settings: SegmentEvidence) -> Evidence:
    """One image's `labels`, (height, width) uint8 at the backbone's pixels, and `degenerate`."""
    shares, pixels = segment_shares(seen, grid, settings.segments, later=True), seen["pixels"]
    fine = follow_edges(shares, by_hue(avg_pool2d(pixels, 2)), REACHES)  # no worse at half size
    labels = interpolate(fine[None], pixels.shape[1:], mode="bilinear")[0].max(0).indices.byte()
    return {"labels": labels, "degenerate": torch.tensor(_is_degenerate(seen))}


def segment_shares(seen: Evidence, grid: Grid, count: int | None, later: bool = False) -> Tensor:
    """(segments, rows, columns), summing to 1 at each patch. A degenerate image has one.

    With `later`, the patches are clustered by the later half of the late layers alone.
    """
    if _is_degenerate(seen):
        return torch.ones(1, *grid)
    clustered = seen["halves"][1] if later else seen["attention"]
    return received_shares(partition(clustered, grid, count), seen["attention"])


def partition(attention: Tensor, grid: Grid, count: int | None) -> Tensor:
    """(segments, rows, columns) boolean: `count` clusters, or as many as there are patches."""
    merges = tree(overlaps(attention))
    if count is None:
        least = LEAST_OVERLAP + WITH_FEWER * math.log(1024 / len(attention))
        count = min(1 + int((merges[:, 2] > 1 - least).sum()), MOST_SEGMENTS)
    labels = torch.from_numpy(fcluster(merges, count, "maxclust").reshape(grid))
    return labels == labels.unique()[:, None, None]


def at_size(labels: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """Labels resized to (width, height) with smooth outlines, and numbered from 0 by area."""
    found, best = np.zeros((2, size[1], size[0]), np.uint8)
    for label in np.unique(labels):
        mask = Image.fromarray((labels == label) * np.uint8(255))
        share = np.asarray(mask.resize(size, Image.Resampling.BILINEAR))
        found[share > best] = label
        np.maximum(best, share, out=best)
    areas = np.array(Image.fromarray(found).histogram())
    places = np.argsort(np.argsort(-areas, kind="stable"))
    return np.array(Image.fromarray(found).point(places.tolist()))


def _is_degenerate(seen: Evidence) -> bool:
    return bool(seen["blank"]) or is_flat(seen["attention"])
