"""Boxes for named objects, from Grounding DINO, OWLv2, or a detector with fixed classes."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_area, box_convert, nms
from transformers import AutoModelForObjectDetection, AutoModelForZeroShotObjectDetection

from objlens.config.decoders import Detecting
from objlens.decoding.labels import Labels
from objlens.decoding.parts import Part, load_part

OPEN = ("grounding-dino", "mm-grounding-dino", "owlv2")
ROLE = "as `detector` Grounding DINO, OWLv2 or an object detector such as DETR"
NAMES_AT_ONCE = 20  # Grounding DINO reads 256 tokens


class Box(NamedTuple):
    """Edges as shares of the image's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)


class Detector:
    """One image's objects.

    Attributes:
        labels: The only objects that it can judge, or None if it takes any name.
    """

    def __init__(self, settings: Detecting, image: Image.Image, device: torch.device) -> None:
        self.settings, self.image = settings, image
        self._part, self.labels = _loaded(settings.detector, device)
        self._fixed: tuple[Tensor, list[str], Tensor] | None = None

    def find(self, names: Sequence[str]) -> dict[str, list[Box]]:
        """Each name's boxes, the surest first. One that overlaps a surer one much is dropped."""
        found: dict[str, list[Box]] = {name: [] for name in names}
        for start in range(0, len(names), NAMES_AT_ONCE):
            asked = names[start : start + NAMES_AT_ONCE]
            scores, named, boxes = self._by_class() if self.labels else self._by_name(asked)
            scores, boxes = scores.float().cpu(), boxes.float().cpu().clamp(0, 1)
            wanted = torch.tensor([name in asked for name in named], dtype=torch.bool)
            sure = scores > self.settings.threshold
            (rows,) = torch.where(wanted & sure & (box_area(boxes) >= self.settings.smallest_box))
            for row in rows[nms(boxes[rows], scores[rows], self.settings.overlap)].tolist():
                found[named[row]].append(Box(*boxes[row].tolist()))
        return found

    def _by_class(self) -> tuple[Tensor, list[str], Tensor]:
        if self._fixed is None:
            module, processor = self._part
            output = module(**self._inputs())
            (found,) = processor.post_process_object_detection(output, threshold=0.0)
            named = [_plain(module.config.id2label[each]) for each in found["labels"].tolist()]
            self._fixed = found["scores"], named, found["boxes"]
        return self._fixed

    def _by_name(self, names: Sequence[str]) -> tuple[Tensor, list[str], Tensor]:
        module, processor = self._part
        texts = [" ".join(re.findall(r"\w+", name))[:40] for name in names]
        if module.config.model_type == "owlv2":
            output = module(**self._inputs(text=[texts], truncation=True))
            scores, best = output.logits[0].sigmoid().max(-1)
            # Its boxes are shares of the square that the image was padded to.
            stretch = [max(self.image.size) / side for side in 2 * self.image.size]
        else:
            inputs = self._inputs(text=" ".join(f"{text}." for text in texts), truncation=True)
            output, tokens = module(**inputs), inputs["input_ids"][0, 1:-1]
            stops = tokens == processor.tokenizer.convert_tokens_to_ids(".")
            # A box goes to the name that holds its likeliest token.
            chances = output.logits[0, :, 1 : 1 + len(tokens)].sigmoid()
            scores, token = chances[:, ~stops].max(-1)
            best, stretch = stops.cumsum(0)[~stops][token], [1.0] * 4
        boxes = box_convert(output.pred_boxes[0], "cxcywh", "xyxy")
        return scores, [names[each] for each in best.tolist()], boxes * boxes.new_tensor(stretch)

    def _inputs(self, **text: Any) -> dict[str, Tensor]:
        fixed = self._part.module.config.model_type == "owlv2"
        side = None if fixed else self.settings.detector_size
        size = {"size": {"shortest_edge": side, "longest_edge": 2 * side}} if side else {}
        return self._part.inputs(images=self.image, **size, **text)


@lru_cache(maxsize=1)
def _loaded(source: Any, device: torch.device) -> tuple[Part, Labels | None]:
    def class_for(config: Any) -> Any:
        is_open = config.model_type in OPEN
        return AutoModelForZeroShotObjectDetection if is_open else AutoModelForObjectDetection

    part = load_part(source, ROLE, class_for, device)
    if part.module.config.model_type in OPEN:
        return part, None
    return part, Labels(map(_plain, part.module.config.id2label.values()), everyday=True)


def _plain(label: str) -> str:
    return " ".join(label.replace("_", " ").lower().split())
