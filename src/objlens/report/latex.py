"""A table in LaTeX that fits a plain article and needs no package.

Nothing is scaled down. A wide table is laid out as on the page, and a tall one takes several
floats, since LaTeX drops what does not fit a float's page. Widths are in ems, heights in lines.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from matplotlib import font_manager

from objlens.report import fonts
from objlens.report.layout import EMPTY, Block, Cells, Column, blocks

# In points: the text of an article, with a margin for error; and one of two columns.
WIDTH, HEIGHT, COLUMN = 343, 510, 230
# Points; whether an interval stands below its number; and whether a long name breaks at its joints.
# The first of those with the fewest blocks, and then lines, is used.
STYLES = ((9, False, False), (8, False, False), (8, True, False), (8, True, True))
NOTES, LEADING = 8, 1.3  # points, and a line's height in ems
GAP, PHRASE, WORD, NAME = 0.8, 7.5, 9.0, 16.0  # between columns; text before it wraps, or breaks
RULES, SKIP = 25, 2  # points, for a block's rules and the space below; and below a tall row
SMALL = 0.94  # the width of an interval below its number, at 7 points for 8
OPENING = (
    r"\centering\sloppy\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}"
    r"\providecommand{\bottomrule}{\hline}",
    r"\def\objlenslines#1#2#3{\begin{tabular}[#1]{@{}#2@{}}#3\end{tabular}}",
)
ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "≈": r"$\approx$",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "²": "$^2$",
}
# pdflatex reads accented Latin letters, but no Greek ones.
GREEK = {each: unicodedata.name(each).split()[-1] for each in "αβγδεζηθικμνξπρστυφχψω"}
GREEK["λ"] = "LAMBDA"  # which Unicode spells otherwise
ESCAPES |= {letter: f"$\\{name.lower()}$" for letter, name in GREEK.items()}
ESCAPES |= {letter: f"$\\{GREEK[letter.lower()].title()}$" for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}


@dataclass(frozen=True, eq=False)
class Part:
    """Text that stays on one page, and its height in points. `above` is its header and heading."""

    text: str
    height: float
    above: tuple["Part", ...] = ()


def table(
    cells: Cells, title: str, notes: Sequence[str], label: str | None, divide: int | None
) -> str:
    """`divide` rows stand above a rule."""
    layouts = [_Layout(cells, *style) for style in STYLES]
    layouts = [each for each in layouts if len(each.blocks) == min(len(e.blocks) for e in layouts)]
    rows = {e: [part for block in e.blocks for part in e.rows(block, divide)] for e in layouts}
    layout, parts = min(rows.items(), key=lambda e: round(sum(p.height for p in e[1]) / e[0].size))
    # Not in the caption, where LaTeX stops at some 3,000 characters.
    parts += _notes(notes)
    caption = rf"\caption{{{_text(title, WIDTH / 12 / 2)}.}}" + rf"\label{{{label}}}" * bool(label)
    room = HEIGHT - 15 * (1 + len(_lines(f"Table 10: {title}", WIDTH / 12)))
    kind = "table*" if layout.widest * layout.size > COLUMN else "table"
    size = rf"\smallskip{_size(layout.size)}\setlength{{\tabcolsep}}{{{GAP / 2 * layout.size:g}pt}}"
    lines = []
    for number, page in enumerate(_pages(parts, room)):
        lines += [r"\clearpage"] * (number % 10 == 9)  # LaTeX holds back only so many floats
        lines += [rf"\begin{{{kind}}}", *OPENING]
        lines += [r"Table~\thetable, continued.\par" if number else caption, size]
        lines += [*_closed(page), rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


def comments(lines: Sequence[str]) -> str:
    return "".join(f"% {' '.join(line.split())}\n" for line in lines)


class _Layout:
    def __init__(self, cells: Cells, size: int, stacked: bool, tight: bool) -> None:
        self.tight = tight
        self.size, self.stacked, self.room = size, stacked, WIDTH / size + GAP
        self.whole = cache(self._whole)
        self.blocks = blocks(cells, self.least, self.room)

    @property
    def widest(self) -> float:
        return max(sum(self.widths(block)) + GAP * len(block.columns) for block in self.blocks)

    def _whole(self, column: Column) -> float:
        """Its width with no cell wrapped."""
        lines = (self.lines(column, row) for row in range(len(column.cells)))
        found = [
            max(_ems(first), *(SMALL * _ems(each) for each in rest), 0) for first, *rest in lines
        ]
        bold = (1.2 * found[row] for row in column.bold)
        return max(min(_longest([column.name], True), WORD), *found, *bold, 1)

    def lines(self, column: Column, row: int) -> list[str]:
        value, interval = column.lines[row]
        if self.stacked and interval:
            return [value, interval.strip("()")]
        return [column.cells[row] or EMPTY * column.numeric]

    def least(self, column: Column) -> float:
        wrapped = max(PHRASE, min(_longest(column.cells, self.tight), NAME))
        whole = self.whole(column)
        return GAP + (whole if column.numeric else min(whole, wrapped))

    def widths(self, block: Block) -> list[float]:
        """Columns of text share the spare room, the one that needs least first."""
        found = [self.least(column) - GAP for column in block.columns]
        lacks = [self.whole(c) - width for c, width in zip(block.columns, found, strict=True)]
        spare = max(self.room - sum(found) - GAP * len(found), 0)
        needy = sorted((at for at, lack in enumerate(lacks) if lack > 0.01), key=lacks.__getitem__)
        for done, at in enumerate(needy):
            found[at] += (given := min(lacks[at], spare / (len(needy) - done)))
            spare -= given
        return found

    def rows(self, block: Block, divide: int | None) -> Iterator[Part]:
        widths, line = self.widths(block), self.size * LEADING
        columns, kinds, names = [], "", []
        for at, (column, width) in enumerate(zip(block.columns, widths, strict=True)):
            columns.append((column, width, wraps := self.whole(column) > width + 0.01))
            side = "r" if at >= block.names and column.numeric else "l"
            kinds += f"p{{{width * self.size:.1f}pt}}" if wraps else side
            names.append((side, _lines(column.name, width)))
        header = " & ".join(_stack(*each) for each in names)
        opening = f"\\begin{{tabular}}{{@{{}}{kinds}@{{}}}}\n\\toprule\n{header} \\\\\n\\midrule"
        frame = Part(opening, line * max(len(lines) for _, lines in names) + RULES)
        end = r" \tabularnewline" if columns[-1][2] else r" \\"
        for heading, rows in block.groups:
            # Italics are wider.
            lines = _lines(heading, (sum(widths) + GAP * (len(widths) - 1)) / 1.1)
            span = (
                rf"\multicolumn{{{len(widths)}}}{{@{{}}l@{{}}}}{{\itshape {_stack('l', lines)}}} \\"
            )
            above = (frame, Part(span, len(lines) * line, (frame,))) if lines else (frame,)
            below = next((row for row in rows if divide and row >= divide), None)
            for row in rows:
                cells, heights = zip(*(self.cell(*each, row) for each in columns), strict=True)
                rule = r"\midrule " * (row == below != rows[0])
                skip = SKIP if max(heights) > 1 else 0
                text = rule + " & ".join(cells) + end + f"[{skip}pt]" * bool(skip)
                yield Part(text, max(heights) * line + skip, above)

    def cell(self, column: Column, width: float, wraps: bool, row: int) -> tuple[str, int]:
        """With its number of lines."""
        first, *rest = self.lines(column, row)
        if wraps:
            return rf"\raggedright {_text(first, width)}", max(len(_lines(first, width)), 1)
        text = rf"\textbf{{{_escaped(first)}}}" if row in column.bold else _escaped(first)
        if rest:
            return rf"\objlenslines{{t}}{{r}}{{{text}\\{_size(7)} {_escaped(rest[0])}}}", 2
        return text, 1


def _notes(notes: Sequence[str]) -> Iterator[Part]:
    """In paragraphs of half a page at most, which end where a note does if they can."""
    ems, most = WIDTH / NOTES, int(HEIGHT / 2 / NOTES / LEADING)
    paragraphs: list[str] = []
    for lines in (_lines(note, ems) for note in notes):
        for text in (" ".join(lines[at : at + most]) for at in range(0, len(lines), most)):
            if paragraphs and len(_lines(longer := f"{paragraphs[-1]} {text}", ems)) <= most:
                paragraphs[-1] = longer
            else:
                paragraphs.append(text)
    for text in paragraphs:
        height = len(_lines(text, ems)) * NOTES * LEADING
        yield Part(rf"{{{_size(NOTES)}\raggedright {_text(text, ems / 2)}\par}}", height)


def _pages(parts: Sequence[Part], room: float) -> list[list[Part]]:
    """A page repeats what stands above its first row."""
    pages: list[list[Part]] = [[]]
    for part in parts:
        new = [*(each for each in part.above if each not in pages[-1]), part]
        if pages[-1] and sum(each.height for each in (*pages[-1], *new)) > room:
            pages.append([*part.above, part])
        else:
            pages[-1] += new
    return pages


def _closed(parts: Sequence[Part]) -> Iterator[str]:
    for part, after in pairwise([*parts, Part("", 0)]):
        yield part.text
        if part.above and part.above[0] not in after.above:
            yield from (r"\bottomrule", r"\end{tabular}\par\medskip")


def _size(points: int) -> str:
    return rf"\fontsize{{{points}}}{{{points * LEADING - 0.2:g}}}\selectfont"


def _stack(side: str, lines: Sequence[str]) -> str:
    text = r"\\".join(map(_escaped, lines))
    return rf"\objlenslines{{b}}{{{side}}}{{{text}}}" if len(lines) > 1 else text


def _text(text: str, ems: float) -> str:
    """A word that is wider than `ems` may break."""
    words = (map(_escaped, fonts.pieces(word, ems, _ems)) for word in text.split())
    return " ".join(r"\allowbreak{}".join(each) for each in words)


def _escaped(text: str) -> str:
    text = "".join(ESCAPES.get(each, each) for each in text).replace("--", "-{}-")
    return re.sub(r"(?<!\S)'(?=\w)", "`", text)


def _lines(text: str, ems: float) -> list[str]:
    return fonts.lines_of(text, ems + 0.01, _ems)


def _longest(texts: Sequence[str], tight: bool) -> float:
    """The longest word, or part of one between its joints."""
    words = {word for text in texts for word in text.split()}
    parts = (part for word in words for part in fonts.JOINTS.split(word)) if tight else words
    return max(map(_ems, parts), default=0)


def _ems(text: str) -> float:
    return sum(map(_advance, text))


@cache
def _advance(character: str) -> float:
    """In Computer Modern at 8 points, which is 6% wider for its size than at 10."""
    if character.isascii() and (character.isalnum() or character in " .,:;()/-+=%'"):
        font = font_manager.get_font(font_manager.findfont("cmr10"))
        font.set_size(100, 72)
        return 1.07 * font.load_char(ord(character)).linearHoriAdvance / 2**16 / 100
    return 0.45 if character == "_" else 0.85 if character.isascii() or character == "±" else 1.1
