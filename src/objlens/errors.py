"""The one kind of error that users are meant to see."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad input. The message names the file, the cause and the remedy."""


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
        print(f"objlens: {error}", file=sys.stderr)
        raise SystemExit(1) from None
