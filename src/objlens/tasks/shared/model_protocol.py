"""The paper's representations (its Appendix B.1), and how a study's differ from them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from objlens.config import trained
from objlens.config.models import Cnn, Ldm, Model, MultiCnn, Resnet, VitModel
from objlens.config.scenes import Sprites
from objlens.config.study import Study
from objlens.config.vqa import ExcludedSeed
from objlens.config.vqa_seeds import excluded_seeds, listed_seeds
from objlens.engine.outside import per_plan
from objlens.tasks.shared import datasets, representations
from objlens.tasks.shared.scope import scoped, values
from objlens.tasks.shared.selection import Run
from objlens.tasks.shared.setting_words import changed_settings, differs

HUB = ("hf:", "timm:")
# The paper names architectures, not checkpoints. These fit them.
SOURCES = {
    "ViT-L/14": ("hf:facebook/dinov2-large", "timm:vit_large_patch14_dinov2.lvd142m"),
    "ViT-L/16": ("hf:facebook/vit-mae-large", "timm:vit_large_patch16_224.mae"),
    "ViT-B/32": (
        "hf:openai/clip-vit-base-patch32",
        "timm:vit_base_patch32_clip_quickgelu_224.openai",
    ),
    "ResNet50": (representations.PAPER_RESNET,),
}
# The rows of its tables, in order. A `backbone` here is a key of SOURCES.
MODELS: dict[str, Model] = {
    "DINOv2": VitModel(kind="vit", backbone="ViT-L/14"),
    "MAE": VitModel(kind="vit", backbone="ViT-L/16", class_token=True),
    "CLIP": VitModel(kind="vit", backbone="ViT-B/32", class_token=True),
    "VQ-AE": Ldm(kind="ldm", latent="vq"),
    "KL-AE": Ldm(kind="ldm", latent="kl"),
    "ResNet50": Resnet(kind="resnet", backbone="ResNet50"),
    "CNN": Cnn(kind="cnn"),
    "MultiCNN": MultiCnn(kind="multi_cnn"),
    "SA": trained.Sa(kind="sa"),
    "ResNet SA": trained.ResnetSa(kind="resnet_sa"),
    "MONet": trained.Monet(kind="monet"),
    "SPACE": trained.Space(kind="space"),
    "STEVE": trained.Steve(kind="steve"),
    "DINOSAURv2": trained.Dinosaur(kind="dinosaur", backbone="ViT-L/14"),
    "VAE": trained.Vae(kind="vae"),
}
LEFT_OUT = {"clevrtex": {"MONet"}, "vqa_v2": {"CNN", "MultiCNN", "SA", "MONet", "SPACE", "VAE"}}
TRAINED_SEEDS = 3

# What differs whatever the settings, by kind. docs/trained-models.md gives the reasons.
SLOT_START = (
    "{}'s GRU starts with PyTorch's weights and its slot MLP with Glorot's, which are not in every "
    "case those of its original code."
)
ALWAYS = {
    "sa": [SLOT_START],
    "resnet_sa": [
        SLOT_START,
        "{}'s loss is a mean over pixels, where its original code sums, so its gradients are "
        "clipped less often.",
    ],
    "steve": [SLOT_START],
    "space": [
        "{} has a token for each of its cells (64); the paper's text says 69.",
        "By default {} trains for the 500,000 steps that the paper gives for all models. The "
        "library whose settings the paper takes stops at 200,000.",
    ],
    "dinosaur": [
        "{} trains on stored tokens, taken after the ViT's final norm and never flipped.",
        SLOT_START,
    ],
    "vae": ["{}'s vector is cut into tokens. The paper's three other ways to do so are not here."],
}


def rows(study: Study, dataset: str) -> list[str]:
    """The models that the paper runs on this data set, or on the one it stands in for."""
    parent, entry = datasets.source(study, dataset)
    original = parent if isinstance(entry, Sprites) else getattr(entry, "dataset", entry.kind)
    if datasets.is_vqa_v2(study, dataset):
        original = "vqa_v2"
    return [model for model in MODELS if model not in LEFT_OUT.get(original, ())]


def changed(study: Study, pairs: Iterable[tuple[str, str]]) -> list[str]:
    """The settings of these models that differ from the paper's, each on these data sets."""
    said: dict[str, dict[tuple[str], list[str]]] = {}
    for dataset, model in pairs:
        said.setdefault(model, {})[dataset,] = _changed(study, dataset, model)
    return [line for each in said.values() for line in scoped(each)]


@per_plan
def _changed(study: Study, dataset: str, name: str) -> list[str]:
    return [*_off_protocol(study, dataset, name)]


