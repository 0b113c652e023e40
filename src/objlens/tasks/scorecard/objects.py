"""Objects' stored values: how each metric adds them up, their groups, and `per_object.csv`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from objlens.config.scores import METRICS
from objlens.metrics.groups import Grouped, Terms, grouped
from objlens.report.output import Rows
from objlens.store.objects import Objects, Parts, read_objects

# Each group, with the least share of the view or the fewest objects that it takes.
SIZES = {"small": 0.0, "medium": 0.01, "large": 0.1}
CROWDS = {"1 or 2": 1, "3 to 6": 3, "7 or more": 7}
# These pool each class's pixels over the images. A wrongly claimed pixel lies on no object of the
# class, so it has no size.
BY_CLASS = (*METRICS["knn"], *METRICS["linear"])
POOLED = (*BY_CLASS, *METRICS["tracking"])
COLUMNS = ["metric", "dataset", "model", "image", "object", "class", "size", "crowding"]
COLUMNS += ["value", "weight"]

# By data set and then by model: the folder of each seed's scores.
Stored = Mapping[str, Mapping[str, Sequence[Any]]]


class Groups:
    """Everything, the sizes, the crowdings, and the classes that one model's objects have."""

    def __init__(self, metric: str, objects: Objects) -> None:
        self._metric, self._images = metric, len(objects.images)
        label = objects.parts[metric].label
        self._labels = np.unique(label[~np.isnan(label)])
        splits = {"all": ["all"], "size": SIZES, "crowding": CROWDS}
        splits["class"] = class_names(self._labels, objects.classes)
        self.splits = np.array([split for split, names in splits.items() for _ in names])
        self.names = [name for names in splits.values() for name in names]

    def scored(self, parts: Parts) -> Grouped:
        """Each group is scored as if its objects were the only ones."""
        by_class, zeros = self._metric in BY_CLASS, np.zeros(len(parts.image), int)
        known = np.isin(parts.label, self._labels)
        label = np.where(known, np.searchsorted(self._labels, parts.label), -1)
        places = {
            "all": zeros,
            "size": zeros - 1 if by_class else _place(parts.size, SIZES),
            "crowding": _place(parts.crowd, CROWDS),
            "class": label,
        }
        starts = np.cumsum([0, 1, len(SIZES), len(CROWDS)])
        split, row = np.nonzero((within := np.array([*places.values()])) >= 0)
        column, shown = (label + 1, parts.size > 0) if by_class else (zeros, zeros == 0)
        columns = (parts.image.astype(int), column, parts.part, parts.whole, shown)
        terms = Terms(starts[split] + within[split, row], *(each[row] for each in columns))
        return grouped(terms, (len(self.names), self._images), self._metric not in POOLED)


def class_names(labels: np.ndarray, given: Mapping[int, str]) -> list[str]:
    """A class without a name goes by its label, which also tells two of one name apart."""
    numbers = labels.astype(int).tolist()
    names = (given.get(each) or (str(each) if each else "background") for each in numbers)
    plain = ["".join(c if c.isprintable() else " " for c in name) for name in names]
    times = Counter(plain)
    return [f"{n} ({at})" if times[n] > 1 else n for n, at in zip(plain, numbers, strict=True)]


def weights(metric: str, parts: Parts) -> np.ndarray:
    """Each row's share of the score."""
    unit = parts.label if metric in BY_CLASS else parts.image * (metric not in POOLED)
    units, place = np.unique(unit, return_inverse=True)
    return parts.whole / np.bincount(place, parts.whole)[place] / len(units)


def per_object(stored: Stored) -> Rows:
    """A metric whose rows are whole images is left to `per_image.csv`."""
    frames = []
    for dataset, models in stored.items():
        for model, folders in models.items():
            runs = [*map(read_objects, folders)]
            for metric in (each for metrics in METRICS.values() for each in metrics):
                if all(metric in run.parts for run in runs) and _has_objects(runs[0].parts[metric]):
                    rows = _rows(metric, runs)
                    frames.append(rows.assign(metric=metric, dataset=dataset, model=model))
    return Rows(pd.concat(frames or [pd.DataFrame(columns=COLUMNS)], ignore_index=True)[COLUMNS])


def _has_objects(parts: Parts) -> bool:
    return not np.isnan(parts.size).all()


def _rows(metric: str, runs: Sequence[Objects]) -> pd.DataFrame:
    """As a mean over seeds."""
    seeds = [run.parts[metric] for run in runs]
    every = pd.DataFrame(np.vstack([each.rows for each in seeds]), columns=Parts._fields)
    weight = np.concatenate([weights(metric, each) for each in seeds]) / len(seeds)
    every = every.assign(weight=weight, gain=weight * every["part"] / every["whole"])
    keys = ["image", "object", "label", "size", "crowd"]
    rows = every.groupby(keys, dropna=False, as_index=False)[["weight", "gain"]].sum()
    labels = np.unique(rows["label"].dropna())
    names = dict(zip(labels, class_names(labels, runs[0].classes), strict=True))
    counted = np.full(len(rows), rows["crowd"].any())  # masks of classes alone count no objects
    columns = {
        "image": np.array(runs[0].images, object)[rows["image"].astype(int)],
        "object": rows["object"].astype("Int64"),
        "class": rows["label"].map(names).astype(object),
        "size": (100 * rows["size"]).astype(np.float32),
        "crowding": rows["crowd"].astype("Int64").where(counted),
        "value": (rows["gain"] / rows["weight"]).astype(np.float32),
        "weight": rows["weight"].astype(np.float32),
    }
    return pd.DataFrame(columns)


def _place(values: np.ndarray, least: Mapping[str, float]) -> np.ndarray:
    """Each one's group, or -1."""
    return np.digitize(np.nan_to_num(values, nan=-1), [*least.values()]) - 1
