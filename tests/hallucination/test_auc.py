"""POPE's AUC and the controls for guidance, in a study with a tiny random model."""

from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from decoding.tiny import save_tiny
from hallucination import samples
from hallucination.test_pope_questions import built
from hallucination.test_study import changed, item, made
from PIL import Image
from sklearn.metrics import roc_auc_score

from objlens.config.backbones import Backbone
from objlens.config.datasets import Coco
from objlens.config.decoders import Dola, Guided, Opera, Regular, Vcd
from objlens.config.errors import InputError
from objlens.config.hallucination import HallucinationGrid, Mme, Pope, PopeBuild
from objlens.config.methods import FixedBox
from objlens.config.study import Study
from objlens.decoding.overlay import highlight, shuffled
from objlens.engine.artifact import lineage
from objlens.engine.published import published
from objlens.metrics.auc import auc_scores
from objlens.store.object_maps import read_maps
from objlens.store.prompts import read_replies, read_rows
from objlens.tasks.hallucination.runs import pope_benchmark
from objlens.tasks.hallucination.steps import shared_answers


def test_the_auc_and_its_paired_interval_are_those_of_scikit_learn():
    random = np.random.default_rng(1)
    labels, image = np.arange(240) % 2 == 0, np.arange(240) // 6
    shared = random.normal(size=240) + labels * random.uniform(0, 3, 40)[image]
    ours, theirs = (shared + random.normal(0, 0.3, 240)).round(1), shared.round()  # with ties

    def areas(images):
        rows = (6 * images[:, None] + np.arange(6)).ravel()
        first, second = (100 * roc_auc_score(labels[rows], x[rows]) for x in (ours, theirs))
        return first, first - second

    found = auc_scores(ours, labels, [*map(str, image)], theirs)
    assert [each.value for each in found] == pytest.approx(areas(np.arange(40)))
    resampled = np.array([areas(random.integers(40, size=40)) for _ in range(300)])
    for score, ends in zip(found, np.quantile(resampled, [0.025, 0.975], axis=0).T, strict=True):
        assert [score.low, score.high] == pytest.approx(ends, abs=0.12 * np.ptp(ends))
    assert auc_scores(ours, labels | True, [*map(str, image)]) == []


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    decoders = {
        "regular": Regular(),
        "box": Guided(method="box"),
        "true": Guided(method="box", control="true-masks"),
        "shuffled": Guided(method="box", control="shuffled"),
        "vcd": Vcd(),
        "dola": Dola(),
        "opera": Opera(beams=1),
    }
    pope = Pope(dataset="coco", build=PopeBuild(per_image=1), images=5, max_new_tokens=1)
    pope = replace(pope, instruction="yes ?", auc=True, alphas=(0.0, 1.0))
    with chdir(tmp_path_factory.mktemp("study")):
        yield Study(
            name="toy",
            datasets={"coco": Coco(split="val2014", path=str(samples.outlined(Path("coco"))))},
            methods={"box": FixedBox(share=0.5)},
            language_models={"tiny": Backbone(source=str(save_tiny(Path("tiny"))))},
            decoders=decoders,
            hallucination=HallucinationGrid(
                language_models=("tiny",), decoders=(*decoders,), shards=2, pope=pope
            ),
        )


def benchmark(study):
    return pope_benchmark(study, study.hallucination, study.hallucination.pope)


def answers(study, name):
    rows = read_replies(made(*benchmark(study).replies("tiny", study.decoders[name])))
    return sorted(rows, key=lambda row: (row["image"], row["question"]))


@pytest.mark.workflow
def test_the_table_and_the_sweep_score_the_stored_probabilities(study):
    table = item(study, "pope")[0].set_index(["split", "decoder"])
    for split in ("random", "all"):
        for name in ("regular", "true", "shuffled", "vcd"):
            pairs = [
                (label, row["yes_probability"])
                for row in answers(study, name)
                for key, labels in row["labels"].items()
                for label in labels
                if split in (key, "all")
            ]
            row, expected = table.loc[split, name], 100 * roc_auc_score(*zip(*pairs, strict=True))
            assert row["questions"] == len(pairs) == (30 if split == "all" else 10)
            assert row["auc"] == pytest.approx(expected, abs=0.06)
    pooled = table.loc["all"]
    change = (pooled["auc"] - pooled["auc"]["regular"])[1:]
    assert pooled["auc_change"][1:].tolist() == pytest.approx([*change], abs=0.11, nan_ok=True)
    assert pooled["auc"].isna().tolist() == [False] * 6 + [True]

    swept = item(study, "guidance")[0].query("metric == 'auc/change'").set_index("alpha")
    assert not swept.loc[1.0, ["value", "low", "high"]].any(axis=None)
    expected = pooled["auc_change"][["box", "true", "shuffled"]].tolist()
    assert swept.loc[0.4, "value"].tolist() == pytest.approx(expected, abs=0.06)


def test_shared_jobs_give_the_answers_of_separate_ones_and_go_on_after_a_kill(study, monkeypatch):
    one = changed(study, decoders=("regular", "true"), shards=1)
    one = changed(one, "pope", max_new_tokens=3, alphas=())
    save, saved = shared_answers.save, []

    def dying(*given):
        saved.append(save(*given))
        if len(saved) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(shared_answers, "save", dying)
    with pytest.raises(KeyboardInterrupt):
        answers(one, "true")
    for name in ("regular", "true"):
        apart, together = answers(changed(one, "pope", auc=False), name), answers(one, name)
        for ours, theirs in zip(together, apart, strict=True):
            for key in ("yes_log_odds", "yes_probability"):
                assert ours.pop(key) == pytest.approx(theirs.pop(key), abs=1e-4)
            assert ours == theirs
    assert len(saved) == 5 and all(row["question"].endswith("image? yes ?") for row in apart)


def test_the_controls_maps(study):
    prompts = read_rows(*made(benchmark(study).prompts), "prompts")
    jobs = {job.step: job for job in lineage(published(study, "object_dino/pope")).values()}
    true, box, moved = (
        [*read_maps(*made(jobs[step]), {row["image"] for row in prompts}).values()]
        for step in ("true_maps", "object_maps", "shuffled_maps")
    )
    assert len(true) == 5 and all((each == (np.arange(64) < 16)).all() for each in true)
    assert all(each.sum() == box[0].sum() for each in moved)
    assert all((each * box[0]).sum() / box[0].sum() < 0.5 for each in moved)
    assert (moved[0] != moved[1]).any()
    with pytest.raises(InputError, match="MME has no true masks"):
        published(changed(study, mme=Mme(path=str(samples.mme(Path("mme"))))), "object_dino/mme")


def test_a_study_reads_the_commands_files_as_if_it_had_built_them(study):
    data = Path("coco/annotations/instances_val2014.json")
    built(data, Path("mine"), "--per-image", 1, "--images", 5)
    both = (study, changed(study, "pope", build=None, path="mine"))
    ours, theirs = (read_rows(*made(benchmark(each).prompts), "prompts") for each in both)
    assert ours == theirs


def test_a_shuffled_map_paints_as_much_red():
    blob, black = np.zeros((16, 16), np.float32), Image.new("RGB", (320, 320))
    blob[3:9, 5:12] = 0.8
    red = [np.mean(highlight(black, each, "red")) for each in (blob, shuffled(blob, 0))]
    assert red[1] == pytest.approx(red[0], rel=0.15)
