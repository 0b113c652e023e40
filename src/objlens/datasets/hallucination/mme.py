"""MME's hallucination subset, as its authors hand it out.

A subtask's folder holds each image with a text file of the same stem, side by side or in `images/`
and `questions_answers_YN/`. Each of the file's two lines is a question, a tab, and Yes or No.
"""

import re
from pathlib import Path

from objlens.config.errors import InputError
from objlens.datasets.images import list_images
from objlens.datasets.layout import find_below, read_lines

SUBTASKS = ("existence", "count", "position", "color")

_LINE = re.compile(r"(.*[^\s,;])[\s,;]+(yes|no)", re.IGNORECASE)


def locate(given: Path) -> Path:
    """The folder that holds the subtasks' folders."""
    found = find_below(given, SUBTASKS[0], Path.is_dir)
    root = found.parent if found else given
    if missing := [name for name in SUBTASKS if not (root / name).is_dir()]:
        raise InputError(
            f"{root} holds no {missing[0]}/. Give MME's folder, with {', '.join(SUBTASKS)}."
        )
    return root


def pairs(root: Path, subtask: str) -> list[tuple[Path, Path]]:
    """Each image, and the file of its questions."""
    folder = root / subtask
    texts = {path.stem: path for path in folder.rglob("[!.]*.[tT][xX][tT]")}
    images = list_images(folder)
    for image in images:
        if image.stem not in texts:
            raise InputError(f"{image} has no questions. Put {image.stem}.txt in {folder}.")
    if spare := sorted(texts.keys() - {image.stem for image in images}):
        raise InputError(f"{texts[spare[0]]} has no image. Put it in {folder}, or remove the file.")
    if len(images) > len(texts):
        raise InputError(f"{folder} holds two images of one name. Keep one.")
    return sorted((image, texts[image.stem]) for image in images)


def read_questions(path: Path) -> list[tuple[str, bool]]:
    """An image's two questions, and whether the answer to each is yes."""
    lines = [_LINE.fullmatch(line) for line in read_lines(path)]
    questions = [(line[1], line[2].lower() == "yes") for line in lines if line]
    if not len(questions) == len(lines) == 2:
        raise InputError(f"{path} should hold two lines, each a question, a tab, and Yes or No.")
    return questions
