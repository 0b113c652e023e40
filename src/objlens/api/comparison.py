"""`objlens.compare`: the command's verdicts, tables and report, for models in memory."""

import html
import os
import shutil
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from torch import nn

from objlens.api import looking
from objlens.api.evaluation import Data, Evaluation, named
from objlens.api.label_maps import on_disk
from objlens.api.photographs import unchecked
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import EncoderModel, Model
from objlens.config.scorecard import Scorecard
from objlens.config.scores import BASELINES
from objlens.config.study import Study
from objlens.report import terminal
from objlens.report.answer import answer
from objlens.store.atomic import atomic
from objlens.store.views import write_sights
from objlens.tasks.scorecard import judge, objects, splits
from objlens.tasks.scorecard.looked_at import located_images, with_truth
from objlens.tasks.scorecard.saved import USUAL_NAME
from objlens.tasks.scorecard.steps import views
from objlens.tasks.scorecard.stored import Sheet
from objlens.tasks.scorecard.unstored import Unstored

Colours = Sequence[float] | Mapping[str, Sequence[float]] | None
Named = str | os.PathLike[str]


class Comparison:
    """Printed, or shown in a notebook, it gives the answer for the first model.

    Attributes:
        scores: `model`, `metric`, `value`, and the 95% interval from `low` to `high`. Baselines
            follow the models.
        differences: Each model less each `other` model and baseline, with a `verdict`.
        splits: The first model less each other model, by objects' size, class and crowding.
        weakness: The sentence that says where it loses most. Empty if it has no rival.
    """

    def __init__(
        self, results: Unstored, evaluation: Evaluation, loaders: Mapping[str, looking.Loader]
    ) -> None:
        self._results, self._verdicts = results, results.verdicts()
        self._evaluation, self._loaders = evaluation, loaders
        rows = [
            (each.entrant.model, verdict.metric, each.value, each.low, each.high)
            for verdict in self._verdicts
            for each in verdict.standings
        ]
        self.scores = pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])
        self.scores = self.scores.astype({"low": float, "high": float})
        self.differences = judge.gaps(self._verdicts)
        [models] = (stored := results.stored()).values()
        self.splits, sentence = splits.analysed(next(iter(models)), self._verdicts, stored)
        self.weakness = sentence if len(models) > 1 else ""
        self._folders, loads = [first for first, *_ in models.values()], [*loaders.values()]
        data, settings = evaluation.annotated, evaluation.settings
        shown = views.shown(data, settings, self._folders, lambda at, _: loads[at]())
        write_sights(results.views, shown)
        self._shown = [each.name for each in shown.sights]

    @cached_property
    def per_object(self) -> pd.DataFrame:
        """Each object's `value`, and its `weight` in the score."""
        return objects.per_object(self._results.stored()).data

    def look(
        self,
        images: Named | Iterable[Named] | None = None,
        layers: Iterable[int] | int | str | None = None,
    ) -> looking.Look:
        """The page of `objlens look`, which a notebook shows. It runs the models as they are now.

        Args:
            images: Files, folders, or names of images in the data. By default the report's.
            layers: Numbers from 0, or "all". By default four at even steps.
        """
        evaluation = self._evaluation
        data = replace(evaluation.annotated, names=self._shown)
        if images is not None:
            given = [images] if isinstance(images, str | os.PathLike) else images
            labels = unchecked(evaluation.entry)
            data = with_truth(located_images(map(str, given), labels), labels)
        cuts = [views.scored_cuts(folder, data.names) for folder in self._folders]
        layers = [layers] if isinstance(layers, int) else layers
        size = evaluation.image_size
        return looking.look(self._loaders, data, evaluation.settings, layers, size, cuts)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report, tables and figures there, and return the report's path."""
        for name, file in self._results.files().items():
            with atomic(Path(folder, name).expanduser()) as copy:
                shutil.copyfile(file, copy)
        return Path(folder, "report.html").expanduser()

    def __repr__(self) -> str:
        found = answer(self._verdicts)
        assert found
        said = terminal.answered(found, self._verdicts), terminal.wrapped(self.weakness)
        return "\n\n".join(filter(None, said))

    def _repr_html_(self) -> str:
        opening, _, rest = map(html.escape, repr(self).partition("\n\n"))
        lines = opening.replace("\n  ", " ").replace("\n", "<br>")
        return f"<p><b>{lines}</b></p><pre>{rest}</pre>"


def compare(
    models: Mapping[str, nn.Module | str],
    data: Data,
    *,
    scores: str | Iterable[str] | None = None,
    data_name: str | None = None,
    mean: Colours = None,
    std: Colours = None,
    **arguments: Any,
) -> Comparison:
    """Where the first model is ahead of each of the others, behind it, or tied.

    It writes nothing until `save` is called, and leaves each module as `evaluate` does.

    Args:
        models: By the names that tables show: modules, or what `evaluate` takes as a name.
        data, scores, arguments: As for `evaluate`.
        data_name: What tables call the data. By default, its file's name.
        mean, std: The first model's, or a mapping from models' names to theirs.
    """
    if not (isinstance(models, Mapping) and models and all(isinstance(n, str) for n in models)):
        raise InputError("Give the models by name, yours first: {'Ours': module, 'Rival': other}.")
    first = next(iter(models))
    means, stds = (each if isinstance(each, Mapping) else {first: each} for each in (mean, std))
    for name in {*means, *stds} - {*models}:
        raise InputError(f"mean or std is given for '{name}', which is none of the models.")
    for name in {*models} & {*BASELINES}:
        raise InputError(f"'{name}' is a baseline, which is always scored. Choose another name.")

    with ExitStack() as stack:
        data = stack.enter_context(on_disk(data, arguments.get("images")))
        evaluation, sheets = Evaluation(data, scores, **arguments), {}
        backbones: dict[str, Backbone] = {}
        entries: dict[str, Model] = {}
        loaders = {
            name: partial(evaluation.model, module, means.get(name), stds.get(name), name)
            for name, module in models.items()
        }
        for name, module in models.items():
            model = loaders[name]()
            sheets[name] = Sheet.of_model(evaluation.scores(model), bool(evaluation.layers))
            backbones[name] = replace(
                named(module, means.get(name), stds.get(name))
                if isinstance(module, str)
                else Backbone(source=type(module).__name__, arguments={"name": name}),
                assumed=model.assumed,
            )
            entries[name] = EncoderModel(kind="encoder", backbone=name, image_size=model.size)
        data_name = data_name or Path(data).resolve().stem
        section = Scorecard(
            **vars(evaluation.settings),
            datasets=(data_name,),
            models=(*models,),
            image_size=evaluation.image_size,
            layers=evaluation.layers,
            random_weights=False,
        )
        study = Study(
            name=USUAL_NAME,
            answer_for=first,
            datasets={data_name: evaluation.entry},
            backbones=backbones,
            models=entries,
            scorecard=section,
        )
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="objlens-")))
        baselines = Sheet.of_baselines(evaluation.baselines())
        comparison = Comparison(Unstored(study, sheets, baselines, folder), evaluation, loaders)
        weakref.finalize(comparison, stack.pop_all().close)
    return comparison
