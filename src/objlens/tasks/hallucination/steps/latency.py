"""What one caption costs with a decoder. A job to each decoder keeps their peak memories apart."""

import resource
import sys
import time
from pathlib import Path
from statistics import fmean

import torch

from objlens.backbones.device import default_device
from objlens.backbones.vit import load_vit
from objlens.config.backbones import Backbone
from objlens.config.decoders import Decoder, Detecting, Woodpecker
from objlens.config.methods import Method
from objlens.config.progress import progress
from objlens.datasets.images import read_image
from objlens.datasets.layout import require
from objlens.decoding import writer
from objlens.decoding.decode import generate
from objlens.decoding.maps import object_maps
from objlens.decoding.model import load_model
from objlens.store.prompts import Row, read_rows
from objlens.store.scores import Score, write_scores
from objlens.tasks.hallucination.steps.replies import requests


def run(
    out: Path,
    *,
    prompts: Path,
    root: Path,
    limit: int,
    language_model: Backbone,
    decoder: Decoder,
    precision: str,
    max_new_tokens: int,
    seed: int,
    method: Method | None = None,
    backbone: Backbone | None = None,
) -> None:
    """From the image's file to its text, the object map included, after one untimed start."""
    require(root)
    rows, device = read_rows(prompts, "prompts")[:limit], default_device()
    model = load_model(language_model, device, precision)
    vit = load_vit(backbone, device) if backbone else None

    def caption(row: Row, tokens: int) -> tuple[float, int]:
        start, maps = time.perf_counter(), {}
        if method:
            image = (row["image"], read_image(root / row["image"]))
            maps = dict(object_maps([image], method, vit, precision))
        asked = requests("chair", [row], root, maps, seed)
        # A reply is text, so a GPU has finished by the time there is one.
        (reply,) = generate(model, decoder, asked, max_new_tokens=tokens)
        return time.perf_counter() - start, len(reply.tokens)

    # Two tokens load a decoder's helper models only if they name an object.
    caption(rows[0], max_new_tokens if isinstance(decoder, Detecting) else 2)
    if isinstance(decoder, Woodpecker):
        writer.write(model, decoder.rewriter, "a", 1)
    timed = [caption(row, max_new_tokens) for row in progress("captions", rows)]
    seconds, tokens = zip(*timed, strict=True)
    scores = {"latency_s": fmean(seconds), "tokens": fmean(tokens)}
    scores["peak_memory_mb"] = _peak_bytes(device) / 2**20
    write_scores(out, (Score(metric, value, len(rows)) for metric, value in scores.items()))


def _peak_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
