"""A GPU that torch cannot use, a missing compiler, and `objlens doctor`."""

import os
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub.constants
import pytest
import torch
from typer.testing import CliRunner
from workflow.folder import Folder

from objlens.backbones import device
from objlens.cli import checks
from objlens.cli.main import app
from objlens.config import machine
from objlens.config.errors import InputError
from objlens.config.machine import Card
from objlens.engine.cluster import read_cluster, read_profile
from objlens.engine.targets import Plan

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that sees no GPU")
TARGET = "results/toy/accuracy.csv"
V100 = """case "$1" in
  *uuid) echo GPU-a ;;
  *) echo "Tesla V100-SXM2-32GB, 535.183.01, 7.0" ;;
esac"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(checks, "TOO_FEW_GB", 0)
    return Folder(tmp_path)


@pytest.fixture
def smi(tmp_path, monkeypatch):
    """Puts a stand-in for nvidia-smi on the path."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv(machine.VISIBLE, "0")  # so that it is restored
    monkeypatch.delenv(machine.VISIBLE)

    def write(script):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return write


def doctor(*arguments):
    done = CliRunner().invoke(app, ["doctor", *arguments], catch_exceptions=False)
    return done.exit_code, done.stdout


@pytest.mark.workflow
def test_snakemake_stops_before_any_job_unless_the_cpu_is_chosen(folder, smi):
    smi(V100)
    output = folder.run("snakemake", TARGET, fails=True)
    assert "nvidia-smi lists a GPU (Tesla V100-SXM2-32GB)" in output and "`device: cpu`" in output
    assert "Traceback" not in output and not (folder.path / "logs").exists()

    before = [job.path for job in Plan().to_make([TARGET])]
    folder.set("device", "cpu")
    assert [job.path for job in Plan().to_make([TARGET])] == before
    features = next(path for path in before if path.parent.name == "features")
    folder.run("snakemake", TARGET, "--until", str(features))
    assert features.exists()


@pytest.mark.workflow
def test_the_doctor_names_the_same_cause_unless_the_cpu_is_chosen(folder, smi):
    smi(V100)
    status, text = doctor()
    (failure,) = (line for line in text.splitlines() if line.startswith("FAIL"))
    assert status == 1 and failure.startswith("FAIL GPU: nvidia-smi lists a GPU (Tesla V100")
    folder.set("device", "cpu")
    status, text = doctor()
    assert status == 0 and "ok   locks: a lock that another process holds is seen" in text
    folder.set("device", "gpu")
    assert "FAIL settings: params.yaml" in doctor()[1]


def test_a_command_outside_the_workflow_says_once_that_it_uses_the_cpu(smi, capsys):
    smi(V100)
    device._announce_cpu.cache_clear()
    assert device.default_device().type == device.default_device().type == "cpu"
    assert capsys.readouterr().err.count("running on the CPU. nvidia-smi lists a GPU") == 1


@pytest.mark.parametrize(
    ("card", "cuda", "words"),
    [
        (Card("V100", 580, 7.0), "13.0", ("capability is 7.0", "7.5 or more", "+cu126")),
        (Card("A100", 535, 8.0), "13.0", ("driver is version 535", "580 or later", "+cu126")),
        (Card("A100", 470), "13.0", ("update it to 525",)),
        (Card("B200", 570, 10.0), "13.0", ("update it to 580",)),
        (Card("B200", 580, 10.0), "12.6", ("capability is 10.0", "+cu130")),
        (Card("H100", 580, 9.0), None, ("has no CUDA", "+cu130")),
        (Card("K80", 470, 3.7), "13.0", ("No build of this torch suits",)),
        (Card("H100", 580, 9.0), "13.0", ("out of memory", "no other program")),
    ],
)
def test_the_cause_and_the_build_that_fits_are_named(card, cuda, words):
    text = machine.explain(card, "2.0", cuda, "out of memory")
    assert all(word in text for word in words), text


