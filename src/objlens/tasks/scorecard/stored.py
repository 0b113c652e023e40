"""What a job of the quick scores stores, and the scores that other jobs have stored for it.

| File | Holds |
|---|---|
| `scores.json` | The scores, with each image's. A layer or a baseline is a score's `method` |
| `segments.h5` | `segments`, (images, grid, grid): a model's label for each place, with `masks` |
| `objects.h5` | What each object adds to a model's scores: see `store/objects.py` |
"""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from objlens.config.scores import BASELINES, METRICS
from objlens.engine.artifact import Artifact
from objlens.engine.records import read_record
from objlens.engine.versions import VERSION
from objlens.metrics.paired import PerImage, Tally
from objlens.store import hdf5, integrity
from objlens.store import scores as files
from objlens.store.objects import Objects, read_objects, write_objects
from objlens.store.scores import SCORES, Score, Taken, Variant

if TYPE_CHECKING:
    from objlens.scores.scoring import Scores

SEGMENTS = "segments.h5"
# The settings that only some scores read.
READERS = {"segments": ("masks",), "augment": ("knn",), "memory": ("knn",), "scores": ()}
ORDER = [metric for metrics in METRICS.values() for metric in metrics]


@dataclass
class Sheet:
    """The content of one folder. `segments` are labels, or a stored file of them."""

    images: list[str] = field(default_factory=list)
    rows: list[Score] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)
    taken: dict[str, Taken] = field(default_factory=dict)
    segments: Any = None
    objects: Objects = field(default_factory=Objects)

    @classmethod
    def of_model(cls, scores: "Scores", layers: bool = False) -> Self:
        own = {metric: t for (metric, layer), t in scores.tallies.items() if layer == scores.output}
        rows = [_row(metric, tally) for metric, tally in own.items()]
        if layers:
            rows += [_row(metric, t, f"layer {at}") for (metric, at), t in scores.tallies.items()]
        return cls(scores.names, rows, own, dict(scores.taken), scores.segments, scores.objects)

    @classmethod
    def of_baselines(cls, each: Mapping[str, "Scores"]) -> Self:
        sheet = cls()
        for name, scores in each.items():
            sheet.images = scores.names
            for (metric, _), tally in scores.tallies.items():
                sheet.rows.append(row := _row(metric, tally, name))
                sheet.tallies[row.name] = tally
        return sheet

    def copy_in(self, folder: Path, score: str) -> None:
        """Add one score as another job stored it."""
        stored = PerImage.from_json(files.read_per_image(folder))
        rows = [row for row in files.read_scores(folder) if row.metric in METRICS[score]]  # type: ignore[index]
        self.images = self.images or list(stored.images)
        self.rows += rows
        self.tallies |= {r.name: stored.tallies[r.name] for r in rows if r.name in stored.tallies}
        if taken := files.read_taken(folder).get(score):
            self.taken[score] = taken
        if score == "masks" and (folder / SEGMENTS).exists():
            self.segments = folder / SEGMENTS
        objects = read_objects(folder)
        if parts := {
            row.name: objects.parts[row.name] for row in rows if row.name in objects.parts
        }:
            self.objects = replace(objects, parts=self.objects.parts | parts)

    def write(self, out: Path) -> None:
        out.mkdir()
        rows = sorted(self.rows, key=_place)
        tallies = {row.name: self.tallies[row.name] for row in rows if row.name in self.tallies}
        per_image = PerImage(self.images, tallies).as_json()
        files.write_scores(out / SCORES, rows, per_image, dict(sorted(self.taken.items())))
        if self.objects.parts:
            write_objects(out, self.objects)
        if isinstance(self.segments, Path):
            shutil.copyfile(self.segments, out / SEGMENTS)
        elif self.segments is not None:
            with hdf5.create(out / SEGMENTS, "segments") as file:
                file.create_dataset("segments", data=self.segments, compression="gzip")


def already_stored(
    artifact: Artifact, scores: Iterable[str], per_object: bool = False
) -> dict[str, Path]:
    """For each score that has one: a folder in which a job took it in the same way, by any name.

    One that has the objects' values is preferred, and with `per_object` no other will do.
    """
    wanted = {score: _recipe(artifact.settings, artifact.code, score) for score in scores}
    found: dict[str, list[Path]] = {}
    for record in filter(None, map(read_record, sorted(artifact.path.parent.glob("*.run.json")))):
        settings, code = record.content["settings"], record.content["code"]
        folder, has = record.output(artifact), settings["settings"]["scores"]
        for score in wanted:
            if score in has and _recipe(settings, code, score) == wanted[score] and folder.exists():
                found.setdefault(score, []).append(folder)
    chosen = {}
    for score, folders in found.items():
        whole = next((each for each in folders if _has_objects(each, score)), None)
        if whole or not per_object:
            chosen[score] = whole or folders[0]
            integrity.verify(chosen[score])
    return chosen


def _has_objects(folder: Path, score: str) -> bool:
    return METRICS[score][0] in read_objects(folder).parts  # type: ignore[index]


def _recipe(arguments: Mapping[str, Any], code: Mapping[str, str], score: str) -> list[Any]:
    """All that can change one of a job's scores."""
    settings = {k: v for k, v in arguments["settings"].items() if score in READERS.get(k, [score])}
    unread = ["settings", "per_object", *["chosen"] * (score in ("binding", "masks"))]
    others = {f"{VERSION}scores.{each}" for each in METRICS if each != score}
    return [
        settings,
        {key: value for key, value in arguments.items() if key not in unread},
        {key: value for key, value in code.items() if key not in others},
    ]


def _row(metric: str, tally: Tally, method: str | None = None) -> Score:
    row = Score(metric, tally.value, tally.images, *(tally.interval() or (None, None)))
    return row if method is None else Variant(**asdict(row), method=method)


def _place(row: Score) -> tuple[int, int]:
    """The model's own output comes first, and then its layers or the baselines."""
    method = getattr(row, "method", "layer -1")
    at = BASELINES.index(method) if method in BASELINES else int(method.removeprefix("layer "))
    return at, ORDER.index(row.metric)
