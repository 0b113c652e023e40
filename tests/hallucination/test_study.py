"""A study's hallucination items, planned, and made step by step with tiny random models."""

import os
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from backbones.tiny import tiny_module
from decoding.tiny import save_tiny
from decoding.tiny_parts import save_part
from hallucination import samples

from objlens.config.backbones import Backbone
from objlens.config.datasets import Coco
from objlens.config.decoders import Guided, Halc, Regular, Vcd
from objlens.config.errors import InputError
from objlens.config.hallucination import AlphaSweep, Chair, Efficiency, HallucinationGrid, Mme, Pope
from objlens.config.load import default_params, load_settings
from objlens.config.methods import FixedBox, ObjectDino
from objlens.config.study import Study
from objlens.datasets.hallucination import mme
from objlens.datasets.images import read_image
from objlens.engine.artifact import lineage, pending
from objlens.engine.job.__main__ import make
from objlens.engine.published import SUFFIXES, published
from objlens.metrics.chair import judge
from objlens.metrics.mentions import Vocabulary
from objlens.store.prompts import read_replies, read_rows
from objlens.tasks.hallucination import items as hallucination
from objlens.tasks.hallucination.captions import marked_lines
from objlens.tasks.hallucination.findings import contests
from objlens.tasks.hallucination.runs import chair_benchmark
from objlens.tasks.hallucination.steps import replies
from objlens.tasks.hallucination.task import TASK

SHIPPED = load_settings(default_params().resolve())
PAPER = SHIPPED.study("paper")


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("study")):
        yield


@pytest.fixture(scope="module")
def study(folder):
    Path("synonyms.txt").write_text(samples.SYNONYMS)
    tiny_module("hf-dinov2").save_pretrained("vit")
    samples.write_json(
        Path("vit/preprocessor_config.json"), {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    )
    grid = HallucinationGrid(
        language_models=("tiny",),
        decoders=("regular", "guided", "neutral", "vcd"),
        batch_size=2,
        shards=2,
        chair=Chair(dataset="coco", images=5, max_new_tokens=12, synonyms="synonyms.txt"),
        pope=Pope(dataset="coco", path=str(samples.pope(Path("pope"))), max_new_tokens=2),
        mme=Mme(path=str(samples.mme(Path("mme"))), max_new_tokens=2),
        efficiency=Efficiency(language_model="tiny", images=2),
        alpha_sweep=AlphaSweep(language_model="tiny", decoder="guided", values=(0.4, 1.0)),
    )
    return Study(
        name="toy",
        datasets={"coco": Coco(split="val2014", path=str(samples.coco(Path("coco"))))},
        backbones={"vit": Backbone(source="vit")},
        methods={"object-dino": ObjectDino(backbone="vit", size=32), "box": FixedBox(share=0.5)},
        language_models={"tiny": Backbone(source=str(save_tiny(Path("tiny"))))},
        decoders={
            "regular": Regular(),
            "guided": Guided(),
            "neutral": Guided(alpha=1.0, method="box"),
            "vcd": Vcd(temperature=1.0),
        },
        hallucination=grid,
    )


def made(*artifacts):
    for artifact in pending(*artifacts):
        make(artifact)
    return [artifact.path for artifact in artifacts]


def item(study, name):
    own = f"object_dino/{name}"
    (path,) = made(published(study, own if own in SUFFIXES else name))
    return pd.read_csv(path / "item.csv"), path


def changed(study, part=None, **settings):
    grid = study.hallucination
    if part:
        settings = {part: replace(getattr(grid, part), **settings)}
    return replace(study, hallucination=replace(grid, **settings))


def benchmark(study):
    return chair_benchmark(study, study.hallucination, study.hallucination.chair)


def steps(study, name, step):
    found = lineage(published(study, name)).items()
    return {path for path, artifact in found if artifact.step == step}


def test_the_papers_protocol_plans_without_data_and_shares_its_runs():
    table = steps(PAPER, "object_dino/chair", "replies")
    assert len(table) == 3 * 5 * 4
    assert len(steps(PAPER, "object_dino/pope", "replies")) == 3 * 5 * 4  # not once a split
    for name, new in {"table6": 2 * 4, "figure16": 0, "figure9": 4 * 4}.items():
        assert len(steps(PAPER, f"object_dino/{name}", "replies") - table) == new
    assert len(steps(PAPER, "object_dino/figure9", "object_maps")) == 1
    assert not any("Missing" in each for each in hallucination.chair(PAPER).departures)


def test_table6_plans_a_row_for_every_method_of_the_paper_on_the_papers_models():
    drawing = hallucination.table6(PAPER)
    methods = {"regular", "vcd", "opera", "woodpecker", "halc", "degf", "guided"}
    for step in ("chair", "latency"):
        rows = [each.labels["method"] for each in drawing.measurements if each.scores.step == step]
        assert sorted(rows) == sorted(methods)
    assert drawing.arguments["published"].keys() == methods
    assert not (
        drawing.arguments["not_run"] or drawing.arguments["variants"] or drawing.off_protocol
    )
    fetched = " ".join(map(str, steps(PAPER, "object_dino/table6", "weights")))
    assert all(name in fetched for name in ("grounding-dino", "blip-itm", "blip2", "qa2claim"))
    assert "detr" not in fetched
    small = replace(PAPER, decoders=PAPER.decoders | {"halc": SHIPPED.catalogue.decoders["halc"]})
    with pytest.raises(InputError, match="halc"):
        published(small, "object_dino/table6")


def test_mme_is_left_out_until_there_is_a_copy_and_other_studies_need_no_model():
    with pytest.raises(InputError, match=r"hallucination\.mme\.path"):
        published(PAPER, "object_dino/mme")
    assert {each.scores.step for each in TASK.measurements(PAPER)} == {
        *("chair", "pope", "latency")
    }
    assert not steps(SHIPPED.study("demo"), "report", "replies")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (changed(PAPER, "chair", images=100), "CHAIR, the number of images is 100, not 500"),
        (changed(PAPER, "chair", fix=("singulars",)), "CHAIR, .* is 'singulars', not none"),
        (changed(PAPER, language_models=("SmolVLM",)), "not one of the paper's models"),
        (replace(PAPER, decoders=PAPER.decoders | {"guided": Guided()}), "from dinov2-small"),
        (replace(PAPER, decoders=PAPER.decoders | {"vcd": Vcd(alpha=2)}), "alpha is 2"),
    ],
)
def test_the_papers_folder_refuses_another_protocol(other, message):
    with pytest.raises(InputError, match=message):
        published(other, "object_dino/chair")


