"""Each note and departure says which runs it is true of."""

import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from representations.studies import planned

from objlens.engine.published import ITEMS
from objlens.tasks.shared.scope import scoped, values
from objlens.tasks.vqa import choice
from objlens.tasks.vqa import runs as vqa

RUNS = [*product(["d1", "d2", "d3"], ["a_long_name_of_a_model", "m2", "m3", "m4"], [2, 15])]
UNEVEN = {
    "extends": "smoke",
    "discovery": {"datasets": ["clevr6", "clevrtex"], "methods": ["tokencut"]}
    | {"backbones": ["dinov2-small", "dino-small"]},
    "methods": {"tokencut": {"tested": {"dinov2-small": {"size": 224, "fit": "square"}}}},
    "datasets": {"clevrtex": {"image_size": 128}},
    "models": {"SA": {"image_size": 64}},
    "vqa": {
        "datasets": ["clevr6", "clevrtex"],
        "models": ["DINOv2", "SA", "CNN"],
        "only": [],
        "long_run": None,
        "exclude": [{"models": ["SA"], "datasets": ["clevr6"], "seeds": [1]}],
        "overrides": [
            {"where": {"model": "question-only"}, "steps": 7},
            {"where": {"dataset": "clevrtex", "depth": 1}, "batch_size": 5},
            {"where": {"dataset": "clevr6", "model": "SA"}, "learning_rate": 1e-4},
        ],
    },
}


def read(line, run):
    """The sentence, and whether a reader would take it to be true of the run."""
    sentence, word, scope = re.fullmatch(
        r"(.*?)(?: This holds (only|except) (.*)\.)?", line
    ).groups()
    if not word:
        return sentence, True
    parts = {"on": run[0], "for": run[1], "at": f"T-{run[-1]}"}
    named = any(
        all(
            parts[key] in re.split(", | and ", names)
            for key, names in re.findall(r"(for|on|at) (.*?)(?= (?:on|at) |$)", group)
        )
        for group in scope.split(", and ")
    )
    return sentence, named == (word == "only")


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(st.sampled_from(RUNS), st.sets(st.sampled_from(["A.", "B."]))))
def test_a_reader_finds_each_sentence_true_of_just_its_runs(said):
    lines = scoped(said)
    for run, own in said.items():
        assert {sentence for sentence, holds in (read(line, run) for line in lines) if holds} == own


def test_runs_are_named_by_what_sets_them_apart():
    seeds = {run: "2" if run == ("d1", "m2", 2) else "1" for run in RUNS}
    assert values(seeds) == "2 for m2 on d1 at T-2 and otherwise 1"
    said = {run: ["A."] * (run[0] == "d2") + ["B."] * (run[1:] != ("m2", 2)) for run in RUNS}
    assert scoped(said) == ["B. This holds except for m2 at T-2.", "A. This holds only on d2."]
    assert (
        values({run: f"{run[2]} layers" for run in RUNS}) == "2 layers at T-2 and 15 layers at T-15"
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("study"))
        yield planned({"studies.uneven": UNEVEN}).settings.study("uneven")


def lines(drawing):
    return [*drawing.off_protocol, *drawing.departures]


@pytest.mark.parametrize("item", ["accuracy", "table7", "figure2", "figure14", "gallery"])
def test_what_is_said_of_a_head_is_how_that_head_was_trained(study, item):
    drawing = ITEMS[item].plan(study)
    heads = [
        each.scores.arguments["answers"] for each in drawing.measurements if "depth" in each.labels
    ]
    labels = [each.labels for each in drawing.measurements if "depth" in each.labels]
    runs = [(each["dataset"].split()[0], each["model"], each["depth"]) for each in labels]
    if item == "gallery":
        heads = [each["answers"] for each in drawing.arguments["runs"]]
        runs = [("clevr6", model, 1) for model in ("DINOv2", "SA", "CNN")]
    papers = {"steps": 600_000, "batch_size": 128, "learning_rate": 1e-4}
    assert runs
    for (run, head), (key, usual) in product(zip(runs, heads, strict=True), papers.items()):
        own = [line for line in lines(drawing) if f"(vqa.{key})" in line and read(line, run)[1]]
        value = getattr(head.arguments["training"], key)
        assert [re.search(r" is (\S+), not", line)[1] for line in own] == [f"{value:,}"] * (
            value != usual
        )
    assert all(any(read(line, run)[1] for run in runs) for line in lines(drawing))


