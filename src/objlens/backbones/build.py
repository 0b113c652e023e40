"""Build a ViT's module from a `Backbone`, with every weight accounted for."""

import logging
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from objlens.backbones.families import ENCODERS
from objlens.backbones.weights import fetch, read_json, weights_file
from objlens.config.backbones import Backbone
from objlens.errors import InputError

# Mean and standard deviation per channel, of values from 0 to 1.
Normalisation = tuple[Sequence[float], Sequence[float]]
IMAGENET: Normalisation = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CLIP: Normalisation = ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))

_LOAD_ERRORS = (
    EOFError,
    OSError,
    pickle.UnpicklingError,
    RuntimeError,
    SafetensorError,
    TypeError,
    ValueError,
)


def build(backbone: Backbone) -> tuple[nn.Module, Normalisation]:
    """The image encoder, in float32 on the CPU, and the normalisation it was trained with."""
    folder = fetch(backbone)
    config = read_json(folder / "config.json") if folder else {}
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            if folder is None or backbone.source.startswith("timm:") or "architecture" in config:
                return _timm(backbone, folder)
            return _transformers(backbone, folder, config.get("model_type"))
        except _LOAD_ERRORS as error:
            # timm wraps the restricted loader's refusal in a RuntimeError.
            if pickle.UnpicklingError in (type(error), type(error.__cause__)):
                raise InputError(
                    f"The checkpoint in {folder} is damaged or holds more than tensors, so it was "
                    "not loaded. Save the weights as model.safetensors."
                ) from None
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"Cannot load {backbone.source} as a ViT: {cause}. Check that it is a plain ViT "
                "whose weights are whole and match its config.json."
            ) from None


def _timm(backbone: Backbone, folder: Path | None) -> tuple[nn.Module, Normalisation]:
    import timm

    pretrained = backbone.weights == "pretrained"
    options: dict[str, Any] = {}
    if backbone.source.startswith("timm:"):
        name = backbone.source.removeprefix("timm:")
        if folder:
            file = str(weights_file(folder))
            options["pretrained_cfg_overlay"] = {"file": file, "custom_load": False}
    else:
        name = f"local-dir:{folder}"
    # The classifier stays, unused: asked to drop it, timm stops checking for missing weights.
    model = timm.create_model(name, pretrained=pretrained, dynamic_img_size=True, **options)
    return model, (model.pretrained_cfg["mean"], model.pretrained_cfg["std"])


def _transformers(backbone: Backbone, folder: Path, kind: Any) -> tuple[nn.Module, Normalisation]:
    import transformers

    if kind not in ENCODERS:
        raise InputError(
            f"{backbone.source} has model_type '{kind}'. Choose a model of one of these types: "
            f"{', '.join(ENCODERS)}; or give timm:NAME."
        )
    encoder = getattr(transformers, ENCODERS[kind])
    options = {"add_pooling_layer": False} if kind == "vit" else {}
    with quiet_transformers():
        if backbone.weights == "random":
            model = encoder(encoder.config_class.from_pretrained(folder), **options)
        else:
            model, report = encoder.from_pretrained(
                folder,
                dtype=torch.float32,
                weights_only=True,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # so that they can be named below
                **options,
            )
            absent = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
            if absent:
                raise InputError(
                    f"The checkpoint of {backbone.source} lacks {len(absent)} of the model's "
                    f"weights or has them in another shape, such as {min(absent)}. Use weights "
                    "that match its config.json."
                )
    return model, _normalisation(folder, kind)


def _normalisation(folder: Path, kind: str) -> Normalisation:
    path = folder / "preprocessor_config.json"
    stated = read_json(path) if path.is_file() else {}
    if not stated.get("do_normalize", True):
        return (0, 0, 0), (1, 1, 1)
    if "image_mean" in stated and "image_std" in stated:
        return stated["image_mean"], stated["image_std"]
    if kind == "vit":
        # The one type whose checkpoints disagree: DINO uses ImageNet's values, Google's use 0.5.
        logging.getLogger(__name__).warning(
            "%s states no image_mean and image_std; using ImageNet's.", path
        )
    return CLIP if kind.startswith("clip") else IMAGENET


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the progress bar and the list of unused weights that loading a model prints."""
    from transformers.utils import logging as chatter

    level, bars = chatter.get_verbosity(), chatter.is_progress_bar_enabled()
    chatter.set_verbosity_error()
    chatter.disable_progress_bar()
    try:
        yield
    finally:
        chatter.set_verbosity(level)
        if bars:
            chatter.enable_progress_bar()
