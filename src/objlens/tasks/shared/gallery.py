"""Rows of hits and misses on example images. A task says what each is, and how it reads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from objlens.datasets.imageset import ImageSet
from objlens.report.fonts import Fonts, font_notes, wrapped
from objlens.report.gallery import Card, Strip, Tone, encoded
from objlens.report.output import Plot
from objlens.store import hdf5

EACH = 3  # hits in a row, and as many misses
PANEL = 1.5  # inches
TONES: dict[bool, Tone] = {True: "right", False: "wrong"}
COLOURS = {"right": "#0072b2", "wrong": "#d55e00"}
CHOICE = (
    f"Each row has the first {EACH} hits and the first {EACH} misses in a small seeded sample of "
    "the test images, or as many as there were, so it says nothing of how common either is."
)

Runs = Sequence[Mapping[str, Any]]
# It has the image's `row`, and whether it is a `hit`.
Example = dict[str, Any]


def gallery(
    runs: Runs,
    examples: Callable[[Mapping[str, Any], list[int]], Iterable[Example]],
    describe: Callable[[Example, Sequence[int]], Card],
    text_height: float,
) -> Plot:
    """A row for each run, which has a `name` and the stored `images` and `pictures`.

    Args:
        examples: Those of a run, on the images in these rows.
        describe: An example's words and boxes, given its image's width and height.
        text_height: The inches that those words need in the PDF.
    """
    figure = Figure(figsize=(2 * EACH * PANEL, len(runs) * (PANEL + text_height + 0.25)))
    shown: list[Example] = []
    strips = []
    for run, line in zip(runs, figure.subfigures(len(runs), squeeze=False)[:, 0], strict=True):
        fonts = Fonts([run["name"]])
        name = fonts.shown(run["name"])
        line.suptitle(name, x=0.005, ha="left", size=9, weight="bold", family=fonts.families)
        panels = line.subplots(1, 2 * EACH)
        for axes in panels:
            axes.set(xticks=[], yticks=[], frame_on=False, anchor="N")
        names, cards = ImageSet(run["images"]), []
        with hdf5.read(run["pictures"], "pictures") as pictures:
            for place, example in _chosen(list(examples(run, sorted(map(int, pictures))))).items():
                stored, file = pictures[str(example["row"])], names.name(example["row"])
                card = describe(example, stored.attrs["size"])
                tone, picture = TONES[example["hit"]], encoded(stored[:])
                cards.append(replace(card, tone=tone, picture=picture, file=file))
                _draw(panels[place], cards[-1], stored[:])
                shown.append({"run": run["name"], "image": file, **example})
        strips.append(Strip(run["name"], cards))
    data = pd.DataFrame(shown).drop(columns="row", errors="ignore")
    return Plot(figure, data, (CHOICE, *font_notes(figure)), gallery=strips)


def _chosen(found: Sequence[Example]) -> dict[int, Example]:
    """By place in the row. One example an image, and if possible other images for the misses."""
    chosen: dict[int, Example] = {}
    for hit, start in ((True, 0), (False, EACH)):
        used = {each["row"] for each in chosen.values()}
        first = {each["row"]: each for each in reversed(found) if each["hit"] == hit}
        rows = [*sorted(first.keys() - used), *sorted(first.keys() & used)]
        chosen |= {place: first[row] for place, row in enumerate(rows[:EACH], start)}
    return chosen


def _draw(axes: Axes, card: Card, pixels: NDArray[Any]) -> None:
    axes.imshow(pixels, extent=(0, 1, 1, 0), aspect=pixels.shape[0] / pixels.shape[1])
    for box in card.boxes:
        styles: list[dict[str, Any]] = (
            [{"ec": "black"}, {"ec": "white", "linestyle": (0, (2, 2))}]
            if box.tone == "plain"
            else [{"ec": COLOURS[box.tone], "linewidth": 2}]
        )
        place = (box.left, box.top), box.right - box.left, box.bottom - box.top
        for style in styles:
            axes.add_patch(Rectangle(*place, fill=False, clip_on=False, **style))
    texts = [card.title, "".join(text for text, _ in card.text), card.file]
    fonts = Fonts(texts)
    title, text, file = map(fonts.shown, texts)
    axes.set_title(wrapped(title, 22, 4), size=8, color=COLOURS[card.tone], family=fonts.families)
    name = file.rpartition("/")[2]
    below = "\n".join(filter(None, [wrapped(text, 24, 7), wrapped(name, 22, 3)]))
    axes.set_xlabel(below, size=7, family=fonts.families)
