"""Replies with reasoning or Markdown, and POPE's answers as LLaVA's scripts merge them."""

import json
import shutil
from pathlib import Path

import pytest
from hallucination import samples
from hallucination.samples import write_json, write_lines

import objlens
from objlens.config.errors import InputError
from objlens.metrics.markup import stripped

SPLITS = ("adversarial", "random", "popular")
METRICS = ("accuracy", "precision", "recall", "f1", "yes_ratio")


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("**No**, there is not.", "No, there is not."),
        ("*No*", "No"),
        ("__No__.", "No."),
        ("`No`", "No"),
        ("### Answer\n\n***No***\nA hot_dog.", "Answer No A hot_dog."),
        ("<think>There is no doubt…</think> Yes", "Yes"),
        ("<THINKING>\nNo.\n</THINKING>\n\nYes", "Yes"),
        ("It is not a cat. So…\n</think>\n\nYes", "Yes"),
        ("No <think>Or yes?</think>", "No"),
        ("<think>Put no in <answer>.</think><answer> Yes </answer>", "Yes"),
        ("It is not far. <answer>Yes</answer>", "Yes"),
        ("[THINK]No.[/THINK]<|begin_of_box|>Yes<|end_of_box|>", "Yes"),
        ("<think>Cut off, so no", ""),
    ],
)
def test_markup_is_taken_out(reply, said):
    assert stripped(reply) == said


@pytest.mark.parametrize(
    "reply", ["", " No\nA cat ", "2 * 3 hot_dogs", "* a cat\n* a dog", "No #1"]
)
def test_a_plain_reply_is_left_as_it_is(reply):
    assert stripped(reply) == reply


def test_pope_reads_marked_answers_rightly_and_gives_the_references_count(score):
    questions = samples.pope(Path()) / "coco_pope_random.json"
    said = {"yes": "<think>There is no doubt…</think> Yes", "no": "**No**, there is not."}
    labels = {row["question_id"]: row["label"] for row in read_lines(questions)}
    answers = {key: said[label] for key, label in labels.items()}
    given = write_json(Path("answers.json"), answers)
    found = score("pope", "--questions", questions, "--answers", given)
    assert (found["accuracy"], found["reference"]["accuracy"]) == (100, 50)
    assert found["read_otherwise"] == 3
    found = objlens.pope([*answers.values()], [*labels.values()])
    assert (found["accuracy"], found["reference/accuracy"]) == (100, 50)


def test_chair_does_not_count_what_was_only_thought(score):
    Path("list.txt").write_text(samples.SYNONYMS)
    captions = {1: "<think>A cat? No.</think>A _dog_.", 2: "A **dog** and a car."}
    files = {"captions": captions, "objects": {1: ["dog"], 2: ["dog"]}}
    given = [f"--{key}={write_json(Path(key), content)}" for key, content in files.items()]
    found = score("chair", *given, "--synonyms", "list.txt")
    assert (found["chair_s"], found["reference"]["chair_s"], found["read_otherwise"]) == (
        50,
        100,
        1,
    )
    found = objlens.chair([*captions.values()], [["dog"]] * 2, synonyms="list.txt")
    assert (found["chair_s"], found["reference/chair_s"]) == (50, 100)


def test_no_kind_of_space_loses_a_mention():
    Path("list.txt").write_text(samples.SYNONYMS)
    spaces = [each for each in map(chr, range(0x3001)) if each.isspace()] + ["\u200b", "\ufeff"]
    captions = ["I see a dog. It is by a car.".replace(" ", each) for each in spaces]
    found = objlens.chair(captions, [["dog", "car"]] * len(spaces), synonyms="list.txt")
    assert found["recall"] == 100


def as_llava(folder, answer):
    """Its questions and merged answers, and each split's answers to the official file."""
    questions, answers, twins = [], [], {}
    for place, split in enumerate(SPLITS):
        twins[split] = {}
        for row in read_lines(folder / f"coco_pope_{split}.json"):
            key, text = place * 10**7 + row["question_id"], answer(split, row)
            prompt = f"{row['text']}\nAnswer the question using a single word or phrase."
            asked = {"question_id": key, "image": row["image"], "text": prompt, "category": split}
            questions.append(asked)
            answers.append({"question_id": key, "prompt": prompt, "text": text, "metadata": {}})
            twins[split][row["question_id"]] = text
    write_lines(Path("llava_pope_test.jsonl"), questions)
    write_lines(Path("merge.jsonl"), answers[1::2] + answers[::2])
    return twins


LLAVA = "pope", "--questions", "llava_pope_test.jsonl", "--answers", "merge.jsonl"


def test_merged_answers_score_as_each_split_does_alone(score):
    folder = samples.pope(Path("coco"))
    twins = as_llava(folder, lambda split, row: ("No", "Yes")[row["question_id"] < len(split) - 4])
    found, alone = score(*LLAVA), {}
    for split, answers in twins.items():
        files = folder / f"coco_pope_{split}.json", write_json(Path("one.json"), answers)
        alone[split] = score("pope", "--questions", files[0], "--answers", files[1])
        assert found["splits"][split].items() <= alone[split].items()
    assert len({each["f1"] for each in alone.values()}) == 3
    for metric in METRICS:
        mean = sum(each[metric] for each in alone.values()) / 3
        assert found["mean"][metric] == pytest.approx(mean)

    for file in folder.iterdir():  # labels go by what is asked, not by ids or order
        rows = read_lines(file)[::-1]
        write_lines(Path("other", file.name), [r | {"question_id": i} for i, r in enumerate(rows)])
    shutil.rmtree(folder)
    assert score(*LLAVA, "--labels", "other") == found


def test_llavas_real_answers_among_merged_ones_give_the_recorded_result(score, real_data):
    rows = read_lines(real_data / "pope/answers_llava-v1.5-7b_adversarial.jsonl")
    real = {row["question_id"]: row["text"] for row in rows}
    as_llava(
        real_data / "pope",
        lambda split, row: real[row["question_id"]] if split == "adversarial" else row["label"],
    )
    found = score(*LLAVA, "--labels", real_data / "pope")
    accuracies = [found["splits"][split]["accuracy"] for split in SPLITS]
    assert accuracies == pytest.approx([85.133, 100, 100], abs=1e-3)


def test_merged_answers_with_the_wrong_files_name_the_cause(score):
    folder = samples.pope(Path("coco"))
    as_llava(folder, lambda split, row: "Yes")
    with pytest.raises(InputError, match=r"give its llava_pope_test\.jsonl"):
        score(*LLAVA, "--questions", folder / "coco_pope_adversarial.json")
    with pytest.raises(InputError, match=r"holds no coco_pope_adversarial\.json"):
        score(*LLAVA, "--labels", "nowhere")
    shutil.copy(folder / "coco_pope_random.json", folder / "coco_pope_popular.json")
    with pytest.raises(InputError, match=r"popular\.json does not ask question 20000002"):
        score(*LLAVA)
    write_lines(Path("bare.jsonl"), [{"question_id": 1, "image": "a.jpg", "text": "A cat?"}])
    with pytest.raises(InputError, match=r"has no labels.*`category`"):
        score(*LLAVA, "--questions", "bare.jsonl")
