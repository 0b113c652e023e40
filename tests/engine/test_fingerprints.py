"""Which artifacts a change of settings makes new."""

from collections import Counter

import pytest
from workflow.folder import Folder

from objlens.config.errors import InputError
from objlens.config.scenes import MultiDSprites
from objlens.engine.artifact import describe, lineage
from objlens.engine.code import code_hashes, step_module
from objlens.engine.targets import Plan
from objlens.tasks.discovery import task as discovery


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


def artifacts(target="results/toy/accuracy.csv"):
    return lineage(Plan().target(target))


RETRAINED = {"head": 1, "accuracy": 1, "draw": 1}
BOTH = {"head": 2, "accuracy": 2, "draw": 1}


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("changes", "new"),
    [
        ({"studies.toy.vqa.learning_rate": 0.5}, BOTH),
        ({"studies.toy.vqa.seeds": [0, 1]}, BOTH),
        ({"studies.toy.vqa.depths": [2, 5]}, BOTH),
        ({"studies.toy.models.DINOv2.image_size": 48}, {"features": 1, **RETRAINED}),
        ({"studies.toy.precision": "bfloat16"}, {"features": 1, "text": 1, **BOTH}),
        ({"text_models.t5-small.revision": "abc"}, {"weights": 1, "text": 1, **BOTH}),
        (
            {"studies.toy.vqa.models": ["DINOv2", "MAE"]},
            {"weights": 1, "features": 1, **RETRAINED},
        ),
        (
            {"studies.toy.questions.seed": 1},
            {"questions": 1, "text": 1, "majority": 1, **BOTH, "accuracy": 3},
        ),
        ({"methods.object-dino.temperature": 3, "studies.quick.vqa.steps": 5}, {}),
    ],
)
def test_a_change_renews_only_what_depends_on_it(toy, changes, new):
    before = artifacts()
    for key, value in changes.items():
        toy.set(key, value)
    assert Counter(a.step for path, a in artifacts().items() if path not in before) == new


@pytest.mark.workflow
def test_two_studies_share_a_run(toy):
    toy.set("studies.again", {"extends": "toy"})
    assert artifacts("results/again/accuracy.csv").keys() == artifacts().keys()


def test_no_computation_depends_on_drawing_or_planning_code(toy):
    for artifact in artifacts("results/toy/report.html").values():
        if artifact.is_stored and artifact.step not in ("draw", "page", "measurements"):
            used = code_hashes(step_module(artifact.step), *artifact.modules)
            assert not [m for m in used if m.startswith(("objlens.report", "objlens.engine"))]


@pytest.mark.workflow
def test_a_local_backbone_is_known_by_its_content(toy):
    def features(folder, weights):
        (toy.path / folder).mkdir()
        (toy.path / folder / "config.json").write_text("{}")
        (toy.path / folder / "model.safetensors").write_text(weights)
        toy.set("studies.toy.backbones.tiny", {"source": folder})
        return {path for path, artifact in artifacts().items() if artifact.step == "features"}

    assert features("here", "a") == features("moved", "a") != features("retrained", "b")


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("studies.paper.vqa.overrides", [], "is 600,000, not 300,000"),
        ("studies.paper.vqa.depths", [5, 15, 20], "The head is T-5, not T-2."),
        ("studies.paper.vqa.text_model", "t5-small", "not T5-base."),
        ("models.DINOv2.backbone", "dinov2-small", "DINOv2 is hf:facebook/dinov2-small"),
        ("backbones.mae-large.weights", "random", "MAE has random weights."),
    ],
)
def test_the_papers_table_refuses_another_protocol_and_a_study_states_it(toy, key, value, said):
    toy.set(key, value)
    toy.set("studies.mine", {"extends": "paper"})
    with pytest.raises(InputError, match="always at the paper's protocol") as error:
        Plan().target("results/table13.csv")
    assert said in str(error.value)
    assert said in " ".join(Plan().target("results/mine/table13.csv").arguments["departures"])


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("key", "value", "target", "said"),
    [
        ("datasets.multi_dsprites_40k.train", 400, "table9.csv", "trains on 400 images"),
        ("datasets.clevr6", {"kind": "clevrtex"}, "table7.csv", "clevr6 holds clevrtex"),
        ("datasets.clevr6", {"kind": "sprites"}, "table6.csv", "a generated stand-in"),
        ("datasets.clevr6.train", 10, "measurements.csv", "training images is 10,"),
        ("datasets.voc07.split", "val", "object_dino/corloc.csv", "the split val"),
        ("backbones.dinov3-base.weights", "random", "object_dino/corloc.csv", "random weights"),
        (
            "backbones.dinov3-large.source",
            "timm:vit_large_patch16_dinov3.sat493m",
            "object_dino/figure13.pdf",
            "where the paper has pretrained DINOv3",
        ),
    ],
)
def test_other_data_or_weights_are_refused_where_they_are_used(toy, key, value, target, said):
    assert Plan().target(f"results/{target}")
    toy.set(key, value)
    with pytest.raises(InputError, match=f"always at the paper's protocol.*{said}"):
        Plan().target(f"results/{target}")
    assert Plan().target("results/table13.csv")


def test_a_studys_own_setting_of_a_method_holds_on_every_backbone(toy):
    toy.set("studies.paper.methods.lost.size", 320)
    lost = Plan().settings.study("paper").methods["lost"].on("dino-small")
    assert (lost.size, lost.fit) == (320, "pad")


def test_a_constant_of_a_settings_class_counts(monkeypatch):
    before = describe(MultiDSprites())
    monkeypatch.setattr(MultiDSprites, "max_objects", 3)
    assert describe(MultiDSprites()) != before


def test_no_two_measurements_of_discovery_have_the_same_labels(toy):
    found = discovery.TASK.measurements(Plan().settings.study("paper"))
    labels = [(str(sorted(each.labels.items())), each.scores.step) for each in found]
    assert len(set(labels)) == len(labels)


def test_table2_follows_the_data_and_the_exclusions(toy):
    toy.set("studies.mine", {"extends": "paper", "vqa": {"datasets": ["vqa_v2"]}})
    drawn = Plan().target("results/mine/table2.csv").arguments
    assert len(drawn["measurements"]) == 9 and "SPACE" in str(drawn["departures"])
    toy.set("datasets.clevr6.image_size", 64)
    with pytest.raises(InputError, match="clevr6, the image size is 64"):
        Plan().target("results/table2.csv")
