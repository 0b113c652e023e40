"""The plots of a study's findings, as one figure to take away."""

from collections.abc import Mapping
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
ACROSS, NAME, TITLE = 2, 34, 42  # panels, and then letters in a line
PLOT, LETTER, ROW, FRAME = 1.9, 0.06, 0.15, 0.85  # inches
AXIS = "Percent, with its 95% interval.\nBold: ahead of every other model. Grey: a baseline."
NOTE = "A line is a score's own 95% interval. A model that is ahead is in bold; baselines are grey."


def figure(verdicts: Path) -> Plot:
    judged = [each for group in wording.by_data(read_verdicts(verdicts)).values() for each in group]
    entrants = {each.entrant for verdict in judged for each in verdict.standings}
    fonts = Fonts([*(each.name for each in entrants), *(v.title + v.data.name for v in judged)])
    names = {each.name: wrapped(fonts.shown(each.name), NAME, 3) for each in entrants}
    longest = max((len(line) for name in names.values() for line in name.splitlines()), default=0)

    def height(verdict: Verdict) -> float:
        tallest = max(names[each.entrant.name].count("\n") for each in verdict.standings)
        return ROW * (len(verdict.standings) * (1.2 + tallest))

    lines = [judged[start : start + ACROSS] for start in range(0, len(judged), ACROSS)]
    heights = [max(map(height, line)) for line in lines] or [1]
    across, width = min(len(judged), ACROSS) or 1, max(PLOT + LETTER * longest, 3.2)
    drawn = Figure(figsize=(width * across, sum(heights) + FRAME * len(heights) + 0.3))
    cells = drawn.add_gridspec(len(heights), across, height_ratios=heights)
    for place, verdict in enumerate(judged):
        _panel(drawn.add_subplot(cells[place]), verdict, names, fonts)
    ceiling = any(each.role == "ceiling" for each in entrants)
    drawn.supxlabel(AXIS + "\nThe true properties are grey too." * ceiling, size=8)
    rows = [
        (v.title, v.data.name, s.entrant.name, s.value, s.low, s.high, wording.remark(s))
        for v in judged
        for s in v.plotted
    ]
    return Plot(drawn, pd.DataFrame(rows, columns=COLUMNS), (NOTE, *font_notes(drawn)))


def _panel(axes: Axes, verdict: Verdict, names: Mapping[str, str], fonts: Fonts) -> None:
    standings = verdict.plotted
    for row, each in enumerate(standings):
        colour = SERIES[0] if each.entrant.role == "model" else "0.5"
        axes.plot(each.value, row, "o", color=colour, ms=4)
        if each.low is not None and each.high is not None:
            axes.plot([each.low, each.high], [row, row], color=colour)
    labels = (names[each.entrant.name] for each in standings)
    axes.set_yticks(range(len(standings)), labels, size=7, family=fonts.families)
    for label, each in zip(axes.get_yticklabels(), standings, strict=True):
        label.set_fontweight("bold" if each.is_ahead else "normal")
    title = (verdict.title + ", lower is better" * verdict.lowest, wording.tested_on(verdict))
    lines = (wrapped(fonts.shown(line), TITLE, 2) for line in title)
    axes.set_title("\n".join(lines), size=8, loc="right", family=fonts.families)
    axes.set_ylim(len(standings) - 0.5, -0.5)
    axes.tick_params(axis="x", labelsize=8)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x")
