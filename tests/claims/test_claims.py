"""Verdicts on the paper's findings, from made-up scores whose order is known."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scorecard.fields import run

from objlens.report.contest import Data, Entrant, Measure
from objlens.report.judging import judge
from objlens.report.measurements import COLUMNS
from objlens.report.verdicts import write_verdicts
from objlens.tasks.claims.table import table
from objlens.tasks.vqa.floors import floor_notes

KINDS = {"DINOv2": "vit", "MAE": "vit", "ResNet50": "resnet", "SA": "sa", "DINOSAURv2": "dinosaur"}
AS_IN_THE_PAPER = {"DINOv2": 85, "MAE": 80, "ResNet50": 60, "SA": 70, "DINOSAURv2": 90}
CATEGORIES = {"Exist": 5, "Count": -5, "Less": 2, "Greater": 2, "Equal": -3}


class Made:
    """A study's verdicts and measurements."""

    def __init__(self, seeds=2):
        self.seeds, self.verdicts, self.rows, self.sets = seeds, [], [], []
        self.random = np.random.default_rng(0)

    def contest(self, task, metric, title, scores, dataset="d", depth=None):
        field = {}
        for model, score in scores.items():
            role = "baseline" if model == "question-only" else "model"
            field[Entrant(model, model, role, trained=True)] = runs = []
            for seed in range(self.seeds):
                values = score + self.random.normal(0, 1, 200)
                runs.append(run(values))
                self.row(task, dataset, model, depth, seed, metric, values.mean())
        [verdict] = judge("?", Data(dataset), [Measure("score", title, "")], field)
        self.verdicts.append(type(verdict)(**vars(verdict) | {"metric": metric}))

    def row(self, task, dataset, model, depth, seed, metric, value):
        labels = [task, dataset, model, model[:4], "pretrained", None, depth, seed]
        self.rows.append([*labels, metric, value, None, None, 5000])

    def vqa(self, scores, dataset="d", depth=2, images=None):
        scores = {**scores, "question-only": 45}
        self.contest("vqa", "accuracy", f"VQA, T-{depth}", scores, dataset, depth)
        for model, score in scores.items():
            more = {f"accuracy/{name}": score + gain for name, gain in CATEGORIES.items()}
            for metric, value in {**more, "gflops": 1 if "SA" in model else 9}.items():
                self.row("vqa", dataset, model, depth, 0, metric, value + self.random.random())
        if depth == 2:
            about = {"parent": "d", "images": images, "photographs": False, "depth": 2}
            self.sets.append({"name": dataset, **about})
        return self

    @property
    def measurements(self):
        return pd.DataFrame(self.rows, columns=COLUMNS).astype({"depth": "Int64"})

    def judged(self, folder):
        write_verdicts(folder, self.verdicts)
        rows = table(self.measurements, folder, KINDS, self.sets, {}).data.to_numpy()
        return lambda start: next(tuple(row[1:]) for row in rows if row[0].startswith(start))


@pytest.mark.parametrize(
    ("claim", "changed"),
    [
        ("A slot model does about as well", {"DINOv2": 97}),
        ("Slots on top", {"DINOSAURv2": 84}),
        ("Slot models beat the smaller", {"ResNet50": 75}),
    ],
)
def test_a_finding_holds_in_the_papers_order_and_fails_in_another(claim, changed, tmp_path):
    assert Made().vqa(AS_IN_THE_PAPER).judged(tmp_path)(claim)[0] == "holds"
    assert Made().vqa(AS_IN_THE_PAPER | changed).judged(tmp_path)(claim)[0] == "fails"


def test_about_as_well_allows_two_points(tmp_path):
    def verdict(score):
        return Made().vqa(AS_IN_THE_PAPER | {"DINOv2": score}).judged(tmp_path)("The best pre")[0]

    assert [*map(verdict, (89.5, 88, 85))] == ["holds", "cannot be told", "fails"]


def test_one_seed_a_tie_or_models_at_the_baseline_tell_nothing(tmp_path):
    for made, reason in (
        (Made(seeds=1).vqa(AS_IN_THE_PAPER), "trained with one seed"),
        (Made().vqa(AS_IN_THE_PAPER | {"DINOv2": 90}), "95% interval -"),
        (Made().vqa(AS_IN_THE_PAPER | {"DINOv2": 35, "DINOSAURv2": 44}), "beats the baselines"),
    ):
        verdict, evidence = made.judged(tmp_path)("Slots on top")
        assert verdict == "cannot be told" and reason in evidence


def test_scores_without_each_images_own_tell_nothing(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "run", partial(run, known=False))
    found = Made().vqa(AS_IN_THE_PAPER).judged(tmp_path)
    assert {found(each)[0] for each in ("Slots on top", "Count")} == {"cannot be told"}


def test_a_finding_without_its_runs_names_them(tmp_path):
    found = Made().vqa(AS_IN_THE_PAPER).judged(tmp_path)
    assert found("A deeper head") == ("cannot be told", "It needs heads of two depths.")
    assert found("Not in the paper")[1] == "It needs 5 models with a binding score."
    assert [found(each)[0] for each in ("All categories", "Count", "Equal")] == ["holds"] * 3


@pytest.mark.parametrize(("sign", "verdict"), [(1, "holds"), (-1, "fails")])
def test_scores_that_follow_or_oppose_accuracy(sign, verdict, tmp_path):
    made = Made().vqa(AS_IN_THE_PAPER)
    other = {model: 50 + sign * score / 2 for model, score in AS_IN_THE_PAPER.items()}
    made.contest("scorecard", "binding", "Binding", other)
    made.contest("probe", "r2/x", "Probe", other)
    made.contest("segmentation", "ari", "ARI", {"SA": 50 + 9 * sign, "DINOSAURv2": 50})
    made.vqa({m: score - 9 * sign for m, score in AS_IN_THE_PAPER.items()}, "few", images=10)
    made.vqa(AS_IN_THE_PAPER | {"DINOv2": 85 + 5 * sign}, depth=5)
    found = made.judged(tmp_path)
    for claim in ("Not in the paper", "A model whose", "More training", "A deeper head"):
        assert found(claim)[0] == verdict
    assert "(p = 0.017)" in found("Not in the paper")[1]  # 2 of the 120 orders of five models
    assert found("Better masks")[0] == ("holds" if sign > 0 else "cannot be told")


def test_a_category_at_its_baseline_is_named():
    made = Made().vqa({"DINOv2": 85, "MAE": 45, "SA": 70})
    rows = made.measurements
    rows.loc[(rows["model"] == "SA") & (rows["metric"] == "accuracy/Less"), "value"] = 48.5
    [note] = floor_notes(rows, None)
    assert "by them: every category for MAE; Less for SA." in note
    assert not floor_notes(rows[rows["model"].isin(["DINOv2", "question-only"])], None)