def test_only_what_can_change_a_caption_generates_it_again(study):
    def new(other):
        name = "object_dino/chair"
        return len(steps(other, name, "replies") - steps(study, name, "replies")) // 2

    Path("other.txt").write_text("dog")
    assert new(changed(study, "chair", trim=True, fix=("synonyms",), synonyms="other.txt")) == 0
    assert new(changed(study, seed=1)) == 1  # the others are greedy
    assert new(replace(study, methods=study.methods | {"box": FixedBox(share=0.6)})) == 1
    assert new(changed(study, "chair", max_new_tokens=9)) == 4
    assert new(changed(study, "chair", sample_seed=1)) == 4
    shard = benchmark(study).replies("tiny", Guided())[0]
    code = {module for artifact in lineage(shard).values() for module in artifact.code}
    assert not [
        module for module in code if module.startswith(("objlens.metrics", "objlens.report"))
    ]


def test_chair_scores_the_stored_captions_against_cocos_files(study):
    table, path = item(study, "chair")
    table = table.set_index("decoder")
    for name, decoder in study.decoders.items():
        rows = read_replies(made(*benchmark(study).replies("tiny", decoder)))
        false = []
        for row in rows:  # the tiny model writes whole words between spaces
            image = int(row["image_id"])
            named = [word for word in row["text"].split() if word in [*samples.CLASSES, "table"]]
            true = [samples.CLASSES[image % 5], *samples.SEEN.get(image, "").split()]
            false.append([image == 8 or word not in true for word in named])
        pooled = [each for caption in false for each in caption]
        assert len(rows) == table.loc[name, "images"] == 5 and pooled
        assert table.loc[name, "chair_s"] == 20 * sum(map(any, false))
        assert table.loc[name, "chair_i"] == pytest.approx(
            100 * sum(pooled) / len(pooled), abs=0.05
        )
    assert table["chair_i"].between(1, 99).any()
    changes = table.filter(like="_change")
    assert changes.loc["regular"].isna().all() and (changes.loc["neutral"] == 0).all()
    assert changes.loc["guided"].any()
    gaps = item(changed(study, pope=None), "differences")[0].set_index(["model", "other"])
    for name in ("guided", "neutral", "vcd"):
        gap = gaps.loc[(f"{name} on tiny", "regular on tiny")]
        assert gap["low"] <= gap["difference"] == changes.loc[name, "chair_s_change"] <= gap["high"]
    assert (
        "12 new tokens, and an unfinished last sentence is kept" in (path / "item.md").read_text()
    )


