import csv
import json

import numpy as np
import pandas as pd
import pytest
from report import article
from report.browser import needs
from report.labels import illegible
from scorecard.fields import judged, noisy

from objlens.report.fonts import wrapped
from objlens.report.forms import write_table
from objlens.report.latex import ESCAPES
from objlens.report.layout import Cells, blocks
from objlens.report.measurements import read_measurements
from objlens.report.output import Table
from objlens.report.steps import draw
from objlens.report.style import style
from objlens.report.verdicts import write_verdicts
from objlens.store.scores import Score, write_scores
from objlens.tasks.scorecard import disagreements, intervals
from objlens.tasks.vqa import bars as vqa_bars

AWKWARD = "=1+1 <script>$(x)_%|"


@pytest.fixture
def runs(tmp_path):
    entries = []
    for model, weights, seed, value in [
        ("MAE", "pretrained", 0, 50.0),
        ("MAE", "pretrained", 1, 52.0),
        ("MAE", "pretrained", 2, 57.0),
        (AWKWARD, "random", 0, 20.0),
    ]:
        path = tmp_path / f"{len(entries)}.json"
        values = {"accuracy": value, "accuracy/Number": None, "accuracy/Yes/No": value + 1}
        write_scores(path, [Score(metric, number, 10) for metric, number in values.items()])
        labels = {"dataset": "d", "model": model, "weights": weights, "depth": 2, "seed": seed}
        entries.append({"labels": {"task": "vqa", **labels}, "scores": path})
    return entries


def drawn(folder, function, runs):
    arguments = {"title": AWKWARD, "arguments": {}, "departures": [AWKWARD], "records": {}}
    draw.run(folder, function=function, measurements=runs, **arguments)
    return folder / "item"


def test_a_table_has_means_in_order_marks_random_weights_and_keeps_empty_columns(tmp_path, runs):
    stem = drawn(tmp_path / "table", "vqa.tables.table", runs)
    assert list(csv.reader(stem.with_suffix(".csv").read_text().splitlines())) == [
        ["Model", "Overall", "Number", "Yes/No", "Overall ±", "Number ±", "Yes/No ±"],
        ["MAE", "53.0", "", "54.0", "9.0", "", "9.0"],
        [f"'{AWKWARD} (random weights)", "20.0", "", "21.0", "", "", ""],
    ]
    assert json.loads(stem.with_suffix(".json").read_text())["departures"] == [AWKWARD]
    assert r"=1+1 \<script\>\$(x)\_%\| (random weights)" in stem.with_suffix(".md").read_text()
    escaped = r"=1+1 \textless{}script\textgreater{}\$(x)\_\%\textbar{} (random weights) & 20.0"
    assert escaped in stem.with_suffix(".tex").read_text()


def test_bars_have_students_interval_and_none_for_one_seed(runs):
    data = vqa_bars.accuracy(read_measurements(runs), {}).data
    half = 4.303 * pd.Series([50, 52, 57]).std() / 3**0.5
    assert data.loc[0, ["low", "high"]].tolist() == pytest.approx([53 - half, 53 + half], abs=1e-2)
    assert data.loc[1, ["low", "high"]].isna().all()


def test_intervals_join_their_means_where_there_are_any(tmp_path):
    data = pd.DataFrame({"Model": ["a", "b"], "Count": [1.0, 2.0], "Count ±": [0.5, np.nan]})
    write_table(tmp_path / "item", Table(data), "", [])
    assert "a & 1.0 $\\pm$ 0.5 \\\\\nb & 2.0 \\\\" in (tmp_path / "item.tex").read_text()
    assert (tmp_path / "item.csv").read_text() == "Model,Count,Count ±\na,1.0,0.5\nb,2.0,\n"


def test_a_caption_has_no_number_beside_latexs_own(tmp_path):
    title = "OFF. Table 7. Accuracy on d"
    write_table(tmp_path / "item", Table(pd.DataFrame({"a": [1]})), title, [])
    caption = r"\caption{OFF. Accuracy on d (after Table 7 of the paper).}"
    assert caption in (tmp_path / "item.tex").read_text()
    assert title in (tmp_path / "item.md").read_text()


