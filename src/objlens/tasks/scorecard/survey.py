"""What `objlens compare` must learn of a model by running it: its kind, and its tokens' shape."""

import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from objlens.backbones.build import build as build_module
from objlens.backbones.device import default_device
from objlens.backbones.encoder import flatten
from objlens.backbones.maps import Slots, TokenMaps, borrowed
from objlens.backbones.recognise import checkpoint_entry
from objlens.backbones.vit import load_vit
from objlens.config.backbones import FACTORY, Backbone
from objlens.config.errors import InputError
from objlens.config.models import BackboneModel, EncoderModel, Features, Model, VitModel
from objlens.config.named import named_backbone
from objlens.config.study import Catalogue
from objlens.config.trained import Trained
from objlens.config.validate import build
from objlens.engine.factory import named_files
from objlens.representations.check import Shape, check_backbone
from objlens.representations.features import FeatureFile
from objlens.tasks.scorecard.checkpoints import checkpoint_files, is_pattern
from objlens.tasks.scorecard.compare import Candidate
from objlens.tasks.scorecard.request import Request
from objlens.tasks.scorecard.runs import has_masks


def survey(given: str, catalogue: Catalogue, request: Request) -> Candidate:
    """`given` is a name in `params.yaml`, a source, a pattern of checkpoints, or features."""
    name, backbones = given, dict(catalogue.backbones)
    entries: dict[str, Any] = {}
    model: Model
    if given in catalogue.models:
        model = catalogue.models[given]
        if isinstance(model, BackboneModel) and model.image_size != request.image_size:
            model = replace(model, image_size=request.image_size)
            entries["model"] = {"image_size": request.image_size}
    elif Path(given).suffix.lower() in (".h5", ".hdf5"):
        model = Features(kind="features", path=given)
        entries["model"] = {"kind": "features", "path": given}
    else:
        source = given
        if is_pattern(given, catalogue):
            entries["checkpoints"], source = given, [*checkpoint_files(given)][-1]
        else:
            name = named_backbone(given, catalogue, also=catalogue.models)[0]
        if name not in backbones:
            entries["backbone"] = _entry(source)
            backbones[name] = build(Backbone, entries["backbone"])
        model = _model(name, backbones[name], request)
        entries["model"] = vars(model)

    candidate = Candidate(name, **entries, is_file=isinstance(model, Features))
    if isinstance(model, Features):
        file = FeatureFile(Path(model.path).expanduser(), [])
        tokens, grid = flatten(torch.zeros(1, *file.tokens.shape[1:]), model.path)
        return _shaped(candidate, Shape(tokens.shape[1], tokens.shape[2], grid))
    if isinstance(model, BackboneModel):
        return _of_backbone(candidate, model, backbones[model.backbone], request)
    if isinstance(model, Trained):
        print(f"{name} is first trained as params.yaml says, which is slow.", file=sys.stderr)
    return replace(candidate, is_quick=has_masks(model))


def _of_backbone(
    candidate: Candidate, model: BackboneModel, backbone: Backbone, request: Request
) -> Candidate:
    """The quick scores read more from a user's own module than the other scores do."""
    seen = None
    if backbone.builder.startswith(FACTORY):
        module = build_module(backbone, model.image_size)[0]
        with borrowed(module), nullcontext() if request.is_quick else suppress(InputError):
            pixels = torch.zeros(2, 3, model.image_size, model.image_size)
            seen = [*TokenMaps(module, backbone.source)(pixels).values()][-1]
    if isinstance(seen, Slots) and not request.quick:
        raise InputError(
            f"{candidate.name} gives slots and masks, which only the scores without training read. "
            "Add --scores binding,masks,corloc."
        )
    if isinstance(seen, Slots):
        print(f"{candidate.name}: {seen.masks.shape[1]} slots, with masks.", file=sys.stderr)
        return replace(candidate, is_quick=True, has_tokens=False)
    shape = check_backbone(model, backbone, default_device())
    candidate = _shaped(candidate, shape, f" at {model.image_size} pixels")
    return replace(candidate, is_quick=candidate.is_quick or seen is not None)


def _shaped(candidate: Candidate, shape: Shape, where: str = "") -> Candidate:
    print(
        f"{candidate.name}: {shape.tokens} tokens of width {shape.width}{where}.", file=sys.stderr
    )
    return replace(candidate, tokens=shape.tokens, is_quick=min(shape.grid or [0]) > 1)


def _entry(source: str) -> dict[str, Any]:
    """The entry under `backbones:`. A factory's lists the files that the factory's code names.

    Without those `files`, old results would be reused after its weights change.
    """
    if not source.startswith(FACTORY):
        return (
            checkpoint_entry(source) if Path(source).expanduser().is_file() else {"source": source}
        )
    files = named_files(source)
    print(
        f"{source} runs again when its code changes{''.join(f', or {file}' for file in files)}. "
        "List any other file that it reads under its `files` in params.yaml.",
        file=sys.stderr,
    )
    return {"source": source, **({"files": files} if files else {})}


def _model(name: str, backbone: Backbone, request: Request) -> VitModel | EncoderModel:
    """A `vit` if its attention can be read, else an `encoder`. The later check reports faults."""
    size = request.image_size
    try:
        vit = load_vit(backbone)
        vit.attention(torch.zeros(1, 3, 2 * vit.patch_size, 2 * vit.patch_size), [-1])
    except Exception:  # a model of another kind may fail in any way
        return EncoderModel(kind="encoder", backbone=name, image_size=size)
    return VitModel(kind="vit", backbone=name, image_size=size)
