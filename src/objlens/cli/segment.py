"""`objlens segment`: a label for each pixel of any photographs."""

from pathlib import Path
from typing import Annotated

import typer

from objlens.cli.discover import BACKBONES, Mean, Photographs, SkipUnreadable, Std, conclude
from objlens.config.errors import warn


def segment(
    paths: Photographs,
    out: Annotated[Path, typer.Option(help="The folder for the label maps and overlays.")],
    segments: Annotated[
        int | None,
        typer.Option(help="How many for each image, up to 64. By default each has its own number."),
    ] = None,
    crop: Annotated[
        bool, typer.Option("--crop", help="Label the centre square alone, as published scores do.")
    ] = False,
    backbone: Annotated[
        str | None, typer.Option(help=f"{BACKBONES} The default is dinov2-reg-small.")
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(help="The backbone sees about this many pixels a side. The default is 448."),
    ] = None,
    mean: Mean = None,
    std: Std = None,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Cut each image into objects and background, without training.

    Each gets OUT/STEM.png, whose values are its pixels' labels, and a picture in OUT/overlays.

    \b
    Examples:
      objlens segment photos/ --out segments
      objlens segment photos/ --out segments --segments 7 --crop
    """
    from objlens.config.backbones import normalised
    from objlens.config.load import default_params, load_settings
    from objlens.config.named import named_segments
    from objlens.datasets.images import find_images

    catalogue = load_settings(default_params()).catalogue
    settings, weights, warnings = named_segments(segments, size, backbone, catalogue)
    weights = normalised(weights, mean, std)
    photographs = find_images(paths)
    for warning in warnings:
        warn(warning)

    from objlens.tasks.discovery.segmenting import segment_photographs

    degenerate, unreadable = segment_photographs(photographs, out, settings, weights, crop)
    meaning = "(such as one of a single colour), so each is one segment: {}."
    conclude(degenerate, meaning, unreadable, skip_unreadable, {"masks": str(out)})
