"""A small study through its real steps, checked against the models called directly."""

import contextlib
import json
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from representations.studies import ONE_SET, made, planned
from sklearn.metrics import adjusted_rand_score
from torch.nn.functional import interpolate

from objlens.config.backbones import Backbone
from objlens.config.scorecard import Scorecard
from objlens.datasets.sceneset import SceneSet
from objlens.engine.artifact import lineage, resolve
from objlens.metrics.paired import PerImage
from objlens.representations import cnn, steve, vit
from objlens.representations.trainable import build
from objlens.store.runs import read_weights
from objlens.store.scores import read_per_image, read_scores
from objlens.tasks.scorecard import judge
from objlens.tasks.scorecard.runs import Runs
from objlens.tasks.segmentation import runs as segmentation
from objlens.tasks.shared import representations
from objlens.tasks.shared.model_protocol import MODELS, SOURCES
from objlens.tasks.shared.selection import Run
from objlens.tasks.vqa import model_items as model_tables
from objlens.tasks.vqa import runs as vqa
from objlens.tasks.vqa.steps import parameters

NAMES = ["DINOv2", "CNN", "SA", "STEVE", "DINOSAURv2", "VAE", "Object-DINO slots"]
NAMES += ["Segment slots", "Ground truth"]
TINY = {"backbone": "tiny", "image_size": 48}
SHORT = {"steps": 2, "batch_size": 2, "image_size": 16, "width": 0.125}
STUDY = {
    "extends": "smoke",
    "datasets": {"multi_dsprites": {"train": 6, "val": 2, "test": 5, "image_size": 32}},
    "backbones": {"tiny": {"source": "timm:test_vit", "weights": "random"}},
    "models": {
        "DINOv2": TINY,
        "Object-DINO slots": TINY,
        "Segment slots": TINY,
        "DINOSAURv2": TINY | {"steps": 2, "slot_size": 8, "mlp_size": 8, "decoder_size": 8},
        **dict.fromkeys(("SA", "STEVE", "VAE"), SHORT),
    },
    "questions": {"per_image": 2},
    "vqa": ONE_SET | {"models": NAMES, "steps": 2, "batch_size": 4, "trained_seeds": [3]},
    "segmentation": {"untrained": True},
    "probes": {"steps": 2, "batch_size": 4},
}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("study")):
        yield planned({"studies.toy": STUDY})


def table(plan, name):
    return pd.read_csv(made(plan.target(f"results/toy/{name}")) / "item.csv")


def stored(artifact, name="tokens"):
    with h5py.File(made(artifact)) as file:
        return file[name][:]


def scenes(plan):
    features = representations.features(plan.settings.study("toy"), "multi_dsprites", "CNN")
    return SceneSet(made(features.arguments["images"]))


@pytest.mark.workflow
def test_every_model_is_measured_and_random_weights_are_marked_everywhere(plan):
    rows = table(plan, "measurements.csv")
    for task, metric in (("vqa", "accuracy"), ("probe", "floor/r2/x")):
        found = rows[(rows["task"] == task) & (rows["metric"] == metric)]
        assert list(found["model"])[: len(NAMES)] == NAMES and found["value"].notna().all()
    random = ["DINOv2", "DINOSAURv2", "Object-DINO slots", "Segment slots"]
    assert list(rows.query("weights == 'random' and method.isna()")["model"].unique()) == random
    assert set(rows.query("method == 'untrained'")["weights"]) == {"random"}

    tables = ("accuracy", "table1", "table2", "table12", "probes", "segmentation")
    for name in (*tables, "masks", "learning_curves", "figure2"):
        shown = table(plan, f"{name}.csv").rename(columns=str.lower)["model"]
        marked = {model.split(" (")[0] for model in shown if "random weights" in model}
        assert "DINOSAURv2" in marked and not set(random) & set(shown), name
    assert list(table(plan, "table6.csv")["Dataset"]) == ["multi_dsprites (stand-in)"]
    about = json.loads((made(plan.target("results/toy/table5.csv")) / "item.json").read_text())
    assert "random weights" in about["title"]


@pytest.mark.parametrize("untrained", [False, True])
def test_a_trained_models_features_and_scores_are_those_of_its_weights(plan, untrained):
    study, images = plan.settings.study("toy"), scenes(plan)
    run = representations.training(study, "multi_dsprites", "SA", 3)
    model = build(run.arguments["model"], run.arguments["domain"], 3)
    pixels = model.prepare([images.image(row) for row in range(13)])
    if not untrained:
        before = model.encode(pixels).tokens
        model.load_state_dict(
            {k: torch.tensor(w) for k, w in read_weights(made(run), "upstream").items()}
        )
        tokens = stored(representations.features(study, "multi_dsprites", "SA", 3))
        np.testing.assert_allclose(tokens, model.encode(pixels).tokens, rtol=2e-3, atol=1e-4)
        assert not np.allclose(tokens, before, rtol=2e-3, atol=1e-4)

    encoding = model.encode(pixels[8:], decode=True)
    labels = interpolate(encoding.masks, 32, mode="bilinear").argmax(1).numpy()
    truth = images.file["masks"][8:]
    ari = np.mean(
        [adjusted_rand_score(t[t > 0], p[t > 0]) for t, p in zip(truth, labels, strict=True)]
    )
    mse = float((encoding.reconstruction - pixels[8:]).square().mean())
    name = "SA (untrained: random weights)" if untrained else "SA"
    row = table(plan, "segmentation.csv").set_index("Model").loc[name]
    assert (row["ARI"], row["MSE × 1000"]) == pytest.approx((100 * ari, 1000 * mse), abs=0.06)


