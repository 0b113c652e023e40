"""Figure 16: decoders' captions side by side, with their false objects marked."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from objlens.config.hallucination import ChairFix
from objlens.datasets.hallucination.chair import read_synonyms
from objlens.datasets.images import read_image
from objlens.datasets.layout import require
from objlens.metrics.chair import Judged, judge_both_ways
from objlens.report.gallery import Card, Strip, Tone, encoded
from objlens.report.output import Plot
from objlens.store.prompts import read_replies, read_rows

EXAMPLES = 3
MOST_LINES = 30
COLUMNS = 44
# In inches. A letter is a whole number of pixels wide, since a PNG's text is rounded to them.
LETTER, LINE, PICTURE, GAP, HEADER = 10 / 150, 0.16, 2.0, 0.25, 0.55
# Every letter of this font is 0.602 of its size wide, so a word's place follows from its column.
FONT = {"family": "DejaVu Sans Mono", "size": 72 * LETTER / 0.602}
MARKS: dict[str, dict[str, object]] = {
    "plain": {},
    "true": {"color": "#0072b2", "weight": "bold"},
    "false": {
        "color": "#b2182b",
        "weight": "bold",
        "bbox": {"facecolor": "#fddbc7", "linewidth": 0, "pad": 1},
    },
}
TONES: dict[str, Tone] = {"plain": "plain", "true": "right", "false": "wrong"}

Pixels = NDArray[np.uint8]
Line = list[tuple[int, str, str]]  # each run of text, after its column and its mark


def side_by_side(
    prompts: Path,
    root: Path,
    replies: Mapping[str, Sequence[Path]],
    truth: Path,
    synonyms: Path,
    fix: Sequence[ChairFix],
    trim: bool,
    subject: str,
    protocol: str,
    reference: bool,
) -> Plot:
    require(root)
    classes, known = read_synonyms(synonyms), json.loads(truth.read_bytes())["images"]
    files = {row["image_id"]: row["image"] for row in read_rows(prompts, "prompts")}
    judged: dict[str, dict[str, Judged]] = {image: {} for image in files}
    for decoder, shards in replies.items():
        said = {r["image_id"]: (r["text"], known[r["image_id"]]) for r in read_replies(shards)}
        read = judge_both_ways(said.values(), classes, fix, trim)[reference]
        for image, caption in zip(said, read, strict=True):
            judged[image][decoder] = caption
    faultless = {image: not any(each.false for each in judged[image].values()) for image in files}
    shown = sorted(files, key=faultless.__getitem__)[:EXAMPLES]

    pictures = {image: _picture(root / files[image]) for image in shown}
    examples = [(pictures[image], list(judged[image].values())) for image in shown]
    figure = _draw(f"{subject}: true objects in blue, false ones in red", list(replies), examples)
    data = pd.DataFrame(
        {
            "image_id": image,
            "decoder": decoder,
            "caption": each.caption,
            "false_objects": "; ".join(mention.name for mention in each.false),
            "true_objects": "; ".join(sorted(each.truth)),
        }
        for image in shown
        for decoder, each in judged[image].items()
    )
    note = (
        "The first images of the sample on which any of these decoders names a false object, then "
        "others if those are too few. An object is false if COCO's annotations and human captions "
        "lack it, so one that they overlook is marked too."
    )
    strips = [_strip(files[image], pictures[image], subject, judged[image]) for image in shown]
    return Plot(figure, data, (note, protocol), gallery=strips)


def _picture(file: Path) -> Pixels:
    picture = read_image(file)
    picture.thumbnail((640, 640))
    return np.asarray(picture)


def _strip(file: str, picture: Pixels, subject: str, captions: Mapping[str, Judged]) -> Strip:
    cards = [Card("", encoded(picture), file=file)]
    for decoder, each in captions.items():
        runs = groupby(zip(each.caption, _marks(each), strict=True), key=lambda pair: pair[1])
        text = [("".join(letter for letter, _ in run), TONES[mark]) for mark, run in runs]
        false = ", ".join(dict.fromkeys(mention.name for mention in each.false))
        title = f"{decoder}: falsely names {false}" if false else f"{decoder}: no false object"
        cards.append(Card(title, tone="wrong" if false else "right", text=text))
    return Strip(f"Captions by {subject}", cards)


def _marks(judged: Judged) -> list[str]:
    """One for each letter of the caption."""
    marks = ["plain"] * len(judged.caption)
    for name, start, stop in judged.mentions:
        marks[start:stop] = ["true" if name in judged.truth else "false"] * (stop - start)
    return marks


def marked_lines(judged: Judged) -> list[Line]:
    """The caption, wrapped to `COLUMNS`."""
    text = "".join(letter if letter.isprintable() else " " for letter in judged.caption)
    marks, lines, start = _marks(judged), [], 0
    for line in textwrap.wrap(text, COLUMNS)[: MOST_LINES + 1]:
        start, runs, column = text.index(line, start), [], 0
        for mark, letters in groupby(marks[start : start + len(line)]):
            width = len(list(letters))
            runs.append((column, mark, line[column : column + width]))
            column += width
        lines.append(runs)
        start += len(line)
    return lines if len(lines) <= MOST_LINES else [*lines[:-1], [(0, "plain", "[…]")]]


def _draw(title: str, decoders: list[str], examples: list[tuple[Pixels, list[Judged]]]) -> Figure:
    wrapped = [[marked_lines(each) for each in captions] for _, captions in examples]
    heights = [max(0.8 * PICTURE, LINE * max(map(len, row))) for row in wrapped]
    lefts = [PICTURE + 2 * GAP + i * (COLUMNS * LETTER + GAP) for i in range(len(decoders) + 1)]
    width, height = lefts.pop(), HEADER + sum(heights) + GAP * len(heights)
    figure = Figure(figsize=(width, height))
    figure.set_layout_engine("none")

    def write(x: float, y: float, text: str, **style: object) -> None:
        """At inches from the top left corner."""
        figure.text(x / width, 1 - y / height, text).set(**style)

    write(width / 2, 0.2, title, horizontalalignment="center", size=10)
    for left, decoder in zip(lefts, decoders, strict=True):
        write(left, HEADER - 0.08, decoder, weight="bold")
    top = HEADER
    for (picture, _), row, tall in zip(examples, wrapped, heights, strict=True):
        axes = figure.add_axes(
            (GAP / width, 1 - (top + tall) / height, PICTURE / width, tall / height)
        )
        axes.imshow(picture)
        axes.set_anchor("N")
        axes.set_axis_off()
        for left, lines in zip(lefts, row, strict=True):
            for number, runs in enumerate(lines):
                for column, mark, text in runs:
                    write(
                        left + column * LETTER,
                        top + (number + 0.7) * LINE,
                        text,
                        **FONT,
                        **MARKS[mark],
                    )
        top += tall + GAP
    return figure
