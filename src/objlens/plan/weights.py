"""Pretrained models, as arguments of steps."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from objlens.config.backbones import Backbone
from objlens.config.study import Study
from objlens.errors import InputError
from objlens.plan import manifest
from objlens.plan.artifact import Artifact, Outside


def backbone(study: Study, name: str) -> Outside:
    """The entry of `backbones:`; a step receives its `Backbone`."""
    return _weights(name, study.backbones[name], Path.cwd())


def architecture(study: Study, name: str) -> Outside:
    """The same entry without its weights."""
    return _weights(name, replace(study.backbones[name], weights="random"), Path.cwd())


def text_model(study: Study, name: str) -> Outside:
    return _weights(name, study.text_models[name], Path.cwd())


def labels(study: Study, name: str) -> dict[str, str]:
    """The columns of `measurements.csv` that describe a backbone."""
    return {"backbone": name, "weights": study.backbones[name].weights}


@cache
def _weights(name: str, entry: Backbone, workdir: Path) -> Outside:
    """Hub weights are known by name and revision, and a local folder by its content."""
    if entry.source.startswith(("hf:", "timm:")):
        fetched = Artifact("weights", entry.source, {"backbone": entry}, ".json", root="data")
        return Outside(entry, entry, fetched)
    folder = manifest.identify(name, entry.source, None, _model_files, key="source")
    return Outside([folder.identity, entry.weights], entry)


def _model_files(folder: Path) -> tuple[Path, list[Path]]:
    if not (folder / "config.json").is_file():
        raise InputError(
            f"{folder} has no config.json. Give hf:REPO, timm:NAME, or a folder written by "
            "save_pretrained."
        )
    suffixes = {".json", ".safetensors", ".bin", ".model"}
    return folder, sorted(file for file in folder.iterdir() if file.suffix in suffixes)
