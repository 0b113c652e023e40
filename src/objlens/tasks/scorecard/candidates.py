"""The models of `objlens compare`, under their names. Only a new or changed one is run."""

import glob
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from objlens.config.backbones import FACTORY, split_source
from objlens.config.errors import InputError
from objlens.config.study import Catalogue
from objlens.engine import manifest, memo
from objlens.engine.code import code_hashes
from objlens.engine.factory import factory_hashes, named_files
from objlens.tasks.scorecard.compare import Candidate
from objlens.tasks.scorecard.request import Request, Typed

SURVEY = "objlens.tasks.scorecard.survey"


def candidates(models: list[Typed], catalogue: Catalogue, request: Request) -> list[Candidate]:
    """A stated `mean` and `std` are the first model's."""
    found: dict[str, Candidate] = {}
    memo.FOLDER.mkdir(parents=True, exist_ok=True)
    for place, each in enumerate(models):
        asked = replace(request, mean=None, std=None) if place else request
        candidate = _surveyed(each.given, catalogue, asked)
        if each.name and each.name != candidate.name:
            entry = catalogue.models.get(each.given)
            model = (asdict(entry) if entry else {}) | (candidate.model or {})
            candidate = replace(candidate, name=each.name, model=model)
        if asked.mean and candidate.model and any(e.given == each.given for e in models[1:]):
            # Its twin, without that normalisation, must not share its backbone.
            model = candidate.model | {"backbone": f"{each.given} ({candidate.name})"}
            candidate = replace(candidate, model=model)
        if found.setdefault(candidate.name, candidate).model != candidate.model:
            raise InputError(f"Two are named '{candidate.name}'. Give each a name of its own.")
    return [*found.values()]


def _surveyed(given: str, catalogue: Catalogue, request: Request) -> Candidate:
    def run() -> Mapping[str, Any]:
        from objlens.tasks.scorecard.survey import survey

        return asdict(survey(given, catalogue, request))

    backbone = catalogue.backbones.get(getattr(catalogue.models.get(given), "backbone", given))
    source = backbone.source if backbone else given
    asked = (request.image_size, request.is_quick, bool(request.quick), request.mean, request.std)
    known = (
        given,
        asked,
        catalogue.backbones,
        catalogue.models,
        _state(source),
        code_hashes(SURVEY),
    )
    name = f"survey-{manifest.digest(given)[:16]}"
    return Candidate(**memo.remembered(name, [repr(known).encode()], run))


def _state(source: str) -> object:
    """What changes with a model's code or files."""
    if source.startswith(FACTORY):
        return factory_hashes(source), named_files(source)
    path = os.path.expanduser(split_source(source)[0])  # noqa: PTH111
    files = [path, *glob.glob(f"{glob.escape(path)}/*"), *glob.glob(path, recursive=True)]  # noqa: PTH207
    found = {file: Path(file).stat() for file in sorted(filter(os.path.isfile, files))}
    return [(file, each.st_size, each.st_ctime_ns) for file, each in found.items()]