def test_verdicts_read_each_images_score_from_what_is_stored(plan):
    each, rows = table(plan, "per_image.csv"), table(plan, "measurements.csv")
    ari = rows.query("metric == 'ari' and model == 'SA'")["value"].tolist()
    found = each.query("metric == 'ari'").groupby("model")["value"].mean()
    assert found[["SA", "SA, untrained"]].tolist() == pytest.approx(ari)

    contests = resolve(
        plan.target("results/toy/differences.csv").arguments["arguments"]["contests"]
    )
    for entrant in (each for contest in contests for each in contest["entrants"]):
        for run in entrant["runs"] if entrant["entrant"].prefix else ():  # the probes
            stored = {score.metric: score.value for score in read_scores(run["scores"])}
            for name, tally in PerImage.from_json(read_per_image(run["scores"])).tallies.items():
                assert tally.value == pytest.approx(stored[name], abs=1e-3)
    assert all(each.images for each in judge.verdicts(contests))

    segments = segmentation.segments(plan.settings.study("toy"), Run("multi_dsprites", "SA", 3))
    hidden = segments.path.rename("hidden.h5")
    try:
        assert not plan.to_make(["results/toy/differences.csv"])[:-1]
        [verdict] = (each for each in judge.verdicts(contests) if each.metric == "ari")
        assert verdict.standing("SA").margin.low is None
        assert verdict.standing("STEVE").margin.low is not None
    finally:
        hidden.rename(segments.path)


def test_a_slot_model_of_ours_has_quick_scores_on_its_own_masks(plan):
    section = Scorecard(
        datasets=("multi_dsprites",), models=("SA", "DINOSAURv2", "Object-DINO slots")
    )
    study = replace(plan.settings.study("toy"), scorecard=replace(section, seeds=(3,)))
    ari = table(plan, "segmentation.csv").set_index("Model")["ARI"]
    for model in section.models:
        [run] = Runs(study, "multi_dsprites").scores(model)
        scores = {score.metric: score.value for score in read_scores(made(run.scores))}
        assert scores["fg_ari"] == pytest.approx(
            ari[ari.index.str.startswith(model)].iloc[0], abs=8
        )


def test_a_score_that_a_model_lacks_is_empty(plan):
    rows = table(plan, "segmentation.csv").set_index("Model")[["ARI", "MSE × 1000"]].notna()
    assert rows.loc["VAE"].tolist() == [False, True]
    assert rows.loc["DINOSAURv2 (random weights)"].tolist() == [True, False]


def test_the_probed_cnn_is_the_one_that_its_head_trained(plan):
    study = plan.settings.study("toy")
    head = vqa.run(study, "multi_dsprites", "CNN", 2, 3)
    torch.manual_seed(3)
    network = cnn.Encoder(head.arguments["encoder"])
    first = network.layers[0].weight.detach().clone()
    weights = read_weights(made(head), "answers", "encoder.")
    network.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
    # Two steps of Adam move a weight by at most twice the rate.
    assert 0 < (network.layers[0].weight - first).abs().max() < 2.1e-3

    found = lineage(plan.target("results/toy/probes.csv")).values()
    (features,) = (each for each in found if each.step == "cnn_features")
    pixels = np.stack([scenes(plan).image(row).resize((64, 64), 2) for row in range(13)])
    with torch.no_grad():
        np.testing.assert_allclose(stored(features), network(torch.tensor(pixels)), atol=1e-3)


def test_tables_3_to_5_say_what_the_models_do(plan):
    study = plan.settings.study("toy")
    assert table(plan, "table3.csv").iloc[:, 1:4].values.tolist() == [
        [8, 4, 32],
        [4, 2, 64],
        [3, 1, 64],
    ]
    four, five = (
        table(plan, f"table{n}.csv").set_index("Hyperparameter").iloc[:, -1] for n in (4, 5)
    )
    temperatures = float(four["Temperature Start"]), float(four["Temperature End"])
    assert temperatures == (steve.FIRST_TEMPERATURE, steve.LAST_TEMPERATURE)
    assert four["Vocabulary Size"] == "64"

    run = representations.training(study, "multi_dsprites", "DINOSAURv2", 3)
    shape = stored(run.arguments["tokens"]).shape[1:]
    model = build(run.arguments["model"], run.arguments["domain"], features=shape)
    assert (int(five["Image Tokens"]), int(five["Feature Dim."])) == shape
    assert float(five["Gradient Norm Clipping"]) == model.optimiser().clip
    hidden = [layer for layer in model.decoder.modules() if isinstance(layer, torch.nn.Linear)]
    assert int(five["Layers"]) == len(hidden) + 1


@pytest.mark.parametrize(
    ("name", "millions", "shape"),
    [("DINOv2", 304, (256, 1024)), ("MAE", 303, (197, 1024)), ("CLIP", 87, (50, 768))],
)
def test_the_papers_vits_have_its_shapes_and_sizes(
    plan, tmp_path, monkeypatch, name, millions, shape
):
    """On timm's copies of the architectures, which need no hub, and with no memory behind them."""
    backbone = Backbone(source=SOURCES[MODELS[name].backbone][1], weights="random")
    counting = model_tables._parameters(plan.settings.study("paper"), "clevr6", name).scores
    with torch.device("meta"):
        model = vit.load(MODELS[name], torch.device("meta"), backbone)
        assert model.encode(torch.empty(1, 3, 224, 224)).tokens.shape[1:] == shape
    monkeypatch.setattr(parameters, "load_vit", lambda backbone: model.vit)
    parameters.run(tmp_path / "counts.json", **resolve(counting.arguments))
    assert read_scores(tmp_path / "counts.json")[0].value / 1e6 == pytest.approx(millions, abs=0.6)
