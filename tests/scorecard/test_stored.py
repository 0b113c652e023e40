"""Scores that are added to a stored comparison, and what its table says of their protocols."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from photographs import layouts
from PIL import Image
from scorecard.photographs import SIDE, photographs

from objlens.config.backbones import Backbone
from objlens.config.scores import Quick
from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan
from objlens.scores.scoring import Scoring
from objlens.store.scores import Taken
from objlens.tasks.scorecard import published

STUDY = """
datasets:
  coco: {{kind: own_boxes, path: coco.json}}
  voc: {{kind: voc_segmentation, train: trainaug, path: VOC2012}}
  boxes: {{kind: voc, year: 2007, path: VOCdevkit}}
backbones:
  vit: {{source: "timm:test_vit", weights: random}}
  pool: {{source: "python:nets.py:pool"}}
models:
  Pool: {{kind: encoder, backbone: pool, image_size: {side}}}
  ViT: {{kind: vit, backbone: vit}}
studies:
  mine:
    scorecard: {{models: [{model}], random_weights: false, grid: 8, {settings}}}
"""


@pytest.fixture
def made(tmp_path, monkeypatch):
    """Makes an item under some settings. Gives its folder, and the scores that each job took."""
    monkeypatch.chdir(tmp_path)
    Path("nets.py").write_text("import torch\ndef pool(): return torch.nn.AvgPool2d(28)")
    taken, finish = [], Scoring.finish
    monkeypatch.setattr(Scoring, "finish", lambda self: taken.append(self.scores) or finish(self))

    def run(settings, target="measurements.csv", model="Pool"):
        Path("params.yaml").write_text(STUDY.format(side=SIDE, settings=settings, model=model))
        taken.clear()
        for job in (plan := Plan()).to_make([path := f"results/mine/{target}"]):
            make(job)
        return plan.target(path).path, {tuple(each) for each in taken}

    return run


def test_a_new_score_is_the_only_one_taken_and_the_numbers_are_those_of_one_pass(made):
    photographs(count=6)
    assert made("datasets: [coco], scores: [masks, binding]")[1] == {("binding", "masks")}
    every = "datasets: [coco], scores: [binding, masks, knn]"
    assert made(every + ", memory: 9")[1] == {("knn",)}
    folder, taken = made(every)
    assert taken == {("knn",)} and not made("datasets: [coco], scores: [knn, masks]")[1]
    assert made(every + ", segments: 3")[1] == {("masks",)}
    added = pd.read_csv(folder / "item.csv")
    shutil.rmtree("results")
    folder, taken = made(every)
    assert taken == {("binding", "masks", "knn")} and not [*Path("checkpoints").glob("[!.]*")]
    pd.testing.assert_frame_equal(pd.read_csv(folder / "item.csv"), added)


def test_a_table_states_its_protocols_and_shows_a_published_figure_only_for_the_whole_set(
    made, monkeypatch
):
    for part in ("JPEGImages", "SegmentationClass", "SegmentationObject", "ImageSets/Segmentation"):
        Path("VOC2012", part).mkdir(parents=True)
    for number, name in enumerate(photographs(count=4)):
        (image := Image.open(name)).save(f"VOC2012/JPEGImages/{number}.jpg")
        labels = Image.fromarray(np.uint8((np.array(image) > 100) @ [1, 2, 0]))
        for part in ("Class", "Object"):
            labels.save(f"VOC2012/Segmentation{part}/{number}.png")
    for split, names in (("trainaug", "0\n1\n"), ("val", "2\n3\n")):
        Path(f"VOC2012/ImageSets/Segmentation/{split}.txt").write_text(names)
    monkeypatch.setitem(published.SAME_WEIGHTS, "python:nets.py:pool", published.DINOV2_S)

    def table(settings):
        folder = made(f"datasets: [voc], scores: [masks, knn]{settings}", "scorecard_paper.csv")[0]
        return pd.read_csv(folder / "item.csv"), (folder / "item.json").read_text()

    beside = "Nearest-neighbour mIoU, published, not ours"
    assert beside not in table(", images: 2")[0]
    monkeypatch.setitem(published.SIZES, "voc", (2, 2))
    data, notes = table("")
    assert data[beside].dropna().tolist() == [77.0] and data["Model"][0] == "Pool"
    for said in (
        "k-means on the tokens",
        "two random crops of each of 2 training images",
        "for masks on voc: 64 pixels, 2 by 2 tokens (Pool)",
        "for knn on voc: 504 pixels, 18 by 18 tokens (Pool)",
        "not measured here. Their sources: open-hummingbird-eval",
    ):
        assert said in notes
    data, notes = table(", image_size: 56")
    assert beside not in data and "for masks and knn on voc: 56 pixels" in notes


def test_a_stated_size_replaces_that_of_corloc_on_voc(made):
    layouts.voc(Path())
    for size, said in (("", "shape, such as 2 by 2 tokens"), (", image_size: 64", "4 by 4 tokens")):
        folder = made(f"datasets: [boxes]{size}", "scorecard_paper.csv", "ViT")[0]
        notes = (folder / "item.json").read_text()
        assert said in notes and ("at their own size" in notes) == (not size)


def test_other_videos_and_other_sizes_have_no_published_figure():
    own = [f"clip{number}" for number in range(5011)]
    frames, squashed = (Taken(size, (30, 52), False, None, "") for size in (None, 224))
    assert published.is_comparable("davis2017", [*published.DAVIS_VIDEOS, *own][:30], frames)
    assert not published.is_comparable("davis2017", own[:30], frames)
    assert published.is_comparable("voc07", own, frames)
    assert not published.is_comparable("voc07", own, squashed)


@pytest.mark.parametrize(
    ("backbone", "settings"),
    [({"weights": "random"}, {}), ({}, {"augment": False}), ({}, {"memory": 5000})],
)
def test_another_protocol_has_no_published_figure(backbone, settings):
    model = {"source": published.DINOV2_S}
    assert published.published(Backbone(**model), "voc", Quick())
    assert not published.published(Backbone(**model, **backbone), "voc", Quick(**settings))
