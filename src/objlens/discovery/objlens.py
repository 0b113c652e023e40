"""objlens's own method: an object is a region that keeps its attention to itself, in every view.

The late layers' attention proposes regions of the whole image. With `closer` above 0, the backbone
then runs on crops around the best ones, which propose more. Regions that several views agree on
rank higher, and their masks are averaged. See docs/objlens-method.md.
"""

import math
from dataclasses import replace

import torch
from PIL import Image
from torch import Tensor

from objlens.backbones.vit import ViT
from objlens.config.methods import ObjectEvidence, Objlens
from objlens.discovery.attention import late_attention
from objlens.discovery.candidates import Candidates, candidates
from objlens.discovery.extraction import fitted_size, image_evidence
from objlens.discovery.method import Batch, Evidence, Found, Grid, full_precision
from objlens.discovery.outlines import CELLS, paste
from objlens.discovery.ranking import best_objects, crop_frames

# A crop's `size` is the image's, times its share of the area to this power, and at least half.
CROP_POWER = 0.2


def extract(vit: ViT, batch: Batch, settings: ObjectEvidence) -> Evidence:
    """`boxes`, `scores`, `valid` and `degenerate` as in `Found`, and `paste`'s arguments."""
    if not vit.prefix_tokens:  # such as a CNN, whose tokens' lengths would drown the other cues
        settings = replace(settings, length=0)
    seen, found = late_attention(vit, batch.pixels, tokens=True), []
    for place, image in enumerate(batch.images):
        if settings.fit == "pad":  # so that the image spans the grid
            across, down = fitted_size(*image.size, vit.patch_size, settings)
            height, width = batch.pixels.shape[2:]
            image = image.crop((0, 0, image.width * width / across, image.height * height / down))
        views = _views(vit, image, image_evidence(seen, place), batch.grid, settings)
        with full_precision(torch.zeros(())):
            found.append(_padded(best_objects(views, image, settings.objects), settings.objects))
    return {name: torch.stack([each[name] for each in found]) for name in found[0]}


def locate(evidence: Evidence, grid: Grid, method: Objlens) -> Found:
    """Return the objects that `extract` ranked, since the attention is too large to store."""
    rest = {name: evidence[name] for name in ("boxes", "valid", "degenerate", "scores")}
    return Found(paste(evidence["masks"], evidence["windows"], grid), **rest)


def _views(
    vit: ViT, image: Image.Image, seen: Evidence, grid: Grid, settings: ObjectEvidence
) -> list[Candidates]:
    """The candidates of the whole image, which the backbone has `seen`, and of its crops."""

    def read(seen: Evidence, grid: Grid, frame: Tensor) -> Candidates | None:
        with full_precision(frame):
            return candidates(seen, grid, frame, image.size, settings)

    whole = read(seen, grid, torch.tensor([0.0, 0, *image.size]))
    if whole is None:
        return []
    if settings.fit == "pad":  # its `size` is only a bound, which a crop would be enlarged to fill
        settings = replace(settings, size=round(vit.patch_size * math.sqrt(math.prod(grid))))
    frames = crop_frames(whole, settings.closer)
    crops = (read(*look_closer(vit, image, frame, settings), frame) for frame in frames)
    return [whole, *(crop for crop in crops if crop is not None)]


def look_closer(
    vit: ViT, image: Image.Image, frame: Tensor, settings: ObjectEvidence
) -> tuple[Evidence, Grid]:
    """The backbone sees the crop mirrored, so that it does not repeat its mistakes."""
    width, height = (frame[2:] - frame[:2]).tolist()
    zoom = max((width * height / image.width / image.height) ** CROP_POWER, 0.5)
    smaller = replace(settings, size=round(settings.size * zoom), fit="area")
    size = fitted_size(width, height, vit.patch_size, smaller)
    crop = image.resize(size, Image.Resampling.BICUBIC, tuple(frame.tolist()))
    pixels = vit.pixels([crop], size).flip(-1).to(vit.device)
    seen, grid = image_evidence(late_attention(vit, pixels, tokens=True), 0), vit.grid(pixels)
    back = torch.arange(len(seen["tokens"])).view(grid).flip(1).flatten()
    seen |= {name: seen[name][..., back, :][..., back] for name in ("attention", "halves")}
    return seen | {"tokens": seen["tokens"][back], "idle": seen["idle"][:, back]}, Grid(*grid)


def _padded(objects: Evidence | None, count: int) -> Evidence:
    """Filled up to `count`. An image with no objects is degenerate, and gets the whole grid."""
    whole, white = torch.tensor([[0.0, 0, 1, 1]]), torch.full((1, CELLS, CELLS), 255).byte()
    given = objects or {"boxes": whole, "windows": whole, "masks": white, "scores": torch.zeros(1)}
    given["valid"] = torch.ones(len(given["scores"]), dtype=torch.bool)
    return {"degenerate": torch.tensor(objects is None)} | {
        name: torch.cat([each, each.new_zeros(count - len(each), *each.shape[1:])])
        for name, each in given.items()
    }
