"""Tables, comparisons and partial results, from made-up scores and answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from photographs import layouts
from representations.studies import made, planned
from scipy import stats
from workflow.folder import Folder

from objlens.cli.partial import partial
from objlens.config.errors import InputError
from objlens.datasets.photographs import vqa_v2
from objlens.datasets.questionset import QuestionSet
from objlens.engine.job.__main__ import make
from objlens.engine.resources import uses_gpu
from objlens.engine.targets import Plan
from objlens.report.measurements import read_measurements
from objlens.store import hdf5
from objlens.store.scores import Score, read_scores, write_scores
from objlens.tasks.shared import questions
from objlens.tasks.vqa import tables as accuracy
from objlens.tasks.vqa.published_accuracy import published

SMALL = {
    "extends": "paper",
    "datasets": {
        "vqa_v2": {"kind": "sprites", "questions": "vqa_v2", "train": 4, "val": 2, "test": 6}
    },
    "questions": {"per_image": 10, "templates": "objlens"},
    "vqa": {"models": ["SA", "STEVE", "CLIP", "DINOv2"]},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def runs(plan, name):
    return plan.target(f"results/{name}").arguments["measurements"]


def score(run, number, offset=0.0):
    """Made-up scores: the paper's values plus `offset`, spread by the seed around that mean."""
    labels = run["labels"]
    spread = [-0.3, 0.1, 0.2][labels["seed"]] if labels.get("weights") == "trained" else 0
    row = "MultiCNN" if labels["model"] == "question-only" else labels["model"]
    scores = [
        Score(f"accuracy/{name}".removesuffix("/Overall"), value + offset + spread, 1000)
        for name, value in published(number).loc[row].items()
    ]
    run["scores"].path.parent.mkdir(parents=True, exist_ok=True)
    write_scores(run["scores"].path, [*scores, Score("f1", 1.0, 9), Score("gflops", 2.0, 9)])


def drawn(plan, name):
    folder = made(plan.target(f"results/{name}"))
    return pd.read_csv(folder / "item.csv"), json.loads((folder / "item.json").read_bytes())


@pytest.mark.parametrize("number", [7, 13])
def test_a_table_has_the_papers_rows_and_columns_then_students_intervals(number):
    plan, papers = planned(), published(number)
    for run in runs(plan, f"table{number}.csv"):
        score(run, number, offset=-1)
    table = drawn(plan, f"table{number}.csv")[0].set_index("Model")
    if number == 7:  # the blind row is last, and was given MultiCNN's scores
        stuck = table.pop("Still at baseline").dropna()
        assert table.index[-1] == "question-only" and "DINOv2" not in stuck
        assert stuck["MultiCNN"] == "every category" and "Query Color" not in stuck["CNN"]
        table = table[:-1]
    assert list(table) == [*papers, *(f"{name} ±" for name in papers)]
    pd.testing.assert_frame_equal(table[list(papers)], papers - 1)
    half = stats.t.interval(0.95, 2, scale=stats.sem([-0.3, 0.1, 0.2]))[1]
    assert table.loc["STEVE", "Overall ±"] == round(half, 1)
    assert np.isnan(table.loc["DINOv2", "Overall ±"])


def test_one_seed_at_its_baseline_is_named_though_the_mean_is_far_above_it():
    plan = planned()
    for run in runs(plan, "table7.csv"):
        score(run, 7)
        if (run["labels"]["model"], run["labels"]["seed"]) == ("STEVE", 1):
            scores = {each.metric: each for each in read_scores(run["scores"].path)}
            scores["accuracy/Less"] = Score("accuracy/Less", 75, 1000)
            write_scores(run["scores"].path, [*scores.values()])
    table, about = drawn(plan, "table7.csv")
    assert table.set_index("Model").loc["STEVE", "Still at baseline"] == "Less (seed 1)"
    assert "Less for STEVE (seed 1)" in str(about)


def test_counts_that_are_not_the_papers_are_said_before_any_gpu_job_and_with_the_table(capsys):
    answers = [("yes/no", "yes"), ("number", "2")]
    data = layouts.vqa(Path("vqa"), [(n % 7, *answers[n % 2]) for n in range(12)])
    plan = planned({"datasets.vqa_v2.path": str(data)})
    jobs = plan.to_make(["results/table13.csv"])
    (check,) = (job for job in jobs if job.step == "paper_counts")
    on_gpu = [job for job in jobs if uses_gpu(job.step)]
    assert {job.step for job in on_gpu} == {
        "features",
        "upstream",
        "trained_features",
        "text",
        "head",
    }
    assert {each.path for job in on_gpu for each in plan.checks_before(job.path)} == {check.path}
    assert all(plan.checks_before(job.path) for job in on_gpu)
    made(check)
    said = "vqa_v2 differs from the paper's Table 6: train questions 12, not 215,553; "
    assert f"objlens: note: {said}" in capsys.readouterr().err
    for run in runs(plan, "table13.csv"):
        score(run, 13)
    assert said in str(drawn(plan, "table13.csv")[1])


def test_a_category_named_like_another_column_stays_apart():
    scores = [
        Score("accuracy", 50, 4),
        Score("accuracy/Overall", 0, 2),
        Score("accuracy/Model", 100, 2),
    ]
    write_scores(Path("s.json"), scores)
    run = {
        "labels": {"dataset": "d", "model": "M", "depth": 2, "seed": 0},
        "scores": Path("s.json"),
    }
    assert accuracy.table(read_measurements([run])).data.to_dict("records") == [
        {"Model": "M", "Overall": 50, "Overall questions": 0, "Model questions": 100}
    ]


