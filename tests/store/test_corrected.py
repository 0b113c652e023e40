"""Defaults that changed, settings that went, and what a store of earlier results makes of them."""

import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from PIL import Image
from store import release
from tokenizers import Tokenizer
from typer.main import get_command

import objlens
from objlens.cli.main import app
from objlens.config.base import added
from objlens.config.errors import InputError
from objlens.config.named import named_method
from objlens.engine import upgrades, versions
from objlens.engine.adopt import Adoption
from objlens.engine.artifact import describe, lineage
from objlens.engine.prune import leftovers
from objlens.engine.records import Records, recipe, save_record
from objlens.engine.status import Status
from objlens.engine.targets import Plan
from objlens.tasks.shared import text_models

STUDY = """
datasets:
  sprites: {kind: sprites, train: 4, val: 2, test: 2}
  asked: {kind: own_questions, path: photos/questions.csv}
text_models: {t5: {source: "hf:google-t5/t5-small", revision: abc}}
models: {A: {kind: cnn}}
studies:
  toy:
    questions: {per_image: 5}
    vqa: {datasets: [sprites], models: [A], text_model: t5, depths: [1]}
"""
TABLE = "results/toy/accuracy.csv"


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(text):
        Path("params.yaml").write_text(text)
        return Plan()

    return plan


def pretend_made(plan):
    jobs = [job for job in lineage(*plan.target(TABLE).inputs).values() if job.is_stored]
    for job in jobs:
        save_record(job.path, recipe(job))
        job.path.touch()
    return {job.step: job for job in jobs}


def test_an_added_field_is_hashed_against_its_value_before_and_not_its_default():
    @dataclass
    class Section:
        rule: str = added(before="old", default="new")

    assert (describe(Section("old")), describe(Section())) == ({}, {"rule": "new"})


def test_questions_are_balanced_by_their_words_and_earlier_ones_are_not_served(planned):
    earlier = STUDY.replace("per_image: 5", "per_image: 5, balance: templates")
    assert "balance" not in pretend_made(planned(earlier))["questions"].settings["settings"]

    plan = planned(STUDY)
    assert plan.settings.study("toy").questions.balance == "words"
    assert {"questions", "head"} <= {job.step for job in plan.to_make([TABLE])}
    assert "1 questions (sprites)\n    Under `balance: templates`" in upgrades.notice(plan, [TABLE])
    assert not Adoption([plan.target(TABLE)], Records()).kept

    assert not upgrades.notice(planned(STUDY.replace("per_image: 5", "per_image: 6")), [TABLE])
    assert "head" not in {job.step for job in planned(earlier).to_make([TABLE])}


@pytest.mark.parametrize(
    "question, readable",
    [("它是什么颜色？", False), ("Это шар?", False), ("¿Qué tamaño?", False), ("Wie groß?", True)],
)
def test_scores_of_questions_that_t5_could_not_read_are_made_again(question, readable, planned):
    Path("photos").mkdir()
    for number in range(10):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(f"photos/{number}.png")
    rows = "".join(f"{number}.png,{question},{number % 2}\n" for number in range(10))
    Path("photos/questions.csv").write_text(f"image,question,answer\n{rows}")
    own = STUDY.replace("datasets: [sprites]", "datasets: [asked]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_models, "TOLERATED", 1)
        pretend_made(planned(own))

    plan = planned(own)
    again = {job.step: job for job in plan.to_make([TABLE])}
    assert ("head" not in again) == readable
    assert ("T5 lacks the letters" not in upgrades.notice(plan, [TABLE])) == readable
    assert readable or "xlm-roberta" in again["text"].arguments["text_model"].value.source


@pytest.fixture
def earlier_folder(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("releases") / "0.3.0.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    release.upgrade(Path("params.yaml"), "0.3.0")


@pytest.mark.workflow
def test_a_replaced_method_is_announced_and_its_results_outlive_pruning(earlier_folder):
    plan, (why,) = Plan(), versions.corrections()["discovery.objlens"]
    said = upgrades.notice(plan, plan.settings.targets)
    assert f"2 boxes (coco-vit-objlens, coco-vit-objlens-2)\n    {why}" in said
    jobs = Status(plan, plan.settings.targets).jobs
    told = [job.why for job in jobs if "objlens" in job.artifact.name]
    assert told == [(f"objlens has corrected it: {why}",)] * 4
    old = {*Path("results/store").glob("*/*objlens*")}
    assert len(old) == 8 and not old & {*leftovers(plan).unused}


def test_an_earlier_params_yaml_does_not_vouch_for_the_new_method_on_its_old_backbone(planned):
    catalogue = planned("""
backbones: {dinov2-reg-base: {source: "hf:a/base"}, dinov2-reg-small: {source: "hf:a/small"}}
methods:
  objlens-2:
    kind: objlens-2
    backbone: dinov2-reg-base
    tested: {dinov2-reg-base: {}, dinov2-reg-small: {}}
""").settings.catalogue
    (warning,) = named_method("objlens-2", None, catalogue).warnings
    assert warning.endswith("untested on dinov2-reg-base. They suit dinov2-reg-small.")


def test_t5_has_the_letters_that_it_is_trusted_with():
    tokenizer = Tokenizer.from_file(hf_hub_download("google-t5/t5-small", "tokenizer.json"))
    unknown = tokenizer.token_to_id("<unk>")
    assert unknown not in tokenizer.encode(" ".join(text_models.T5_LETTERS)).ids


def test_a_removed_setting_stops_only_the_targets_that_use_it_and_names_its_line(planned):
    plan = planned(f"{STUDY}    discovery:\n      datasets: [sprites]\n      models: [Mine]\n")
    assert plan.target(TABLE)
    for target in ("object_dino/corloc.csv", "report.html", "measurements.csv"):
        with pytest.raises(InputError, match=r"line 13, studies.toy.discovery.models: feature-cut"):
            plan.target(f"results/toy/{target}")


def test_discover_runs_the_most_accurate_method():
    options = {each.name: each.default for each in get_command(app).commands["discover"].params}
    assert options["method"] == objlens.discover.__kwdefaults__["method"] == "objlens-2"


def test_the_install_compiles_bytecode_and_is_quiet():
    dry = ["make", "--dry-run", "--always-make", "install"]
    said = subprocess.check_output(dry, cwd=Path(__file__).parents[2], text=True)
    assert "-m compileall" in said and "pip install --quiet" in said
