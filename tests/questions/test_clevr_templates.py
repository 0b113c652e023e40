"""CLEVR's templates in our engine, against the questions of CLEVR's own generator."""

import gzip
import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from random import Random
from threading import Thread

import numpy as np
import pytest
from questions import plain
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from objlens.benchmarks.questions import CLEVR6, random_scenes
from objlens.config.questions import QuestionSettings
from objlens.datasets.scenes import Vocabulary
from objlens.datasets.synthetic.clevr_json import SceneFile
from objlens.questions import clevr, clevr_templates
from objlens.questions.clevr_wording import ClevrWording
from objlens.questions.generate import generate
from objlens.questions.program import Compiler
from objlens.questions.table import Bits, Group, Region
from objlens.questions.templates import templates
from objlens.tasks.shared import official
from objlens.tasks.shared.steps.download import obtain
from objlens.tasks.vqa.published_accuracy import published

SETTINGS = QuestionSettings(templates="clevr")
CLEVRTEX = Vocabulary(
    {"size": ("small", "medium", "large"), "shape": ("cube", "sphere", "cylinder", "monkey")},
    CLEVR6.relations,
    max_objects=10,
)
SPRITES = Vocabulary(
    {
        "size": ("small", "large"),
        "color": (*CLEVR6.attributes["color"], "white"),
        "shape": ("square", "ellipse", "heart"),
    },
    ("left", "right", "above", "below"),
    max_objects=5,
)


@pytest.fixture(scope="module")
def library(real_data):
    return clevr_templates.read(real_data / "clevr/question_generation")


@pytest.fixture(scope="module")
def theirs(real_data):
    with gzip.open(real_data / "clevr/clevr6_questions.json.gz") as file:
        return json.load(file)["questions"]


@pytest.fixture(scope="module")
def scenes(real_data):
    listed = json.loads((real_data / "clevr/CLEVR_v1.0/scenes/CLEVR_train_scenes.json").read_text())
    return [scene for scene in listed["scenes"] if len(scene["objects"]) <= 6][:250]


@pytest.fixture(scope="module")
def ours(library, scenes, tmp_path_factory):
    file = tmp_path_factory.mktemp("clevr6") / "scenes.json"
    file.write_text(json.dumps({"scenes": scenes}))
    return [json.loads(each) for each in clevr.records(SceneFile(file), SETTINGS, 1, library)]


def by_category(questions):
    names = {"less_than": "Less", "greater_than": "Greater", "equal_integer": "Equal"}
    found = defaultdict(list)
    for question in questions:
        last = plain.tree(question["program"])[0]
        found[names.get(last) or last.replace("equal", "compare").replace("_", " ").title()].append(
            question
        )
    return found


def functions(question):
    return [node[0] for node in plain.walk(plain.tree(question["program"]))]