def noted(said, run):
    """The value that a reader finds for a run in `1 for A; 2 for B on d; otherwise 3`."""
    for part in re.split(r"(?:; |, | and )(?=\d|otherwise)", said):
        value, scope = re.fullmatch(r"(?:otherwise )?(\d+)(?: steps| pixels)? ?(.*)", part).groups()
        if not scope or read(f"A. This holds only {scope}.", run)[1]:
            return int(value)


@pytest.mark.parametrize("item", ["accuracy", "table7", "figure2", "scorecard_paper"])
def test_the_notes_give_each_head_its_own_steps_seeds_and_input(study, item):
    pattern = r"VQA, the input is (.*?)\. The VQA head trains for (.*?)\. Its .* is (.*?)\."
    size, steps, seeds = re.search(pattern, " ".join(ITEMS[item].plan(study).protocol[:2])).groups()
    heads = {}
    for each in ITEMS["accuracy" if "scorecard" in item else item].plan(study).measurements:
        if "depth" in (labels := each.labels):
            run = labels["dataset"].split()[0], labels["model"], labels["depth"]
            heads.setdefault(run, []).append(each.scores.arguments["answers"])
    assert len({len(each) for each in heads.values()}) > 1
    for run, each in heads.items():
        assert noted(steps, run) == each[0].arguments["training"].steps
        assert noted(seeds, run) == len(each)
        if run[1] != "question-only":
            usual = {"DINOv2": 56, "SA": 64, "CNN": 128 if run[0] == "clevrtex" else 64}
            assert noted(size, run) == usual[run[1]]


def test_a_table_says_of_each_run_all_that_the_run_alone_would_be_told(study):
    whole = lines(ITEMS["accuracy"].plan(study))
    for cell in (cell for name in study.vqa.datasets for cell in vqa.cells(study, name)):
        told = {sentence for sentence, holds in (read(line, cell) for line in whole) if holds}
        assert set(lines(choice.drawing(study, "", "", [cell], whole=False))) <= told


@pytest.mark.parametrize("item", ["accuracy", "probes", "segmentation"])
def test_a_models_size_and_seeds_are_told_for_each_data_set(study, item):
    said = lines(ITEMS[item].plan(study))
    assert "SA sees 64 px, not 128. This holds only on clevrtex." in said
    [short] = (line for line in said if "1 of the 3 seeds" in line)
    assert read(short, ("clevr6", "SA", 2))[1] and not read(short, ("clevrtex", "SA", 2))[1]


def test_a_methods_departure_names_its_backbone_and_a_gallery_has_one_data_set(study):
    table, gallery = (
        lines(ITEMS[f"object_dino/{name}"].plan(study)) for name in ("corloc", "gallery")
    )
    [resized] = (line for line in table if "resizes images" in line)
    assert resized.endswith("This holds only on DINOv2.")
    assert "clevrtex" in str(table) and "clevrtex" not in str(gallery) and resized in gallery


def test_a_backbone_that_no_paper_uses_is_a_departure_under_both_its_names(study):
    for name in ("corloc", "gallery"):
        said = {
            line for line in lines(ITEMS[f"object_dino/{name}"].plan(study)) if "weights" in line
        }
        assert said == {"The weights of DINOv2 (dinov2-small) are not the paper's."}


def test_our_own_method_says_where_it_leaves_its_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for changes, said in [
        ({}, []),
        ({"closer": 3}, ["objlens-2 has closer 3, where its default is 8."]),
    ]:
        grid = {"datasets": ["sprites"], "methods": ["objlens-2"]}
        mine = {"discovery": grid, "methods": {"objlens-2": changes}}
        drawing = ITEMS["object_dino/corloc"].plan(
            planned({"studies.mine": mine}).settings.study("mine")
        )
        assert [line for line in drawing.protocol if "its default" in line] == said
