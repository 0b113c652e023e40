"""Choose the images to caption, and keep their ids."""

from pathlib import Path

import numpy as np

from objlens.config.datasets import Coco
from objlens.config.errors import InputError
from objlens.datasets import records
from objlens.datasets.images import left_out, readable
from objlens.datasets.layout import require_files
from objlens.datasets.photographs.coco_folder import coco_images
from objlens.store.prompts import write_rows


def run(
    out: Path,
    *,
    settings: Coco,
    root: Path,
    only: Path | None,
    limit: int | None,
    seed: int,
) -> list[str]:
    """At most `limit` of the images in the list `only`, or of the split, empty ones included.

    A smaller sample is the start of every larger one.
    """
    files = coco_images(settings, root)
    ids = sorted(files if only is None else listed(only, files, settings.split))
    chosen = [ids[row] for row in np.random.default_rng(seed).permutation(len(ids))[:limit]]
    remedy = "Complete the folder, or list the images to use in hallucination.chair.only."
    require_files(root, [files[each] for each in chosen], remedy)
    paths = {files[each]: root / files[each] for each in chosen}
    _, skipped = readable(paths, settings.skip_unreadable)
    kept = (each for each in chosen if files[each] not in skipped)
    write_rows(out, "prompts", [{"image_id": each, "image": files[each]} for each in kept])
    return left_out(skipped)


def listed(path: Path, files: dict[str, str], split: str) -> set[str]:
    """Ids or file names, one a line or in a JSON list; or the images of a file of captions."""
    text = records.read_text(path).strip()
    if text.startswith(("[", "{")):
        values = records.parse(text, path)
        given = values[0]
        if not isinstance(given, list) or any(isinstance(each, dict) for each in given):
            given = records.column(records.as_records(values, path), records.IMAGE_KEYS, path)
    else:
        given = [line for line in text.splitlines() if line.strip()]
    by_name = {records.image_id(file, path): each for each, file in files.items()}
    names = [records.image_id(each, path) for each in given]
    ids = {name if name in files else by_name.get(name, name) for name in names}
    if not ids:
        raise InputError(f"{path} lists no image. Give one id or file name a line.")
    if unknown := sorted(ids - files.keys()):
        raise InputError(
            f"{path} lists images that are not in {split}: {records.some(unknown)}. "
            "Check the data set's split."
        )
    return ids
