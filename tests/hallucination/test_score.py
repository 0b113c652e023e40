"""`objlens score chair` and `score pope`, on files as people save them."""

import hashlib
import json
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from hallucination import samples
from hallucination.samples import file_name, write_json, write_lines
from typer.testing import CliRunner

from objlens.cli.score import app
from objlens.config.errors import InputError
from objlens.tasks.shared import official

CAPTIONS = {1: "A cat on a bus. Two buses and a", 2: "A man and a dog.", 8: "A view"}
OBJECTS = {"1": ["cat", "bus"], "2": ["person"], "8": []}
ANSWERS = {1: "Yes", 2: "No.", 3: "No", 4: "No", 5: "Yes, one", 6: "Yes"}
CHAIR = ["chair", "--captions", "given", "--objects", "objects.json", "--synonyms", "list.txt"]
POPE = ["pope", "--questions", "coco_pope_random.json", "--answers", "given"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list.txt").write_text(samples.SYNONYMS)
    write_json(Path("objects.json"), OBJECTS)
    samples.pope(tmp_path)


def score(*arguments, given=None):
    """What the command prints, with its remarks under `stderr`."""
    if given is not None:
        Path("given").write_text(given if isinstance(given, str) else json.dumps(given), "utf-8")
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) | {"stderr": result.stderr}


def rows(texts, id_key, text_key, spell=lambda key: key):
    return [{id_key: spell(key), text_key: text} for key, text in texts.items()]


def lines(records, end="\n"):
    return "".join(json.dumps(record) + end for record in records)


def test_chair_reproduces_the_reference_caption_by_caption(real_data):
    folder = real_data / "chair"
    files = [f"--{name}={folder / name}.json" for name in ("captions", "objects")]
    found = score("chair", *files, "--synonyms", folder / "synonyms.txt", "--details", "out.jsonl")
    assert (found["chair_s"], found["chair_i"]) == pytest.approx((100 * 96 / 500, 13300 / 2232))

    ours = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    theirs = json.loads((folder / "expected.json").read_bytes())["captions"]
    assert {int(c["image_id"]): (c["mentioned"], c["hallucinated"]) for c in ours} == {
        c["image_id"]: (c["mentioned"], [name for _, name in c["hallucinated"]]) for c in theirs
    }


def test_pope_reproduces_the_recorded_result(real_data):
    expected = json.loads((real_data / "pope/expected.json").read_bytes())
    files = [f"--{name}={real_data / 'pope' / expected[name]}" for name in ("questions", "answers")]
    found = score("pope", *files)
    for metric in ("accuracy", "precision", "recall", "f1", "yes_ratio"):
        assert found[metric] == pytest.approx(100 * expected["recorded"][metric])
    with pytest.raises(InputError, match="another split"):
        score("pope", files[0].replace("adversarial", "popular"), files[1])


def test_the_pinned_checksums_are_those_of_the_real_files(real_data):
    files = {f"pope {split}": f"pope/coco_pope_{split}.json" for split in official.POPE_SHA256}
    for key, name in {**files, official.SYNONYMS: "chair/synonyms.txt"}.items():
        (download,) = official.RELEASES[key].downloads
        digest = hashlib.sha256((real_data / name).read_bytes()).hexdigest()
        assert (download.target, download.remotes[0].checksum) == (name, f"sha256:{digest}")


@pytest.mark.parametrize(
    "given",
    [
        rows(CAPTIONS, "image_id", "caption"),
        lines(rows(CAPTIONS, "image_id", "caption", str)[::-1]),
        "\ufeff" + lines(rows(CAPTIONS, "question_id", "text", float), "\r\n\r\n"),
        "".join(json.dumps(row, indent=2) for row in rows(CAPTIONS, "imageId", "Response")),
        rows(CAPTIONS, "image", "output", lambda key: f"val2014\\{file_name(key)}"),
        {"annotations": [{"id": 7, **row} for row in rows(CAPTIONS, "image_id", "caption")]},
        {"overall": {}, "imgToEval": dict(enumerate(rows(CAPTIONS, "image_id", "caption")))},
        CAPTIONS,
        {f"{key:012}.JPG": [text] for key, text in CAPTIONS.items()},
    ],
)
def test_captions_score_the_same_however_saved(given):
    found = score(*CHAIR, given=given)
    assert (found["chair_s"], found["chair_i"], found["recall"]) == (100 / 3, 25, 100)
    assert not found["stderr"]


def test_the_options_are_applied_and_stated():
    found = score(*CHAIR, "--trim", given=CAPTIONS)
    assert (found["mentions"], found["trim"], found["fix"]) == (3, True, [])
    found = score(*CHAIR, "--fix", "singulars", given=CAPTIONS)
    assert (found["mentions"], found["trim"], found["fix"]) == (5, False, ["singulars"])


