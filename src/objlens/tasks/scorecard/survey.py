"""What `objlens compare` must learn of a model by running it: its kind, and its tokens' shape."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from objlens.backbones.build import build as build_module
from objlens.backbones.device import default_device
from objlens.backbones.encoder import flatten
from objlens.backbones.families import is_plain_vit
from objlens.backbones.libraries import Normalisation, borrowed
from objlens.backbones.maps import Slots, TokenMaps
from objlens.backbones.normalisation import Assumed
from objlens.backbones.recognise import checkpoint_entry
from objlens.backbones.vit import load_vit
from objlens.config.backbones import FACTORY, HUB, Backbone, assumption, normalisation, split_source
from objlens.config.errors import InputError, say
from objlens.config.models import BackboneModel, EncoderModel, Features, Model, VitModel
from objlens.config.named import named_backbone
from objlens.config.study import Catalogue
from objlens.config.trained import Trained
from objlens.config.validate import build
from objlens.engine.factory import named_files
from objlens.representations.check import Shape, check, check_backbone
from objlens.representations.encoder import LastFeatures
from objlens.representations.features import FeatureFile
from objlens.representations.representation import Representation
from objlens.representations.vit import VitTokens
from objlens.tasks.scorecard.checkpoints import checkpoint_files, is_pattern
from objlens.tasks.scorecard.compare import Candidate
from objlens.tasks.scorecard.request import Request
from objlens.tasks.scorecard.runs import has_masks


def survey(given: str, catalogue: Catalogue, request: Request) -> Candidate:
    """`given` is a name in `params.yaml`, a source, a pattern of checkpoints, or features."""
    name, backbones = given, dict(catalogue.backbones)
    entries: dict[str, Any] = {}
    model: Model
    loaded: Representation | None = None
    pair = normalisation(request.mean, request.std)
    stated = {"mean": pair[0], "std": pair[1]} if pair else {}
    if stated and given in {**catalogue.models, **catalogue.backbones}:
        raise InputError(f"{given} has its own mean and std. To change them, give its source.")
    if given in catalogue.models:
        model = catalogue.models[given]
        if isinstance(model, BackboneModel) and model.image_size != request.image_size:
            model = replace(model, image_size=request.image_size)
            entries["model"] = {"image_size": request.image_size}
    elif Path(given).suffix.lower() in (".h5", ".hdf5"):
        model = Features(kind="features", path=given)
        entries["model"] = {"kind": "features", "path": given}
    else:
        source, keys = split_source(given)
        if is_pattern(source, catalogue):
            entries["checkpoints"], source = source, [*checkpoint_files(source)][-1]
        else:
            known = named_backbone(given, catalogue, also=catalogue.models)[0]
            name = given if stated else known
        if name not in backbones:
            entries["backbone"] = _entry(source, keys | stated)
            backbones[name] = build(Backbone, entries["backbone"])
        model, loaded = _model(name, backbones[name], request)
        entries["model"] = vars(model)

    candidate = Candidate(name, **entries, is_file=isinstance(model, Features))
    if isinstance(model, Features):
        file = FeatureFile(Path(model.path).expanduser(), [])
        tokens, grid = flatten(torch.zeros(1, *file.tokens.shape[1:]), model.path)
        return _shaped(candidate, Shape(tokens.shape[1], tokens.shape[2], grid))
    if isinstance(model, BackboneModel):
        return _of_backbone(candidate, model, backbones[model.backbone], request, loaded)
    if isinstance(model, Trained):
        say(f"{name} is first trained as params.yaml says, which is slow.")
    return replace(candidate, is_quick=has_masks(model))


def _of_backbone(
    candidate: Candidate,
    model: BackboneModel,
    backbone: Backbone,
    request: Request,
    loaded: Representation | None,
) -> Candidate:
    """The quick scores read more from a user's own module than the other scores do."""
    seen = None
    if backbone.builder.startswith(FACTORY):
        module, used = build_module(backbone, model.image_size)
        candidate = _noted(candidate, used)
        with borrowed(module), nullcontext() if request.is_quick else suppress(InputError):
            pixels = torch.zeros(2, 3, model.image_size, model.image_size)
            seen = [*TokenMaps(module, backbone.source)(pixels).values()][-1]
    if isinstance(seen, Slots) and not request.quick:
        raise InputError(
            f"{candidate.name} gives slots and masks, which only the scores without training read. "
            "Add --scores binding,masks,corloc."
        )
    if isinstance(seen, Slots):
        say(f"{candidate.name}: {seen.masks.shape[1]} slots, with masks.")
        return replace(candidate, is_quick=True, has_tokens=False)
    if loaded is None or backbone.builder.startswith(FACTORY):
        shape = check_backbone(model, backbone, default_device())
    elif backbone.source.startswith(HUB):
        encoding = loaded.encode(loaded.prepare([Image.new("RGB", (1, 1))]))
        shape = Shape(encoding.tokens.shape[1], encoding.tokens.shape[2], encoding.grid)
    else:
        shape = check(loaded, backbone.source)
    if isinstance(loaded, VitTokens | LastFeatures) and not backbone.builder.startswith(FACTORY):
        holder = loaded.vit if isinstance(loaded, VitTokens) else loaded
        candidate = _noted(candidate, holder.normalisation)
    candidate = _shaped(candidate, shape, f" at {model.image_size} pixels")
    return replace(candidate, is_quick=candidate.is_quick or seen is not None)


