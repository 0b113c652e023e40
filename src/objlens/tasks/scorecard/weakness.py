"""The splits of the scores for readers: one sentence, and a table of the groups that matter."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from objlens.report import wording
from objlens.report.output import Table
from objlens.report.verdicts import Outcome, Verdict
from objlens.report.weakness import read_weakness
from objlens.tasks.scorecard.findings import MEASURES
from objlens.tasks.scorecard.objects import SIZES

FALSE_ALARMS = 0.05
FEWEST = 10  # images, for a group to be judged
ALIKE = 2  # a loss within this factor of the overall one is like it
RIVALS, CLASSES, LONGEST_NAME = 3, 5, 60  # that the table shows
SHOWN = "shown.json"
MEDIUM, LARGE = (f"{SIZES[each]:.0%}" for each in ("medium", "large"))
SHARES = {"small": f"under {MEDIUM}", "medium": f"{MEDIUM} to {LARGE}", "large": f"{LARGE} or more"}
NOTES = (
    "Each cell is the score of {model} less the rival's, on that group alone, with its 95% "
    "interval. Those intervals are not corrected for their number. A gap in bold is a loss, and a "
    "larger one than over all, even after that correction.",
    f"Small objects cover {SHARES['small']} of the image, and large ones {SHARES['large']}. A cell "
    f"is empty if its score has no such split, or if the group has under {FEWEST} images.",
    f"At most {RIVALS} rivals and {CLASSES} classes are shown, those with the clearest losses. "
    "splits.csv has them all, and per_object.csv has each object's value.",
)


def sentence(model: str, rows: pd.DataFrame, verdicts: Sequence[Verdict]) -> str:
    """`rows` are those of `splits.csv`, with the `bound` of each group that was tested."""
    tested = rows.dropna(subset="bound")
    if tested.empty:
        reason = (
            f"a group by size, class or crowding needs {FEWEST} images, the other groups as many, "
            "and the score itself enough for a verdict"
        )
        if (rows["verdict"] == Outcome.ONE_SEED).any():
            reason = wording.REASONS[Outcome.ONE_SEED]
        return f"Where {model} loses most cannot be told: {reason}."

    allowing = f"allowing for {len(tested):,} comparisons"
    keys = ["dataset", "metric", "other"]
    overall = rows[rows["split"] == "all"].set_index(keys)

    def scope(row: Any) -> tuple[str, str]:
        """The score, and the rival's name."""
        verdict = next(v for v in verdicts if (v.data.name, v.metric) == (row.dataset, row.metric))
        several = len({each.data for each in verdicts}) > 1
        on = f" on {verdict.data.noun} of {row.dataset}" * several
        return verdict.title + on, verdict.standing(row.other).entrant.name

    ranked = tested.sort_values("bound", ascending=False, kind="stable")
    scores = tested.groupby(keys)
    for row in ranked[ranked["stands_out"]].head(1).itertuples():
        score, rival = scope(row)
        usual: Any = overall["difference"][key := (row.dataset, row.metric, row.other)]
        # A group of few images may show a larger loss, which is less sure.
        most = (
            "most clearly" if scores.get_group(key)["difference"].min() < row.difference else "most"
        )
        return (
            f"In {score}, {model} loses {most} to {rival} {_where(row)}: it is "
            f"{_gap(row.difference)} there (by at least {row.bound:.1f}, {allowing}), and "
            f"{_gap(usual)} over all."
        )

    lost = ranked[ranked["bound"] > 0]
    for row in lost.drop_duplicates(keys).itertuples():
        groups = scores.get_group(key := (row.dataset, row.metric, row.other))
        usual = overall["difference"][key]
        # That none stands out does not make them alike. The broad groups' intervals must show it.
        ends = groups.loc[groups["split"] != "class", ["low", "high"]].to_numpy().ravel()
        gaps = [*ends, *groups["difference"]]
        if len(ends) and ALIKE * usual < min(gaps) and max(gaps) < usual / ALIKE:
            score, rival = scope(row)
            least, largest = -groups["difference"].max(), -groups["difference"].min()
            return (
                f"In {score}, {model} loses to {rival} alike everywhere: it is {_gap(usual)} over "
                f"all, and {least:.1f} to {largest:.1f} in the {len(groups)} groups by size, class "
                "or crowding that have enough images."
            )
    if len(lost) or (overall["verdict"] == Outcome.BEHIND).any():
        return (
            f"No weak spot of {model} was found: where it is behind, no size, class or crowding "
            f"stands out beyond chance, {allowing}. More images may show one."
        )
    return (
        f"{model} loses nowhere that these images can show: no size, class or crowding puts it "
        f"clearly behind a rival, {allowing}."
    )