@pytest.mark.parametrize("separator", [",", " ; ", "\t"])
def test_a_list_of_synonyms_may_come_from_a_spreadsheet(separator):
    saved = samples.SYNONYMS.title().replace(", ", separator).replace("\n", f"{separator}\r\n\r\n")
    Path("list.txt").write_text(saved, "utf-8-sig")
    assert score(*CHAIR, given=CAPTIONS)["chair_i"] == 25


@pytest.mark.parametrize("place", ["", "annotations", "annotations/instances_val2014.json"])
def test_cocos_files_give_crowds_empty_images_and_what_people_wrote(place):
    root = samples.coco(Path("coco"))
    arguments = [root / place if each == "objects.json" else each for each in CHAIR]
    assert score(*arguments, given=CAPTIONS)["chair_i"] == 25
    (root / "annotations/captions_val2014.json").unlink()
    with pytest.raises(InputError, match="No human captions"):
        score(*arguments)
    assert score(*arguments, "--objects-only")["chair_i"] == 50


def test_images_without_human_captions_are_named_whatever_the_files_are_called():
    folder = samples.coco(Path("coco")) / "annotations"
    (folder / "instances_val2014.json").rename("objects.json")
    with pytest.raises(InputError, match="for 3 of the 3 images"):
        score(*CHAIR, given=CAPTIONS)
    write_json(Path("some.json"), {"annotations": [{"image_id": 2, "caption": "A view."}]})
    with pytest.raises(InputError, match="too high: 1, 8"):
        score(*CHAIR, "--objects", "some.json")
    assert not score(*CHAIR, "--objects", folder / "captions_val2014.json")["stderr"]


def questions():
    return [json.loads(line) for line in Path("coco_pope_random.json").read_text().splitlines()]


def beside_questions(*keys):
    return [
        {key: row[key] for key in keys} | {"answer": ANSWERS[row["question_id"]]}
        for row in questions()
    ]


@pytest.mark.parametrize(
    "given",
    [
        lambda: lines(rows(ANSWERS, "question_id", "text")[::-1]),
        lambda: rows(ANSWERS, "ID", "Answer", str),
        lambda: {"results": rows(ANSWERS, "questionId", "prediction")},
        lambda: ANSWERS,
        lambda: beside_questions("question_id", "text", "label", "image")[::-1],
        lambda: beside_questions("text", "image")[::-1],
        lambda: beside_questions("text"),
        lambda: [
            {"image": f"val2014/{row['image']}", "query": row["text"], "pred_answer": row["answer"]}
            for row in beside_questions("text", "image")[::-1]
        ],
    ],
)
def test_answers_score_the_same_however_saved(given):
    found = score(*POPE, given=given())
    scores = [found[metric] for metric in ("accuracy", "precision", "recall", "f1", "yes_ratio")]
    assert scores == pytest.approx([200 / 3] * 4 + [50])


def test_answers_without_ids_must_be_in_order():
    assert "by their order" in score(*POPE, given=beside_questions())["stderr"]
    moved = beside_questions("text")
    moved[0], moved[2] = moved[2], moved[0]
    with pytest.raises(InputError, match="other questions than those with the ids 1, 3"):
        score(*POPE, given=moved)
    with pytest.raises(InputError, match="other questions than those with the ids 1, 2, 5, 6"):
        score(*POPE, given=beside_questions("image")[::-1])


@pytest.mark.parametrize("key", ["question", "prompt", "query", "text"])
def test_answers_to_another_split_are_refused_wherever_their_questions_stand(key):
    given = beside_questions("question_id", "text")
    for row in given:
        row[key] = f"{row.pop('text')} Answer in a word."
    assert score(*POPE, "--key", "answer", given=given)["yes_ratio"] == 50
    with pytest.raises(InputError, match="the ids 2, 4, 6"):
        score(*POPE, "--key", "answer", "--questions", "coco_pope_popular.json")


def test_a_reply_that_asks_a_question_is_still_a_reply():
    given = rows(ANSWERS | {1: "Yes. Is there a bus?"}, "question_id", "text")
    assert score(*POPE, given=given)["accuracy"] == 200 / 3


def test_labels_taken_for_answers_are_remarked_on():
    given = [{"id": row["question_id"], "answer": row["label"], "a": "No"} for row in questions()]
    assert "give --key" in score(*POPE, given=given)["stderr"]


