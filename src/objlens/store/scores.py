"""The file that every scoring step writes: a few named numbers."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from objlens.config.errors import damaged

FORMAT_VERSION = 1
# Its name in an artifact that is a folder.
SCORES = "scores.json"


@dataclass(frozen=True)
class Score:
    """One number (None if undefined), the samples behind it, and perhaps a 95% interval."""

    metric: str
    value: float | None
    samples: int
    low: float | None = None
    high: float | None = None

    @property
    def name(self) -> str:
        """The score's name, which is unique within its file."""
        return self.metric


@dataclass(frozen=True, kw_only=True)
class Variant(Score):
    """A score of one of several layers or baselines that a single job scores."""

    method: str

    @property
    def name(self) -> str:
        return f"{self.method}/{self.metric}"


@dataclass(frozen=True)
class Taken:
    """How a quick score was taken of a model.

    Attributes:
        size: The side of its images. Null where their shapes vary.
        grid: The rows and columns of its tokens or masks, in the first image.
        slots: Whether the model gave masks of its own.
        training: The number of images in the data set's training split.
        remark: What the score chose, such as a threshold.
    """

    size: int | None
    grid: Sequence[int] | None
    slots: bool
    training: int | None
    remark: str


def write_scores(
    path: Path,
    scores: Iterable[Score],
    per_image: Any = None,
    taken: Mapping[str, Taken] | None = None,
) -> None:
    """`per_image` is for a step whose inputs do not hold each image's result already."""
    content = {"format_version": FORMAT_VERSION, "scores": [asdict(score) for score in scores]}
    content |= {"per_image": per_image} if per_image else {}
    content |= {"taken": {name: asdict(each) for name, each in taken.items()}} if taken else {}
    text = json.dumps(content, indent=None if per_image else 1, allow_nan=False)
    path.write_text(text, encoding="utf-8")


def read_scores(path: Path) -> list[Score]:
    try:
        return [(Variant if "method" in each else Score)(**each) for each in _read(path)["scores"]]
    except (ValueError, KeyError, TypeError):
        raise damaged(path, "it holds no scores") from None


def read_per_image(path: Path) -> Any:
    return _read(path).get("per_image")


def read_taken(path: Path) -> dict[str, Taken]:
    """By quick score. One that was stored before 0.4.0 has no entry."""
    return {name: Taken(**each) for name, each in _read(path).get("taken", {}).items()}


def _read(path: Path) -> Any:
    return json.loads((path / SCORES if path.is_dir() else path).read_bytes())
