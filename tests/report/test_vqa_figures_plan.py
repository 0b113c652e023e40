"""Which runs each figure asks for, and which figures a study has."""

from collections import Counter
from pathlib import Path

import pytest
from PIL import Image
from representations.studies import planned

from objlens.config.questions import QuestionSettings
from objlens.datasets.scenes import Vocabulary
from objlens.engine.item import NotInStudyError
from objlens.engine.published import ITEMS, published
from objlens.questions.templates import templates
from objlens.tasks.vqa.figure_items import CATEGORIES

FIGURES = [number for number in range(2, 28) if number != 9]
OWN = {
    "extends": "quick",
    "discovery": None,
    "datasets": {
        "toys": {"kind": "sprites", "train": 40, "val": 4, "test": 4},
        "few toys": {"kind": "subset", "of": "toys", "train": 10},
    },
    "models": {"Mine": {"kind": "sa"}},
    "questions": {"families": ["zero_hop"]},
    "vqa": {"datasets": ["toys", "few toys"], "models": ["Mine", "DINOv2", "VAE"]},
    "segmentation": {},
    "probes": {},
}
PHOTOS = {
    "extends": "paper",
    "datasets": {"mine": {"kind": "own_questions", "path": "questions.csv"}},
    "vqa": {"datasets": ["mine", "vqa_v2"], "models": ["DINOv2"]},
}
FAILED = {"dataset": "multi_dsprites", "model": "STEVE", "seed": 1, "reason": "it collapsed"}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    changes = {
        "studies.own": OWN,
        "studies.photos": PHOTOS,
        "studies.less": {"extends": "paper", "vqa": {"exclude_seeds": [FAILED]}},
        "studies.one_probe": {"extends": "paper", "probes": {"seeds": [2], "steps": 7}},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("study"))
        Image.new("RGB", (8, 8)).save("a.png")
        Path("questions.csv").write_text("image,question,answer\na.png,Is it dark?,yes\n")
        yield planned(changes).settings.studies


def plan(study, number):
    return ITEMS[f"figure{number}"].plan(study)


def runs(drawing):
    labels = [each.labels for each in drawing.measurements]
    return labels + [run["labels"] for run in drawing.arguments.get("runs", ())]


def has(study, number):
    try:
        plan(study, number)
    except NotInStudyError as error:
        assert f"studies.{study.name}" in str(error) or "section" in str(error)
        return False
    return True


# A scene set has 33 heads at a depth (CLEVRTex 30) and two baselines. VQA-v2 has 15 heads,
# and 3 of question-only.
@pytest.mark.parametrize(
    "number, depths, tasks",
    [
        (2, {15}, {"vqa": 96 + 6}),
        (3, {2, 5, 15, 20}, {"vqa": 4 * 96}),
        (4, {2}, {"vqa": 15 + 3 + 1}),
        (5, {15}, {"vqa": 96, "probe": 96}),
        (6, {15}, {"vqa": 5 * 3, "segmentation": 5 * 3}),
        (7, {15}, {"vqa": 2 * 33}),
        (8, {2, 20}, {"vqa": 3 + 1 + 1}),
        (10, {15}, {"vqa": 96, "probe": 96}),
        (11, {15}, {"vqa": 6 * 3, "segmentation": 6 * 3}),
        (13, {15}, {"vqa": 6 * 3, "segmentation": 6 * 3}),
        (15, {15}, {"vqa": 4 * 33}),
        (16, {15}, {"vqa": 4 * 33}),
        (17, {2, 15}, {"vqa": 96 + 15}),
        (22, {15}, {"vqa": 96 + 6}),
        (27, {2}, {"vqa": 15 + 3 + 1}),
    ],
)
def test_the_papers_figures_ask_for_their_runs_at_its_protocol(studies, number, depths, tasks):
    drawing = plan(studies["paper"], number)
    assert Counter(run["task"] for run in runs(drawing)) == tasks
    assert {run["depth"] for run in runs(drawing) if "depth" in run} == depths
    assert drawing.off_protocol == () and "missing" not in str(drawing.departures)


def test_figure8_has_the_long_run_beside_the_two_short_ones(studies):
    heads = published(studies["paper"], "figure8").inputs
    assert {(h.name[:-6], h.arguments["training"].steps) for h in heads} == {
        ("multi_dsprites_40k-SA-T2", 600_000),
        ("multi_dsprites_40k-DINOv2-T2", 600_000),
        ("multi_dsprites-VAE-T20", 3_000_000),
    }


@pytest.mark.parametrize(
    "name, numbers",
    [
        ("smoke", FIGURES),
        ("demo", [2]),
        ("quick", [4]),
        ("learning", []),
        ("own", [2, 5, 6, 7, 10, 11, 15, 16, 17, 18, 19, 25, 26]),
    ],
)
def test_a_study_has_the_figures_that_it_can_and_is_told_why_not_others(studies, name, numbers):
    assert [number for number in FIGURES if has(studies[name], number)] == numbers


def test_a_users_data_set_in_place_of_the_papers_is_a_departure(studies):
    assert "The data set is toys, not clevr6." in plan(studies["own"], 11).off_protocol
    sizes = plan(studies["own"], 7)
    assert sizes.arguments["images"] == {"few toys": 10, "toys": 40}
    assert any(line.startswith("The data sets are few toys, toys") for line in sizes.off_protocol)
    assert [*sizes.arguments["kinds"]] == ["DINOv2", "VAE", "Mine"]


def test_figure4_is_at_t2_whichever_photographs_come_first(studies):
    assert {run["depth"] for run in runs(plan(studies["photos"], 4)) if "depth" in run} == {2}


@pytest.mark.parametrize("number", [4, 27])
def test_no_title_calls_a_stand_in_vqa_v2(studies, number):
    assert "on vqa_v2 (stand-in)," in plan(studies["smoke"], number).title


@pytest.mark.parametrize("number", [2, 5, 7, 13, 14, 17])
def test_an_excluded_seed_is_not_asked_for_and_is_stated(studies, number):
    drawing = plan(studies["less"], number)
    ours = [r for r in runs(drawing) if r["model"] == "STEVE" and "multi_dsprites" in r["dataset"]]
    assert {run["seed"] for run in ours} == {0, 2}
    assert any("it collapsed" in line for line in drawing.departures)


def test_only_seeds_that_have_a_partner_are_asked_for(studies):
    drawing = plan(studies["one_probe"], 5)
    assert {run["seed"] for run in runs(drawing) if run["model"] == "SA"} == {2}
    said = "For the probes, the number of training steps is 7, not 6,000 (probes.steps)."
    assert said in drawing.off_protocol
    # In the smoke study, SA's second seed runs on the whole set only.
    assert {run["seed"] for run in runs(plan(studies["smoke"], 7))} == {0}


def test_each_category_lists_the_families_that_ask_it():
    attributes = dict.fromkeys(("shape", "color", "size"), ("one", "other"))
    fitted = templates(Vocabulary(attributes, ("left",), 5), QuestionSettings())
    for category, families in CATEGORIES.values():
        assert set(families) == {each.family for each in fitted if each.category == category}
