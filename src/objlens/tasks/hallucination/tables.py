"""The tables of CHAIR, POPE and MME, and Table 6."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from objlens.datasets.hallucination.mme import SUBTASKS
from objlens.metrics.markup import stripped
from objlens.report.measurements import model_names
from objlens.report.output import Table
from objlens.store.prompts import read_replies
from objlens.store.scores import read_scores

PUBLISHED = "published chair_s (not ours)"


def chair(
    measurements: pd.DataFrame, baseline: str | None, protocol: str, sample: str, **more: Any
) -> Table:
    metrics = ["chair_s", "chair_i", "recall", "length", "cut_short"]
    table = _wide(measurements, "images", metrics, compared=metrics[:3])
    notes = (
        "chair_s: the percentage of captions that mention an object not in the image. chair_i: the "
        "percentage of mentions that are of one. Saying less lowers both, so read them with recall "
        "(the percentage of true objects mentioned) and length (words a caption).",
        f"{protocol} cut_short: the percentage of captions that reached the limit.",
        *_paired(baseline),
        f"The images' ids are in {sample}, which hallucination.chair.only accepts.",
    )
    return _noted(Table(table, notes), "chair_s", **more)


def pope(measurements: pd.DataFrame, baseline: str | None, parser: str, **more: Any) -> Table:
    metrics = ["accuracy", "precision", "recall", "f1", "yes_ratio", "unclear"]
    auc = ["auc"] if (measurements["metric"] == "auc").any() else []
    table = _wide(measurements, "questions", [*metrics, *auc], compared=["accuracy", "f1", *auc])
    table.insert(0, "split", table.pop("dataset").str.removeprefix("pope-"))
    note = (
        f"Yes is the positive class, and answers are read by the parser '{parser}'. unclear: the "
        "percentage of answers that count as yes without saying so."
    )
    if auc:
        note += (
            " auc: the percentage of pairs of a yes and a no question in which the first has the "
            "higher odds of yes as the reply's first token, by the decoder's scores before any "
            "cut-off. Chance is 50. A decoder that searches or rewrites has none. The split all "
            "pools the others."
        )
    return _noted(Table(table, (note, *_paired(baseline))), "accuracy", **more)


def mme(measurements: pd.DataFrame, baseline: str | None, **more: Any) -> Table:
    table = _wide(measurements, "images", [*SUBTASKS, "total"], compared=["total"])
    note = (
        "A subtask scores the percentage of right answers plus the percentage of images with both "
        "answers right: at most 200, and 800 in total."
    )
    drawn = Table(table.drop(columns="dataset"), (note, *_paired(baseline)))
    return _noted(drawn, "total", **more)


def efficiency(
    measurements: pd.DataFrame,
    baseline: str | None,
    protocol: str,
    not_run: Sequence[str],
    published: Mapping[str, float] | None,
    records: Sequence[Path],
    variants: Mapping[str, str],
) -> Table:
    """Table 6. `records` are those of the timed jobs."""
    metrics = ["latency_s", "tokens", "peak_memory_mb", "chair_s", "recall", "length"]
    table = _wide(measurements, "timed", metrics).set_index("decoder")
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


def _noted(table: Table, metric: str, variants: Mapping[str, str], **markup: Any) -> Table:
    """The table, with the rows of small variants marked and a note on any markup."""
    if variants:
        data = table.data.copy()
        forms = ["variant" if name in variants else "" for name in data["decoder"]]
        data.insert(list(data.columns).index("decoder") + 1, "form", forms)
        table = replace(table, data=data, notes=(*table.notes, *variants.values()))
    return _with_markup(table, metric, **markup)


def _with_markup(
    table: Table, metric: str, replies: Sequence[Path] = (), as_written: Sequence[Path] = ()
) -> Table:
    """Say if any reply has markup.

    Args:
        as_written: Each row's scores with the markup kept, if the table's are without.
    """
    texts = [row["text"] for row in read_replies(filter(Path.exists, replies))]
    marked = sum(stripped(text) != text for text in texts)
    count = f"{marked:,} of {len(texts):,} replies have a reasoning block or Markdown"
    if as_written:
        column = f"{metric}_as_written"
        values = [{s.metric: s.value for s in read_scores(path)}[metric] for path in as_written]
        note = f"{count}, which is taken out. {column} keeps it, as the reference scorer does."
        data = table.data.assign(**{column: np.array(values, float)})
        return replace(table, data=data, notes=(*table.notes, note))
    note = (
        f"{count}. They are scored as written, and the reference scorers misread such replies: "
        "POPE's takes **No** for yes. Set hallucination.strip_markup to true for both scores."
    )
    return replace(table, notes=(*table.notes, note)) if marked else table


def _paired(baseline: str | None) -> tuple[str, ...]:
    note = (
        f"A change is the difference from the decoder {baseline} on the same images, in points. "
        "It comes with its 95% paired bootstrap interval over images; if 0 lies within "
        "that, the images do not tell the two apart. measurements.csv has each score's interval."
    )
    return (note,) if baseline else ()


def _machine(record: Path) -> str:
    hardware = json.loads(record.read_bytes())["hardware"]
    return hardware["gpu"] or f"a CPU ({hardware['cpu']}, threads: {hardware['threads']})"
