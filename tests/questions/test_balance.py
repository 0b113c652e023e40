"""What can be guessed from a question's words under each balance."""

import re
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from objlens.benchmarks.questions import CLEVR6, random_scenes
from objlens.config.questions import QuestionSettings
from objlens.questions.generate import BLOCK, generate
from objlens.questions.templates import templates

COMPARE = ("compare_attribute",)


@cache
def asked(blocks, **given):
    """Each category's questions."""
    settings, found = QuestionSettings(**given), defaultdict(list)
    fitted = templates(CLEVR6, settings)
    for block in range(blocks):
        for question in generate(random_scenes(CLEVR6, BLOCK, block), settings, str(block)):
            found[fitted[question.template].category].append(question)
    return found


def guessed(questions, words=lambda question: question.text):
    """A bag of words' accuracy on the last two thirds, and how many questions those are."""
    counts = CountVectorizer().fit_transform(map(words, questions))
    yes, first = np.array([each.answer == "yes" for each in questions]), len(questions) // 3
    model = LogisticRegression(max_iter=300).fit(counts[:first], yes[:first])
    return 100 * model.score(counts[first:], yes[first:]), len(yes) - first


@pytest.mark.workflow
def test_a_bag_of_words_is_at_chance_on_every_compare_category():
    found = asked(14, families=COMPARE, balance="words")
    assert len(found) == 4
    for questions in found.values():
        accuracy, count = guessed(questions)
        assert count >= 10_000 and abs(accuracy - 50) < 1.5


@pytest.mark.workflow
def test_a_repeated_description_hints_at_no_unless_words_are_balanced():
    def is_repeated(question):
        operands = re.split(r" query_\w+", question.program)[:2]
        a, b = ({*re.findall(r"filter\S+", each.rpartition("relate")[2])} for each in operands)
        return a <= b or b <= a

    def rule(found):
        """How often that rule is right, on the questions that have a relation."""
        linked = [each for some in found.values() for each in some if "relate" in each.program]
        return 100 * np.mean([is_repeated(each) == (each.answer == "no") for each in linked])

    assert rule(asked(2, families=COMPARE, balance="templates")) > 54
    assert abs(rule(asked(14, families=COMPARE, balance="words")) - 50) < 1


def sides(question):
    """The program's steps, each marked with the operand that it belongs to."""
    operands = enumerate(re.sub("=", "_", question.program).split(" count "))
    return " ".join(f"{step}_{side}" for side, steps in operands for step in steps.split())


@pytest.mark.workflow
def test_the_words_do_not_give_counts_away():
    found = asked(2, families=("zero_hop", "compare_integer"), balance="words")
    for category in ("Exist", "Less", "Greater"):
        assert 46 < guessed(found[category], sides)[0] < 54
