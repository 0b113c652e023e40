"""What is said of a user's own model, in the terminal and on the page."""

import html
import re
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from hypothesis import event, given, settings
from hypothesis import strategies as st
from scorecard.fields import run

from objlens.metrics import intervals
from objlens.report import terminal
from objlens.report.answer import answer
from objlens.report.contest import Data, Entrant, Measure, Subjects
from objlens.report.judging import judge
from objlens.report.page.document import render_page

TITLES = {"binding": "Binding", "mbo_i": "Instance mBO", "miou": "Matched mIoU"}
TITLES |= {"fg_ari": "Foreground ARI", "corloc": "CorLoc", "accuracy": "VQA, T-2"}


def judged(gains, names, baseline=0):
    """`gains` has each model's mean, by metric. Equal means differ only by noise that sums to 0."""
    noise, verdicts = np.tile([1.0, -1.0], 15), []
    for metric, means in gains.items():
        field = {
            Entrant(name, name, own=not place): [run(mean + np.roll(noise, place))]
            for place, (name, mean) in enumerate(zip(names, means, strict=True))
        }
        field[Entrant("colour", "colour alone", "baseline")] = [run(baseline + noise)]
        with patch.object(intervals, "RESAMPLES", 100):
            [verdict] = judge("", Data("coco"), [Measure("score", TITLES[metric], "")], field)
        verdicts.append(replace(verdict, metric=metric))
    return verdicts


def said(verdicts):
    """What is printed, and the page's text above its first other heading."""
    printed = terminal.answered(answer(verdicts), verdicts)
    page = render_page("s", Subjects({}, {}, {}), verdicts, [], {})
    top = page.partition("</h1>")[2].partition('<h2 id="compared">')[0]
    return printed, html.unescape(re.sub("<[^>]+>", " ", top))


@st.composite
def fields(draw):
    names = ["Ours", "runs/a-rather-long-name/{epoch}=12.pth", "<b>&", "m3", "m4", "m5"]
    names = names[: draw(st.integers(2, 6))]
    metrics = draw(st.lists(st.sampled_from([*TITLES]), min_size=1, unique=True))
    means = st.lists(st.sampled_from([40, 50, 70.8]), min_size=len(names), max_size=len(names))
    return {metric: draw(means) for metric in metrics}, names


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(fields())
def test_whenever_the_first_model_is_behind_it_is_said_and_never_otherwise(field):
    gains, names = field
    printed, top = said(judged(gains, names))
    assert max(map(len, printed.splitlines())) <= 100 and printed.count("\n---") == 1
    mixed = False
    for place, rival in enumerate(names[1:], 1):
        gaps = [means[place] - means[0] for means in gains.values()]
        mixed |= min(gaps) < 0 < max(gaps)
        event(f"behind: {max(gaps) > 0}")
        for text in (" ".join(each.split()) for each in (printed, top)):
            opening, _, lines = text.partition("On 30 photographs")
            behind = re.findall(r"Ours is behind (.+?)(?: on |\.(?: |$))", opening)
            assert (rival in re.split(", | and ", ", ".join(behind))) == (max(gaps) > 0)
            points = re.findall(rf"behind {re.escape(rival)} [^;]*?(\d+\.\d)", lines)
            assert max(map(float, points), default=0) == round(max(0, *gaps), 1)
            assert (f"ahead of {rival} " in lines) == (min(gaps) < 0)
    assert printed.startswith("The scores disagree") == mixed


def test_a_line_for_each_family_and_a_mark_for_each_rival():
    gains = {"binding": [60, 50, 60], "mbo_i": [20, 25, 20], "miou": [20, 18, 20]}
    printed = said(judged(gains, ["Ours", "A", "B"], baseline=19.5))[0]
    assert printed.partition("\n\nPercentages")[0].splitlines() == [
        "The scores disagree: Ours is behind A on some, and ahead on others.",
        "Ours is tied with B: every gap is too close to call.",
        "",
        "On 30 photographs of coco, Ours:",
        "Binding (do places on one object look alike?): ahead of A by 10.0; tied with B.",
        "Masks (do groups of tokens cover objects?): behind A in Instance mBO by 5.0; ahead of A "
        "in Matched",
        "  mIoU by 2.0; tied with B.",
        "",
        "               Binding  Instance  Matched",
        "                             mBO     mIoU",
        "------------------------------------------",
        "Ours              60.0      20.0     20.0",
        "A                 50.0-     25.0+    18.0-",
        "B                 60.0      20.0     20.0",
        "(colour alone)    19.5      19.5     19.5",
    ]


def test_a_model_is_told_where_it_does_not_beat_a_baseline():
    verdicts = judged({"binding": [60], "corloc": [20]}, ["Ours"], baseline=30)
    [lines] = answer(verdicts).parts.values()
    assert [each.said for each in lines] == [
        "beats every baseline.",
        "does not beat the baseline (colour alone).",
    ]
