"""An edit to the file of questions computes the images' features again only if it must."""

import shutil
from pathlib import Path

import pytest
from own.samples import csv_text, photographs, question_rows
from PIL import Image

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import VitModel
from objlens.config.own_data import OwnQuestions
from objlens.config.study import Study
from objlens.datasets.questionset import QuestionSet
from objlens.engine import manifest
from objlens.engine.artifact import pending
from objlens.engine.job.__main__ import make
from objlens.engine.outside import look_again
from objlens.tasks.shared import answers
from objlens.tasks.shared.questions import questions
from objlens.tasks.shared.representations import features

HEADER = ("image", "question", "answer", "split")


def write(answer="no", tested=("p0", "p1")):
    rows = [[*row, "test" if Path(row[0]).stem in tested else "train"] for row in question_rows()]
    rows[-1][2] = answer
    Path("data/q.csv").write_text(csv_text(rows, header=HEADER))


@pytest.fixture(autouse=True)
def data(folder, monkeypatch):
    monkeypatch.setattr(manifest, "SETTLED_NS", -(10**9))
    photographs(folder=Path("data/photos"))
    write()


def plan(path="data/q.csv"):
    """The features and the questions, as a new process would plan them."""
    look_again()
    study = Study(
        name="mine",
        datasets={"asked": OwnQuestions(path=path)},
        backbones={"tiny": Backbone(source="timm:test_vit", weights="random")},
        models={"Tiny": VitModel(kind="vit", backbone="tiny")},
    )
    return features(study, "asked", "Tiny"), questions(study, "asked")


def paths(path="data/q.csv"):
    return [artifact.path for artifact in plan(path)]


def stored_answers():
    asked = plan()[1]
    for artifact in pending(asked):
        make(artifact)
    return QuestionSet(asked.path).answers


def test_an_edited_answer_changes_the_questions_alone():
    first = paths()
    assert "zebra" not in stored_answers()
    write("zebra")
    edited = paths()
    assert edited[0] == first[0] and edited[1] != first[1]
    assert [artifact.step for artifact in pending(plan()[1])] == ["own_questions"]
    assert "zebra" in stored_answers()
    write()
    assert paths() == first


def test_the_features_are_found_in_a_clone_and_after_a_move():
    first = paths()[0]
    write("zebra")
    edited = paths()
    shutil.rmtree(".snakemake")
    Path("moved").mkdir()
    for name in ("photos", "q.csv"):
        shutil.move(f"data/{name}", "moved")
    assert paths() == paths("moved/q.csv") == edited and edited[0] == first


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda: None, True),
        (lambda: write("zebra"), True),
        (lambda: write("zebra", tested=("p0", "p2")), False),
        (lambda: (write("zebra"), Image.new("RGB", (9, 9)).save("data/photos/p3.png")), False),
    ],
    ids=["nothing", "answer", "split", "picture"],
)
def test_features_are_kept_just_while_pictures_and_splits_are(change, kept):
    first = paths()[0]
    stored_answers()
    change()
    assert (paths()[0] == first) == kept


def test_a_folder_without_a_record_gains_one_and_keeps_its_features():
    first = paths()[0]
    stored_answers()
    shutil.rmtree(answers.FOLDER)
    assert paths()[0] == first
    write("zebra")
    assert paths()[0] == first


def test_a_split_that_changes_after_planning_is_not_stored_under_the_old_name():
    paths()
    write("zebra")
    (images,) = (each for each in plan()[1].inputs if each.step == "images")
    write("zebra", tested=("p5",))
    with pytest.raises(InputError, match="changed while this job"):
        make(images)
    assert not images.path.exists()
