"""The file forms of tables and figures. In each, users' text stays text."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from tabulate import tabulate

from objlens.report import latex
from objlens.report.gallery import write_gallery
from objlens.report.layout import CELLS, EMPTY, Cells
from objlens.report.output import Plot, Table
from objlens.report.papers import Paper, called
from objlens.report.wording import listed

PRINTED = 1200  # characters of notes and departures. With more, LaTeX has the latter as comments
PAGE_COLUMNS, PAGE_LINES = 110, 60  # of the text that follows a figure in its PDF
FOLDS = {(" ±",): "{} ± {}", (" low", " high"): "{} ({} to {})", ("_low", "_high"): "{} ({} to {})"}
FORMULA = tuple("=+-@\t\r")  # how text starts that a spreadsheet would run


def write_csv(path: Path, data: pd.DataFrame, decimals: int | None = None) -> None:
    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell

    text = data.select_dtypes(exclude=["number", "bool"]).columns
    data = data.assign(**{name: data[name].map(inert) for name in text}).rename(columns=inert)
    float_format = None if decimals is None else f"%.{decimals}f"
    data.to_csv(path, index=False, float_format=float_format, lineterminator="\n")


def write_table(
    stem: Path, table: Table, title: str, departures: Sequence[str], papers: Sequence[Paper] = ()
) -> None:
    """Write `.csv`, the page's cells, and `.md` and `.tex` with the notes and departures."""
    write_csv(stem.with_suffix(".csv"), table.data, table.decimals)
    data = table.data if table.on_page is None else table.on_page
    shown = Cells(*_cells(data, table.decimals), table.bold)
    stem.with_name(CELLS).write_text(json.dumps(shown._asdict()), encoding="utf-8")

    numeric = {str(name) for name in table.data.select_dtypes(["number", "bool"])}
    header, rows = _cells(table.data, table.decimals)
    align = ["right" if name in numeric else "left" for name in header]
    remarks = [*table.notes, *(paper.citation for paper in papers)]
    remarks += [f"Departs from {called(papers)}: {departure}" for departure in departures]

    cells = [[_markdown(cell) for cell in row] for row in rows]
    for row, column in table.bold:
        cells[row][column] = f"**{cells[row][column]}**"
    grid = tabulate(
        cells,
        [_markdown(name) for name in header],
        "pipe",
        colalign=align,
        disable_numparse=True,
    )
    bullets = "".join(f"\n- {_markdown(remark)}" for remark in remarks)
    markdown = f"**{_markdown(title)}**\n\n{grid}\n{bullets}".rstrip() + "\n"
    stem.with_suffix(".md").write_text(markdown, encoding="utf-8")

    notes, hidden = [*table.notes], remarks[len(table.notes) :]
    authors = listed([paper.authors for paper in papers]) or "the paper"
    # LaTeX puts its own number first.
    title = re.sub(r"\b(Table \d+)\. (.*)", lambda m: f"{m[2]} (after {m[1]} of {authors})", title)
    if departures:
        notes.append(f"These runs depart from the protocol of {authors}.")
    if sum(map(len, (*notes, *departures))) <= PRINTED:
        notes, hidden = [*notes, *departures], [paper.citation for paper in papers]
    text = latex.table(shown, title, notes, table.label, table.divide) + latex.comments(hidden)
    stem.with_suffix(".tex").write_text(text, encoding="utf-8")


def _cells(data: pd.DataFrame, decimals: int) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, as text.

    The columns `NAME ±`, or `NAME low` and `NAME high`, move into the cells of NAME. Only the
    `.csv` keeps them apart.
    """
    header = [str(name) for name in data.columns]
    rows = [[_cell(cell, decimals) for cell in row] for row in data.itertuples(index=False)]
    folds = {
        at: (form, [header.index(name + ending) for ending in endings])
        for at, name in enumerate(header)
        for endings, form in FOLDS.items()
        if all(name + ending in header for ending in endings)
    }
    gone = {at for _, columns in folds.values() for at in columns}
    kept = [at for at in range(len(header)) if at not in gone]

    def cell(row: list[str], at: int) -> str:
        form, columns = folds.get(at, ("{}", []))
        ends = [row[column] for column in columns]
        return row[at] if {"", EMPTY} & {*ends} else form.format(row[at], *ends)

    return [header[at] for at in kept], [[cell(row, at) for at in kept] for row in rows]


def write_plot(
    stem: Path, plot: Plot, departures: Sequence[str] = (), papers: Sequence[Paper] = ()
) -> None:
    """Write `.pdf`, `.png` and `.csv`, and what the page shows: an `.svg`, or a gallery.

    The PDF's first page is the figure, which is the page that LaTeX includes. Its notes and
    departures follow. None holds a date, so that equal figures are equal files.
    """
    remarks = [*plot.notes, *(f"Departs from {called(papers)}: {line}" for line in departures)]
    with PdfPages(stem.with_suffix(".pdf"), metadata={"CreationDate": None}) as pdf:
        for page in (plot.figure, *(_text_pages(remarks) if departures else ())):
            pdf.savefig(page)
    write_csv(stem.with_suffix(".csv"), plot.data)
    if plot.gallery is not None:
        write_gallery(stem.parent, plot.gallery)
    # The other forms keep that layout, since finding it takes longer than drawing. Hinting
    # would make their text wider than the PDF's.
    with rc_context({"figure.constrained_layout.use": False, "text.hinting": "no_hinting"}):
        plot.figure.set_layout_engine(None)
        plot.figure.savefig(stem.with_suffix(".png"))
        if plot.gallery is None:
            plot.figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})


def _text_pages(paragraphs: Sequence[str]) -> Iterator[Figure]:
    lines = [
        line
        for paragraph in paragraphs
        for line in textwrap.wrap(paragraph, PAGE_COLUMNS, subsequent_indent="    ")
    ]
    for start in range(0, len(lines), PAGE_LINES):
        shown = lines[start : start + PAGE_LINES]
        page = Figure(figsize=(7.2, 0.4 + 0.15 * len(shown)))
        page.set_layout_engine("none")
        page.text(0.03, 0.5, "\n".join(shown), size=7.5, va="center", parse_math=False)
        yield page


def _cell(value: Any, decimals: int) -> str:
    if pd.isna(value):
        return EMPTY
    return f"{value:.{decimals}f}" if isinstance(value, float) else " ".join(str(value).split())


def _markdown(text: str) -> str:
    # An underscore within a word is plain text already.
    return re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