def measures(questions):
    """For each question: is its answer the commonest; its filters; its words; is it guessed."""
    answers = np.array([str(question["answer"]) for question in questions])
    texts = [question["question"] for question in questions]
    pairs = CountVectorizer(ngram_range=(1, 2)).fit_transform(texts)
    guessed = cross_val_predict(LogisticRegression(max_iter=30), pairs, answers, cv=2)
    return {
        "commonest": answers == Counter(answers).most_common(1)[0][0],
        "filters": np.array([str(functions(each)).count("filter") for each in questions]),
        "words": np.array([len(text.split()) for text in texts]),
        "blind": guessed == answers,
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_each_category_is_as_the_generator_makes_it(ours, theirs):
    assert {each["image_index"] for each in ours} == {each["image_index"] for each in theirs}
    mine, reference = by_category(ours), by_category(theirs)
    assert set(mine) == set(reference) and len(mine) == 13
    for category, asked in mine.items():
        assert abs(len(asked) / len(ours) - len(reference[category]) / len(theirs)) < 0.005
        a, b = measures(asked), measures(reference[category])
        for name in a:
            error = np.sqrt(a[name].var() / len(a[name]) + b[name].var() / len(b[name]))
            assert abs(a[name].mean() - b[name].mean()) < 3.3 * error, (category, name)


def test_every_answer_is_right(ours, scenes):
    by_index = {scene["image_index"]: scene for scene in scenes}
    for question in ours:
        scene = by_index[question["image_index"]]
        assert plain.answer(plain.tree(question["program"]), scene) == question["answer"]


def filled(node, bits):
    """The group that a run of filters describes."""
    start = plain.source(node)
    links = filter(plain.is_link, start[2:] if start[0] == "intersect" else [start])
    referents = tuple((link[1], filled(link[2][2], bits)) for link in links)
    words = sum(bits.bit[name.removeprefix("filter_"), value] for name, value in plain.words(node))
    return Group(0, 0, words, Region(0, 0, (0, 0), referents))


def operands(node):
    if node[0] == "count" and (union := plain.source(node[2]))[0] == "union":
        return [*union[2:], *[node[2]] * (union is not node[2])]
    if node[0] in ("count", "exist", "unique"):
        return [node[2]]
    return [each for inner in node[2:] for each in operands(inner)]


def test_the_generators_own_choices_give_its_programs_and_its_words(library, theirs):
    def canonical(text):
        """Without what the generator leaves to chance: synonyms, and words in brackets."""
        words = (word.removesuffix("s") for word in re.findall(r"\w+", text))
        idle = ("that", "i", "are", "either", "both", "made", "of", "material", "to", "on", "the")
        return [plain.SYNONYMS.get(word, word) for word in words if word not in (*idle, "side")]

    bits = Bits(CLEVR6, 4)
    compiler, wording = (
        Compiler(bits),
        ClevrWording(CLEVR6, bits, Random(0).random, library.synonyms),
    )
    by_name = {template.id.partition(".")[2]: template for template in library.templates}
    for question in theirs[::3]:
        file, program = question["template_filename"], plain.tree(question["program"])
        template = by_name[f"{file.removesuffix('.json')}/{question['question_family_index']}"]
        groups = tuple(filled(each, bits) for each in operands(program))
        compiled = compiler.program(template, compiler.operands(template, groups))
        assert plain.tree(clevr.nodes(compiled)) == program
        texts = (
            wording.text(replace(template, phrasings=(p,)), groups) for p in template.phrasings
        )
        assert canonical(question["question"]) in map(canonical, texts), question["question"]


def worst_row(shares, table):
    rows = published(table)
    weighed = sum(rows[category] * count for category, count in shares.items()) / shares.total()
    return (weighed - rows["Overall"]).abs().max()


def test_the_mix_turns_table_7s_categories_into_its_overall(ours):
    assert (
        worst_row(Counter({name: len(each) for name, each in by_category(ours).items()}), 7) < 0.2
    )


@pytest.mark.parametrize(
    ("vocabulary", "fewest", "kept", "table"), [(CLEVRTEX, 3, 52, 8), (SPRITES, 2, 70, 12)]
)
def test_templates_about_a_missing_attribute_are_dropped(library, vocabulary, fewest, kept, table):
    scenes = random_scenes(vocabulary, 250, 0, fewest)
    fitted = templates(vocabulary, SETTINGS, library)
    made, listed = generate(scenes, SETTINGS, "0", library), plain.as_json(scenes)
    assert len(fitted) == kept
    shares = Counter(fitted[each.template].category for each in made)
    assert worst_row(shares, table) < 0.8
    for each in made:
        assert (
            plain.answer(plain.tree(clevr.nodes(each.program)), listed[each.scene]) == each.answer
        )


def test_the_other_settings_still_limit_the_questions(library):
    settings = replace(SETTINGS, families=("zero_hop", "or"), max_hops=0, max_attributes=1)
    scenes = random_scenes(CLEVR6, 30, 0)
    made, listed = generate(scenes, settings, "0", library), plain.as_json(scenes)
    assert len({each.template for each in made}) == 11
    for each in made:
        assert not re.search(r"relate|filter\S+ filter", each.program)
        assert (
            plain.answer(plain.tree(clevr.nodes(each.program)), listed[each.scene]) == each.answer
        )


def test_the_download_has_the_checksums_and_the_layout_that_are_read(
    real_data, library, tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    release = official.RELEASES[official.TEMPLATES]
    handler = partial(SimpleHTTPRequestHandler, directory=real_data / "clevr/question_generation")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        here = f"http://127.0.0.1:{server.server_port}"
        for download in release.downloads:
            remotes = tuple(
                replace(each, url=here + each.url.removeprefix(official.CLEVR_GENERATOR))
                for each in download.remotes
            )
            obtain(replace(download, remotes=remotes), tmp_path)
        server.shutdown()
    assert clevr_templates.read(tmp_path / release.root) == library