def _noted(candidate: Candidate, used: Normalisation) -> Candidate:
    """A new entry says what is assumed, or that nothing is, for the notes of tables."""
    entry = candidate.backbone
    is_assumed = isinstance(used, Assumed)
    if entry is None or (not is_assumed and ("mean" in entry or entry["source"].startswith(HUB))):
        return candidate
    return replace(candidate, backbone=entry | {"assumed": assumption(*used) if is_assumed else ""})


def _shaped(candidate: Candidate, shape: Shape, where: str = "") -> Candidate:
    say(f"{candidate.name}: {shape.tokens} tokens of width {shape.width}{where}.")
    return replace(candidate, tokens=shape.tokens, is_quick=min(shape.grid or [0]) > 1)


def _entry(source: str, keys: dict[str, Any]) -> dict[str, Any]:
    """The entry under `backbones:`. A factory's lists the files that the factory's code names.

    Without those `files`, old results would be reused after its weights change.
    """
    if Path(source).expanduser().is_file():
        return checkpoint_entry(source, **keys)
    entry = {"source": source} | {k: [*v] if isinstance(v, tuple) else v for k, v in keys.items()}
    if not source.startswith(FACTORY):
        return entry
    files = named_files(source)
    say(
        f"{source} runs again when its code changes{''.join(f', or {file}' for file in files)}. "
        "List any other file that it reads as its `files`, under `changes` in comparisons/."
    )
    return entry | ({"files": files} if files else {})


def _model(
    name: str, backbone: Backbone, request: Request
) -> tuple[VitModel | EncoderModel, Representation | None]:
    """A `vit` if its attention can be read, else an `encoder`; and that model, if it is loaded."""
    size = request.image_size
    try:
        vit = load_vit(backbone, default_device())
        if not is_plain_vit(vit.module):  # it may only look like one
            vit.attention(torch.zeros(1, 3, 2 * vit.patch_size, 2 * vit.patch_size), [-1])
    except Exception:  # a model of another kind may fail in any way
        is_own = backbone.builder.startswith(FACTORY)
        loaded = None if is_own else LastFeatures(backbone, size, default_device())
        return EncoderModel(kind="encoder", backbone=name, image_size=size), loaded
    model = VitModel(kind="vit", backbone=name, image_size=size)
    return model, VitTokens(vit, model)