def script(monkeypatch, says_yes):
    """The tiny model runs, but regular decoding answers by this rule, and others always yes."""
    generate, asked = replies.generate, []

    def scripted(model, decoder, requests, max_new_tokens):
        asked.extend(requests)
        yes = [decoder.kind != "regular" or says_yes(request) for request in requests]
        found = zip(generate(model, decoder, requests, max_new_tokens), yes, strict=True)
        return [replace(reply, text="Yes" if said else "No") for reply, said in found]

    monkeypatch.setattr(replies, "generate", scripted)
    return asked


def test_pope_asks_a_shared_question_once_and_scores_each_split(study, monkeypatch):
    asked = script(monkeypatch, lambda request: request.prompt.endswith(("cat?", "car?", "bus?")))
    two = changed(study, decoders=("regular", "guided"))
    table = item(two, "pope")[0]
    assert len(asked) == 2 * 3 * (1 + 3)
    regular = table.query("decoder == 'regular'").set_index("split")
    assert regular[["questions", "accuracy", "precision", "recall"]].T.to_dict("list") == {
        "random": [6, 33.3, 40, 66.7],
        "popular": [6, 83.3, 100, 66.7],
        "adversarial": [6, 83.3, 100, 66.7],
    }
    assert table["accuracy_change"].dropna().tolist() == [16.7, -33.3, -33.3]
    each = item(changed(two, chair=None, efficiency=None, alpha_sweep=None), "per_image")[0]
    means = each.groupby(["dataset", "model"], sort=False)["value"].mean()
    assert means.round(1).tolist() == table["accuracy"].tolist()


def test_mme_scores_each_subtask(study, monkeypatch):
    hard = read_image(Path("mme/MME_Benchmark/count/0.jpg"))
    script(monkeypatch, lambda request: "dog" in request.prompt or request.image == hard)
    table = item(changed(study, decoders=("regular", "guided")), "mme")[0]
    scores = table[[*mme.SUBTASKS, "total"]].to_numpy().tolist()
    assert scores == [[200, 125, 200, 200, 725], [50, 50, 50, 50, 200]]
    assert table.filter(like="total_change").iloc[1].tolist() == [-525, -600, -450]


@pytest.mark.parametrize(
    ("name", "metric", "best"), [("pope", "accuracy", 100), ("mme", "total", 800)]
)
def test_replies_are_read_as_by_a_person_and_the_reference_leads_only_in_the_paper(
    study, monkeypatch, name, metric, best
):
    def marked(model, decoder, requests, max_new_tokens):
        def right(request):
            present = ("dog?",) if name == "mme" else ("cat?", "person?", "car?")
            return "<think>Hm</think>Yes" if request.prompt.endswith(present) else "**No**"

        found = zip(generate(model, decoder, requests, 1), requests, strict=True)
        return [replace(reply, text=right(request)) for reply, request in found]

    generate = replies.generate
    monkeypatch.setattr(replies, "generate", marked)
    plain = changed(study, decoders=("regular",), shards=1)
    table = item(plain, name)[0]
    assert (table[metric] == best).all() and (table[f"{metric}_reference"] <= best / 2).all()
    assert name == "mme" or table["auc"].notna().all()
    drawing = getattr(hallucination, name)(replace(plain, name="paper"))
    papers = pd.read_csv(made(drawing.artifact(name))[0] / "item.csv")
    assert papers[metric].tolist() == table[f"{metric}_reference"].tolist()
    assert (papers[f"{metric}_as_read"] == best).all()
    assert next(contests(PAPER)).measures[0].metric == "reference/chair_s"


