"""HALC and Woodpecker: worked examples on a scripted model, then the papers' architectures."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from decoding.tiny import END, FAMILIES, VOCABULARY, mixed_requests, picture, tiny_model
from decoding.tiny_parts import save_part
from ruamel.yaml import YAML

from objlens.config.decoders import Dola, Halc, Regular, Woodpecker
from objlens.config.errors import InputError
from objlens.config.load import default_params, load_settings
from objlens.decoding import detector, halc, labels, scorer, woodpecker, writer
from objlens.decoding.cuts import cuts, is_denied
from objlens.decoding.decode import generate
from objlens.decoding.detector import Box, Detector
from objlens.decoding.labels import Labels
from objlens.decoding.parts import Part
from objlens.decoding.request import Reply, Request
from objlens.decoding.views import candidates, fields_of_view

SHIPPED = load_settings(default_params()).catalogue.decoders
PHOTOGRAPH, CPU = picture(0, (200, 100)), torch.device("cpu")
DOG = Box(0.1, 0.2, 0.3, 0.6)
model_of = cache(tiny_model)


def test_fields_of_view_grow_about_the_centre_and_are_clipped():
    # The box is 40 pixels square, around (40, 40).
    assert fields_of_view(DOG, Halc.scales, (200, 100)) == [
        *((28, 28, 52, 52), (20, 20, 60, 60), (8, 8, 72, 72), (0, 0, 91, 91))
    ]
    assert fields_of_view(Box(1, 1, 1, 1), [1], (200, 100)) == [(196, 96, 200, 100)]


def test_the_most_divergent_pairs_are_contrasted_both_ways():
    """The views 0 and 2 are farthest apart, then 1 and 2. With alpha 1, a pair ranks by p² / q."""
    views = torch.tensor([[0.5, 0.4, 0.05, 0.05], [0.4, 0.3, 0.2, 0.1], [0.2, 0.1, 0.3, 0.4]]).log()
    # 0 against 2 gives 1.25, 1.6, 0.008, 0.006; and 2 against 0 gives 0.08, 0.025, 1.8, 3.2.
    assert candidates(views, Halc(alpha=1, pairs=1)) == [1, 3]
    # The second pair gives those two again. The third gives 0 (0.625), and then 2 (0.8).
    assert candidates(views, Halc(alpha=1, pairs=2)) == [1, 3]
    assert candidates(views, Halc(alpha=1, pairs=3)) == [1, 3, 0, 2]
    assert candidates(views, Halc(alpha=0.05, pairs=1)) == [0, 3]


@pytest.fixture
def seen(monkeypatch):
    """The photograph holds a dog and a table. Gives a setter of the detector's fixed classes."""
    state = SimpleNamespace(labels=None, boxes={"dog": [DOG], "table": [DOG]})

    def fake(settings, image, device):
        def find(names):
            return {name: state.boxes.get(name, []) for name in names}

        return SimpleNamespace(labels=state.labels, find=find)

    for module in (halc, woodpecker):
        monkeypatch.setattr(module, "Detector", fake)
    return state


@pytest.fixture
def captioned(seen, monkeypatch):
    """HALC on a model that names a cat. A crop under 100 pixels wide says `closely` for it."""
    said = "Please describe a big dog near a big cat . </s>"

    def run(settings, closely, limit=20):
        class Scripted:
            def __init__(self, model, inputs):
                self.prompt, self.close = [], inputs["input_ids"].shape[1] < 100

            def at(self, tokens):
                word = said.split()[len(tokens)]
                logits = torch.zeros(len(VOCABULARY))
                logits[VOCABULARY[closely if word == "cat" and self.close else word]] = 5
                return SimpleNamespace(logits=logits, states=torch.zeros(2, 32))

        def similarities(texts, *_):
            return [text.count("dog") + text.count("table") - text.count("cat") for text in texts]

        model = model_of()
        monkeypatch.setattr(halc, "Reading", Scripted)
        monkeypatch.setattr(scorer, "similarities", similarities)
        monkeypatch.setattr(model, "inputs", lambda i, _: {"input_ids": torch.ones(1, i.width)})
        (reply,) = generate(model, settings, [Request(image=PHOTOGRAPH)], limit)
        return reply.text.removeprefix("Please describe "), reply.changes

    return run


