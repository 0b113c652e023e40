"""What is printed when a run has made its targets."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from objlens.engine.artifact import Artifact
from objlens.engine.targets import Plan
from objlens.report import wording
from objlens.report.answer import answer
from objlens.report.terminal import answered, scores, wrapped
from objlens.report.verdicts import read_verdicts
from objlens.report.weakness import SPLITS, read_weakness

# A longer scorecard is left to the report, and so are the findings beyond these.
MOST_LINES, MOST_FINDINGS, MOST_FILES = 22, 4, 5


def summary(plan: Plan, targets: Sequence[str]) -> Iterator[str]:
    """The findings of each report, the other files that were asked for, and each report's path."""
    pages = {target: plan.target(target) for target in targets if target.endswith(".html")}
    for page in pages.values():
        yield from findings(page)
    files = [target for target in targets if target not in pages]
    for target in files[:MOST_FILES]:
        count = departures([plan.target(target)])
        about = Path(target).with_suffix(".json").name
        yield wrapped(f"{target} is up to date. {_departs(count, 'It', about)}".strip())
    if len(files) > MOST_FILES:
        yield f"So are {len(files) - MOST_FILES} more files."
    for target, page in pages.items():
        yield from report_lines(target, page)


def report_lines(target: str, page: Artifact) -> Iterator[str]:
    if count := departures(page.arguments["drawings"]):
        yield _departs(count, "The study", "the report")
    yield f"The report: {target}"


def departures(drawings: Sequence[Artifact]) -> int:
    files = (each.path / "item.json" for each in drawings)
    about = (json.loads(file.read_bytes()) for file in files if file.exists())
    return len({line for each in about for line in each["departures"]})


def _departs(count: int, subject: str, where: str) -> str:
    ways = f"{count} way{'s' * (count > 1)}"
    return f"{subject} departs from the papers in {ways}, which {where} lists." if count else ""


def findings(page: Artifact) -> Iterator[str]:
    folder = page.arguments["verdicts"].path
    verdicts = [each for each in read_verdicts(folder) if each.ranking] if folder.exists() else []
    if not verdicts:
        return
    if own := answer(verdicts):
        yield answered(own, verdicts)
    elif len((whole := scores(verdicts)).splitlines()) <= MOST_LINES:
        yield whole
    else:
        first = {each.question: each for each in reversed(verdicts)}
        shown = [each for each in verdicts if first[each.question] is each][-MOST_FINDINGS:]
        yield from (wrapped(wording.sentence(each)) for each in shown)
        if more := len(verdicts) - len(shown):
            yield textwrap.fill(f"The report has {more} more finding{'s' * (more > 1)}.")
    splits = (each.path for each in page.arguments["drawings"] if each.name == SPLITS)
    if weakness := read_weakness(splits):
        yield from ("", wrapped(weakness))
    yield ""
