"""Short timed trials of each model on this hardware, with random weights and inputs.

A GPU is timed on whole batches. A CPU is timed on a few examples, and its time scaled up.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from objlens.backbones.device import autocast, default_device
from objlens.config.backbones import Backbone
from objlens.config.methods import EvidenceSettings
from objlens.config.models import Cnn, Ldm, Model
from objlens.config.trained import Domain, TrainedModel
from objlens.representations.extraction import BATCH_SIZE
from objlens.representations.representation import load_representation
from objlens.representations.trainable import Trainable, build
from objlens.tasks.shared.head_trial import lengths, step_seconds, timed

# Of images, and of questions.
CPU_IMAGES, CPU_QUESTIONS = 2, 8
GPU_REPEATS = 10
SHALLOW, DEEPER = 2, 6
Shape = tuple[int, ...]


class Pass(NamedTuple):
    """The seconds for one example, and the shape of what comes out."""

    seconds: float
    shape: Shape


def hardware() -> str:
    if torch.cuda.is_available():
        return f"one {torch.cuda.get_device_name()}"
    return f"this CPU, in float32 on {torch.get_num_threads()} of its cores"


@cache
def frozen(model: Model, backbone: Backbone | None, precision: str) -> Pass:
    weights: dict[str, Any] = (
        {"backbone": without_weights(backbone)} if backbone else {"file": None}
    )
    model = replace(model, weights="random") if isinstance(model, Ldm) else model
    loaded = load_representation(model, default_device(), **weights)
    pixels = loaded.prepare(photographs(_size(BATCH_SIZE, CPU_IMAGES)))
    return _pass(lambda: loaded.encode(pixels).tokens, precision)


@cache
def trained(model: TrainedModel, domain: Domain, tokens: Shape, precision: str) -> Pass:
    """`tokens` is the shape of its inputs, if they are features."""
    built, inputs = _built(model, domain, tokens, _size(BATCH_SIZE, CPU_IMAGES))
    return _pass(lambda: built.encode(inputs).tokens, precision)


@cache
def training_step(model: TrainedModel, domain: Domain, tokens: Shape, precision: str) -> float:
    assert model.batch_size is not None
    built, inputs = _built(model, domain, tokens, _size(model.batch_size, CPU_IMAGES))
    optimiser = built.optimiser()

    def step() -> None:
        with autocast(built.device, _fast(precision)):
            terms = built.losses(inputs, 0)
        optimiser.update(built, torch.stack([term.float() for term in terms.values()]).sum(), 1)

    return _seconds(step)[0] * model.batch_size / len(inputs)


@cache
def end_to_end(model: Cnn, precision: str) -> Pass:
    """Forward and back."""
    network = (
        import_module(f"objlens.representations.{model.kind}").Encoder(model).to(default_device())
    )
    side = model.image_size or 0
    pixels = torch.rand(_size(128, CPU_QUESTIONS), side, side, 3, device=default_device())

    def both_ways() -> torch.Tensor:
        tokens = network(pixels)
        tokens.sum().backward()
        return tokens

    return _pass(both_ways, precision)


def head_step(tokens: Shape, depth: int, batch_size: int, precision: str) -> float:
    """Every layer but the last costs the same, so two shallow heads give any depth's time."""
    size = _size(batch_size, CPU_QUESTIONS)
    shallow = _head_step(tokens, min(depth, SHALLOW), size, precision)
    if depth > SHALLOW:
        deeper = _head_step(tokens, DEEPER, size, precision)
        shallow += max(deeper - shallow, 0) * (depth - SHALLOW) / (DEEPER - SHALLOW)
    return shallow * batch_size / size


@cache
def _head_step(tokens: Shape, depth: int, size: int, precision: str) -> float:
    count, width = tokens or (0, 0)
    steps = GPU_REPEATS if torch.cuda.is_available() else 2
    return step_seconds(count, width, depth, size, _fast(precision), steps)


@cache
def text(model: Backbone, precision: str) -> Pass:
    """Its shape is that of a question of mean length."""
    from objlens.backbones.text import TextEncoder

    encoder, mean = (
        TextEncoder(without_weights(model), default_device()),
        round(lengths(1000).mean()),
    )
    texts = [[1] * mean] * _size(128, CPU_QUESTIONS)
    return _pass(lambda: torch.stack(encoder.embed(texts)), precision)


@cache
def evidence(backbone: Backbone, settings: EvidenceSettings, precision: str) -> Pass:
    """Its shape is a count of bytes."""
    from objlens.backbones.patches import load_patches
    from objlens.discovery.extraction import extract_evidence

    vit = load_patches(without_weights(backbone), default_device(), settings)
    pictures = list(enumerate(photographs(_size(BATCH_SIZE, 1))))
    seconds, done = _seconds(lambda: [*extract_evidence(pictures, vit, settings, _fast(precision))])
    size = sum(array.nbytes for batch in done for array in batch.evidence.values())
    return Pass(seconds / len(pictures), (size // len(pictures),))


def _built(
    model: TrainedModel, domain: Domain, tokens: Shape, size: int
) -> tuple[Trainable, torch.Tensor]:
    built = build(model, domain, 0, tokens).to(default_device())
    side = built.settings.image_size
    return built, torch.rand(size, *tokens or (3, side, side), device=built.device)


def _pass(call: Callable[[], torch.Tensor], precision: str) -> Pass:
    with autocast(default_device(), _fast(precision)):
        seconds, made = _seconds(call)
    return Pass(seconds / len(made), tuple(made.shape[1:]))


def _seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    repeats = GPU_REPEATS if torch.cuda.is_available() else 1
    timed(call)
    seconds, results = timed(lambda: [call() for _ in range(repeats)])
    return seconds / repeats, results[-1]


def _size(on_gpu: int, on_cpu: int) -> int:
    return on_gpu if torch.cuda.is_available() else min(on_gpu, on_cpu)


def _fast(precision: str) -> str:
    """Many CPUs emulate bfloat16, so slowly that no trial would be short."""
    return precision if torch.cuda.is_available() else "float32"


def without_weights(backbone: Backbone) -> Backbone:
    return backbone if backbone.architecture else replace(backbone, weights="random")


def photographs(count: int) -> list[Image.Image]:
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    return [Image.fromarray(noise)] * count
