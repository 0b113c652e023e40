"""A comparison's files, drawn as in any study, from scores that were taken outside the store."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from objlens.config.load import Settings
from objlens.config.study import Study
from objlens.engine import manifest, outside
from objlens.engine.artifact import Artifact, resolve
from objlens.engine.code import step_module
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN
from objlens.report.verdicts import Verdict
from objlens.store.atomic import atomic
from objlens.tasks.scorecard import judge, verdicts
from objlens.tasks.scorecard.objects import Stored
from objlens.tasks.scorecard.pictured import pictured
from objlens.tasks.scorecard.runs import every
from objlens.tasks.scorecard.stored import Sheet
from objlens.tasks.shared import datasets


class Unstored:
    """It writes only to `folder`. The study has one data set, and a sheet for each model."""

    def __init__(
        self, study: Study, sheets: Mapping[str, Sheet], baselines: Sheet, folder: Path
    ) -> None:
        self._study, self._folder = study, folder
        with _planning():
            [runs] = every(study)
            scored = {runs.scores(model)[0].scores: sheet for model, sheet in sheets.items()}
            scored[runs.baselines().scores] = baselines
            self._contests = verdicts.differences(study).arguments["contests"]
            models = {model: [runs.scores(model)[0].scores] for model in sheets}
            [panels] = pictured(study)
            self.views = self._place(panels["views"])  # which the caller writes
            self._stored = {datasets.shown(study, runs.dataset): models}
        for artifact, sheet in scored.items():
            if not (path := self._place(artifact)).exists():
                sheet.write(path)

    def verdicts(self) -> list[Verdict]:
        return judge.verdicts(resolve(self._contests, self._made))

    def stored(self) -> Stored:
        return resolve(self._stored, self._made)

    def files(self) -> dict[str, Path]:
        """What `objlens compare` would publish, by name."""
        name = self._study.name
        with _planning():
            plan = Plan(Settings((), self._study, {name: self._study}, comparisons=(name,)))
            drawn = {
                Path(file): plan.target(file) for file in plan.files(f"results/{name}/report.html")
            }
        for each in drawn.values():
            self._made(each)
        return {file.name: self._place(each) / f"item{file.suffix}" for file, each in drawn.items()}

    def _place(self, artifact: Artifact) -> Path:
        return self._folder / artifact.fingerprint

    def _made(self, artifact: Artifact) -> Path | None:
        """No image set is stored, so photographs are read where they lie."""
        if (path := self._place(artifact)).exists():
            return path
        if artifact.step not in DRAWN:
            return None
        arguments = resolve(artifact.arguments, self._made)
        arguments |= {"records": {}} if "records" in arguments else {}
        with atomic(path) as out:
            import_module(step_module(artifact.step)).run(out, **arguments)
        return path


@contextmanager
def _planning() -> Iterator[None]:
    """What is planned here must never be taken for a plan of stored results."""
    outside.look_again()
    try:
        with manifest.unhashed():
            yield
    finally:
        outside.look_again()
