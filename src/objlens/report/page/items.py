"""A stored table or figure, as the page shows it and as it hands it out."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from objlens.report.gallery import address, read_gallery
from objlens.report.layout import Block, read_blocks
from objlens.report.page.downloads import Download, Offer
from objlens.report.papers import Paper, called

PICTURES, TABLES, FIGURES = "What the models see", "Tables", "Figures"


@dataclass(frozen=True)
class Chart:
    """A vector picture, and its size in points."""

    address: str
    width: float
    height: float


@dataclass(frozen=True)
class Item:
    """It has `blocks` of a table, a `chart` or a `gallery`.

    Attributes:
        versions: Those of objlens that computed its results.
    """

    id: str
    part: str
    title: str
    notes: Sequence[str]
    papers: Sequence[Paper]
    protocol: Sequence[str]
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


def read_item(target: str, folder: Path, part: str | None, offer: Offer) -> Item:
    """`target`, such as `results/table13.csv`, is published from the stored `folder`."""
    about = json.loads((folder / "item.json").read_bytes())
    papers = [Paper(**each) for each in about["papers"]]
    named = papers[0].named_in if len(papers) == 1 else str
    protocol = about.get("protocol", ())
    gallery, blocks = read_gallery(folder), read_blocks(folder)
    return Item(
        id=f"item-{Path(offer.name(target)).stem}",
        part=PICTURES if gallery is not None else part or (TABLES if blocks else FIGURES),
        title=about["title"],
        notes=[named(each) for each in about["notes"] if each not in protocol],
        papers=papers,
        protocol=protocol,
        departures=[*map(named, about["departures"])],
        versions={run["versions"]["objlens"] for run in about["runs"].values() if run},
        downloads=offer.every_form(target, folder),
        blocks=blocks,
        chart=_chart(folder / "item.svg"),
        gallery=gallery,
    )


def _chart(file: Path) -> Chart | None:
    if not file.exists():
        return None
    content = file.read_bytes()
    width, height = map(float, re.findall(rb'viewBox="0 0 (\S+) (\S+)"', content)[0])
    return Chart(address("image/svg+xml", content), width, height)
