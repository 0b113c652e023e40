"""What a drawing function returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from objlens.report.gallery import Strip


@dataclass(frozen=True)
class Table:
    """A table. Its index is not written.

    Attributes:
        notes: What a reader needs to know: the meaning of a column, of an empty cell.
        departures: Departures from the paper that only the results reveal.
        protocol: How its scores were taken, as far as only the results reveal that.
        decimals: How floats are rounded.
        bold: The row and column of each cell that is set in bold.
        label: Its label in LaTeX.
        divide: How many rows stand above a rule in LaTeX.
        on_page: What the page and LaTeX show, where `data` is laid out for programs.
    """

    data: pd.DataFrame
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    decimals: int = 1
    bold: tuple[tuple[int, int], ...] = ()
    label: str | None = None
    divide: int | None = None
    on_page: pd.DataFrame | None = None
    protocol: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rows:
    """Data for programs, written only as CSV and never rounded.

    Attributes:
        beside: Writes further files into the stored folder, for other drawings to read.
    """

    data: pd.DataFrame
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    beside: Callable[[Path], None] = lambda folder: None


@dataclass(frozen=True)
class Plot:
    """A figure, drawn under the shared style, and the numbers that it shows.

    Attributes:
        gallery: For a figure of single images, the same as pictures and text. The page shows this.
    """

    figure: "Figure"
    data: pd.DataFrame
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    gallery: "Sequence[Strip] | None" = None
