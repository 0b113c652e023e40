"""The question engine against a plain search over the same templates, on CLEVR6-like scenes."""

import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from objlens.benchmarks.measure import FULL, Scale, case
from objlens.config.questions import QuestionSettings
from objlens.config.threads import cores
from objlens.datasets.questionset import QuestionWriter
from objlens.datasets.scenes import Scenes, Vocabulary
from objlens.datasets.synthetic.clevr_json import Node
from objlens.datasets.synthetic.renders import clevr_vocabulary
from objlens.questions.balance import Tally
from objlens.questions.execute import Executor
from objlens.questions.generate import BLOCK, generate, in_order
from objlens.questions.program import Compiler, nodes
from objlens.questions.table import Bits, Group, Region, Table, tables
from objlens.questions.templates import Links, Template, answers, categories, templates
from objlens.questions.wording import Wording

CLEVR6 = clevr_vocabulary(6)
SETTINGS = QuestionSettings()
PLAIN_ATTEMPTS = 300


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    """CPU-seconds for 10,000 questions with their text; then wall seconds on every core.

    Memory is that of generating and storing the questions of 10,000 and 100,000 scenes.
    """
    scenes, plain_scenes = scale.pick((4 * BLOCK, 20), (4, 1))
    blocks = [random_scenes(CLEVR6, min(scenes, BLOCK), seed) for seed in range(0, scenes, BLOCK)]
    _count(blocks[0][:1])  # reads the templates
    start, wall = time.process_time(), time.perf_counter()
    count = sum(map(_count, blocks))
    ours, serial = (time.process_time() - start) / count, (time.perf_counter() - wall) / count

    start = time.process_time()
    plain_count = len(plain_search(blocks[0][:plain_scenes]))
    plain = (time.process_time() - start) / plain_count

    workers = cores()
    wall = time.perf_counter()
    parallel_count = sum(in_order(_count, blocks * workers, workers))
    parallel = (time.perf_counter() - wall) / parallel_count

    one = case("CLEVR6, one core, against a plain search", 10_000 * ours, 10_000 * plain)
    one |= {"questions_per_cpu_second": 1 / ours, "questions_per_image": count / scenes}
    every = case(f"CLEVR6, {workers} workers against one", 10_000 * parallel, 10_000 * serial)
    return [one | scale.memory(_generate_and_store, 10 * scenes), every]


def _generate_and_store(scenes: int) -> None:
    """At two questions a scene, which keeps 100,000 scenes within a minute."""
    settings = QuestionSettings(per_image=2)
    fitted, names = templates(CLEVR6, settings), answers(CLEVR6)
    reported, ids = categories(fitted), [template.id for template in fitted]
    with (
        TemporaryDirectory() as folder,
        QuestionWriter(Path(folder, "questions.h5"), names, reported, ids) as writer,
    ):
        for first in range(0, scenes, BLOCK):
            made = generate(random_scenes(CLEVR6, min(scenes, BLOCK), first), settings, str(first))
            writer.append(
                "train",
                [first + question.scene for question in made],
                [question.text for question in made],
                [names.index(question.answer) for question in made],
                [reported.index(fitted[question.template].category) for question in made],
                [question.template for question in made],
                [question.program for question in made],
            )


def _count(scenes: Scenes) -> int:
    return len(generate(scenes, SETTINGS, "benchmark"))


def random_scenes(vocabulary: Vocabulary, count: int, seed: int, fewest: int = 3) -> Scenes:
    """Objects at uniform places on CLEVR's table. Relations come in opposite pairs, one an axis."""
    rng, most = np.random.default_rng(seed), vocabulary.max_objects
    counts = rng.integers(fewest, most + 1, count, np.uint8)
    real = np.arange(most) < counts[:, None]
    sizes = [len(values) for values in vocabulary.attributes.values()]
    codes = rng.integers(0, sizes, (count, most, len(sizes)), np.uint8) * real[..., None]
    places = rng.uniform(-3, 3, (count, len(vocabulary.relations), most))
    places[:, 1::2] = -places[:, :-1:2]
    apart = places[..., None, :] - places[..., None] > 0.2
    return Scenes(vocabulary, counts, codes, apart & real[:, None, None] & real[:, None, :, None])


def plain_search(scenes: Scenes) -> list[tuple[str, str, str]]:
    """Text, program and answer: fill a template at random, run it, and keep it if it is valid.

    It balances answers and wants referents unique, but skips the engine's checks for degenerate
    questions, so its job is the easier one.
    """
    rng = random.Random(0)
    bits = Bits(scenes.vocabulary, SETTINGS.max_attributes)
    compiler, executor = Compiler(bits), Executor(bits)
    wording = Wording(scenes.vocabulary, bits, rng.random)
    tallies = {template: Tally() for template in templates(scenes.vocabulary, SETTINGS)}
    questions: list[tuple[str, str, str]] = []
    for table in tables(scenes, bits):
        asked: set[str] = set()
        for template in rng.sample(list(tallies), len(tallies)):
            if len(asked) == SETTINGS.per_image:
                break
            for _ in range(PLAIN_ATTEMPTS):
                groups = tuple(
                    _fill(template, links, table, bits, rng) for links in template.operands
                )
                program = compiler.program(template, compiler.operands(template, groups))
                steps = [
                    Node(n["function"], n["inputs"], n["value_inputs"]) for n in nodes(program)
                ]
                answer = executor.answer(steps, table)
                if (
                    answer
                    and program not in asked
                    and tallies[template].rarest([answer], rng.random)
                ):
                    tallies[template].add(answer)
                    asked.add(program)
                    questions.append((wording.text(template, groups), program, answer))
                    break
    return questions


def _fill(template: Template, links: Links, table: Table, bits: Bits, rng: random.Random) -> Group:
    """Some attributes of some object, and for each link a relation and a referent likewise."""
    banned = bits.attribute[template.asked] | bits.attribute[template.shared]
    description = rng.choice(table.objects) & rng.choice(bits.patterns) & ~banned
    drawn = tuple(
        (
            None if links[0] == "same" else rng.choice(list(table.related)),
            _fill(template, links[1:], table, bits, rng),
        )
        for _ in range(bool(links) + links.count("both"))
    )
    matches = table.matches[description]
    return Group(matches, matches, description, Region(0, 0, (0, 0), drawn))
