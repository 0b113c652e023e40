"""Which models' probes are compared with each other. Each model's baseline is its own floor."""

from collections.abc import Iterator

from objlens.config.study import Study
from objlens.report.contest import Measure
from objlens.tasks.probes import runs as probes
from objlens.tasks.shared.contests import Contest, data, entrant, grouped, unless_among

MEANING = (
    "A probe is a small network that is trained to predict each object's properties from the "
    "model's tokens. Its baseline, or floor, is the same probe on features shuffled between "
    "images. That rises with the number of tokens, so a lead counts only beyond the baseline's "
    "lead."
)
MEASURES = (
    Measure("accuracy/(.+)", "Probe, {} accuracy", MEANING, net=True),
    Measure("r2/(.+)", "Probe, {} R²", MEANING, net=True),
)


def contests(study: Study) -> Iterator[Contest]:
    every = probes.runs_of(study)
    for dataset in dict.fromkeys(run.dataset for run in every):
        runs = [probes.scores(study, run) for run in every if run.dataset == dataset]
        entrants = grouped((entrant(study, run, trained=True), run) for run in runs)
        for own, seeds in list(entrants.items()):
            if own.role == "model":
                floor = {"role": "baseline", "trained": True, "of": own.model, "prefix": "floor/"}
                entrants[entrant(study, seeds[0], "{}, shuffled", **floor)] = seeds
        yield Contest(
            "Does the model hold each object's properties?",
            data(study, dataset),
            MEASURES,
            entrants,
            absence=unless_among(probes.measurements(study), "not under probes.models"),
        )
