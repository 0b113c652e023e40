"""One look for every figure, and one colour for each model."""

import zlib
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib.style
from matplotlib import colormaps

PAPER_MODELS = (
    *("DINOv2", "MAE", "CLIP", "VQ-AE", "KL-AE", "ResNet50", "CNN", "MultiCNN"),
    *("SA", "ResNet SA", "MONet", "SPACE", "STEVE", "DINOSAURv2", "VAE"),
)
BASELINES = {"majority": "#c7c7c7", "question-only": "#7f7f7f"}
# tab20 without its greys, the strong shades first.
PALETTE = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7]


def style() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", Path(__file__).with_suffix(".mplstyle")])


def colour(model: str) -> str | tuple[float, ...]:
    """The same in every figure, whichever other models it shows."""
    if model in BASELINES:
        return BASELINES[model]
    if model in PAPER_MODELS:
        return PALETTE[PAPER_MODELS.index(model)]
    return colormaps["tab20b"](zlib.crc32(model.encode()) % 20)
