"""Table 6 and Figure 9: what the question sets hold."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from objlens.datasets.imageset import ImageSet
from objlens.datasets.questionset import QuestionSet
from objlens.report.output import Plot, Table
from objlens.tasks.vqa.counts import PaperCounts, counted, differences, parts


def sizes(
    questions: Mapping[str, Path],
    images: Mapping[str, Path],
    slots: Mapping[str, int],
    paper_counts: PaperCounts | None = None,
) -> Table:
    rows = [
        {"Dataset": name, "Slots": slots[name], **counted(path)}
        | {"Upstream images": len(ImageSet(images[name]).splits["train"])}
        for name, path in questions.items()
    ]
    notes = (
        "Slots: the most objects in a scene, and one for the background; 7 on photographs.",
        "Images: those that have a question in the split. Upstream models train on all of a data "
        "set's training images, also where a subset asks about fewer.",
        *differences(questions, paper_counts),
    )
    return Table(pd.DataFrame(rows), notes)


def shares(questions: Mapping[str, Path]) -> Plot:
    frames = []
    for name, path in questions.items():
        asked = QuestionSet(path)
        codes, size = parts(asked.category, range(len(asked))), len(asked.categories)
        counts = np.sum([np.bincount(part, minlength=size) for part in codes], axis=0)
        columns = {"dataset": name, "category": asked.categories, "questions": counts}
        frames.append(pd.DataFrame(columns | {"share": 100 * counts / counts.sum()}))

    across = min(len(frames), 3)
    down = -(-len(frames) // across)
    bars = max(map(len, frames))
    figure = Figure(figsize=(3.4 * across, (0.9 + 0.19 * bars) * down))
    for position, (name, frame) in enumerate(zip(questions, frames, strict=True), 1):
        axes = figure.add_subplot(down, across, position)
        axes.bar_label(axes.barh(frame["category"], frame["share"]), fmt="%.1f", padding=2)
        axes.set(title=name, xlabel="Share of questions (%)", ylim=(bars - 0.4, -0.6))
        axes.margins(x=0.18)
    return Plot(figure, pd.concat(frames, ignore_index=True), ("All splits together.",))
