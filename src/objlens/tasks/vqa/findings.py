"""Which VQA runs are compared with each other: the models whose heads have the same depth."""

from collections.abc import Iterator
from dataclasses import replace

from objlens.config.study import Study
from objlens.engine.item import Measurement
from objlens.report.contest import Entrant, Measure
from objlens.tasks.shared import datasets
from objlens.tasks.shared.contests import Contest, data, entrant, grouped
from objlens.tasks.vqa import runs as vqa

MEANING = (
    "VQA, or visual question answering, is the share of questions about unseen images that a head "
    "answers rightly, once trained on the model's tokens. T-{0} names a head of depth {0}. {1}"
    "Short training rewards tokens that are quick to learn from, so a longer run may change the "
    "order."
)
BASELINES = {
    "majority": "gives the commonest answer",
    "family-majority": "gives the commonest answer to each kind of question",
    "question-only": "is a head that never sees the image",
}


def contests(study: Study) -> Iterator[Contest]:
    assert study.vqa is not None
    grid = study.vqa

    def named(run: Measurement) -> Entrant:
        depth = run.labels.get("depth")
        own = entrant(study, run, trained=depth is not None)
        if depth is not None and len(grid.depths) > 1:
            own = replace(own, model=f"{own.model} at T-{depth}")
        return replace(own, role="baseline") if run.labels["model"] in grid.baselines else own

    for dataset in grid.datasets:
        for depth in grid.depths:
            runs = vqa.accuracies(study, [c for c in vqa.cells(study, dataset) if c.depth == depth])
            ran = {run.labels["model"] for run in runs}
            said = (f"The baseline '{b}' {does}. " for b, does in BASELINES.items() if b in ran)
            yield Contest(
                "Can questions about objects be answered from the model?",
                data(study, dataset),
                [Measure("accuracy", f"VQA, T-{depth}", MEANING.format(depth, "".join(said)))],
                grouped((named(run), run) for run in runs),
                "vqa.steps.accuracy.per_image",
                lambda model: "" if model in grid.models else "not under vqa.models",
                {"images": datasets.images(study, dataset)["images"]},
            )
