"""Loading the other models that HALC and Woodpecker consult."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AutoConfig, AutoProcessor, logging

from objlens.backbones.weights import fetch
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.decoding.model import LOAD_ERRORS


class Part(NamedTuple):
    module: Any
    processor: Any

    def inputs(self, **given: Any) -> dict[str, Tensor]:
        """What the processor makes of `given`, ready for the module."""
        module = self.module
        return {
            name: value.to(module.device, module.dtype if value.is_floating_point() else None)
            for name, value in self.processor(**given, return_tensors="pt").items()
        }


def load_part(
    source: Backbone,
    role: str,
    class_for: Callable[[Any], Any],
    device: torch.device,
    dtype: torch.dtype = torch.float32,
) -> Part:
    """A frozen model. One that lacks any weight is refused, since its verdicts would be random.

    Args:
        role: Its setting, and what that must name.
        class_for: From its configuration to a class of transformers.
    """
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    folder = fetch(source)
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        kind = class_for(config)
        if source.weights == "random":
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                module = getattr(kind, "from_config", kind)(config).to(dtype)
        else:
            module, report = kind.from_pretrained(folder, dtype=dtype, output_loading_info=True)
            if missing := sorted(report["missing_keys"]):
                raise ValueError(f"it lacks weights such as {missing[0]}")
        processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    except LOAD_ERRORS as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(
            f"{source.source} cannot be loaded ({cause}). Give {role}, in the format of "
            "transformers."
        ) from None
    return Part(module.eval().requires_grad_(False).to(device), processor)
