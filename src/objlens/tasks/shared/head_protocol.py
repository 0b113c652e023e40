"""What the VQA paper prescribes (its Appendices B and C), and how a study differs from that."""

from collections.abc import Iterator, Sequence

from objlens.config.study import Study
from objlens.config.vqa import COUNTED_BASELINES, LongRun, Training
from objlens.config.vqa_seeds import asked_seeds, seeds
from objlens.engine.outside import per_plan
from objlens.tasks.shared import datasets, model_protocol, questions, representations
from objlens.tasks.shared.datasets import is_vqa_v2
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.model_protocol import HUB, TRAINED_SEEDS
from objlens.tasks.shared.scope import scoped, values
from objlens.tasks.shared.setting_words import called, differences, show
from objlens.tasks.shared.text_models import text_model

Cell = tuple[str, str, int]  # a data set, a model or baseline, and a depth

TEXT_MODEL = "hf:google-t5/t5-base"
DEPTHS = (2, 5, 15, 20)
LONG_RUN = LongRun(dataset="multi_dsprites", model="VAE", depth=20, times=5)


def paper_depth(study: Study, dataset: str) -> int:
    """The head that the paper reports on this data set."""
    return 2 if is_vqa_v2(study, dataset) else 15


def other_head(depth: int, wanted: int) -> list[str]:
    return [f"The head is T-{depth}, not T-{wanted}."] * (depth != wanted)


def paper_training(study: Study, dataset: str, depth: int) -> Training:
    if not is_vqa_v2(study, dataset):
        return Training()
    rate = {15: 5e-5, 20: 1e-5}.get(depth, 1e-4)
    return Training(steps=300_000, batch_size=32, learning_rate=rate)


def off_protocol(study: Study, cells: Sequence[Cell]) -> list[str]:
    """The settings of these runs that differ from the paper's."""
    trained = (cell for cell in cells if representations.is_trained(study, cell[1]))
    return [
        *scoped({cell[:1]: questions.off_protocol(study, cell[0]) for cell in cells}),
        *scoped({cell: _of_head(study, *cell) for cell in _heads(cells)}),
        *model_protocol.changed(study, (cell[:2] for cell in cells if cell[1] in study.models)),
        *scoped({c: model_protocol.too_few_seeds(asked_seeds(study, *c)) for c in trained}),
    ]


def _heads(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell[1] not in COUNTED_BASELINES]


@per_plan
def _of_head(study: Study, dataset: str, model: str, depth: int) -> list[str]:
    training = grid(study).training(dataset, model, depth)
    found = differences("vqa", training, paper_training(study, dataset, depth))
    name, text = text_model(study, dataset, grid(study).text_model)
    if text.weights == "random":
        found.append("The text model has random weights.")
    if text.source.startswith(HUB) and text.source != TEXT_MODEL:
        found.append(f"The text model is {name}, not T5-base.")
    return found


def row_departures(papers: Sequence[str], models: Sequence[str]) -> Iterator[str]:
    """Rows that are missing or added, where the paper shows all of its models."""
    if missing := [model for model in papers if model not in models]:
        yield f"These rows of the paper's are missing: {', '.join(missing)}."
    if added := [model for model in models if model not in papers]:
        yield f"These rows are not the paper's: {', '.join(added)}."


def other_departures(study: Study, cells: Sequence[Cell]) -> Iterator[str]:
    """Seeds that are excluded or added, and data or weights that cannot be verified."""
    names = dict.fromkeys(cell[0] for cell in cells)
    yield from (line for name in names for line in datasets.departures(study, name))
    yield from scoped({(name,): questions.departures(study, name) for name in names})
    yield from _exclusions(study, cells)
    for model in dict.fromkeys(cell[1] for cell in cells if cell[1] in study.models):
        yield from model_protocol.other_departures(study, model)
    for kind, usual in (("Frozen", 1), ("Trained", TRAINED_SEEDS)):
        models = {m for m in study.models if representations.is_trained(study, m) == (usual > 1)}
        counts = {cell: len(seeds(study, *cell)) for cell in cells if cell[1] in models}
        line = f"{kind} models have {{}} seeds, not {usual}."
        yield from scoped({c: [line.format(n)] * (n > usual) for c, n in counts.items()})
    if not study.text_models[grid(study).text_model].source.startswith(HUB):
        yield "The text model comes from a local folder, not verified as the paper's weights."


def _exclusions(study: Study, cells: Sequence[Cell]) -> Iterator[str]:
    for pair in dict.fromkeys(cell[:2] for cell in cells):
        yield from model_protocol.exclusions(study, *pair)


def protocol(study: Study, cells: Sequence[Cell]) -> Iterator[str]:
    """How these runs are made, with no word of the paper."""
    vqa = grid(study)
    if seen := model_protocol.seen(study, (c[:2] for c in cells if c[1] in study.models)):
        yield f"For VQA, the input is {seen}."
    if not (heads := {cell: vqa.training(*cell) for cell in _heads(cells)}):
        return
    steps = values({cell: f"{each.steps:,} steps" for cell, each in heads.items()})
    counts = values({cell: str(len(seeds(study, *cell))) for cell in heads})
    yield f"The VQA head trains for {steps}. Its number of seeds is {counts}."
    yield from _exclusions(study, cells)
    if datasets.follows_a_paper(study):  # the departures say the rest
        return
    others = (key for key in vars(Training()) if key != "steps")
    said = [
        f"the {called(key)} is {values({c: show(getattr(t, key)) for c, t in heads.items()})}"
        for key in others
        if any(getattr(each, key) for each in heads.values())
    ]
    yield f"For that head, {'; '.join(said)}."
    texts = {c[:1]: text_model(study, c[0], vqa.text_model) for c in heads}
    names = {k: n + " (random weights)" * (t.weights == "random") for k, (n, t) in texts.items()}
    yield f"It reads its questions through {values(names)}."
    yield from scoped({key: questions.protocol(study, *key) for key in texts})
