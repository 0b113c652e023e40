"""Who meets whom in segmentation. The baselines are fixed tiles, and each model before training."""

from collections.abc import Iterator
from dataclasses import replace

from objlens.config.study import Study
from objlens.report.contest import Measure
from objlens.tasks.segmentation import runs as segmentation
from objlens.tasks.shared.contests import Contest, data, entrant, grouped

ARI = Measure(
    "ari",
    "Foreground ARI",
    "Foreground ARI says how well a model's slots group the objects' pixels as the true masks do. "
    "A perfect grouping scores 100, and a random one 0.",
)
SC = Measure(
    "sc",
    "Segmentation covering",
    "Segmentation covering, or SC, is each object's best overlap with one slot's mask, weighted by "
    "its area. A mask that takes in much of the background scores low.",
)


def contests(study: Study) -> Iterator[Contest]:
    assert study.segmentation is not None
    every = segmentation.runs_of(study)
    for dataset in dict.fromkeys(run.dataset for run in every):
        models, baselines = [], []
        for run in (run for run in every if run.dataset == dataset):
            scores, trained = segmentation.scores(study, run), run.seed is not None
            models.append((entrant(study, scores, trained=trained), scores))
            if trained and study.segmentation.untrained:
                before = entrant(study, scores, "{}, untrained", role="baseline")
                untrained = segmentation.scores(study, run, untrained=True)
                baselines.append((replace(before, of=run.model), untrained))
        for fixed in segmentation.tiles(study, dataset):
            baselines.append((entrant(study, fixed, role="baseline"), fixed))
        yield Contest(
            "Do the model's slots separate the objects?",
            data(study, dataset),
            [ARI, SC],
            grouped([*models, *baselines]),
            "segmentation.steps.segmentation.per_image",
        )