@pytest.mark.parametrize("beams", [1, 3])
def test_halc_replaces_an_absent_object_and_leaves_a_present_one(captioned, beams):
    expected = "a big dog near a big table .", (("cat", "table"),)
    assert captioned(Halc(beams=beams), "table") == expected
    assert captioned(Halc(beams=beams), "cat") == ("a big dog near a big cat .", ())


def test_the_small_halc_ranks_by_what_its_detector_finds(captioned, seen):
    small = replace(SHIPPED["halc"], scales=(0.5, 2))
    with pytest.raises(InputError, match="needs a `scorer`"):
        captioned(small, "table")
    seen.labels = Labels(["dog", "cat", "table", "car"])
    assert captioned(small, "table")[1] == (("cat", "table"),)
    assert captioned(small, "region")[1] == (("cat", "region"),)  # unchecked beats absent
    assert captioned(small, "car")[1] == ()  # the draft wins a tie
    assert captioned(small, "table", limit=5) == ("a big dog", ())


def test_the_released_halc_deletes_what_no_crop_replaces(captioned, seen):
    released = replace(SHIPPED["halc-released"], skip=0, exempt=())
    assert captioned(released, "cat") == ("a big dog near a big .", (("cat", ""),))
    for kept in ({"exempt": ("cat",)}, {"skip": 1}, {"delete": False}):
        assert captioned(replace(released, **kept), "cat")[1] == ()
    assert captioned(replace(released, skip=1, always=("cat",)), "cat")[1] == (("cat", ""),)
    seen.boxes["cat"] = [DOG] * 3
    assert captioned(released, "table")[1] == (("cat", "table"),)
    seen.boxes["cat"] = [DOG] * 4
    assert captioned(released, "table")[1] == ()


@pytest.fixture
def corrected(seen, monkeypatch):
    def run(settings, text, write, **request):
        monkeypatch.setattr(woodpecker.regular, "decode", lambda *_: [Reply(text, [END], True)])
        monkeypatch.setattr(writer, "write", lambda _, source, prompt, *__: write(prompt))
        monkeypatch.setattr(writer, "answer", lambda _, __, image, ___: f"size {image.size}")
        return generate(model_of(), settings, [Request(image=PHOTOGRAPH, **request)], 9)[0]

    return run


def test_woodpeckers_five_stages_on_a_worked_example(corrected, seen):
    seen.boxes["dog"] = [DOG, Box(0.5, 0.5, 1, 0.75)]
    first, second, third = "How calm.", "A red dog lies under a table.", "A cat sleeps."
    script = {
        f"{first}\nObjects:": "none",
        f"{second}\nObjects:": "Objects: Dog, table, dog\nThat is all.",
        f"{third}\nObjects:": "cat",
        f"{second}\nObjects: dog, table\nQuestions:": "What colour is the dog? | dog\n"
        "Is the dog under the table? | dog, table\nIs the cat red? | cat\nIs it old? | table",
    }
    findings = []

    def write(prompt):
        if " \\n " in prompt:
            return "{}, for {}".format(*prompt.split(" \\n "))
        if prompt.endswith("Corrected reply:"):
            findings.extend(prompt.rpartition("Findings:\n")[2].splitlines())
            absent = [line.partition(":")[0] for line in findings if line.endswith(": none")]
            return " ".join(s for s in (first, second, third) if not any(n in s for n in absent))
        (reply,) = (reply for end, reply in script.items() if prompt.endswith(end))
        return reply

    reply = corrected(Woodpecker(), f"{first} {second}\n{third}", write)
    assert findings[:6] == [
        "dog: 2, at [0.1, 0.2, 0.3, 0.6]; [0.5, 0.5, 1, 0.75]",
        "table: 1, at [0.1, 0.2, 0.3, 0.6]",
        "cat: none",
        "dog 1: size (40, 40), for What colour is the dog?",
        "dog 2: size (100, 25), for What colour is the dog?",
        "image: size (200, 100), for Is the dog under the table?",
    ]
    assert findings[6].startswith("Request:")
    assert (reply.text, reply.changes) == (f"{first} {second}", ((third, ""),))


