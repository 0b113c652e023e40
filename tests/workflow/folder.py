"""A study folder with the real workflow, for tests to run commands in."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from ruamel.yaml import YAML

REPOSITORY = Path(__file__).parents[2]
FILES = ("Snakefile", "params.yaml", "dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config")

TOY = """
extends: quick
datasets:
  sprites: {train: 12, val: 3, test: 6}
backbones:
  tiny: {source: "timm:test_vit", weights: random}
models:
  DINOv2: {backbone: tiny, image_size: 32}
methods:
  object-dino: {backbone: tiny, size: 64}
discovery:
  datasets: [sprites]
  images: 100
  methods: [object-dino]
  heads: {backbone: tiny, dataset: sprites}
questions: {per_image: 10}
vqa: {datasets: [sprites], dropout: 0.0, steps: 10, batch_size: 8, learning_rate: 0.001}
"""


class Folder:
    def __init__(self, path):
        self.path = path
        (path / ".dvc").mkdir(parents=True)
        for name in FILES:
            shutil.copy(REPOSITORY / name, path / name)
        for name in ("workflow", "profiles"):
            shutil.copytree(REPOSITORY / name, path / name)
        (path / "slurm").symlink_to("profiles/slurm")
        self.set("studies.toy", YAML().load(TOY))
        self.set("targets", ["results/toy/report.html", "results/toy/measurements.csv"])

    def set(self, key, value):
        """Change one setting in params.yaml."""
        node = params = YAML().load(self.path / "params.yaml")
        *parents, last = key.split(".")
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
        YAML().dump(params, self.path / "params.yaml")

    def run(self, *command, fails=False):
        """What the command printed."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            command,
            cwd=self.path,
            env={**os.environ, "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    def jobs(self, *command):
        """How often each rule ran, or would run."""
        rules = re.findall(r"^(?:local)?rule (\w+):$", self.run(*command), re.MULTILINE)
        return Counter(rule for rule in rules if rule != "all")

    def read(self, name):
        return (self.path / name).read_text()
