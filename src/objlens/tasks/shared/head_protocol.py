"""What the VQA paper prescribes (its Appendices B and C), and how a study differs from that."""

from collections.abc import Iterator, Sequence

from objlens.config.study import Study
from objlens.config.vqa import COUNTED_BASELINES, LongRun, Training
from objlens.config.vqa_seeds import asked_seeds, seeds
from objlens.tasks.shared import datasets, model_protocol, questions, representations
from objlens.tasks.shared.datasets import is_vqa_v2
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.model_protocol import HUB, TRAINED_SEEDS
from objlens.tasks.shared.setting_words import differences
from objlens.tasks.shared.text_models import text_model

TEXT_MODEL = "hf:google-t5/t5-base"
DEPTHS = (2, 5, 15, 20)
LONG_RUN = LongRun(dataset="multi_dsprites", model="VAE", depth=20, times=5)


def paper_depth(study: Study, dataset: str) -> int:
    """The head that the paper reports on this data set."""
    return 2 if is_vqa_v2(study, dataset) else 15


def other_head(depth: int, wanted: int) -> list[str]:
    return [f"The head is T-{depth}, not T-{wanted}."] * (depth != wanted)


def off_protocol(study: Study, dataset: str, models: Sequence[str], depth: int) -> Iterator[str]:
    """The settings of these runs that differ from the paper's."""
    vqa, real = grid(study), is_vqa_v2(study, dataset)
    wanted = Training()
    if real:
        rate = {15: 5e-5, 20: 1e-5}.get(depth, 1e-4)
        wanted = Training(steps=300_000, batch_size=32, learning_rate=rate)
    yield from questions.off_protocol(study, dataset)
    for model in models:
        if model not in COUNTED_BASELINES:
            yield from differences("vqa", vqa.training(dataset, model, depth), wanted)
        if model in study.models:
            yield from model_protocol.off_protocol(study, dataset, model)
        if representations.is_trained(study, model):
            yield from model_protocol.too_few_seeds(asked_seeds(study, dataset, model, depth))

    name, text = text_model(study, dataset, vqa.text_model)
    if text.weights == "random":
        yield "The text model has random weights."
    if text.source.startswith(HUB) and text.source != TEXT_MODEL:
        yield f"The text model is {name}, not T5-base."


def row_departures(papers: Sequence[str], models: Sequence[str]) -> Iterator[str]:
    """Rows that are missing or added, where the paper shows all of its models."""
    if missing := [model for model in papers if model not in models]:
        yield f"These rows of the paper's are missing: {', '.join(missing)}."
    if added := [model for model in models if model not in papers]:
        yield f"These rows are not the paper's: {', '.join(added)}."


def other_departures(study: Study, dataset: str, model: str, depth: int) -> Iterator[str]:
    """Seeds that are excluded or added, and data or weights that cannot be verified."""
    yield from datasets.departures(study, dataset)
    yield from questions.departures(study, dataset)
    yield from model_protocol.exclusions(study, dataset, model)
    if model in study.models:
        yield from model_protocol.other_departures(study, model)
        usual = TRAINED_SEEDS if representations.is_trained(study, model) else 1
        if (count := len(seeds(study, dataset, model, depth))) > usual:
            kind = "Trained" if usual > 1 else "Frozen"
            yield f"{kind} models have {count} seeds, not {usual}."
    if not study.text_models[grid(study).text_model].source.startswith(HUB):
        yield "The text model comes from a local folder, not verified as the paper's weights."