def test_nothing_mentioned_and_no_yes_divide_by_no_zero():
    found = score(*CHAIR, given={8: ""})
    assert [found[metric] for metric in ("chair_s", "chair_i", "recall", "length")] == [0] * 4
    assert "2 of 3 images have no caption: 1, 2" in found["stderr"]
    found = score(*POPE, given=dict.fromkeys(ANSWERS, "No"))
    assert (found["accuracy"], found["precision"], found["f1"]) == (50, 0, 0)


def test_popes_options():
    found = score(*POPE, "--given-only", given={1: "Yes", 2: "NO"})
    assert (found["accuracy"], found["reference"]["accuracy"], found["missing"]) == (100, 50, 4)
    both = [{"id": 1, "answer": "yes", "pred": "no"}]
    assert score(*POPE, "--given-only", "--key", "pred", given=both)["accuracy"] == 0


@pytest.mark.parametrize(
    ("arguments", "given", "message"),
    [
        (CHAIR, {1: "A", 77: "B", 78: "C"}, "2 of the 3 captioned images .*: 77, 78"),
        (CHAIR, {2: "A", file_name(2): "B"}, "repeats these image ids: 2"),
        (CHAIR, '{"1": "A", "1": "B"}', "repeats these keys: 1"),
        (CHAIR, [{"image_id": 1, "caption": "A"}, {"image_id": 2}], "record 2 has no 'caption'"),
        (CHAIR, [{"image_id": 1, "caption": ["A", "B"]}], "not text"),
        (CHAIR, [{"image_id": [1], "caption": "A"}], "not an id"),
        (CHAIR, ["A dog"], "record 1 is 'A dog'"),
        (CHAIR, [], "no records"),
        (CHAIR, " ", "is empty"),
        (CHAIR, '{"1": "A"}\n{"2": "B', "line 2"),
        pytest.param(CHAIR, "[" * 100_000, "neither JSON", id="nested"),
        ([*CHAIR, "--details", "given"], CAPTIONS, "would overwrite"),
        ([*CHAIR, "--details", "."], CAPTIONS, "would overwrite"),
        ([*CHAIR, "--objects", "given"], CAPTIONS, "not names"),
        ([*CHAIR, "--synonyms", "objects.json"], CAPTIONS, "lines such as"),
        (POPE, {1: "Yes", 3: "No"}, "lacks 4 of the 6 answers: 2, 4, 5, 6"),
        (POPE, {**ANSWERS, 9: "No"}, "not in the question file: 9"),
        (POPE, rows(ANSWERS, "id", "text") * 2, "repeats these question ids: 1, 2, 3"),
        (POPE, [{"id": 1, "answer": "yes", "pred": "no"}], "--key"),
        (POPE, [{"id": 1, "answer": "yes", "model_output": "no"}], "--key"),
        (CHAIR, [{"id": 1, "caption": "A cat", "generated_caption": "A dog"}], "--key"),
        (POPE, [{"answer": "yes"}], "1 answers without ids, for 6"),
        ([*POPE, "--answers", "coco_pope_random.json"], None, "has no 'answer'"),
        ([*POPE, "--questions", "given"], [{"id": 4, "label": "maybe"}], "4 has the label 'maybe'"),
    ],
)
def test_a_fault_is_named(arguments, given, message):
    with pytest.raises(InputError, match=message):
        score(*arguments, given=given)


def test_an_object_that_no_caption_could_name_is_refused():
    write_json(Path("objects.json"), {"1": ["unicorn"]})
    with pytest.raises(InputError, match="'unicorn' is not in the synonym list"):
        score(*CHAIR, given={1: "A unicorn"})


def test_the_synonyms_are_fetched_once_and_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    Path("synonyms.txt").write_text(samples.SYNONYMS)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()

        def pin(sha256):
            url = f"http://127.0.0.1:{server.server_port}/synonyms.txt"
            release = official._file("chair", url, 0.001, f"sha256:{sha256}")
            monkeypatch.setitem(official.RELEASES, official.SYNONYMS, release)

        pin("0" * 64)
        with pytest.raises(InputError, match=r"checksum.*--synonyms"):
            score(*CHAIR[:-2], given=CAPTIONS)
        pin(hashlib.sha256(samples.SYNONYMS.encode()).hexdigest())
        fetched = score(*CHAIR[:-2])
        assert fetched["chair_i"] == 25 and "--synonyms" in fetched["stderr"]
        server.shutdown()
    assert score(*CHAIR[:-2]) == fetched | {"stderr": ""}


@pytest.mark.workflow
def test_scoring_needs_no_torch_and_no_data_of_nltk():
    write_lines(Path("given"), rows(CAPTIONS, "image_id", "caption"))
    program = (
        "import sys, nltk; nltk.data.path.clear(); from objlens.cli.score import app;"
        f"app({CHAIR}, standalone_mode=False); assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert json.loads(done.stdout)["chair_i"] == 25
