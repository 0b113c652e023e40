"""What `objlens look` was asked for: its models and its images. Nothing here needs torch."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

from objlens.config.backbones import normalised, split_source
from objlens.config.errors import InputError, warn
from objlens.config.masks import MaskProtocol
from objlens.config.models import BackboneModel, Features
from objlens.config.named import named_backbone
from objlens.config.study import Catalogue
from objlens.config.trained import PHOTOGRAPHS, Trained
from objlens.datasets.images import find_images, read_image, readable
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.check import checked
from objlens.datasets.masks.sources import own_entry
from objlens.datasets.names import match_names
from objlens.datasets.own.own_masks import has_masks as has_label_maps
from objlens.datasets.records import some
from objlens.store.views import USUAL_LAYERS
from objlens.tasks.discovery.outputs import check_replaceable
from objlens.tasks.scorecard.checkpoints import checkpoint_files, is_pattern
from objlens.tasks.scorecard.request import USUAL_SIZE, typed
from objlens.tasks.scorecard.runs import has_masks

# Images times models times layers, at the usual size. Each takes about 30 kB of the page.
MOST_VIEWS = 600


def page_path(given: str | os.PathLike[str]) -> Path:
    """Where a page may be written. It replaces no file but an earlier page."""
    path = Path(given).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"The page cannot be {given}. Give a file whose name ends in .html.")
    check_replaceable({path: _is_page})
    return path


def _is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<meta name="generator" content="objlens look">' in file.read(200)


def refuse_too_many(images: int, models: int, size: int | None, layers: Sized | None) -> None:
    """How many `all` are is known only once a model has run."""
    count = USUAL_LAYERS if layers is None else 1 if isinstance(layers, str) else len(layers) or 1
    most = int(MOST_VIEWS * min(USUAL_SIZE / (size or USUAL_SIZE), 1) ** 2)
    if images * models * count > most:
        raise InputError(
            f"Images times models times layers is {images:,} x {models} x {count}, and a page "
            f"holds {most} at this image size. Give fewer, or the last layer alone, which is -1."
        )


def model_arguments(
    given: Sequence[str], catalogue: Catalogue, size: int | None, mean: Any, std: Any
) -> dict[str, dict[str, Any]]:
    """By each model's name, what `quick_scores.loaded` takes. `mean` and `std` are the first's."""
    if not (words := [word for text in given for word in _parted(text) if word]):
        raise InputError("--models names no model. Write --models Ours=last.pth,dinov2-small.")
    found = {}
    for place, (text, name) in enumerate(
        typed(words, {*catalogue.models, *catalogue.backbones}, {})
    ):
        arguments = _arguments(text, catalogue, size)
        if not place and "size" in arguments:
            arguments["backbone"] = normalised(arguments["backbone"], mean, std)
        is_random = getattr(arguments.get("backbone"), "weights", "") == "random"
        found[(name or text) + " (random weights)" * is_random] = arguments
    return found


def _parted(text: str) -> Iterator[str]:
    """At each comma that is not within the name of a file."""

    def is_file(first: str, *rest: str) -> bool:
        starts = first, first.partition("=")[2]
        files = (split_source(",".join([start, *rest]).strip())[0] for start in starts)
        return any(os.path.lexists(os.path.expanduser(file)) for file in files)  # noqa: PTH111

    pieces = text.split(",")
    while pieces:
        count = max((n for n in range(2, len(pieces) + 1) if is_file(*pieces[:n])), default=1)
        yield ",".join(pieces[:count]).strip()
        del pieces[:count]


def _arguments(given: str, catalogue: Catalogue, size: int | None) -> dict[str, Any]:
    entry: Any = catalogue.models.get(given)
    if entry is None and Path(given).suffix.lower() in (".h5", ".hdf5"):
        entry = Features(kind="features", path=given)
    if isinstance(entry, Features):
        return {"model": entry, "file": Path(entry.path).expanduser()}
    if isinstance(entry, Trained):
        raise InputError(
            f"{given} must first be trained on a data set. Give it to objlens compare, whose "
            "report has the same panels."
        )
    if entry and not isinstance(entry, BackboneModel):
        if not has_masks(entry):
            raise InputError(f"{given} gives no map of tokens and no masks. Leave it out.")
        return {"model": entry.on(PHOTOGRAPHS), "backbone": catalogue.backbones[entry.backbone]}
    if is_pattern(pattern := split_source(given)[0], catalogue):
        given = [*checkpoint_files(pattern)][-1] + given.removeprefix(pattern)
    backbone = named_backbone(entry.backbone if entry else given, catalogue, catalogue.models)[1]
    return {"backbone": backbone, "size": size or USUAL_SIZE, "chosen": bool(size)}


def is_data_set(given: str, catalogue: Catalogue) -> bool:
    """Rather than an image, or a folder of images without labels."""
    if (path := Path(given).expanduser()).is_dir():
        return own_entry(path)["kind"] != "own_masks" or has_label_maps(path)
    return path.suffix.lower() == ".json" if path.exists() else given in catalogue.datasets


def located_images(given: Iterable[str], data: Annotated | None) -> Mapping[str, Path | None]:
    """Images, those in folders, and names in `data`. One of `data` has its name there, and None."""
    paths = {text: Path(text).expanduser() for text in given}
    if data is None:
        return find_images(paths.values())
    absent = [text for text, path in paths.items() if not path.exists()]
    named = match_names(absent, data.names, Path("the data set")) if absent else {}
    found: dict[str, Path | None] = dict.fromkeys(named.values())
    files = find_images(path for text, path in paths.items() if text not in named).values()
    wanted = {file.name for file in files}
    known = {
        (data.source.root / name).resolve(): name
        for name in data.names
        if data.source and name.rpartition("/")[2] in wanted
    }
    for file in files:
        if name := known.get(file.resolve()):
            found[name] = None
        else:  # it may share its name with one of the data set's
            found[str(file) if str(file) not in data.names else str(file.absolute())] = file
    if unknown := [name for name, file in found.items() if file]:
        warn(f"these are no images of the data set, so they have no truth: {some(unknown)}.")
    return found


def with_truth(
    images: Mapping[str, Path | None], data: Annotated | None, skip_unreadable: bool = False
) -> Annotated:
    """Just those images, once they and their labels are checked."""
    files = {name: file for name, file in images.items() if file}
    kept = {*readable(files, skip_unreadable)[0]} if files else set()
    if data and (labelled := [name for name in images if name not in files]):
        kept |= {*checked(replace(data, names=labelled), None, skip_unreadable).names}

    def read(name: str, protocol: MaskProtocol) -> Photograph:
        if data and name not in files:
            return data.read(name, protocol)
        return Photograph(read_image(files[name]), None, [])

    names = [name for name in images if name in kept]
    return replace(data, names=names, read=read) if data else Annotated(names, read, ())
