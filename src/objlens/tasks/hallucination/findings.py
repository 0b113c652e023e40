"""The comparisons made on CHAIR and POPE: between the decoders of one language model."""

from collections.abc import Iterator
from dataclasses import replace

from objlens.config.hallucination import REFERENCE
from objlens.config.study import Study
from objlens.engine.item import Measurement
from objlens.report.contest import Data, Measure
from objlens.tasks.hallucination import items
from objlens.tasks.hallucination.paper import variants
from objlens.tasks.shared.contests import Contest, entrant, grouped

MEASURES = {
    "chair": Measure(
        "chair_s",
        "CHAIR_S",
        "CHAIR_S is the share of captions that name an object which their image lacks, so lower is "
        "better. The baseline is regular decoding.",
        lowest=True,
    ),
    "pope": Measure(
        "accuracy",
        "POPE",
        "POPE is the share of right answers to yes-or-no questions on whether an object is in the "
        "image. The baseline is regular decoding.",
    ),
}


def contests(study: Study) -> Iterator[Contest]:
    for benchmark, table in {"chair": items.chair, "pope": items.pope}.items():
        if getattr(study.hallucination, benchmark) is None:
            continue
        drawing, measure = table(study), MEASURES[benchmark]
        if drawing.arguments["reference"]:
            measure = replace(measure, metric=REFERENCE + measure.metric)
        groups: dict[tuple[str, str], list[Measurement]] = {}
        for run in drawing.measurements:
            groups.setdefault((run.labels["model"], run.labels["dataset"]), []).append(run)
        for (_, dataset), runs in groups.items():
            entrants = []
            for run in runs:
                decoder = run.labels["method"]
                role = "baseline" if decoder == drawing.arguments["baseline"] else "model"
                full = entrant(study, run, f"{decoder} on {{}}", role=role)
                remark = _remark(study, decoder) or full.remark
                entrants.append((replace(full, name=f"{decoder} decoding", remark=remark), run))
            yield Contest(
                "Can a language model be kept from naming objects that are not there?",
                Data(dataset),
                [replace(measure, title=f"{measure.title}, {entrant(study, runs[0]).name}")],
                grouped(entrants),
                f"hallucination.steps.{benchmark}.per_image",
            )


def _remark(study: Study, decoder: str) -> str:
    if not (note := variants(study, {decoder} & study.decoders.keys()).get(decoder)):
        return ""
    flattered = ", flattered by a detector that learned COCO's labels" * ("DETR" in note)
    return f"a variant of its paper's method{flattered}"
