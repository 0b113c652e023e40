"""The heads' learning curves as rows, which show when each category leaves chance."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from objlens.report.output import Rows
from objlens.store.runs import read_curve


def rows(runs: Sequence[Mapping[str, Any]]) -> Rows:
    """Each has `labels` and `run`, a head. Those of objlens 0.2 have no curve by category."""
    frames = []
    for run in runs:
        curve = read_curve(run["run"], "answers")
        frames.append(pd.DataFrame({**run["labels"], "step": curve.pop("step"), **curve}))
    return Rows(pd.concat(frames, ignore_index=True))
