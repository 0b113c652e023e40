"""What a study compared, in words: its models, its methods and its data."""

import re
from typing import Any

from objlens.config.backbones import Backbone
from objlens.config.masks import Davis
from objlens.config.own_data import OwnData
from objlens.config.scenes import Sprites
from objlens.config.study import Study
from objlens.engine.task import tasks
from objlens.report.contest import Subjects
from objlens.tasks.shared import contests, datasets, weights

DRAWN = "shapes, which objlens draws itself"
SLOTS = "a model with slots, trained here"
MODELS = {
    "vit": "a vision transformer",
    "resnet": "a convolutional network",
    "encoder": "an image model",
    "features": "features that were computed elsewhere",
    "ldm": "the encoder of a latent diffusion model",
    "cnn": "a small convolutional network, trained with the head",
    "multi_cnn": "small convolutional networks, one for each slot, trained with the head",
    "object_dino_slots": "slots made from the attention of a vision transformer",
    "segment_slots": "slots made from the segments of a vision transformer",
    "ground_truth": "the objects' true properties, as a ceiling",
    "vae": "a variational autoencoder, trained here",
    **dict.fromkeys(("sa", "resnet_sa", "monet", "space", "steve", "dinosaur"), SLOTS),
}
HUBS = {"hf": "Hugging Face", "timm": "the library timm"}
# By the label of their measurements.
BENCHMARKS = {
    "pope-random": "questions on whether a photograph has an object, which may be any",
    "pope-popular": "questions on whether a photograph has a common object",
    "pope-adversarial": "questions on whether a photograph has an object that would suit its scene",
    "mme": "yes-or-no questions on the presence, number, place and colour of objects",
}
# Of discovery methods and of decoders, by kind.
METHODS = {
    "object-dino": "boxes an object from the attention heads that Object-DINO chooses",
    **dict.fromkeys(("objlens", "objlens-2"), "boxes an object by grouping a model's attention"),
    **dict.fromkeys(("lost", "tokencut", "maskcut"), "boxes an object from the likeness of tokens"),
    "dino-seg": "boxes what one attention head looks at",
    "regular": "lets the language model write as it would",
    "dola": "sets the language model's last layer against an early one",
    "halc": "looks again at crops of the image before it names an object",
    "woodpecker": "checks a finished reply with an object detector, and corrects it",
    "guided": "steers each word with a copy of the image in which objects are highlighted",
    "vcd": "contrasts each word with that for a noisy copy of the image",
    "opera": "penalises words that lean on a few earlier words",
    "degf": "checks each word against an image generated from a first reply",
}


def subjects(study: Study) -> Subjects:
    runs = [run.labels for task in tasks() if task.is_in(study) for run in task.measurements(study)]
    models, methods, data = {}, {}, {}
    for labels in runs:
        model = labels.get("model", "")
        model = weights.called(study, model) if labels["task"] == "discovery" else model
        if said := _model(study, model):
            models[model] = said
        name = labels.get("method", "")
        kind = getattr(study.methods.get(name) or study.decoders.get(name), "kind", name)
        if kind in METHODS:
            methods[name] = METHODS[kind]
        label = labels.get("dataset", "")  # it may end in a remark, such as `(stand-in)`
        if (
            name := label if label in study.datasets else label.rpartition(" (")[0]
        ) in study.datasets:
            data[datasets.shown(study, name)] = _data(datasets.source(study, name)[1])
        elif label:
            data[label] = BENCHMARKS.get(label, "a published benchmark")
    return Subjects(models, methods, dict(sorted(data.items(), key=lambda each: DRAWN in each[1])))


def _model(study: Study, name: Any) -> str:
    """Discovery scores a backbone under its own name. A baseline is no model."""
    if entry := study.models.get(name):
        said = MODELS.get(entry.kind, "an image model")
        if backbone := study.backbones.get(getattr(entry, "backbone", "")):
            return f"{said} ({_source(backbone)})"
        return said + " (random weights)" * (getattr(entry, "weights", None) == "random")
    if backbone := study.backbones.get(name):
        return f"{MODELS['vit']} ({_source(backbone)})"
    if backbone := study.language_models.get(name):
        return f"a language model that reads images ({_source(backbone)})"
    return ""


def _source(backbone: Backbone) -> str:
    hub, _, name = backbone.source.partition(":")
    source = f"{name} from {HUBS[hub]}" if hub in HUBS else _last_part(backbone.source)
    return source + ", random weights" * (backbone.weights == "random")


def _data(entry: Any) -> str:
    if isinstance(entry, Sprites):
        return f"scenes of {'camouflaged' if entry.camouflage else 'flat coloured'} {DRAWN}"
    noun = contests.noun(entry)
    if isinstance(entry, OwnData) or (isinstance(entry, Davis) and entry.path):
        return f"{noun}, labelled in {_last_part(str(entry.path))}"
    return f"{noun} of a published data set"


def _last_part(path: str) -> str:
    """The page is mailed, and its reader has no use for the sender's folders."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]
