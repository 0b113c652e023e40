"""Counts of each model's arithmetic on one example, by running it under torch's FLOP counter.

A model is built on the `meta` device, where tensors have shapes and no numbers, so that a large one
takes a second. One that needs numbers is run on the CPU, with random weights.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

from objlens.config.backbones import Backbone
from objlens.config.methods import EvidenceSettings
from objlens.config.models import Cnn, Ldm, Model
from objlens.config.trained import Domain, TrainedModel
from objlens.representations.representation import load_representation
from objlens.representations.trainable import build, fresh_noise
from objlens.tasks.shared.trials import Shape, photographs, without_weights

# FLOPs of an example, operations of a batch, the parameters read, and the shape of what comes out.
Counted = tuple[float, int, int, Shape]
BATCH = 2  # the least that batch normalisation trains on
CPU = torch.device("cpu")
# The counter knows only a GPU's fused attention.
ATTENTION = {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: lambda q, k, v, *_, **__: (
        sdpa_flop_count(q, k, v)
    )
}


def frozen(model: Model, backbone: Backbone | None) -> Counted:
    weights: dict[str, Any] = {"backbone": without_weights(backbone)} if backbone else {}
    model = replace(model, weights="random") if isinstance(model, Ldm) else model

    def count(device: torch.device) -> Counted:
        loaded = load_representation(model, device, **weights)
        pixels = loaded.prepare(photographs(1)) if device == CPU else _inputs(model, ())
        loaded.encode(pixels)  # the first call may try the model out
        return _count(lambda: loaded.encode(pixels).tokens)

    return _anywhere(count)


def trained(model: TrainedModel, domain: Domain, tokens: Shape) -> Counted:
    """`tokens` is the shape of its inputs, if they are features."""

    def count(device: torch.device) -> Counted:
        built, inputs = build(model, domain, 0, tokens).eval(), _inputs(model, tokens)
        built.requires_grad_(False)
        return _count(lambda: built.represent(inputs, fresh_noise(inputs), False).tokens)

    return _anywhere(count)


def training_step(model: TrainedModel, domain: Domain, tokens: Shape) -> Counted:
    def count(device: torch.device) -> Counted:
        built, inputs = build(model, domain, 0, tokens), _inputs(model, tokens)

        def both_ways() -> Tensor:
            torch.stack([*built.losses(inputs, 0).values()]).sum().backward()
            return inputs

        return _count(both_ways)

    return _anywhere(count)


def end_to_end(model: Cnn) -> Counted:
    """Forward and back."""

    def count(device: torch.device) -> Counted:
        network = import_module(f"objlens.representations.{model.kind}").Encoder(model)
        side = model.image_size or 0

        def both_ways() -> Tensor:
            tokens = network(torch.rand(BATCH, side, side, 3))
            tokens.sum().backward()
            return tokens

        return _count(both_ways)

    return _anywhere(count)


def text(model: Backbone, length: int) -> Counted:
    from objlens.backbones.text import TextEncoder

    def count(device: torch.device) -> Counted:
        encoder = TextEncoder(without_weights(model), device).model
        return _count(lambda: encoder(torch.ones(1, length, dtype=torch.long)).last_hidden_state)

    return _anywhere(count)


def evidence(backbone: Backbone, settings: EvidenceSettings) -> Counted:
    """Its shape is a count of bytes. What is done after the backbone depends on the numbers."""
    from objlens.backbones.patches import load_patches
    from objlens.discovery.extraction import extract_evidence

    vit = load_patches(without_weights(backbone), CPU, settings)

    def extract() -> Tensor:
        (batch,) = extract_evidence([(0, photographs(1)[0])], vit, settings, "float32")
        return torch.empty(1, sum(array.nbytes for array in batch.evidence.values()), device="meta")

    return _count(extract)


class _Operations(TorchDispatchMode):
    """Counts those that would start a kernel, and the parameters that they read."""

    def __init__(self) -> None:
        super().__init__()
        self.count, self.parameters = 0, dict[int, int]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not func.is_view
        self.parameters |= {id(arg): arg.numel() for arg in args if isinstance(arg, nn.Parameter)}
        return func(*args, **kwargs or {})


def _count(call: Callable[[], Tensor]) -> Counted:
    with FlopCounterMode(display=False, custom_mapping=ATTENTION) as flops, _Operations() as seen:
        made = call()
    each = flops.get_total_flops() / len(made)
    return each, seen.count, sum(seen.parameters.values()), tuple(made.shape[1:])


def _anywhere(count: Callable[[torch.device], Counted]) -> Counted:
    # Whatever else is wrong is raised again on the CPU.
    with suppress(Exception), torch.device("meta") as meta:
        return count(meta)
    return count(CPU)


def _inputs(model: Any, tokens: Shape) -> Tensor:
    side = model.image_size
    return torch.rand(BATCH, *tokens or (3, side, side))
