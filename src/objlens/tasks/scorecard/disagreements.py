"""The images on which two models differ most: the best, or a user's own and its best rival."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray
from PIL import Image

from objlens.datasets.masks.sources import annotated
from objlens.datasets.masks.truth import square
from objlens.metrics.paired import PerImage
from objlens.report.fonts import fit_fonts
from objlens.report.gallery import Card, Strip, encoded
from objlens.report.output import Plot, Table
from objlens.report.style import SERIES
from objlens.report.verdicts import read_verdicts
from objlens.store import hdf5
from objlens.store.scores import read_per_image

# Images are ranked by the first of these that was scored. Instance mBO suits the pictures best.
METRICS = ("mbo_i", "binding", "knn_miou", "corloc", "linear_miou", "j_and_f")
LISTED, SHOWN, SIDE = 5, 3, 224
TINT = 140  # of 255
EXTREMES = (
    "These are the images on which each of the two models gains most on the other, so they "
    "say nothing of the usual image. per_image.csv has every image, score and model."
)

# A data set: its `name`, the `scores` of each model, and the arguments of `annotated`.
Data = Mapping[str, Any]


@dataclass(frozen=True)
class Pair:
    """The two models.

    Attributes:
        names, folders, scores: Of every model, these first. `scores` are by row of the data.
        values: The columns Image, First, Second and Difference, the largest first.
    """

    title: str
    names: list[str]
    folders: list[Path]
    scores: list[NDArray[Any]]
    values: pd.DataFrame

    def extremes(self, count: int) -> pd.DataFrame:
        ends = pd.concat([self.values.head(count), self.values.tail(count)])
        return ends.drop_duplicates("Image")

    def rows(self, values: pd.DataFrame, dataset: str) -> pd.DataFrame:
        about = {"Data": dataset, "Score": self.title, "Model": self.names[0]}
        table = values.assign(**about, Other=self.names[1])
        table = table.rename(columns={"First": "Value", "Second": "Other's value"})
        return table[[*about, "Other", "Image", "Value", "Other's value", "Difference"]]


class Example(NamedTuple):
    """`pictures` are of the true objects, and then of each model's segments."""

    file: str
    pictures: list[NDArray[Any]]
    scores: list[float]


def table(verdicts: Path, data: Sequence[Data]) -> Table:
    pairs = ((each["name"], _pair(verdicts, each)) for each in data)
    rows = [pair.rows(pair.extremes(LISTED), name) for name, pair in pairs]
    return Table(pd.concat(rows), (EXTREMES,))


def figure(verdicts: Path, data: Sequence[Data]) -> Plot:
    drawn, chart = Figure(figsize=(11.5, 5 * len(data))), Figure(figsize=(3.6, 3.8 * len(data)))
    rows, strips = [], []
    for at, part in enumerate(drawn.subfigures(len(data), squeeze=False)[:, 0]):
        each = data[at]
        pair = _pair(verdicts, each)
        left, right = part.subfigures(1, 2, width_ratios=(1, 2.6))
        for axes in (left.add_subplot(), chart.add_subplot(len(data), 1, at + 1)):
            _scatter(axes, pair, each["name"])
        examples = list(_examples(pair, each))
        _pictures(right, pair, examples)
        strips += [_strip(number, pair, example) for number, example in enumerate(examples, 1)]
        rows.append(pair.rows(pair.values, each["name"]))
    note = (
        "Each point of the plot is an image. The numbered ones are shown with their true objects "
        "tinted, and then with each model's score, and its segments if masks were scored."
    )
    fit_fonts(chart)
    notes = (note, EXTREMES, *fit_fonts(drawn))
    return Plot(drawn, pd.concat(rows), notes, gallery=strips, chart=chart)


def _pair(verdicts: Path, data: Data) -> Pair:
    judged = {
        each.metric: each for each in read_verdicts(verdicts) if each.data.name == data["name"]
    }
    verdict = next(judged[metric] for metric in METRICS if metric in judged)
    best = [each.entrant for each in sorted(verdict.ranking, key=lambda s: not s.entrant.own)]
    folders = [data["scores"][each.model] for each in best]
    scored = [PerImage.from_json(read_per_image(folder)) for folder in folders]
    scores = [each.tallies[verdict.metric].per_image for each in scored]
    first, second = scores[:2]
    columns = {"Image": scored[0].images, "First": first, "Second": second}
    values = pd.DataFrame({**columns, "Difference": first - second}).dropna()
    values = values.sort_values("Difference", ascending=False, kind="stable")
    return Pair(verdict.title, [each.name for each in best], folders, scores, values)


