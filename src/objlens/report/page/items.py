"""A stored table or figure, as the page shows it and as it hands it out."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Any

from objlens.report.gallery import address, read_gallery
from objlens.report.page.tables import Block, read_blocks
from objlens.report.papers import Paper, called

PICTURES, TABLES, FIGURES = "What the models see", "Tables", "Figures"
# The bytes of files that a page carries, the smallest first. With more it could not be mailed.
ROOM = 2_500_000
FORMS = {
    ".pdf": ("PDF", "application/pdf"),
    ".csv": ("CSV", "text/csv"),
    ".tex": ("LaTeX", "application/x-tex"),
    ".md": ("Markdown", "text/markdown"),
}


@dataclass(frozen=True)
class Download:
    """`address` embeds the file that `command` makes. It is empty if the page has no room.

    A comparison's files come with its page, and have no command.
    """

    name: str
    form: str
    address: str
    command: str


@dataclass(frozen=True)
class Chart:
    """A vector picture, and its size in points."""

    address: str
    width: float
    height: float


@dataclass(frozen=True)
class Item:
    """It has `blocks` of a table, or else a `chart`, a `gallery` or both.

    Attributes:
        versions: Those of objlens that computed its results.
    """

    id: str
    part: str
    title: str
    notes: Sequence[str]
    papers: Sequence[Paper]
    departures: Sequence[str]
    versions: set[str]
    downloads: Sequence[Download]
    blocks: Sequence[Block]
    chart: Chart | None
    gallery: Sequence[dict[str, Any]] | None

    @property
    def departs_from(self) -> str:
        return called(self.papers)

    @property
    def words(self) -> list[str]:
        """The text, besides its notes, in which a reader may meet a new term."""
        strips = self.gallery or ()
        titles = [each["title"] for strip in strips for each in (strip, *strip["cards"])]
        return [self.title, *titles, *(word for block in self.blocks for word in block.words)]


def carried_files(folders: Iterable[Path]) -> set[Path]:
    """Those of these stored folders' files that the page has room for."""
    files = (folder / f"item{suffix}" for folder in folders for suffix in FORMS)
    sizes = sorted((file.stat().st_size, file) for file in files if file.exists())
    totals = accumulate(size for size, _ in sizes)
    return {file for (_, file), total in zip(sizes, totals, strict=True) if total <= ROOM}


def read_item(target: str, folder: Path, part: str | None, carried: Collection[Path]) -> Item:
    """`target`, such as `results/table13.csv`, is published from the stored `folder`."""
    about = json.loads((folder / "item.json").read_bytes())
    papers = [Paper(**each) for each in about["papers"]]
    named = papers[0].named_in if len(papers) == 1 else str
    gallery, blocks = read_gallery(folder), read_blocks(folder)
    stem = PurePosixPath(target).with_suffix("")
    forms = (suffix for suffix in FORMS if (folder / f"item{suffix}").exists())
    return Item(
        id="-".join(["item", *stem.parts[1:]]),
        part=PICTURES if gallery is not None else part or (TABLES if blocks else FIGURES),
        title=about["title"],
        notes=[*map(named, about["notes"])],
        papers=papers,
        departures=[*map(named, about["departures"])],
        versions={run["versions"]["objlens"] for run in about["runs"].values() if run},
        downloads=[download(f"{stem}{suffix}", folder, carried) for suffix in forms],
        blocks=blocks,
        chart=_chart(folder / "item.svg"),
        gallery=gallery,
    )


def download(target: str, folder: Path, carried: Collection[Path]) -> Download:
    path = PurePosixPath(target)
    file, (form, media) = folder / f"item{path.suffix}", FORMS[path.suffix]
    content = address(media, file.read_bytes()) if file in carried else ""
    command = shlex.join(["snakemake", target]) if path.parts[0] == "results" else ""
    return Download(path.name, form, content, command)


def _chart(file: Path) -> Chart | None:
    if not file.exists():
        return None
    content = file.read_bytes()
    width, height = map(float, re.findall(rb'viewBox="0 0 (\S+) (\S+)"', content)[0])
    return Chart(address("image/svg+xml", content), width, height)
