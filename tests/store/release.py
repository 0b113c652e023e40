"""What is kept of a release, so that later code can be held to it."""

from unittest.mock import patch

from ruamel.yaml import YAML
from store.release_study import MORE_TARGETS

from objlens.config.backbones import Backbone
from objlens.config.retired import RETIRED
from objlens.engine.artifact import Artifact, lineage
from objlens.engine.targets import Plan
from objlens.scores import linear

DRAWN = ("draw", "page", "measurements")


def strong_penalties():
    """With a weak one, rounding decides where a fit to so few tokens ends."""
    return patch.object(linear, "PENALTIES", linear.PENALTIES[:5])


def artifacts():
    """Those of the study in the current folder."""
    plan = Plan()
    more = (each for target in MORE_TARGETS for each in plan.target(target).inputs)
    given = {"generator": Backbone(source="data/generator")}
    generator = Artifact("generator", "local", given, ".json", root="data")
    return [*map(plan.target, plan.settings.targets), *more, generator]


def results(params):
    """Every result of every study of these settings, by where it lies."""
    targets, faults = Plan(params).everything()
    assert not faults
    return {each.location: each for each in lineage(*targets).values() if each.step not in DRAWN}


def upgrade(params, version):
    """Take the changelog's steps that keep a study's results. Returns those that lose a setting."""
    yaml, shrunk = YAML(), set()
    document = yaml.load(params)
    for name, study in document["studies"].items():
        for retired in (each for each in RETIRED if each.is_in(study)):
            del study[retired.section][retired.key]
            shrunk.add(name)
        if version < "0.4" and "extends" not in study:
            study.setdefault("questions", {}).setdefault("balance", "templates")
    yaml.dump(document, params)
    return shrunk
