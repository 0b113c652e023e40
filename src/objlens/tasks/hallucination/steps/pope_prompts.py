"""POPE's questions. A question that several splits share is listed, and so asked, only once."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from objlens.config.datasets import Coco
from objlens.config.errors import InputError
from objlens.datasets.hallucination.pope import read_questions
from objlens.datasets.images import left_out, readable
from objlens.datasets.layout import require_files
from objlens.datasets.photographs.coco_folder import image_folder
from objlens.store.prompts import write_rows


def run(
    out: Path,
    *,
    files: Mapping[str, Path],
    settings: Coco,
    root: Path,
    limit: int | None,
    instruction: str = "",
) -> list[str]:
    """A prompt's `labels` has, for each split that asks it, a true answer for each time it does."""
    asked: dict[tuple[str, str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for split, file in files.items():
        for key, question in read_questions(file).items():
            if not (question.image and question.text):
                raise InputError(f"{file}: question {key} lacks its `image` or `text`. Add it.")
            asked[question.image, question.text][split].append(question.label)

    names = sorted({image for image, _ in asked})[:limit]
    folder = image_folder(settings, root)
    remedy = "POPE's official questions are on COCO's val2014. Any others need their own images."
    paths = require_files(root / folder, names, remedy)
    _, skipped = readable(dict(zip(names, paths, strict=True)), settings.skip_unreadable)
    kept = set(names) - skipped.keys()
    rows = [
        {
            "image": f"{folder}/{image}",
            "question": f"{text} {instruction}".strip(),
            "labels": labels,
        }
        for (image, text), labels in sorted(asked.items())
        if image in kept
    ]
    write_rows(out, "prompts", rows)
    return left_out(skipped)
