from pathlib import Path

import pytest

from objlens.config.errors import InputError
from objlens.config.load import load_settings

SHIPPED = Path(__file__).parents[2] / "params.yaml"
BASE = """\
datasets:
  toy: {kind: sprites, train: 8}
  other: {kind: sprites, train: 9}
backbones:
  tiny: {source: "timm:test_vit", weights: random}
text_models:
  t5: {source: "hf:google-t5/t5-small"}
models:
  Tiny: {kind: vit, backbone: tiny, image_size: 32}
studies:
  first:
    vqa:
      datasets: [toy, other]
      models: [Tiny]
      text_model: t5
      steps: 100
      learning_rate: 1e-3
      overrides:
        - {where: {dataset: other}, steps: 7, batch_size: 4}
        - {where: {dataset: other, depth: 5}, batch_size: 2}
      depths: [2, 5]
  second:
    extends: first
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "params.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(path)

    return load


def test_the_shipped_paper_study_has_the_papers_training_settings():
    vqa = load_settings(SHIPPED).study("paper").vqa
    found = {
        (dataset, depth): (run.steps, run.batch_size, run.learning_rate)
        for dataset in ("clevr6", "vqa_v2")
        for depth in (2, 15, 20)
        for run in [vqa.training(dataset, "DINOv2", depth)]
    }
    assert {found["clevr6", depth] for depth in (2, 15, 20)} == {(600_000, 128, 1e-4)}
    assert found["vqa_v2", 2] == (300_000, 32, 1e-4)
    assert found["vqa_v2", 15] == (300_000, 32, 5e-5)
    assert found["vqa_v2", 20] == (300_000, 32, 1e-5)


def test_a_study_alters_entries_for_itself_alone(load):
    settings = load(BASE + "    models: {Tiny: {image_size: 64}}\n    vqa: {datasets: [other]}\n")
    first, second = settings.study("first"), settings.study("second")
    assert (first.models["Tiny"].image_size, second.models["Tiny"].image_size) == (32, 64)
    assert second.models["Tiny"].backbone == "tiny"
    assert (second.vqa.datasets, second.vqa.steps) == (("other",), 100)


def test_the_librarys_own_names_are_not_entries(load):
    settings = load(BASE.replace("sprites, train: 9", "oc_library, dataset: clevr"))
    assert settings.catalogue.datasets["other"].dataset == "clevr"


def test_null_removes_and_another_kind_replaces(load):
    study = load(BASE + "    vqa: null\n    datasets: {other: null, toy: {kind: vqa_v2}}\n")
    assert study.study("second").vqa is None
    assert {k: v.kind for k, v in study.study("second").datasets.items()} == {"toy": "vqa_v2"}


def test_later_overrides_win_and_a_childs_own_setting_beats_inherited_ones(load):
    settings = load(BASE + "    vqa: {steps: 50}\n")
    run = settings.study("first").vqa.training("other", "Tiny", 5)
    assert (run.steps, run.batch_size) == (7, 2)
    run = settings.study("second").vqa.training("other", "Tiny", 2)
    assert (run.steps, run.batch_size) == (50, 4)


@pytest.mark.parametrize(
    "text",
    [
        BASE.replace("steps: 100", "steps: 1e2"),
        BASE.replace("1e-3", "0.001"),
        BASE.replace("\n", "\r\n"),
        "\ufeff" + BASE,
        BASE.encode("utf-16"),
        BASE.replace("train: 8}", "train: &n 8}").replace("[toy, other]", "['toy', \"other\",]"),
    ],
    ids=["exponent", "decimal", "crlf", "bom", "utf-16", "anchor"],
)
def test_other_spellings_give_the_same_settings(load, text):
    assert load(text).studies == load(BASE).studies


def test_a_number_has_the_declared_type_unless_none_is_declared(load):
    """1 and 1.0 give different fingerprints."""
    text = BASE.replace("1e-3", "1").replace("steps: 100", "steps: 1e2")
    text = text.replace("weights: random", "arguments: {a: 1.0, b: 1, c: null, d: [2.0]}")
    study = load(text.replace("sprites, train: 9", "voc, year: 2007.0")).study("first")
    found = [study.vqa.learning_rate, study.vqa.steps, study.datasets["other"].year]
    assert [*map(repr, found), *map(type, found)] == ["1.0", "100", "2007", float, int, int]
    assert repr(study.backbones["tiny"].arguments) == "{'a': 1.0, 'b': 1, 'c': None, 'd': [2.0]}"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("learning_rate", "learning_rat", "line 17, studies.first.vqa.learning_rat: unknown key. "),
        ("learning_rate", "Learning_Rate", "Did you mean 'learning_rate'?"),
        ("studies:", "studys:", "line 10, studys: unknown key. Did you mean 'studies'?"),
        ("extends:", "extend:", "line 23, studies.second.extend: unknown key. Did you mean 'ext"),
        ("extends: first", "extends: frist", "no study is named 'frist'. Did you mean 'first'?"),
        ("  first:\n", "  first:\n    extends: second\n", "circle (first -> second -> first)"),
        ("[Tiny]", "[tiny]", "line 14, studies.first.vqa.models: 'tiny' is not under models. Did"),
        ("backbone: tiny", "backbone: tinny", "line 9, models.Tiny.backbone: 'tinny' is not under"),
        ("dataset: other}", "dataset: othre}", "overrides.0.where.dataset: 'othre' is not under"),
        ("sprites, train: 8", "sprite", "datasets.toy.kind: unknown kind 'sprite'. Did you mean"),
        ("kind: sprites, train: 8", "knd: sprites", "datasets.toy.knd: unknown key. Did you mean"),
        ("weights: random", "weights: randm", "'randm' is not valid. Did you mean 'random'?"),
        ("steps: 100", "steps: 0", "vqa.steps: 0 should be greater than 0."),
        ("steps: 100", "steps: true", "vqa.steps: True should be a valid integer."),
        ("steps: 100", "steps: 1.5", "vqa.steps: 1.5 should be a valid integer."),
        ("1e-3", "0,001", "learning_rate: '0,001' should be a valid number."),
        ("1e-3", ".nan", "learning_rate: nan should be a finite number."),
        ("[Tiny]", "Tiny", "vqa.models: 'Tiny' should be a [list]."),
        ("[Tiny]", "[Tiny, Tiny]", "models lists an entry twice"),
        ("      text_model: t5\n", "", "line 12, studies.first.vqa: needs the key 'text_model'."),
        ("steps: 100", "steps: 100\n      steps: 5", "line 17: not valid YAML: found duplicate"),
        ("      steps", "\tsteps", "line 16: not valid YAML"),
        ("steps: 100", "steps: {{ steps }}", "line 16: a key is in brackets or braces"),
        ("steps: 100", "[a, b]: 100", "line 16: a key is in brackets or braces"),
        ("[Tiny]", "[{{ model }}]", "line 14: a key is in brackets or braces"),
        ("vit, backbone: tiny, image_size: 32", "features, path: {{ feats }}", "line 9: a key is"),
        ("steps: 100", "steps: {{ {a} }}", "params.yaml"),
        ("steps: 100", "steps: 2026-13-45", "not valid YAML"),
        ("steps: 100", "steps: !!int many", "not valid YAML"),
        ("steps: 100", "steps: !env STEPS", "vqa.steps: 'STEPS' should be a valid integer"),
        ("steps: 100", "steps: {2026-01-01: 5}", "should be a valid integer"),
        ("{kind: sprites, train: 8}", "sprites", "datasets.toy: must hold 'key: value' pairs"),
        ("kind: sprites, train: 8", "train: 8", "datasets.toy: needs a 'kind'. Choose from: voc"),
        ("train: 8", "trian: 8", "line 2, datasets.toy.trian: unknown key. Did you mean 'train'?"),
        ("text_model: t5", "text_modl: t5", "unknown key. Did you mean 'text_model'?"),
        ("weights: random", "mean: [1, 1], std: [1, 1, 1]", "mean: [1, 1] should have 3 items"),
        ("  second:", "  ../up:", "a study names a folder"),
        ("  second:", "  store:", "a study names a folder"),
        ("extends: first", "extends: first\n    vqa: {seeds: [-1]}", "studies.second.vqa: seeds"),
    ],
)
def test_a_fault_names_its_place_and_the_nearest_valid_value(load, old, new, message):
    assert old in BASE
    with pytest.raises(InputError) as error:
        load(BASE.replace(old, new, 1))
    assert message in str(error.value)
    assert "params.yaml" in str(error.value) and "\n" not in str(error.value)


@pytest.mark.workflow
@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 3000 + "]" * 3000,
        "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
        "#" * 1_000_001,
    ],
    ids=["deep", "anchors", "long"],
)
def test_limits(load, text):
    with pytest.raises(InputError, match="over the limit"):
        load(text)
