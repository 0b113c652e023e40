"""Binding: whether two places on one object are more alike than one on it and one off it.

Near places are alike in any model, and tend to share an object, so position alone would win. Two
things prevent that. A pair is compared only with pairs that lie as far apart, both across and down.
And what many images have in common is subtracted: from each place its mean token, and then from
each pair of places their mean likeness. That removes any encoding of position, even one that each
image scales or rotates in its own way.

The score is computed for each image, and then averaged. Crowds, overlaps and unlabelled pixels are
left out. Because of the means, an image's value depends a little on the other images, and scores
fall on fewer than `REFERENCE_IMAGES`: DINOv2-S loses about 2 points on sets of 8, and 5 on 4.
"""

from functools import cached_property

import torch
from torch import Tensor

from objlens.backbones.maps import Slots
from objlens.config.scores import METRICS, REFERENCE_IMAGES
from objlens.datasets.masks.truth import IGNORED
from objlens.metrics.paired import Tally
from objlens.scores import scorer
from objlens.scores.batch import Batch
from objlens.scores.models import Fixed, Seen
from objlens.scores.places import likeness, no_finer, samples, shares

# The first images give those means. They wait until the means are known, and are then scored too.
AT_ONCE = 4
FEWEST_IMAGES = 4  # with fewer, an image is mostly its own mean
PURITY = 0.75  # the share of a place that must have one label for the place to count
LEVELS = 512  # likeness is rounded to this many levels, so pairs are counted and not sorted


class Scorer(scorer.Scorer):
    """A slot model's masks stand for its tokens."""

    def add(self, seen: Seen, batch: Batch) -> None:
        shelf, grid = self.setup.shelf, self.setup.settings.grid
        if isinstance(seen, Fixed) or self._reference < FEWEST_IMAGES:
            return
        maps = no_finer(shares(seen.masks) if isinstance(seen, Slots) else seen, grid)
        vague = [each.vague for each in batch.masks]
        objects = pure(samples([each.objects for each in batch.masks], vague, grid))
        classes = torch.full_like(objects, IGNORED)
        if known := [each.classes for each in batch.masks if each.classes is not None]:
            classes = pure(samples(known, vague, grid))
        if shelf("values"):
            self._score(maps, objects, classes)
            return
        waiting = [shelf(name) for name in ("maps", "objects", "classes")]
        for each, part in zip(waiting, (maps, objects, classes), strict=True):
            each.add(part.cpu().numpy())
        if len(waiting[0]) >= self._reference:
            for start in range(0, len(waiting[0]), AT_ONCE):
                self._score(*(torch.from_numpy(w[start : start + AT_ONCE]) for w in waiting))

    def tallies(self) -> dict[str, Tally]:
        columns = self.setup.shelf("values")[:].reshape(-1, 2).T
        return dict(zip(METRICS["binding"], map(Tally.of, columns), strict=True))

    @property
    def _reference(self) -> int:
        return min(len(self.setup.names), REFERENCE_IMAGES)

    @cached_property
    def _usual(self) -> tuple[Tensor, Tensor]:
        """Each place's mean token, and each pair's mean likeness."""
        first = torch.from_numpy(self.setup.shelf("maps")[: self._reference]).to(self.setup.device)
        tokens = first.mean(0)
        total = sum(self._alike(each, tokens).sum(0) for each in first.split(AT_ONCE))
        return tokens, torch.as_tensor(total) / len(first)

    def _score(self, *parts: Tensor) -> None:
        maps, objects, classes = (each.to(self.setup.device) for each in parts)
        alike = self._alike(maps, self._usual[0]).sub_(self._usual[1])
        self.setup.shelf("values").add(binding(alike, objects, classes).cpu().numpy())

    def _alike(self, maps: Tensor, usual: Tensor) -> Tensor:
        """Angles, from -1 to 1. Cosines crowd near 1, where a mean's noise would reorder them."""
        cosines = likeness(maps, self.setup.settings.grid, usual)
        return cosines.clamp_(-1, 1).asin_().mul_(2 / torch.pi)


def pure(points: Tensor) -> Tensor:
    """(batch, places) each place's label, from (batch, places, points), or `IGNORED` if mixed."""
    centre = points[..., points.shape[-1] // 2]
    return centre.where((points == centre[..., None]).float().mean(-1) >= PURITY, IGNORED)


def binding(alike: Tensor, objects: Tensor, classes: Tensor) -> Tensor:
    """(batch, 2) percentages: `binding`, and then `binding_in_class`.

    An image that has no two pairs to compare gets NaN.

    Args:
        alike: (batch, places, places), from -2 to 2.
        objects, classes: (batch, places) labels. 0 is the background, and a negative is ignored.
    """
    images, places = objects.shape
    side = round(places**0.5)
    place = torch.arange(places, device=objects.device)
    # From here on a row is one place on an object, and its columns are its image's places.
    image, first = (objects > 0).nonzero(as_tuple=True)
    down, across = (first[:, None] // side - place // side), (first[:, None] % side - place % side)
    offset = down.abs() * side + across.abs()
    level = ((alike[image, first] + 2) * (LEVELS / 4 - 1)).round().long().clamp(0, LEVELS - 1)
    cells = (image[:, None] * places + offset) * LEVELS + level

    def count(pairs: Tensor) -> Tensor:
        counts = torch.bincount(cells[pairs], minlength=images * places * LEVELS)
        return counts.view(images, places, LEVELS).float()

    others, kinds = objects[image], classes[image]
    same = others == objects[image, first, None]
    within, leaving = same & (offset > 0), ~same & (others >= 0)
    to_peer = leaving & (others > 0) & (kinds > 0) & (kinds == classes[image, first, None])
    overall = _wins(count(within), count(leaving))
    in_class = _wins(count(within & to_peer.any(1, keepdim=True)), count(to_peer))
    return 100 * torch.stack([overall, in_class], dim=1)


def _wins(within: Tensor, leaving: Tensor) -> Tensor:
    """How often a pair within an object is more alike than a leaving pair at the same offset.

    A tie is half a win.

    Args:
        within, leaving: (batch, offsets, levels) counts of pairs.
    """
    rivals = leaving.sum(-1)
    beaten = (within * (leaving.cumsum(-1) - leaving / 2)).sum(-1) / rivals.clamp(min=1)
    return beaten.sum(-1) / (within.sum(-1) * (rivals > 0)).sum(-1)
