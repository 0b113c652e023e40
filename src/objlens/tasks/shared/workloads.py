"""Each kind of model at work on random inputs, with random weights: what is counted, or timed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from objlens.backbones.device import autocast
from objlens.config.backbones import Backbone
from objlens.config.methods import EvidenceSettings
from objlens.config.models import Cnn, Ldm, Model
from objlens.config.trained import Domain, TrainedModel
from objlens.representations.representation import load_representation, new_encoder
from objlens.representations.trainable import build, fresh_noise
from objlens.tasks.shared.meter import IMAGES, TEXTS, Shape

# Does one batch's work, and gives a row for each example.
Work = Callable[[], Tensor]
# What is timed on a CPU.
CPU_IMAGES, CPU_QUESTIONS = 2, 8


class Bench(NamedTuple):
    """Where the work runs."""

    device: torch.device
    precision: str = "float32"
    timed: bool = False

    def size(self, on_gpu: int, on_cpu: int, counted: int = 2) -> int:
        """Of a batch. Two is the least that batch normalisation trains on."""
        if not self.timed:
            return counted
        return on_gpu if self.device.type == "cuda" else min(on_gpu, on_cpu)

    def inputs(self, model: Any, tokens: Shape, on_gpu: int = IMAGES) -> Tensor:
        shape = tokens or (3, model.image_size, model.image_size)
        return torch.rand(self.size(on_gpu, CPU_IMAGES), *shape, device=self.device)


def frozen(bench: Bench, model: Model, backbone: Backbone | None) -> Work:
    weights: dict[str, Any] = {"backbone": _without_weights(backbone)} if backbone else {}
    model = replace(model, weights="random") if isinstance(model, Ldm) else model
    loaded = load_representation(model, bench.device, **weights)
    images = _photographs(bench.size(IMAGES, CPU_IMAGES, 1))
    pixels = bench.inputs(model, ()) if bench.device.type == "meta" else loaded.prepare(images)
    loaded.encode(pixels[:1])  # the first call may try the model out
    return lambda: loaded.encode(pixels).tokens


def trained(bench: Bench, model: TrainedModel, domain: Domain, tokens: Shape) -> Work:
    """`tokens` is the shape of its inputs, if they are features."""
    built = build(model, domain, 0, tokens).eval().requires_grad_(False).to(bench.device)
    inputs = bench.inputs(model, tokens)
    return lambda: built.represent(inputs, fresh_noise(inputs), False).tokens


def training_step(bench: Bench, model: TrainedModel, domain: Domain, tokens: Shape) -> Work:
    """The update is timed, and not counted."""
    built = build(model, domain, 0, tokens).to(bench.device)
    inputs = bench.inputs(model, tokens, model.batch_size or 1)
    optimiser = built.optimiser() if bench.timed else None

    def step() -> Tensor:
        loss = torch.stack([term.float() for term in built.losses(inputs, 0).values()]).sum()
        if optimiser is None:
            loss.backward()
        else:
            with autocast(bench.device, "float32"):
                optimiser.update(built, loss, 1)
        return inputs

    return step


def end_to_end(bench: Bench, model: Cnn) -> Work:
    """Forward and back."""
    network, side = new_encoder(model).to(bench.device), model.image_size or 0

    def both_ways() -> Tensor:
        size = bench.size(TEXTS, CPU_QUESTIONS)
        tokens = network(torch.rand(size, side, side, 3, device=bench.device))
        tokens.sum().backward()
        return tokens

    return both_ways


def text(bench: Bench, model: Backbone, length: int) -> Work:
    from objlens.backbones.text import TextEncoder

    encoder = TextEncoder(_without_weights(model), bench.device).model
    size = bench.size(TEXTS, CPU_QUESTIONS, 1), length
    return lambda: encoder(torch.ones(size, dtype=torch.long, device=bench.device))[0]


def evidence(bench: Bench, backbone: Backbone, settings: EvidenceSettings) -> Work:
    """A row is as long as an image's evidence is in bytes."""
    from objlens.backbones.patches import load_patches
    from objlens.discovery.extraction import extract_evidence

    vit = load_patches(_without_weights(backbone), bench.device, settings)
    images = [*enumerate(_photographs(bench.size(IMAGES, 1, 1)))]

    def extract() -> Tensor:
        done = extract_evidence(images, vit, settings, bench.precision)
        size = sum(array.nbytes for batch in done for array in batch.evidence.values())
        return torch.empty(len(images), size // len(images), device="meta")

    return extract


def _without_weights(backbone: Backbone) -> Backbone:
    return backbone if backbone.architecture else replace(backbone, weights="random")


def _photographs(count: int) -> list[Image.Image]:
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    return [Image.fromarray(noise)] * count