@pytest.mark.parametrize("written", ["strip_markup: true", "pope: {parser: words}"])
def test_a_removed_reading_stops_only_the_targets_that_use_it(written):
    text = default_params().read_text()
    Path("old.yaml").write_text(f"{text}  old: {{extends: paper, hallucination: {{{written}}}}}\n")
    old = load_settings(Path("old.yaml")).study("old")
    assert published(old, "table13")
    with pytest.raises(InputError, match=rf"line {text.count(chr(10)) + 1}, .*Delete this key"):
        published(old, "object_dino/pope")


def test_tables_name_the_photographs_that_were_skipped(study):
    root = samples.coco(Path("damaged"))
    for image in (1, 3):
        (root / "val2014" / samples.file_name(image)).write_bytes(b"")
    entry = Coco(split="val2014", path=str(root))
    one = changed(study, decoders=("regular",), shards=1)
    one = changed(one, "chair", images=None, max_new_tokens=1)
    for name, count in {"chair": ("images", 6), "pope": ("questions", 2)}.items():
        with pytest.raises(InputError, match=r"(?s)2 of . photographs.*01\.jpg|03\.jpg"):
            item(replace(one, datasets={"coco": entry}), name)
        skipping = replace(one, datasets={"coco": replace(entry, skip_unreadable=True)})
        table, path = item(skipping, name)
        assert (table[count[0]] == count[1]).all()
        assert "left out as unreadable (2)" in (path / "item.json").read_text()


@pytest.mark.workflow
def test_table6_and_the_figures(study):
    chair = item(study, "chair")[0].set_index("decoder")
    table = item(study, "table6")[0].set_index("decoder")
    assert table["status"].tolist() == ["measured"] * 4 + ["not run"] * 2
    assert table.loc[["HALC", "Woodpecker"]].drop(columns="status").isna().all(axis=None)
    assert table["chair_s"].dropna().to_dict() == chair["chair_s"].to_dict()
    assert table.loc["regular", "latency_ratio"] == 1 and table["peak_memory_mb"].min() > 100
    assert not table.filter(like="published").size

    swept = item(study, "figure9")[0].query("metric == 'chair_i'").set_index("alpha")["value"]
    expected = chair.loc[["guided", "regular"], "chair_i"].tolist()
    assert swept[[0.4, 1.0]].tolist() == pytest.approx(expected, abs=0.05)
    shown = item(study, "figure16")[0]
    assert shown["decoder"].tolist() == ["regular", "guided", "neutral"] * 3
    assert shown.groupby("image_id")["false_objects"].count().all()

    captions_only = changed(study, pope=None, mme=None)
    (page,) = made(published(captions_only, "report"))
    assert "Hallucination in captions" in (page / "item.html").read_text("utf-8")
    rows = item(captions_only, "measurements")[0]
    assert not rows.duplicated(["dataset", "model", "method", "metric"]).any()
    assert {"chair_s", "chair_s/change", "latency_s"} <= set(rows["metric"])


@pytest.mark.workflow
def test_a_small_halc_and_woodpecker_are_marked_as_variants(study):
    detr, shipped = save_part(Path("detr"), "detr"), SHIPPED.catalogue.decoders
    decoders = {
        "halc": replace(shipped["halc"], detector=detr),
        "woodpecker": replace(
            shipped["woodpecker"], detector=detr, rewriter=save_part(Path("t5"), "t5")
        ),
    }
    small = replace(study, decoders=study.decoders | decoders)
    small = changed(small, decoders=("regular", *decoders))
    table, path = item(small, "chair")
    assert table["form"].fillna("").tolist() == ["", "variant", "variant"]
    assert "DETR, learned COCO's labels" in (path / "item.md").read_text()
    remarks = {each.name: each.remark for each in next(contests(small)).runs}
    assert "COCO's labels" in remarks["halc decoding"] and not remarks["regular decoding"]
    # A random detector finds nothing, so every object goes.
    assert (
        table["chair_s"][0] > table["chair_s"][2] == 0 and table["length"][2] < table["length"][0]
    )
    assert item(small, "table6")[0]["status"].tolist() == [
        "measured",
        "variant",
        "variant",
    ]


