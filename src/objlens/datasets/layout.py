"""Finding and opening a data set's files, from whichever folder near them the user names."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError

MAX_DEPTH = 3
# COCO's largest annotation file has under 0.5 GB.
MAX_JSON_BYTES = 4 * 10**9
# A million long captions.
MAX_TEXT_BYTES = 10**9


def require(root: Path) -> None:
    if not root.exists():
        raise InputError(
            f"{root} does not exist, and this job reads the data there. Put the data back, or "
            "correct the data set's `path` in params.yaml."
        )


def require_files(folder: Path, names: Sequence[str], remedy: str) -> list[Path]:
    paths = [folder / name for name in names]
    if missing := [name for name, path in zip(names, paths, strict=True) if not path.is_file()]:
        raise InputError(
            f"{folder} lacks {len(missing)} of the {len(names)} files needed, such as "
            f"{missing[0]}. {remedy}"
        )
    return paths


def find_below(
    root: Path, name: str, accept: Callable[[Path], bool] = Path.exists, depth: int = MAX_DEPTH
) -> Path | None:
    """The shallowest match of the glob `name`, in `root` or up to `depth` folders below it."""
    for level in range(depth + 1):
        matches = sorted(filter(accept, root.glob("[!._]*/" * level + name)), reverse=True)
        # A link and its target are one copy.
        found = sorted({os.path.realpath(path): path for path in matches}.values())
        if len(found) > 1:
            raise InputError(
                f"{root} holds both {found[0].relative_to(root)} and {found[1].relative_to(root)}. "
                "Give a path that holds only one of them."
            )
        if found:
            return found[0]
    return None


def refuse_over(size: int, path: Path) -> None:
    if path.stat().st_size > size:
        raise InputError(f"{path} is larger than {size // 10**9} GB. Split it.")


def read_text(path: Path) -> str:
    if not path.exists() or path.is_dir():
        raise InputError(f"{path} is not a file. Check the path.")
    refuse_over(MAX_TEXT_BYTES, path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or as 'CSV UTF-8'."
        ) from None


def read_lines(path: Path) -> list[str]:
    """The lines of a list of names, without blank ones."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_json(path: Path, **hooks: Any) -> Any:
    """`hooks` are those of `json.loads`."""
    refuse_over(MAX_JSON_BYTES, path)
    try:
        return json.loads(path.read_bytes(), **hooks)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Save it again, whole.") from None
