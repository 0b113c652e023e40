"""`objlens compare` on a user's own models and data."""

import html
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from own.samples import coco_file, csv_text, photographs, question_rows, scenes_file
from report import article
from representations.studies import PARAMS, made
from typer.testing import CliRunner

from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.datasets.questionset import QuestionSet
from objlens.engine.artifact import lineage
from objlens.engine.targets import Plan

pytestmark = pytest.mark.workflow

VIT, MAP, FILE = "=1+1 <script>", "$(x)_100%", "mine.h5"
ENTRIES = f"""backbones:
  "{VIT}": {{source: "timm:test_vit", weights: random}}
  "{MAP}": {{source: "timm:test_resnet", weights: random}}
"""


@pytest.fixture(autouse=True)
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PARAMS.with_name("Snakefile"), ".")
    Path("params.yaml").write_text(PARAMS.read_text().replace("\nbackbones:\n", f"\n{ENTRIES}"))
    Path("q.csv").write_text(csv_text(question_rows()))
    photographs()


def compare(*arguments):
    result = CliRunner().invoke(
        app, ["compare", *arguments, "--no-run", "--scale", "0.005"], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout.split("/")[1]


def test_three_kinds_of_model_on_a_users_data():
    names = photographs()
    coco_file(names)
    with h5py.File(FILE, "w") as file:  # a map on which the box stands out
        file["names"], file["tokens"] = names, np.full((10, 5, 5, 2), [1.0, 0.0])
        file["tokens"][:, 1:4, 1:3] = np.full((10, 3, 2, 2), [0.0, 1.0])
    rows = [*question_rows(), *([f"photos/p{i}.png", "Name?", f"n{i}"] for i in range(10))]
    Path("q.csv").write_text(csv_text(rows))
    data = ["--questions=q.csv", "--data=boxes.json"]
    study = compare(VIT, MAP, FILE, *data, "--scores=corloc,probes,vqa", "--image-size=96")

    drawing = Plan().target(f"results/{study}/scorecard.csv")
    card = pd.read_csv(made(drawing) / "item.csv", keep_default_na=False)
    card["Model"] = card["Model"].str.removesuffix(" (random weights)")
    card = card.set_index(["Score", "Model"])
    assert card.loc[("CorLoc", FILE), "Value"] == "100.0"
    assert card.loc[("Probe, shape accuracy", FILE), "Remark"] == "not under probes.models"
    assert card.loc[("VQA, T-2", "majority"), "Value"] == "16.7"  # one answer in six
    for row in [("Probe, shape accuracy", MAP), ("VQA, T-2", MAP), ("VQA, T-2", FILE)]:
        low, value, high, _ = map(float, card.loc[row, ["Low", "Value", "High", "Baseline"]])
        assert low <= value <= high

    each = pd.read_csv(made(Plan().target(f"results/{study}/per_image.csv")) / "item.csv")
    means = each.groupby(["metric", "model"])["value"].mean()
    assert means["corloc", FILE] == 100 and means["accuracy", "majority"] == pytest.approx(100 / 6)
    assert {("accuracy/shape", MAP), ("r2/x", f"{MAP}, shuffled")} <= set(means.index)

    runs = lineage(drawing).values()
    assert not any(set(str(run.path)) & set("$(<=% ") for run in runs)
    for head in (run for run in runs if run.step == "head"):
        asked = QuestionSet(head.arguments["questions"].path)
        with h5py.File(head.path) as file:
            shapes = {len(weight) for key, weight in file["weights"].items() if "classifier" in key}
        assert asked.choices in shapes and len(asked.answers) not in shapes

    latex = (drawing.path / "item.tex").read_text()
    assert r"=1+1 \textless{}script\textgreater{}" in latex and r"\$(x)\_100\%" in latex
    if shutil.which("pdflatex"):
        assert article.misfits([drawing.path / "item.tex"], Path()) == []
    page = (made(Plan().target(f"results/{study}/report.html")) / "item.html").read_text()
    assert page.count("<script>") == 1  # its own
    assert all(f">{html.escape(name)} (random weights)</td>" in page for name in (VIT, MAP))


def test_a_name_without_a_latin_letter_gives_paths_that_the_rules_match():
    Path("q.csv").rename("照片.csv")
    page = f"results/{compare(MAP, '--questions=照片.csv')}/report.html"
    rules = PARAMS.with_name("workflow").joinpath("rules/common.smk").read_text()
    pattern = re.search('file=r"(.+)"', rules)[1]
    assert all(re.fullmatch(pattern, path.name) for path in lineage(Plan().target(page)))


def test_a_factorys_new_weights_are_compared_anew():
    Path("lab").mkdir()
    Path("lab/net.py").write_text(
        "import pathlib, torch\ndef build():\n"
        "    return torch.nn.AvgPool2d(int((pathlib.Path(__file__).parent / 'size').read_text()))\n"
    )
    Path("lab/size").write_text("32")
    name = compare("python:lab/net.py:build")
    assert Plan().settings.study(name).backbones["python:lab/net.py:build"].files == ("lab/size",)


def test_scenes_give_questions_and_probes():
    scenes_file(photographs())
    study = compare(MAP, "--data", "scenes.json")
    plan = Plan()
    settings = plan.settings.study(study)
    assert settings.vqa.datasets == settings.probes.datasets == ("scenes",)
    assert settings.scorecard is None
    runs = lineage(plan.target(f"results/{study}/report.html")).values()
    asked = QuestionSet(made(next(run for run in runs if run.step == "questions")))
    assert {"ochre", "mug"} <= {asked.answers[code] for code in asked.answer}
    assert '"accuracy/shape"' in made(next(run for run in runs if run.step == "probe")).read_text()


def test_no_study_is_overwritten_and_a_fault_changes_nothing():
    assert compare(MAP) == "compare"
    saved = Path("comparisons/compare.yaml")
    before = saved.read_text()
    Path("comparisons/theirs.yaml").write_text("a: 1")
    Path("q.csv").write_text(csv_text(question_rows(1)))
    for arguments, message in [
        ([MAP, "--name", "demo"], "has a study named 'demo'"),
        ([MAP, "--name", "theirs"], "theirs.yaml is not objlens's"),
        ([MAP, "--name", "a/b"], "a study names a folder"),
        ([MAP, "--questions", "q.csv"], "one distinct image"),
        (["dinov2-smal"], "Did you mean 'dinov2-small'"),
        (["q.csv"], "q.csv"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(*arguments)
    assert saved.read_text() == before
    assert not list(Path().glob(".partial*"))
