"""Figures that others have published for the protocols of the quick scores. None is ours."""

from collections.abc import Sequence
from typing import NamedTuple

from objlens.config.backbones import Backbone
from objlens.config.scores import MEMORY, Quick
from objlens.store.scores import Taken


class Published(NamedTuple):
    value: float
    source: str


HUMMINGBIRD, DIP = "open-hummingbird-eval's README", "DIP's paper"
FRANCA, FRANCA_518 = "Franca's paper", "Franca's paper, at 518 pixels"
DINO_S = "timm:vit_small_patch16_224.dino"
DINOV2_S, DINOV2_B = "hf:facebook/dinov2-small", "hf:facebook/dinov2-base"
REG_S = "hf:facebook/dinov2-with-registers-small"
REG_B = "hf:facebook/dinov2-with-registers-base"
MAE_B, SIGLIP_B = "hf:facebook/vit-mae-base", "hf:google/siglip-base-patch16-224"
SAME_WEIGHTS = {
    "hf:facebook/dino-vits16": DINO_S,
    "timm:vit_small_patch14_dinov2.lvd142m": DINOV2_S,
    "timm:vit_base_patch14_dinov2.lvd142m": DINOV2_B,
    "timm:vit_small_patch14_reg4_dinov2.lvd142m": REG_S,
    "timm:vit_base_patch14_reg4_dinov2.lvd142m": REG_B,
    "timm:vit_base_patch16_224.mae": MAE_B,
}
# By metric, data set and the most tokens in memory; then by source, and by model.
FIGURES: dict[tuple[str, str, int], dict[str, dict[str, float]]] = {
    ("knn_miou", "voc", MEMORY): {
        HUMMINGBIRD: {DINO_S: 46.6, DINOV2_S: 77.0, DINOV2_B: 76.9},
        DIP: {REG_S: 79.4, REG_B: 79.0, MAE_B: 13.9},
        FRANCA_518: {SIGLIP_B: 33.9},
    },
    ("knn_miou", "voc", 1_024_000): {HUMMINGBIRD: {DINO_S: 43.1, DINOV2_S: 74.9, DINOV2_B: 74.6}},
    ("knn_miou", "voc", 102_400): {HUMMINGBIRD: {DINO_S: 37.2, DINOV2_S: 70.2, DINOV2_B: 69.1}},
    ("knn_miou", "voc 1/8", MEMORY): {DIP: {DINO_S: 41.3, REG_S: 75.2, REG_B: 75.3}},
    ("knn_miou", "voc 1/64", MEMORY): {DIP: {DINO_S: 30.5, REG_S: 67.7, REG_B: 67.6}},
    ("knn_miou", "voc 1/128", MEMORY): {DIP: {DINO_S: 26.4, REG_S: 60.7, REG_B: 60.3}},
    ("knn_miou", "ade20k", MEMORY): {
        DIP: {DINO_S: 17.9, REG_S: 39.3, REG_B: 40.8, MAE_B: 5.1},
        FRANCA_518: {DINOV2_B: 37.7, SIGLIP_B: 10.6},
    },
    ("corloc", "voc07", MEMORY): {FRANCA: {DINOV2_B: 42.9, REG_B: 53.0}},
    ("j_and_f", "davis2017", MEMORY): {
        "DINO's paper": {DINO_S: 61.8},
        FRANCA: {DINOV2_B: 68.5, REG_B: 67.8},
    },
}
# The images that are scored, and those of the whole training split.
SIZES = {"voc": (1449, 10582), "ade20k": (2000, 20210), "voc07": (5011, 0), "davis2017": (30, 0)}
# Any 30 videos in its layout would pass for DAVIS 2017, but for their names.
DAVIS_VIDEOS = {"bike-packing", "gold-fish", "soapbox"}
HUMMINGBIRD_SIDES = (504, 512, 518)


def published(backbone: Backbone, benchmark: str, settings: Quick) -> dict[str, Published]:
    """By metric. Weights that are random, or read in another way, have none."""
    plain = Backbone(source=backbone.source, revision=backbone.revision)
    if backbone != plain:
        return {}
    model = SAME_WEIGHTS.get(backbone.source, backbone.source)
    return {
        metric: Published(values[model], source)
        for (metric, data, tokens), sources in FIGURES.items()
        for source, values in sources.items()
        if data == benchmark and model in values
        if metric != "knn_miou" or (settings.augment and tokens == settings.memory)
    }


def is_comparable(benchmark: str, images: Sequence[str], taken: Taken) -> bool:
    """Whether the images are all the published data set's, and were shown at the published size."""
    name, _, share = benchmark.partition(" 1/")
    scored, learnt = SIZES[name]
    if taken.size not in (HUMMINGBIRD_SIDES if learnt else [None]):
        return False
    if name == "davis2017" and not DAVIS_VIDEOS.issubset(images):
        return False
    expected, training = learnt / int(share or 1), taken.training or 0
    # A part is only about its share: 1/128 of VOC is 80 images.
    return len(images) == scored and abs(training - expected) <= (expected / 4 if share else 0)
