"""What the Object-DINO paper prescribes and reports on hallucination, to set a study beside."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any

from objlens.config.datasets import Coco
from objlens.config.decoders import Decoder, Detecting, Guided, Halc, Woodpecker
from objlens.config.hallucination import Chair, Mme, Pope
from objlens.config.methods import ObjectDino
from objlens.config.study import Study
from objlens.tasks.hallucination.runs import map_backbone
from objlens.tasks.shared import discovery_protocol
from objlens.tasks.shared.setting_words import departure

LLAVA = "LLaVA-1.5"
MODELS = {
    "hf:llava-hf/llava-1.5-7b-hf": LLAVA,
    "hf:Salesforce/instructblip-vicuna-7b": "InstructBLIP",
    "hf:Qwen/Qwen2-VL-7B-Instruct": "Qwen2-VL",
}
# Table 6's CHAIR_S, of LLaVA-1.5 at 128 tokens. Decoders go by their names in params.yaml.
CHAIR_S = {"regular": 55.0, "vcd": 54.4, "opera": 52.6, "degf": 48.8, "guided": 41.6}
# The two that only Table 6 has, under the paper's names, which are their kinds.
TABLE6_ONLY = {"Woodpecker": 57.6, "HALC": 51.0}


def known_model(study: Study, name: str) -> str | None:
    """Which of the paper's models this one is, if any."""
    entry = study.language_models[name]
    return MODELS.get(entry.source) if entry.weights == "pretrained" else None


def changed_models(study: Study, names: Iterable[str]) -> list[str]:
    return [
        f"{name} has random weights."
        if study.language_models[name].weights == "random"
        else f"{name} is not one of the paper's models."
        for name in names
        if not known_model(study, name)
    ]


def changed_decoders(study: Study, names: Collection[str]) -> list[str]:
    """Where a decoder under one of the paper's names is not the paper's. Others are extra rows."""
    found = []
    for name in (name for name in names if name in CHAIR_S):
        decoder = study.decoders[name]
        if decoder.kind != name:
            found.append(f"The decoder {name} is of the kind {decoder.kind}.")
        # The paper's code both samples and decodes greedily, and DeGF's generator may be a copy.
        found += _changed(name, decoder, type(decoder)(), "temperature", "backbone", "generator")
        if isinstance(decoder, Guided):
            found += _changed_map(study, name, decoder)
    for name in (name for name in names if name in ("halc", "woodpecker")):
        decoder = study.decoders[name]
        if decoder.kind != name:
            found.append(f"The decoder {name} is of the kind {decoder.kind}.")
        found += _variations(name, decoder)
    return found


def variants(study: Study, names: Iterable[str]) -> dict[str, str]:
    """A note on each HALC or Woodpecker that is not as its paper has it."""
    found = {}
    for name in names:
        decoder = study.decoders[name]
        if isinstance(decoder, Detecting) and _variations(name, decoder):
            found[name] = f"{name} is a variant of its paper's method, not a reproduction."
            if "detr" in decoder.detector.source.lower():
                found[name] += " Its detector, DETR, learned COCO's labels, which flatters it."
    return found


def changed_benchmark(study: Study, settings: Chair | Pope | Mme) -> list[str]:
    if isinstance(settings, Mme):
        return _changed("MME", settings, Mme(), "path")
    dataset, found = study.datasets[settings.dataset], []
    if isinstance(dataset, Coco) and dataset.split != "val2014":
        found.append(f"The images are from {dataset.split}, where the paper's are from val2014.")
    if isinstance(settings, Pope):
        if settings.build:
            found.append("The questions are built by POPE's rule, and are not the official ones.")
        if settings.instruction:
            found.append(f"Each question is followed by: {settings.instruction}")
        free = ["dataset", "path", "splits", "build", "instruction", "auc", "alphas"]
        return found + _changed("POPE", settings, Pope(dataset=""), *free)
    if settings.only or getattr(dataset, "only", None):
        found.append("The images come from a list, where the paper's are a random sample.")
    free = ["dataset", "sample_seed", "only", "synonyms"]
    if settings.max_new_tokens == 64:  # the paper has both limits
        free.append("max_new_tokens")
    return found + _changed("CHAIR", settings, Chair(dataset=""), *free)


