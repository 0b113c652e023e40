"""`objlens partial`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from objlens.config.errors import InputError

if TYPE_CHECKING:
    from objlens.engine.artifact import Artifact


def partial(
    target: Annotated[str, typer.Argument(help="One of Tables 7 to 13, or accuracy.csv.")],
) -> None:
    """Print a VQA table from the runs finished so far, with the gaps marked. Stores nothing.

    Example: objlens partial results/table13.csv
    """
    from tempfile import TemporaryDirectory

    from objlens.engine.targets import Plan
    from objlens.tasks.vqa.partial import KEYS, partial_table

    drawing = Plan().target(Path(target).as_posix()).arguments
    if drawing.get("function") not in KEYS:
        raise InputError(
            f"{target} has no partial form. Ask for one of table7.csv to table13.csv, or for "
            "accuracy.csv, which has every VQA run of the study."
        )
    with TemporaryDirectory() as scratch:
        runs = [
            {**run, "scores": _scores(run["scores"], Path(scratch))}
            for run in drawing["measurements"]
        ]
        print(partial_table(drawing["function"], drawing["title"], runs, drawing["departures"]))


def _scores(scores: "Artifact", scratch: Path) -> Path | None:
    """The stored scores, or else those of a finished head, worked out in `scratch`."""
    from objlens.engine.artifact import resolve
    from objlens.tasks.vqa.steps import accuracy

    if scores.path.exists():
        return scores.path
    if not all(needed.path.exists() for needed in scores.inputs):
        return None
    accuracy.run(scratch / scores.path.name, **resolve(scores.arguments))
    return scratch / scores.path.name
