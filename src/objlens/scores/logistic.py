"""Logistic regression on standardised rows, for several L2 penalties at once.

It minimises what scikit-learn's `LogisticRegression` does, by L-BFGS. All penalties share each
reading of the rows, and each starts from a guess of its curvature: that of least squares.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from objlens.config.progress import progress

MOST_ROUNDS, HISTORY = 1000, 10
TOLERANCE = 1e-4  # of any weight's slope in the mean loss
HELD_BYTES = 2**30  # more rows than this are read again in each round
AT_ONCE = 2**20  # logits
CURVE = 0.25

# Gives blocks of rows (count, width), and their labels. A negative label is left out.
Read = Callable[[], Iterable[tuple[Tensor, Tensor]]]


@dataclass(frozen=True)
class Classifier:
    """`weights` are (labels, width + 1), the last being the intercept."""

    mean: Tensor
    spread: Tensor
    labels: Tensor
    weights: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        logits = (rows - self.mean) / self.spread @ self.weights[:, :-1].T + self.weights[:, -1]
        return self.labels[logits.argmax(-1)]


def fit(read: Read, penalties: Sequence[float]) -> list[Classifier]:
    """One classifier for each of scikit-learn's `C`. Rows without a label count for the means."""
    rows = _Rows(read)
    weights = rows.mean.new_zeros(len(penalties), len(rows.labels), len(rows.mean) + 1)
    if len(rows.labels) > 1:
        weights[..., -1] = rows.counts.log() - rows.counts.log().mean()
        decay = weights.new_tensor([1 / (each * rows.count) for each in penalties])
        _minimise(rows, weights, decay.view(-1, 1, 1))
    return [Classifier(rows.mean, rows.spread, rows.labels, each) for each in weights]


class _Rows:
    """Standardised, each with a 1 at its end, and with labels from 0."""

    def __init__(self, read: Read) -> None:
        self._read, sums, found = read, [], []
        for rows, labels in read():
            spread, mean = torch.var_mean(rows.double(), 0, correction=0)
            sums.append(len(rows) * torch.stack([torch.ones_like(mean), mean, spread + mean**2]))
            found.append(labels[labels >= 0])
        count, mean, square = torch.stack(sums).sum(0)
        mean, square = mean / count, square / count
        variance = square - mean**2
        self.mean = mean.float()
        self.spread = variance.sqrt().where(variance > 1e-12 * square, 1).float()
        self.count = sum(map(len, found))
        known = torch.cat(found if self.count else [found[0].new_zeros(1)])
        self.labels, self.counts = known.unique(return_counts=True)
        self._held = None
        room = torch.cuda.mem_get_info(mean.device)[0] // 2 if mean.is_cuda else HELD_BYTES
        if 4 * self.count * len(mean) <= room:
            self._held = list(self)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        if self._held is not None:
            yield from self._held
            return
        for rows, labels in self._read():
            known = labels >= 0
            rows = pad(rows[known].sub_(self.mean).div_(self.spread), (0, 1), value=1)
            yield rows, torch.searchsorted(self.labels, labels[known])

    def loss(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The mean cross-entropy under each of (fits, labels, width + 1), and its slopes."""
        total, slopes = weights.new_zeros(len(weights), dtype=torch.float64), 0 * weights
        step = max(AT_ONCE // weights[..., 0].numel(), 256)
        for block, labels in self:
            for rows, true in zip(block.split(step), labels.split(step), strict=True):
                logs = (weights.flatten(0, 1) @ rows.T).view(*weights.shape[:2], -1).log_softmax(1)
                own = slice(None), true, torch.arange(len(true), device=true.device)
                total -= logs[own].sum(1, dtype=torch.float64)
                # Odds so small would be denormal numbers, on which a CPU is very slow.
                errors = logs.clamp_(min=-40).exp_()
                errors[own] -= 1
                slopes.flatten(0, 1).addmm_(errors.flatten(0, 1), rows)
        return total / self.count, slopes / self.count


def _minimise(rows: _Rows, result: Tensor, decay: Tensor) -> None:
    """Each round tries one step for each fit that has not ended. One that fails is shortened."""
    spreads, axes = torch.linalg.eigh(sum((x.T @ x).double() for x, _ in rows) / rows.count)
    spreads, axes = spreads.clamp(min=0).float(), axes.float()
    shares = (rows.counts / rows.count)[:, None]
    penalised = pad(torch.ones_like(rows.mean), (0, 1))

    def objective(weights: Tensor) -> tuple[Tensor, Tensor]:
        loss, slopes = rows.loss(weights)
        pull = decay * weights * penalised
        return loss.view(-1, 1, 1) + _dot(pull.double(), weights.double()) / 2, slopes + pull

    def guess(slopes: Tensor) -> Tensor:
        """What the inverse of the curvature may make of slopes."""
        curvature = CURVE * shares * (1 - shares)
        return slopes @ axes / (curvature * spreads + decay) @ axes.T

    weights, left = result.clone(), torch.arange(len(result), device=result.device)
    loss, slopes = objective(weights)
    length, scale = torch.ones_like(decay), torch.ones_like(decay)
    history: list[tuple[Tensor, Tensor]] = []
    for _ in progress("Fitting", range(MOST_ROUNDS), leave=False):
        step = -length * _direction(slopes, history, guess, scale)
        new_loss, new_slopes = objective(weights + step)
        good = new_loss <= loss + 1e-4 * _dot(slopes, step)
        change = new_slopes - slopes
        bend = _dot(step, change)
        learnt = good & (bend > 0)
        if learnt.any():
            root = bend.rsqrt().where(learnt, 0)
            history = [*history[1 - HISTORY :], (step * root, change * root)]
            scale = (bend / _dot(change, guess(change))).where(learnt, scale)
        weights, length = weights + good * step, (length / 4).where(~good, 1)
        loss, slopes = new_loss.where(good, loss), new_slopes.where(good, slopes)
        result[left] = weights
        going = (slopes.abs().amax((1, 2)) > TOLERANCE) & (length.flatten() > 1e-6)
        if not going.any():
            return
        if not going.all():
            left, weights, loss, slopes, length, scale, decay = (
                each[going] for each in (left, weights, loss, slopes, length, scale, decay)
            )
            history = [(moved[going], changed[going]) for moved, changed in history]


def _direction(
    slopes: Tensor,
    history: list[tuple[Tensor, Tensor]],
    guess: Callable[[Tensor], Tensor],
    scale: Tensor,
) -> Tensor:
    """L-BFGS's two loops. Each step and its change of slopes are scaled to a product of 1."""
    direction, amounts = slopes.clone(), []
    for moved, changed in reversed(history):
        amounts.append(_dot(moved, direction))
        direction.addcmul_(amounts[-1], changed, value=-1)
    direction = scale * guess(direction)
    for (moved, changed), amount in zip(history, reversed(amounts), strict=True):
        direction.addcmul_(amount - _dot(changed, direction), moved)
    return direction


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum((1, 2), keepdim=True)