def seen(study: Study, pairs: Iterable[tuple[str, str]]) -> str:
    """What these models see on these data sets, such as `84 pixels`. Empty if none sees images."""
    sizes = {p: getattr(representations.settings(study, *p), "image_size", None) for p in pairs}
    said = {p: f"{size} pixels" if size else "ready-made tokens" for p, size in sizes.items()}
    return values(said) if any(sizes.values()) else ""


def _off_protocol(study: Study, dataset: str, name: str) -> Iterator[str]:
    """The settings of a model that differ from the paper's on this data set."""
    if representations.labels(study, name).get("weights") == "random":
        yield f"{name} has random weights."
    if name not in MODELS:
        return
    ours: Any = representations.settings(study, dataset, name)
    papers: Any = MODELS[name]
    if ours.kind != papers.kind:
        yield f"{name} is of the kind {ours.kind}, not {papers.kind}."
        return
    if hasattr(ours, "backbone"):
        source, sources = study.backbones[ours.backbone].source, SOURCES[papers.backbone]
        if source.startswith(HUB) and source not in sources:
            yield f"{name} is {'on ' * (ours.kind == 'dinosaur')}{source}, not {sources[0]}."
    if getattr(study.models[name], "crop", None) is False:
        yield f"{name} sees the whole image, without its checkpoint's resize and crop."

    where = representations.domain(study, dataset)
    try:
        usual = papers.on(where)
    except ValueError:
        yield f"{name} is adapted to {where.image_size} px, which the paper's cannot take."
        usual = replace(papers, image_size=128).on(where)
    others = []
    for key, value, wanted in changed_settings(ours, usual):
        if key == "weights":
            continue
        if key == "image_size":
            yield f"{name} sees {value} px, not {wanted}."
        elif key == "class_token":
            yield f"{name} {'keeps' if value else 'drops'} its class token."
        else:
            others.append(differs(key, value, wanted))
    if others:
        yield f"For {name}, {'; '.join(others)}."


def other_departures(study: Study, name: str) -> Iterator[str]:
    """What no setting removes, and weights that cannot be verified."""
    entry = study.models[name]
    if study.precision != "float32":
        yield f"Models run and train in {study.precision}."
    if name not in MODELS:
        return
    yield from (line.format(name) for line in ALWAYS.get(entry.kind, ()))
    if hasattr(entry, "backbone") and not study.backbones[entry.backbone].source.startswith(HUB):
        yield f"{name} comes from a local folder, not verified as the paper's weights."
    if isinstance(entry, Ldm) and entry.path and entry.weights != "random":
        yield f"{name} comes from a local file, not verified as the paper's weights."


def too_few_seeds(seeds: Iterable[int | None]) -> Iterator[str]:
    """The departure of a trained model that has fewer seeds than the paper's three.

    The seeds are those of trained models' runs, with None for a frozen model's run.
    """
    if 0 < (count := len(set(seeds) - {None})) < TRAINED_SEEDS:
        yield f"Trained models have {count} of the {TRAINED_SEEDS} seeds."


def short_of_seeds(study: Study, runs: Sequence[Run]) -> list[str]:
    """`too_few_seeds` for each model on each data set. A seed excluded by name is not missed."""
    said = {}
    for pair in dict.fromkeys(run[:2] for run in runs if run.seed is not None):
        ran = [run.seed for run in runs if run[:2] == pair]
        said[pair] = too_few_seeds([*ran, *(entry.seed for entry in _excluded(study, *pair))])
    return scoped(said)


def exclusions(study: Study, dataset: str, model: str) -> Iterator[str]:
    """The seeds that the user left out, and why."""
    for entry in _excluded(study, dataset, model):
        where, reason = datasets.shown(study, entry.dataset), " ".join(entry.reason.split())
        yield f"Seed {entry.seed} of {model} on {where} is excluded: {reason.rstrip('.')}."


def _excluded(study: Study, dataset: str, model: str) -> list[ExcludedSeed]:
    """The study's `exclude_seeds`, without inherited entries for seeds that it does not run."""
    if not (entries := excluded_seeds(study, dataset, model)):
        return []
    own = [s for part in (study.probes, study.segmentation) if part for s in part.seeds or ()]
    return [entry for entry in entries if entry.seed in (*listed_seeds(study, model), *own)]


def of_runs(study: Study, runs: Sequence[Run]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A drawing's `off_protocol` and `departures`, as far as its data sets and models go."""
    pairs = dict.fromkeys(run[:2] for run in runs)
    found: list[str] = []
    for dataset, model in pairs:
        found += [*datasets.departures(study, dataset), *other_departures(study, model)]
        found += exclusions(study, dataset, model)
        if model not in rows(study, dataset):
            found.append(f"The paper has no {model} on {dataset}.")
    return tuple(changed(study, pairs)), tuple(dict.fromkeys(found))
