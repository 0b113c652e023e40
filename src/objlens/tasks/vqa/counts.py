"""What a question set holds, and where that differs from the paper's Table 6."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import h5py
import numpy as np

from objlens.datasets.questionset import QuestionSet

SPLITS = {"train": "Train", "val": "Validation", "test": "Test"}
ROWS = 1 << 20  # read at a time

# For each data set, the paper's values of what `counted` gives.
PaperCounts = Mapping[str, Mapping[str, int]]


def counted(path: Path) -> dict[str, int]:
    """Images are those that have a question in the split."""
    asked = QuestionSet(path)
    found = {"Answers": len(asked.answers)}
    for split, label in SPLITS.items():
        rows = asked.splits.get(split, range(0))
        found[f"{label} questions"] = len(rows)
        found[f"{label} images"] = len(set().union(*map(np.unique, parts(asked.image, rows))))
    return found


def differences(questions: Mapping[str, Path], papers: PaperCounts | None) -> tuple[str, ...]:
    """A sentence for each stored question set that differs."""
    said = []
    for name, expected in (papers or {}).items():
        if questions[name].exists():
            found = counted(questions[name])
            wrong = [
                f"{what.lower()} {found[what]:,}, not {count:,}"
                for what, count in expected.items()
                if found[what] != count
            ]
            if wrong:
                said.append(f"{name} differs from the paper's Table 6: {'; '.join(wrong)}.")
    return tuple(said)


def parts(codes: h5py.Dataset, rows: range) -> Iterator[np.ndarray]:
    return (codes[start : min(start + ROWS, rows.stop)] for start in rows[::ROWS])
