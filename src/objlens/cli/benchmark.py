"""`objlens benchmark`."""

import inspect
import json
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from objlens.config.errors import InputError


class Name(StrEnum):
    commands = "commands"
    compare = "compare"
    decoding = "decoding"
    discovery = "discovery"
    features = "features"
    feeding = "feeding"
    planning = "planning"
    questions = "questions"
    scorecard = "scorecard"
    vqa = "vqa"


def benchmark(
    name: Annotated[Name, typer.Argument(help="What to time.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    data: Annotated[
        Path | None,
        typer.Option(
            help="For compare, commands and scorecard: a COCO file, or a folder of JPEGs."
        ),
    ] = None,
    images: Annotated[
        int | None,
        typer.Option(min=1, help="For the first two: how many, unless --data is a file."),
    ] = None,
    only: Annotated[str | None, typer.Option(help="For the last two: the one to time.")] = None,
) -> None:
    """Time objlens against a plain version of the same computation.

    Example: objlens benchmark questions --json
    """
    from tabulate import tabulate

    run = import_module(f"objlens.benchmarks.{name}").run
    options = {k: v for k, v in {"data": data, "images": images, "only": only}.items() if v}
    for option in options.keys() - inspect.signature(run).parameters.keys():
        raise InputError(f"The benchmark {name} takes no --{option}. Leave it out.")
    cases = run(**options)
    print(json.dumps(cases, indent=1) if as_json else tabulate(cases, "keys", floatfmt=".4g"))
