"""`objlens compare`: from the names of models to a scorecard, by way of an ordinary study."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from objlens.config.errors import InputError

# What is made before the study is written, since it is quick and shows any fault in the data.
READ_FIRST = ("images", "own_questions", "own_features")


def compare(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL",
            help="A model or backbone of params.yaml, timm:NAME, hf:REPO, a folder, "
            "python:FILE.py:FUNCTION, a checkpoint, an .h5 file of features, or a quoted pattern "
            "of a run's checkpoints.",
        ),
    ],
    questions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="A CSV or JSON Lines file of image, question and answer."
        ),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="A COCO file, a folder of VOC's XML files or of label PNGs, a file of CLEVR-style "
            "scenes, or a data set of params.yaml, such as coco500. May be repeated.",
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
            help="Comma-separated, from binding, masks, corloc and classes, which need no "
            "training, and probes and vqa. By default, those that need none.",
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
    name: Annotated[str | None, typer.Option(help="Of the study; by default `compare`.")] = None,
    scale: Annotated[
        float,
        typer.Option(
            min=0.001, max=1000, help="Multiplies the training steps and the generated scenes."
        ),
    ] = 1.0,
    image_size: Annotated[
        int, typer.Option(min=8, max=2048, help="The side of the square that every model sees.")
    ] = 224,
    run: Annotated[bool, typer.Option(help="With --no-run, only write the study.")] = True,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show every job and its messages.")
    ] = False,
) -> None:
    """Score models on the same images, beside trivial baselines, and say which is ahead.

    It adds a study to params.yaml and runs it. A score that your data cannot give is taken on
    generated scenes.

    \b
    Examples:
      objlens compare dinov2-small timm:resnet18.a1_in1k --data coco500 --scores binding,masks
      objlens compare dinov2-small timm:resnet18.a1_in1k
      objlens compare dinov2-small hf:google/vit-base-patch16-224 --questions photos/questions.csv
    """
    from objlens.config.load import PARAMS, load_settings
    from objlens.config.progress import VERBOSE
    from objlens.tasks.scorecard import running
    from objlens.tasks.scorecard.append import add_study
    from objlens.tasks.scorecard.checkpoints import is_pattern
    from objlens.tasks.scorecard.compare import comparison
    from objlens.tasks.scorecard.request import Request, data_entries, data_settings

    if verbose:
        os.environ[VERBOSE] = "1"
    if not (PARAMS.is_file() and Path("Snakefile").is_file()):
        raise InputError("This is no study folder. Run `objlens init DIR`, then this in DIR.")
    catalogue = load_settings().catalogue
    patterns = any(is_pattern(model, catalogue) for model in models)
    entries = data_entries(
        catalogue, data or [], questions or [], images=images, skip_unreadable=skip_unreadable
    )
    given = [data_settings(catalogue, *each) for each in entries.items()]
    request = Request.parse(
        scores, layers, sizes, patterns, given, scale=scale, image_size=image_size
    )

    from objlens.tasks.scorecard.survey import survey

    found = {each.name: each for each in (survey(model, catalogue, request) for model in models)}
    study = comparison(catalogue, [*found.values()], entries, request)
    name = add_study(PARAMS, study, name, _read_data)
    print(f"The study is `{name}` in {PARAMS}.", file=sys.stderr)

    page = Path(f"results/{name}/report.html")
    if not run:
        print(f"snakemake {page}")
        return
    from objlens.engine.targets import Plan
    from objlens.engine.terminal.summary import report_lines
    from objlens.report.terminal import wrapped

    for part in running.run(name):
        print(f"{part}\n", flush=True)
    print(wrapped(f"To scale it up, edit studies.{name} in {PARAMS}, and run:"))
    print(f"  snakemake {page}", *report_lines(str(page), Plan().target(str(page))), sep="\n")


def _read_data(params: Path, name: str) -> None:
    from objlens.engine.artifact import lineage
    from objlens.engine.job.__main__ import make
    from objlens.engine.targets import Plan
    from objlens.tasks.scorecard.running import targets

    plan = Plan(params)
    for artifact in plan.to_make(targets(plan, name)):
        if all(each.step in READ_FIRST for each in lineage(artifact).values()):
            make(artifact)
