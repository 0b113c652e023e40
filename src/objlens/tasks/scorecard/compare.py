"""The study that `objlens compare` writes: short runs of the scores, sized for a laptop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from objlens.config.datasets import Photographs, VqaV2
from objlens.config.errors import InputError
from objlens.config.masks import OwnMasks
from objlens.config.own_data import OwnBoxes, OwnData, OwnQuestions, OwnScenes
from objlens.config.scenes import Clevr, Sprites
from objlens.config.study import Catalogue
from objlens.datasets.images import SUFFIXES
from objlens.datasets.masks.sources import possible_scores
from objlens.datasets.readers import reader_module
from objlens.tasks.scorecard.request import GENERATED, USUAL_SIZE, Request, data_settings

Section = dict[str, Any]
UNBOXED = VqaV2 | OwnQuestions | OwnScenes | Clevr


@dataclass(frozen=True)
class Candidate:
    """A model to compare.

    Attributes:
        model, backbone: Its entries under `models:` and `backbones:`, if they are new.
        attention: Its backbone's name, if discovery methods can read that.
        tokens: How many it gives, if that is known before it is trained.
        is_map: Whether they form a map of the image.
        is_quick: Whether it has the quick scores, from such a map or from masks of its own.
        has_tokens: Whether a probe or a VQA head can read it.
        is_file: Whether its tokens come from a file of features, which lacks generated images.
        checkpoints: The pattern of checkpoint files, if the model is the last of such a run.
    """

    name: str
    model: dict[str, Any] | None = None
    backbone: dict[str, Any] | None = None
    attention: str | None = None
    tokens: int | None = None
    is_map: bool = False
    is_quick: bool = False
    has_tokens: bool = True
    is_file: bool = False
    checkpoints: str | None = None


@dataclass(frozen=True)
class Comparison:
    """Each score runs on the given data sets that can have it, or else on generated sprites.

    Attributes:
        given: The settings of each data set that the user gave, by name.
    """

    candidates: Sequence[Candidate]
    given: Mapping[str, Any]
    request: Request

    def sections(self) -> dict[str, Section]:
        asked = self.request.scores or ("discovery", "probes", "vqa")
        makers = {"discovery": self.discovery, "probes": self.probes, "vqa": self.vqa}
        found = {"scorecard": self.scorecard()} if self.request.quick else {}
        found |= {key: make() for key, make in makers.items() if key in asked}
        return {key: each for key, each in found.items() if each.get("models") or "methods" in each}

    def scorecard(self) -> Section:
        request, wanted = self.request, set(self.request.quick)
        possible = {name: wanted & set(possible_scores(each)) for name, each in self.given.items()}
        datasets = [name for name, scores in possible.items() if scores]
        missing = wanted.difference(*possible.values())
        if "classes" in missing:
            raise InputError(
                "The score `classes` needs photographs whose masks have classes. Give such a COCO "
                "file, or coco500, as --data."
            )
        if missing:
            datasets.append(GENERATED)
        models = [each for each in self.suited(datasets) if each.is_quick]
        section: Section = {
            "datasets": datasets,
            "models": [each.name for each in models],
            "scores": list(request.quick),
            # The trained scores take fewer tokens, for speed.
            "image_size": None if request.is_quick or request.image_size else USUAL_SIZE,
            "layers": request.layers,
            "image_sizes": list(request.sizes),
            "checkpoints": {each.name: each.checkpoints for each in models if each.checkpoints},
        }
        section = {key: value for key, value in section.items() if value}
        return section | ({"crop": False} if any(each.is_file for each in models) else {})

    def discovery(self) -> Section:
        datasets = self.datasets(lambda each: not isinstance(each, UNBOXED))
        mapped = [each.name for each in self.suited(datasets) if each.is_map]
        section = {"datasets": datasets, "images": self._boxed_images(datasets), "models": mapped}
        if vits := [*dict.fromkeys(each.attention for each in self.candidates if each.attention)]:
            section |= {"methods": ["objlens"], "backbones": vits}
        return section

    def probes(self) -> Section:
        datasets = self.datasets(lambda each: not isinstance(each, Photographs))
        given = [self.given.get(name) for name in datasets]
        objects = max(getattr(each, "max_objects", Sprites.max_objects) for each in given)
        models = (each for each in self.suited(datasets) if each.has_tokens)
        own = any(isinstance(each, OwnData) for each in given)
        return {
            "datasets": datasets,
            "models": [each.name for each in models if (each.tokens or objects) >= objects],
            "train_images": self.scaled(1000, keep=own),
            "test_images": self.scaled(500, keep=own),
            "steps": self.scaled(1000),
            "batch_size": 32,
            "learning_rate": 3e-3,
        }

    def vqa(self) -> Section:
        """The head of the study `plain`. Changing it would change the numbers of old commands."""
        asked = VqaV2 | OwnQuestions
        datasets = self.datasets(lambda e: isinstance(e, asked) or not isinstance(e, Photographs))
        return {
            "datasets": datasets,
            "models": [each.name for each in self.suited(datasets) if each.has_tokens],
            "text_model": "t5-small",
            "seeds": [0],
            "steps": self.scaled(3000),
            "batch_size": 32,
            "learning_rate": 5e-4,
            "attention_heads": 4,
            "dropout": 0.0,
            "standardise": True,
        }

    def datasets(self, fits: Callable[[Any], bool]) -> list[str]:
        return [name for name, each in self.given.items() if fits(each)] or [GENERATED]

    def suited(self, datasets: list[str]) -> list[Candidate]:
        own = set(datasets) <= set(self.given)
        return [each for each in self.candidates if own or not each.is_file]

    def scaled(self, number: int, keep: bool = False) -> int:
        """With `keep`, a scale below 1 changes nothing."""
        return max(round(number * self.request.scale), number if keep else 4)

    def _boxed_images(self, datasets: list[str]) -> int | None:
        """All of the user's own photographs, and a sample of any other data set."""
        given = [self.given.get(name) for name in datasets]
        limit = self.scaled(100, keep=any(isinstance(each, Photographs) for each in given))
        for each in (each for each in given if isinstance(each, OwnBoxes | OwnMasks)):
            reader = import_module(reader_module(each.kind))
            files = reader.files(each, reader.locate(each, Path(each.path).expanduser()))
            if sum(file.suffix.lower() in SUFFIXES for file in files) > limit:
                return None
        return limit


