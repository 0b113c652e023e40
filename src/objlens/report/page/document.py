"""The page, in the order in which a newcomer reads: what was compared, who won, and the proof."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path

import jinja2

import objlens
from objlens.report import wording
from objlens.report.answer import answer
from objlens.report.contest import Subjects
from objlens.report.page.downloads import Download
from objlens.report.page.findings import findings
from objlens.report.page.items import FIGURES, PICTURES, TABLES, Item
from objlens.report.page.terms import Terms
from objlens.report.papers import PAPERS, Paper
from objlens.report.verdicts import Verdict
from objlens.report.weakness import PART

FINDINGS = "Findings"  # the page draws these plots itself, so their items are only downloads
SCORECARD = "Scorecard"
NAMED = 4  # models or data sets in a sentence. More are counted
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(
    study: str,
    subjects: Subjects,
    verdicts: Sequence[Verdict],
    items: Sequence[Item],
    files: Mapping[str, Sequence[Download]],
    weakness: str = "",
) -> str:
    """`files` are those that belong to no item, by what they hold."""
    named = (item.part for item in items if item.part not in (TABLES, FIGURES))
    parts: dict[str, list[Item]] = {part: [] for part in (PART, PICTURES, *named, TABLES, FIGURES)}
    for item in items:
        parts[item.part].append(item)
    drawn = {f" on {each.data.name}:" for each in verdicts if each.data.generated}
    parts[PICTURES].sort(key=lambda item: any(name in item.title for name in drawn))
    plots = parts.pop(FINDINGS, [])
    shown = [item for part in parts.values() for item in part]
    return TEMPLATES.get_template("document.html").render(
        study=study,
        subjects=subjects,
        lead=_lead(subjects),
        answer=answer(verdicts),
        groups=findings(verdicts),
        weakness={"sentence": weakness, "part": PART},
        downloads={item.title: item.downloads for item in plots} | dict(files),
        parts={title: part for title, part in parts.items() if part},
        papers=PAPERS.values(),
        departures=_departures(shown),
        numbered=_numbered(shown),
        terms=Terms(subjects.methods),
        aside=Terms({}),
        said={verdict.meaning for verdict in verdicts}
        | {wording.RULE, wording.GENERATED, wording.PHOTOGRAPHS, weakness},
        rule=wording.RULE,
        today=f"{date.today().day} {date.today():%B %Y}",
        version=objlens.__version__,
        computed_by=sorted({version for item in items for version in item.versions}),
    )


def _lead(subjects: Subjects) -> str:
    models = _listed(subjects.models, "models") or "baselines"
    verb = "compares" if len(subjects.models) > 1 else "scores"
    data = _listed(subjects.data, "data sets")
    if len(subjects.models) == 1 and len(subjects.methods) > 1:
        methods = "the methods " * (len(subjects.methods) <= NAMED)
        methods += _listed(subjects.methods, "methods")
        return f"This report compares {methods}, using {models}, on {data}."
    return f"This report {verb} {models} on {data}."


def _listed(names: Collection[str], plural: str) -> str:
    return f"{len(names)} {plural}" if len(names) > NAMED else wording.listed(names)


def _numbered(items: Sequence[Item]) -> dict[str, tuple[int, Item]]:
    """Each departure's number, and the first item that has it. On paper, later ones cite it."""
    found: dict[str, tuple[int, Item]] = {}
    for item in items:
        for line in item.departures:
            found.setdefault(line, (len(found) + 1, item))
    return found


def _departures(items: Sequence[Item]) -> dict[Paper, dict[str, list[Item]]]:
    """For each paper followed, each departure with its items. The scorecard repeats theirs."""
    found: dict[Paper, dict[str, list[Item]]] = {}
    for item in (each for each in items if len(each.papers) == 1 and each.part != SCORECARD):
        lines = found.setdefault(item.papers[0], {})
        for line in item.departures:
            lines.setdefault(line, []).append(item)
    return found
