"""The artifacts of the hallucination benchmarks: prompts, object maps, replies and scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from objlens.config.datasets import Coco
from objlens.config.decoders import Decoder, Degf, Detecting, Guided, Regular, Vcd
from objlens.config.errors import InputError
from objlens.config.hallucination import POPE_IMAGES, Chair, HallucinationGrid, Mme, Pope
from objlens.config.methods import BackboneMethod, module_of
from objlens.config.study import Study
from objlens.datasets.hallucination import mme
from objlens.datasets.photographs import coco, coco_folder
from objlens.engine import manifest, pins
from objlens.engine.artifact import Artifact, Outside, hashed_values
from objlens.engine.item import Measurement
from objlens.tasks.shared import datasets, official, weights

SECTION = "hallucination"
_own = partial(weights.own_file, SECTION)


@dataclass(frozen=True)
class Benchmark:
    """One benchmark's prompts in a study, and what can be computed on them.

    Attributes:
        root: The folder that the prompts' images lie below.
        scoring: The scoring step's own arguments.
        coco: The data set whose annotations give the true masks.
        together: The decoders that answer in the same jobs. If none, each has jobs of its own.
    """

    study: Study
    grid: HallucinationGrid
    task: str
    dataset: str
    prompts: Artifact
    root: Outside
    max_new_tokens: int
    scoring: Mapping[str, Any]
    coco: Coco | None = None
    together: tuple[Decoder, ...] = ()
    _planned: dict[str, list[Artifact]] = field(default_factory=dict, init=False)

    @property
    def baseline(self) -> str | None:
        """The decoder that the others are compared with."""
        kinds = ((name, self.study.decoders[name]) for name in self.grid.decoders)
        return next((name for name, decoder in kinds if isinstance(decoder, Regular)), None)

    def replies(self, model: str, decoder: Decoder) -> list[Artifact]:
        if self.together:
            own = {"answers": self._answers(model), "decoder": self.together.index(decoder)}
            return [Artifact("decoder_answers", self._stem(model, decoder.kind), own, ".json")]
        arguments = {
            **self._generation(model, decoder),
            "task": self.task,
            "maps": self._maps(decoder),
            "batch_size": self.grid.batch_size,
            "shards": self.grid.shards,
        }
        stem, modules = self._stem(model, decoder.kind), (f"objlens.decoding.{decoder.kind}",)
        return [
            Artifact("replies", f"{stem}-{shard}", {**arguments, "shard": shard}, ".json", modules)
            for shard in range(self.grid.shards)
        ]

    def score(
        self, model: str, name: str, decoder: Decoder | None = None, split: str | None = None
    ) -> Measurement:
        """The scores of the decoder `name`, or of other settings under that name."""
        decoder = decoder or self.study.decoders[name]
        arguments = {**self.scoring, "replies": self.replies(model, decoder), "baseline": None}
        if self.baseline not in (None, name):
            arguments["baseline"] = self.replies(model, self.study.decoders[str(self.baseline)])
        labels = self._labels(model, name, decoder)
        if split:
            arguments["split"], labels["dataset"] = split, f"pope-{split}"
        stem = self._stem(model, decoder.kind)
        return Measurement(labels, Artifact(self.task, stem, arguments, ".json"))

    def latency(self, model: str, name: str, limit: int) -> Measurement:
        decoder = self.study.decoders[name]
        finder, modules = self._finder(decoder) if isinstance(decoder, Guided) else ({}, ())
        arguments = {**self._generation(model, decoder), **finder, "limit": limit}
        modules = (*modules, f"objlens.decoding.{decoder.kind}")
        timed = Artifact("latency", self._stem(model, decoder.kind), arguments, ".json", modules)
        return Measurement(self._labels(model, name, decoder), timed)

    def _answers(self, model: str) -> list[Artifact]:
        if model not in self._planned:
            each = [self._generation(model, decoder) for decoder in self.together]
            arguments = {key: value for key, value in each[0].items() if key != "decoder"} | {
                "decoders": [given["decoder"] for given in each],
                "maps": [self._maps(decoder) for decoder in self.together],
                "seed": max(given["seed"] for given in each),
                "batch_size": self.grid.batch_size,
                "shards": self.grid.shards,
            }
            kinds = tuple(sorted({f"objlens.decoding.{d.kind}" for d in self.together}))
            self._planned[model] = [
                Artifact(
                    "shared_answers",
                    self._stem(model, str(shard)),
                    {**arguments, "shard": shard},
                    ".json",
                    kinds,
                )
                for shard in range(self.grid.shards)
            ]
        return self._planned[model]

    def _maps(self, decoder: Decoder) -> Artifact | None:
        if not isinstance(decoder, Guided):
            return None
        if decoder.control == "true-masks":
            if self.coco is None:
                raise InputError(
                    f"{self.task.upper()} has no true masks. Put the decoder with `control: "
                    f"true-masks` in a study without {SECTION}.{self.task}."
                )
            given = {"prompts": self.prompts, "settings": self.coco, "root": self.root}
            return Artifact("true_maps", self.task, given)
        finder, modules = self._finder(decoder)
        stem = self._stem(decoder.method)
        maps = Artifact("object_maps", stem, {**self._shared(), **finder}, modules=modules)
        if decoder.control == "shuffled":
            given = {"prompts": self.prompts, "maps": maps, "seed": self.grid.seed}
            return Artifact("shuffled_maps", stem, given)
        return maps

    def _stem(self, *parts: str) -> str:
        return "-".join([self.task, *parts])

    def _shared(self) -> dict[str, Any]:
        return {"prompts": self.prompts, "root": self.root, "precision": self.study.precision}

    def _generation(self, model: str, decoder: Decoder) -> dict[str, Any]:
        draws = any(getattr(decoder, key, 0) for key in ("temperature", "skip"))
        random = isinstance(decoder, Vcd | Degf) or draws
        return {
            **self._shared(),
            "language_model": weights.of(model, self.study.language_models[model]),
            "decoder": _with_models(decoder),
            "max_new_tokens": self.max_new_tokens,
            "seed": self.grid.seed if random else 0,
        }

    def _finder(self, decoder: Guided) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The arguments `method` and `backbone`, and the modules that they name."""
        method = self.study.methods[decoder.method]
        if not isinstance(method, BackboneMethod):
            return {"method": method, "backbone": None}, ()
        method = method.on(decoder.backbone or method.backbone)
        modules = module_of(method.kind), module_of(method.evidence.kind)
        backbone = weights.backbone(self.study, method.backbone)
        return {"method": method, "backbone": backbone}, modules

    def _labels(self, model: str, name: str, decoder: Decoder) -> dict[str, Any]:
        labels = {"task": SECTION, "dataset": self.dataset, "model": model, "method": name}
        entries = [self.study.language_models[model]]
        entries += decoder.parts.values() if isinstance(decoder, Detecting) else ()
        if backbone := map_backbone(self.study, decoder):
            labels["backbone"] = backbone
            entries.append(self.study.backbones[backbone])
        random = any(entry.weights == "random" for entry in entries)
        return {**labels, "weights": "random" if random else "pretrained", "seed": self.grid.seed}


