"""A study's discovery items, planned, and made step by step at toy size."""

import json
from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from backbones.tiny import tiny_module
from discovery.planted import blobs, layout, locate, planted_keys
from photographs.layouts import voc

from objlens.config.backbones import Backbone
from objlens.config.datasets import Voc
from objlens.config.discovery import (
    Analysis,
    ClusterSweep,
    DiscoveryGrid,
    TemperatureSweep,
    WeightSweep,
)
from objlens.config.errors import InputError
from objlens.config.load import default_params, load_settings
from objlens.config.methods import ObjectDino, TokenCut
from objlens.config.study import Study
from objlens.engine.artifact import lineage, resolve
from objlens.engine.code import step_module
from objlens.engine.published import published
from objlens.tasks.discovery import items as discovery
from objlens.tasks.discovery.steps.object_score import patches_inside

pytestmark = pytest.mark.workflow

NAMES = [item.name for item in discovery.ITEMS]


@pytest.fixture(scope="module")
def paper():
    return load_settings(default_params()).study("paper")


def backbone_passes(study, *names):
    made = lineage(*(published(study, f"object_dino/{name}") for name in names))
    return {path for path, artifact in made.items() if artifact.step == "evidence"}


def changed(study, name, **settings):
    return replace(study, methods=study.methods | {name: replace(study.methods[name], **settings)})


def test_every_item_plans_at_the_papers_protocol(paper):
    for item in discovery.ITEMS:
        drawing = item.plan(paper)
        assert not drawing.off_protocol
        assert not any("Missing" in each for each in drawing.departures)
    table = discovery.corloc(paper)
    figures = {
        (each.labels["dataset"], each.labels["method"], each.labels.get("backbone")): figure
        for each, figure in zip(table.measurements, table.arguments["published"], strict=True)
    }
    assert figures["voc12", "object-dino", "dinov3-base"] == 36.0
    assert figures["coco20k", "lost", "dino-small"] == 50.7
    assert figures["voc07", "centred-box", None] is None


def test_tokencut_has_a_graph_to_cut_in_the_paper_study(paper):
    """DINOv2's keys share an offset that puts all their cosines above TokenCut's threshold."""
    regions = layout("000000", "011000", "011000", "000000")
    keys = {"features": planted_keys(regions)["features"] + 1}
    tokencut = paper.methods["tokencut"]
    assert locate(keys, regions.shape, tokencut).degenerate
    assert locate(keys, regions.shape, tokencut.on("dinov2-base")).boxes == [[1, 1, 3, 3]]
    assert tokencut.on("dino-small").evidence == paper.methods["lost"].on("dino-small").evidence


def test_the_paper_study_refuses_other_settings(paper):
    for name in ("object_dino/corloc", "object_dino/figure13"):
        with pytest.raises(InputError, match="temperature 10"):
            published(changed(paper, "object-dino", temperature=10), name)


def test_thresholds_and_cluster_sweeps_run_no_backbone(paper):
    study = replace(paper, name="mine")
    passes = backbone_passes(study, "corloc", "figure8")
    other = changed(changed(study, "object-dino", threshold=0.3), "lost", threshold=5)
    sweep = replace(study.discovery.cluster_sweep, values=(2, 20))
    other = replace(other, discovery=replace(study.discovery, cluster_sweep=sweep))
    assert backbone_passes(other, "corloc", "figure8") == passes
    assert published(other, NAMES[0]).path != published(study, NAMES[0]).path
    assert backbone_passes(changed(study, "object-dino", clusters=6), "corloc", "figure8") != passes
    assert len(backbone_passes(study, "table5")) == len(backbone_passes(study, "figure10")) == 1


@pytest.mark.parametrize("pairs", [{"lostt": ()}, {"lost": ("dino-smal",)}])
def test_a_typo_in_pairs_is_named(paper, pairs):
    with pytest.raises(InputError, match=r"discovery\.pairs.*Did you mean"):
        discovery.corloc(replace(paper, discovery=replace(paper.discovery, pairs=pairs)))


