"""Photographs as people have them."""

from pathlib import Path

from PIL import Image, ImageOps


def read_image(path: Path) -> Image.Image:
    """The upright image, in 8-bit RGB."""
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")
