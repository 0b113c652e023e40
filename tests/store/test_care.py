"""`objlens status`, `adopt` and `prune`."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import h5py
import pytest
from photographs.layouts import photo
from store.study import BOXES, NUMBERS, TABLE
from typer.testing import CliRunner

from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.engine import code, versions
from objlens.engine.artifact import fingerprint, lineage, pending
from objlens.engine.job.__main__ import make
from objlens.engine.job.record import write_record, write_start
from objlens.engine.outside import look_again
from objlens.engine.status import Status
from objlens.engine.targets import Plan
from objlens.store.integrity import checksums

IMAGES, FIT = "objlens.datasets.imageset", "objlens.vqa.fit"
DRAWINGS = {"draw": 3, "measurements": 1}


def forget():
    code.code_hashes.cache_clear()
    versions.identity.cache_clear()
    look_again()


@pytest.fixture
def upgrade(monkeypatch):
    """Give modules other hashes, as an edit would. No argument undoes every edit."""
    edits, read = {}, code._read
    monkeypatch.setattr(code, "_read", lambda name: (edits.get(name, read(name)[0]), read(name)[1]))

    def upgrade(*modules):
        edits.update({module: os.urandom(8).hex() for module in modules})
        if not modules:
            edits.clear()
        forget()

    yield upgrade
    forget()


def objlens(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def to_do():
    return Counter(job.artifact.step for job in Status(Plan()).jobs)


def why():
    return {
        job.artifact.name: job.why for job in Status(Plan()).jobs if job.artifact.step == "head"
    }


def planned(step, name=""):
    found = lineage(Plan().target(NUMBERS)).values()
    return next(each for each in found if each.step == step and name in each.name)


def remake(artifact, content):
    """Store it as a job would."""
    artifact.path.write_bytes(content)
    write_record(artifact, 0, checksums(artifact.path))


@pytest.mark.workflow
def test_status_names_the_setting_the_input_and_the_data(toy):
    assert f"{TABLE}: current" in objlens("status") and not to_do()
    toy.set("studies.toy.vqa.learning_rate", 0.03)
    toy.set("studies.toy.vqa.seeds", [0, 1])
    toy.set("models.B.image_size", 80)
    photo(Path("data/VOCdevkit/VOC2007/JPEGImages/a.jpg"), shade=10)
    forget()
    rate = "training.learning_rate changed from 0.001 to 0.03"
    assert why() == {
        "sprites-A-T1-seed0": (rate,),
        "sprites-B-T1-seed0": (rate, "its input 'features' changed"),
        "sprites-A-T1-seed1": ("it is new",),
        "sprites-B-T1-seed1": ("it is new",),
    }
    said = objlens("status")
    assert f"{TABLE}: out of date" in said and "adopt" not in said
    assert "1 features (sprites-tiny)\n    model.image_size changed from 48 to 80" in said
    assert "1 images (photos)\n    the data in root changed" in said


def test_status_refuses_an_unknown_target(toy):
    with pytest.raises(InputError, match=f"Did you mean '{TABLE}'"):
        objlens("status", "results/toy/acuracy.csv")


@pytest.mark.workflow
def test_an_upgrade_is_adopted_through_whole_chains_and_the_table_says_so(toy):
    before, stored = toy.read(TABLE), toy.stored()
    toy.edit("datasets/imageset.py", "", "\nFASTER = True\n")
    toy.edit("config/vqa.py", "    standardise: bool", "    pace: int = 1\n    standardise: bool")
    said = toy.objlens("status")
    computed = len(stored) - sum(DRAWINGS.values())
    assert f"only code or names have changed for {computed} results" in said
    assert f"{IMAGES} changed" in said and "training.pace is a new setting, at its default" in said

    assert f"Kept {computed} results" in toy.objlens("adopt", "--reason", "only faster")
    assert toy.made("snakemake", TABLE) == {"publish/toy/accuracy": 1}
    assert toy.read(TABLE) == before and stored < toy.stored()
    runs = json.loads(toy.read("results/toy/accuracy.json"))["runs"].values()
    assert {run["adopted"][0]["reason"] for run in runs} == {"only faster"}
    (entry,) = next(run for run in runs if run["step"] == "head")["adopted"]
    assert toy.path / "results/store" / entry["from"] in stored
    assert entry["new_settings"] == ["training.pace"]


def rewrite_record(artifact, change):
    """Make it the artifact of a version whose settings were otherwise."""
    record = json.loads(artifact.record.read_bytes())
    change(record["settings"])
    stem = f"{artifact.name}-{fingerprint(record['step'], record['settings'], record['code'])}"
    artifact.record.unlink()
    artifact.record.with_name(f"{stem}.run.json").write_text(json.dumps(record))
    artifact.path.rename(artifact.path.with_stem(stem))


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda settings: settings["training"].pop("dropout"), True),
        (lambda settings: settings["training"].pop("steps"), False),  # 10 is not its default
        (lambda settings: settings.pop("seed"), False),  # which has none
        (lambda settings: settings["training"].update(momentum=0.9), False),
    ],
)
def test_a_new_key_passes_only_at_its_default_and_a_removed_one_never(toy, change, kept):
    head = planned("head")
    rewrite_record(head, change)
    objlens("adopt")
    assert head.path.exists() == kept


def test_a_changed_setting_or_image_is_never_adopted_nor_what_follows_from_it(toy, upgrade):
    toy.set("models.B.image_size", 80)
    photo(Path("data/VOCdevkit/VOC2007/JPEGImages/a.jpg"), shade=10)
    forget()
    needed = to_do()
    upgrade(IMAGES)
    assert to_do() != needed
    objlens("adopt")
    assert to_do() == needed


def test_a_harmful_module_is_excepted(toy, upgrade):
    upgrade(IMAGES, FIT)
    with pytest.raises(InputError, match=f"Did you mean '{FIT}'"):
        objlens("adopt", "--except", "objlens.vqa.fitt")
    objlens("adopt", "--except", FIT)
    assert to_do() == {"head": 2, "accuracy": 2, **DRAWINGS}


def test_a_result_from_before_an_earlier_fix_is_not_adopted_with_a_later_change(toy, upgrade):
    upgrade(FIT)
    remake(planned("head", "-A-"), b"after the fix")
    upgrade(IMAGES)
    for command in (["adopt"], ["prune", "--delete", "--yes"], ["adopt"]):
        objlens(*command)
        assert list(why()) == ["sprites-B-T1-seed0"]
    assert planned("head", "-A-").path.read_bytes() == b"after the fix"
    assert not planned("accuracy", "-A-").path.exists()
    assert "--older" in why()["sprites-B-T1-seed0"][-1]
    objlens("adopt", "--older")
    assert not why()


def test_an_edit_that_was_tried_and_undone_is_not_adopted(toy, upgrade):
    before = planned("head", "-A-").path.read_bytes()
    upgrade(FIT)
    remake(planned("head", "-A-"), b"a trial")
    upgrade()
    upgrade(IMAGES)
    objlens("adopt")
    assert planned("head", "-A-").path.read_bytes() == before


@pytest.mark.parametrize("same", [True, False])
def test_an_input_that_was_made_again_must_have_come_out_the_same(toy, upgrade, same):
    before = planned("questions").path.read_bytes()
    upgrade("objlens.questions.generate")
    remake(planned("questions"), before if same else b"other questions")
    objlens("adopt")
    assert planned("accuracy", "-A-").path.exists() == same


@pytest.mark.parametrize("same", [True, False])
def test_a_deleted_input_is_compared_by_its_checksum(toy, upgrade, same):
    old = planned("questions")
    before = old.path.read_bytes()
    old.path.unlink()
    upgrade("objlens.questions.generate")
    remake(planned("questions"), before if same else b"other questions")
    objlens("adopt")
    assert planned("accuracy", "-A-").path.exists() == same


@pytest.mark.parametrize("upgraded_first", [True, False])
def test_pruning_keeps_the_only_record_of_a_deleted_folder(toy, upgrade, upgraded_first):
    shutil.rmtree("results/store/features")
    upgrade(IMAGES if upgraded_first else "objlens.report.forms")
    for _ in range(2):
        objlens("prune", "--delete", "--yes")
    upgrade(IMAGES)
    objlens("adopt")
    assert to_do() == DRAWINGS


def test_a_table_says_that_its_runs_were_adopted(toy, upgrade):
    assert "adopt" not in toy.read("results/toy/accuracy.md")
    upgrade(FIT)
    objlens("adopt", "--reason", "only faster")
    make(drawing := Plan().target(TABLE))
    for form in ("md", "tex"):
        text = (drawing.path / f"item.{form}").read_text()
        assert re.search(r"Earlier code made 2 of the \d+ results.*\(only faster\)", text)


def test_a_table_is_drawn_again_without_the_photographs_behind_it(toy):
    before = toy.read(BOXES)
    shutil.rmtree("data/VOCdevkit")
    shutil.rmtree(Plan().target(BOXES).path)
    forget()
    (drawing,) = Plan().to_make([BOXES])
    make(drawing)
    assert (drawing.path / "item.csv").read_text() == before


def test_recipes_outlive_an_upgrade_a_prune_and_their_weights_move(toy, upgrade):
    with h5py.File(planned("head", "-A-").path) as file:
        expected = file["weights/cls"][:]
    toy.set("studies.toy.cache_gb", 0)
    head = planned("head", "-A-")
    for artifact in (head.arguments["features"], head.arguments["text"]):
        make(artifact, again=True)
    upgrade(IMAGES)
    objlens("adopt")
    objlens("prune", "--delete", "--yes")
    shutil.move("data/t5", "data/moved")
    toy.set("text_models.t5.source", "data/moved")

    plan = Plan()
    head = plan.artifact(planned("head", "-A-").path)
    images = head.arguments["features"].arguments["images"]
    for artifact in (head, images):
        artifact.path.unlink()
    assert images in plan.inputs(head.path) and pending(head) == [images, head]
    for artifact in pending(head):
        make(artifact)
    with h5py.File(head.path) as file:
        assert (file["weights/cls"][:] == expected).all()


def test_adoption_reaches_past_a_deleted_folder_and_through_a_second_upgrade(toy, upgrade):
    shutil.rmtree("results/store/features")
    for _ in range(2):
        upgrade(IMAGES)
        objlens("adopt")
        assert to_do() == DRAWINGS
    assert len(json.loads(planned("head").record.read_bytes())["adopted"]) == 2


def test_a_renamed_model_keeps_its_results(toy):
    toy.set("models.Z", {"kind": "vit", "backbone": "tiny", "image_size": 48})
    toy.set("studies.toy.vqa.models", ["A", "Z"])
    objlens("adopt")
    assert to_do() == {"draw": 2, "measurements": 1}


def test_an_unfinished_run_keeps_its_checkpoint_and_then_says_so(toy, upgrade):
    toy.set("studies.toy.vqa.steps", 20)
    write_start(planned("head", "-A-"))
    planned("head", "-A-").checkpoint.write_text("half way")
    upgrade(FIT)
    objlens("prune", "--delete", "--yes")
    assert "1 head checkpoint" in objlens("adopt", "--reason", "the same steps")
    head = planned("head", "-A-")
    assert head.checkpoint.read_text() == "half way" and not head.path.exists()
    write_start(head)
    write_record(head, 1)
    assert json.loads(head.record.read_bytes())["adopted"][0]["reason"] == "the same steps"


def everything():
    return {path for folder in ("results/store", "data") for path in Path(folder).rglob("*")}


def test_prune_lists_first_and_deletes_only_what_no_study_needs(toy):
    head, features = planned("head", "-B-"), planned("head", "-B-").arguments["features"]
    drawings = [Plan().target(name) for name in (TABLE, NUMBERS, "results/toy/figure2.pdf")]
    unused = [planned("accuracy", "-B-"), head, *drawings[1:]]
    mine = [head.path.with_name(name) for name in ("notes.txt", ".partial-1.h5", f"a-{0:016}.h5")]
    mine.append(drawings[0].path / "mine.txt")
    for path in mine:
        path.write_text("mine")
    toy.set("studies.toy.vqa.models", ["A", "C"])
    toy.set("studies.base", {})
    toy.set("studies.other", {"extends": "toy", "vqa": {"models": ["B"], "steps": 11}})

    before = everything()
    listed = {Path(line) for line in objlens("prune").splitlines() if line.startswith("results/")}
    assert listed == {path for each in unused for path in (each.path, each.record)}
    assert everything() == before

    objlens("prune", "--delete", "--yes")
    assert {path for path in before - everything() if path.parent not in listed} == listed
    assert features.path.exists() and all(path.exists() for path in mine)
    assert Path(BOXES).exists() and not Path(TABLE).exists()


def test_prune_says_the_cost_and_asks_first(toy):
    head = planned("head", "-B-")
    head.record.write_text(json.dumps(json.loads(head.record.read_text()) | {"seconds": 5 * 3600}))
    toy.set("studies.toy.vqa.models", ["A"])
    before = {*Path("results").rglob("*")}
    with pytest.raises(InputError, match=r"no terminal to ask\. Add --yes"):
        objlens("prune", "--delete")

    def answer(word):
        keys, terminal = os.openpty()
        os.write(keys, f"{word}\n".encode())
        command = [Path(sys.executable).with_name("objlens"), "prune", "--delete"]
        with os.fdopen(keys), os.fdopen(terminal) as stdin:
            return subprocess.run(command, stdin=stdin, capture_output=True, text=True)

    said = answer("")
    assert str(head.path) in said.stdout and "took 5 hours to make (head 5 hours" in said.stderr
    assert said.returncode and {*Path("results").rglob("*")} == before
    assert not answer("y").returncode and not head.path.exists()


def test_prune_spares_what_an_upgrade_outdated_until_it_is_adopted(toy, upgrade):
    count = len(toy.stored())
    upgrade(IMAGES)
    assert "could keep" in objlens("prune", "--delete", "--yes")
    objlens("adopt")
    objlens("prune", "--delete", "--yes")
    assert to_do() == DRAWINGS and len(toy.stored()) == count - sum(DRAWINGS.values())


@pytest.mark.parametrize("doubt", ["cannot be planned", "does not exist"])
def test_prune_deletes_nothing_while_in_doubt(toy, doubt):
    toy.set("studies.toy.vqa.models", ["A"])
    if doubt == "does not exist":
        shutil.rmtree("data/VOCdevkit")
    else:
        toy.set("studies.other", {"extends": "toy", "discovery": {"pairs": {"gone": []}}})
    before = everything()
    with pytest.raises(InputError, match=f"nothing was pruned.*{doubt}"):
        objlens("prune", "--delete", "--yes")
    assert everything() == before


HOLD = """
import pathlib, sys
from objlens.store import locks
with locks.writing(pathlib.Path(sys.argv[1])):
    print(flush=True)
    input()
"""


def test_a_running_job_is_shown_and_stops_prune_and_adopt(toy):
    toy.set("studies.toy.vqa.steps", 20)
    path, pipe = planned("head").path, subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", HOLD, path], stdin=pipe, stdout=pipe) as job:
        job.stdout.readline()
        assert f"Running:\n  {path}" in objlens("status")
        for command in (["adopt"], ["prune", "--delete", "--yes"]):
            with pytest.raises(InputError, match="jobs are running"):
                objlens(*command)
        job.communicate(b"\n")
