"""Generates balanced questions, a block of scenes at a time.

A block has its own random stream and its own tally of answers, so its questions are the same
whichever process makes them. A scene's questions depend on no later scene, so a shorter run of
scenes gives a prefix of a longer run's questions.
"""

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import NamedTuple, TypeVar

from objlens.config.questions import QuestionSettings
from objlens.datasets.scenes import Scenes
from objlens.questions.balance import BALANCES
from objlens.questions.program import Compiler
from objlens.questions.search import Search
from objlens.questions.table import Bits, tables
from objlens.questions.templates import Template, templates
from objlens.questions.wording import Wording

Job = TypeVar("Job")
Result = TypeVar("Result")

BLOCK = 250  # scenes


class Question(NamedTuple):
    """`scene` is a row of the block, and `template` a position in `templates(...)`."""

    scene: int
    template: int
    text: str
    program: str
    answer: str


def generate(scenes: Scenes, settings: QuestionSettings, block: str) -> list[Question]:
    """The questions of one block, whose name seeds it along with `settings.seed`."""
    # Of Python's generator, only random() is promised to stay the same between versions.
    draw = random.Random(f"{settings.seed}/{block}").random
    bits = Bits(scenes.vocabulary, settings.max_attributes)
    compiler, wording = Compiler(bits), Wording(scenes.vocabulary, bits, draw)
    fitted = templates(scenes.vocabulary, settings)
    balance = BALANCES[settings.balance](fitted, bits)
    needs = [_fewest_objects(template) for template in fitted]
    questions: list[Question] = []

    for scene, table in enumerate(tables(scenes, bits)):
        search = Search(table, bits, draw, balance.needs_both_answers)
        asked: set[tuple[str, ...]] = set()
        possible = [index for index, need in enumerate(needs) if need <= len(table.objects)]
        turns = deque(sorted(possible, key=lambda _: draw()))
        while turns and len(asked) < settings.per_image:
            index = turns.popleft()
            template = fitted[index]
            for options in search.attempts(template):
                if (choice := balance.choose(index, options, search)) is None:
                    continue
                answer, groups = choice
                operands = compiler.operands(template, groups)
                # "A or B" repeats "B or A", and so does a comparison.
                key = template.ask, template.asked, *sorted(operands)
                if key not in asked:
                    asked.add(key)
                    balance.add(index, choice)
                    text = wording.text(template, groups)
                    program = compiler.program(template, operands)
                    questions.append(Question(scene, index, text, program, answer))
                    turns.append(index)
                    break
    return questions


def _fewest_objects(template: Template) -> int:
    """A bound that saves hopeless attempts: referents, spares, and something to ask about."""
    longest = max(len(links) + 2 * links.count("both") for links in template.operands)
    return longest + bool(longest) + (template.ask != "count" and template.ask != "union")


def in_order(work: Callable[[Job], Result], jobs: Iterable[Job], workers: int) -> Iterator[Result]:
    """`map` over several processes, holding only a few jobs at a time."""
    if workers <= 1:
        yield from map(work, jobs)
        return
    with ProcessPoolExecutor(workers) as pool:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
