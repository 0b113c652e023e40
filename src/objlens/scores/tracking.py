"""`tracking`: DAVIS's J&F of the first frame's masks, carried through a video by a model's tokens.

It follows DINO's evaluation, with its ways of resizing. The pixels are normalised as the model
states, where DINO's script has 0.228 for ImageNet's 0.229.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from objlens.config.errors import InputError
from objlens.datasets.masks.annotated import Example
from objlens.datasets.masks.truth import Labels, resized
from objlens.datasets.masks.video import Video
from objlens.discovery.method import full_precision
from objlens.metrics.intervals import Array
from objlens.metrics.tracking import contour_accuracy, region_similarity
from objlens.scores.batch import batches
from objlens.scores.models import Fixed, Model, Seen, checked
from objlens.scores.propagation import Propagation, winners

SHORT_SIDE, LONG_STEP = 480, 64
MOST_ASPECT = 4
FINEST_PATCH = 8  # the smallest of published results. A finer map is averaged down to it
GPU_BATCH = 8


def follow(model: Model, video: Video) -> dict[int, tuple[dict[str, Array], tuple[int, ...]]]:
    """By layer: each metric's value for each object; and the grid of tokens."""
    scored: dict[int, list[list[tuple[float, float]]]] = defaultdict(list)
    followed: dict[int, Propagation] = {}
    for number, layers in _labels(model, video, followed):
        true = video.labels(number)
        for layer, found in layers.items():
            pairs = ((true == label, found == at) for at, label in enumerate(video.objects, 1))
            scored[layer].append([(region_similarity(*p), contour_accuracy(*p)) for p in pairs])
    result = {}
    for layer, frames in scored.items():
        j, f = 100 * np.mean(frames, axis=0).T
        grid = tuple(followed[layer].masks.shape[:2]) if followed else (0, 0)
        result[layer] = {"j_and_f": (j + f) / 2, "j": j, "f": f}, grid
    return result


def frame_size(height: int, width: int) -> tuple[int, int]:
    """What a model is given. A square frame's width counts as its long side."""
    long = SHORT_SIDE * max(height, width) // min(height, width) // LONG_STEP * LONG_STEP
    return (long, SHORT_SIDE) if height > width else (SHORT_SIDE, long)


def _labels(
    model: Model, video: Video, followed: dict[int, Propagation]
) -> Iterator[tuple[int, dict[int, Labels]]]:
    """Each frame that is scored, with each layer's labels for it. Objects count from 1."""
    shape = video.first.shape
    if max(shape) > MOST_ASPECT * min(shape):
        raise InputError(f"{video.frames[0]} is over {MOST_ASPECT} times as long as wide. Crop it.")
    first = np.searchsorted([0, *video.objects], video.first).astype(np.int32)
    size = frame_size(*shape)

    def read(name: str) -> Example:
        pixels = torch.from_numpy(video.frame(int(name))).permute(2, 0, 1)[None]
        # Without antialiasing, this is OpenCV's bilinear resize.
        pixels = interpolate(pixels, size, mode="bilinear")[0].permute(1, 2, 0)
        return Example(name, pixels.numpy(), None, np.empty((0, 4)), np.array([0.0, 0, 1, 1]))

    names = [str(number) for number in range(max(video.masks) + 1)]
    with closing(batches(read, names, 1 if model.device.type == "cpu" else GPU_BATCH)) as coming:
        for batch in coming:
            seen = model.see(batch)
            if isinstance(seen[max(seen)], Fixed):  # the baseline that never looks: nothing moves
                yield from ((number, {0: first}) for number in video.masks if number)
                return
            maps = {
                layer: _tokens(checked(each, model), size, model) for layer, each in seen.items()
            }
            for at, example in enumerate(batch.examples):
                found, number = {}, int(example.name)
                for layer, tokens in maps.items():
                    with full_precision(tokens):
                        if not number:
                            followed[layer] = _start(tokens[at], first, len(video.objects))
                            continue
                        masks = followed[layer].step(tokens[at])
                        if number in video.masks:
                            found[layer] = _enlarged(masks, size, shape)
                if found:
                    yield number, found


def _tokens(seen: Seen, size: tuple[int, int], model: Model) -> Tensor:
    if not isinstance(seen, Tensor):
        raise InputError(f"{model.name} gives slots, and tracking needs a map of tokens.")
    finest = size[0] // FINEST_PATCH, size[1] // FINEST_PATCH
    return adaptive_avg_pool2d(seen, finest) if seen.shape[2] > finest[0] else seen


def _start(tokens: Tensor, first: Labels, objects: int) -> Propagation:
    labels = torch.from_numpy(resized(first, tokens.shape[1:])).to(tokens.device)
    masks = labels[..., None] == torch.arange(objects + 1, device=tokens.device)
    return Propagation(tokens, masks.float())


def _enlarged(masks: Tensor, size: tuple[int, int], shape: tuple[int, ...]) -> Labels:
    """First by the patches' size, and then to the frame's own `shape` by nearest neighbour."""
    rows, columns, _ = masks.shape
    patch = size[0] // rows
    return resized(winners(masks, (rows * patch, columns * patch)).cpu().numpy(), shape)
