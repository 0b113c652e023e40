"""No number comes from another file than its fingerprint names, and reading needs no writing."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pytest
import timm
import torch
from own.samples import coco_file, photographs
from representations.studies import made
from store.study import make_targets
from workflow.folder import Folder

import objlens
from objlens.config.errors import InputError
from objlens.engine.code import step_module
from objlens.engine.job.__main__ import make
from objlens.engine.outside import unchanged
from objlens.engine.targets import Plan
from objlens.store import hdf5
from objlens.tasks.shared import representations

PARAMS = """
targets: [results/mine/measurements.csv]
datasets:
  photos: {kind: own_boxes, path: boxes.json}
backbones:
  saved: {source: last.pt, architecture: "timm:test_vit"}
  built: {source: "python:net.py:build", files: [scale.txt]}
models:
  saved: {kind: vit, backbone: saved, image_size: 32}
  built: {kind: encoder, backbone: built, image_size: 32}
  file: {kind: features, path: features/all.h5}
methods:
  centred-box: {kind: fixed-box, share: 0.8}
studies:
  mine:
    discovery: {datasets: [photos], methods: [centred-box]}
"""
FACTORY = "import torch\n\ndef build():\n    return torch.nn.AvgPool2d({})\n"


def save_checkpoint():
    torch.save(timm.create_model("test_vit").state_dict(), "last.pt")


def save_shard(value=2):
    with h5py.File("features/shard.h5", "w") as file:
        file["tokens"] = np.full((3, 4, 2), value, "f4")


def save_features(link):
    with h5py.File("features/all.h5", "w") as file:
        file["names"] = [f"p{number}.png" for number in range(3)]
        if link == "external":
            file["tokens"] = h5py.ExternalLink("shard.h5", "tokens")
        else:
            layout = h5py.VirtualLayout((3, 4, 2), "f4")
            shard = Path("features/shard.h5").absolute() if link == "absolute" else "shard.h5"
            layout[:] = h5py.VirtualSource(str(shard), "tokens", (3, 4, 2))
            file.create_virtual_dataset("tokens", layout)


def save_and_restore():
    before = Path("last.pt").read_bytes()
    save_checkpoint()
    Path("last.pt").write_bytes(before)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    folder = Folder(tmp_path / "study")
    monkeypatch.chdir(folder.path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("params.yaml").write_text(PARAMS)
    coco_file(photographs(3))
    save_checkpoint()
    Path("net.py").write_text(FACTORY.format(8))
    Path("scale.txt").write_text("1")
    Path("features").mkdir()
    save_shard(1)
    save_features("virtual")
    return folder


def features(model):
    return representations.features(Plan().settings.study("mine"), "photos", model)


CHANGES = {
    "checkpoint": ("saved", save_checkpoint),
    "photograph": ("saved", lambda: shutil.copy("photos/p0.png", "photos/p1.png")),
    "factory": ("built", lambda: Path("net.py").write_text(FACTORY.format(16))),
    "factory's file": ("built", lambda: Path("scale.txt").write_text("2")),
    "shard": ("file", lambda: (os.unlink("features/shard.h5"), save_shard())),  # noqa: PTH108
    "there and back": ("saved", save_and_restore),
}


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("change", "when"),
    [(name, "ran") for name in CHANGES] + [(name, "waited") for name in [*CHANGES][:-1]],
)
def test_a_file_that_changes_under_a_job_gives_no_result(change, when, monkeypatch):
    model, overwrite = CHANGES[change]
    artifact = features(model)
    for needed in artifact.inputs:
        made(needed)
    step = import_module(step_module(artifact.step))
    run = step.run

    @contextmanager
    def waiting_for_a_gpu():
        if when == "waited":
            overwrite()
        yield

    def overtaken(out, **arguments):
        if when == "ran":
            overwrite()
        run(out, **arguments)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=f"this job {when}"):
        patch.setattr(step, "run", overtaken)
        make(artifact, device=waiting_for_a_gpu())
    assert not artifact.path.exists() and not artifact.record.exists()
    again = features(model)
    assert (again.path == artifact.path) == (change == "there and back")
    assert made(again).exists()


def test_a_checkpoint_that_was_gone_at_planning_must_come_back_the_same():
    made(features("saved").inputs[-1])
    Path("last.pt").unlink()
    artifact = features("saved")  # from its record
    save_checkpoint()
    with pytest.raises(InputError, match=r"last\.pt .* changed"):
        made(artifact)


@pytest.mark.parametrize("link", ["virtual", "absolute", "external"])
def test_a_change_to_a_shard_renews_the_features(link):
    save_features(link)
    first = features("file")
    save_shard(2)
    second = features("file")
    assert second.path != first.path
    with h5py.File(made(second)) as file:
        assert (file["tokens"][:] == 2).all()


def test_a_missing_shard_is_not_read_as_zeros():
    h5py.File("features/shard.h5", "w").close()
    with pytest.raises(InputError, match=r"'tokens' in features/shard\.h5, which cannot be read"):
        features("file")
    Path("features/shard.h5").unlink()
    with pytest.raises(InputError, match=r"shard\.h5, which is missing"):
        features("file")


def test_a_notebook_sees_that_its_data_changed():
    make_targets()
    assert len(objlens.load_results("mine"))
    shutil.copy("photos/p0.png", "photos/p1.png")
    with pytest.raises(InputError, match="Only 0 of"):
        objlens.load_results("mine")


@pytest.mark.parametrize("options", [{}, {"mode": "r+"}, {"locking": True}])
def test_a_file_that_the_notebook_has_open_is_read(options):
    with h5py.File("features/all.h5"):
        path = made(features("file"))
    with h5py.File(path, **options), hdf5.read(path, "features") as file:
        assert file["tokens"].shape == (3, 4, 2)


def test_only_a_damaged_file_is_called_so():
    Path("cut.h5").write_bytes(Path("features/all.h5").read_bytes()[:300])
    with pytest.raises(InputError, match="is damaged"):
        hdf5.read(Path("cut.h5"), "features")
    with pytest.raises(InputError, match=r"cannot be read \(Not a directory\)\.$"):
        hdf5.read(Path("cut.h5/x.h5"), "features")


@pytest.mark.workflow
def test_a_read_only_study_can_be_read(study):
    make_targets()
    for cache in (".snakemake", "data/manifests"):
        shutil.rmtree(cache)
    # Root writes anywhere, until it gives that right up.
    humble = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", "."], check=True)
    try:
        study.run(*humble, "touch", "file", fails=True)
        code = "import objlens; print(len(objlens.load_results('mine')), 'rows'); "
        code += "from objlens.cli.main import main; main()"
        printed = study.run(*humble, "python", "-c", code, "status")
        assert f"{len(objlens.load_results('mine'))} rows" in printed
        assert "measurements.csv: current" in printed and "Out of date" not in printed
        assert "Nothing to be done" in study.run(*humble, "snakemake", "-n")
    finally:
        subprocess.run(["chmod", "-R", "u+w", "."], check=True)


@pytest.mark.parametrize("gone", [True, False])
def test_unfinished_training_is_discarded_only_if_it_may_have_read_other_data(gone):
    artifact = features("saved")
    artifact.checkpoint.parent.mkdir()
    artifact.checkpoint.touch()
    with pytest.raises(OSError if gone else InputError), unchanged(artifact):
        Path("last.pt").unlink() if gone else save_checkpoint()
        raise OSError
    assert artifact.checkpoint.exists() == gone
