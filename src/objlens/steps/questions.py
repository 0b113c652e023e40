"""Generate a scene set's questions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from objlens.config.questions import QuestionSettings
from objlens.datasets.questionset import QuestionWriter
from objlens.datasets.scenes import Scenes
from objlens.datasets.sceneset import SceneSet
from objlens.errors import InputError
from objlens.progress import progress
from objlens.questions.generate import BLOCK, generate, in_order
from objlens.questions.templates import answers, categories, templates
from objlens.steps.threads import threads

SPLITS = ("train", "val", "test")


def run(out: Path, images: Path, settings: QuestionSettings, train_limit: int | None) -> None:
    """Blocks are named by their place in their split, so `train_limit` changes no question."""
    stored = SceneSet(images)
    splits = {name: stored.splits[name] for name in SPLITS}
    splits["train"] = splits["train"][:train_limit]
    blocks = [
        (split, first, rows[first : first + BLOCK])
        for split, rows in splits.items()
        for first in range(0, len(rows), BLOCK)
    ]
    jobs: Iterator[tuple[str, int, int, Scenes]] = (
        (split, first, rows.start, stored.scenes(rows.start, rows.stop))
        for split, first, rows in blocks
    )
    fitted = templates(stored.vocabulary, settings)
    names = answers(stored.vocabulary), categories(fitted), [template.id for template in fitted]
    made = in_order(partial(_columns, settings), jobs, min(threads(), len(blocks)))
    with QuestionWriter(out, *names) as writer:
        for columns in progress("Questions", made, total=len(blocks), unit="block"):
            writer.append(**columns)
    for split, rows in splits.items():
        if not writer.splits.get(split):
            raise InputError(
                f"No question fits the {len(rows)} scenes of the split '{split}'. "
                "Use more scenes, or allow more `questions.families`."
            )


def _columns(settings: QuestionSettings, job: tuple[str, int, int, Scenes]) -> dict[str, Any]:
    split, first, row, scenes = job
    questions = generate(scenes, settings, f"{split}/{first}")
    fitted = templates(scenes.vocabulary, settings)
    answer = {name: code for code, name in enumerate(answers(scenes.vocabulary))}
    reported = categories(fitted)
    category = [reported.index(template.category) for template in fitted]
    return {
        "split": split,
        "images": [row + question.scene for question in questions],
        "texts": [question.text for question in questions],
        "answers": [answer[question.answer] for question in questions],
        "categories": [category[question.template] for question in questions],
        "templates": [question.template for question in questions],
        "programs": [question.program for question in questions],
    }
