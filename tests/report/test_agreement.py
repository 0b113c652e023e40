"""For any measurements, a finding says what the scorecard's file says."""

import re
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from scorecard.fields import DATA, MEASURE, judged, noisy, run

from objlens.metrics import intervals
from objlens.report import wording
from objlens.report.contest import Entrant
from objlens.report.forms import write_csv
from objlens.report.judging import judge
from objlens.report.page.findings import findings
from objlens.report.verdicts import write_verdicts
from objlens.tasks.scorecard import tables

TIE = "too close to call"


@st.composite
def verdicts(draw):
    """Equal, nearly equal and distant entrants; means or hits; with and without their own floor."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    images, seeds = draw(st.sampled_from([40, 60, 30, 20, 19, 1])), draw(st.integers(0, 3))
    hits, net, known = draw(st.booleans()), draw(st.booleans()), draw(st.integers(0, 5)) < 5
    difficulty = random.normal(50, 15, images)
    entrants = [
        Entrant(f"m{n}", f"m{n}", trained=seeds > 0) for n in range(draw(st.integers(2, 4)))
    ]
    floors = [Entrant(f"f{e.name}", f"f{e.name}", "baseline", of=e.model) for e in entrants]
    entrants += floors if net else [Entrant("b", "b", "baseline")] * draw(st.booleans())
    field = {}
    for entrant in entrants:
        gain, noise = draw(st.sampled_from([0, 0.02, 1, 3, 20])), draw(st.sampled_from([3, 0.1, 0]))
        values = difficulty + gain + random.normal(0, noise, (max(seeds, 1), images))
        field[entrant] = [run(100.0 * (row > 55) if hits else row, known) for row in values]
    with patch.object(intervals, "RESAMPLES", 200):
        [verdict] = judge("", DATA, [replace(MEASURE, lowest=draw(st.booleans()), net=net)], field)
    return verdict


@pytest.mark.workflow
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(verdict=verdicts())
def test_a_finding_and_the_scorecard_never_disagree(tmp_path_factory, verdict):
    folder = tmp_path_factory.getbasetemp()
    write_verdicts(folder, [verdict])
    write_csv(folder / "card.csv", tables.table(folder).data, decimals=1)
    card = pd.read_csv(folder / "card.csv").set_index("Model")
    [finding] = findings([verdict])[0].findings
    first = card.loc[re.match(r"Score: (m\d)", finding.sentence)[1]]
    models = card[card.index.str.startswith("m")]
    said = models["Remark"].str.partition(";")[0]
    event(said[first.name])

    assert first["Value"] == models["Value"].agg("min" if verdict.lowest else "max")
    assert said[first.name].replace("ahead", "is ahead of") in finding.sentence
    assert ("ahead" in finding.sentence) == (said == "ahead").any()
    assert [bar.name for bar in finding.bars if bar.kind == "ahead"] == [
        *said.index[said == "ahead"]
    ]
    for bar in finding.bars:
        assert (round(bar.value, 1), bar.remark) == (*card.loc[bar.name, ["Value", "Remark"]],)
    numbers = first[["Lead", "Lead low", "Lead high"]].dropna().abs()
    quoted = re.findall(r"\d+\.\d", finding.sentence.partition(";")[0])
    assert sorted(map(float, quoted)) == sorted(numbers)

    # Each remark follows from the rounded numbers in its own row.
    for name, row in models.iterrows():
        better = -1 if verdict.lowest else 1
        low, high = sorted(better * row[["Lead low", "Lead high"]])
        if said[name] in ("ahead", "behind"):
            assert low > 0 if said[name] == "ahead" else high < 0
        elif said[name] == TIE and wording.HEAD_START not in row["Remark"]:
            assert low <= 0 <= high or row["Lead"] == 0
        elif said[name] == TIE:
            head_start = float(re.search(r"differ by (\S+)", row["Remark"])[1])
            assert min(abs(low), abs(high)) <= head_start + 0.1
        if low <= 0 <= high and verdict.images >= 20:
            assert said[name] == TIE
        low, high = sorted(better * row[["Margin low", "Margin high"]])
        assert low > 0 or "beats the baseline" not in row["Remark"]
        assert high < 0 or "worse than the baseline" not in row["Remark"]
        assert "not clearly better" not in row["Remark"] or low <= 0 <= high or row["Margin"] == 0

    if first["Margin"] * (-1 if verdict.lowest else 1) < 0:
        assert "the baseline" in finding.sentence
    summary = findings([verdict])[0].summary
    assert said[first.name] in summary and ("ahead" in summary) == (said == "ahead").any()
    best, second = (each.value for each in verdict.ranking[:2])
    assert best != second or TIE in finding.sentence


def test_the_summary_names_every_score_and_rival_and_owns_up_to_a_weak_win():
    high, middle, low = noisy(70, 60, 40)
    verdicts = [
        judged({"a": middle, "b": low}, {"floor": low}),
        judged({"a": middle, "b": low}, {"floor": high}),
        judged({"a": low, "b": high, "c": low}),
        judged({"a": low, "b": low}),
        judged({"a": low, "b": high}, trained=True),
        judged({"a": high}, {"floor": low}),
    ]
    verdicts = [replace(each, title=f"S{place}") for place, each in enumerate(verdicts)]
    assert wording.summary(verdicts) == (
        "a is ahead of b in S0 and S1; the best model does not clearly beat the baseline (floor) "
        "in S1; b is ahead of a and c in S2; a and b are too close to call in S3; there is no "
        "verdict on one seed in S4; a beats the baseline (floor) in S5."
    )
