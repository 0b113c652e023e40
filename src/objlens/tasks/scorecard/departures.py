"""The scorecard's protocol and departures, gathered from the tables of its scores."""

from dataclasses import replace

from objlens.config.study import Study
from objlens.engine.item import Drawing
from objlens.engine.task import tasks
from objlens.report.papers import PAPERS
from objlens.tasks.scorecard.verdicts import compared
from objlens.tasks.shared.datasets import follows_a_paper
from objlens.tasks.shared.weights import assumptions

# By section: what readers call its scores, and the table that holds them all.
TABLES = {
    "discovery": ("CorLoc", "object_dino/corloc"),
    "probes": ("Probes", "probes"),
    "vqa": ("VQA", "accuracy"),
}


def with_departures(study: Study, base: Drawing) -> Drawing:
    """Each line starts with the scores that it bears on. Their protocols come too."""
    scores: dict[str, list[str]] = {}
    papers, protocol = [], [*assumptions(study, compared(study))]
    protocol += [f"Models run in {study.precision}."] * (study.precision != "float32")
    for task in tasks():
        if task.section in TABLES and task.paper and task.is_in(study):
            name, item = TABLES[task.section]
            table = next(each for each in task.items if each.name == item).plan(study)
            protocol += table.protocol
            papers.append(task.paper)
            for line in dict.fromkeys([*table.off_protocol, *table.departures]):
                scores.setdefault(PAPERS[task.paper].named_in(line), []).append(name)
    base = replace(base, protocol=tuple(dict.fromkeys(protocol)))
    if not follows_a_paper(study):
        return base
    lines = sorted(scores, key=scores.__getitem__)
    departures = tuple(_prefixed(line, " and ".join(scores[line])) for line in lines)
    return replace(base, departures=departures, papers=tuple(dict.fromkeys(papers)))


def _prefixed(line: str, scores: str) -> str:
    return line if line.lower().startswith(f"for the {scores.lower()}") else f"{scores}: {line}"