def comparison(
    catalogue: Catalogue,
    candidates: Sequence[Candidate],
    data: Mapping[str, dict[str, Any] | None],
    request: Request,
) -> dict[str, Any]:
    """The study, as it goes into `params.yaml`. `data` is from `data_entries`."""
    given = {name: data_settings(catalogue, name, entry) for name, entry in data.items()}
    planned = Comparison(candidates, given, request)
    sections = planned.sections()
    models, used = (
        {n for s in sections.values() for n in s[key]} for key in ("models", "datasets")
    )
    for each in (each for each in candidates if each.name not in models):
        if each.is_file and (each.is_quick or not request.is_quick):
            raise InputError(
                f"{each.name} needs the data that it was made for, as --questions or --data, and "
                "that data must have the labels for a score that is asked for."
            )
        raise InputError(
            f"{each.name} gives no map of tokens and no masks, so it has none of these scores. "
            "Let it give a map, [width, side, side], or add vqa to --scores."
        )
    if request.scores and (idle := [name for name in given if name not in used]):
        raise InputError(
            f"{idle[0]} has no labels for {', '.join(request.scores)}. Boxes give corloc, masks "
            "give binding, masks and classes too, and questions give vqa. Change --scores."
        )

    datasets = {name: entry for name, entry in data.items() if entry}
    if GENERATED in used - set(given):
        train = planned.scaled(
            2000 if GENERATED in sections.get("vqa", {}).get("datasets", ()) else 1000
        )
        sizes = {"train": train, "val": planned.scaled(100), "test": planned.scaled(400)}
        datasets[GENERATED] = {"kind": "sprites", **sizes}
    study: dict[str, Any] = {
        "datasets": datasets,
        "backbones": {each.name: each.backbone for each in candidates if each.backbone},
        "models": {each.name: each.model for each in candidates if each.model},
        **sections,
    }
    if "vqa" in sections:  # simple questions are what a short run can learn
        families = ["zero_hop", "compare_attribute", "compare_integer"]
        simple = {"per_image": 20, "families": families, "max_hops": 0, "max_attributes": 1}
        study["questions"] = simple
    return {key: section for key, section in study.items() if section}
