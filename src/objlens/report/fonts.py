"""Users' text in a figure, in scripts that matplotlib's own font lacks."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress

from matplotlib import font_manager, ft2font, rcParams
from matplotlib.figure import Figure
from matplotlib.text import Text

JOINTS = re.compile(r"(?<=\w[-_/:=])(?=\w)|(?<=[.,])(?=[A-Za-z])")
MISSING = "[no\N{NO-BREAK SPACE}font]"
NOTE = (
    f"{MISSING}: no font on this machine has that text's characters. The figure's .csv holds the "
    "text; install the Noto fonts to have it drawn."
)


class Fonts:
    """The usual font, then whichever installed ones have the other characters of `texts`.

    Attributes:
        families: For matplotlib's `family`, which takes each character from the first that has it.
        missing: The characters that none has.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self.families = list(rcParams["font.family"])
        drawn = {each for text in texts for each in text if each.isprintable()}
        usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
        self.missing = _lacking(usual, drawn)
        # Not matplotlib's list of fonts, which does not learn of those installed since.
        files = sorted(font_manager.findSystemFonts()) if self.missing else []
        for file in sorted(files, key=lambda file: "sans" not in file.lower()):
            with suppress(OSError, RuntimeError):  # a file that FreeType cannot read
                self._offer(file)

    def shown(self, text: str) -> str:
        """The text, or a word in its place if it would be drawn as boxes."""
        return MISSING if self.missing & set(text) else text

    def _offer(self, file: str) -> None:
        if not self.missing:
            return
        font = ft2font.FT2Font(file)
        # The Last Resort font has a box for every character.
        usable = font.scalable and "lastresort" not in font.family_name.lower().replace(" ", "")
        if usable and (left := _lacking(font, self.missing)) != self.missing:
            font_manager.fontManager.addfont(file)
            self.families.append(font_manager.ttfFontProperty(font).name)
            self.missing = left


def fit_fonts(figure: Figure) -> tuple[str, ...]:
    """Give a finished figure's texts fonts that have their characters. Returns its notes."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    fonts = Fonts(text.get_text() for text in texts)
    for text in texts:
        text.set(text=fonts.shown(text.get_text()), family=fonts.families)
    return font_notes(figure)


def font_notes(figure: Figure) -> tuple[str, ...]:
    """What to say under a figure, if some text had to be left out."""
    return (NOTE,) if any(MISSING in text.get_text() for text in figure.findobj(Text)) else ()


def wrapped(text: str, columns: int, lines: int = 99) -> str:
    """A Chinese or Japanese character takes two columns, and needs no space."""

    def width(part: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in part)

    rows = lines_of(text, columns, width)
    return "\n".join(rows[:lines]) + "…" * (len(rows) > lines)


def lines_of(text: str, room: float, width: Callable[[str], float]) -> list[str]:
    rows: list[str] = []
    for word in re.findall(r"\S+", text, re.ASCII):  # a no-break space holds
        for at, piece in enumerate(pieces(word, room, width)):
            if rows and width(longer := rows[-1] + " " * (not at) + piece) <= room:
                rows[-1] = longer
            else:
                rows.append(piece)
    return rows


def pieces(word: str, room: float, width: Callable[[str], float]) -> list[str]:
    """A word that fits stays whole. Another breaks at its joints, and elsewhere only if it must."""
    if width(word) <= room:
        return [word]
    return [
        each for part in JOINTS.split(word) for each in ([part] if width(part) <= room else part)
    ]


def _lacking(font: ft2font.FT2Font, characters: set[str]) -> set[str]:
    return {each for each in characters if not font.get_char_index(ord(each))}
