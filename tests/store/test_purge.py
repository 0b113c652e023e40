"""Pins, and a hub cache that is purged, against a hub on loopback whose `main` moves on."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import timm
import torch
from safetensors.torch import save
from store.study import TABLE

from objlens.config.errors import InputError
from objlens.config.shipped import shipped
from objlens.engine.artifact import resolve
from objlens.engine.job.record import write_record
from objlens.engine.records import recipe, save_record
from objlens.engine.targets import Plan
from objlens.store.atomic import write_text

pytestmark = pytest.mark.workflow
FIRST, LATER = "a" * 40, "b" * 40
JOB = "python", "-m", "objlens.engine.job"


def model(seed):
    torch.manual_seed(seed)
    net = timm.create_model("test_vit")
    config = {"architecture": "test_vit", "pretrained_cfg": net.pretrained_cfg}
    return {"config.json": json.dumps(config).encode(), "model.safetensors": save(net.state_dict())}


class Hub(BaseHTTPRequestHandler):
    """One repository, `lab/tiny`."""

    def do_GET(self):
        parts = urlsplit(self.path).path.split("/")
        commit = next((each for each in (FIRST, LATER) if each in parts), self.server.main)
        files = self.server.commits[commit]
        if "resolve" in parts:
            body = files[parts[-1]]
        elif "tree" in parts:
            entries = [
                {"type": "file", "path": name, "size": len(data), "oid": digest(data)}
                for name, data in files.items()
            ]
            body = json.dumps(entries).encode()
        else:
            listed = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "lab/tiny", "sha": commit, "siblings": listed}).encode()
        self.send_response(200)
        headers = {"X-Repo-Commit": commit, "ETag": digest(body), "Content-Length": len(body)}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.main, server.commits = FIRST, {FIRST: model(0), LATER: model(1)}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


def test_the_same_command_finishes_a_study_with_the_weights_that_it_began_with(
    toy, hub, tmp_path, monkeypatch
):
    toy.set("backbones.tiny", {"source": "hf:lab/tiny"})
    toy.set("studies.toy.vqa.models", ["A"])
    receipt, features, *_ = Plan().to_make([TABLE])
    for job in (receipt, features):
        toy.run(*JOB, job.path)
    first = features.path.read_bytes()
    features.path.unlink()

    shutil.rmtree(tmp_path / "hub")
    hub.main = LATER
    with monkeypatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        said = toy.run("snakemake", TABLE, fails=True)
        assert "lab/tiny" in said and "where the hub can be reached" in said
        assert "Traceback" not in said and "rule extract_features" not in said

    # As on a cluster, only the submitting host's own work can reach the hub.
    with Path("Snakefile").open("a") as file:
        file.write('\nshell.prefix("set -euo pipefail; export HF_HUB_OFFLINE=1; ")\n')
    assert "cache has lost" in toy.run("snakemake", TABLE)
    assert features.path.read_bytes() == first and Path(TABLE).exists()
    assert [each.name for each in tmp_path.glob("hub/*/snapshots/*")] == [FIRST]


def test_a_first_run_pins_the_weights_and_another_laboratory_gets_them(
    toy, hub, tmp_path, monkeypatch
):
    toy.set("backbones.tiny", {"source": "hf:lab/tiny"})
    toy.set("studies.toy.vqa.models", ["A"])
    with monkeypatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        toy.run("snakemake", "--dry-run", TABLE)
    assert not Path("data/manifests/weights").exists()
    monkeypatch.delenv("OBJLENS_VERBOSE")
    said = toy.run("snakemake", TABLE, "--until", "fetch_weights")
    assert "pinned hf:lab/tiny" in said and "weights: making" not in said
    features = Plan().to_make([TABLE])[0]
    assert features.settings["backbone"]["revision"] == FIRST

    for own in ("data/weights", tmp_path / "hub"):
        shutil.rmtree(own)
    hub.main = LATER
    receipt, same, *_ = Plan().to_make([TABLE])
    toy.run(*JOB, receipt.path)
    assert same.path == features.path and same.arguments["backbone"].value.revision == FIRST
    assert [each.name for each in tmp_path.glob("hub/*/snapshots/*")] == [FIRST]


def test_results_from_before_the_pin_are_kept_for_their_own_commit_alone(toy):
    toy.set("backbones.tiny", {"source": "hf:lab/tiny"})
    receipt, features, *_ = Plan().to_make([TABLE])
    receipt.path.write_text(json.dumps({"source": "hf:lab/tiny", "commit": FIRST}))
    write_record(features, 1)
    receipt.path.unlink()  # as in a clone

    plan = Plan()
    plan.pin([TABLE], lambda _: pytest.fail("The record names the commit."))
    receipt, same, *_ = plan.to_make([TABLE])
    assert same.path == features.path and receipt.arguments["backbone"].revision == FIRST
    (pin,) = Path("data/manifests/weights").iterdir()
    pin.write_text(pin.read_text().replace(FIRST, LATER, 1))
    assert Plan().to_make([TABLE])[1].path != features.path
    pin.write_text(f"<<<<<<< HEAD\n{pin.read_text()}")
    with pytest.raises(InputError, match="names no commit"):
        Plan().target(TABLE)


def test_a_model_that_no_job_is_left_to_run_is_not_fetched(toy):
    toy.set("backbones.tiny", {"source": "hf:lab/tiny"})
    for job in Plan().to_make([TABLE]):
        if job.step == "accuracy":  # as in a clone that has the scores, and no record of a commit
            job.path.touch()
    Plan().pin([TABLE], lambda _: pytest.fail("Only the table is left to draw."))
    assert not Path("data/manifests/weights").exists()


def test_every_model_of_a_decoder_is_hashed_and_loaded_at_its_commit(tmp_path, monkeypatch):
    def fetch(job):
        write_text(job.path, json.dumps({"source": job.name, "commit": FIRST}))

    monkeypatch.chdir(tmp_path)
    plan, table = Plan(shipped("params.yaml")), "results/object_dino/table6.csv"
    # Its record names Woodpecker's other models, and ran none of them.
    small = next(
        j
        for j in plan.to_make(["results/corrections/object_dino/chair.csv"])
        if j.step == "replies" and "woodpecker" in j.name
    )
    save_record(small.path, recipe(small) | {"weights": []})
    plan.pin([table], fetch)
    jobs = [job for job in plan.to_make([table]) if job.step == "replies"]
    assert len(jobs) == 7 * 4
    for job in jobs:
        assert '"main"' not in json.dumps(job.settings)
        assert "'main'" not in repr(resolve(job.arguments))
