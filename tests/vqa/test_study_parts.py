"""The compared values, the family baseline and the predictions of one tiny study."""

import re
from collections import Counter
from contextlib import chdir
from pathlib import Path

import h5py
import pandas as pd
import pytest
from questions import plain
from store.study import make_targets, write_text_model

import objlens
from objlens.datasets.questionset import QuestionSet
from objlens.datasets.sceneset import SceneSet
from objlens.engine.targets import Plan
from objlens.questions.program import nodes

pytestmark = pytest.mark.workflow

PARAMS = """
targets: [results/toy/accuracy.csv, results/toy/measurements.csv, results/toy/figure2.pdf]
datasets:
  sprites: {kind: sprites, train: 30, val: 3, test: 12, image_size: 32}
backbones:
  tiny: {source: "timm:test_vit", weights: random}
text_models:
  t5: {source: data/t5, weights: random}
models:
  Truth: {kind: ground_truth}
methods:
  object-dino: {kind: object-dino, backbone: tiny, size: 64}
studies:
  toy:
    discovery: {datasets: [sprites], methods: [object-dino]}
    questions: {per_image: 30, max_hops: 1, balance: words}
    vqa: {datasets: [sprites], models: [Truth], baselines: [family-majority], text_model: t5,
          depths: [1], steps: 3, batch_size: 8, operand_loss: 1, optimiser: muon}
"""


@pytest.fixture(scope="module", autouse=True)
def study(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("study")):
        Path("params.yaml").write_text(PARAMS)
        write_text_model(Path("data/t5"))
        make_targets()
        yield


def stored(step):
    return next(Path("results/store", step).glob("*.h5"))


def test_the_compared_values_are_those_of_a_plain_interpreter():
    asked = QuestionSet(stored("questions"))
    scenes = plain.as_json(SceneSet(stored("images")).scenes(0, 30))
    with h5py.File(stored("operands")) as file:
        values = file["values"][:].tolist()
    assert len(values) == len(asked.splits["train"])
    for row, program in enumerate(asked.programs(0, len(values))):
        steps, wanted = nodes(program), []
        if re.match("equal|less|greater", steps[-1]["function"]):
            parts = (plain.tree(steps, index) for index in steps[-1]["inputs"])
            wanted = [str(plain.run(part, scenes[asked.image[row]])) for part in parts]
        assert [asked.answers[code] for code in values[row] if code >= 0] == wanted


def test_the_family_baseline_gives_a_commonest_training_answer_of_each_template():
    asked, rows = QuestionSet(stored("questions")), objlens.load_predictions("toy", "vqa")
    train, test = (slice(asked.splits[s].start, asked.splits[s].stop) for s in ("train", "test"))
    seen = Counter(zip(asked.template[train], asked.answer[train], strict=True))
    given = rows[rows["model"] == "family-majority"]["predicted"]
    for template, answer in zip(asked.template[test], given, strict=True):
        if counts := [count for (each, _), count in seen.items() if each == template]:
            assert seen[template, asked.answers.index(answer)] == max(counts)


@pytest.mark.parametrize(
    ("task", "metric", "key"), [("vqa", "accuracy", "model"), ("discovery", "corloc", "method")]
)
def test_predictions_add_up_to_the_published_scores(task, metric, key):
    rows = objlens.load_predictions("toy", task)
    scores = pd.read_csv("results/toy/measurements.csv").query("metric == @metric")
    means = 100 * rows.groupby(key)["correct"].mean()
    assert means.to_dict() == pytest.approx(scores.set_index(key)["value"].to_dict())
    assert set(rows["image"]) == {f"test_{index:06d}" for index in range(12)}


def test_predictions_of_a_task_that_has_none_are_refused():
    with pytest.raises(objlens.InputError, match="Did you mean 'vqa'"):
        objlens.load_predictions("toy", "VQA")
    with pytest.raises(objlens.InputError, match="no hallucination section"):
        objlens.load_predictions("toy", "hallucination")


def test_the_table_states_the_settings_and_that_nothing_has_left_the_baseline():
    text = Path("results/toy/accuracy.md").read_text()
    assert "do not rank models by them" in text and "balanced more strictly" in text
    assert "(vqa.operand_loss)" in text and "the optimiser is muon, not adam" in text


def test_a_figures_pdf_has_its_departures_after_the_figure():
    content = Path("results/toy/figure2.pdf").read_bytes()
    assert len(re.findall(rb"/Type /Page\b", content)) == 2


def test_the_operand_loss_is_refused_for_questions_without_programs(tmp_path):
    changed = PARAMS.replace(
        "kind: sprites, train: 30, val: 3, test: 12, image_size: 32", "kind: vqa_v2"
    )
    (tmp_path / "params.yaml").write_text(
        changed.replace("[Truth]", "[V]").replace(
            "Truth: {kind: ground_truth", "V: {kind: vit, backbone: tiny, image_size: 32"
        )
    )
    with pytest.raises(objlens.InputError, match="operand_loss needs generated questions"):
        Plan(tmp_path / "params.yaml").target("results/toy/accuracy.csv")
