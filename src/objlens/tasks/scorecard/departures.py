"""The scorecard's departures from the papers, gathered from the tables of its scores."""

from collections.abc import Iterator
from dataclasses import replace

from objlens.config.study import Study
from objlens.engine.item import Drawing
from objlens.engine.task import tasks
from objlens.report.papers import PAPERS
from objlens.tasks.shared.weights import assumptions

# By section: what readers call its scores, and the table that holds them all.
TABLES = {
    "discovery": ("CorLoc", "object_dino/corloc"),
    "probes": ("Probes", "probes"),
    "vqa": ("VQA", "accuracy"),
}
QUICK = "Scores with no training"
NEITHER = "Neither paper has them. The notes give each one's protocol."


def with_departures(study: Study, base: Drawing, quick: bool = True) -> Drawing:
    """Each line starts with the scores that it bears on. `quick` adds those of neither paper."""
    own = [NEITHER, *quick_method(study)] if quick and study.scorecard else []
    scores: dict[str, list[str]] = {line: [QUICK] for line in own}
    papers = [*PAPERS] if own else []
    for task in tasks():
        if task.section in TABLES and task.paper and task.is_in(study):
            name, item = TABLES[task.section]
            table = next(each for each in task.items if each.name == item).plan(study)
            papers.append(task.paper)
            for line in dict.fromkeys([*table.off_protocol, *table.departures]):
                scores.setdefault(PAPERS[task.paper].named_in(line), []).append(name)
    lines = sorted(scores, key=scores.__getitem__)
    departures = tuple(_prefixed(line, " and ".join(scores[line])) for line in lines)
    return replace(base, departures=departures, papers=tuple(dict.fromkeys(papers)))


def _prefixed(line: str, scores: str) -> str:
    return line if line.lower().startswith(f"for the {scores.lower()}") else f"{scores}: {line}"


def quick_method(study: Study) -> Iterator[str]:
    """What was assumed or set for the scores that need no training. See `protocols` too."""
    if (section := study.scorecard) is None:
        return
    yield from assumptions(study, section.models)
    if section.segments:
        yield f"Each map is cut into {section.segments} segments."
    if section.protocol != "spot":
        yield "Crowds and overlaps follow DINOSAUR's rules, not SPOT's."
    if section.images:
        yield f"Only {section.images:,} images of each data set are scored, at most."
    if not section.crop:
        yield "Whole images are squeezed, where published mask scores take the centre square."
