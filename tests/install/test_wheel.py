"""A wheel in an environment of its own. Only its dependencies are borrowed from this one."""

import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from typer.testing import CliRunner

from objlens.cli.main import app
from objlens.config.errors import InputError

pytestmark = pytest.mark.workflow

REPOSITORY = Path(__file__).parents[2]
STUDY = """
  mine:
    datasets:
      sprites: {train: 1, val: 1, test: 4}
    backbones:
      tiny: {source: "timm:test_vit", weights: random}
    methods:
      object-dino: {backbone: tiny, size: 64}
    discovery: {datasets: [sprites], methods: [object-dino]}
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dist"))
    return Path(next(WheelBuilder(str(REPOSITORY)).build(directory=folder)))


def test_the_wheel_has_every_source_file_and_rule(wheel):
    def files(folder):
        found = (path for path in (REPOSITORY / folder).rglob("*") if path.is_file())
        return [p.relative_to(REPOSITORY).as_posix() for p in found if p.suffix != ".pyc"]

    wanted = {name.removeprefix("src/") for name in files("src/objlens")}
    wanted |= {f"objlens/shipped/{name}" for name in files("workflow")}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_an_installed_objlens_makes_a_folder_whose_workflow_writes_a_report(wheel, tmp_path):
    venv, study = tmp_path / "venv", tmp_path / "my study"
    python = venv / "bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel], check=True)
    # A folder that a .pth file names is not searched for more of them, so the checkout is unseen.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("snakemake", "dvc"):
        (venv / "bin" / name).write_text(f'#!/bin/sh\nexec "{python}" -m {name} "$@"\n')
        (venv / "bin" / name).chmod(0o755)
    environment = {**os.environ, "PATH": f"{venv}/bin:{os.environ['PATH']}", "PYTHONPATH": ""}

    def run(*command, cwd=study):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    where = run(python, "-c", "import objlens; print(objlens.__file__)", cwd=tmp_path)
    assert where.startswith(str(venv))
    run("objlens", "init", study, cwd=tmp_path)
    params = study / "params.yaml"
    params.write_text(params.read_text().replace("results/demo/", "results/mine/") + STUDY)
    run("dvc", "repro")
    page = (study / "results/mine/report.html").read_text()
    assert "object-dino" in page and "tiny (random weights)" in page
    assert "results" in (study / "dvc.lock").read_text()
    assert (study / "slurm/config.yaml").is_file()

    cut = packages / "objlens/discovery/cut.py"
    cut.write_text(f"# A comment.\n{cut.read_text()}")
    assert " 0 to do" in run("objlens", "status")
    cut.write_text(f"{cut.read_text()}EDITED = True\n")
    assert "1 boxes (sprites-tiny-object-dino)" in run("objlens", "status")


def test_git_leaves_weights_out_of_a_study(tmp_path):
    CliRunner().invoke(app, ["init", str(tmp_path)], catch_exceptions=False)
    wanted = ["model.py", "data/manifests/weights/a.json"]
    weights = [f"runs/last.{end}" for end in ("pth", "pt", "ckpt", "safetensors", "bin", "pth.tar")]
    command = ["git", "check-ignore", *wanted, *weights]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == weights


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"already has params\.yaml"):
        CliRunner().invoke(app, ["init", str(tmp_path)], catch_exceptions=False)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("params.yaml", "mine")
    ]