def test_the_comparison_keeps_published_values_apart_and_flags_misprints():
    plan = planned()
    for run in runs(plan, "table12.csv"):
        score(run, 12, offset=-2)
    table, about = drawn(plan, "table12_vs_paper.csv")
    steve = table.set_index(["Model", "Category"]).loc["STEVE", "Overall"]
    assert (steve["Ours"], steve["Published by the authors"]) == (95.9, 97.9)
    assert len(table) == 15 * 12 and set(table["Ours less published"]) == {-2.0}
    assert set(table.dropna(subset="Remark")["Model"]) == {"DINOv2"}
    assert set(table["Our protocol"]) == {"the paper's"} and "NOT" not in about["title"]


@pytest.mark.parametrize(
    "change", [{"vqa": {"steps": 5}}, {"datasets": {"clevr6": {"kind": "sprites"}}}]
)
def test_the_comparison_says_in_every_row_when_the_protocol_differs(change):
    plan = planned({"studies.mine": {"extends": "paper", **change}})
    for run in runs(plan, "mine/table7.csv"):
        score(run, 8 if run["labels"]["model"] != "MONet" else 12)  # neither has Material
    table, about = drawn(plan, "mine/table7_vs_paper.csv")
    assert set(table["Our protocol"]) == {"NOT THE PAPER'S"} and about["title"].startswith("NOT")
    lacking = table[table["Category"] == "Query Material"]
    assert lacking["Ours"].isna().all() and lacking["Published by the authors"].notna().all()


def test_the_stand_in_for_vqa_v2_asks_only_for_yes_no_and_numbers():
    study = planned({"studies.mine": SMALL}).settings.study("mine")
    asked = QuestionSet(made(questions.questions(study, "vqa_v2")))
    assert asked.categories == vqa_v2.CATEGORIES and set(asked.answers) <= set(vqa_v2.ANSWERS)
    pairs = zip(asked.answer[:], asked.category[:], strict=True)
    kinds = {(asked.answers[answer].isdigit(), asked.categories[code]) for answer, code in pairs}
    assert kinds == {(True, "Number"), (False, "Yes/No")}


def answer(run, wrong):
    """A finished head that gets all but the first `wrong` questions right. Gives its accuracy."""
    given = run["scores"].arguments
    asked = QuestionSet(made(given["questions"]))
    predicted = asked.answer[asked.splits["test"].start :]
    predicted[:wrong] = predicted[:wrong] == 0
    given["answers"].path.parent.mkdir(parents=True, exist_ok=True)
    with hdf5.create(given["answers"].path, "answers") as file:
        file["predicted"], file.attrs["gflops"] = predicted, 0.25
    return 100 * (1 - wrong / len(predicted))


def test_partial_shows_finished_heads_marks_the_gaps_and_stores_nothing(capsys):
    plan = planned({"studies.mine": SMALL})

    def shown(target="table13.csv"):
        capsys.readouterr()
        before = set(Path().glob("results/**/*"))
        partial(f"results/mine/{target}")
        assert set(Path().glob("results/**/*")) == before
        text = capsys.readouterr().out
        return text, {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}

    text, rows = shown()
    assert "PARTIAL: 0 of 5 runs" in text and rows["STEVE"] == ["0/3", "--"]

    dino, _, *steve = runs(plan, "mine/table13.csv")
    answer(dino, 0)
    make(dino["scores"])
    stored = {each.metric: each.value for each in read_scores(dino["scores"].path)}
    assert (stored["balanced_accuracy"], stored["f1"], stored["gflops"]) == (100, 100, 0.25)
    values = [answer(steve[0], 3), answer(steve[2], 4)]  # not scored yet
    half = stats.t.interval(0.95, 1, scale=stats.sem(values))[1]

    text, rows = shown()
    assert "PARTIAL: 3 of 5 runs" in text and "generated stand-in" in text
    assert rows["Model"] == ["Seeds", "Overall", "Number", "Yes/No"]
    assert rows["DINOv2"] == ["1/1", "100.0", "100.0", "100.0"]
    assert rows["CLIP"] == ["0/1", "--", "--", "--"]
    assert rows["STEVE"][:4] == ["2/3", f"{np.mean(values):.1f}", "±", f"{half:.1f}*"]
    assert "PARTIAL: 3 of" in shown("accuracy.md")[0]
    with pytest.raises(InputError, match="no partial form"):
        shown("probes.csv")


@pytest.mark.workflow
def test_a_table_is_not_published_while_a_run_is_missing_or_has_failed(tmp_path):
    folder = Folder(tmp_path)
    folder.set("studies.mine", SMALL | {"vqa": {"models": ["SA", "DINOv2"]}})
    plan = Plan()
    *others, last = runs(plan, "mine/table13.csv")
    for run in others:
        score(run, 13)
    with pytest.raises((InputError, FileNotFoundError), match=last["scores"].path.name):
        make(plan.target("results/mine/table13.csv"))

    answer(last, 0)
    last["scores"].arguments["answers"].path.write_bytes(b"cut short")
    output = folder.run("snakemake", "--keep-going", "results/mine/table13.csv", fails=True)
    assert "score_answers" in output
    assert not list(Path("results").glob("mine/*")) + list(Path("results").glob("store/draw/t*"))
