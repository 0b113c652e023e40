"""A table that fits a given width: by default, that of the page on a sheet of A4.

One that is too wide first gives up its leading columns of names, which become headings between the
rows. If that is not enough, it is cut into blocks of columns that each repeat the rows' names.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

EMPTY = "n/a"
CELLS = "cells.json"  # a table as the page shows it
# In characters: a block at most; the gap between columns; a phrase before it wraps; and a word
# before it may break.
WIDTH, GAP, PHRASE, WORD = 102, 2, 16, 22
SMALL = 0.8  # the width of an interval's characters, which are smaller and often narrow
MOST_NAMES = 5  # columns
NUMBER = re.compile(r"(-?\d[\d.]*) ?(± \S+|\(\S+ to \S+\))?")


class Cells(NamedTuple):
    """A table as text. `bold` holds the row and column of those cells."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    bold: Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class Column:
    """`bold` holds the rows of those cells."""

    name: str
    cells: Sequence[str]
    bold: Collection[int]

    @cached_property
    def numeric(self) -> bool:
        return all(NUMBER.fullmatch(cell) for cell in self.cells if cell)

    @property
    def breaks(self) -> bool:
        return _longest_word([self.name, *self.cells]) > WORD

    @cached_property
    def lines(self) -> list[tuple[str, str]]:
        """Each cell, and the interval that stands below it, if it is a number with one."""
        if not self.numeric:
            return [(cell, "") for cell in self.cells]
        return [(value, rest) for value, _, rest in (cell.partition(" ") for cell in self.cells)]

    @property
    def width(self) -> int:
        whole = max((max(len(a), round(SMALL * len(b))) for a, b in self.lines), default=0)
        word = min(_longest_word([self.name, *self.cells]), WORD)
        return GAP + max(word, whole if self.numeric else min(whole, PHRASE))


@dataclass(frozen=True)
class Block:
    """`headings` and then the first `names` columns say what a row is."""

    headings: Sequence[Column]
    columns: Sequence[Column]
    names: int

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @cached_property
    def rows(self) -> list[int]:
        """Those that have more than a name."""
        values = self.columns[self.names :] or self.columns
        return [row for row in range(len(values[0].cells)) if any(c.cells[row] for c in values)]

    @property
    def groups(self) -> list[tuple[str, list[int]]]:
        """Each heading, with its rows."""

        def heading(row: int) -> str:
            return " · ".join(f"{c.name}: {c.cells[row]}" for c in self.headings if c.cells[row])

        return [(text, [*rows]) for text, rows in groupby(self.rows, heading)]

    @property
    def words(self) -> list[str]:
        every = [*self.headings, *self.columns]
        texts = (cell for column in every if not column.numeric for cell in column.cells)
        return [*(column.name for column in every), *dict.fromkeys(texts)]


def read_blocks(folder: Path) -> list[Block]:
    """Empty unless the folder holds a table."""
    if not (folder / CELLS).exists():
        return []
    return blocks(Cells(**json.loads((folder / CELLS).read_bytes())), lambda c: c.width, WIDTH)


def blocks(table: Cells, width: Callable[[Column], float], room: float) -> list[Block]:
    """Columns without a value are left out."""
    every = [
        Column(
            name,
            ["" if row[at] == EMPTY else row[at] for row in table.rows],
            {row for row, column in table.bold if column == at},
        )
        for at, name in enumerate(table.header)
    ]
    columns = [column for column in every if any(column.cells)] or every
    count = min(next((at for at, c in enumerate(columns) if at and c.numeric), 1), MOST_NAMES)
    # A number, such as a layer's, is a name too if the rows are alike without it.
    more = range(count, min(len(columns), MOST_NAMES + 1))
    count = next((n for n in more if _tell_apart(columns[:n])), count)
    widths = {column: width(column) for column in columns}

    def layout(headings: int) -> list[Block]:
        """Of the cuts into the fewest blocks, the most even of those that need the fewest rows."""
        names = columns[headings:count]
        left = room - sum(map(widths.__getitem__, names))
        cuts = (_cut(columns[count:], widths, limit) for limit in (*range(int(left)), left))
        found = [[Block(columns[:headings], [*names, *p], len(names)) for p in c] for c in cuts]
        fewest = (each for each in found if len(each) == len(found[-1]))
        return min(fewest, key=lambda each: sum(len(block.rows) for block in each))

    def faults(each: list[Block]) -> tuple[bool, bool, int]:
        """A heading for every row is worse than a further block, but better than not fitting."""
        widest = max(sum(map(widths.__getitem__, block.columns)) for block in each)
        return widest > room, len(each[0].groups) > 1 + len(each[0].rows) / 2, len(each)

    return min(map(layout, range(count)), key=faults)


def _tell_apart(columns: Sequence[Column]) -> bool:
    return len({*zip(*(each.cells for each in columns), strict=True)}) == len(columns[0].cells)


def _cut(
    columns: Sequence[Column], widths: Mapping[Column, float], limit: float
) -> list[list[Column]]:
    parts: list[list[Column]] = [[]]
    for column in columns:
        if parts[-1] and sum(widths[each] for each in (*parts[-1], column)) > limit:
            parts.append([])
        parts[-1].append(column)
    return parts


def _longest_word(texts: Sequence[str]) -> int:
    return max((len(word) for text in texts for word in text.split()), default=0)