def map_backbone(study: Study, decoder: Decoder) -> str | None:
    """The backbone behind a decoder's object maps, if there is one."""
    method = study.methods[decoder.method] if isinstance(decoder, Guided) else None
    if isinstance(decoder, Guided) and isinstance(method, BackboneMethod):
        return None if decoder.control == "true-masks" else decoder.backbone or method.backbone
    return None


def chair_benchmark(study: Study, grid: HallucinationGrid, chair: Chair) -> Benchmark:
    settings, arguments = _coco(study, "chair", chair.dataset)
    folder = {"settings": settings, "root": arguments["root"]}
    sample = {"only": arguments.get("only"), "limit": chair.images, "seed": chair.sample_seed}
    if chair.only:
        sample = {"only": _own("chair", "only", chair.only), "limit": None, "seed": 0}
    prompts = Artifact("chair_sample", chair.dataset, {**folder, **sample}, ".json")

    known = {**folder, "prompts": prompts, "captions": _human_captions(chair.dataset, settings)}
    synonyms = official.release(official.SYNONYMS)
    scoring = {
        "truth": Artifact("chair_truth", chair.dataset, known, ".json"),
        "synonyms": _own("chair", "synonyms", chair.synonyms) if chair.synonyms else synonyms,
        "fix": sorted(set(chair.fix)),
        "trim": chair.trim,
    }
    root, limit = arguments["root"], chair.max_new_tokens
    return Benchmark(study, grid, "chair", chair.dataset, prompts, root, limit, scoring, settings)


