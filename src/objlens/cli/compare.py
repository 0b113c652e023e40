"""`objlens compare`: from the names of models to a verdict, by way of a study of its own."""

import os
from typing import Annotated

import typer

from objlens.cli.discover import Mean, Std
from objlens.cli.score_masks import Upright
from objlens.config.errors import say
from objlens.config.threads import THREADS, cores
from objlens.datasets import remedies


@remedies.as_flags()
def compare(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]MODEL",
            help="Yours first. A checkpoint, which may end in :student or :teacher; a name such as "
            "dinov2-small; timm:NAME; hf:REPO; a folder; python:FILE.py:FUNCTION; an .h5 file of "
            "features; or a quoted pattern of a run's checkpoints.",
        ),
    ],
    questions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE", help="A CSV or JSON Lines file of image, question and answer."
        ),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]PATH",
            help="A COCO or LVIS file; a folder of label PNGs, or of VOC, YOLO or LabelMe files; "
            "CLEVR-style scenes; or a data set of params.yaml, such as coco500. May be repeated.",
        ),
    ] = None,
    images: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Where the images are, if not below those files' folder."),
    ] = None,
    scores: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Comma-separated, from binding, masks, corloc, knn, linear and tracking, which "
            "need no training, and probes and vqa. By default, those of the first six that the "
            "data allows, and linear only if it has a training split.",
        ),
    ] = None,
    layers: Annotated[
        str | None, typer.Option(metavar="LIST", help="Also score these layers, from 0, or `all`.")
    ] = None,
    sizes: Annotated[
        str | None, typer.Option(metavar="LIST", help="Also score these input sizes, in pixels.")
    ] = None,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Leave out photographs that are damaged.")
    ] = False,
    upright: Upright = None,
    name: Annotated[str | None, typer.Option(help="Of the comparison, if not `compare`.")] = None,
    scale: Annotated[
        float,
        typer.Option(
            min=0.001, max=1000, help="Multiplies the training steps and the generated scenes."
        ),
    ] = 1.0,
    image_size: Annotated[
        int | None,
        typer.Option(min=8, max=2048, help="What every model sees. By default 224 pixels a side."),
    ] = None,
    mean: Mean = None,
    std: Std = None,
    untrained: Annotated[
        bool, typer.Option("--untrained", help="Also score each model with random weights.")
    ] = False,
    run: Annotated[bool, typer.Option(help="With --no-run, only save the comparison.")] = True,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show every job and its messages.")
    ] = False,
) -> None:
    """Say where the first model is ahead of each other model, behind it, or tied.

    It works in any folder, and writes a report and tables to results/compare/. Repeat it with one
    more model, and only that is computed. A score that your data cannot give is taken on generated
    scenes. --mean and --std describe the first model.

    \b
    Examples:
      objlens compare Ours=runs/last.pth DINOv2=dinov2-small --data COCO=coco500
      objlens compare Student=runs/dino.pth:student Teacher=runs/dino.pth:teacher --data coco500
      objlens compare dinov2-small timm:resnet18.a1_in1k --questions photos/questions.csv
    """
    from objlens.config.progress import VERBOSE

    if verbose:
        os.environ[VERBOSE] = "1"
    os.environ.setdefault("OMP_NUM_THREADS", str(min(cores(), THREADS)))

    from objlens.config.load import comparison_file
    from objlens.engine.job import gpus
    from objlens.engine.targets import Plan
    from objlens.tasks.scorecard import running, saved
    from objlens.tasks.scorecard.candidates import candidates
    from objlens.tasks.scorecard.checkpoints import is_pattern
    from objlens.tasks.scorecard.compare import comparison
    from objlens.tasks.scorecard.request import Request, data_entries, data_settings, typed

    settings = Plan(drafts={}).settings
    gpus.choose(settings.device)
    catalogue, name = settings.catalogue, saved.free_name(name, settings)
    before = saved.earlier(name)
    names = before.get("names") or {}
    chosen = typed(models, {*catalogue.models, *catalogue.backbones}, names)
    labels, asked = (typed(each or [], catalogue.datasets, names) for each in (data, questions))
    entries = data_entries(
        catalogue, labels, asked, upright, images=images, skip_unreadable=skip_unreadable
    )
    request = Request.parse(
        scores,
        layers,
        sizes,
        any(is_pattern(each.given, catalogue) for each in chosen),
        [data_settings(catalogue, *each) for each in entries.items()],
        scale=scale,
        stated_size=image_size,
        untrained=untrained,
        mean=mean,
        std=std,
    )
    study = comparison(catalogue, candidates(chosen, catalogue, request), entries, request)
    names = {each.name: each.given for each in (*chosen, *labels, *asked) if each.name}
    content = saved.text(study, names, before.get("changes"))
    plan = running.begin(name, content)
    if not run:
        say(f"Saved {comparison_file(name)}. In a study folder, run:")
        print(f"snakemake {running.page(name)}")
        return
    try:
        running.run(plan, name, content)
    except KeyboardInterrupt:
        say("\nStopped. The same command goes on from here.")
        raise typer.Exit(130) from None
