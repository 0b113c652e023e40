"""Predictions and answers are joined by what identifies them, and not by a number or an order."""

import json
from pathlib import Path

import pytest
from hallucination import samples
from hallucination.samples import write_json

from objlens.config.errors import InputError

BOXES = {number: [10 * number, 0, 9, 9] for number in (1, 2, 3)}


def renumbered(prefix=""):
    """The image `N.jpg` has the id `N % 3 + 1`, and only the first shows a dog."""
    items = [
        {"image_id": n % 3 + 1, "bbox": box, "category_id": min(n, 2)} for n, box in BOXES.items()
    ]
    content = {
        "images": [{"id": n % 3 + 1, "file_name": f"{prefix}{n:06}.jpg"} for n in BOXES],
        "annotations": items,
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "cat"}],
    }
    return write_json(Path("truth.json"), content)


@pytest.mark.parametrize("prefix", ["", "frame_"])
def test_an_id_that_may_be_a_files_number_is_not_guessed_at(score, prefix):
    arguments = "corloc", "--data", renumbered(prefix), "--boxes", Path("results.json")
    results = [{"image_id": number, "bbox": box} for number, box in BOXES.items()]
    write_json(arguments[-1], results)
    with pytest.raises(InputError, match=r"either could be meant\. Pass --ids names"):
        score(*arguments)
    assert [score(*arguments, "--ids", each)["corloc"] for each in ("names", "labels")] == [100, 0]
    named = [each | {"file_name": f"{prefix}{each['image_id']:06}.jpg"} for each in results]
    write_json(arguments[-1], named)
    assert score(*arguments)["corloc"] == 100


def test_predicted_boxes_in_fractions_are_refused(score):
    boxes = write_json(Path("boxes.json"), {"000001.jpg": [0.1, 0.1, 0.5, 0.5]})
    with pytest.raises(InputError, match="fractions of their images"):
        score("corloc", "--data", renumbered(), "--boxes", boxes)


@pytest.mark.parametrize("number", [{}, {"image_id": 1}, {"id": 0}])
def test_a_captions_file_name_outranks_its_number(score, number):
    Path("list.txt").write_text(samples.SYNONYMS)
    arguments = "chair", "--objects", renumbered(), "--objects-only", "--synonyms", "list.txt"
    given = [number | {"file_name": "val/000001.jpg", "caption": "A dog."}]
    found = score(*arguments, "--captions", write_json(Path("captions.json"), given))
    assert (found["mentions"], found["chair_i"]) == (1, 0)
    with pytest.raises(InputError, match="Give each caption its image's `file_name`"):
        score(*arguments, "--captions", write_json(Path("captions.json"), {1: "A dog."}))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def logged(place, question, reply, split="adversarial"):
    doc = {
        "id": str(place),
        "question_id": str(question["question_id"]),
        "question": question["text"],
        "answer": question["label"],
        "image_source": question["image"].removesuffix(".jpg"),
        "category": split,
    }
    row = {"doc_id": place, "doc": doc, "target": question["label"], "resps": [[reply]]}
    return row | {"filtered_resps": [reply]}


LOGS = {
    "whole": lambda row: [row],
    "only the id": lambda row: [row | {"doc": {"question_id": row["doc"]["question_id"]}}],
    "only the place": lambda row: [row | {"doc": {}}],
    "with another split": lambda row: [row, row | {"doc": row["doc"] | {"category": "random"}}],
}


@pytest.mark.parametrize("change", LOGS.values(), ids=LOGS)
def test_a_log_from_eight_processes_scores_as_the_answers_in_order(score, real_data, change):
    questions = real_data / "pope/coco_pope_adversarial.json"
    answers = real_data / "pope/answers_llava-v1.5-7b_adversarial.jsonl"
    replies = {row["question_id"]: row["text"] for row in lines(answers)}
    rows = [logged(at, row, replies[row["question_id"]]) for at, row in enumerate(lines(questions))]
    rows = [each for process in range(8) for row in rows[process::8] for each in change(row)]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = score("pope", "--questions", questions, "--answers", "log.jsonl")
    assert found["accuracy"] == pytest.approx(85.133, abs=0.001)


@pytest.mark.parametrize(
    ("name", "said", "message"),
    [
        ("answers_popular.json", {}, "named after the popular split"),
        ("answers.json", {"category": "popular"}, "answers the popular split"),
        ("answers.json", {"file_name": "COCO_val2014_000000000008.jpg"}, "other questions"),
    ],
)
def test_answers_to_other_questions_are_refused_by_whatever_shows_it(score, name, said, message):
    question = {"question_id": 1, "image": "COCO_val2014_000000000007.jpg", "label": "no"}
    questions = write_json(Path("coco_pope_random.json"), [question])
    answers = write_json(Path(name), [{"question_id": 1, "answer": "no"} | said])
    with pytest.raises(InputError, match=message):
        score("pope", "--questions", questions, "--answers", answers)
