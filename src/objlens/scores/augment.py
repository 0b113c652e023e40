"""Hummingbird's random changes to a training image, drawn from a generator of our own.

torchvision's transforms draw from torch's, which threads share and a caller may be training with.
"""

import math

import numpy as np
from PIL import Image

SCALES, RATIOS, TRIES = (0.5, 2), (3 / 4, 4 / 3), 10
JITTER, CHANCE = 0.1, 0.5

Box = tuple[int, int, int, int]


def augmented(image: Image.Image, random: np.random.Generator) -> tuple[Image.Image, Box]:
    """The image in jittered colours, and the part of it to keep."""
    from torchvision.transforms import functional as change

    for adjust, neutral in (
        (change.adjust_brightness, 1),
        (change.adjust_contrast, 1),
        (change.adjust_saturation, 1),
        (change.adjust_hue, 0),
    ):
        if random.random() < CHANCE:
            image = adjust(image, neutral + random.uniform(-JITTER, JITTER))
    return image, random_crop(*image.size, random)


def random_crop(width: int, height: int, random: np.random.Generator) -> Box:
    """As `RandomResizedCrop`: the first draw that fits, or else the largest centred part."""
    for _ in range(TRIES):
        area = width * height * random.uniform(*SCALES)
        ratio = math.exp(random.uniform(*np.log(RATIOS)))
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < across <= width and 0 < down <= height:
            left, top = random.integers([width - across, height - down], endpoint=True).tolist()
            return left, top, left + across, top + down
    across, down = min(width, round(height * RATIOS[1])), min(height, round(width / RATIOS[0]))
    left, top = (width - across) // 2, (height - down) // 2
    return left, top, left + across, top + down
