"""The page, in the order in which a newcomer reads: what was compared, who won, and the proof."""

from collections.abc import Mapping, Sequence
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
from objlens.report.page.panels import Panels
from objlens.report.page.terms import Terms
from objlens.report.papers import PAPERS
from objlens.report.verdicts import Verdict
from objlens.report.weakness import PART

FINDINGS = "Findings"  # the page draws these plots itself, so their items are only downloads
SCORECARD = "Scorecard"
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
    brief: Sequence[str] = (),
    panels: Sequence[Panels] = (),
) -> str:
    """`files` are those that belong to no item, by what they hold.

    `brief` says in a few sentences how the study departs from the papers.
    """
    named = (item.part for item in items if item.part not in (TABLES, FIGURES))
    parts: dict[str, list[Item]] = {part: [] for part in (PART, PICTURES, *named, TABLES, FIGURES)}
    for item in items:
        parts[item.part].append(item)
    drawn = {f" on {each.data.name}:" for each in verdicts if each.data.generated}
    parts[PICTURES].sort(key=lambda item: any(name in item.title for name in drawn))
    plots = parts.pop(FINDINGS, [])
    shown = [item for part in parts.values() for item in part]
    pictures = {PICTURES: panels} if panels else {}
    return TEMPLATES.get_template("document.html").render(
        study=study,
        subjects=subjects,
        lead=_lead(subjects),
        answer=answer(verdicts),
        groups=findings(verdicts),
        weakness={"sentence": weakness, "part": PART},
        downloads={item.title: item.downloads for item in plots} | dict(files),
        parts={title: part for title, part in parts.items() if part or title in pictures},
        pictures=pictures,
        papers=[each for each in PAPERS.values() if any(each in item.papers for item in shown)],
        brief=brief,
        protocol=dict.fromkeys(line for item in parts.get(SCORECARD, ()) for line in item.protocol),
        baselines={
            s.entrant.name for v in verdicts for s in v.standings if s.entrant.role == "baseline"
        },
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
    models = wording.counted(subjects.models, "models") or "baselines"
    verb = "compares" if len(subjects.models) > 1 else "scores"
    data = wording.counted(subjects.data, "data sets")
    if len(subjects.models) == 1 and len(subjects.methods) > 1:
        methods = "the methods " * (len(subjects.methods) <= wording.NAMED)
        methods += wording.counted(subjects.methods, "methods")
        return f"This report compares {methods}, using {models}, on {data}."
    return f"This report {verb} {models} on {data}."


def _numbered(items: Sequence[Item]) -> dict[str, tuple[int, Item]]:
    """Each folded line's number, and the first item that has it. On paper, later ones cite it."""
    found: dict[str, tuple[int, Item]] = {}
    for item in items:
        for line in (*item.protocol, *item.departures):
            found.setdefault(line, (len(found) + 1, item))
    return found
