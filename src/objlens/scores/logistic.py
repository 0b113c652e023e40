"""Logistic regression on standardised rows, for a series of L2 penalties.

It minimises what scikit-learn's `LogisticRegression` does, by L-BFGS. It needs far fewer rounds,
since it starts each round from a guess of the curvature: the rows' covariance, scaled for each
class by how unsure the classifier is of it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from objlens.config.progress import progress

MOST_ROUNDS, HISTORY = 1000, 10
# A fit ends when its next step is expected to lower the loss by less than ROUGH, which is about as
# near as scikit-learn's default comes; or else by less than the share NEAR or CLOSE of that loss.
ROUGH, NEAR, CLOSE = 1e-4, 1e-4, 1e-7
HELD_BYTES = 2**30  # more rows than this are read again in each round
AT_ONCE = 1024  # rows, which then stay in a CPU's cache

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


class Regression:
    """Rows without a label count only for means and spreads. A penalty is scikit-learn's `C`."""

    def __init__(self, read: Read) -> None:
        self._rows = _Rows(read)

    def path(self, penalties: Sequence[float]) -> list[Classifier]:
        """A rough fit for each penalty, in rising order. Each starts from the one before."""
        rows = self._rows
        weights = rows.mean.new_zeros(len(rows.labels), len(rows.mean) + 1)
        weights[:, -1] = rows.counts.log() - rows.counts.log().mean()
        found = [Classifier(rows.mean, rows.spread, rows.labels, weights)]
        for penalty in penalties:
            found.append(self.refined(found[-1], penalty, None))
        return found[1:]

    def refined(self, start: Classifier, penalty: float, share: float | None = CLOSE) -> Classifier:
        if len(start.labels) < 2:
            return start
        decay = 1 / (penalty * self._rows.count)
        return replace(start, weights=_minimise(self._rows, start.weights, decay, share))

    def best(self, penalties: Sequence[float], judge: Callable[[Classifier], float]) -> float:
        """The penalty whose fit is judged highest.

        Stopping early is a penalty too, which flatters a weak one. So only a refined fit can win.
        """
        rough = dict(zip(penalties, self.path(penalties), strict=True))
        scores = {penalty: judge(each) for penalty, each in rough.items()}
        while (best := max(scores, key=scores.__getitem__)) in rough:
            scores[best] = judge(self.refined(rough.pop(best), best, NEAR))
        return best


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

    @cached_property
    def axes(self) -> tuple[Tensor, Tensor]:
        """The eigenvalues and eigenvectors of the rows' mean products."""
        products = torch.as_tensor(sum((rows.T @ rows).double() for rows, _ in self))
        values, vectors = torch.linalg.eigh(products / self.count)
        return values.clamp(min=0).float(), vectors.float()

    def loss(self, weights: Tensor) -> tuple[float, Tensor, Tensor]:
        """The mean cross-entropy, its slopes, and (labels, 1) the mean of p (1 - p)."""
        total, slopes, doubt = weights.new_zeros(()).double(), 0 * weights, 0 * weights[:, 0]
        for block, labels in self:
            step = len(block) if block.is_cuda else AT_ONCE
            for rows, true in zip(block.split(step), labels[None].split(step, 1), strict=True):
                logs = (weights @ rows.T).log_softmax(0)
                own = logs.gather(0, true)
                total -= own.sum(dtype=torch.float64)
                # Smaller odds would give denormal numbers, on which a CPU is very slow.
                odds = logs.clamp_(min=-30).exp_()
                doubt += (odds * (1 - odds)).sum(1)
                slopes.addmm_(odds.scatter_(0, true, own.expm1()), rows)
        return float(total) / self.count, slopes / self.count, doubt[:, None] / self.count


def _minimise(rows: _Rows, weights: Tensor, decay: float, share: float | None) -> Tensor:
    """Each round tries one step. One that fails is shortened."""
    decays, (spreads, axes) = pad(torch.full_like(rows.mean, decay), (0, 1)), rows.axes

    def objective(weights: Tensor) -> tuple[float, Tensor, Tensor]:
        """The loss, its slopes, and a guess of its curvature along `axes`."""
        loss, slopes, doubt = rows.loss(weights)
        pull = decays * weights
        loss += float((pull * weights).sum(dtype=torch.float64)) / 2
        return loss, slopes + pull, doubt * spreads + decay

    loss, slopes, curvature = objective(weights)
    history: deque[tuple[Tensor, Tensor]] = deque(maxlen=HISTORY)
    step = -_direction(slopes, history, axes, curvature)
    for _ in progress("Fitting", range(MOST_ROUNDS), leave=False):
        if (gain := -_dot(slopes, step)) <= (share * loss if share else ROUGH):
            break
        new_loss, new_slopes, new_curvature = objective(weights + step)
        if not new_loss <= loss - 1e-4 * gain:
            step /= 4
            continue
        if (bend := _dot(step, change := new_slopes - slopes)) > 0:
            history.append((step / bend**0.5, change / bend**0.5))
        weights, loss, slopes, curvature = weights + step, new_loss, new_slopes, new_curvature
        step = -_direction(slopes, history, axes, curvature)
    return weights


def _direction(
    slopes: Tensor, history: Sequence[tuple[Tensor, Tensor]], axes: Tensor, curvature: Tensor
) -> Tensor:
    """L-BFGS's two loops. Each step and its change of slopes are scaled to a product of 1."""
    direction, amounts = slopes.clone(), []
    for moved, changed in reversed(history):
        amounts.append(_dot(moved, direction))
        direction.sub_(changed, alpha=amounts[-1])
    direction = direction @ axes / curvature @ axes.T
    direction -= direction.mean(0)  # what all classes share changes no odds, and ends at zero
    if history:
        turned = history[-1][1] @ axes
        direction /= _dot(turned, turned / curvature)
    for (moved, changed), amount in zip(history, reversed(amounts), strict=True):
        direction.add_(moved, alpha=amount - _dot(changed, direction))
    return direction


def _dot(first: Tensor, second: Tensor) -> float:
    return float(first.flatten() @ second.flatten())
