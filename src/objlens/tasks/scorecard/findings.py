"""What the quick scores mean, and which models and baselines are compared in them."""

from collections.abc import Iterator

from objlens.config.errors import InputError
from objlens.config.masks import Davis
from objlens.config.scores import REFERENCE_IMAGES
from objlens.config.study import Study
from objlens.engine.item import Measurement
from objlens.report.contest import Entrant, Measure
from objlens.tasks.scorecard.runs import every, section
from objlens.tasks.shared.contests import Contest, data, entrant, grouped, unless_among

# The baselines that every model shares, as `objlens.scores.models` names them and as readers do.
BASELINES = {"tiles": "fixed tiles", "position": "position alone", "colour": "colour alone"}
MEASURES = {
    measure.metric: measure
    for measure in (
        Measure(
            "binding",
            "Binding",
            "Binding is the chance that two places on one object look more alike to the model than "
            "a place on the object and one off it, at the same distance. Chance is 50.",
            fewest=REFERENCE_IMAGES,
        ),
        Measure(
            "mbo_i",
            "Instance mBO",
            "Each image is cut into a few segments, by the model's own masks or by grouping its "
            "tokens. Instance mBO is each object's best overlap with a segment, as a share of "
            "their union.",
        ),
        Measure(
            "mbo_c",
            "Class mBO",
            "Class mBO is the best overlap with a segment once all objects of a class are joined.",
        ),
        Measure(
            "miou",
            "Matched mIoU",
            "Matched mIoU is the mean overlap when no two objects may share a segment.",
        ),
        Measure(
            "fg_ari",
            "Foreground ARI",
            "Foreground ARI says how well the segments group the objects' pixels as the true masks "
            "do. A perfect grouping scores 100, and a random one 0.",
        ),
        Measure(
            "corloc",
            "CorLoc",
            "CorLoc is the share of images in which one box, found in the model's tokens, lands on "
            "an object, overlapping it by at least half of their union.",
        ),
        Measure(
            "knn_miou",
            "Nearest-neighbour mIoU",
            "Nearest-neighbour mIoU labels each token as the most alike tokens of other images "
            "are labelled, and is the mean overlap with the true pixels of each class.",
        ),
        Measure(
            "linear_miou",
            "Linear mIoU",
            "Linear mIoU labels each token by a linear classifier that was fitted to other images, "
            "and is the mean overlap with the true pixels of each class.",
        ),
        Measure(
            "j_and_f",
            "J&F",
            "J&F carries the masks of a video's first frame onward, from token to alike token. It "
            "is the mean of their overlap with the true masks (J) and of the match of their "
            "outlines (F).",
        ),
        Measure("j", "J", "J is the overlap of the carried masks with the true ones."),
        Measure("f", "F", "F is the match of the carried masks' outlines with the true ones."),
    )
}


def contests(study: Study) -> Iterator[Contest]:
    for model in BASELINES.keys() & section(study).models:
        raise InputError(f"scorecard.models: '{model}' is the name of a baseline. Rename it.")
    for runs in every(study):
        scores = [run for model in runs.section.models for run in runs.scores(model)]
        entrants: dict[Entrant, list[Measurement]] = grouped(
            (entrant(study, run, trained="seed" in run.labels), run) for run in scores
        )
        videos = isinstance(runs.data["data"], Davis)
        for method, name in (BASELINES | ({"tiles": "first mask"} if videos else {})).items():
            entrants[Entrant(method, name, "baseline", prefix=f"{method}/")] = [runs.baselines()]
        for model in runs.section.models:
            if untrained := runs.untrained(model):
                name = f"{model}, untrained"
                entrants[Entrant(name, name, "baseline", of=model)] = [untrained]
        yield Contest(
            "Does the model see objects, with no further training?",
            data(study, runs.dataset),
            [*MEASURES.values()],
            entrants,
            absence=unless_among(scores, "not under scorecard.models"),
        )
