"""Features and text states over the disk budget give, on a CPU, the very same results."""

import contextlib
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from representations.studies import made, planned

from objlens.config.errors import InputError
from objlens.engine.artifact import lineage
from objlens.tasks.probes import runs as probes
from objlens.tasks.shared import heads, representations
from objlens.tasks.shared.feature_sets import open_features
from objlens.tasks.shared.selection import Run

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="only a CPU is exact")

DATASET, MODELS = "multi_dsprites", ["DINOv2", "SA", "DINOSAURv2"]
TINY = {"backbone": "tiny", "image_size": 32}
STUDY = {
    "extends": "smoke",
    # Storing takes one full batch of images and a short one.
    "datasets": {DATASET: {"train": 30, "val": 2, "test": 3, "image_size": 32}},
    "backbones": {"tiny": {"source": "timm:test_vit", "weights": "random"}},
    "models": {
        "DINOv2": TINY,
        "DINOSAURv2": TINY | {"steps": 2, "slot_size": 8, "mlp_size": 8, "decoder_size": 8},
        "SA": {"steps": 2, "batch_size": 2, "image_size": 16, "width": 0.125},
    },
    "questions": {"per_image": 2},
    "vqa": {"steps": 2, "batch_size": 4, "dropout": 0.1, "standardise": False},
    "probes": {"steps": 2, "batch_size": 4},
}


def study(cache_gb):
    return planned({"studies.toy": STUDY | {"cache_gb": cache_gb}}).settings.study("toy")


def artifacts(cache_gb):
    toy = study(cache_gb)
    found = {model: representations.features(toy, DATASET, model) for model in MODELS}
    return found | {
        "text": heads.text(toy, DATASET),
        "head": heads.run(toy, DATASET, "DINOSAURv2", 2, 0),
        "probe": probes.scores(toy, Run(DATASET, "SA", 0)).scores,
    }


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The study made within its budget and over it, and the artifacts' paths."""
    within, over = (tmp_path_factory.mktemp(name) for name in ("within", "over"))
    paths = []
    for folder, cache_gb in ((within, 1), (over, 0)):
        with contextlib.chdir(folder):
            paths.append({name: made(artifact) for name, artifact in artifacts(cache_gb).items()})
    assert paths[0] == paths[1]
    return within, over, paths[0]


def arrays(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def test_the_budget_enters_no_fingerprint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert lineage(*artifacts(None).values()).keys() == lineage(*artifacts(5).values()).keys()


@pytest.mark.workflow
@pytest.mark.parametrize("model", MODELS)
def test_computed_features_are_the_stored_ones_in_any_batch(folders, model, monkeypatch):
    within, over, paths = folders
    monkeypatch.chdir(over)
    assert list(arrays(paths[model])) == ["recipe"]
    stored, computed = arrays(within / paths[model])["tokens"], open_features(paths[model])
    assert computed.shape == stored.shape
    for rows in ([7], [34], [33, 2, 2, 31], np.arange(35)[::-1]):
        np.testing.assert_array_equal(computed[rows], stored[rows], strict=True)


def test_a_head_and_a_probe_come_out_bit_for_bit(folders):
    within, over, paths = folders
    assert "states" in arrays(within / paths["text"]).keys() - arrays(over / paths["text"]).keys()
    np.testing.assert_equal(arrays(over / paths["head"]), arrays(within / paths["head"]))
    assert (over / paths["probe"]).read_text() == (within / paths["probe"]).read_text()


def test_a_recipe_names_what_it_misses(folders, tmp_path, monkeypatch):
    _, over, paths = folders
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"computed from results/store/images/.* missing"):
        open_features(Path(shutil.copy(over / paths["DINOv2"], tmp_path)))
