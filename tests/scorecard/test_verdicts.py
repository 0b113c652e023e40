"""The one rule for who is ahead, and its wording."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scorecard.fields import MEASURE, judged, noisy, run

from objlens.metrics import intervals
from objlens.report import terminal, wording
from objlens.report.contest import Data, Entrant
from objlens.report.forms import write_table
from objlens.report.judging import judge
from objlens.report.page.findings import findings
from objlens.report.verdicts import Outcome, read_verdicts, write_verdicts
from objlens.tasks.scorecard import tables


def remarks(verdict):
    return [wording.remark(each) for each in verdict.standings]


def test_a_lead_that_both_intervals_cover_is_still_found():
    a, b, floor = noisy(53, 50, 40)
    verdict = judged({"a": a, "b": b}, {"floor": floor})
    first, second, _ = verdict.standings
    assert first.low < second.value < first.value < second.high
    assert remarks(verdict)[:2] == ["ahead; beats the baseline", "behind; beats the baseline"]
    low, high = stats.ttest_rel(a, b).confidence_interval()
    assert (first.lead.low, first.lead.high) == pytest.approx((low, high), abs=0.06)
    assert wording.sentence(verdict) == (
        f"Score: a is ahead of b by {np.mean(a - b):.1f} points (95% interval "
        f"{first.lead.low:.1f} to {first.lead.high:.1f}) on 60 photographs of d."
    )


@pytest.mark.parametrize("images", [5, 200])
def test_one_model_under_two_names_is_too_close_to_call(images):
    [values] = noisy(50, images=images)
    verdict = judged({"a": values, "b": values.copy()})
    assert remarks(verdict) == ["too close to call"] * 2
    assert "a and b are too close to call" in wording.sentence(verdict)


EQUAL = {
    "means": lambda random: (30 * random.beta(1, 3, (2, 20)) + random.uniform(0, 70, 20), False),
    "hits": lambda random: (100.0 * (random.random((2, 129)) < random.beta(1, 2, 129)), False),
    "seeds": lambda random: (random.normal(random.normal(50, 3, (2, 3, 1)), 5, (2, 3, 40)), True),
}


@pytest.mark.workflow
@pytest.mark.parametrize("kind", EQUAL)
def test_of_two_equal_models_one_is_ahead_at_most_7_times_in_100(kind, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 1000)
    random, ahead = np.random.default_rng(0), []
    for _ in range(600):
        (a, b), trained = EQUAL[kind](random)
        ahead.append("ahead" in remarks(judged({"a": a, "b": b}, trained=trained)))
    assert 0.01 < np.mean(ahead) <= 0.07


def test_no_trained_score_is_ahead_on_one_seed():
    a, b, c, d = noisy(80, 81, 50, 51)
    assert remarks(judged({"a": a, "b": c}, trained=True)) == ["no verdict on one seed"] * 2
    assert remarks(judged({"a": [a, b], "b": c}, trained=True)) == ["no verdict on one seed"] * 2
    assert remarks(judged({"a": [a, b], "b": [c, d]}, trained=True)) == ["ahead", "behind"]
    assert remarks(judged({"a": [a, c], "b": [c, d]}, trained=True)) == ["too close to call"] * 2


def test_nothing_is_ahead_on_few_images_or_without_each_images_score():
    a, b = noisy(80, 50)
    assert judged({"a": a[:20], "b": b[:20]}).standings[0].lead.outcome == Outcome.AHEAD
    assert judged({"a": a[:19], "b": b[:19]}).standings[0].lead.outcome == Outcome.TOO_FEW
    assert judged({"a": a, "b": b}, known=False).standings[0].lead.outcome == Outcome.UNPAIRED
    assert judged({"a": a, "b": b[:50]}).standings[0].lead.outcome == Outcome.UNPAIRED


def test_a_tie_with_the_runner_up_is_no_win():
    verdict = judged(dict(zip("abc", noisy(70.1, 70, 50), strict=True)))
    assert remarks(verdict) == ["too close to call", "too close to call", "behind"]


def test_a_leader_that_does_not_beat_the_baseline_is_said_not_to():
    a, b, floor = noisy(50, 40, 60)
    said = wording.sentence(judged({"a": a, "b": b}, {"tiles": floor}))
    assert "a is ahead of b" in said and said.endswith("it is worse than the baseline (tiles).")


def test_where_lower_is_better_the_lowest_is_ahead():
    guided, regular = noisy(30, 40)
    verdict = judged({"guided": guided}, {"regular": regular}, replace(MEASURE, lowest=True))
    assert verdict.standings[0].margin.high < 0
    assert re.search(
        r"ahead of the baseline \(regular\) by \d.*interval \d", wording.sentence(verdict)
    )


@pytest.mark.parametrize(("floor", "outcome"), [(45, Outcome.AHEAD), (85, Outcome.TIE)])
def test_a_probe_does_not_lead_by_its_floor(floor, outcome):
    runs = [[run(each)] for each in noisy(95, 70, floor, 40)]
    entrants = [Entrant(name, name) for name in "ab"]
    entrants += [Entrant(f"{name}'", f"{name}'", "baseline", of=name) for name in "ab"]
    field = dict(zip(entrants, runs, strict=True))
    [verdict] = judge("", Data("d"), [replace(MEASURE, net=True)], field)
    assert verdict.standings[0].lead.outcome == outcome
    assert verdict.standings[1].margin.other == "b'"


def test_true_properties_are_no_ones_rival():
    truth, model = ([run(each)] for each in noisy(99, 50))
    field = {Entrant("t", "t", "ceiling"): truth, Entrant("a", "a"): model}
    assert remarks(judge("", Data("d"), [MEASURE], field)[0]) == ["true properties", ""]


def test_the_page_the_scorecard_and_the_terminal_never_disagree(tmp_path):
    random, seen = np.random.default_rng(0), set()
    for seed in range(25):
        names = [f"m{n}" + "x" * random.integers(120) for n in range(random.integers(2, 5))]
        *values, floor = noisy(*random.normal(50, 1, len(names) + 1), seed=seed)
        verdict = judged(dict(zip(names, values, strict=True)), {"f": floor}, trained=seed < 5)
        write_verdicts(tmp_path, [verdict] * 12)
        assert read_verdicts(tmp_path)[0] == verdict

        card = tables.table(tmp_path).data[: len(names)]
        top = card.loc[card["Value"].idxmax()]
        said = top["Remark"].partition(";")[0]
        seen.add(said)
        assert (said == "too close to call") == (top["Lead low"] <= 0 <= top["Lead high"])
        printed = terminal.scores([verdict] * 12)
        assert max(map(len, printed.splitlines())) <= 100
        assert printed.startswith("Score:") and ("*" in printed) == (said == "ahead")
        for text in (findings([verdict])[0].findings[0].sentence, printed.partition("\n\n")[0]):
            assert "".join(said.split()) in "".join(text.split())
            assert ("ahead" in text) == (said == "ahead")
    assert seen == {"ahead", "too close to call", "no verdict on one seed"}


def test_the_scorecard_as_a_paper_prints_it(tmp_path):
    scores = {"a_1": np.full(30, 60.0), "b": np.full(30, 40.0)}
    verdicts = [
        judged(scores, {"tiles": np.full(30, 70.0)}),
        judged(scores, measure=replace(MEASURE, title="Error", lowest=True)),
    ]
    write_verdicts(tmp_path, verdicts)
    write_table(tmp_path / "item", tables.for_paper(tmp_path, "mine"), "Scores", [])
    lines = (tmp_path / "item.tex").read_text().splitlines()
    assert r"\caption{Scores.}\label{tab:mine-scorecard}" in lines
    assert lines[lines.index(r"\toprule") :][:7] == [
        r"\toprule",
        r"Model & Score & Error \\",
        r"\midrule",
        r"a\_1 & \textbf{60.0} & 60.0 \\",
        r"b & 40.0 & \textbf{40.0} \\",
        r"\midrule tiles & 70.0 & n/a \\",
        r"\bottomrule",
    ]
    assert "**60.0**" in (tmp_path / "item.md").read_text()


def test_a_paper_prints_no_lead_in_bold_that_is_too_close_to_call(tmp_path):
    write_verdicts(tmp_path, [judged({"a": np.tile([41.0, 61.0], 15), "b": np.full(30, 50.0)})])
    assert tables.for_paper(tmp_path, "mine").bold == ()


def test_generated_scenes_come_last_and_say_how_to_get_photographs():
    a, b = noisy(60, 50)
    drawn = judged({"a": a, "b": b}, data=Data("sprites", "generated scenes", generated=True))
    assert "--data coco500" in " ".join(findings([drawn])[0].cautions)
    real, generated = findings([drawn, judged({"a": a, "b": b})])
    assert (real.cautions, generated.cautions) == ([], [wording.GENERATED])
