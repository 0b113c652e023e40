"""A tiny study that needs no hub, and a study folder that may run its own copy of the code."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from workflow.folder import Folder

import objlens
from objlens.engine.artifact import pending
from objlens.engine.targets import Plan

TABLE, FIGURE = "results/toy/accuracy.csv", "results/toy/figure2.pdf"
BOXES, NUMBERS = "results/toy/object_dino/corloc.csv", "results/toy/measurements.csv"

PARAMS = f"""
targets: [{TABLE}, {FIGURE}, {BOXES}, {NUMBERS}]
datasets:
  sprites: {{kind: sprites, train: 12, val: 3, test: 6, image_size: 32}}
  photos: {{kind: voc, year: 2007, path: data/VOCdevkit}}
backbones:
  tiny: {{source: "timm:test_vit", weights: random}}
text_models:
  t5: {{source: data/t5, weights: random}}
models:
  A: {{kind: vit, backbone: tiny, image_size: 32}}
  B: {{kind: vit, backbone: tiny, image_size: 48}}
  C: {{kind: vit, backbone: tiny, image_size: 64}}
methods:
  object-dino: {{kind: object-dino, backbone: tiny, size: 64}}
  centred-box: {{kind: fixed-box, share: 0.8}}
studies:
  toy:
    discovery: {{datasets: [photos], methods: [object-dino]}}
    questions: {{per_image: 5, max_hops: 0, max_attributes: 1}}
    vqa:
      datasets: [sprites]
      models: [A, B]
      baselines: [majority]
      text_model: t5
      depths: [1]
      steps: 10
      batch_size: 8
      learning_rate: 0.001
"""


def write_text_model(folder):
    """T5's architecture at width 8, with a tokenizer that knows a few letters."""
    from tokenizers import Tokenizer, models

    folder.mkdir(parents=True)
    letters = {letter: code for code, letter in enumerate("_abcdefg")}
    Tokenizer(models.BPE(letters, [])).save(str(folder / "tokenizer.json"))
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2, "vocab_size": 8}
    (folder / "config.json").write_text(json.dumps({"model_type": "t5", **sizes}))
    tokenizer = {"tokenizer_class": "PreTrainedTokenizerFast"}
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))


def make_targets():
    """Run the current folder's jobs in this process, and copy out what they publish."""
    from objlens.engine.job.__main__ import make
    from objlens.engine.job.publish import publish

    plan = Plan()
    for artifact in pending(*map(plan.target, plan.settings.targets)):
        make(artifact)
    for target in plan.settings.targets:
        publish(plan, target)


class Study(Folder):
    def __init__(self, path, monkeypatch):
        self.path, self.monkeypatch = path, monkeypatch

    def create(self):
        super().__init__(self.path)
        (self.path / "params.yaml").write_text(PARAMS)

    def edit(self, file, old, new):
        """Change a file of objlens, for every command from now on. An empty `old` appends."""
        package = self.path / "code/objlens"
        if not package.exists():
            shutil.copytree(Path(objlens.__file__).parent, package)
            self.monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new, 1) if old else text + new)

    def objlens(self, *arguments, fails=False):
        entry = "from objlens.cli.main import main; main()"
        return self.run("python", "-c", entry, *arguments, fails=fails)

    def made(self, *command):
        """What the command's jobs make, as `STEP/NAME` or `publish/NAME`, and how often."""
        logs = re.findall(
            r"^ +log: logs/(.+?)(?:-\w{16}(?:\.\w+)?)?\.log$", self.run(*command), re.M
        )
        return Counter(logs)

    def stored(self, pattern="*/*"):
        """Artifacts, without their records."""
        found = (self.path / "results/store").glob(pattern)
        return {path for path in found if not path.name.endswith(".run.json")}
