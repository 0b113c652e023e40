"""Build an image model's module from a `Backbone`, with every weight accounted for."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from objlens.backbones.checkpoint import load_checkpoint
from objlens.backbones.factory import call_factory
from objlens.backbones.families import ENCODERS
from objlens.backbones.folders import unmerged
from objlens.backbones.libraries import Normalisation, quiet_transformers
from objlens.backbones.normalisation import Assumed, expected, of_folder, tell
from objlens.backbones.recognise import settle
from objlens.backbones.statement import ADAPTER, statement
from objlens.backbones.weights import architecture, fetch, read_json, weights_file
from objlens.backbones.wrappers import unwrapped
from objlens.config.backbones import FACTORY, IMAGENET, Backbone, normalisation
from objlens.config.errors import InputError

USUAL_SIZE = 224
OTHER_MODELS = " For tokens alone, a model of the kind encoder takes any backbone."

_LOAD_ERRORS = (
    AssertionError,
    EOFError,
    ImportError,
    KeyError,
    OSError,
    pickle.UnpicklingError,
    RuntimeError,
    SafetensorError,
    TypeError,
    ValueError,
)


def build(
    backbone: Backbone, size: int | None = None, seed: int = 0
) -> tuple[nn.Module, Normalisation]:
    """The image encoder, in float32 on the CPU, and the normalisation it was trained with.

    Args:
        size: The side of the images, for any kind of model. None asks for a ViT that takes all.
        seed: Of the weights that are not loaded.
    """
    normalisation(backbone.mean, backbone.std)
    with torch.random.fork_rng(devices=[]):
        backbone, said = settle(backbone), None
        if not backbone.architecture and (backbone.prefix is not None or backbone.unused):
            raise InputError(
                f"{backbone.source} is no checkpoint file. Remove its `prefix` and `unused`."
            )
        is_pretrained = backbone.weights == "pretrained"
        if backbone.architecture and (
            is_pretrained or Path(backbone.source).expanduser().is_file()
        ):
            said = statement(Path(backbone.source).expanduser())
            more = said.arguments(backbone.architecture, backbone.arguments)
            backbone = replace(backbone, arguments=backbone.arguments | more)
        torch.default_generator.manual_seed(seed)
        module, usual = _module(architecture(backbone), size)
    if said and is_pretrained:
        load_checkpoint(module, backbone, said)
        # Without a tag, timm's name stands for no published weights that training began from.
        is_untagged = backbone.builder.startswith("timm:") and "." not in backbone.builder
        if usual and is_untagged and not (said.method and usual == IMAGENET):
            usual = Assumed(*usual)
    usual = (said and said.normalisation_for(backbone.builder)) or usual
    given = (backbone.mean, backbone.std) if backbone.mean and backbone.std else None
    if given and backbone.assumed:
        given = Assumed(*given)
    module = unwrapped(module)
    found = expected(module, backbone.source, size or USUAL_SIZE, given, usual)
    if is_pretrained:
        tell(module, backbone.source, found, built=True)
    return module, found


def _module(backbone: Backbone, size: int | None) -> tuple[nn.Module, Normalisation | None]:
    if backbone.source.startswith(FACTORY):
        return call_factory(backbone.source, backbone.arguments).float().cpu(), None
    folder = fetch(backbone)
    config = read_json(folder / "config.json") if folder else {}
    try:
        if folder is None or backbone.source.startswith("timm:") or "architecture" in config:
            return _timm(backbone, folder, config, size)
        return _transformers(backbone, folder, config.get("model_type"), size)
    except _LOAD_ERRORS as error:
        # timm wraps the restricted loader's refusal in a RuntimeError.
        if pickle.UnpicklingError in (type(error), type(error.__cause__)):
            raise InputError(
                f"The checkpoint in {folder} is damaged or holds more than tensors, so it was "
                "not loaded. Save the weights as model.safetensors."
            ) from None
        cause = " ".join(str(error).split())[:300]
        wanted = "an image model" if size else "a plain ViT"
        raise InputError(
            f"Cannot load {backbone.source}: {cause}. Check that it is {wanted} whose weights are "
            f"whole and match its config.json.{'' if size else OTHER_MODELS}"
        ) from None


def _timm(
    backbone: Backbone, folder: Path | None, config: dict[str, Any], size: int | None
) -> tuple[nn.Module, Normalisation]:
    import timm

    pretrained = backbone.weights == "pretrained"
    options: dict[str, Any] = {}
    if backbone.source.startswith("timm:"):
        name = backbone.source.removeprefix("timm:")
        usual = getattr(timm.get_pretrained_cfg(name), "__dict__", {})
        if folder:
            file = str(weights_file(folder))
            options["pretrained_cfg_overlay"] = {"file": file, "custom_load": False}
    else:
        name, usual = f"local-dir:{folder}", config.get("pretrained_cfg", {})
    if size is None:
        options["dynamic_img_size"] = True
    elif usual.get("fixed_input_size"):
        options["img_size"] = size
    # The classifier stays, unused: asked to drop it, timm stops checking for missing weights.
    model = timm.create_model(name, pretrained=pretrained, **options | backbone.arguments)
    return model, (model.pretrained_cfg["mean"], model.pretrained_cfg["std"])


def _transformers(
    backbone: Backbone, folder: Path, kind: Any, size: int | None
) -> tuple[nn.Module, Normalisation]:
    import transformers

    if backbone.arguments:
        raise InputError(f"{backbone.source} takes no `arguments`: only timm and factories do.")
    if kind not in ENCODERS and size is None:
        raise InputError(
            f"{backbone.source} has model_type '{kind}'. Choose a model of one of these types: "
            f"{', '.join(ENCODERS)}; or give timm:NAME.{OTHER_MODELS}"
        )
    options = {"add_pooling_layer": False} if kind == "vit" else {}
    with quiet_transformers():
        if kind in ENCODERS:
            encoder = getattr(transformers, ENCODERS[kind])
        else:
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            encoder = transformers.MODEL_MAPPING[type(getattr(config, "vision_config", config))]
            if getattr(encoder, "main_input_name", None) != "pixel_values":
                raise ValueError(f"its model_type, '{kind}', takes no pixels")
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
            keys = sorted(report["unexpected_keys"])
            if adapter := next(filter(ADAPTER.search, keys), None):
                raise unmerged(backbone.source, adapter)
            faulty = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
            # Tokens never pass through the pooler, which a classifier's checkpoint may lack.
            if absent := {key for key in faulty if not key.startswith("pooler.")}:
                raise InputError(
                    f"The checkpoint of {backbone.source} lacks {len(absent)} of the model's "
                    f"weights or has them in another shape, such as {min(absent)}. Use weights "
                    "that match its config.json."
                )
    return model, of_folder(folder, kind)
