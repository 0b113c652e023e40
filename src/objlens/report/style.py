"""One look for every figure, and one colour and marker for each model."""

import zlib
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib.style
from matplotlib import colormaps
from matplotlib.colors import to_hex

# Object-centric models are warm and the others cool. Within either group no marker repeats, and
# only object-centric models' markers are filled, so that all stay distinct in grey.
MODELS = {
    "DINOv2": ("#1f4fa8", "o"),
    "MAE": ("#12a4cc", "s"),
    "CLIP": ("#177a45", "D"),
    "VQ-AE": ("#8ab52f", "^"),
    "KL-AE": ("#45bf9a", "v"),
    "ResNet50": ("#7f96e6", "P"),
    "CNN": ("#4d6273", "p"),
    "VAE": ("#6f7314", "X"),
    "MultiCNN": ("#b08968", "p"),
    "SA": ("#e0312f", "o"),
    "ResNet SA": ("#ff8a1f", "s"),
    "MONet": ("#e0b400", "^"),
    "SPACE": ("#ea7cc3", "v"),
    "STEVE": ("#7b3fb5", "D"),
    "DINOSAURv2": ("#8f0f3f", "P"),
    "Object-DINO slots": ("#c4a0e8", "X"),
    "Segment slots": ("#2aa198", "h"),
    "Ground truth": ("#222222", "*"),
    "majority": ("#c7c7c7", "."),
    "family-majority": ("#a9a9a9", "."),
    "question-only": ("#8a8a8a", "."),
}
OTHER_COLOURS = [to_hex(colormaps["tab20b"](index)) for index in range(20)]
# For the few models of one figure, in order. Colour-blind readers can tell them apart.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
OTHER_MARKERS = "<>dhH"


def style() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", Path(__file__).with_suffix(".mplstyle")])


def colour(model: str) -> str:
    return colour_and_marker(model)[0]


def colour_and_marker(model: str) -> tuple[str, str]:
    """The same in every figure, whichever other models it shows."""
    rest, index = divmod(zlib.crc32(model.encode()), len(OTHER_COLOURS))
    return MODELS.get(model, (OTHER_COLOURS[index], OTHER_MARKERS[rest % len(OTHER_MARKERS)]))