def test_patches_inside_boxes_go_by_their_centres():
    inside = patches_inside(np.array([[0, 0, 14, 6], [24, 14, 30, 20]]), (2, 3), 30, 20)
    assert inside.tolist() == [True, False, False, False, False, True]


def test_every_item_is_drawn_from_real_steps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Of 40 × 30 pixels: the whole image finds a and b, and the centred box b and c.
    truth = {
        "a": [(1, 1, 21, 30)],
        "b": [(1, 1, 40, 30)],
        "c": [(9, 7, 32, 24)],
        "d": [(1, 1, 9, 9)],
    }
    folder = voc(tmp_path, truth)
    for seed, stem in enumerate(truth):
        blobs(seed, (40, 30)).save(folder / f"JPEGImages/{stem}.jpg")
    tiny_module("hf-dinov2").save_pretrained(tmp_path / "tiny")
    on = {"backbone": "tiny", "dataset": "voc"}
    study = Study(
        name="toy",
        datasets={"voc": Voc(year=2007, path=str(folder))},
        backbones={"tiny": Backbone(source="tiny", weights="random")},
        methods={
            "object-dino": ObjectDino(size=64, clusters=2, fit="area"),
            "linked": TokenCut(size=64, threshold=-1),
        },
        discovery=DiscoveryGrid(
            datasets=("voc",),
            methods=("object-dino", "linked"),
            backbones=("tiny",),
            **dict.fromkeys(("heads", "large_heads", "mae_heads"), Analysis(**on)),
            weight_sweep=WeightSweep(**on),
            cluster_sweep=ClusterSweep(**on, values=(2, 3)),
            temperature_sweep=TemperatureSweep(**on, values=(0.1, 60)),
        ),
    )

    def make(artifact):
        if not artifact.path.exists():
            for needed in artifact.inputs:
                make(needed)
            artifact.path.parent.mkdir(parents=True, exist_ok=True)
            step = import_module(step_module(artifact.step))
            step.run(artifact.path, **resolve(artifact.arguments))
        return artifact.path

    made = {name.split("/")[1]: make(published(study, name)) for name in NAMES}
    data = {name: pd.read_csv(path / "item.csv") for name, path in made.items()}

    table = data["corloc"].set_index("method")
    assert table.loc[["linked", "whole-image", "centred-box"], "corloc"].tolist() == [50, 50, 50]
    assert table["degenerate"].tolist() == [0, 100, 0, 0]
    assert table.loc["linked", "backbone"] == "tiny (random weights)"
    departures = " ".join(json.loads((made["corloc"] / "item.json").read_text())["departures"])
    for cause in ("random weights", "untested on tiny", "degenerate on most", "clusters 2"):
        assert cause in departures
    assert "the method's first box" in (made["corloc"] / "item.md").read_text()  # not its best fit

    # A sweep's entry at the method's own settings repeats the main result.
    ours, swept = table.loc["object-dino", "corloc"], data["figure10"].query("metric == 'corloc'")
    assert (
        data["table5"].loc[3, "corloc"] == swept.query("temperature == 60")["value"].item() == ours
    )
    assert data["table5"].iloc[:4, -1].tolist() == [17.9, 19.1, 19.4, 19.8]
    assert data["table5"]["method"].tolist()[4:] == ["whole-image", "centred-box"]
    assert data["figure8"]["clusters"].tolist() == [2, 3]
    assert len(data["heads"]) == 6 and data["heads"].query("layer == 2")["chosen"].sum() >= 100
    assert data["figure12"].groupby(["image", "head"]).ngroups == 6
    assert set(data["figure14"]["map"]) == {"Queries", "Keys", "Values", "Ensemble"}
    rows = pd.read_csv(make(published(study, "measurements")) / "item.csv")
    assert not rows.duplicated(["method", "metric"]).any()
