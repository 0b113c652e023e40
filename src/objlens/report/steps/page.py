"""Put a study's findings, tables and figures on one page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from objlens.report.answer import answer
from objlens.report.contest import Subjects
from objlens.report.page.document import render_page
from objlens.report.page.downloads import Offer
from objlens.report.page.items import read_item
from objlens.report.page.panels import of_report
from objlens.report.verdicts import read_verdicts
from objlens.report.weakness import read_weakness


def run(
    out: Path,
    *,
    study: str,
    folder: str,
    targets: Sequence[str],
    drawings: Sequence[Path],
    parts: Sequence[str | None],
    measured: Path,
    verdicts: Path,
    subjects: Subjects,
    brief: Sequence[str] = (),
    pictured: Sequence[Mapping[str, Any]] = (),
) -> None:
    judged = read_verdicts(verdicts)
    # A comparison's files come with its page, in a folder that may have no workflow.
    offer = Offer(folder, [verdicts, measured, *drawings], commands=not answer(judged))
    items = [read_item(*each, offer) for each in zip(targets, drawings, parts, strict=True)]
    files = {
        "Every gap": [offer.download(f"{folder}/differences.csv", verdicts)],
        "Every number": [offer.download(f"{folder}/measurements.csv", measured)],
    }
    panels = [of_report(judged, **each) for each in pictured]
    page = render_page(
        study, subjects, judged, items, files, read_weakness(drawings), brief, panels
    )
    out.mkdir()
    (out / "item.html").write_text(page, encoding="utf-8")
