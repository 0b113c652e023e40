"""Binding: whether two places on one object are more alike than one on it and one off it.

Near places are alike in any model, and tend to share an object, so position alone would win. Two
things prevent that. A pair is compared only with pairs that lie as far apart, both across and down.
And what many images have in common is subtracted: from each place its mean token, and then from
each pair of places their mean likeness. That removes any encoding of position, even one that each
image scales or rotates in its own way.

The score is computed for each image, and then averaged. Crowds, overlaps and unlabelled pixels are
left out. Because of the means, an image's value depends a little on the other images, and scores
fall on fewer than `REFERENCE_IMAGES`: DINOv2-S loses about 2 points on sets of 8, and 5 on 4.

An object's value is that of the pairs that lie on it, and its weight in its image is their number.
"""

from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from objlens.backbones.maps import Slots
from objlens.config.scores import METRICS, REFERENCE_IMAGES
from objlens.datasets.masks.truth import IGNORED
from objlens.metrics.paired import Tally
from objlens.scores import scorer
from objlens.scores.batch import Batch
from objlens.scores.models import Fixed, Seen
from objlens.scores.places import directions, no_finer, samples, shares
from objlens.store.objects import Parts

# The first images give those means. They wait until the means are known, and are then scored too.
AT_ONCE = 4
FEWEST_IMAGES = 4  # with fewer, an image is mostly its own mean
PURITY = 0.75  # the share of a place that must have one label for the place to count
LEVELS = 2**9  # likeness is rounded to this many levels, so pairs are counted and not sorted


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
        if not self.setup.trivial:
            each_image = enumerate(batch.censuses, len(shelf("values") or shelf("maps")))
            rows = [Parts(at, 0, 0, *each.objects).rows for at, each in each_image]
            shelf("census").add(np.vstack(rows))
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

    def parts(self, metric: str, tally: Tally) -> Parts:
        """An object that is too small to hold a pair of places has no row."""
        image, label, won, pairs = self.setup.shelf("pairs")[:].T
        every = Parts.of(self.setup.shelf("census")[:])
        step = every.object.max() + 1
        at = np.searchsorted(every.image * step + every.object, image * step + label)
        return Parts.of(every.rows[at])._replace(part=100 * won, whole=pairs)

    @property
    def _reference(self) -> int:
        return min(len(self.setup.names), REFERENCE_IMAGES)

    @cached_property
    def _usual(self) -> tuple[Tensor, Tensor]:
        """Each place's mean token, and each pair's mean likeness."""
        first = torch.from_numpy(self.setup.shelf("maps")[: self._reference]).to(self.setup.device)
        tokens = first.mean(0)
        every = (each for part in first.split(AT_ONCE) for each in self._directions(part, tokens))
        return tokens, torch.as_tensor(sum(_angles(each, each) for each in every)) / len(first)

    def _score(self, *parts: Tensor) -> None:
        maps, objects, classes = (each.to(self.setup.device) for each in parts)
        shelf, values, rows = self.setup.shelf, list[Tensor](), []
        for tokens, *labels in zip(
            self._directions(maps, self._usual[0]), objects, classes, strict=True
        ):
            on = (labels[0] > 0).nonzero()[:, 0]
            alike = _angles(tokens[on], tokens).sub_(self._usual[1].index_select(0, on))
            value, by_place = binding(alike, *labels)
            if not self.setup.trivial:
                image = len(shelf("values")) + len(values)
                rows.append(_by_object(image, labels[0][on].cpu().numpy(), by_place.cpu().numpy()))
            values.append(value)
        shelf("values").add(torch.stack(values).cpu().numpy())
        shelf("pairs").add(np.vstack(rows) if rows else ())

    def _directions(self, maps: Tensor, usual: Tensor) -> Tensor:
        return directions(maps, self.setup.settings.grid, usual)


def _by_object(image: int, labels: np.ndarray, by_place: np.ndarray) -> np.ndarray:
    """(objects, 4): the image, an object's label, and its wins and pairs."""
    won, pairs = (np.bincount(labels, each) for each in by_place)
    kept = np.flatnonzero(pairs)
    return np.column_stack([np.full(len(kept), float(image)), kept, won[kept], pairs[kept]])


def _angles(some: Tensor, others: Tensor) -> Tensor:
    """From -1 to 1. Cosines crowd near 1, where a mean's noise would reorder them."""
    return (some @ others.T).clamp_(-1, 1).asin_().mul_(2 / torch.pi)


def pure(points: Tensor) -> Tensor:
    """(batch, places) each place's label, from (batch, places, points), or `IGNORED` if mixed."""
    centre = points[..., points.shape[-1] // 2]
    return centre.where((points == centre[..., None]).float().mean(-1) >= PURITY, IGNORED)


def binding(alike: Tensor, objects: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """One image's percentages, `binding` and `binding_in_class`; and the `_wins` of the first.

    A percentage is NaN if no two pairs compare.

    Args:
        alike: (places on objects, places), from -2 to 2.
        objects, classes: (places,) labels. 0 is the background, and a negative is ignored.
    """
    on = objects > 0
    offset = _offsets(len(objects), objects.device).index_select(0, on.nonzero()[:, 0])
    cells = (alike + 2).mul_(LEVELS / 4 - 1).round_().clamp_(0, LEVELS - 1).int().add_(offset)
    same = objects == objects[on, None]
    leaving = ~same & (objects >= 0)
    to_peer = leaving & (on & (classes > 0)) & (classes == classes[on, None])
    has_peer = to_peer.view(torch.uint8).amax(1).bool()  # several times as fast as `any`
    in_class = _wins(cells[has_peer], same[has_peer], to_peer[has_peer])
    overall = _wins(cells, same, leaving)
    won, pairs = torch.stack([overall.sum(1), in_class.sum(1)]).T
    return 100 * (won / pairs).float(), overall


@cache
def _offsets(places: int, device: torch.device) -> Tensor:
    """(places, places) for each pair, the first cell of those that lie as far across and down."""
    side = round(places**0.5)
    place = torch.arange(places, device=device, dtype=torch.int32)
    down, across = (place[:, None] // side - place // side), (place[:, None] % side - place % side)
    return (down.abs() * side + across.abs()) * LEVELS


def _wins(cells: Tensor, within: Tensor, leaving: Tensor) -> Tensor:
    """How often a pair within an object is more alike than a leaving pair at the same offset.

    A tie is half a win. A cell is an offset and a level.

    Returns:
        (2, rows of `cells`): the sum of those shares, and the number of pairs that have one.
    """
    if not len(cells):
        return torch.zeros(2, 0, dtype=torch.float64, device=cells.device)
    counts = torch.bincount((cells * leaving).view(-1), minlength=cells.shape[1] * LEVELS)
    counts[0] = 0  # every other pair has landed here, at the offset of a place from itself
    upto = counts.view(-1, LEVELS).cumsum(1).view(-1)
    own = cells.view(-1).index_select(0, within.view(-1).nonzero()[:, 0])
    rivals = upto.index_select(0, own | (LEVELS - 1))  # the last level of the same offset
    beaten = upto.index_select(0, own) - counts.index_select(0, own) / 2
    ends = within.view(torch.uint8).sum(1, dtype=torch.int16).cumsum(0) - 1
    each_pair = beaten / rivals.clamp(min=1), rivals.sign()
    sums = torch.stack([each.cumsum(0, dtype=torch.float64)[ends] for each in each_pair])
    return sums.diff(prepend=sums.new_zeros(2, 1))
