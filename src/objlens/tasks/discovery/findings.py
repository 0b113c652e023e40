"""Which models, methods and baselines the report compares on CorLoc."""

from collections.abc import Iterator
from dataclasses import replace

from objlens.config.models import VitModel
from objlens.config.study import Study
from objlens.engine.item import Measurement
from objlens.report.contest import Entrant, Measure
from objlens.tasks.discovery import items
from objlens.tasks.shared import weights
from objlens.tasks.shared.contests import Contest, data, entrant, grouped, unless_among
from objlens.tasks.shared.gallery_items import model_name

QUESTION = "Can objects be found in the model?"
HITS = "discovery.steps.corloc.per_image"
MEANING = (
    "CorLoc is the share of images in which one predicted box lands on an object, overlapping it "
    "by at least half of their union. The baselines are fixed boxes that ignore the image. "
    "These methods read a ViT's attention, and favour the backbones they were tuned on."
)


def contests(study: Study) -> Iterator[Contest]:
    """On each data set, methods on backbones."""
    every = items.corloc(study).measurements
    for dataset in dict.fromkeys(run.labels["dataset"] for run in every):
        runs = [run for run in every if run.labels["dataset"] == dataset]
        if any("model" in run.labels for run in runs):
            yield _contest(study, dataset, runs)


def _contest(study: Study, dataset: str, every: list[Measurement]) -> Contest:
    runs = [run for run in every if "model" in run.labels]
    fixed = {run.labels["method"]: run for run in every if "model" not in run.labels}
    methods = [*dict.fromkeys(run.labels["method"] for run in runs)]

    def named(run: Measurement) -> Entrant:
        method, backbone = run.labels["method"], run.labels["model"]
        suits = backbone in getattr(study.methods[method], "tested", ())
        remark = "" if suits else "method untested on this backbone"
        full = entrant(study, run, f"{method} on {{}}", remark=remark, role="model")
        name = model_name(run, weights.called(study, backbone))
        return replace(full, name=f"{method} on {name}" if len(methods) > 1 else name)

    def absence(model: str) -> str:
        entry = study.models[model]
        if not isinstance(entry, VitModel):
            return "needs a ViT's attention heads"
        return unless_among(runs, "not under discovery.backbones")(entry.backbone)

    entrants = grouped((named(run), run) for run in runs)
    entrants |= {Entrant(name, name, "baseline"): [run] for name, run in fixed.items()}
    title = f"CorLoc, {methods[0]}" if len(methods) == 1 else "CorLoc, from attention"
    measure = Measure(
        "corloc", title, MEANING, fault=("degenerate", "found nothing in most images")
    )
    return Contest(QUESTION, data(study, dataset), [measure], entrants, HITS, absence)
