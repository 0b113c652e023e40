"""The artifacts of object discovery: evidence, boxes and scores."""

from dataclasses import dataclass
from typing import Any

from objlens.config.datasets import VqaV2
from objlens.config.errors import InputError
from objlens.config.masks import Ade20k, Davis
from objlens.config.methods import BackboneMethod, EvidenceSettings, FixedBox, Method, module_of
from objlens.config.own_data import OwnQuestions, OwnScenes
from objlens.config.scenes import Clevr
from objlens.config.study import Study
from objlens.engine.artifact import Artifact
from objlens.engine.item import Measurement
from objlens.tasks.shared import datasets, weights

# Every CorLoc table carries these, since a method that does not beat them has found nothing.
FIXED_BOXES = {"whole-image": FixedBox(share=1.0), "centred-box": FixedBox(share=0.8)}


@dataclass(frozen=True)
class Sample:
    """At most `limit` images of a data set, and what can be computed on them."""

    study: Study
    dataset: str
    limit: int | None

    @property
    def images(self) -> dict[str, Any]:
        return datasets.images(self.study, self.dataset)

    def evidence(self, backbone: str, settings: EvidenceSettings) -> Artifact:
        arguments = {
            **self.images,
            "limit": self.limit,
            "backbone": weights.backbone(self.study, backbone),
            "settings": settings,
            "precision": self.study.precision,
        }
        name = f"{self.dataset}-{backbone}-{settings.kind}"
        return Artifact("evidence", name, arguments, modules=(module_of(settings.kind),))

    def corloc(
        self, name: str, method: Method, sweep: tuple[Artifact, int] | None = None
    ) -> Measurement:
        """The CorLoc of a method on its `backbone`; in a sweep, from that evidence and variant."""
        entry = datasets.source(self.study, self.dataset)[1]
        if isinstance(entry, VqaV2 | Clevr | OwnQuestions | OwnScenes | Ade20k | Davis):
            raise InputError(
                f"discovery: the data set {self.dataset} has no boxes to score against."
            )
        images, backbone = self.images["images"], None
        if isinstance(method, BackboneMethod):
            backbone = method.backbone
            evidence, variant = sweep or (self.evidence(backbone, method.evidence), None)
            arguments = {
                "images": images,
                "evidence": evidence,
                "method": method,
                "variant": variant,
            }
            stem = f"{self.dataset}-{backbone}-{method.kind}"
            boxes = Artifact("boxes", stem, arguments, "", modules=(module_of(method.kind),))
        else:
            arguments = {**self.images, "limit": self.limit, "share": method.share}
            boxes = Artifact("fixed_boxes", self.dataset, arguments, "")
        return self.measure(name, backbone, "corloc", images=images, boxes=boxes)

    def fixed_boxes(self) -> list[Measurement]:
        return [
            self.corloc(name, self.study.methods.get(name, usual))
            for name, usual in FIXED_BOXES.items()
        ]

    def measure(
        self, method: str, backbone: str | None, step: str, **arguments: Any
    ) -> Measurement:
        """A scoring step's output, with its labels."""
        labels: dict[str, Any] = {"task": "discovery", "dataset": self.dataset, "method": method}
        if self.study.discovery and self.limit != self.study.discovery.images:
            labels["dataset"] = f"{self.dataset} (sample of {self.limit})"
        if backbone:
            labels |= {"model": backbone, **weights.labels(self.study, backbone)}
        stem = f"{self.dataset}-{backbone}" if backbone else self.dataset
        return Measurement(labels, Artifact(step, stem, arguments, ".json"))
