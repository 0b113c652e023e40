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
from objlens.metrics.paired import PerImage
from objlens.scores.corloc import cuts_of
from objlens.scores.models import Model
from objlens.scores.views import Views, sights, views
from objlens.store import hdf5
from objlens.store.scores import read_per_image, read_taken
from objlens.store.views import Sights, View, write_sights
from objlens.tasks.scorecard.extremes import ranked
from objlens.tasks.scorecard.steps.quick_scores import loaded
from objlens.tasks.scorecard.stored import SEGMENTS

MOST_MODELS = 4  # so that a page of any number stays small enough to mail
ROUNDING = 0.01  # of a score, within which segments count as those that were scored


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

    write_sights(out, shown(annotated(data, root, images), settings, scores, load, precision))


def shown(
    data: Annotated,
    settings: Quick,
    scores: Sequence[Path],
    load: Callable[[int, list[str]], Model],
    precision: str = "float32",
) -> Sights:
    """`load` gives a model by its place in `scores`, for the images of those names."""
    chosen, found = ranked(scores), []
    rows = {chosen.images[row]: row for row in chosen.shown}
    data = replace(data, names=[*rows])
    for at in chosen.models[:MOST_MODELS]:
        tallies = PerImage.from_json(read_per_image(scores[at])).tallies
        parts = [
            score for score, key in (("masks", "mbo_i"), ("corloc", "corloc")) if key in tallies
        ]
        cuts = scored_cuts(scores[at], data.names)
        try:
            seen = views(load(at, [*rows]), data, settings, parts, cuts, precision=precision)
        except (InputError, FileNotFoundError) as error:  # its scores stand without its weights
            warn(f"the report cannot show the tokens of a model that no longer runs. {error}")
            seen = {name: {0: View()} for name in rows}
        if "masks" in parts:
            _hold_to_stored(seen, rows, scores[at] / SEGMENTS, tallies["mbo_i"].per_image)
        found.append(seen)
    values = chosen.values[:MOST_MODELS, chosen.shown].T.tolist()
    return Sights(sights(data, settings, found), chosen.models[:MOST_MODELS], chosen.metric, values)


def scored_cuts(folder: Path, names: Sequence[str]) -> dict[str, int] | None:
    """Which of each image's boxes was scored. None if none was."""
    if (taken := read_taken(folder).get("corloc")) is None:
        return None
    rows = {name: row for row, name in enumerate(read_per_image(folder)["images"])}
    return {name: cuts_of(taken.remark)[rows.get(name, 0) % 2] for name in names}


def _hold_to_stored(seen: Views, rows: Mapping[str, int], path: Path, values: np.ndarray) -> None:
    """Slots start at random, and devices round otherwise, so a second pass may cut differently.

    The segments that were scored are then shown as they were stored, on the coarser grid.
    """
    with hdf5.read(path, "segments") as file:
        for name, row in rows.items():
            stored, view = file["segments"][row], seen[name][output := max(seen[name])]
            if view.mbo is None or not np.isclose(view.mbo, values[row], 0, ROUNDING, True):
                seen[name][output] = replace(view, segments=stored, mbo=float(values[row]))
