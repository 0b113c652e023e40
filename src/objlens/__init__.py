"""Does this vision model see objects?

The public surface is the `objlens` command, the keys of `params.yaml`, the workflow's targets and
the names in `__all__`. Every submodule is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from objlens.api.comparison import Comparison, compare
    from objlens.api.evaluation import evaluate
    from objlens.api.models import Found, ImageEncoder, discover, load_backbone
    from objlens.api.results import load_predictions, load_results
    from objlens.api.scores import chair, corloc, mask_scores, pope, segmentation_scores
    from objlens.api.segments import segment
    from objlens.config.errors import InputError

__version__ = "0.4.0"
__all__ = [
    "Comparison",
    "Found",
    "ImageEncoder",
    "InputError",
    "__version__",
    "chair",
    "compare",
    "corloc",
    "discover",
    "evaluate",
    "load_backbone",
    "load_predictions",
    "load_results",
    "mask_scores",
    "pope",
    "segment",
    "segmentation_scores",
]

# Each is imported when first used, since torch alone takes seconds.
_MODULES = {
    **dict.fromkeys(["Found", "ImageEncoder", "discover", "load_backbone"], "api.models"),
    **dict.fromkeys(["chair", "corloc", "pope", "segmentation_scores"], "api.scores"),
    **dict.fromkeys(["Comparison", "compare"], "api.comparison"),
    "evaluate": "api.evaluation",
    "mask_scores": "api.scores",
    "segment": "api.segments",
    **dict.fromkeys(["load_predictions", "load_results"], "api.results"),
    "InputError": "config.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'objlens' has no attribute {name!r}")
    return getattr(import_module(f"objlens.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
