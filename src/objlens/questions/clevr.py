"""Generates and checks questions in CLEVR's own format."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from objlens.config.errors import InputError, say
from objlens.config.progress import progress
from objlens.config.questions import QuestionSettings
from objlens.datasets.scenes import Scenes
from objlens.datasets.synthetic.clevr_json import Picture, Recorded, SceneFile
from objlens.questions.clevr_templates import ClevrTemplates
from objlens.questions.execute import Executor
from objlens.questions.generate import BLOCK, generate, in_order
from objlens.questions.program import nodes
from objlens.questions.table import Bits, Table, tables
from objlens.questions.templates import templates


def records(
    scenes: SceneFile, settings: QuestionSettings, workers: int, clevr: ClevrTemplates | None = None
) -> Iterator[str]:
    """Each question as JSON, with the fields of CLEVR's released files and its template's id."""
    blocks = -(-len(scenes) // BLOCK)
    if first := next(scenes.blocks(1))[0][0].image_index % BLOCK:
        say(
            f"objlens: note: {scenes.path} starts {first} scenes into a block of {BLOCK}. Cut a "
            f"file at multiples of {BLOCK} for the same questions as the whole file gives."
        )
    made = in_order(partial(_records, settings, clevr), scenes.blocks(BLOCK), min(workers, blocks))
    for block in progress("Questions", made, total=blocks, unit="block"):
        yield from block


def _records(
    settings: QuestionSettings, clevr: ClevrTemplates | None, block: tuple[list[Picture], Scenes]
) -> list[str]:
    pictures, scenes = block
    fitted = templates(scenes.vocabulary, settings, clevr)
    fields = [{k: v for k, v in picture._asdict().items() if v is not None} for picture in pictures]
    encode = json.JSONEncoder(check_circular=False).encode
    # Named by its first scene, a block gives the same questions when cut out as a file of its own.
    name = f"{pictures[0].split}/{pictures[0].image_index}"
    return [
        encode(
            {
                **fields[question.scene],
                "question": question.text,
                "answer": question.answer,
                "question_family_index": question.template,
                "template": fitted[question.template].id,
                "program": nodes(question.program),
            }
        )
        for question in generate(scenes, settings, name, clevr)
    ]


def check(
    scenes: SceneFile, questions: Iterable[Recorded], source: str
) -> Iterator[tuple[str, str | None]]:
    """Each question's recorded answer and its program's, which is None if it has none.

    Args:
        source: Where the questions come from, for messages.
    """
    bits = Bits(scenes.vocabulary, max_attributes=1)
    executor = Executor(bits)
    by_index = {
        picture.image_index: (picture, block, row)
        for pictures, block in scenes.blocks(BLOCK)
        for row, picture in enumerate(pictures)
    }

    @lru_cache(maxsize=1000)
    def table(index: int) -> Table:
        _, block, row = by_index[index]
        return next(tables(block[row : row + 1], bits))

    for position, question in enumerate(progress("Checking", questions, unit="question")):
        place, index = f"{source}, questions[{position}]", question.picture.image_index
        remedy = "Give the scenes that the questions were made for."
        if index not in by_index:
            raise InputError(f"{place}: {scenes.path} has no image_index {index}. {remedy}")
        asked, held = question.picture.split, by_index[index][0].split
        if asked and held and asked.strip().lower() != held.strip().lower():
            raise InputError(f"{place} is of the split {asked}, its scene of {held}. {remedy}")
        try:
            found = executor.answer(question.program, table(index))
        except InputError as error:
            raise InputError(f"{place}: {error}. Correct it, or give its own scenes.") from None
        yield question.answer, found
