"""Store the two values that each training question compares.

`values` is (training questions, 2): codes of answers, or -1 where a question compares nothing.
"""

from pathlib import Path

import numpy as np

from objlens.config.progress import progress
from objlens.datasets.questionset import QuestionSet
from objlens.datasets.sceneset import SceneSet
from objlens.datasets.synthetic.clevr_json import Node
from objlens.questions.execute import Executor
from objlens.questions.program import arity, nodes
from objlens.questions.table import Bits, tables
from objlens.store import hdf5

BLOCK = 16_384  # questions


def run(out: Path, *, questions: Path, images: Path) -> None:
    asked, scenes = QuestionSet(questions), SceneSet(images)
    bits = Bits(scenes.vocabulary, max_attributes=1)
    executor, total = Executor(bits), asked.splits["train"].stop
    codes = {answer: code for code, answer in enumerate(asked.answers)}
    with hdf5.create(out, "operands") as file:
        stored = hdf5.reserve(file, "values", (total, 2), "int16")
        for start in progress("compared values", range(0, total, BLOCK), unit="block"):
            stop = min(start + BLOCK, total)
            rows, values = asked.image[start:stop], np.full((stop - start, 2), -1, np.int16)
            shown = list(tables(scenes.scenes(rows[0], rows[-1] + 1), bits))
            for place, program in enumerate(asked.programs(start, stop)):
                if arity(program.rpartition(" ")[2]) == 2:
                    steps = [
                        Node(step["function"], step["inputs"], step["value_inputs"])
                        for step in nodes(program)
                    ]
                    table = shown[rows[place] - rows[0]]
                    found = executor.compared(steps, table)
                    values[place] = [codes.get(value, -1) for value in found]
            stored[start:stop] = values
