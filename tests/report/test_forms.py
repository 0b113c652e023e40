import csv
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from report.browser import needs

from objlens.report.forms import LATEX, write_table
from objlens.report.measurements import read_measurements
from objlens.report.output import Table
from objlens.report.steps import draw
from objlens.store.scores import Score, write_scores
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
    assert "a & 1.0 ± 0.5 \\\\\nb & 2.0 \\\\" in (tmp_path / "item.tex").read_text()
    assert (tmp_path / "item.csv").read_text() == "Model,Count,Count ±\na,1.0,0.5\nb,2.0,\n"


@needs("pdflatex")
def test_a_table_compiles_and_its_text_runs_no_command(tmp_path):
    hostile = r"\undefined ^ ~ # & { [2pt] é ü ± × ² – ’ " + "".join(LATEX)
    data = pd.DataFrame({hostile: [AWKWARD, "[1]", "*", hostile], "x_1": [1.0, np.nan, -2.0, 0.0]})
    write_table(
        tmp_path / "item", Table(pd.concat([data] * 25), (hostile,)), AWKWARD, [hostile] * 99
    )
    document = r"\documentclass{article}\begin{document}\input{item.tex}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert b"Float too large" not in done.stdout
    assert (tmp_path / "item.tex").read_text().count(r"-2.0 \\") == 25
