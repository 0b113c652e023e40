"""The study that `objlens compare` writes: short runs of the scores, sized for a laptop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from objlens.config.datasets import Photographs, VqaV2
from objlens.config.errors import InputError
from objlens.config.own_data import OwnData, OwnQuestions
from objlens.config.scenes import Sprites
from objlens.config.scores import NEEDS
from objlens.config.study import Catalogue
from objlens.datasets.masks.sources import possible_scores
from objlens.tasks.scorecard.request import CAMOUFLAGE, SPRITES, USUAL_SIZE, Request, data_settings

Section = dict[str, Any]
SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Candidate:
    """A model to compare.

    Attributes:
        model, backbone: Its entries under `models:` and `backbones:`, if they are new.
        tokens: How many it gives, if that is known before it is trained.
        is_quick: Whether it has the quick scores, from a map of tokens or from masks of its own.
        has_tokens: Whether a probe or a VQA head can read it.
        is_file: Whether its tokens come from a file of features, which lacks generated images.
        checkpoints: The pattern of checkpoint files, if the model is the last of such a run.
    """

    name: str
    model: dict[str, Any] | None = None
    backbone: dict[str, Any] | None = None
    tokens: int | None = None
    is_quick: bool = False
    has_tokens: bool = True
    is_file: bool = False
    checkpoints: str | None = None


@dataclass(frozen=True)
class Comparison:
    """Each score runs on the given data sets that can have it, or else on generated scenes.

    Attributes:
        given: The settings of each data set that the user gave, by name.
    """

    candidates: Sequence[Candidate]
    given: Mapping[str, Any]
    request: Request

    def sections(self) -> dict[str, Section]:
        found = {"scorecard": self.scorecard()} if self.request.quick else {}
        makers = {"probes": self.probes, "vqa": self.vqa}
        found |= {key: make() for key, make in makers.items() if key in self.request.scores}
        return {key: each for key, each in found.items() if each.get("models")}

    def scorecard(self) -> Section:
        request, wanted = self.request, set(self.request.quick)
        possible = {name: wanted & set(possible_scores(each)) for name, each in self.given.items()}
        datasets = [name for name, scores in possible.items() if scores]
        missing = wanted.difference(*possible.values())
        for score in sorted(missing - {*possible_scores(Sprites())}):
            raise InputError(f"The score `{score}` needs {NEEDS[score]}. Give such data as --data.")
        if missing:
            datasets.append(CAMOUFLAGE)
        models = [each for each in self.suited(datasets) if each.is_quick]
        section: Section = {
            "datasets": datasets,
            "models": [each.name for each in models],
            # Left out, `linear` is taken only on the data sets that have a training split.
            "scores": None if request.is_default and "linear" in wanted else list(request.quick),
            "image_size": request.stated_size,
            # As on COCO. With one for each object, models spend them on the ground, and tiles win.
            "segments": 7 * ("masks" in missing),
            "layers": request.layers,
            "image_sizes": list(request.sizes),
            "checkpoints": {each.name: each.checkpoints for each in models if each.checkpoints},
        }
        section = {key: value for key, value in section.items() if value}
        section["random_weights"] = request.untrained
        return section | ({"crop": False} if any(each.is_file for each in models) else {})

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
            "frozen_seeds": list(SEEDS),
            "seeds": list(SEEDS),
            "steps": self.scaled(500),
            "batch_size": 32,
            "learning_rate": 3e-3,
        }

    def vqa(self) -> Section:
        """The recipe with which a head learns in hundreds of steps, as in the study `demo`."""
        asked = VqaV2 | OwnQuestions
        datasets = self.datasets(lambda e: isinstance(e, asked) or not isinstance(e, Photographs))
        return {
            "datasets": datasets,
            "models": [each.name for each in self.suited(datasets) if each.has_tokens],
            "text_model": "t5-small",
            "seeds": list(SEEDS),
            "steps": self.scaled(500),
            "batch_size": 48,
            "learning_rate": 2e-3,
            "attention_heads": 4,
            "dropout": 0.0,
            "standardise": True,
            "optimiser": "muon",
            "initialisation": "matching",
            "cooldown": 0.4,
        }

    def datasets(self, fits: Callable[[Any], bool]) -> list[str]:
        return [name for name, each in self.given.items() if fits(each)] or [SPRITES]

    def suited(self, datasets: list[str]) -> list[Candidate]:
        own = set(datasets) <= set(self.given)
        return [each for each in self.candidates if own or not each.is_file]

    def scaled(self, number: int, keep: bool = False) -> int:
        """With `keep`, a scale below 1 changes nothing."""
        return max(round(number * self.request.scale), number if keep else 4)


def comparison(
    catalogue: Catalogue,
    candidates: Sequence[Candidate],
    data: Mapping[str, dict[str, Any] | None],
    request: Request,
) -> dict[str, Any]:
    """The study, as it goes into its file. `data` is from `data_entries`."""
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
    if idle := [name for name in given if name not in used]:
        raise InputError(
            f"{idle[0]} has no labels for {', '.join(request.scores)}. Boxes give corloc, masks "
            "give binding and masks too, classes give knn and linear, videos give tracking, and "
            "questions give vqa. Change --scores."
        )

    datasets = {name: entry for name, entry in data.items() if entry}
    scenes = {"kind": "sprites", "max_objects": 3, "scale": 1.3}
    if CAMOUFLAGE in used - set(given):  # on flat shapes, colour alone beats every model
        sizes = {"train": 1, "val": 1, "test": planned.scaled(100)}
        datasets[CAMOUFLAGE] = {**scenes, **sizes, "image_size": USUAL_SIZE, "camouflage": True}
    if SPRITES in used - set(given):
        sizes = {"train": 700, "val": 20, "test": 200}
        datasets[SPRITES] = scenes | {split: planned.scaled(n) for split, n in sizes.items()}
    study: dict[str, Any] = {
        "answer_for": candidates[0].name,
        "datasets": datasets,
        "backbones": {
            e.model["backbone"]: e.backbone for e in candidates if e.model and e.backbone
        },
        "models": {each.name: each.model for each in candidates if each.model},
        **sections,
    }
    if "vqa" in sections:  # simple questions are what a short run can learn
        simple = {"per_image": 20, "families": ["zero_hop"], "max_attributes": 1}
        study["questions"] = simple | {"balance": "words"}
    return {key: section for key, section in study.items() if section}
