"""`objlens look`: one page of what some models see in some images."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from objlens.cli.discover import Mean, Std
from objlens.cli.score_masks import Upright
from objlens.config.errors import InputError
from objlens.datasets import remedies
from objlens.datasets.sample import sample

USUAL_COUNT = 6


@remedies.as_flags()
def look(
    models: Annotated[
        list[str],
        typer.Option(metavar="[NAME=]MODEL,...", help="Comma-separated, as `compare` takes them."),
    ],
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="IMAGE...",
            help="Images, folders of them, or names of images in --data. Or one data set.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page.")] = Path("look.html"),
    data: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Labels to outline: a file, a folder or a name."),
    ] = None,
    images: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where its images are, if not beside it.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="Show a sample of so many. Of a data set, 6.")
    ] = None,
    layers: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="From 0, -1 for the last, or `all`. By default four."),
    ] = None,
    image_size: Annotated[
        int | None,
        typer.Option(min=8, max=2048, help="What every model sees. By default 224 pixels a side."),
    ] = None,
    crop: Annotated[
        bool, typer.Option(help="Show the centre square, as is scored, or else squeeze the image.")
    ] = True,
    mean: Mean = None,
    std: Std = None,
    upright: Upright = None,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Leave out photographs that are damaged.")
    ] = False,
) -> None:
    """Write one page that shows what each model sees in these images.

    It has each model's tokens as colours, and segments and a box, found as in `compare`. Point at
    a place, and every model lights up what it finds alike. --mean and --std describe the first.

    \b
    Examples:
      objlens look photos/ --models Ours=runs/last.pth,dinov2-small --out look.html
      objlens look photos/cat.jpg --models dinov2-small --layers all
    """
    from objlens.api.photographs import located, opened, unchecked
    from objlens.config.load import default_params, load_settings
    from objlens.config.scores import Quick
    from objlens.tasks.scorecard import looked_at
    from objlens.tasks.scorecard.request import layer_numbers

    looked_at.page_path(out)
    if not (paths or data):
        raise InputError("No image was given. Name images, a folder of them, or a data set.")
    catalogue, chosen = load_settings(default_params()).catalogue, layer_numbers(layers) or None
    arguments = looked_at.model_arguments(models, catalogue, image_size, mean, std)
    if not data and paths and len(paths) == 1 and looked_at.is_data_set(paths[0], catalogue):
        data, paths = paths[0], None
    if paths:
        labels = unchecked(located(data, images, upright)) if data else None
        found = looked_at.located_images(paths, labels)
        found = {name: found[name] for name in sample(found, count)} if count else found
        looked_at.refuse_too_many(len(found), len(arguments), image_size, chosen)
        shown = looked_at.with_truth(found, labels, skip_unreadable)
    else:
        assert data
        shown = opened(data, images, count := count or USUAL_COUNT, upright, skip_unreadable)
        shown = replace(shown, names=shown.sample(count))
        looked_at.refuse_too_many(len(shown.names), len(arguments), image_size, chosen)

    from objlens.api import looking

    # A file of features describes whole images.
    settings = Quick(crop=crop and not any("file" in each for each in arguments.values()))
    loaders = {name: looking.loader(each, shown) for name, each in arguments.items()}
    print(looking.look(loaders, shown, settings, chosen, image_size).save(out))
