"""A study whose hub cache is purged, against a hub on loopback whose `main` moves on."""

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

from objlens.engine.targets import Plan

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
