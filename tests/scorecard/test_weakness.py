"""Where the first model loses most: planted weaknesses, and the objects' values behind them."""

import gzip
import html
from base64 import b64decode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scorecard.photographs import photographs
from scores import shapes
from scores.test_tracking import colours, videos
from torch.nn.functional import avg_pool2d, one_hot

import objlens
from objlens.config.scores import BASELINES
from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan
from objlens.report.page import downloads
from objlens.scores.scoring import Scoring
from objlens.tasks.scorecard import stored

SIDE, CELL, IMAGES = 96, 32, 45
CLASSES = ["cat", "=1+1 <b>50%_&\\{$x}", "dog"]


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Red numbers an image's squares, blue is their class, and green is a throw of a die."""
    folder, random, listed = tmp_path_factory.mktemp("squares"), np.random.default_rng(0), {}
    for number in range(IMAGES):
        pixels, items = np.zeros((SIDE, SIDE, 3), np.uint8), []
        for cell in random.permutation(9)[: (2, 4, 8)[number % 3]].tolist():
            side, kind = int(random.choice([8, 16, 32])), int(random.integers(3))
            box = [x := cell % 3 * CELL, y := cell // 3 * CELL, side, side]
            pixels[y : y + side, x : x + side] = 20 * np.array(
                [cell + 1, random.integers(12), kind]
            )
            items += [{"bbox": box, "segmentation": shapes.rectangle(*box), "category_id": kind}]
        Image.fromarray(pixels).save(folder / f"{number}.png")
        listed[f"{number}.png"] = (SIDE, SIDE), items
    named = [{"id": at, "name": name} for at, name in enumerate(CLASSES)]
    return shapes.coco_file(folder / "squares.json", listed, named)


class Seeing(torch.nn.Module):
    """A token says which square it lies on. It misses those of one throw, and its `blind` ones."""

    check_layout = False

    def __init__(self, throw, blind=None):
        super().__init__()
        self.throw, self.blind = throw, blind

    def forward(self, pixels):
        square, throw, kind = (pixels * 255 / 20).round().long().clamp(0, 11).unbind(1)
        areas = one_hot(square, 12).sum((1, 2))
        missed = {
            None: False,
            "small": areas.gather(1, square.flatten(1)).view_as(square) < 100,
            "class": kind == 1,
            "crowded": (areas.count_nonzero(1) > 7)[:, None, None] & (throw < 8),
        }
        seen = square.where(~((throw == self.throw) | missed[self.blind]), 0)
        return avg_pool2d(one_hot(seen, 12).permute(0, 3, 1, 2).float(), 4)


def compared(data, ours, rival):
    models = {"Ours": ours, "Rival": rival}
    plain = {"mean": dict.fromkeys(models, (0, 0, 0)), "std": dict.fromkeys(models, (1, 1, 1))}
    sizes = {"image_size": SIDE, "grid": 24, "segments": 9}
    return objlens.compare(models, data, scores="masks", **plain, **sizes)


@pytest.mark.parametrize(
    ("blind", "said"),
    [
        ("small", "against Rival, Ours loses most on small objects (under 1% of the view): it is "),
        ("crowded", "against Rival, Ours loses most in images of 7 or more objects: it is "),
        (None, "Ours loses nowhere that these images can show"),
    ],
)
def test_the_sentence_finds_a_planted_weakness_and_no_other(squares, blind, said):
    found = compared(squares, Seeing(0, blind), Seeing(1))
    assert said in found.weakness and found.weakness in " ".join(str(found).split())
    split = {"small": {"size"}, "crowded": {"crowding"}, None: set()}[blind]
    assert {*found.splits.query("stands_out and metric == 'mbo_i'")["split"]} == split


def test_a_class_is_found_and_its_name_stays_text(squares, tmp_path, monkeypatch):
    found, name = compared(squares, Seeing(0, "class"), Seeing(1)), CLASSES[1]
    assert f"against Rival, Ours loses most on the class “{name}”" in found.weakness
    assert "<b>50" not in found._repr_html_()

    monkeypatch.setattr(downloads, "PACKED", (50_000, 10**7))
    page = found.save(tmp_path).read_text()
    assert "<b>50" not in page and html.unescape(page).count(found.weakness) == 2
    packed = page.partition('download="per_object.csv.gz" href="')[2].partition('"')[0]
    carried = gzip.decompress(b64decode(packed.partition(",")[2]))
    assert carried == (tmp_path / "per_object.csv").read_bytes()
    assert {*pd.read_csv(tmp_path / "per_object.csv")["class"]} == {"cat", f"'{name}", "dog"}
    assert f"'{name}" in {*pd.read_csv(tmp_path / "splits.csv")["group"]}
    latex = (tmp_path / "by_group.tex").read_text()
    assert r"\textless{}b\textgreater{}50\%\_\&\textbackslash{}\{\$x\}" in latex
    assert "50%" not in latex and r"\textbf{-" in latex

    each = found.per_object.query("metric == 'mbo_i'")
    assert {*each["size"].round()} == {1, 3, 11}
    assert (each["crowding"] == each.groupby(["model", "image"])["object"].transform("size")).all()
    missed = each.query("model == 'Ours' and `class` == @name")
    assert missed["value"].max() < 30 < 80 < each.query("model == 'Rival'")["value"].median()
    small = each.query("size < 1").groupby(["model", "image"])["value"].mean()
    [row] = found.splits.query("metric == 'mbo_i' and group == 'small'").itertuples()
    assert (row.value, row.other_value, row.images) == pytest.approx(
        (small["Ours"].mean(), small["Rival"].mean(), len(small["Ours"])), abs=1e-4
    )


def assert_adds_up(found, metrics):
    scores = found.scores.set_index(["metric", "model"])["value"]
    each = found.per_object.assign(gain=lambda rows: rows["value"] * rows["weight"])
    sums = each.groupby(["metric", "model"])["gain"].sum()
    assert {*each["metric"]} == metrics and len(sums) == 2 * len(metrics)
    assert sums.to_dict() == pytest.approx(scores[sums.index].to_dict(), abs=1e-3)
    whole = found.splits.query("split == 'all'").merge(
        found.differences, on=["metric", "model", "other"]
    )
    assert len(whole) == found.scores["metric"].nunique()
    for column in ("difference", "low", "high"):
        assert whole[f"{column}_x"].tolist() == pytest.approx(
            whole[f"{column}_y"].tolist(), abs=1e-4
        )


def test_the_objects_values_add_up_to_every_score(tmp_path):
    models = {"Ours": torch.nn.AvgPool2d(16), "Rival": torch.nn.AvgPool2d(8)}
    scores, data = "binding,masks,corloc,knn,linear", shapes.photographs(tmp_path, 4)
    found = objlens.compare(models, data, scores=scores, image_size=64, grid=14, layers="all")
    assert_adds_up(found, {"binding", "mbo_i", "mbo_c", "miou", "knn_miou", "linear_miou"})
    splits = found.splits.groupby("metric")["split"].agg(lambda each: " ".join(each.unique()))
    assert splits.to_dict() == {
        **dict.fromkeys(["binding", "mbo_i", "mbo_c", "miou"], "all size crowding class"),
        **dict.fromkeys(["knn_miou", "linear_miou"], "all crowding class"),
        **dict.fromkeys(["fg_ari", "corloc"], "all crowding"),
    }
    assert found.weakness.startswith("Where Ours loses most cannot be told: a group")

    models = {"Ours": colours(), "Rival": torch.nn.AvgPool2d(48)}
    found = objlens.compare(models, videos(tmp_path / "clips", frames=3))
    assert_adds_up(found, {"j_and_f", "j", "f"})
    assert {*found.splits["group"]} == {"all", "medium", "1 or 2", "3 to 6"}


STUDY = """
datasets:
  coco: {{kind: own_boxes, path: coco.json}}
backbones:
  fine: {{source: "python:nets.py:fine"}}
  coarse: {{source: "python:nets.py:coarse"}}
models:
  Fine: {{kind: encoder, backbone: fine, image_size: 64}}
  Coarse: {{kind: encoder, backbone: coarse, image_size: 64}}
studies:
  mine:
    scorecard: {{datasets: [coco], scores: [masks], random_weights: false, grid: 8, {}}}
"""


def test_scores_without_objects_values_are_taken_again_only_on_request(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nets = "import torch\nfine = lambda: torch.nn.AvgPool2d(4)\n"
    Path("nets.py").write_text(nets + "coarse = lambda: torch.nn.AvgPool2d(32)")
    photographs(count=4)
    taken, finish = [], Scoring.finish
    monkeypatch.setattr(
        Scoring, "finish", lambda self: taken.append(self.model.name) or finish(self)
    )

    def made(settings):
        Path("params.yaml").write_text(STUDY.format(settings))
        taken.clear()
        for job in (plan := Plan()).to_make([path := "results/mine/by_group.csv"]):
            make(job)
        return (plan.target(path).path / "item.md").read_text().partition("\n- ")[2], len(
            {*taken} - {*BASELINES}
        )

    with monkeypatch.context() as earlier:
        earlier.setattr(stored, "write_objects", lambda *_: None)
        Path("params.yaml").write_text(STUDY.format("models: [Fine]"))
        for job in Plan().to_make(["results/mine/per_object.csv"]):
            make(job)
    said, passes = made("models: [Coarse, Fine]")
    assert passes == 1 and said.startswith("Some scores of Fine are not split")
    assert "Each cell" not in said  # there is none
    said, passes = made("models: [Coarse, Fine], per_object: true")
    assert passes == 1 and said.startswith("Where Coarse loses most") and "Fine" not in said
