import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from typing import get_args

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from questions import plain

from objlens.benchmarks.questions import CLEVR6, plain_search, random_scenes
from objlens.config.errors import InputError
from objlens.config.questions import Family, QuestionSettings
from objlens.datasets.scenes import Vocabulary
from objlens.datasets.synthetic.clevr_json import SceneFile
from objlens.questions.generate import generate
from objlens.questions.program import nodes
from objlens.questions.templates import answers, categories, templates
from objlens.questions.wording import article, plural

DEFAULTS = QuestionSettings(balance="templates")
COLORS = ("red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "gray")
VOCABULARIES = {
    "clevr6": CLEVR6,
    "clevrtex": Vocabulary(
        {"shape": ("cube", "cylinder", "sphere", "monkey"), "size": ("small", "medium", "large")},
        CLEVR6.relations,
        10,
    ),
    "sprites": Vocabulary(
        {"shape": ("square", "ellipse", "heart"), "size": ("small", "large"), "color": COLORS},
        ("left", "right", "above", "below"),
        5,
    ),
}
PAPER_COLUMNS = (
    *("Exist", "Count", "Less", "Greater", "Equal"),
    *("Compare Shape", "Compare Color", "Compare Material", "Compare Size"),
    *("Query Shape", "Query Color", "Query Material", "Query Size"),
)


@cache
def sample(name):
    scenes = random_scenes(VOCABULARIES[name], 120, seed=1, fewest=2 if name == "sprites" else 3)
    return scenes, generate(scenes, DEFAULTS, "test")


def verify(questions, scenes, vocabulary):
    """Each answer is right, each text states its program, and each question is fair and new."""
    assert len({(q.scene, q.text) for q in questions}) == len(questions)
    assert len({(q.scene, q.program) for q in questions}) == len(questions)
    for question in questions:
        scene, program = scenes[question.scene], plain.tree(nodes(question.program))
        assert plain.answer(program, scene) == question.answer, question
        assert question.answer in answers(vocabulary)
        assert not plain.faults(program, scene), question
        stated, others = plain.read(question.text, vocabulary.attributes)
        assert stated == program, question
        # "Other" stands exactly where the referent itself would fit the description.
        for parent in plain.walk(program):
            for side in () if parent[0].startswith("filter_") else parent[2:]:
                if (link := plain.source(side))[0].startswith("same_"):
                    fits = plain.run(link[2], scene) in plain.run(plain.without(side, link), scene)
                    assert fits == (side in others), question
        assert not re.search(r"\ba [aeiou]|\ban [^aeiou]|  |[{}]", question.text), question


def assert_balanced(questions, fitted):
    by_category = defaultdict(Counter)
    for question in questions:
        by_category[fitted[question.template].category][question.answer] += 1
    assert set(by_category) == set(categories(fitted))
    for category, counts in by_category.items():
        if category != "Count" and not category.startswith("Query"):
            assert set(counts) == {"yes", "no"}
            assert 0.45 <= counts["yes"] / counts.total() <= 0.55, category
        else:
            assert max(counts.values()) / counts.total() <= (0.4 if len(counts) > 2 else 0.55)


@pytest.mark.workflow
@pytest.mark.parametrize("name", VOCABULARIES)
def test_questions_pass_the_plain_executor_and_say_what_they_do(name):
    scenes, questions = sample(name)
    verify(questions[:2500], plain.as_json(scenes), scenes.vocabulary)


@pytest.mark.parametrize("name", VOCABULARIES)
def test_every_family_and_category_appears_with_balanced_answers(name):
    scenes, questions = sample(name)
    fitted = templates(scenes.vocabulary, DEFAULTS)
    assert {fitted[q.template].family for q in questions} == set(get_args(Family))
    assert_balanced(questions, fitted)
    assert max(Counter(q.scene for q in questions).values()) == 50
    assert len(questions) >= 45 * len(scenes)


@pytest.mark.workflow
def test_real_clevr6_scenes(real_data, tmp_path):
    source = real_data / "clevr/CLEVR_v1.0/scenes/CLEVR_train_scenes.json"
    small = [s for s in json.loads(source.read_text())["scenes"] if len(s["objects"]) <= 6][:100]
    (tmp_path / "scenes.json").write_text(json.dumps({"scenes": small}))
    ((_, scenes),) = SceneFile(tmp_path / "scenes.json").blocks(100)
    questions = generate(scenes, DEFAULTS, "test")
    verify(questions, small, scenes.vocabulary)
    fitted = templates(scenes.vocabulary, DEFAULTS)
    assert categories(fitted) == PAPER_COLUMNS
    assert_balanced(questions, fitted)
    assert len(questions) >= 45 * len(small)
    assert set(answers(scenes.vocabulary)) == set(answers(CLEVR6))


@settings(max_examples=40, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    sizes=st.dictionaries(st.sampled_from(plain.ATTRIBUTES), st.integers(1, 4), min_size=1),
    relations=st.integers(0, 4),
    most=st.integers(1, 12),
    seed=st.integers(0, 1000),
    max_hops=st.integers(0, 3),
    max_attributes=st.integers(1, 4),
)
def test_any_vocabulary_and_any_limits(sizes, relations, most, seed, max_hops, max_attributes):
    attributes = {name: CLEVR6.attributes[name][:size] for name, size in sizes.items()}
    vocabulary = Vocabulary(attributes, CLEVR6.relations[:relations], most)
    scenes = random_scenes(vocabulary, 3, seed, fewest=0)
    limits = QuestionSettings(seed=seed, max_hops=max_hops, max_attributes=max_attributes)
    questions = generate(scenes, limits, "test")
    assert questions
    verify(questions, plain.as_json(scenes), vocabulary)
    for question in questions:
        steps = list(plain.walk(plain.tree(nodes(question.program))))
        assert sum(map(plain.is_link, steps)) <= max_hops
        assert max(len(plain.words(step)) for step in steps) <= max_attributes


def test_answer_sets_and_categories_are_the_papers():
    assert [len(answers(each)) for each in VOCABULARIES.values()] == [24, 20, 22]
    found = [categories(templates(each, DEFAULTS)) for each in VOCABULARIES.values()]
    assert found[0] == PAPER_COLUMNS
    assert [len(each) for each in found] == [13, 9, 11]


def test_every_yes_no_template_gives_both_answers_equally():
    _, questions = sample("clevr6")
    fitted, counts = templates(CLEVR6, DEFAULTS), defaultdict(Counter)
    for question in questions:
        counts[fitted[question.template].id][question.answer] += 1
    for template in fitted:
        if template.ask not in ("count", "union", "query"):
            yes, no = counts[template.id]["yes"], counts[template.id]["no"]
            assert min(yes, no) > 0 and abs(yes - no) <= 1, template.id


def test_the_length_of_a_description_does_not_hint_at_existence():
    limits = QuestionSettings(families=("zero_hop",), per_image=20)
    by_length = defaultdict(Counter)
    for question in generate(random_scenes(CLEVR6, 400, 0), limits, "test"):
        if question.program.endswith("exist"):
            by_length[question.program.count("filter_")][question.answer] += 1
    for length in (1, 2, 3, 4):
        assert 0.4 < by_length[length]["yes"] / by_length[length].total() < 0.6


def test_simple_questions_still_cover_every_category():
    vocabulary, limits = VOCABULARIES["sprites"], QuestionSettings(max_hops=0, max_attributes=2)
    fitted = templates(vocabulary, limits)
    assert categories(fitted) == categories(templates(vocabulary, DEFAULTS))
    assert_balanced(generate(random_scenes(vocabulary, 100, 0, 2), limits, "test"), fitted)


def test_template_ids_do_not_depend_on_settings_or_vocabulary():
    every = {template.id: template for template in templates(CLEVR6, DEFAULTS)}
    assert len(every) == len(templates(CLEVR6, DEFAULTS))
    assert every["same_attribute.query/shape/color"].category == "Query Shape"
    fewer = templates(VOCABULARIES["sprites"], QuestionSettings(families=("or", "one_hop")))
    assert all(every[template.id] == template for template in fewer)
    _, questions = sample("clevr6")
    for question in questions:
        template = list(every.values())[question.template]
        assert len(re.findall("relate=|same_", question.program)) == template.hops


def test_seeds_and_prefixes():
    scenes, questions = sample("clevr6")
    first = [question for question in questions if question.scene < 5]
    assert generate(scenes[:5], DEFAULTS, "test") == first
    assert generate(scenes[:5], replace(DEFAULTS, seed=1), "test") != first
    assert generate(scenes[:5], DEFAULTS, "another block") != first


def row_of(*objects):
    """A scene of (color, shape) objects that stand in a row, from left to right."""
    vocabulary = Vocabulary(
        {"color": ("red", "blue", "green"), "shape": ("cube", "sphere")}, ("left", "right"), 4
    )
    scenes = random_scenes(vocabulary, 30, 0, fewest=4)
    for i, (color, shape) in enumerate(objects):
        scenes.attributes[:, i] = vocabulary.attributes["color"].index(color), shape == "sphere"
        scenes.relations[:, :, i] = [[j < i for j in range(4)], [j > i for j in range(4)]]
    return scenes


def test_a_relation_that_adds_nothing_is_never_used():
    scenes = row_of(("red", "cube"), ("green", "sphere"), ("blue", "cube"), ("blue", "cube"))
    limits = QuestionSettings(families=("one_hop",), per_image=1000)
    programs = {question.program for question in generate(scenes, limits, "test")}
    sphere = "scene filter_shape=sphere unique"
    assert any(re.match(f"{sphere} relate=left .*query_color", program) for program in programs)
    assert f"{sphere} relate=right filter_shape=cube count" in programs
    # The only red object is on the left, and all blue ones are on the right.
    for useless in ("relate=left filter_color=red count", "relate=right filter_color=blue count"):
        assert f"{sphere} {useless}" not in programs
        program = plain.tree(nodes(f"{sphere} {useless}"))
        assert plain.faults(program, plain.as_json(scenes)[0]) == {"a link adds nothing"}


def test_a_relation_that_leaves_the_asked_value_certain_is_never_used():
    scenes = row_of(("blue", "cube"), ("green", "sphere"), ("blue", "cube"), ("blue", "cube"))
    limits = QuestionSettings(families=("one_hop",), per_image=1000)
    programs = [question.program for question in generate(scenes, limits, "test")]
    assert programs
    assert not [program for program in programs if program.endswith("query_color")]


def test_unknown_names_are_spoken_and_no_word_has_two_meanings():
    shapes = ("sphere", "ball", "torus", "ice_cream cone")
    vocabulary = Vocabulary({"shape": shapes, "color": ("ivory", "dark red")}, ("next_to",), 5)
    scenes = random_scenes(vocabulary, 20, 0)
    questions, listed = generate(scenes, DEFAULTS, "test"), plain.as_json(scenes)
    for question in questions:
        program = plain.tree(nodes(question.program))
        assert plain.answer(program, listed[question.scene]) == question.answer
        assert question.text.count("ball") == question.program.count("=ball")
    text = " ".join(question.text for question in questions)
    assert all(said in text for said in ("toruses", "an ivory", "an ice cream cone", "next to the"))


def test_english_endings():
    assert [plural(n) for n in ("box", "berry", "toy")] == ["boxes", "berries", "toys"]
    assert [article(n) for n in ("oval", "uniform cube", "hourglass")] == ["an", "a", "an"]


def test_a_name_in_two_attributes_is_refused():
    vocabulary = Vocabulary({"color": ("gold", "red"), "material": ("gold", "wood")}, (), 3)
    with pytest.raises(InputError, match="'gold' names both a color and a material"):
        generate(random_scenes(vocabulary, 1, 0), DEFAULTS, "test")


def test_settings_that_leave_no_template_are_refused():
    with pytest.raises(InputError, match="raise max_hops"):
        templates(CLEVR6, QuestionSettings(families=("two_hop",), max_hops=1))


def test_the_benchmarks_plain_search_asks_right_questions():
    scenes = random_scenes(CLEVR6, 1, 0, fewest=6)
    found = plain_search(scenes)
    assert len(found) == 50
    for text, program, answer in found:
        tree = plain.tree(nodes(program))
        assert plain.answer(tree, plain.as_json(scenes)[0]) == answer
        assert plain.read(text, CLEVR6.attributes)[0] == tree
