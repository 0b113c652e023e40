"""Put a study's findings, tables and figures on one page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from objlens.report.answer import answer
from objlens.report.contest import Subjects
from objlens.report.page.document import render_page
from objlens.report.page.items import carried_files, download, read_item
from objlens.report.verdicts import read_verdicts


def run(
    out: Path,
    *,
    study: str,
    folder: str,
    targets: Sequence[str],
    drawings: Sequence[Path],
    parts: Sequence[str | None],
    measurements: Sequence[Mapping[str, Any]],
    verdicts: Path,
    subjects: Subjects,
) -> None:
    """`measurements` is not read. It makes every run of the study an input of its page."""
    judged = read_verdicts(verdicts)
    if answer(judged):  # its files come with it, in a folder that may have no workflow
        targets, folder = [each.replace(folder, study, 1) for each in targets], study
    carried = carried_files([verdicts, *drawings])
    items = [read_item(*each, carried) for each in zip(targets, drawings, parts, strict=True)]
    differences = download(f"{folder}/differences.csv", verdicts, carried)
    page = render_page(study, subjects, judged, items, differences)
    out.mkdir()
    (out / "item.html").write_text(page, encoding="utf-8")
