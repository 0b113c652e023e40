"""Generates balanced questions, a block of scenes at a time.

A block has its own random stream and its own tally of answers, so its questions are the same
whichever process makes them. A scene's questions depend on no later scene, so a shorter run of
scenes gives a prefix of a longer run's questions.
"""

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from objlens.config.questions import QuestionSettings
from objlens.config.threads import ahead
from objlens.datasets.scenes import Scenes
from objlens.questions.balance import BALANCES, AsInClevr, ByTemplate
from objlens.questions.clevr_templates import ClevrTemplates
from objlens.questions.clevr_wording import ClevrWording
from objlens.questions.program import Compiler
from objlens.questions.table import Bits, tables
from objlens.questions.templates import templates
from objlens.questions.wording import Wording

BLOCK = 250  # scenes


class Question(NamedTuple):
    """`scene` is a row of the block, and `template` a position in `templates(...)`."""

    scene: int
    template: int
    text: str
    program: str
    answer: str


def generate(
    scenes: Scenes, settings: QuestionSettings, block: str, clevr: ClevrTemplates | None = None
) -> list[Question]:
    """The questions of one block, whose name seeds it along with `settings.seed`."""
    # Of Python's generator, only random() is promised to stay the same between versions.
    draw = random.Random(f"{settings.seed}/{block}").random
    vocabulary = scenes.vocabulary
    bits, fitted = Bits(vocabulary, settings.max_attributes), templates(vocabulary, settings, clevr)
    if clevr:
        wording: Wording = ClevrWording(vocabulary, bits, draw, clevr.synonyms)
        balance: ByTemplate = AsInClevr(fitted, bits, vocabulary.max_objects)
    else:
        assert settings.balance, "CLEVR's templates were asked for, and not given"
        wording, balance = Wording(vocabulary, bits, draw), BALANCES[settings.balance](fitted, bits)
    compiler, questions = Compiler(bits), list[Question]()

    for scene, table in enumerate(tables(scenes, bits)):
        search = balance.search(table, bits, draw)
        asked: set[object] = set()
        turns = deque(balance.turns(search))
        while turns and len(asked) < settings.per_image:
            index = turns.popleft()
            template = fitted[index]
            for choice in balance.choices(index, search):
                answer, groups = choice
                operands = compiler.operands(template, groups)
                # "A or B" repeats "B or A", and so does a comparison.
                said = template.ask, template.asked, *sorted(operands)
                if (key := said if balance.asks_again else index) not in asked:
                    asked.add(key)
                    balance.add(index, choice)
                    text = wording.text(template, groups)
                    program = compiler.program(template, operands)
                    questions.append(Question(scene, index, text, program, answer))
                    if balance.asks_again:
                        turns.append(index)
                    break
    return questions


def in_order(work: Callable[[Any], Any], jobs: Iterable[Any], workers: int) -> Iterator[Any]:
    """`map` over several processes, holding only a few jobs at a time."""
    if workers <= 1:
        return map(work, jobs)
    return ahead(ProcessPoolExecutor(workers), work, jobs, 2 * workers)
