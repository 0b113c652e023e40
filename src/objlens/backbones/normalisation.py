"""The normalisation of pixels that a module expects."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from objlens.backbones.libraries import CLIP, Normalisation, borrowed, placing
from objlens.backbones.statement import is_plain
from objlens.backbones.weights import read_json
from objlens.backbones.wrappers import is_stock, of_transformers, unwrapped
from objlens.config.backbones import IMAGENET, STATE_IT, assumption
from objlens.config.errors import warn

RAW, BYTES = ((0, 0, 0), (1, 1, 1)), ((0, 0, 0), (1 / 255,) * 3)
# The functions with which a model begins, once its pixels are ready.
FIRST = ("conv", "linear", "matmul", "einsum", "batch_norm", "layer_norm", "avg_pool", "max_pool")
# The types of transformers whose published weights all have one normalisation.
UNANIMOUS = ("vit_mae", "dinov", "clip")

_told: WeakSet[nn.Module] = WeakSet()
_said: set[tuple[Path, str]] = set()


class Assumed(NamedTuple):
    """A normalisation that nothing states."""

    mean: Any
    std: Any


def tell(module: nn.Module, name: str, normalisation: Normalisation, built: bool = False) -> None:
    """Say what is assumed, once for each module, or for all that were `built` from one source."""
    if isinstance(normalisation, Assumed) and module not in _told:
        _told.add(module)
        message = (
            f"{name} states no normalisation, so objlens assumes {assumption(*normalisation)}. "
            f"If training used others, {STATE_IT}."
        )
        if not built or (Path.cwd(), message) not in _said:
            _said.add((Path.cwd(), message))
            warn(message)


def expected(
    module: nn.Module,
    name: str,
    size: int,
    given: Normalisation | None = None,
    usual: Normalisation | None = None,
) -> Normalisation:
    """What the user has `given`; else none, if the module normalises; else what is stated."""
    own = _own(unwrapped(module), size)
    if given and own and any(given[0]):
        warn(
            f"{name} normalises its own input, so the given mean and std come on top of that. "
            "Unless training did the same, leave them out."
        )
    return given or own or usual or stated(unwrapped(module))


def stated(module: Any) -> Normalisation:
    """By the module or its folder. What only a part of it states, or nothing does, is `Assumed`."""
    if found := _stated(module):
        return found
    parts = filter(None, map(_stated, module.modules()))
    inner = {(tuple(mean), tuple(std)) for mean, std in parts}
    return Assumed(*(inner.pop() if len(inner) == 1 else IMAGENET))


def of_folder(folder: Path, kind: str) -> Normalisation:
    """Of a model of transformers whose `model_type` is `kind`."""
    path = folder / "preprocessor_config.json"
    said = read_json(path) if path.is_file() else {}
    if not said.get("do_normalize", True):
        return RAW
    if "image_mean" in said and "image_std" in said:
        mean, std = said["image_mean"], said["image_std"]
        in_bytes = isinstance(mean, list) and max(mean) > 2
        return ([m / 255 for m in mean], [s / 255 for s in std]) if in_bytes else (mean, std)
    usual = CLIP if kind.startswith("clip") else IMAGENET
    return usual if kind.startswith(UNANIMOUS) else Assumed(*usual)


def _stated(module: Any) -> Normalisation | None:
    for key in ("pretrained_cfg", "preprocess_cfg"):  # of timm and of OpenCLIP
        said = vars(module).get(key)
        if isinstance(said, dict) and said.get("mean") and said.get("std"):
            # These default to Google's, which a model that was trained since seldom has.
            is_default = is_plain(said.get("architecture", "")) and {*said["mean"]} == {0.5}
            return Assumed(said["mean"], said["std"]) if is_default else (said["mean"], said["std"])
    if not of_transformers(module):
        return None
    from huggingface_hub import try_to_load_from_cache

    folder = Path(module.name_or_path or "no folder")
    with suppress(ValueError):  # no name of a repository
        cached = try_to_load_from_cache(module.name_or_path, "preprocessor_config.json")
        folder = Path(cached).parent if isinstance(cached, str) else folder
    return of_folder(folder, module.config.model_type)


def _own(module: nn.Module, size: int) -> Normalisation | None:
    """The pixels that a module wants if it normalises them, from what reaches its first layer."""
    if is_stock(module):
        return None
    device, dtype = placing(module)
    watcher = _FirstLayer()
    for level in (0, 1):
        # A module that fails here does so again when it is scored, and that is reported.
        with borrowed(module), suppress(Exception), watcher:
            module(torch.full((1, 3, size, size), level, device=device, dtype=dtype))
    if len(watcher.means) != 2 or not (gain := watcher.means[1] - watcher.means[0]):
        return None
    centre = -watcher.means[0] / gain  # the input that becomes 0
    if 0.3 < centre < 0.7 or (not centre and 250 < gain < 260):
        return RAW
    return BYTES if 75 < centre < 180 or (not centre and 250 < 1 / gain < 260) else None


class _FirstLayer(TorchFunctionMode):
    """Notes the mean of what the first layer is given, and ends the pass there."""

    def __init__(self) -> None:
        super().__init__()
        self.means: list[float] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(word in getattr(func, "__name__", "") for word in FIRST):
            self.means.append(next(a for a in args if isinstance(a, Tensor)).double().mean().item())
            raise StopIteration
        return func(*args, **kwargs or {})
