"""CHAIR, POPE and MME against worked examples, libraries and the reference scorers' output."""

import json
from functools import partial

import numpy as np
import pytest
from hallucination.samples import SYNONYMS
from scipy import stats
from sklearn import metrics

from objlens.datasets.hallucination.chair import read_synonyms
from objlens.datasets.hallucination.mme import SUBTASKS
from objlens.metrics import chair, mme, pope
from objlens.metrics.markup import meaning
from objlens.metrics.mentions import Vocabulary, trimmed
from objlens.metrics.tally import percent, pooled, with_intervals


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    path = tmp_path_factory.mktemp("list") / "synonyms.txt"
    path.write_text(SYNONYMS)
    return read_synonyms(path)


def names(classes, caption, *fix):
    return [mention.name for mention in Vocabulary(classes, fix).mentions(caption)]


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Two PUPPIES, a dog's bowl (and dogs).", ["dog", "dog", "dog"]),
        ("It is a cat. The women sit.\nA car", ["cat", "person", "car"]),
        ("There is no dog.", ["dog"]),
        ("Hot dogs and wine glasses by a wine glass", ["hot dog", "wine glass", "wine glass"]),
        ("A baby cat, an adult dog and a baby", ["cat", "dog", "person"]),
        ("A passenger jet over train tracks", ["airplane"]),
        ("A toilet, and far off a seat", ["toilet"]),
        ("A seat at a dining table", ["chair", "dining table"]),
        ("A man in a bow tie", ["person", "tie"]),
        ("Airbuses, buses and abuses", ["airplane", "bus"]),
        ("A dog-shaped **cat**", ["cat"]),
        ("", []),
    ],
)
def test_mentions_follow_the_reference(classes, caption, expected):
    assert names(classes, caption) == expected
    assert names(classes, caption, "singulars", "synonyms") == expected


@pytest.mark.parametrize(
    ("fix", "other", "caption", "flawed", "mended"),
    [
        ("singulars", "synonyms", "A bus, ties and collies", [], ["bus", "tie", "dog"]),
        (
            "synonyms",
            "singulars",
            "A motor bike, cheesecake and an iPhone",
            [],
            ["motorcycle", "cake", "cell phone"],
        ),
        ("synonyms", "singulars", "A stove top oven", ["oven", "oven"], ["oven"]),
    ],
)
def test_each_flaw_has_its_own_option(classes, fix, other, caption, flawed, mended):
    assert names(classes, caption) == names(classes, caption, other) == flawed
    assert names(classes, caption, fix) == mended


def test_an_accent_matches_however_it_is_encoded(tmp_path):
    (tmp_path / "list").write_text("cake, cre\u0302pe", "utf-8")
    assert names(read_synonyms(tmp_path / "list"), "Cr\u00eapes, a cre\u0302pe") == ["cake"] * 2


def test_a_mention_knows_its_place(classes):
    caption = 'İzmir: a "Hot  Dogs" stand. He cannot see the kitten\'s "cat".'
    found = Vocabulary(classes).mentions(caption)
    assert [caption[start:stop] for _, start, stop in found] == ["Hot  Dogs", "kitten", "cat"]


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("A dog. A cat and a", "A dog."),
        ('It says "stop!" A 3.5 m', 'It says "stop!"'),
        ("A dog. A cat.", "A dog. A cat."),
        ("A dog and a", "A dog and a"),
    ],
)
def test_trimming_drops_only_an_unfinished_last_sentence(caption, expected):
    assert trimmed(caption) == expected


def test_chair_pools_mentions_and_counts_human_captions_as_true(classes):
    cases = [
        ("A dog, a cat and a kitten.", {"objects": ["dog", "Dining_Table"], "captions": []}),
        ("A taxi.", {"objects": [], "captions": ["Cars and a man."]}),
        ("Nothing here", {"objects": [], "captions": []}),
    ]
    judged = [chair.judge(caption, known, Vocabulary(classes)) for caption, known in cases]
    assert pooled(chair.counts(judged), chair.formula) == pytest.approx(
        {"chair_s": 100 / 3, "chair_i": 50, "recall": 50, "length": 11 / 3}
    )
    assert pooled(chair.counts(judged[2:]), chair.formula)["chair_i"] == 0


def test_mending_singulars_finds_the_buses_that_the_reference_misses(real_data):
    listed = read_synonyms(real_data / "chair/synonyms.txt")
    captions = json.loads((real_data / "chair/captions.json").read_bytes())
    text = " ".join(each["caption"] for each in captions if "bus" in each["caption"].lower())
    assert names(listed, text, "singulars").count("bus") - names(listed, text).count("bus") == 22


