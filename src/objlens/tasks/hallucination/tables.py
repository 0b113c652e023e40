"""The tables of CHAIR, POPE and MME, and Table 6."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from objlens.config.hallucination import REFERENCE
from objlens.datasets.hallucination.mme import SUBTASKS
from objlens.report.measurements import model_names
from objlens.report.output import Table

PUBLISHED = "published chair_s (not ours)"
# How the name of a score ends if the other reading leads, by whether that is the reference's.
BESIDE = {False: "_reference", True: "_as_read"}


def chair(measurements: pd.DataFrame, protocol: str, sample: str, **more: Any) -> Table:
    metrics = ["chair_s", "chair_i", "recall", "length", "cut_short"]
    notes = (
        "chair_s: the percentage of captions that mention an object not in the image. chair_i: the "
        "percentage of mentions that are of one. Saying less lowers both, so read them with recall "
        "(the percentage of true objects mentioned) and length (words a caption).",
        f"{protocol} cut_short: the percentage of captions that reached the limit.",
        f"The images' ids are in {sample}, which hallucination.chair.only accepts.",
    )
    return _table(measurements, "images", metrics, metrics[:3], notes, **more)


def pope(measurements: pd.DataFrame, **more: Any) -> Table:
    metrics = ["accuracy", "precision", "recall", "f1", "yes_ratio", "unclear"]
    auc = ["auc"] if (measurements["metric"] == "auc").any() else []
    note = (
        "Yes is the positive class. unclear: the percentage of answers that say neither yes nor "
        "no. A person counts those as wrong, and the reference scorer mostly as yes."
    )
    if auc:
        note += (
            " auc: the percentage of pairs of a yes and a no question in which the first has the "
            "higher odds of yes as the reply's first token, by the decoder's scores before any "
            "cut-off. Chance is 50. A decoder that searches or rewrites has none. A split "
            "named all pools the others."
        )
    compared = ["accuracy", "f1", *auc]
    table = _table(measurements, "questions", [*metrics, *auc], compared, (note,), **more)
    table.data.insert(0, "split", table.data.pop("dataset").str.removeprefix("pope-"))
    return table


def mme(measurements: pd.DataFrame, **more: Any) -> Table:
    note = (
        "A subtask scores the percentage of right answers plus the percentage of images with both "
        "answers right: at most 200, and 800 in total."
    )
    table = _table(measurements, "images", [*SUBTASKS, "total"], ["total"], (note,), **more)
    del table.data["dataset"]
    return table


def efficiency(
    measurements: pd.DataFrame,
    baseline: str | None,
    protocol: str,
    not_run: Sequence[str],
    published: Mapping[str, float] | None,
    records: Sequence[Path],
    variants: Mapping[str, str],
    reference: bool,
) -> Table:
    """Table 6. `records` are those of the timed jobs."""
    metrics = ["latency_s", "tokens", "peak_memory_mb", "chair_s", "recall", "length"]
    table = _wide(leading(measurements, reference), "timed", metrics).set_index("decoder")
    for metric, ratio in (("latency_s", "latency_ratio"), ("peak_memory_mb", "memory_ratio")):
        if baseline:
            place = list(table.columns).index(metric) + 1
            table.insert(place, ratio, table[metric] / table[metric][baseline])
    timed, model = table["timed"].iloc[0], table["model"].iloc[0]
    table = table.drop(columns=["dataset", "model", "timed"])
    table["status"] = ["variant" if name in variants else "measured" for name in table.index]
    table = table.reindex(list(dict.fromkeys([*table.index, *not_run])))
    table = table.fillna({"status": "not run"})
    table["peak_memory_mb"] = table["peak_memory_mb"].round().astype("Int64")

    machines = {_machine(path) for path in records if path.exists()}
    images = measurements.loc[measurements["metric"] == "chair_s", "samples"].iloc[0]
    notes = [
        f"latency_s: the mean time of a caption by {model}, its object map included, over {timed} "
        f"images taken one at a time. tokens: the mean number that it generated.",
        f"chair_s is over {images} images. Saying less lowers it, so read it with recall (the "
        "percentage of true objects mentioned) and length (words a caption).",
        "peak_memory_mb: the most that PyTorch allocated on the GPU or, without one, that the "
        f"process held. Measured on {'; '.join(sorted(machines)) or 'unrecorded hardware'}.",
        protocol,
        *variants.values(),
    ]
    if published:
        table[PUBLISHED] = table.index.map(dict(published))
        notes.append(f"{PUBLISHED}: the paper's Table 6.")
    mixed = ("The decoders were timed on different hardware, so their ratios mean little.",)
    return Table(table.reset_index(), tuple(notes), mixed if len(machines) > 1 else (), decimals=2)


def _wide(
    measurements: pd.DataFrame, samples: str, metrics: Sequence[str], compared: Sequence[str] = ()
) -> pd.DataFrame:
    """A row to each data set, model and decoder: its scores, then the changes in some of them."""
    rows = []
    for (dataset, _, method), group in measurements.groupby(
        ["dataset", "model", "method"], sort=False
    ):
        scores = group.set_index("metric")
        row = {"dataset": dataset, "model": model_names(group).iloc[0], "decoder": method}
        row[samples] = scores["samples"][metrics[0]]
        row |= {metric: scores["value"].get(metric) for metric in metrics}
        for metric in compared:
            if (change := f"{metric}/change") in scores.index:
                ends = {"": "value", "_low": "low", "_high": "high"}
                row |= {f"{metric}_change{end}": scores[key][change] for end, key in ends.items()}
        rows.append(row)
    return pd.DataFrame(rows)


def leading(measurements: pd.DataFrame, reference: bool) -> pd.DataFrame:
    """The reading that leads has the metrics' plain names, and the other one of `BESIDE`."""
    names = measurements["metric"]
    plain, theirs = names.str.removeprefix(REFERENCE), names.str.startswith(REFERENCE)
    behind = (~theirs & names.isin(plain[theirs])) if reference else theirs
    return measurements.assign(metric=plain.mask(behind, plain + BESIDE[reference]))


def _table(
    measurements: pd.DataFrame,
    samples: str,
    metrics: list[str],
    compared: Sequence[str],
    notes: Sequence[str],
    baseline: str | None,
    variants: Mapping[str, str],
    reference: bool,
) -> Table:
    """With the other reading of the first two compared scores, and small variants marked."""
    beside = [metric + BESIDE[reference] for metric in compared[:2]]
    table = _wide(leading(measurements, reference), samples, [*metrics, *beside], compared)
    if variants:
        forms = ["variant" if name in variants else "" for name in table["decoder"]]
        table.insert(list(table.columns).index("decoder") + 1, "form", forms)
    readers = ["a person would read them", "the reference scorer reads them, markup and all"]
    reading = (
        f"Replies are scored as {readers[reference]}, and under {' and '.join(beside)} as "
        f"{readers[not reference]}."
    )
    paired = (
        f"A change is the difference from the decoder {baseline} on the same images, in points. "
        "It comes with its 95% paired bootstrap interval over images; if 0 lies within "
        "that, the images do not tell the two apart. measurements.csv has each score's interval."
    )
    return Table(table, (*notes, reading, *[paired] * bool(baseline), *variants.values()))


def _machine(record: Path) -> str:
    hardware = json.loads(record.read_bytes())["hardware"]
    return hardware["gpu"] or f"a CPU ({hardware['cpu']}, threads: {hardware['threads']})"
