"""The seconds that each model takes: counted for a named GPU, or timed on this machine."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from objlens.config.backbones import Backbone
from objlens.config.methods import EvidenceSettings, ObjectEvidence
from objlens.config.models import Cnn, Model
from objlens.config.trained import Dinosaur, Domain, Steve, TrainedModel
from objlens.engine.costs import Basis
from objlens.engine.gpu_rates import CONVOLUTIONAL, NARROW, WIDE
from objlens.tasks.shared import counts
from objlens.vqa.flops import gflops

IMAGES, TEXTS = 32, 128  # in a batch
# The mean of generated questions, in tokens; a text model's usual width; and about as many answers.
QUESTION_LENGTH, TEXT_WIDTH, ANSWERS = 18, 768, 50
# The least that a head's step takes: for the host to gather a batch, and for each compiled layer.
BATCH_SECONDS, LAYER_SECONDS = 2e-3, 2e-4
# What a CPU takes to cluster and outline one view for objlens's own method, while the GPU waits.
VIEW_SECONDS = 0.045
# A step forward and back, against one forward.
BOTH_WAYS = 3
Shape = tuple[int, ...]


class Pass(NamedTuple):
    """The seconds for one example, and the shape of what comes out."""

    seconds: float
    shape: Shape
    parameters: int = 0


@dataclass(frozen=True)
class Meter:
    basis: Basis

    def frozen(self, model: Model, backbone: Backbone | None, precision: str) -> Pass:
        share = CONVOLUTIONAL if model.kind in ("ldm", "resnet") else WIDE
        return self._pass(share, precision, IMAGES, "frozen", model, backbone)

    def trained(self, model: TrainedModel, domain: Domain, tokens: Shape, precision: str) -> Pass:
        return self._pass(CONVOLUTIONAL, precision, IMAGES, "trained", model, domain, tokens)

    def training_step(
        self, model: TrainedModel, domain: Domain, tokens: Shape, precision: str
    ) -> float:
        size = model.batch_size or 1
        share = WIDE if isinstance(model, Dinosaur) else CONVOLUTIONAL
        share = NARROW if isinstance(model, Steve) else share
        each = self._pass(share, precision, size, "training_step", model, domain, tokens)
        return size * each.seconds

    def end_to_end(self, model: Cnn, precision: str) -> Pass:
        # It is compiled with the head, so no operation is started by itself.
        return self._pass(NARROW, precision, math.inf, "end_to_end", model)

    def head_step(self, tokens: Shape, depth: int, batch_size: int, precision: str) -> float:
        if self.basis.timed:
            from objlens.tasks.shared import trials

            return trials.head_step(tokens, depth, batch_size, precision)
        # The last layer computes one row, which is next to nothing.
        image = (tokens[0], tokens[1]) if tokens else None
        forward = 1e9 * gflops(image, (QUESTION_LENGTH, TEXT_WIDTH), depth - 1, ANSWERS)
        seconds = self.basis.gpu.seconds(BOTH_WAYS * forward * batch_size, NARROW, precision)
        return max(seconds, BATCH_SECONDS + depth * LAYER_SECONDS)

    def text(self, model: Backbone, precision: str) -> Pass:
        return self._pass(WIDE, precision, TEXTS, "text", model, QUESTION_LENGTH)

    def evidence(self, backbone: Backbone, settings: EvidenceSettings, precision: str) -> Pass:
        """As if each image went alone, as much of the work after the backbone does."""
        each = self._pass(WIDE, precision, 1, "evidence", backbone, settings)
        if isinstance(settings, ObjectEvidence) and not self.basis.timed:
            return each._replace(seconds=each.seconds + VIEW_SECONDS * (1 + settings.closer))
        return each

    def _pass(self, share: float, precision: str, batch: float, *call: Any) -> Pass:
        if self.basis.timed:
            from objlens.tasks.shared import trials

            return trials.trial(precision, *call)
        count = counts.count(self.basis, *call)
        seconds = self.basis.gpu.seconds(count.flops, share, precision, count.operations / batch)
        return Pass(seconds, count.shape, count.parameters)


def weights(backbone: Backbone | None, each: Pass) -> dict[str, float]:
    """For an `Estimate`. They are published in float32. A timed pass has not counted them."""
    return {backbone.source: 4 * each.parameters} if backbone and each.parameters else {}