def unsplit(models: Collection[str]) -> str:
    return (
        f"Some scores of {wording.listed(models)} are not split, since an earlier release stored "
        "them without their objects' values. To take them again, set `scorecard: {per_object: "
        "true}` in the study, or under a comparison's `changes`."
    )


def write_shown(folder: Path, rows: pd.DataFrame) -> None:
    """Keep for `table` the judged groups of the rivals and classes with the clearest losses."""
    rows = rows[(rows["images"] >= FEWEST) | (rows["split"] == "all")]
    ranked = rows.sort_values(["stands_out", "high"], ascending=[False, True], kind="stable")
    rivals = ranked["other"].drop_duplicates().head(RIVALS)
    keys = ["dataset", "other", "group"]
    classes = ranked[ranked["split"] == "class"].drop_duplicates(keys)
    classes = classes.groupby(keys[:2]).head(CLASSES)[[*keys, "split"]]
    shown = pd.concat([rows[rows["split"] != "class"], classes.merge(rows)])
    shown = shown[shown["other"].isin(rivals)]
    (folder / SHOWN).write_text(json.dumps(shown.to_dict("records")), encoding="utf-8")


def table(model: str, splits: Path) -> Table:
    shown = json.loads((splits / SHOWN).read_bytes())
    lines: dict[tuple[str, str, str, str], dict[str, Any]] = {}
    for row in shown:
        key = row["dataset"], row["other"], row["split"], row["group"]
        lines.setdefault(key, {})[row["metric"]] = row
    blocks, order = [key[:2] for key in lines], ["all", "size", "crowding", "class"]
    keys = sorted(lines, key=lambda key: (blocks.index(key[:2]), order.index(key[2])))
    data = pd.DataFrame(
        [(*key[:2], _label(*key[2:])) for key in keys], columns=["Data", "Against", "Group"]
    )
    data = data if data["Data"].nunique() > 1 else data.drop(columns="Data")
    metrics = [each for each in MEASURES if any(each in line for line in lines.values())]
    bold = []
    for column, metric in enumerate(metrics, data.shape[1]):
        cells = [lines[key].get(metric, {}) for key in keys]
        for ending, name in (("", "difference"), (" low", "low"), (" high", "high")):
            values = [each.get(name) for each in cells]
            data[MEASURES[metric].title + ending] = pd.Series(values, dtype=float)
        bold += [(row, column) for row, each in enumerate(cells) if each.get("stands_out")]
    notes = (read_weakness([splits]), *(each.format(model=model) for each in NOTES))
    return Table(data, notes, bold=tuple(bold))


def _where(row: Any) -> str:
    if row.split == "size":
        regions = "regions of a class" if row.metric == "mbo_c" else "objects"
        return f"on {row.group} {regions} ({SHARES[row.group]} of the image)"
    if row.split == "class":
        return f"on the class “{_short(row.group)}”"
    return f"in images of {row.group} objects"


def _label(split: str, group: str) -> str:
    forms = {"all": "All", "size": "Size: {}", "crowding": "{} objects", "class": "Class: {}"}
    return forms[split].format(_short(group))


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def _gap(difference: Any) -> str:
    points = round(abs(difference), 1)
    return f"{points:.1f} points {'behind' if difference < 0 else 'ahead'}" if points else "level"
