"""Which model reads a data set's questions."""

import re
from pathlib import Path

from objlens.config.backbones import Backbone
from objlens.config.own_data import OwnQuestions
from objlens.config.study import Study
from objlens.datasets.own.question_rows import read_rows
from objlens.engine import memo
from objlens.tasks.shared import datasets

MULTILINGUAL = Backbone(
    source="hf:FacebookAI/xlm-roberta-base", revision="e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"
)
# The Latin letters beyond ASCII that T5 has, from German, French and Romanian.
T5_LETTERS = frozenset("ªºÉÎÜßàáâäçèéêîóôöùûüăşţșț")
# The share of questions that may hold another letter, such as in a name.
TOLERATED = 0.1


def text_model(study: Study, dataset: str, name: str) -> tuple[str, Backbone]:
    """That entry of `text_models` with its name, unless it is a T5 that lacks their letters."""
    model, entry = study.text_models[name], datasets.source(study, dataset)[1]
    is_t5 = re.search(r"(?<![a-z])t5", model.source.lower()) and model.weights != "random"
    if is_t5 and isinstance(entry, OwnQuestions):
        datasets.own_questions(dataset, entry)  # which names a missing file
        path = Path(entry.path).expanduser()
        share = memo.remembered(f"letters-{path.stem}", [path.read_bytes()], lambda: _foreign(path))
        if share > TOLERATED:
            return "xlm-roberta-base", MULTILINGUAL
    return name, model


def _foreign(path: Path) -> float:
    letters = [set(filter(str.isalpha, row.question)) - T5_LETTERS for row in read_rows(path)]
    return sum(not "".join(each).isascii() for each in letters) / len(letters)
