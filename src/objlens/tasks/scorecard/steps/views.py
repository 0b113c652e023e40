"""Run the first model and its best rivals on the few images that the report shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from objlens.config.datasets import Dataset
from objlens.config.errors import InputError, warn
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.sources import annotated
from objlens.metrics.corloc import hits
from objlens.metrics.paired import PerImage
from objlens.scores.corloc import cuts_of
from objlens.scores.models import Model
from objlens.scores.views import sights, views
from objlens.store import hdf5
from objlens.store.scores import read_per_image, read_taken
from objlens.store.views import Sight, Sights, View, write_sights
from objlens.tasks.scorecard.extremes import ranked
from objlens.tasks.scorecard.steps.quick_scores import loaded
from objlens.tasks.scorecard.stored import SEGMENTS

MOST_MODELS = 4  # so that a page of any number stays small enough to mail
# The scores that a panel draws, and the metric of each that is checked.
DRAWN = {"masks": "mbo_i", "corloc": "corloc"}
ROUNDING = 0.01  # of a score, within which segments count as those that were scored
AGAIN = "Once that is mended, delete results/store/views and results/store/page, and run again."


def run(
    out: Path,
    *,
    images: Path,
    root: Path | None,
    data: Dataset,
    settings: Quick,
    precision: str,
    scores: Sequence[Path],
    models: Sequence[Mapping[str, Any]],
) -> None:
    """`scores` are the folders of the step `quick_scores`, and `models` what it loaded."""

    def load(at: int, names: list[str]) -> Model:
        return loaded(names, images, root, **models[at])

    try:
        found = shown(annotated(data, root, images), settings, scores, load, precision)
    except (InputError, FileNotFoundError) as error:  # the scores stand without the photographs
        warn(f"the report has no panels, as its images cannot be read. {error} {AGAIN}")
        found = Sights([], [], "", [])
    write_sights(out, found)


def shown(
    data: Annotated,
    settings: Quick,
    scores: Sequence[Path],
    load: Callable[[int, list[str]], Model],
    precision: str = "float32",
) -> Sights:
    """`load` gives a model by its place in `scores`, for the images of those names."""
    chosen = ranked(scores)
    rows = {chosen.images[row]: row for row in chosen.shown}
    data = replace(data, names=[*rows])
    found = sights(data, settings)
    for at in (models := chosen.models[:MOST_MODELS]):
        stored = PerImage.from_json(read_per_image(scores[at])).tallies
        values = {score: stored[key].per_image for score, key in DRAWN.items() if key in stored}
        cuts = scored_cuts(scores[at], data.names)
        try:
            seen = views(load(at, [*rows]), data, settings, values, cuts, precision=precision)
        except (InputError, FileNotFoundError) as error:  # its scores stand without its weights
            warn(f"the report lacks the tokens of a model that no longer runs. {error} {AGAIN}")
            seen = {name: {0: View()} for name in rows}
        for sight, row in zip(found, rows.values(), strict=True):
            output = max(layers := seen[sight.name])
            layers[output] = _as_scored(layers[output], sight, values, scores[at], row)
            sight.views.append(layers)
    ranks = chosen.values[: len(models), chosen.shown].T.tolist()
    return Sights(found, models, chosen.metric, ranks)


def scored_cuts(folder: Path, names: Sequence[str]) -> dict[str, int] | None:
    """Which of each image's boxes was scored. None if none was."""
    if (taken := read_taken(folder).get("corloc")) is None:
        return None
    rows = {name: row for row, name in enumerate(read_per_image(folder)["images"])}
    return {name: cuts_of(taken.remark)[rows.get(name, 0) % 2] for name in names}


def _as_scored(
    view: View, sight: Sight, values: Mapping[str, np.ndarray], folder: Path, row: int
) -> View:
    """Slots start at random, and devices round otherwise, so a second pass may find other things.

    The segments are then those that were stored, on the coarser grid, and no box is shown.
    """
    if "masks" in values:
        mbo = float(values["masks"][row])
        if view.mbo is None or not np.isclose(view.mbo, mbo, 0, ROUNDING, equal_nan=True):
            with hdf5.read(folder / SEGMENTS, "segments") as file:
                return replace(view, segments=file["segments"][row], mbo=mbo, boxes=None)
    if view.boxes is not None:
        is_hit = hits([view.boxes[0, 1:]], [sight.boxes])[0]
        return view if is_hit == (values["corloc"][row] > 0) else replace(view, boxes=None)
    return view
