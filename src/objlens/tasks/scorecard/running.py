"""Run the study of `objlens compare`: the user's own data first, so that its answer comes early."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from objlens.config.errors import InputError
from objlens.engine.artifact import pending, resolve
from objlens.engine.item import NotInStudyError
from objlens.engine.published import SUFFIXES, folder
from objlens.engine.targets import REQUESTED, Plan
from objlens.report import terminal
from objlens.report.verdicts import read_verdicts
from objlens.tasks.scorecard import items, judge

PAGE = "report"


def targets(plan: Plan, name: str) -> list[str]:
    """Every file that a comparison publishes. The page is the last."""
    study, found = plan.settings.study(name), []
    for item in (*(each.name for each in items.ITEMS), "measurements", PAGE):
        with suppress(NotInStudyError):
            plan.planned(study, item)
            found.append(f"{folder(study)}/{item}{SUFFIXES[item][0]}")
    return found


def run(name: str) -> Iterator[str]:
    """The parts of the printed scorecard, each as soon as it is known."""
    plan = Plan()
    wanted, judged = targets(plan, name), items.scorecard_verdicts(plan.settings.study(name))
    contests = judged.arguments["arguments"]["contests"]
    own = [each for each in contests if not each["data"].generated]
    early = own and len(own) < len(contests) and not judged.path.exists()
    if early:
        scores = [run["scores"] for each in own for one in each["entrants"] for run in one["runs"]]
        if pending(*scores):
            _snakemake(dict.fromkeys(each.location for each in scores), wanted)
        yield terminal.scores(judge.verdicts(resolve(own)))
        print("The scores on generated scenes follow. They take longer.", file=sys.stderr)

    _snakemake(wanted, wanted)
    if not judged.path.exists():
        raise InputError(f"The study or its data changed meanwhile. Run: snakemake {wanted[-1]}")
    verdicts = read_verdicts(judged.path)
    for generated in (False, True)[bool(early) :]:
        if part := [each for each in verdicts if each.data.generated == generated]:
            yield terminal.scores(part)
    yield terminal.notes(verdicts)


def _snakemake(paths: Iterable[str], wanted: list[str]) -> None:
    """Make `paths`. Snakemake is told the `wanted` report, so that it plans no other study."""
    command = [sys.executable, "-m", "snakemake", "--", *paths]
    environment = os.environ | {REQUESTED: json.dumps(wanted[-1:])}
    if subprocess.run(command, stdout=sys.__stderr__, env=environment, check=False).returncode:
        raise InputError(
            f"A job failed, as shown above. Mend the cause, then go on with: snakemake {wanted[-1]}"
        )
