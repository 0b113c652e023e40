"""The training loop: a learning curve, checkpoints, and an exact resume."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from objlens.errors import InputError
from objlens.progress import progress
from objlens.store.atomic import atomic

Curve = list[dict[str, float]]

CHECKPOINT_SECONDS = 60
# Reading the loss waits for the GPU, so it is checked this seldom.
CHECK_STEPS = 50


def train(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    losses: Callable[[int], Iterator[Tensor]],
    steps: int,
    evaluate: Callable[[], dict[str, float]],
    checkpoint: Path,
) -> Curve:
    """Take `steps` updates, going on from `checkpoint` if that exists.

    Args:
        losses: Given the number of updates done, yields the loss of each later batch.
        evaluate: Scores for the learning curve. It must draw no random numbers.

    Returns:
        10 to 100 points: the step, the mean loss since the last point, and the scores.
    """
    device = next(model.parameters()).device
    generator = torch.cuda if device.type == "cuda" else torch
    done, total, curve = 0, torch.zeros((), dtype=torch.float64, device=device), Curve()
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        done, total, curve = state["step"], state["total"].to(device), state["curve"]
        if state["device"] == device.type:
            generator.set_rng_state(state["random"])

    interval = math.ceil(steps / min(max(steps // 1000, 10), 100))
    saved = time.monotonic()
    bar = progress("training", range(done + 1, steps + 1), total=steps, initial=done)
    model.train()
    for step, loss in zip(bar, losses(done), strict=False):
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total += loss.detach()

        is_point = step % interval == 0 or step == steps
        if not is_point and step % CHECK_STEPS:
            continue
        if not total.isfinite():
            raise InputError(
                f"The loss is no longer finite, by step {step}. Lower the learning rate, or set "
                "precision to float32."
            )
        if is_point:
            since = step - (curve[-1]["step"] if curve else 0)
            scores = {"loss": float(total) / since, **evaluate()}
            curve.append({"step": step, **scores})
            bar.set_postfix(scores, refresh=False)
            total.zero_()
            model.train()
        if time.monotonic() - saved >= CHECKPOINT_SECONDS:
            state = {"step": step, "total": total, "curve": curve, "device": device.type}
            state |= {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            with atomic(checkpoint) as partial:
                torch.save({**state, "random": generator.get_rng_state()}, partial)
            saved = time.monotonic()
    return curve
