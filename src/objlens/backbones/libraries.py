"""What the loaders must know of the libraries that models come from."""

import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain

import numpy as np
import torch
from torch import nn

# Mean and standard deviation per channel, of values from 0 to 1.
Normalisation = tuple[Sequence[float], Sequence[float]]
CLIP: Normalisation = ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))


def library(module: nn.Module) -> str:
    """The package that defines the module's class, such as `timm`."""
    return type(module).__module__.partition(".")[0]


def placing(module: nn.Module) -> tuple[torch.device, torch.dtype]:
    """Where its input belongs, and in what precision."""
    weights = chain(module.parameters(), module.buffers())
    first = next((each for each in weights if each.is_floating_point()), torch.zeros(()))
    return first.device, first.dtype


@contextmanager
def borrowed(module: nn.Module, seed: int = 0) -> Iterator[None]:
    """The module in evaluation mode, uncompiled, without gradients, and with any noise seeded.

    Afterwards each of its parts has its own mode again, and every random state is as it was.
    """
    modes = {part: part.training for part in module.modules()}
    gpus = sorted({each.device.index for each in module.parameters() if each.is_cuda})
    states = random.getstate(), np.random.get_state()
    may_be_compiled = "torch._dynamo" in sys.modules  # which takes seconds to import
    try:
        with (
            torch.random.fork_rng(devices=gpus),
            torch.no_grad(),
            torch.compiler.set_stance("force_eager") if may_be_compiled else nullcontext(),
        ):
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(seed)
            module.eval()
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        # Parents come first, and `train` is called since some modules do more in it.
        for part, mode in modes.items():
            if part.training != mode:
                part.train(mode)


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