@pytest.mark.parametrize(
    ("draft", "verdict", "expected"),
    [
        ("A puppy sits with two cats. A cat sleeps.", "acceptable", "A puppy sits."),
        ("A dog sits with a cat.\nAn orange dog runs", "unacceptable", "An orange dog runs"),
        ("A dog, but no cat, is by a window.", "", "A dog, but no cat, is by a window."),
        ("It shows a cat, a dog, and a car.", "acceptable", "It shows a dog."),
    ],
)
def test_the_small_woodpecker_cuts_absent_objects_alone(corrected, seen, draft, verdict, expected):
    seen.labels = Labels(["dog", "cat", "car", "orange"], everyday=True)
    assert corrected(SHIPPED["woodpecker"], draft, lambda _: verdict).text == expected


def test_the_small_woodpecker_takes_back_a_false_yes(corrected, seen):
    seen.labels = Labels(["dog", "cat"])
    for name, expected in {"cat": "No, there is no cat in the image.", "dog": "Yes."}.items():
        reply = corrected(SHIPPED["woodpecker"], "Yes.", None, prompt=f"Is there a {name}?")
        assert reply.text == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("A man sits on a cat with a hat.", ["A man sits with a hat.", "A man sits."]),
        ("A cat and a man sit.", ["A man sit."]),
        ("In the background, there is a cat.", []),
        ("The man is near a cat.", []),
        ("There is a man, and a cat is behind him.", ["There is a man."]),
    ],
)
def test_cuts(sentence, expected):
    assert [*cuts(sentence, *Labels(["cat"]).mentions(sentence))] == expected


def test_a_denial_ends_with_its_clause():
    for sentence, denied in [("No cat.", True), ("It is not big and has a cat.", False)]:
        assert is_denied(sentence, *Labels(["cat"]).mentions(sentence)) == denied


def test_classes_that_coco_lists_but_never_labels_are_not_judged():
    unlearnt = YAML().load(Path(labels.__file__).with_suffix(".yaml"))["unlearnt"]
    text = "Two women by a window, with a hot dog."
    found = Labels([*unlearnt, "person", "dog", "hot dog"], everyday=True).mentions(text)
    assert [each.name for each in found] == ["person", "hot dog"]
    assert [each.name for each in Labels(["window"], everyday=True).mentions(text)] == ["window"]


@pytest.fixture(scope="module")
def part(tmp_path_factory):
    return cache(lambda name: save_part(tmp_path_factory.mktemp(name), name))


def test_grounding_dinos_boxes_go_to_their_names_and_are_filtered(part, monkeypatch):
    module, processor = detector._loaded(part("grounding_dino"), CPU)[0]
    # Its tokens are a start, "big", "dog", ".", "cat", "." and an end.
    rows = [
        (2, 0.9, [0.2, 0.4, 0.2, 0.4]),
        (1, 0.8, [0.21, 0.4, 0.2, 0.4]),  # an IoU of 0.9 with the first
        (4, 0.7, [0.9, 0.5, 0.4, 0.5]),
        (4, 0.9, [0.5, 0.5, 0.05, 0.05]),  # too small
        (4, 0.3, [0.5, 0.1, 0.2, 0.2]),  # too unsure
        (3, 0.9, [0.5, 0.9, 0.2, 0.2]),  # of no name
    ]
    chances = torch.full((1, len(rows), 256), 0.01)
    for row, (token, chance, _) in enumerate(rows):
        chances[0, row, token] = chance
    output = SimpleNamespace(
        logits=chances.logit(), pred_boxes=torch.tensor([[r[2] for r in rows]])
    )
    monkeypatch.setattr(module, "forward", lambda **_: output)
    monkeypatch.setattr(detector, "_loaded", lambda *_: (Part(module, processor), None))
    found = Detector(Halc(), PHOTOGRAPH, CPU).find(["big dog", "cat"])
    assert found == {"big dog": [pytest.approx(DOG)], "cat": [pytest.approx((0.7, 0.25, 1, 0.75))]}


