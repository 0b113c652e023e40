"""`objlens discover`: boxes and masks of the objects in any photographs."""

import json
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Annotated

import typer

from objlens.config.errors import InputError, warn

SHOWN = 5  # names of degenerate images
BACKBONES = "A name from params.yaml, timm:NAME, hf:REPO, a folder or a checkpoint: FILE[:student]."

Photographs = Annotated[list[Path], typer.Argument(help="Images, or folders of them.")]
Mean = Annotated[
    str | None,
    typer.Option(help="The mean that training subtracted from pixels of 0 to 1: 0.5,0.5,0.5."),
]
Std = Annotated[str | None, typer.Option(help="The deviation that it then divided them by.")]
SkipUnreadable = Annotated[
    bool,
    typer.Option("--skip-unreadable", help="Exit with 0 even if some files could not be read."),
]


def discover(
    paths: Photographs,
    out: Annotated[
        Path,
        typer.Option(help="The folder for boxes.json, ranked.json, instances.json and overlays."),
    ],
    method: Annotated[str, typer.Option(help="One of the methods in params.yaml.")] = "objlens-2",
    backbone: Annotated[
        str | None, typer.Option(help=f"{BACKBONES} Each method has its own default.")
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(
            help="The lowest score, from 0 to 1, of an object in instances.json. The default is "
            "0.25 for objlens-2 and objlens, and 0 for the others."
        ),
    ] = None,
    mean: Mean = None,
    std: Std = None,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Find the main objects in each image, without training.

    Methods: objlens-2 (finds the most), objlens (faster), object-dino, object-dino-last-layer,
    object-dino-released, lost, tokencut, maskcut, dino-seg, whole-image and centred-box.

    \b
    Examples:
      objlens discover photos/ --out found
      objlens discover cat.jpg --out found --method object-dino --backbone dinov2-base
    """
    from objlens.config.backbones import normalised
    from objlens.config.load import default_params, load_settings
    from objlens.config.named import named_method
    from objlens.datasets.images import find_images
    from objlens.store.found import BEST
    from objlens.store.instances import INSTANCES

    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"--min-score is {min_score:g}. Give a score from 0 to 1.")
    catalogue = load_settings(default_params()).catalogue
    settings, weights, warnings = named_method(method, backbone, catalogue)
    weights = weights and normalised(weights, mean, std)
    photographs = find_images(paths)
    for warning in warnings:
        warn(warning)

    from objlens.tasks.discovery.photographs import discover_photographs

    found, unreadable = discover_photographs(photographs, out, settings, weights, min_score)
    meaning = (
        "(such as a graph with every edge or none), so their box is the whole image: {}. If that "
        "is most of them, the method's threshold does not suit the backbone."
    )
    degenerate = {name: each["degenerate"] for name, each in found.items()}
    written = {"boxes": str(out / BEST), "instances": str(out / INSTANCES)}
    conclude(degenerate, meaning, unreadable, skip_unreadable, written)


def conclude(
    done: Mapping[str, bool], meaning: str, unreadable: Sized, skip: bool, written: dict[str, str]
) -> None:
    """Print the counts. `done` says which images were degenerate, and `meaning` what that is."""
    if degenerate := sorted(name for name in done if done[name]):
        some = ", ".join(degenerate[:SHOWN]) + (", ..." if len(degenerate) > SHOWN else "")
        warn(f"{len(degenerate)} of {len(done)} images were degenerate {meaning.format(some)}")
    counts = {"images": len(done), "degenerate": len(degenerate), "unreadable": len(unreadable)}
    print(json.dumps(counts | written))
    if len(unreadable) and not skip:
        total = len(done) + len(unreadable)
        raise InputError(
            f"{len(unreadable)} of {total} files could not be read; the rest are done."
        )
