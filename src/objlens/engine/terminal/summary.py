"""What is printed when a run has made its targets."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from objlens.engine.artifact import Artifact
from objlens.engine.targets import Plan
from objlens.report import wording
from objlens.report.answer import answer
from objlens.report.terminal import answered, scores, wrapped
from objlens.report.verdicts import read_verdicts
from objlens.report.weakness import SPLITS, read_weakness

# A longer scorecard is left to the report, and more findings than these are summed up.
MOST_LINES, MOST_FINDINGS, MOST_FILES = 22, 6, 5
DEPARTURES = "The report lists every departure from the papers, under its table or figure."


def summary(plan: Plan, targets: Sequence[str]) -> Iterator[str]:
    """The findings of each report, the other files that were asked for, and each report's path."""
    pages = {target: plan.target(target) for target in targets if target.endswith(".html")}
    for page in pages.values():
        yield from findings(page)
    files = [target for target in targets if target not in pages]
    for target in files[:MOST_FILES]:
        about = Path(target).with_suffix(".json").name
        more = f" {about} lists its departures from the paper." * _departs([plan.target(target)])
        yield wrapped(f"{target} is up to date.{more}")
    if len(files) > MOST_FILES:
        yield f"So are {len(files) - MOST_FILES} more files."
    for target, page in pages.items():
        yield from report_lines(target, page)


def report_lines(target: str, page: Artifact) -> Iterator[str]:
    if _departs(page.arguments["drawings"]):
        yield from map(wrapped, [*page.arguments["brief"], DEPARTURES])
    yield f"The report: {target}"


def _departs(drawings: Sequence[Artifact]) -> bool:
    files = (each.path / "item.json" for each in drawings)
    return any(json.loads(file.read_bytes())["departures"] for file in files if file.exists())


def findings(page: Artifact) -> Iterator[str]:
    folder = page.arguments["verdicts"].path
    verdicts = [each for each in read_verdicts(folder) if each.ranking] if folder.exists() else []
    if not verdicts:
        return
    if own := answer(verdicts):
        yield answered(own, verdicts)
    elif len((whole := scores(verdicts)).splitlines()) <= MOST_LINES:
        yield whole
    elif len(verdicts) <= MOST_FINDINGS:
        yield from (wrapped(wording.sentence(each)) for each in verdicts)
    else:
        for data, group in wording.by_data(verdicts).items():
            yield wrapped(f"On {data.noun} of {data.name}, {wording.summary(group)}")
    splits = (each.path for each in page.arguments["drawings"] if each.name == SPLITS)
    if weakness := read_weakness(splits):
        yield from ("", wrapped(weakness))
    yield ""
