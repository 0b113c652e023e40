"""Generate a scene set's questions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError
from objlens.config.progress import progress
from objlens.config.questions import QuestionSettings
from objlens.config.threads import threads
from objlens.datasets.questionset import QuestionWriter
from objlens.datasets.scenes import Scenes, Vocabulary
from objlens.datasets.sceneset import SceneSet
from objlens.questions.clevr_templates import ClevrTemplates, read
from objlens.questions.generate import BLOCK, generate, in_order
from objlens.questions.templates import Template, answers, categories, templates

SPLITS = ("train", "val", "test")
# Not imported from VQA-v2's reader, or a change there would renew every generated question.
VQA_V2_CATEGORIES = ("Number", "Yes/No")


def run(
    out: Path,
    images: Path,
    settings: QuestionSettings,
    train_limit: int | None,
    as_vqa_v2: bool = False,
    template_folder: Path | None = None,
) -> None:
    """Blocks are named by their place in their split, so `train_limit` changes no question.

    `as_vqa_v2` keeps only the questions answered by yes, no or a number, under those categories.
    `template_folder` holds CLEVR's templates, to use in place of ours.
    """
    stored, clevr = SceneSet(images), read(template_folder) if template_folder else None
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
    fitted = templates(stored.vocabulary, settings, clevr)
    kept, reported = _names(stored.vocabulary, fitted, as_vqa_v2)
    work = partial(_columns, settings, clevr, as_vqa_v2)
    made = in_order(work, jobs, min(threads(), len(blocks)))
    with QuestionWriter(out, kept, reported, [template.id for template in fitted]) as writer:
        for columns in progress("Questions", made, total=len(blocks), unit="block"):
            writer.append(**columns)
    for split, rows in splits.items():
        if not writer.splits.get(split):
            raise InputError(
                f"No question fits the {len(rows)} scenes of the split '{split}'. "
                "Use more scenes, or allow more `questions.families`."
            )


def _names(
    vocabulary: Vocabulary, fitted: list[Template], as_vqa_v2: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The answers and the categories."""
    if as_vqa_v2:
        return ("yes", "no", *map(str, range(vocabulary.max_objects + 1))), VQA_V2_CATEGORIES
    return answers(vocabulary), categories(fitted)


def _columns(
    settings: QuestionSettings,
    clevr: ClevrTemplates | None,
    as_vqa_v2: bool,
    job: tuple[str, int, int, Scenes],
) -> dict[str, Any]:
    split, first, row, scenes = job
    questions = generate(scenes, settings, f"{split}/{first}", clevr)
    fitted = templates(scenes.vocabulary, settings, clevr)
    kept, reported = _names(scenes.vocabulary, fitted, as_vqa_v2)
    answer = {name: code for code, name in enumerate(kept)}
    if as_vqa_v2:
        questions = [question for question in questions if question.answer in answer]
        named = ["Number" if template.category == "Count" else "Yes/No" for template in fitted]
    else:
        named = [template.category for template in fitted]
    category = [reported.index(name) for name in named]
    return {
        "split": split,
        "images": [row + question.scene for question in questions],
        "texts": [question.text for question in questions],
        "answers": [answer[question.answer] for question in questions],
        "categories": [category[question.template] for question in questions],
        "templates": [question.template for question in questions],
        "programs": [question.program for question in questions],
    }