@needs("pdflatex", "pdftotext")
@pytest.mark.parametrize("options", ["", "[12pt]", "[twocolumn]"])
def test_any_table_fits_an_article_whole_and_its_text_runs_no_command(tmp_path, options):
    hostile = r"\undefined ^ ~ # & { [2pt] é ü – ’ λ Λ Σ Ω " + "".join(ESCAPES)
    names = [AWKWARD, "[1]", "*", hostile, "W" * 60, "runs/a_long-name.v2/" * 5]
    data = pd.DataFrame({hostile: names, "Why": "a remark, " * 12, "x_1": [np.nan, *[-2.0] * 5]})
    for name in ("M" * 30, *(f"A wide column {number}" for number in range(8))):
        data[[name, f"{name} low", f"{name} high"]] = 777.7, -100.0, 100.0
    table = Table(pd.concat([data] * 5), (hostile, "m" * 300, "Long. " * 1500), bold=((1, 3),))
    write_table(tmp_path / "item", table, f"{AWKWARD} {'W' * 60}", [f"{hostile}\n\\undefined"] * 99)
    preamble = rf"\documentclass{options}{{article}}"
    assert article.misfits([tmp_path / "item.tex"], tmp_path, preamble) == []
    printed = "".join(article.pages(tmp_path))
    assert [printed.count(each) for each in ("-2.0", "777.7", "Long.")] == [25, 9 * 30, 1500]


@needs("pdflatex")
def test_that_check_can_fail(tmp_path):
    (file := tmp_path / "item.tex").write_text(r"\begin{table}\rule{400pt}{600pt}\end{table}")
    assert len(article.misfits([file], tmp_path)) == 2


def test_each_block_of_a_wide_table_says_which_row_is_which():
    rows = [[model, layer, *["12.5"] * 6] for model in "ab" for layer in ("0", "11")]
    found = blocks(Cells(["Model", "Layer", *"uvwxyz"], rows, ()), lambda column: 1, 5)
    assert [[column.name for column in each.columns] for each in found] == [
        ["Model", "Layer", *"uvw"],
        ["Model", "Layer", *"xyz"],
    ]


def test_long_names_stay_legible_in_the_plot_of_the_findings(tmp_path):
    names = ["my_resnet18_finetuned_epoch90", "timm:vit_base_patch32_clip_quickgelu_224.laion400m"]
    names += [f"{name} (random weights), shuffled" for name in names]
    write_verdicts(tmp_path, [judged(dict(zip(names, noisy(60, 50, 40, 30), strict=True)))] * 3)
    with style():
        figure = intervals.figure(tmp_path).figure
    assert illegible(figure) == [] and figure.axes[0].get_yticklabels()[0].get_text() == names[0]
    figure.set_figheight(2.5)
    assert illegible(figure)


@pytest.mark.parametrize(
    "name", ["my_ResNet18_in1k-finetuned_lr3e-4_epoch100 b", "DINOV2_VITS14_WARMUP_MOMENTUM_" * 4]
)
def test_long_names_stay_legible_in_the_plot_of_each_image(monkeypatch, name):
    values = pd.DataFrame(dict(zip(("Value", "Other's value"), noisy(60, 50), strict=True)))
    values = values.assign(Data=name, Score="Instance mBO", Model=name, Other=name, Difference=1)
    monkeypatch.setattr(disagreements, "_values", lambda *_: (values, [0]))
    with style():
        assert illegible(disagreements.figure(None, [{}]).figure) == []


def test_a_name_breaks_at_its_joints_and_only_if_it_must():
    assert wrapped("ours on dinov2-reg-small", 20) == "ours on\ndinov2-reg-small"
    assert wrapped("my_resnet18_finetuned_epoch90", 20) == "my_resnet18_\nfinetuned_epoch90"
    assert wrapped("模型" * 4, 8, lines=1) == "模型模型…"
