"""A batch's way through the head, as suits the device. The function computed is the same."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from objlens.backbones.device import autocast, can_compile
from objlens.vqa.head import Batch, Head

# What a CPU takes at a time: enough tokens for fast matrix products, and few enough for its cache.
# Where most are text, smaller chunks pay by saving padding.
CHUNK_TOKENS, CHUNK_TEXT_TOKENS = 2048, 512


def learner(
    head: Head, precision: str, compiled: bool = False, operand_loss: float = 0.0
) -> Callable[[Batch, Tensor], Tensor]:
    """A function that gives a batch's mean loss, and leaves its gradients in the head.

    Args:
        compiled: On a GPU, compile the head and replay it as a CUDA graph for each batch shape.
        operand_loss: Its weight. With one, answers are (batch, 3), as `Examples.batch` gives them.
    """
    device = head.cls.device

    def summed(batch: Batch, answers: Tensor) -> Tensor:
        with autocast(device, precision):
            if head.operands is None:
                return cross_entropy(head(batch), answers, reduction="sum")
            summary = head.summary(batch)
            values = head.operands(summary).unflatten(1, (-1, 2))
            named = cross_entropy(values, answers[:, 1:], reduction="sum", ignore_index=-1)
            answered = cross_entropy(head.classifier(summary), answers[:, 0], reduction="sum")
            return answered + operand_loss * named

    loss: Callable[[Batch, Tensor], Tensor] = summed
    if graphed := compiled and device.type == "cuda" and can_compile():
        loss = torch.compile(summed, mode="reduce-overhead", dynamic=False)

    def learn(batch: Batch, answers: Tensor) -> Tensor:
        head.zero_grad()
        if graphed:
            torch.compiler.cudagraph_mark_step_begin()
        parts = []
        for rows, chunk in _chunks(head, batch):
            part = loss(chunk, answers[rows]) / len(answers)
            part.backward()
            parts.append(part.detach())
        return torch.stack(parts).sum()

    return learn


@torch.no_grad()
def logits(head: Head, batch: Batch, precision: str) -> Tensor:
    """(batch, answers), in float32."""
    found = torch.empty(len(batch.lengths), head.answers, device=head.cls.device)
    for rows, chunk in _chunks(head, batch):
        with autocast(found.device, precision):
            found[rows] = head(chunk).float()
    return found


def _chunks(head: Head, batch: Batch) -> Iterator[tuple[Tensor | slice, Batch]]:
    """On a CPU, groups of questions of like length, which need little padding."""
    if batch.text.is_cuda:
        yield slice(None), batch
        return
    size, text = len(batch.lengths), int(batch.lengths.sum())
    # What an encoder makes of pixels is short, like a set of slots.
    image = batch.image.shape[1] if batch.image is not None and not head.has_encoder else 0
    count = math.ceil(max((size * (1 + image) + text) / CHUNK_TOKENS, text / CHUNK_TEXT_TOKENS))
    for rows in batch.lengths.argsort(stable=True).tensor_split(min(count, size)):
        yield rows, batch.take(rows)
