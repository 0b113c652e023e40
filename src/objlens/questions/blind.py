"""The best answers that can be given without the image or the words: each family's commonest."""

import numpy as np
from numpy.typing import NDArray

from objlens.datasets.questionset import QuestionSet


def family_answers(asked: QuestionSet) -> NDArray[np.int16]:
    """For each test question, the commonest training answer of its family.

    A generated question's family is its template. Any other question's is its category.
    """
    train, test = (slice(asked.splits[s].start, asked.splits[s].stop) for s in ("train", "test"))
    family = asked.template if asked.templates else asked.category
    counts = np.zeros((len(asked.templates or asked.categories), len(asked.answers)), np.int64)
    np.add.at(counts, (family[train], asked.answer[train]), 1)
    # A family that training never saw gets the commonest answer of all.
    commonest = np.where(counts.any(axis=1), counts.argmax(axis=1), counts.sum(axis=0).argmax())
    return commonest[family[test]].astype(np.int16)
