"""The model inside what training code wraps it in, and whether it is as its library made it."""

from typing import Any

from torch import nn
from torch.optim.swa_utils import AveragedModel

from objlens.backbones.libraries import library

# What holders of a model, or of its moving average, call it.
HELD = ("ema_model", "module", "ema")
HOLDERS = nn.DataParallel | nn.parallel.DistributedDataParallel | AveragedModel
LIBRARIES = ("timm", "transformers", "torchvision")


def unwrapped(module: Any) -> nn.Module:
    """Without the wrappers of averaging, parallel training, compilation and PEFT.

    A user's own wrapper stays if it has a `forward`, which says what is to be scored.
    """
    children = dict(module.named_children())
    names = ["_orig_mod", "_checkpoint_wrapped_module"]
    only_holds = getattr(module.forward, "__func__", None) is nn.Module.forward
    is_average = type(module).__module__.startswith(("timm.utils.model_ema", "ema_pytorch"))
    if only_holds or is_average or isinstance(module, HOLDERS):
        names += HELD
    if library(module) == "peft" and hasattr(module, "get_base_model"):  # its adapters stay active
        return unwrapped(module.get_base_model())
    return next((unwrapped(children[name]) for name in names if name in children), module)


def encoder_of(module: nn.Module) -> nn.Module:
    """Also without transformers' heads."""
    model: Any = unwrapped(module)
    if not of_transformers(model):
        return model
    inner = getattr(model, "vision_model", model.base_model)
    return encoder_of(inner) if inner is not model and of_transformers(inner) else model


def of_transformers(module: nn.Module) -> bool:
    return any(base.__name__ == "PreTrainedModel" for base in type(module).__mro__)


def is_stock(module: nn.Module) -> bool:
    """Whether it is a library's model, in which no code of a user's runs."""
    return library(module) in LIBRARIES and all(
        library(part) in ("torch", *LIBRARIES)
        and not (part._forward_hooks or part._forward_pre_hooks)
        and not any(hasattr(type(part), key) and callable(own) for key, own in vars(part).items())
        for part in module.modules()
    )