def benchmark_departures(study: Study, settings: Chair | Pope | Mme) -> list[str]:
    """The ways in which a benchmark may differ whatever the settings."""
    own: Mapping[str, Any] = {"MME": True}
    found = []
    if not isinstance(settings, Mme):
        own = {settings.dataset: getattr(study.datasets[settings.dataset], "path", None)}
    if isinstance(settings, Pope):
        own = {**own, "POPE": settings.path}
        found += _missing("splits", Pope.splits, settings.splits)
    if isinstance(settings, Chair):
        own = {**own, "The synonym list": settings.synonyms}
        found.append("The paper does not say which images it sampled, so these are others.")
    return found + [
        f"{name} is the user's own copy, not verified as the official one."
        for name, path in own.items()
        if path
    ]


def missing_models(study: Study, names: Iterable[str]) -> list[str]:
    return _missing("models", MODELS.values(), [known_model(study, name) for name in names])


def missing_decoders(names: Iterable[str]) -> list[str]:
    return _missing("decoders", CHAIR_S, names)


def decoding_departures(study: Study, decoders: Mapping[str, Decoder]) -> list[str]:
    """What the paper leaves open, and how it was settled here."""
    sampled = [
        f"{name} samples at temperature {temperature:g}"
        for name, decoder in decoders.items()
        if (temperature := getattr(decoder, "temperature", 0))
    ]
    found = [
        f"The paper does not say whether it samples. Here {', '.join(sampled) or 'nothing does'}."
    ]
    for decoder in decoders.values():
        backbone = map_backbone(study, decoder)
        if backbone and study.backbones[backbone].weights == "random":
            found.append(f"{backbone} has random weights.")
        if isinstance(decoder, Halc):
            found.append("HALC finishes a candidate's word before ranking it, and has no spaCy.")
        if isinstance(decoder, Woodpecker):
            found.append(
                f"Woodpecker rewrites with {decoder.rewriter.source} and prompts of our own, "
                "where its paper has GPT-3.5."
            )
    return [*found, *variants(study, decoders).values()]


def _variations(name: str, decoder: Decoder) -> list[str]:
    """How a decoder differs from its paper. The rewriter is ignored, since none is GPT-3.5."""
    if not isinstance(decoder, Detecting):
        return []
    usual = type(decoder)()
    models = ["detector", "tagger", "scorer", "answerer", "claims"]
    found = _changed(name, decoder, usual, *models, "rewriter", "temperature", "draft")
    if getattr(decoder, "draft", None):
        found.append(f"{name} drafts with DoLa, as only its authors' code does.")
    for key in models:
        ours, papers = (getattr(each.parts.get(key), "source", "none") for each in (decoder, usual))
        if ours != papers:
            found.append(f"For {name}, the {key} is {ours}, not {papers}.")
    random = (key for key, part in decoder.parts.items() if part.weights == "random")
    return found + [f"For {name}, the {key} has random weights." for key in random]


def _changed_map(study: Study, name: str, decoder: Guided) -> list[str]:
    method, backbone = study.methods[decoder.method], map_backbone(study, decoder)
    if not (isinstance(method, ObjectDino) and backbone):
        return [f"The maps of {name} are not Object-DINO's."]
    found = discovery_protocol.changed_settings(decoder.method, method.on(backbone))
    if discovery_protocol.known_backbone(study, backbone) != discovery_protocol.DINOV3_B:
        found.append(f"The maps of {name} are from {backbone}, not {discovery_protocol.DINOV3_B}.")
    return found


def _changed(name: str, ours: Any, usual: Any, *free: str) -> list[str]:
    return [
        departure(name, key, getattr(ours, key), getattr(usual, key))
        for key in (field.name for field in fields(ours))
        if key not in free and getattr(ours, key) != getattr(usual, key)
    ]


def _missing(what: str, papers: Iterable[str], ours: Iterable[str | None]) -> list[str]:
    present = set(ours)
    absent = [name for name in papers if name not in present]
    return [f"Missing from the paper's {what}: {', '.join(absent)}."] if absent else []
