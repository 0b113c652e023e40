"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import gc
import sys
from typing import Annotated

import typer

from objlens import __version__
from objlens.cli import (
    benchmark,
    compare,
    describe,
    discover,
    doctor,
    init,
    look,
    manual,
    partial,
    plan,
    questions,
    score,
    segment,
    store,
)
from objlens.config.errors import exit_on_bad_input
from objlens.engine import sources

app = typer.Typer(
    help="Does this vision model see objects? Tables and figures come from `snakemake TARGET`. "
    "`objlens docs` shows the manual.\n\n"
    "Example: objlens compare Ours=runs/last.pth dinov2-small --data coco500",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init.init)
app.command()(manual.docs)
app.command(short_help="Say where your model is ahead of others, and behind.")(compare.compare)
app.command(short_help="Show what each model sees in some images.")(look.look)
app.command()(discover.discover)
app.command(short_help="Cut each image into segments, without training.")(segment.segment)
app.command()(describe.describe)
app.command(short_help="Check that a machine or cluster is ready.")(doctor.doctor)
app.command()(plan.plan)
app.command(short_help="Print a VQA table from the runs finished so far.")(partial.partial)
app.command()(store.status)
app.command(short_help="Keep results across a harmless change of code.")(store.adopt)
app.command(short_help="List or delete the results that no study refers to.")(store.prune)
app.command()(benchmark.benchmark)
app.add_typer(score.app, name="score")
app.add_typer(questions.app, name="questions")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"objlens {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Importing torch makes millions of objects, and next to no garbage.
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["compare"]:  # it runs jobs itself
        sources.pin()
    try:
        with exit_on_bad_input():
            app()
    finally:
        gc.freeze()
