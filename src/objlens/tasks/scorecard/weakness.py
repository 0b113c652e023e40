"""The splits of the scores for readers: one sentence, and a table of the groups that matter."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from objlens.config.scores import METRICS
from objlens.report import wording
from objlens.report.output import Table
from objlens.report.verdicts import Outcome, Verdict
from objlens.report.weakness import read_weakness
from objlens.tasks.scorecard.findings import MEASURES
from objlens.tasks.scorecard.objects import CROWDS, SIZES

FEWEST = 10  # images, for a group to be judged
ALIKE = 2  # a loss within this factor of the overall one is like it
CLASSES, LONGEST_NAME = 5, 60  # that the table shows
SHOWN = "shown.json"
MEETING = ["dataset", "metric", "other"]
MEDIUM, LARGE = (f"{SIZES[each]:.0%}" for each in ("medium", "large"))
SHARES = {"small": f"under {MEDIUM}", "medium": f"{MEDIUM} to {LARGE}", "large": f"{LARGE} or more"}
LABELS = {"all": "All", "size": "Size: {}", "crowding": "Objects in view: {}", "class": "Class: {}"}
NOTES = (
    "Each cell is the score of {model} less the rival's, on that group alone, with its 95% "
    "interval. Bold marks a loss that is larger than over all, even allowing for the number of "
    "comparisons.",
    f"Small objects cover {SHARES['small']} of the view, which is the part of an image that is "
    f"scored, and large ones {SHARES['large']}. A cell has no value if its score has no such "
    f"split, or if the group has under {FEWEST} images.",
    "One rival is shown, and only the classes with the clearest losses. splits.csv has them all, "
    "and per_object.csv has each object's value.",
)


def sentence(model: str, rows: pd.DataFrame, verdicts: Sequence[Verdict]) -> str:
    """`rows` are those of `splits.csv`."""
    tested = _surest_first(rows.dropna(subset="sure_loss"))
    once, one_seed = rows[rows["verdict"] == Outcome.ONE_SEED], wording.REASONS[Outcome.ONE_SEED]
    behind = rows.loc[(rows["split"] == "all") & (rows["verdict"] == Outcome.BEHIND), MEETING]
    untested = len(behind) and behind.merge(tested).empty and not (tested["sure_loss"] > 0).any()
    if tested.empty or untested:
        reason = (
            f"a group by size, class or crowding needs {FEWEST} images, the other groups as many, "
            "and the score itself enough for a verdict"
        )
        return f"Where {model} loses most cannot be told: {one_seed if len(once) else reason}."
    unjudged = f" Against {wording.listed(once['other'].unique().tolist())} {one_seed}."
    return _found(model, rows, tested, verdicts) + unjudged * (not once.empty)


def _found(
    model: str, rows: pd.DataFrame, tested: pd.DataFrame, verdicts: Sequence[Verdict]
) -> str:
    top, meeting = tested.iloc[0], tested[MEETING][:1]
    groups, overall = tested.merge(meeting), rows[rows["split"] == "all"]
    [usual] = overall.merge(meeting)["difference"]
    [verdict] = (v for v in verdicts if [v.data.name, v.metric] == [*top[MEETING[:2]]])
    on = f" on {verdict.data.noun} of {verdict.data.name}" * (len({v.data for v in verdicts}) > 1)
    rival = verdict.standing(top["other"]).entrant.name
    opening = f"In {verdict.title}{on}, against {rival}, {model} loses"
    allowing = f"allowing for {len(tested):,} comparison{'s' * (len(tested) > 1)}"
    if top["stands_out"]:
        # A group of few images may show a larger loss, which is less sure.
        worst = rows.merge(meeting)["difference"].min()
        most = "most clearly" if worst < top["difference"] else "most"
        return (
            f"{opening} {most} {_where(top)}: it is {_gap(top['difference'])} there (by "
            f"at least {top['sure_loss']:.1f}, {allowing}), and {_gap(usual)} over all."
        )

    # That no group stands out does not make them alike. The broad groups' intervals must show it.
    broad, loses = groups[groups["split"] != "class"], top["sure_loss"] > 0
    gaps = [*broad["low"], *broad["high"], *groups["difference"]]
    varied = broad["split"].duplicated().any()
    if loses and varied and ALIKE * usual < min(gaps) and max(gaps) < usual / ALIKE:
        return (
            f"{opening} alike everywhere: it is {_gap(usual)} over all, and "
            f"{-groups['difference'].max():.1f} to {-groups['difference'].min():.1f} in the "
            f"{len(groups)} groups that have enough images."
        )
    if loses or (overall["verdict"] == Outcome.BEHIND).any():
        return (
            f"No weak spot of {model} was found: where it is behind, no size, class or crowding "
            f"stands out beyond chance, {allowing}. More images may show one."
        )
    return (
        f"In the scores that were split, {model} loses nowhere that these images can show: no "
        f"size, class or crowding puts it clearly behind a rival, {allowing}."
    )


def unsplit(models: Collection[str]) -> str:
    return (
        f"Some scores of {wording.listed(models)} are not split, since an earlier release stored "
        "them without their objects' values. To take them again, set scorecard: {per_object: true} "
        "in the study, or under changes in a comparison's file."
    )


def write_shown(folder: Path, rows: pd.DataFrame) -> None:
    """Keep for `table` the judged groups of the sentence's rival, and the sentence's score."""
    rows = rows[(rows["images"] >= FEWEST) | (rows["split"] == "all")]
    top = _surest_first(rows)[:1]
    rows = rows[rows["other"].isin(top["other"])]
    classes = _surest_first(rows[rows["split"] == "class"])[["dataset", "split", "group"]]
    kept = classes.drop_duplicates().groupby("dataset").head(CLASSES).merge(rows)
    rows = pd.concat([rows[rows["split"] != "class"], kept])
    shown = {"first": [*top["metric"]], "rows": rows.to_dict("records")}
    (folder / SHOWN).write_text(json.dumps(shown), encoding="utf-8")


def table(model: str, splits: Path) -> Table:
    """The sentence's score comes first."""
    shown = json.loads((splits / SHOWN).read_bytes())
    lines: dict[tuple[str, str, str, str], dict[str, Any]] = {}
    for row in shown["rows"]:
        key = row["dataset"], row["other"], row["split"], row["group"]
        lines.setdefault(key, {})[row["metric"]] = row
    datasets = [key[0] for key in lines]
    groups = [*(("size", each) for each in SIZES), *(("crowding", each) for each in CROWDS)]
    order = [("all", "all"), *groups, *(key[2:] for key in lines)]
    keys = sorted(lines, key=lambda key: (datasets.index(key[0]), order.index(key[2:])))
    names = [(*key[:2], LABELS[key[2]].format(_short(key[3]))) for key in keys]
    data = pd.DataFrame(names, columns=["Data", "Against", "Group"])
    data = data if len({*datasets}) > 1 else data.drop(columns="Data")
    metrics = (each for each in MEASURES if any(each in line for line in lines.values()))
    bold = []
    for column, metric in enumerate(dict.fromkeys([*shown["first"], *metrics]), data.shape[1]):
        cells = pd.DataFrame([lines[key].get(metric, {}) for key in keys])
        title = MEASURES[metric].title
        data[title] = cells["difference"].round(1) + 0.0
        for end in ("low", "high"):
            data[f"{title} {end}"] = cells[end].map(wording.shown_end, na_action="ignore")
        bold += [(row, column) for row, each in enumerate(cells["stands_out"]) if each is True]
    notes = (each.format(model=model) for each in NOTES if lines)
    return Table(data, (read_weakness([splits]), *notes), bold=tuple(bold))


def _surest_first(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values(["stands_out", "sure_loss"], ascending=False, kind="stable")


def _where(row: pd.Series) -> str:
    split, group = row["split"], row["group"]
    if split == "size":
        regions = "regions of a class" if row["metric"] == "mbo_c" else "objects"
        return f"on {group} {regions} ({SHARES[group]} of the view)"
    if split == "class":
        return f"on the class “{_short(group)}”"
    return f"in {'videos' if row['metric'] in METRICS['tracking'] else 'images'} of {group} objects"


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def _gap(difference: float) -> str:
    points = round(abs(difference), 1)
    return f"{points:.1f} points {'behind' if difference < 0 else 'ahead'}" if points else "level"
