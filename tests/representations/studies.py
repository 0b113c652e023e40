"""The shipped `params.yaml`, changed for a test, and its steps run in this process."""

from pathlib import Path

from ruamel.yaml import YAML

from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan

PARAMS = Path(__file__).parents[2] / "params.yaml"
# The `vqa:` keys that cut the smoke study down to one run a model.
ONE_SET = {"datasets": ["multi_dsprites"], "depths": [2], "trained_seeds": [0], "only": []}


def planned(changes=None):
    """A plan in the current folder. A key is a dotted place in `params.yaml`."""
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    params = yaml.load(PARAMS)
    for key, value in (changes or {}).items():
        *parents, last = key.split(".")
        node = params
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    yaml.dump(params, Path("params.yaml"))
    return Plan()


def made(artifact):
    if not artifact.path.exists():
        for needed in artifact.inputs:
            made(needed)
        make(artifact)
    return artifact.path