def test_a_decoders_other_models_are_known_by_their_content(study):
    def path(folder, name):
        decoder = Halc(detector=save_part(Path(folder), name), scorer=None)
        return benchmark(study).replies("tiny", decoder)[0].path

    assert path("first", "detr") == path("moved", "detr") != path("other", "owlv2")


def test_false_objects_are_marked_across_lines():
    vocabulary = Vocabulary({"cat": "cat", "hot dog": "hot dog"})
    caption = "A cat\nsits far, very far from two giant hot dogs."
    judged = judge(caption, {"objects": ["cat"], "captions": []}, vocabulary)
    runs = [[run for run in line if run[1] != "plain"] for line in marked_lines(judged)]
    assert runs == [[(2, "true", "cat"), (40, "false", "hot")], [(0, "false", "dogs")]]


def test_a_killed_job_keeps_its_captions_and_shards_change_none(study, monkeypatch):
    decoder = study.decoders["vcd"]
    expected = read_replies(made(*benchmark(study).replies("tiny", decoder)))
    (whole,) = benchmark(changed(study, shards=1)).replies("tiny", decoder)
    generate, sizes = replies.generate, []

    def dying(model, decoder, requests, max_new_tokens):
        sizes.append(len(requests))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return generate(model, decoder, requests, max_new_tokens)

    monkeypatch.setattr(replies, "generate", dying)
    with pytest.raises(KeyboardInterrupt):
        make(whole)
    (checkpoint,) = Path("checkpoints").glob(f"{whole.path.stem}.pt")
    with checkpoint.open("a") as file:
        file.write('\0\0damaged"}]\n[]\n[{"image_id": "cut sh')
    make(whole)
    assert sizes == [2, 2, 2, 1] and not checkpoint.exists()
    assert sorted(read_replies([whole.path]), key=str) == sorted(expected, key=str)


def sample(study, **settings):
    (path,) = made(benchmark(changed(study, "chair", **settings)).prompts)
    return [int(row["image_id"]) for row in read_rows(path, "prompts")]


def test_the_sample_is_seeded_saved_and_replaceable(study):
    everything = sample(study, images=None)
    assert sorted(everything) == [*range(1, 9)] and sample(study) == everything[:5]
    assert sample(study, sample_seed=1) != sample(study)
    saved = os.fspath(benchmark(study).prompts.path)
    assert sorted(sample(study, only=saved, images=1)) == sorted(everything[:5])

    lists = [
        f"7\r\n\r\nval2014/{samples.file_name(2)}\n",
        "[2, 7]",
        '{"image_id": 2}\n{"image_id": 7}',
    ]
    for number, text in enumerate(lists):
        Path(f"list{number}").write_text(text)
        assert sorted(sample(study, only=f"list{number}")) == [2, 7]
    Path("wrong").write_text("2\n99")
    with pytest.raises(InputError, match="not in val2014: 99"):
        sample(study, only="wrong")


def test_mmes_files_as_people_save_them(tmp_path):
    root = mme.locate(samples.mme(tmp_path))
    text = root / "count/0.txt"
    text.write_text("One dog? Say yes or no.  YES \r\n\r\nTwo, or no?;no", "utf-8-sig")
    assert mme.read_questions(text) == [("One dog? Say yes or no.", True), ("Two, or no?", False)]
    text.write_text("One dog? Say yes or no.\nTwo?\tNo")
    with pytest.raises(InputError, match="two lines"):
        mme.read_questions(text)
    text.unlink()
    with pytest.raises(InputError, match=r"0\.jpg has no questions"):
        mme.pairs(root, "count")
    with pytest.raises(InputError, match="holds no existence/"):
        mme.locate(root / "count")