def pope_benchmark(study: Study, grid: HallucinationGrid, pope: Pope) -> Benchmark:
    settings, arguments = _coco(study, "pope", pope.dataset)
    root = arguments["root"]

    def questions(split: str) -> Artifact | Outside:
        if pope.build:
            given = {"settings": settings, "root": root, "only": arguments.get("only")}
            given |= {"split": split, "limit": pope.images or POPE_IMAGES, **vars(pope.build)}
            return Artifact("pope_questions", f"{pope.dataset}-{split}", given, ".json")
        if not pope.path:
            return official.release(f"pope {split}")
        names = f"{pope.path}/coco_pope_{split}.json", f"{pope.path}/{split}.jsonl"
        there = (name for name in names if Path(name).expanduser().exists())
        return _own("pope", "path", next(there, names[0]))

    files = {split: questions(split) for split in sorted(set(pope.splits))}
    asked = {"files": files, "settings": settings, "root": root, "limit": pope.images}
    asked |= {"instruction": pope.instruction} if pope.instruction else {}
    prompts = Artifact("pope_prompts", pope.dataset, asked, ".json")
    scoring = {"parser": "official"}
    decoders = [study.decoders[name] for name in grid.decoders] if pope.auc else []
    guided = [decoder for decoder in decoders if isinstance(decoder, Guided)]
    decoders += [replace(each, alpha=alpha) for each in guided for alpha in sorted(pope.alphas)]
    limit, together = pope.max_new_tokens, tuple(dict.fromkeys(decoders))
    return Benchmark(study, grid, "pope", "pope", prompts, root, limit, scoring, settings, together)


def mme_benchmark(study: Study, grid: HallucinationGrid, settings: Mme) -> Benchmark:
    def scan(given: Path) -> tuple[Path, list[Path]]:
        root = mme.locate(given)
        pairs = (pair for subtask in mme.SUBTASKS for pair in mme.pairs(root, subtask))
        return root, [file for pair in pairs for file in pair]

    root = manifest.identify("mme", str(settings.path), None, scan, section=SECTION)
    prompts = Artifact("mme_prompts", "mme", {"root": root}, ".json")
    return Benchmark(study, grid, "mme", "mme", prompts, root, settings.max_new_tokens, {})


def _coco(study: Study, task: str, name: str) -> tuple[Coco, Mapping[str, Any]]:
    """A data set's settings, and its `root` and any list `only` as steps take them."""
    settings = study.datasets[name]
    if not isinstance(settings, Coco):
        raise InputError(f"{SECTION}.{task}.dataset: {name} must be a data set of the kind coco.")
    return settings, datasets.images(study, name)["images"].arguments


def _human_captions(name: str, settings: Coco) -> Outside:
    """Human captions are not in the data set's fingerprint, since discovery needs none."""
    if settings.path is None:
        release = official.release(f"coco {settings.split}")
        file = f"annotations{settings.split[-4:]}/captions_{settings.split}.json"
        return Outside(release.identity, release.value / file, release.download)

    def scan(given: Path) -> tuple[Path, list[Path]]:
        return _alone(coco_folder.annotations("captions", settings, coco.locate(settings, given)))

    return manifest.identify(name, settings.path, ["captions", settings.split], scan)


def _with_models(decoder: Decoder) -> Decoder | Outside:
    """With the other models that it runs, which are fetched first."""
    if not isinstance(decoder, Detecting):
        return _with_generator(decoder) if isinstance(decoder, Degf) else decoder
    parts = {
        key: weights.of(f"{decoder.kind}.{key}", each, "decoders")
        for key, each in decoder.parts.items()
    }
    downloads = tuple(
        each.download for each in parts.values() if isinstance(each.download, Artifact)
    )
    loaded: dict[str, Any] = {key: each.value for key, each in parts.items()}
    return Outside(hashed_values(decoder) | parts, replace(decoder, **loaded), downloads)


def _with_generator(decoder: Degf) -> Outside:
    """A pipeline on the hub is fetched first, and a local one is known by its content."""
    source = decoder.generator.source
    if source.startswith("hf:"):
        *both, receipt = pins.revisions("generator", decoder.generator)
        hashed, loaded = (replace(decoder.generator, revision=each) for each in both)
        return Outside(
            replace(decoder, generator=hashed), replace(decoder, generator=loaded), receipt
        )

    def scan(given: Path) -> tuple[Path, list[Path]]:
        index = _alone(given / "model_index.json")[1]
        return given, [*index, *(file for file in given.glob("[!.]*/*") if file.is_file())]

    folder = manifest.identify("generator", source, None, scan, "source", "decoders")
    return Outside([decoder, folder.identity], decoder)


def _alone(file: Path) -> tuple[Path, list[Path]]:
    if not file.is_file():
        raise InputError(f"{file} is not a file. Correct the path.")
    return file, [file]
