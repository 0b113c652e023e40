"""The plots of a study's findings, as one figure to take away."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from objlens.report import wording
from objlens.report.fonts import Fonts, font_notes, wrapped
from objlens.report.output import Plot
from objlens.report.style import SERIES
from objlens.report.verdicts import Verdict, read_verdicts

COLUMNS = ["score", "dataset", "model", "value", "low", "high", "remark"]
ACROSS, WIDTH, ROW, FRAME = 2, 3.2, 0.2, 0.75  # panels, then inches
AXIS = "Percent, with its 95% interval.\nBold: ahead of every other model. Grey: a baseline."
NOTE = "A line is a score's own 95% interval. A model that is ahead is in bold; baselines are grey."


def figure(verdicts: Path) -> Plot:
    judged = [each for group in wording.by_data(read_verdicts(verdicts)).values() for each in group]
    lines = [judged[start : start + ACROSS] for start in range(0, len(judged), ACROSS)]
    counts = [max(len(each.standings) for each in line) for line in lines] or [1]
    across = min(len(judged), ACROSS) or 1
    drawn = Figure(figsize=(WIDTH * across, ROW * sum(counts) + FRAME * len(counts)))
    cells = drawn.add_gridspec(len(counts), across, height_ratios=counts)
    fonts = Fonts(s.entrant.name + v.title + v.data.name for v in judged for s in v.standings)
    for place, verdict in enumerate(judged):
        _panel(drawn.add_subplot(cells[place]), verdict, fonts)
    drawn.supxlabel(AXIS, size=8)
    rows = [
        (v.title, v.data.name, s.entrant.name, s.value, s.low, s.high, wording.remark(s))
        for v in judged
        for s in v.plotted
    ]
    return Plot(drawn, pd.DataFrame(rows, columns=COLUMNS), (NOTE, *font_notes(drawn)))


def _panel(axes: Axes, verdict: Verdict, fonts: Fonts) -> None:
    standings = verdict.plotted
    for row, each in enumerate(standings):
        colour = SERIES[0] if each.entrant.role == "model" else "0.5"
        axes.plot(each.value, row, "o", color=colour, ms=4)
        if each.low is not None and each.high is not None:
            axes.plot([each.low, each.high], [row, row], color=colour)
    names = (wrapped(fonts.shown(each.entrant.name), 26, 2) for each in standings)
    axes.set_yticks(range(len(standings)), names, size=7, family=fonts.families)
    for label, each in zip(axes.get_yticklabels(), standings, strict=True):
        label.set_fontweight("bold" if each.is_ahead else "normal")
    title = (verdict.title + ", lower is better" * verdict.lowest, wording.tested_on(verdict))
    lines = (wrapped(fonts.shown(line), 42, 2) for line in title)
    axes.set_title("\n".join(lines), size=8, loc="right", family=fonts.families)
    axes.set_ylim(len(standings) - 0.5, -0.5)
    axes.tick_params(axis="x", labelsize=8)
    axes.grid(axis="x")
