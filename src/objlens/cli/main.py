"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import typer

from objlens.cli import benchmark, discover, questions, score
from objlens.errors import exit_on_bad_input

app = typer.Typer(
    help="Does this vision model see objects? Tables and figures come from `snakemake TARGET`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(discover.discover)
app.command()(benchmark.benchmark)
app.add_typer(score.app, name="score")
app.add_typer(questions.app, name="questions")


def main() -> None:
    with exit_on_bad_input():
        app()
