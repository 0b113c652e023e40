"""How much work a job of the quick scores has before it."""

from typing import Any

from objlens.config.masks import HUMMINGBIRD, Davis
from objlens.engine.artifact import Artifact
from objlens.tasks.shared import sizes

# The sides of the images that `knn` and `linear` are published with, and a frame of `tracking`.
USUAL, KNN, FRAME = 224, 504, 480 * 832
# A pass of the model at the usual size, as a share of an image that is also scored.
PASS = 0.25
# The official data sets: images, and the frames of DAVIS's validation split and of all its videos.
TESTS = {"voc_segmentation": 1449, "ade20k": 2000}
TRAINING = {"train": 1464, "trainaug": 10_582, "training": 20_210}
VAL_FRAMES, ALL_FRAMES = 1999, 6208


def items(job: Artifact, exact: bool) -> float:
    """The images that are scored, and the further passes that `knn`, `linear` and `tracking` make.

    `images` bounds neither a training split nor the frames of a video. A user's own are counted by
    their files, as an image and a mask each.
    """
    given = job.arguments
    data, settings, own = given["data"], given["settings"], sizes.own_files(given["images"])
    if isinstance(data, Davis):
        frames = own / 2 if own else VAL_FRAMES if data.benchmark else ALL_FRAMES
        return frames * PASS * FRAME / USUAL**2
    is_official = not own and data.kind in TESTS and getattr(data, "split", "val") == "val"
    tests = TESTS[data.kind] if is_official else sizes.test_images(job, exact)
    scored = min(tests, settings.images or tests)
    if not getattr(data, "has_training", False):
        return scored
    learnt = own / 2 if own else _training(data)
    passes = {
        "knn": (KNN, learnt * (2 if settings.augment else 1) + scored),
        "linear": (USUAL, learnt + scored),
    }
    return scored + sum(
        count * PASS * ((given["size"] if given.get("chosen") else side) / USUAL) ** 2
        for score, (side, count) in passes.items()
        if score in settings.scores
    )


def _training(data: Any) -> float:
    """A list that is not known is taken to hold all."""
    whole = TRAINING["training" if data.kind == "ade20k" else "trainaug"]
    part = HUMMINGBIRD.fullmatch(data.train)
    return whole / int(part[1]) if part else TRAINING.get(data.train, whole)
