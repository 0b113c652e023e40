"""The tensors in a checkpoint. No code that it names is run."""

from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from objlens.backbones.pickles import Place, opened, places


def read_tensors(path: Path) -> dict[str, Tensor]:
    """By dotted keys, such as `teacher.backbone.norm.weight`. An optimiser's are not read."""

    def tensor(place: Place) -> Tensor:
        dtype = vars(torch)[place.dtype]
        if 0 in place.shape:
            return torch.empty(place.shape, dtype=dtype)
        return storage(place.key).view(dtype).as_strided(place.shape, place.stride, place.offset)

    with opened(path) as (content, read):
        if content is None:
            return load_file(path)
        storage = cache(lambda key: torch.frombuffer(bytearray(read(key)), dtype=torch.uint8))
        return {key: tensor(place) for key, place in places(content)}