@pytest.mark.parametrize("family", FAMILIES)
def test_halc_runs_on_the_papers_architectures_and_is_regular_decoding_unless_triggered(
    family, part, monkeypatch
):
    model, requests = model_of(family), mixed_requests()[:2]
    settings = Halc(detector=part("grounding_dino"), scorer=part("blip"), tagger=part("tagger"))
    for draft in (None, Dola()):
        plain = [each.tokens for each in generate(model, draft or Regular(), requests, 4)]
        idle = generate(model, replace(settings, skip=1, draft=draft), requests, 4)
        assert [each.tokens for each in idle] == plain
    similarities, ranked = scorer.similarities, []

    def watched(texts, *others):
        ranked.append(dict(zip(texts, scores := similarities(texts, *others), strict=True)))
        return scores

    monkeypatch.setattr(scorer, "similarities", watched)
    (reply,) = generate(model, replace(settings, beams=2, alpha=50), requests[:1], 3)
    assert reply.changes and reply.text == max(ranked[-1], key=ranked[-1].get)


def test_halc_runs_on_its_other_detectors_and_scorer(part):
    for name in ("owlv2", "detr"):
        settings = Halc(detector=part(name), scorer=part("clip"), threshold=0, smallest_box=0)
        names = ["dog", "cat", "dining table", "person", "car", "chair", "bus"]
        with torch.inference_mode():
            assert any(Detector(settings, PHOTOGRAPH, CPU).find(names).values())
        assert generate(model_of(), settings, mixed_requests()[:1], 8)[0].tokens


@torch.no_grad()
def test_a_scorer_reads_the_end_of_a_long_text_and_must_have_all_its_weights(part):
    texts = [f"{'big ' * 30}{name}" for name in ("dog", "cat")]
    assert len(set(scorer.similarities(texts, PHOTOGRAPH, part("blip"), CPU))) == 2
    for name, cause in {"blip_captioner": "lacks weights", "t5": "of the type t5"}.items():
        with pytest.raises(InputError, match=f"{cause}.*Give as `scorer`"):
            scorer.similarities(texts, PHOTOGRAPH, part(name), CPU)


@pytest.mark.parametrize("own_answers", [False, True])
def test_woodpecker_runs_on_the_papers_architectures(part, monkeypatch, own_answers):
    """Every model runs. A random one lists nothing, so its lists are then replaced."""
    write, ran = writer.write, []

    def steered(model, source, prompt, limit, beams=1):
        ran.append(source)
        text = write(model, source, prompt, 2, beams)
        lists = {"Objects:": "dog", "Questions:": "Is the dog big ? | dog", "reply:": f"a {text}"}
        return next((reply for end, reply in lists.items() if prompt.endswith(end)), text)

    monkeypatch.setattr(writer, "write", steered)
    monkeypatch.setattr(writer, "ANSWER_TOKENS", 2)
    parts = {"detector": part("grounding_dino"), "rewriter": part("qwen2"), "claims": part("t5")}
    answerer = None if own_answers else part("blip2")
    settings = Woodpecker(**parts, answerer=answerer, threshold=0, pronouns=True)
    (reply,) = generate(model_of("llava"), settings, mixed_requests()[:1], 3)
    assert reply.text.startswith("a") and reply.changes
    assert set(ran) == {part("qwen2"), part("t5")}
