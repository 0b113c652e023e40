"""What a drawing function returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    """A table. Its index is not written.

    Attributes:
        notes: What a reader needs to know: the meaning of a column, of an empty cell.
        departures: Departures from the paper that only the results reveal.
        decimals: How floats are rounded.
    """

    data: pd.DataFrame
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    decimals: int = 1


@dataclass(frozen=True)
class Plot:
    """A figure, drawn under the shared style, and the numbers that it shows."""

    figure: "Figure"
    data: pd.DataFrame
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