def test_the_builds_capabilities_are_those_that_torch_publishes():
    for build in machine.BUILDS:
        codes = torch.cuda.PYTORCH_RELEASES_CODE_CC[build.cuda]["x86_64"]
        assert (build.lowest, int(build.highest)) == (min(codes) / 10, max(codes) // 10)


def test_nvidia_smi_of_an_old_driver_a_stale_one_and_a_host_without_gpus(smi):
    smi('case "$1" in *compute_cap) exit 2 ;; *) echo "Tesla T4, 470.82.01" ;; esac')
    assert machine.card() == Card("Tesla T4", 470)
    smi("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18")
    assert "Restart the machine" in machine.gpu_fault()
    smi("echo 'No devices were found'; exit 6")
    assert machine.gpu_fault() is None


def test_without_a_compiler_or_headers_training_goes_on_uncompiled(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(machine.util, "find_spec", lambda name: True)
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(tmp_path))
    monkeypatch.setenv("CC", "false")
    assert "python3-dev" in machine.compiler_fault()
    monkeypatch.setenv("CC", "true")
    assert machine.compiler_fault() is None
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not device.can_compile.__wrapped__()
    assert "without torch.compile, more slowly. There is no gcc" in capsys.readouterr().err


@pytest.mark.parametrize(("status", "verdict"), [(200, "ok"), (403, "FAIL")])
def test_the_hub_is_asked_for_one_files_headers(monkeypatch, status, verdict):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_: address)
        assert checks.hub().verdict == verdict


def test_a_full_disk_and_a_lock_that_is_not_seen_are_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "FEW_GB", 1e12)
    monkeypatch.setattr(checks, "TOO_FEW_GB", 1e12)
    assert checks.disk("it", tmp_path / "to/be/made").verdict == "FAIL"
    assert checks._lock_is_seen(tmp_path / "free", "nobody").verdict == "warn"


@pytest.mark.workflow
def test_a_job_gets_the_profiles_gpu_that_has_room_for_it(folder):
    (folder.path / "mine.yaml").write_text(
        "executor: slurm\ndefault-resources: [gpu_policy=required, gpu_partition=big, "
        "gpu_type=v100-32, gpu_gb=32]"
    )
    given = read_profile("mine.yaml")[1]
    with pytest.raises(InputError, match=r"needs about 33 GB .* GPUs have 32.* large_gpu_type"):
        read_cluster(given).check_room("it", 33)
    cluster = read_cluster(given | {"large_gpu_type": "a100-80"})
    cluster.check_room("it", 33)
    assert cluster.gpu_request(32) == {"slurm_partition": "big", "gpu_model": "v100-32"}
    assert cluster.gpu_request(33) == {"slurm_partition": "big", "gpu_model": "a100-80"}
    assert read_cluster(given | {"large_gpu_partition": "huge"}).gpu_request(33) == {
        "slurm_partition": "huge"
    }
    for profile, message in [("none", "no profile 'none'"), ("profiles/default", "lacks")]:
        with pytest.raises(InputError, match=message):
            read_profile(profile)


def test_a_driver_that_is_not_running_is_a_fault_only_beside_a_card(smi, tmp_path, monkeypatch):
    smi("""echo "NVIDIA-SMI has failed: it couldn't communicate with the NVIDIA driver"; exit 9""")
    monkeypatch.setattr(machine, "PCI_DEVICES", tmp_path)
    assert machine.gpu_fault() is None
    (card := tmp_path / "0000:3b:00.0").mkdir()
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030200\n")
    assert "driver is not running" in machine.gpu_fault()


def test_an_option_that_the_plugin_would_refuse_in_every_job_is_refused_first():
    with pytest.raises(InputError, match="slurm_extra"):
        read_cluster({"gpu_policy": "never", "slurm_extra": "--qos=long"})


def test_the_stores_disk_is_checked_before_its_first_use(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    assert "disk for the store" in [each.name for each in checks.disks(str(tmp_path))]
    assert checks.FAIL in [each.verdict for each in checks.disks(str(tmp_path / "gone"))]
