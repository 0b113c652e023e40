"""The training loop: rate schedules, clipping, a learning curve, checkpoints, an exact resume."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from objlens.config.errors import InputError
from objlens.config.progress import progress
from objlens.store.atomic import atomic

Curve = list[dict[str, float]]

CHECKPOINT_SECONDS = 60
# Reading the loss waits for the GPU, so it is checked this seldom.
CHECK_STEPS = 50


@dataclass(frozen=True)
class Group:
    """Some parameters' update rule, with its rate: a linear warm-up times an exponential decay.

    Attributes:
        half_life: In steps. 0 means no decay.
        decay_from: The step at which the decay starts.
        cooldown: The steps over which the rate also falls in a line, to zero after the last.
    """

    rule: torch.optim.Optimizer
    peak_rate: float
    warmup_steps: int = 0
    half_life: int = 0
    decay_from: int = 0
    cooldown: range = range(0)

    def rate(self, step: int) -> float:
        """The rate of update number `step`, counted from 1."""
        halvings = max(step - self.decay_from, 0) / self.half_life if self.half_life else 0
        left = (self.cooldown.stop - step) / len(self.cooldown) if step in self.cooldown else 1
        return self.peak_rate * min(step / max(self.warmup_steps, 1), 1) * 0.5**halvings * left


@dataclass(frozen=True)
class Optimiser:
    """How a model is updated.

    Attributes:
        clip: The most that the norm, of order `norm`, of all gradients together may be.
    """

    groups: Sequence[Group]
    clip: float | None = None
    norm: float = 2.0

    def update(self, model: nn.Module, loss: Tensor, step: int) -> None:
        if loss.requires_grad:  # a detached loss has left its gradients in the model already
            model.zero_grad()
            loss.backward()
        if self.clip:
            nn.utils.clip_grad_norm_(model.parameters(), self.clip, self.norm)
        for group in self.groups:
            group.rule.param_groups[0]["lr"] = group.rate(step)
            group.rule.step()


def adam(module: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.Adam(module.parameters(), fused=True)


def train(
    model: nn.Module,
    optimiser: Optimiser,
    losses: Callable[[int], Iterator[dict[str, Tensor]]],
    steps: int,
    evaluate: Callable[[], dict[str, float]],
    checkpoint: Path,
) -> Curve:
    """Take `steps` updates, going on from `checkpoint` if that exists.

    Args:
        losses: Given the number of updates done, yields the terms of each later batch's loss.
        evaluate: Scores for the learning curve. It must draw no random numbers.

    Returns:
        10 to 100 points: the step, the mean loss since the last point, the mean of each term if
        there are several (as `loss_NAME`), and the scores.
    """
    device = next(model.parameters()).device
    generator = torch.cuda if device.type == "cuda" else torch
    rules = [group.rule for group in optimiser.groups]
    # One number at first; adding the terms gives it a place for each.
    done, totals, curve = 0, torch.zeros(1, dtype=torch.float64, device=device), Curve()
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        model.load_state_dict(state["model"])
        for rule, stored in zip(rules, state["rules"], strict=True):
            rule.load_state_dict(stored)
        done, totals, curve = state["step"], state["totals"].to(device), state["curve"]
        if state["device"] == device.type:
            generator.set_rng_state(state["random"])

    interval = math.ceil(steps / min(max(steps // 1000, 10), 100))
    saved = time.monotonic()
    bar = progress("training", range(done + 1, steps + 1), total=steps, initial=done)
    model.train()
    for step, terms in zip(bar, losses(done), strict=False):
        values = torch.stack([term.float() for term in terms.values()])
        optimiser.update(model, values.sum(), step)
        totals = totals + values.detach()

        is_point = step % interval == 0 or step == steps
        if not is_point and step % CHECK_STEPS:
            continue
        _check_finite(model, dict(zip(terms, totals.tolist(), strict=True)), step)
        if is_point:
            means = totals / (step - (curve[-1]["step"] if curve else 0))
            scores = {"loss": float(means.sum()), **evaluate()}
            parts = {f"loss_{name}": float(mean) for name, mean in zip(terms, means, strict=True)}
            curve.append({"step": step, **scores, **(parts if len(parts) > 1 else {})})
            bar.set_postfix(dict([*scores.items()][:2]), refresh=False)
            totals.zero_()
            model.train()
        if time.monotonic() - saved >= CHECKPOINT_SECONDS:
            state = {"step": step, "totals": totals, "curve": curve, "device": device.type}
            state |= {"model": model.state_dict(), "rules": [rule.state_dict() for rule in rules]}
            with atomic(checkpoint) as partial:
                torch.save({**state, "random": generator.get_rng_state()}, partial)
            saved = time.monotonic()
    return curve


def _check_finite(model: nn.Module, totals: dict[str, float], step: int) -> None:
    """The weights are checked too: the update after a finite loss can still spoil them."""
    remedy = "Lower the learning rate, or set precision to float32."
    if spoilt := [name for name, total in totals.items() if not math.isfinite(total)]:
        raise InputError(
            f"The loss is no longer finite, by step {step} ({', '.join(spoilt)}). {remedy}"
        )
    if not nn.utils.get_total_norm(model.parameters(), math.inf).isfinite():
        raise InputError(f"The weights are no longer finite, by step {step}. {remedy}")


def shuffled(rows: range, size: int, seed: int, first_step: int = 0) -> Iterator[NDArray[np.int64]]:
    """Endless full batches of `rows`, each epoch in a new order, from any step onwards."""
    epoch, skip = divmod(first_step * size, len(rows))
    pending = np.empty(0, np.int64)
    while True:
        order = rows.start + np.random.default_rng([seed, epoch]).permutation(len(rows))
        pending = np.concatenate([pending, order[skip:]])
        epoch, skip = epoch + 1, 0
        while len(pending) >= size:
            yield pending[:size]
            pending = pending[size:]
