"""What the VQA paper prescribes (its Appendices B and C), and how a study differs from that."""

from collections.abc import Iterator, Sequence

from objlens.config.datasets import VqaV2
from objlens.config.questions import QuestionSettings
from objlens.config.study import Study
from objlens.config.vqa import Training
from objlens.plan import datasets
from objlens.plan.artifact import describe
from objlens.plan.vqa import grid

MODELS = (
    *("DINOv2", "MAE", "CLIP", "VQ-AE", "KL-AE", "ResNet50", "CNN", "MultiCNN"),
    *("SA", "ResNet SA", "MONet", "SPACE", "STEVE", "DINOSAURv2", "VAE"),
)
NOT_ON_VQA_V2 = {"CNN", "MultiCNN", "SA", "MONet", "SPACE", "VAE"}
# The paper names architectures, not checkpoints. These fit; each has whether it keeps CLS.
VITS = {
    "DINOv2": ("hf:facebook/dinov2-large", "timm:vit_large_patch14_dinov2.lvd142m", False),
    "MAE": ("hf:facebook/vit-mae-large", "timm:vit_large_patch16_224.mae", True),
    "CLIP": (
        "hf:openai/clip-vit-base-patch32",
        "timm:vit_base_patch32_clip_quickgelu_224.openai",
        True,
    ),
}
TEXT_MODEL = "hf:google-t5/t5-base"
HUB = ("hf:", "timm:")


def is_vqa_v2(study: Study, dataset: str) -> bool:
    return isinstance(datasets.source(study, dataset)[1], VqaV2)


def paper_depth(study: Study, dataset: str) -> int:
    """The head that the paper reports on this data set."""
    return 2 if is_vqa_v2(study, dataset) else 15


def off_protocol(study: Study, dataset: str, models: Sequence[str], depth: int) -> Iterator[str]:
    """The settings of these runs that differ from the paper's."""
    vqa, real = grid(study), is_vqa_v2(study, dataset)
    wanted = Training()
    if real:
        rate = {15: 5e-5, 20: 1e-5}.get(depth, 1e-4)
        wanted = Training(steps=300_000, batch_size=32, learning_rate=rate)
    else:
        yield from _differences("questions", study.questions, QuestionSettings())
    for model in models:
        if model != "majority":
            yield from _differences("vqa", vqa.training(dataset, model, depth), wanted)
        if model in VITS:
            yield from _vit_differences(study, model)

    text = study.text_models[vqa.text_model]
    if text.weights == "random":
        yield "The text model has random weights."
    if text.source.startswith(HUB) and text.source != TEXT_MODEL:
        yield f"The text model is {vqa.text_model}, not T5-base."


def other_departures(study: Study, dataset: str, models: Sequence[str]) -> Iterator[str]:
    """Rows that are missing or added, and data or weights that cannot be verified."""
    yield from datasets.departures(study, dataset)
    left_out = NOT_ON_VQA_V2 if is_vqa_v2(study, dataset) else set()
    if datasets.source(study, dataset)[1].kind == "clevrtex":
        left_out = {"MONet"}
    rows = [model for model in MODELS if model not in left_out]
    if missing := [model for model in rows if model not in models]:
        yield f"These rows of the paper's are missing: {', '.join(missing)}."
    if added := [model for model in models if model in study.models and model not in rows]:
        yield f"These rows are not the paper's: {', '.join(added)}."

    used = {"The text model": study.text_models[grid(study).text_model]}
    used |= {name: study.backbones[study.models[name].backbone] for name in rows if name in models}
    for name, weights in used.items():
        if not weights.source.startswith(HUB):
            yield f"{name} comes from a local folder, not verified as the paper's weights."


def _differences(section: str, ours: object, papers: object) -> Iterator[str]:
    usual = describe(papers)
    for key, value in describe(ours).items():
        if value != usual[key]:
            yield f"{section}.{key} is {_show(value)}, not {_show(usual[key])}."


def _show(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"[{', '.join(value)}]" if isinstance(value, list) else f"{value:,}"


def _vit_differences(study: Study, name: str) -> Iterator[str]:
    model, (*sources, class_token) = study.models[name], VITS[name]
    backbone = study.backbones[model.backbone]
    if backbone.weights == "random":
        yield f"{name} has random weights."
    if backbone.source.startswith(HUB) and backbone.source not in sources:
        yield f"{name} is {backbone.source}, not {sources[0]}."
    if model.image_size != 224:
        yield f"{name} sees {model.image_size} px, not 224."
    if model.class_token != class_token:
        yield f"{name} {'keeps' if model.class_token else 'drops'} its class token."
