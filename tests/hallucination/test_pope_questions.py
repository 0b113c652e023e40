"""`objlens questions pope`, held to POPE's rule by pycocotools' reading of the same file."""

import json
import re

import numpy as np
import pytest
from hallucination.samples import instances
from pycocotools.coco import COCO
from typer.testing import CliRunner

from objlens.cli.main import app
from objlens.config.errors import InputError

SPLITS = ("random", "popular", "adversarial")


def built(data, out, *options):
    arguments = ["questions", "pope", "--data", data, "--out", out, *options]
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    lines = {split: (out / f"{split}.jsonl").read_text().splitlines() for split in SPLITS}
    return {split: [*map(json.loads, each)] for split, each in lines.items()}


def assert_obeys_the_rule(data, questions):
    coco = COCO(data)
    images = {each["name"]: set(coco.catToImgs[key]) for key, each in coco.cats.items()}
    images = {name: own for name, own in images.items() if own}
    ids = {each["file_name"]: key for key, each in coco.imgs.items()}
    counts = {file: sum(key in own for own in images.values()) for file, key in ids.items()}
    for split, rows in questions.items():
        assert [row["question_id"] for row in rows] == [*range(1, len(rows) + 1)]
        assert [row["label"] for row in rows] == ["yes", "no"] * (len(rows) // 2)
        assert [row["image"] for row in rows] == [
            file for file in sorted(ids) if counts[file] >= 3 for _ in range(6)
        ]
        asked = set()
        for pair in zip(rows[::2], rows[1::2], strict=True):
            image = ids[pair[0]["image"]]
            yes, no = (
                re.fullmatch(r"Is there an? (.+) in the image\?", q["text"])[1] for q in pair
            )
            left = [n for n in images if image not in images[n] and (image, n) not in asked]
            assert image in images[yes] and no in left and (image, yes) not in asked
            if split != "random":
                among = set(ids.values()) if split == "popular" else images[yes]
                assert len(images[no] & among) == max(len(images[n] & among) for n in left)
            asked |= {(image, yes), (image, no)}
    assert questions["random"][::2] == questions["popular"][::2] == questions["adversarial"][::2]
    assert questions["random"] != questions["popular"] != questions["adversarial"]


@pytest.fixture
def data(tmp_path):
    random, names = (
        np.random.default_rng(0),
        ["apple", *(f"thing {n}" for n in range(11)), "unused"],
    )
    holds = [random.choice(names[:-1], random.integers(8)).tolist() for _ in range(40)]
    return instances(tmp_path / "instances.json", holds, names)


def test_the_questions_obey_popes_rule_and_follow_the_seed(data, tmp_path):
    questions = built(data, tmp_path / "out")
    assert_obeys_the_rule(data, questions)
    assert "Is there an apple in the image?" in {row["text"] for row in questions["random"]}
    assert built(data, tmp_path / "out") == questions != built(data, tmp_path / "out", "--seed", 1)

    few = built(data, tmp_path / "out", "--images", 4)["adversarial"]
    every = {(row["image"], row["text"]) for row in questions["adversarial"]}
    assert len(few) == 24 and {(row["image"], row["text"]) for row in few} < every


def test_so_do_those_on_real_coco(real_data, tmp_path):
    data = real_data / "coco/annotations/instances_train2017.json"
    assert_obeys_the_rule(data, built(data, tmp_path))


def test_one_class_under_two_spellings_is_never_called_absent(tmp_path):
    data = instances(tmp_path / "a.json", [["Hot_dog"], ["hot dog"], ["cat"]])
    absent = [row["text"] for row in built(data, tmp_path, "--per-image", 1)["random"][1::2]]
    assert absent == [f"Is there a {name} in the image?" for name in ("cat", "cat", "Hot dog")]


def test_bad_input_is_named(data, tmp_path):
    few = instances(tmp_path / "few.json", [["cat"], ["dog"]])
    nameless = instances(tmp_path / "nameless.json", [["cat", " "]])
    for file, out, message in [
        (few, tmp_path, "Lower --per-image"),
        (nameless, tmp_path, "no name under `categories`"),
        (tmp_path, tmp_path, "is not a file"),
        (data, few, "is a file"),
    ]:
        with pytest.raises(InputError, match=message):
            built(file, out)
    assert not [*tmp_path.glob("*.jsonl")]
