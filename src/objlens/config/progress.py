"""Progress of long steps, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

# If this variable is set, every job and all its messages are shown.
VERBOSE = "OBJLENS_VERBOSE"


def progress(
    label: str, items: Iterable[Any] | None = None, *, total: int | None = None, **options: Any
) -> "tqdm[Any]":
    """A live bar on a terminal; in a log, one line every 15 seconds."""
    if not sys.stderr.isatty():
        options |= {"mininterval": 15, "maxinterval": 15, "delay": 5}
        options["bar_format"] = "{desc}: {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]\n"
    return tqdm(items, desc=label, total=total, **options)
