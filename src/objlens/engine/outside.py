"""Stops a job from storing a result if the user's files changed after the job was planned.

For example, the user's own training may overwrite `last.pt` while the job waits or runs.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from objlens.config.errors import InputError
from objlens.engine.artifact import Artifact

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Watched:
    """Something outside the store, as it was planned.

    Attributes:
        name: For the message.
        holds: Whether its content is still the one that was planned.
        files: Those that must not be written to at all while a job runs. Content that is changed
            and changed back would otherwise pass.
    """

    name: str
    holds: Callable[[], bool]
    files: Sequence[Path] = ()


# By study folder and digest, then by name.
_WATCHED: dict[tuple[Path, str], dict[str, Watched]] = defaultdict(dict)
_SEEN: set[tuple[Path, str]] = set()
_CACHES: list[Any] = []


def watch(digest: str, watched: Watched) -> None:
    """Have each job whose settings hold `digest` check this."""
    if (key := (Path.cwd(), digest)) not in _SEEN:  # an earlier plan's files may have moved
        _SEEN.add(key)
        _WATCHED[key].clear()
    _WATCHED[key][watched.name] = watched


def watch_as(alias: str, digest: str) -> None:
    """Have each job whose settings hold `alias` check what those that hold `digest` do."""
    _WATCHED[Path.cwd(), alias] |= _WATCHED[Path.cwd(), digest]


def per_plan(read: F) -> F:
    """`functools.cache` for planning: each new plan, and each folder, looks at users' files again.

    Answers are shared, so callers must not change them.
    """
    _CACHES.append(cached := cache(lambda folder, *args, **kwargs: read(*args, **kwargs)))
    return cast(F, wraps(read)(lambda *args, **kwargs: cached(Path.cwd(), *args, **kwargs)))


def look_again() -> None:
    _SEEN.clear()
    for each in _CACHES:
        each.cache_clear()


@contextmanager
def unchanged(artifact: Artifact) -> Iterator[None]:
    """Raise, before and after the work, if what the job reads has changed since it was planned."""
    # The reader of a recipe computes it, from that artifact's own inputs.
    readers = [artifact, *(each for each in artifact.needs if each.is_recipe)]
    digests = {text for each in readers for text in _texts(each.settings)}
    here = Path.cwd()
    watched = [each for text in digests for each in _WATCHED.get((here, text), {}).values()]
    before = [_stamps(each) for each in watched]
    for each in watched:
        if not _holds(each):
            raise _changed(each, "waited")

    def check(failed: bool) -> None:
        for each, stamps in zip(watched, before, strict=True):
            holds = _holds(each)
            if holds is None and failed:
                continue  # the job's own error says what is missing
            if not holds or _stamps(each) != stamps:
                if holds is not None:  # a disk that went away has spoilt no training
                    artifact.checkpoint.unlink(missing_ok=True)
                raise _changed(each, "ran") from None

    try:
        yield
    except Exception:
        check(failed=True)  # a change is the likeliest cause
        raise
    check(failed=False)


def _changed(watched: Watched, when: str) -> InputError:
    return InputError(
        f"{watched.name} changed while this job {when}, so nothing was stored. Run the command "
        "again. If a program is still writing there, use a copy."
    )


def _holds(watched: Watched) -> bool | None:
    """Whether the content is unchanged. None if it cannot be read."""
    try:
        return watched.holds()
    except (InputError, OSError):
        return None


def _stamps(watched: Watched) -> list[tuple[int, int]] | None:
    try:
        return [(each.st_size, each.st_mtime_ns) for each in map(os.stat, watched.files)]
    except OSError:
        return None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