def _scatter(axes: Axes, pair: Pair, dataset: str) -> None:
    values, marked = pair.values, pair.extremes(SHOWN)
    both = values[["First", "Second"]].to_numpy(float)
    low, high = both.min() - 4, both.max() + 4
    axes.plot([low, high], [low, high], color="0.6", lw=1)
    axes.scatter(values["Second"], values["First"], s=9, color=SERIES[0], alpha=0.55, lw=0)
    axes.scatter(marked["Second"], marked["First"], s=20, color=SERIES[1])
    for number, place in enumerate(zip(marked["Second"], marked["First"], strict=True), 1):
        axes.annotate(str(number), place, (3, 3), textcoords="offset points", size=8)
    wins = (values["Difference"] > 0).sum()
    title = f"{pair.title} on {dataset}. {pair.names[0]} is higher on {wins} of {len(values)}."
    axes.set_title(textwrap.fill(title, 40), size=9)
    ylabel, xlabel = (textwrap.fill(name, 40) for name in pair.names[:2])
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(low, high), ylim=(low, high), aspect="equal")


def _examples(pair: Pair, data: Data) -> Iterator[Example]:
    source, settings = annotated(data["data"], data["root"], data["images"]), data["settings"]
    for row, file in pair.extremes(SHOWN)["Image"].items():
        image, truth, _ = source.read(file, settings.protocol)
        photograph = np.asarray(square(image, SIDE, settings.crop, Image.Resampling.BICUBIC))
        objects = truth.view(crop=settings.crop).objects if truth else None
        found = (_tinted(photograph, _segments(each / "segments.h5", row)) for each in pair.folders)
        pictures = [_tinted(photograph, objects, background=0), *found]
        yield Example(file, pictures, [float(each[row]) for each in pair.scores])  # type: ignore[call-overload]


def _pictures(part: SubFigure, pair: Pair, examples: Sequence[Example]) -> None:
    panels = part.subplots(3, 2 * SHOWN, subplot_kw={"xticks": [], "yticks": [], "frame_on": False})
    for column, each in enumerate(examples):
        name = textwrap.fill(f"{column + 1}. {Path(each.file).name}", 20)
        titles = [name, *(f"{score:.1f}" for score in each.scores)]
        for axes, picture, title in zip(panels[:, column], each.pictures, titles, strict=False):
            axes.imshow(picture)
            axes.set_title(title, size=7)
    for axes, name in zip(panels[:, 0], ["True objects", *pair.names], strict=False):
        axes.set_ylabel(textwrap.fill(name, 20), size=8)


def _strip(number: int, pair: Pair, example: Example) -> Strip:
    scored = zip(pair.names, example.scores, strict=True)
    titles = ["True objects", *(f"{name}: {score:.1f}" for name, score in scored)]
    cards = map(Card, titles, map(encoded, example.pictures))
    return Strip(f"{number}. {pair.title} on {example.file}", list(cards))


def _segments(path: Path, row: Any) -> NDArray[Any] | None:
    if not path.exists():
        return None
    with hdf5.read(path, "segments") as file:
        return file["segments"][row]


def _tinted(
    photograph: NDArray[Any], labels: NDArray[Any] | None, background: int = -1
) -> NDArray[Any]:
    """Under segments the photograph is grey, so that its colours do not pass for theirs."""
    if labels is None:
        return photograph
    picture = Image.fromarray(photograph)
    picture = picture.convert("L").convert("RGB") if background < 0 else picture
    colours = colormaps["tab10"](labels.astype(int) % 10, bytes=True)
    colours[..., 3] = TINT * (labels.astype(int) > background)
    tints = Image.fromarray(colours).resize(picture.size, Image.Resampling.NEAREST)
    picture.paste(tints, mask=tints)
    return np.asarray(picture)
