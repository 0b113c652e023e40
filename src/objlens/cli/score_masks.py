"""`objlens score masks`: score label images against true masks."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from objlens.config.errors import InputError, say
from objlens.config.masks import MaskProtocol

if TYPE_CHECKING:
    from objlens.datasets.masks.truth import TrueMasks

Upright = Annotated[
    bool | None,
    typer.Option(
        help="Whether labels were drawn on photographs turned as their orientation tags say. "
        "By default they are taken to be, and that is checked."
    ),
]


def masks(
    data: Annotated[
        Path, typer.Option(help="A COCO file, which needs no image, or a folder of labels.")
    ],
    masks: Annotated[
        Path, typer.Option(help="A folder with a label PNG of any size for each image, by stem.")
    ],
    crop: Annotated[
        bool, typer.Option("--crop", help="The PNGs show each image's centre square.")
    ] = False,
    protocol: Annotated[
        MaskProtocol,
        typer.Option(help="Whose rules for crowds and overlaps.", case_sensitive=False),
    ] = "spot",
    given_only: Annotated[
        bool, typer.Option("--given-only", help="Score only the images that have a PNG.")
    ] = False,
    upright: Upright = None,
) -> None:
    """mBO of objects and of classes, matched mIoU and foreground ARI, averaged over images.

    With --crop, masks are compared at 320 by 320 pixels, as published. Without it, at each
    image's own size. Labels without classes give null for mbo_c.

    \b
    Example:
      objlens score masks --data val/instances.json --masks predicted --crop
    """
    from objlens.config.progress import progress
    from objlens.datasets.masks.pictures import numbered, pair_label_images, read_labels
    from objlens.datasets.masks.truth import resized
    from objlens.metrics.segmentation import MASK_METRICS, mask_scores, mean_scores

    names, true_masks = _truth(data, protocol, upright)
    files = pair_label_images(names, masks)
    missing = [name for name in names if name not in files]
    if missing and not (given_only and files):
        remedy = "Add them, or pass --given-only." if files else "Name each as its image is named."
        raise InputError(
            f"{masks} has no PNG for {len(missing)} of the {len(names)} images of {data}, "
            f"such as {missing[0]!r}. {remedy}"
        )

    rows, misshapen = [], []
    for name, file in progress("Scoring masks", files.items()):
        true = true_masks(name)
        true = true.view(crop=True) if crop else true
        found, shape = read_labels(file), true.objects.shape
        if abs(found.shape[0] * shape[1] / (found.shape[1] * shape[0]) - 1) > 0.1:
            misshapen.append(file.name)
        rows.append(mask_scores(true.objects, numbered(resized(found, shape), file), true.classes))

    scores = mean_scores(rows)
    if "mbo_i" not in scores:
        raise InputError(f"No image of {data} that has a PNG shows an object: nothing to score.")
    if misshapen:
        shown = "centre square. If they show all of it, drop" if crop else "whole. If cropped, add"
        say(
            f"{len(misshapen)} of {len(files)} PNGs, such as {misshapen[0]!r}, were stretched to "
            f"the shape of their image's {shown} --crop."
        )
    if unusable := [name for name, row in zip(files, rows, strict=True) if not mean_scores([row])]:
        say(
            f"{len(unusable)} of {len(files)} images, such as {unusable[0]!r}, are annotated but "
            "have no pixel of any one object in view: left out."
        )
    counts = {"missing": len(missing), "no_object": sum(len(mean_scores([r])) < 3 for r in rows)}
    result = {"images": len(rows) - len(unusable)} | {key: scores.get(key) for key in MASK_METRICS}
    print(json.dumps(result | counts | {"protocol": protocol, "crop": crop}))


def _truth(
    data: Path, protocol: MaskProtocol, upright: bool | None
) -> tuple[list[str], Callable[[str], "TrueMasks"]]:
    """The images' names, and what gives each one's masks."""
    from objlens.datasets.masks.coco import CocoMasks

    if not data.is_dir():
        file = CocoMasks(data)
        file.require_masks()
        return file.names, lambda name: file.masks(name, protocol)

    from objlens.datasets.own.folder import own_labels

    found, checked = own_labels(data, upright)
    if "masks" not in found.scores:
        raise InputError(f"{data} has boxes, and no masks. Export it with polygons.")
    return sorted(checked.kept), lambda name: cast("TrueMasks", found.read(name, protocol).masks)
