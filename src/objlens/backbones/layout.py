"""Which of a module's tokens are which patches, found by experiment.

Shapes do not tell: 261 tokens may hold their 256 patches anywhere, in either order of axes. So each
cell of a grid is disturbed in one of four images, and a patch's token answers most in the image
that disturbs its own cell. A usual module is proved in one such round. Others take a few more.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate

from objlens.backbones.agreement import IMAGES, Values, align, codes, contrasts, orders, sharp

Grid = tuple[int, int]

ROUNDS = 4  # on one grid, at most
# Extra tokens and ratio of sides, for a grid that no layer of the module shows.
MOST_EXTRA, MOST_OBLONG = 64, 8
# Agreement is a cosine between answers and disturbances. On single cells a ViT's is 0.6 to 1 and
# a misplaced token's 0. A deep CNN's tokens see many cells, and agree only on wide bands.
EXACT, ROUGH, NONE = 0.45, 0.5, 0.25
# A map with fewer cells may come from a CNN whose every cell sees all of a small image.
FEWEST_REFUSED = 36


@dataclass(frozen=True)
class Layout:
    """Where the patches lie among an image's features.

    Attributes:
        width_first: Whether the axis of the width comes before those of the tokens.
        places: The token of each cell of `grid`, row by row.
    """

    width_first: bool
    grid: Grid
    places: range | tuple[int, ...]

    def map(self, features: Tensor) -> Tensor:
        """(batch, width, rows, columns)."""
        tokens, places = as_tokens(features, self.width_first), self.places
        chosen = slice(places.start, places.stop) if isinstance(places, range) else [*places]
        return tokens[:, chosen].mT.unflatten(-1, self.grid)


def as_tokens(features: Tensor, width_first: bool) -> Tensor:
    return features.flatten(2).mT if width_first else features.flatten(1, -2)


def by_shape(shape: Sequence[int], size: Grid, patch: int | None = None) -> Layout | None:
    """The usual reading of an image's features: a map like the image, or patches that come last."""
    if len(shape) == 3:
        views = (view for view in _views(shape, size) if _oblong(view.grids[0], size) < 1.35)
        return next((Layout(v.width_first, v.grids[0], range(v.count)) for v in views), None)
    rows, columns = (size[0] // patch, size[1] // patch) if patch else _like(size, shape[0])
    extra = shape[0] - rows * columns
    fits = extra >= 0 and min(rows, columns) > 1
    return Layout(False, (rows, columns), range(extra, shape[0])) if fits else None


@dataclass(frozen=True)
class _Round:
    """`answers`, by output and `width_first`, is how far each token moved: (tokens, IMAGES)."""

    labels: NDArray[np.int64]
    answers: dict[tuple[int, bool], Values]


@dataclass(frozen=True)
class _View:
    """One choice of the tokens' axis. A map's shape gives its `grids`."""

    width_first: bool
    count: int
    grids: tuple[Grid, ...] = ()


@dataclass(frozen=True)
class _Fit:
    """`places` rise, and `cells` has the cell of each. `worth` is the variance explained."""

    grid: Grid
    cells: NDArray[np.int64]
    places: NDArray[np.int64]
    worth: float

    @property
    def is_run(self) -> bool:
        return bool(self.places[-1] - self.places[0] < len(self.places))

    def layout(self, view: _View) -> Layout:
        if self.is_run and (np.diff(self.cells) == 1).all():
            return Layout(view.width_first, self.grid, range(self.places[0], self.places[-1] + 1))
        return Layout(
            view.width_first, self.grid, tuple(self.places[self.cells.argsort()].tolist())
        )


class Experiment:
    """Rounds of disturbed images, which all of a module's outputs share.

    Args:
        look: From one normalised image and a seed for any noise, to features by output.
        size: The rows and columns of pixels.
        hints: The grids of maps that were seen inside the module.
    """

    def __init__(
        self,
        look: Callable[[Tensor, int], Mapping[int, Tensor]],
        size: Grid,
        hints: Sequence[Grid] = (),
    ) -> None:
        self._look, self._size, self._hints = look, size, hints
        self._round = cache(self._run)
        self._base = cache(lambda number, seed: look(self._pictures(number)[0], seed))

    def is_steady(self, output: int) -> bool:
        """Whether it gives one image the same features under another seed."""
        one, other = (self._base(0, seed)[output].float() for seed in (0, 1))
        return one.shape == other.shape and bool((one - other).norm() <= 0.01 * one.norm())

    def crops(self, output: int) -> bool:
        """Whether it sees an image, but nothing of its left edge."""
        picture, change = self._pictures(0)
        edge = torch.arange(self._size[1], device="cpu") < max(self._size[1] // 32, 2)
        same = (
            torch.equal(self._look(picture + 5 * each, 0)[output], self._base(0, 0)[output])
            for each in (change * edge, change)
        )
        return next(same) and not next(same)

    def layout(self, output: int) -> Layout | None:
        """None if its tokens are not each patch once, in rows or in columns."""
        found = self._likeliest(output)
        is_sure = found and not self._is_torn(output, found) and not self._has_twin(output, found)
        return found if is_sure else None

    def _has_twin(self, output: int, found: Layout) -> bool:
        """Whether an extra token always answers as a patch beside it does, so either may be it."""
        key, places = (output, found.width_first), np.sort(found.places)
        count = as_tokens(self._base(0, 0)[output], found.width_first).shape[1]
        extras = np.setdiff1d(range(count), places)
        after = np.searchsorted(places, extras)
        beside = places[np.clip([after - 1, after], 0, len(places) - 1)]
        alike = np.ones(beside.shape, bool)
        for number in range(ROUNDS):
            if alike.any():
                answers = contrasts([self._round(found.grid, number).answers[key]])
                alike &= (answers[extras] * answers[beside]).sum(2) > 0.85
        return bool(alike.any())

    def _is_torn(self, output: int, found: Layout) -> bool:
        """Whether whole rows or columns miss their cells while other tokens hit theirs exactly.

        So it is when every other row runs backwards. A sound ViT's worst line agrees by 0.4.
        """
        if min(found.grid) < 10:  # a shorter line may miss by chance
            return False
        fit = _Fit(found.grid, np.arange(len(found.places)), np.array(found.places), 0)
        view, rounds = _View(found.width_first, len(found.places)), [self._round(found.grid, 0)]
        agreement = self._agreement(output, view, fit, rounds).reshape(found.grid)
        lines = np.concatenate([agreement.mean(0), agreement.mean(1)])
        return bool(np.quantile(agreement, 0.75) > 0.9 and np.sort(lines)[:2].mean() < 0.1)

    def _likeliest(self, output: int) -> Layout | None:
        shape = self._base(0, 0)[output].shape[1:]
        views = _views(shape, self._size)
        for view in views:
            if found := self._at_once(output, view):
                return found
        for view in views:
            if found := self._at_length(output, view):
                return found
        usual = by_shape(shape, self._size)
        if usual is None:
            return None
        view = next(view for view in views if view.width_first == usual.width_first)
        fine, bands = [self._round(usual.grid, 0)], self._bands()
        if not any(each.answers[output, view.width_first].any() for each in bands):
            return usual  # it gives every image the same, so the order is immaterial
        fit = _Fit(usual.grid, np.arange(len(usual.places)), np.array(usual.places), 0)
        is_placed = min(self._agreement(output, view, fit, [each]).mean() for each in bands) > NONE
        is_sound = len(shape) == 3 and not self._is_astray(output, view, fit, fine)
        return usual if is_sound and (is_placed or view.count < FEWEST_REFUSED) else None

    def _at_once(self, output: int, view: _View) -> Layout | None:
        """From one round, if the patches are in a run and no other token acts like one."""
        grid = self._guess(view)
        if grid is None:
            return None
        rounds = [self._round(grid, 0)]
        fit = self._best(output, view, [grid], rounds)
        agreement = self._agreement(output, view, fit, rounds)
        others = np.delete(sharp(rounds[0].answers[output, view.width_first]), fit.places)
        # Chance gives this sum a deviation of 0.58.
        is_clear = agreement.sum() / math.sqrt(len(agreement)) > 3.3
        is_plain = fit.is_run and min(agreement[[0, -1]]) > EXACT and not others.any()
        is_exact = is_clear and is_plain and self._is_exact(output, view, fit, rounds)
        return fit.layout(view) if is_exact and self.is_steady(output) else None

    def _at_length(self, output: int, view: _View) -> Layout | None:
        """Bands across the image suggest the grid, and rounds on that grid confirm it."""
        if (guess := self._guess(view)) is None:
            return None
        grids = view.grids or _grids(view.count, self._hints)
        likely = view.grids or [
            grid for grid in grids if grid in self._hints or _oblong(grid, self._size) < 1.05
        ]
        bands, fine = self._bands(), {guess: [self._round(guess, 0)]}
        for _ in range(ROUNDS + 3):
            rounds = [*bands, *(each for some in fine.values() for each in some)]
            fit = self._best(output, view, grids, rounds, also=[*fine])
            own = fine.setdefault(fit.grid, [])
            agreement = self._agreement(output, view, fit, own).mean() if own else 0
            if own and (view.grids or agreement < EXACT or len(own) == ROUNDS):
                break
            own.append(self._round(fit.grid, len(own)))
        # Some of the tokens of a finer grid may pass for an odd grid, or for one with gaps.
        gaps = (np.diff(fit.places) > 1).sum()
        is_sure = agreement > (EXACT if fit.grid in likely and gaps <= 2 else 0.93 if gaps else 0.7)
        is_sure = is_sure and (agreement > 0.85 or self._is_whole(output, view, fit))
        if len(own) > 1 and is_sure and self._is_exact(output, view, fit, own):
            return fit.layout(view)

        # Tokens that each see many cells fit several grids alike, so the likely one is taken.
        run = self._best(output, view, likely or [guess], rounds, gaps=False)
        is_best = run.worth >= fit.worth * (0.999 if agreement > 0.6 else 0.7)
        is_placed = min(self._agreement(output, view, run, [each]).mean() for each in bands) > ROUGH
        own = fine.get(run.grid) or [self._round(run.grid, 0)]
        if not is_best or not is_placed or self._is_astray(output, view, run, own):
            return None
        return run.layout(view) if view.grids or self._is_whole(output, view, run) else None

    def _is_whole(self, output: int, view: _View, fit: _Fit) -> bool:
        """Whether the patches are enough to tell, and no other token favours a band as they do."""
        bands = [each.answers[output, view.width_first] for each in self._bands()]
        leaning = np.mean([each.max(1) / (each.mean(1) + 1e-30) - 1 for each in bands], axis=0)
        others = np.delete(leaning, fit.places)
        return (
            len(fit.places) >= 16 and not (others > np.median(leaning[fit.places]) / 2 + 0.1).any()
        )

    def _guess(self, view: _View) -> Grid | None:
        if view.grids:
            return view.grids[0]
        shown = [grid for grid in self._hints if view.count / 16 < math.prod(grid) <= view.count]
        largest = max(shown, key=math.prod, default=(0, 0))
        is_near = view.count - math.prod(largest) <= max(MOST_EXTRA, view.count / 2)
        grid = largest if shown and is_near else _like(self._size, view.count)
        return grid if min(grid) > 1 else None

    def _is_exact(self, output: int, view: _View, fit: _Fit, rounds: list[_Round]) -> bool:
        """Whether every stretch of the tokens answers to its own cells, and no token to another."""
        agreement = self._agreement(output, view, fit, rounds)
        stretches = np.array_split(agreement, min(max(len(agreement) // 16, 1), 8))
        answers = [each.answers[output, view.width_first][fit.places] for each in rounds]
        is_local = np.all([sharp(each) for each in answers], axis=0)
        is_even = min(each.mean() for each in stretches) > 0.6 * agreement.mean()
        return agreement.mean() > EXACT and is_even and not (agreement[is_local] < 0.8).any()

    def _is_astray(self, output: int, view: _View, fit: _Fit, rounds: list[_Round]) -> bool:
        """Whether tokens plainly answer to other cells, as after a slice that is out by one."""
        own = self._agreement(output, view, fit, rounds)
        if all(sharp(r.answers[output, view.width_first][fit.places]).all() for r in rounds):
            return bool(own.min() < 0.8)
        shifts = range(-MOST_EXTRA, MOST_EXTRA + 1) if len(own) >= FEWEST_REFUSED else ()
        rolled = (_Fit(fit.grid, np.roll(fit.cells, by), fit.places, 0) for by in shifts)
        return own.mean() < NONE and any(
            self._agreement(output, view, each, rounds).mean() > ROUGH for each in rolled
        )

    def _agreement(self, output: int, view: _View, fit: _Fit, rounds: list[_Round]) -> Values:
        """Of each token that is a patch, from -1 to 1."""
        answers = contrasts([each.answers[output, view.width_first] for each in rounds])
        expected = codes([each.labels for each in rounds], fit.grid)
        return (answers[fit.places] * expected[fit.cells]).sum(1)

    def _best(
        self,
        output: int,
        view: _View,
        grids: Sequence[Grid],
        rounds: list[_Round],
        also: Sequence[Grid] = (),
        gaps: bool = True,
    ) -> _Fit:
        """Every grid is tried with its patches in one run, and the likeliest with gaps too."""
        answers = contrasts([each.answers[output, view.width_first] for each in rounds])
        labels, stored = [each.labels for each in rounds], view.grids[0] if view.grids else None

        def gains(grid: Grid) -> Values:
            """(orders, extra tokens before it, place in the order)."""
            expected = codes(labels, grid)[orders(grid, stored)]
            windows = np.lib.stride_tricks.sliding_window_view(answers, expected.shape[1], axis=0)
            return np.einsum("ekn,onk->oen", windows, expected)

        def in_a_run(grid: Grid) -> float:
            return max(gains(grid).sum(2).max(), 0) ** 2 / math.prod(grid)

        fits = []
        for grid in dict.fromkeys([*also, *sorted(grids, key=in_a_run, reverse=True)[:3]]):
            each = gains(grid)
            _, _, total = align(each, 0.3 / len(rounds))
            # The less tokens agree, the more a gap must gain. This is a likelihood ratio of e**8.
            mean = np.clip(total / each.shape[2], 0.05, 1)
            cost = max(0.3, 8 * (1 - mean**2) / (IMAGES - 1) / mean) / len(rounds)
            order, places, total = align(each, cost if gaps else math.inf)
            worth = max(total, 0) ** 2 / len(places)
            fits.append(_Fit(grid, orders(grid, stored)[order], places, worth))
        return max(fits, key=lambda fit: fit.worth)

    def _bands(self) -> list[_Round]:
        return [self._round(grid, 1) for grid in ((1, IMAGES), (IMAGES, 1))]

    def _pictures(self, number: int) -> tuple[Tensor, Tensor]:
        """An image and what disturbs it. ViTs answer best on noise, and CNNs on plain grey."""
        generator = torch.Generator().manual_seed(number)
        base, noise = torch.randn(2, 1, 3, *self._size, generator=generator, device="cpu")
        change = noise + torch.tensor([0.5, -0.5, 1], device="cpu").view(3, 1, 1)
        return (0 * base + 0.3, change) if number == 1 else (0.7 * base, 0.2 * change)

    def _run(self, grid: Grid, number: int) -> _Round:
        cells = math.prod(grid)
        labels = np.random.default_rng(number).permutation(cells).reshape(grid) % IMAGES
        (picture, change), before = self._pictures(number), self._base(number, number)
        of_pixels = torch.from_numpy(labels).float()[None, None]
        of_pixels = interpolate(of_pixels, self._size, mode="nearest-exact")
        moved: dict[tuple[int, bool], list[Tensor]] = {}
        for image in range(IMAGES):
            after = self._look(picture + change * (of_pixels == image), number)
            for output, first in self._base(0, 0).items():
                is_alike = first.shape == before[output].shape == after[output].shape
                gap = (
                    after[output].float() - before[output].float() if is_alike else first * math.nan
                )
                for width_first in (False, True):
                    distances = as_tokens(gap.float(), width_first)[0].norm(dim=1)
                    moved.setdefault((output, width_first), []).append(distances)
        answers = {key: torch.stack(each, 1).cpu().double().numpy() for key, each in moved.items()}
        return _Round(labels, answers)


def _views(shape: Sequence[int], size: Grid) -> list[_View]:
    """The likelier first."""
    if len(shape) == 2:
        return [_View(False, shape[0]), _View(True, shape[1])]
    views = []
    for width_first, (one, other) in ((True, shape[1:]), (False, shape[:2])):
        if min(one, other) > 1:
            grids = tuple(dict.fromkeys([(one, other), (other, one)]))
            views.append(_View(width_first, one * other, grids))
    return sorted(views, key=lambda view: _oblong(view.grids[0], size))


def _oblong(grid: Grid, size: Grid) -> float:
    """The longer side of a cell over the shorter."""
    ratio = grid[0] * size[1] / (grid[1] * size[0])
    return max(ratio, 1 / ratio)


def _like(size: Grid, count: int) -> Grid:
    """The finest grid of square cells with no more than `count`."""
    rows = max(math.isqrt(count * size[0] // size[1]), 1)
    return rows, min(round(rows * size[1] / size[0]), count // rows)


def _grids(count: int, hints: Sequence[Grid]) -> list[Grid]:
    def every() -> Iterator[Grid]:
        for rows in range(2, count // 2 + 1):
            fewest = max(math.ceil((count - MOST_EXTRA) / rows), math.ceil(rows / MOST_OBLONG), 2)
            most = min(count // rows, rows * MOST_OBLONG)
            yield from ((rows, columns) for columns in range(fewest, most + 1))

    shown = (grid for grid in hints if count / 16 < math.prod(grid) <= count)
    return [*dict.fromkeys([*shown, *every()])]