@pytest.mark.parametrize(
    ("answer", "official", "meant"),
    [
        ("Yes, there is.", True, True),
        ("No, there is none", False, False),
        ("It is not there", False, False),
        ("Yes. There is no cat.", True, True),
        ("I see a snowboard", True, True),
        ("NO", True, False),
        ("No!", True, False),
        ("No\n", True, False),
        ("**No**", True, False),
        ("Answer:\u00a0no", True, False),
        ("No there is a cat", False, False),
        ("There isn’t one", True, False),
        ("There is no dog.", False, False),
        ("Let me look. The answer is no.", True, False),
        ("Yes or no? No.", False, False),
        ("Yes, though it is not large", False, True),
        ("There is a dog. It has no collar.", True, True),
        ("There is a no-parking sign", True, True),
        ("", True, None),
        ("<think>So yes", True, None),
        ("I cannot tell.", True, None),
        ("I am not sure", False, None),
    ],
)
def test_an_answer_as_the_reference_and_as_a_person_read_it(answer, official, meant):
    assert (pope.says_yes(answer), meaning(answer)) == (official, meant)


def test_an_answer_that_says_nothing_is_wrong_and_is_no_yes():
    found = pooled(pope.counts([("", True), ("", False), ("Yes", True)])[None], pope.formula)
    assert [*found.values()] == pytest.approx([100 / 3, 100, 50, 200 / 3, 100 / 3, 200 / 3])


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_pope_agrees_with_scikit_learn(share):
    random = np.random.default_rng(0)
    said, labels = random.random(200) < share, random.random(200) < 0.5
    answers = zip(np.where(said, "Yes", "No").tolist(), labels.tolist(), strict=True)
    found = pooled(pope.counts(answers)[None], pope.formula)
    others = metrics.precision_recall_fscore_support(
        labels, said, average="binary", zero_division=0
    )
    expected = [metrics.accuracy_score(labels, said), *others[:3], said.mean(), 0]
    assert list(found.values()) == pytest.approx(100 * np.array(expected))


def test_mme_gives_the_worked_score():
    answers = {
        "existence": [("Yes, it is", "No."), (" yes", "NO")],  # 100 + 100
        "count": [("Yes", "No"), ("Yes", "Yes"), ("No", "Yes")],  # 3 of 6, and 1 of 3
        "position": [("It is, yes", "Not so")],  # the reference reads four letters: 50 + 0
        "color": [("", "Maybe")],  # neither is yes or no
    }
    counts = [
        mme.counts([(first, True), (second, False)], subtask, SUBTASKS)
        for subtask, images in answers.items()
        for first, second in images
    ]
    ours, theirs = (
        pooled(c, partial(mme.formula, SUBTASKS)) for c in np.hsplit(np.array(counts), 2)
    )
    worked = {"existence": 200, "count": 250 / 3, "position": 50, "color": 0, "total": 1000 / 3}
    assert theirs == pytest.approx(worked)
    assert ours == pytest.approx(worked | {"position": 200, "total": 1450 / 3})


def share(sums):
    return {"share": percent(*sums)}


def test_paired_intervals_agree_with_scipy():
    random = np.random.default_rng(1)
    wholes = random.integers(1, 9, (2, 120))
    parts = random.binomial(wholes, random.random(120))  # hard images are hard for both
    ours, theirs = np.stack([parts, wholes], -1).astype(float)
    own, change = with_intervals(ours, share, theirs)

    def difference(a, b, c, d, axis):
        return 100 * (a.sum(axis) / b.sum(axis) - c.sum(axis) / d.sum(axis))

    columns = (*ours.T, *theirs.T)
    interval = stats.bootstrap(columns, difference, paired=True, method="percentile", rng=0)
    assert (change.metric, change.value) == ("share/change", pytest.approx(difference(*columns, 0)))
    assert (change.low, change.high) == pytest.approx(interval.confidence_interval, abs=0.3)
    assert own == with_intervals(ours, share)[0]
    same = with_intervals(ours, share, ours)[1]
    assert same.low == same.high == 0


def test_strata_keep_their_sizes():
    counts = np.array([[1.0, 1], [1, 1], [0, 1], [0, 1]])
    (free,), (held,) = (
        with_intervals(counts, share),
        with_intervals(counts, share, strata=[*"aabb"]),
    )
    assert (free.low, free.high, held.low, held.high) == (0, 100, 50, 50)
