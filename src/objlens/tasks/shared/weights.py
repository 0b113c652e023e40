"""Pretrained models, as arguments of steps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from objlens.backbones.folders import check_file, check_folder
from objlens.config.backbones import FACTORY, HUB, Backbone, normalisation
from objlens.config.errors import InputError
from objlens.config.models import BackboneModel
from objlens.config.study import Study
from objlens.engine import manifest, pins
from objlens.engine.artifact import Outside, describe
from objlens.engine.factory import factory_hashes
from objlens.engine.outside import Watched, per_plan, watch
from objlens.tasks.shared import misread_models


def backbone(study: Study, name: str) -> Outside:
    """The entry of `backbones:`; a step receives its `Backbone`."""
    return of(name, study.backbones[name], sees_pixels=True)


def architecture(study: Study, name: str) -> Outside:
    """The same entry without its weights."""
    return of(name, replace(study.backbones[name], weights="random"), sees_pixels=True)


def labels(study: Study, name: str) -> dict[str, str]:
    """The columns of `measurements.csv` that describe a backbone."""
    return {"backbone": name, "weights": study.backbones[name].weights}


def called(study: Study, name: str) -> str:
    """A backbone's name for readers: that of the study's model which is its tokens, if any."""
    sections = (study.scorecard, study.probes, study.vqa)
    used = {model: study.models.get(model) for s in sections if s for model in s.models or ()}
    same = [
        m for m, each in used.items() if isinstance(each, BackboneModel) and each.backbone == name
    ]
    return same[0] if len(same) == 1 else name


def assumptions(study: Study, models: Iterable[str]) -> Iterator[str]:
    """What is assumed of each of these models, in a sentence."""
    for model in models:
        entry = study.backbones.get(getattr(study.models.get(model), "backbone", ""))
        if entry is None or entry.weights == "random":
            continue
        if entry.assumed:
            yield f"{model} states no normalisation, so {entry.assumed} are assumed."
        elif entry.assumed is None and not entry.mean and not entry.source.startswith(HUB):
            yield (
                f"No mean and std are given for {model}. Unless it states its own, those of its "
                "architecture are assumed, or else ImageNet's."
            )


def own_file(section: str, name: str, key: str, path: str) -> Outside:
    """The one file that `SECTION.NAME.KEY` points to."""

    def scan(given: Path) -> tuple[Path, list[Path]]:
        check_file(given)
        if not given.is_file():
            raise InputError(f"{given} is a folder. Name one file.")
        return given, [given]

    return manifest.identify(name, path, None, scan, key=key, section=section)


@per_plan
def of(
    name: str, entry: Backbone, section: str = "backbones", sees_pixels: bool = False
) -> Outside:
    """Hub weights are known by name and revision, a factory by its code, files by their content."""
    normalisation(entry.mean, entry.std)
    known, fetched, corrected = describe(entry), None, {}
    key = "architecture" if entry.architecture else "source"
    if entry.builder.startswith(HUB):
        weights = "random" if entry.architecture else entry.weights
        wanted = Backbone(source=entry.builder, revision=entry.revision, weights=weights)
        known["revision"], loaded, fetched = pins.revisions("weights", wanted)
        entry = replace(entry, revision=loaded)
        corrected = misread_models.of_hub(entry, sees_pixels)
    elif entry.builder.startswith(FACTORY):
        known[key] = _factory(entry.builder)
        corrected = misread_models.of_factory(entry, known[key])
    else:
        known[key] = manifest.identify(name, entry.builder, None, _model_files, key, section)
    if entry.architecture:
        known["source"] = own_file("backbones", name, "source", entry.source)
    known["files"] = [own_file("backbones", name, "files", file) for file in entry.files]
    if isinstance(known["source"], Outside):
        corrected |= misread_models.of_weights(
            entry, known["source"].identity["sha256"], sees_pixels
        )
    return Outside(known, entry, fetched, tuple(corrected.items()))


def _factory(source: str) -> dict[str, str]:
    hashes = factory_hashes(source)
    watched = Watched(f"The code of {source}", lambda: factory_hashes(source) == hashes)
    where, _, function = source.removeprefix(FACTORY).rpartition(":")
    # By its own module's hash, since it may share the others with another factory.
    if own := hashes.get(f":{function}") or hashes.get(f"{where}:{function}"):
        watch(own, watched)
    return hashes


def _model_files(folder: Path) -> tuple[Path, list[Path]]:
    """A folder's, or a checkpoint whose architecture is to be found from its shapes."""
    if folder.is_file():
        check_file(folder)
        return folder, [folder]
    check_folder(folder)
    suffixes = {".json", ".safetensors", ".bin", ".pth", ".tar", ".model", ".jinja"}
    files = (f for f in folder.iterdir() if f.suffix in suffixes or f.name == "merges.txt")
    return folder, sorted(files)
