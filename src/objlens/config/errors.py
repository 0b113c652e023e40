"""The one kind of error that users are meant to see."""

import difflib
import json
import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Set in jobs that Snakemake has submitted to a cluster.
SUBMITTED = "OBJLENS_SUBMITTED"


class InputError(Exception):
    """Bad input. The message names the file, the cause and the remedy."""


def damaged(path: Path, cause: object) -> InputError:
    """The error for a stored file that is not as it was written, with the command to rebuild it."""
    # A file inside a folder of the store is rebuilt with that folder.
    artifact = Path(*path.parts[:4]) if path.parts[:2] == ("results", "store") else path
    # The run's own targets, if known: to find a stored path, Snakemake plans every study.
    targets = json.loads(os.environ.get("OBJLENS_TARGETS", "[]")) or [str(artifact)]
    profile = " --profile slurm" if SUBMITTED in os.environ else ""
    command = f"rm -r {shlex.quote(str(artifact))} && snakemake{profile} {shlex.join(targets)}"
    if "OBJLENS_TARGETS" not in os.environ and Path("comparisons").is_dir():
        command = f"rm -r {shlex.quote(str(artifact))}, and then repeat the command."
    return InputError(f"{path} is damaged ({cause}). To rebuild it: {command}")


def say(message: object) -> None:
    """A remark for the user, or for a job's log. Standard output is kept for results."""
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"objlens: warning: {message}")


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence offering the valid choice closest to `word`, or all of them if none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if close:
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "None is defined."


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """Turn bad input, or a file that cannot be read or written, into one line and status 1."""
    try:
        yield
    except (InputError, OSError) as error:
        say(f"objlens: {error}")
        raise SystemExit(1) from None
