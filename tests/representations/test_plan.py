"""What is planned for the paper's representations, with no data at hand."""

import subprocess
import sys
import threading
import zipfile
from collections import Counter
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from representations.studies import ONE_SET, planned

from objlens.config.downloads import Remote
from objlens.config.errors import InputError
from objlens.engine.artifact import lineage, resolve
from objlens.tasks.shared import representations
from objlens.tasks.shared.steps import download


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def artifacts(plan, *names):
    return lineage(*(plan.target(f"results/{name}") for name in names))


def steps(found):
    return Counter(artifact.step for artifact in found.values())


def departures(plan, name):
    return " ".join(plan.target(f"results/{name}").arguments["departures"])


def test_the_papers_tables_have_the_papers_runs():
    plan = planned()
    for table, heads, trained in ((13, 15, 9), (7, 33 + 1, 21), (8, 30 + 1, 18)):
        counts = steps(artifacts(plan, f"table{table}.csv"))
        # DINOSAURv2 reads DINOv2's features, so six frozen models make six files.
        assert (counts["head"], counts["upstream"], counts["features"]) == (heads, trained, 6)
        assert "missing" not in departures(plan, f"table{table}.csv")

    sizes = steps(artifacts(plan, *(f"table{number}.csv" for number in range(9, 13))))
    assert (sizes["head"], sizes["upstream"], sizes["trained_features"]) == (4 * 34, 21, 21)
    assert (sizes["features"], sizes["pixels"]) == (6, 1)

    everything = steps(artifacts(plan, "accuracy.csv", "segmentation.csv", "probes.csv"))
    assert everything["upstream"] == 72 - 3  # less MONet on CLEVRTex
    assert everything["head"] == 852 + 6  # a blind one on each set of scenes
    assert (everything["probe"], everything["segmentation"]) == (33 + 30 + 33, 21 + 18 + 21)


def test_a_trained_model_gives_each_seeds_features_to_the_head_of_that_seed():
    for head in artifacts(planned(), "table13.csv").values():
        if head.step == "head" and head.arguments["features"].step == "trained_features":
            run = head.arguments["features"].arguments["weights"]
            assert run.arguments["seed"] == head.arguments["seed"]
            assert run.arguments["model"].steps == 250_000


def test_slots_and_sizes_follow_the_data_set():
    study = planned().settings.study("paper")
    for name, slots, side in (
        ("clevr6", 7, 128),
        ("clevrtex", 11, 128),
        ("multi_dsprites_40k", 6, 64),
    ):
        for model in ("SA", "MultiCNN"):
            settings = representations.settings(study, name, model)
            assert (settings.slots, settings.image_size) == (slots, side)


def test_planning_imports_no_torch():
    planned()
    code = (
        "import sys; from objlens.engine.targets import Plan; plan = Plan();"
        "[plan.target(f'results/{n}.csv') for n in ('table2', 'table7', 'probes', 'smoke/masks')];"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_smoke_study_has_all_18_and_downloads_no_data():
    plan = planned()
    target = plan.target("results/smoke/measurements.csv")
    labels = [entry["labels"] for entry in target.arguments["measurements"]]
    for task in ("vqa", "probe"):
        models = {each["model"] for each in labels if each["task"] == task}
        assert models - {"majority", "question-only"} == set(plan.settings.catalogue.models)
    assert len(plan.settings.catalogue.models) == 18
    assert all(each["dataset"].endswith(" (stand-in)") for each in labels)
    random = {each["model"] for each in labels if each.get("weights") == "random"}
    assert random == {"CLIP", "KL-AE", "VQ-AE"}
    assert "download" not in steps(lineage(target))


ONE_MODEL = {"head": 1, "probe": 1, "accuracy": 1}
ONE_TRAINED = {"upstream": 1, "trained_features": 1, "segment": 1, "segmentation": 1, **ONE_MODEL}


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("changes", "new"),
    [
        ({"studies.two.vqa.models": ["DINOv2", "SA", "VAE"]}, ONE_TRAINED),
        ({"studies.two.vqa.models": ["DINOv2", "SA", "DINOSAURv2"]}, ONE_TRAINED),
        ({"studies.two.vqa.trained_seeds": [0, 1]}, ONE_TRAINED),
        ({"studies.two.models.SA.steps": 21}, ONE_TRAINED),
        ({"studies.two.models.SA.slots": 6}, {}),
        ({"studies.two.probes.steps": 7}, {"probe": 2}),
        ({"studies.two.segmentation.untrained": True}, {"segment": 1, "segmentation": 1}),
    ],
)
def test_a_change_renews_only_what_depends_on_it(changes, new):
    def study():
        return {"studies.two": {"extends": "smoke", "vqa": ONE_SET | {"models": ["DINOv2", "SA"]}}}

    before = artifacts(planned(study()), "two/measurements.csv")
    after = artifacts(planned(study() | changes), "two/measurements.csv")
    renewed = steps({path: each for path, each in after.items() if path not in before})
    assert renewed - Counter(["measurements"]) == new


def test_a_models_code_counts_for_that_model_alone():
    found = artifacts(planned(), "smoke/measurements.csv").values()
    for module, names in (
        ("monet", {"MONet"}),
        ("cnn", {"CNN", "MultiCNN"}),
        ("ldm", {"kl", "vq"}),
    ):
        users = [each for each in found if f"objlens.upstream.{module}" in each.code]
        assert {each.name.split("-")[1] for each in users} == names


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("changes", "target", "message"),
    [
        ({"models.SA.steps": 1000}, "table7", "training steps is 1,000, not 500,000"),
        ({"models.MultiCNN.slots": 7}, "table8", "slots is 7, not 11"),
        ({"models.VAE": {"kind": "sa"}}, "table1", "VAE is of the kind sa, not vae"),
        ({"models.KL-AE.latent": "vq"}, "table13", "KL-AE, the latent is vq, not kl"),
        ({"models.VQ-AE.weights": "random"}, "table2", "VQ-AE has random weights"),
        ({"backbones.resnet50.source": "timm:resnet50"}, "table13", "ResNet50 is timm:resnet50,"),
        ({"models.DINOSAURv2.backbone": "dinov2-base"}, "table5", "is on hf:facebook/dinov2-base"),
        ({"models.STEVE.dropout": 0.2}, "segmentation", "dropout rate is 0.2, not 0.1"),
        ({"studies.paper.vqa.trained_seeds": [0]}, "table7", "1 of the 3 seeds"),
        ({"studies.paper.probes.steps": 9}, "probes", "steps is 9, not 6,000"),
        ({"studies.paper.segmentation.images": 9}, "segmentation", "Only 9 test images"),
        ({"studies.paper.segmentation.seeds": [0]}, "segmentation", "1 of the 3 seeds"),
    ],
)
def test_the_paper_refuses_other_settings_and_another_study_names_them(changes, target, message):
    plan = planned({**changes, "studies.mine": {"extends": "paper"}})
    with pytest.raises(InputError, match=f"paper's protocol.*{message}"):
        plan.target(f"results/{target}.csv")
    assert message in departures(plan, f"mine/{target}.csv")


def test_only_the_papers_resnet_and_slot_attention_in_bfloat16_are_corrected():
    plan = planned()
    for target, corrected in (("table13.csv", True), ("small/measurements.csv", False)):
        jobs = artifacts(plan, target).values()
        models = [job.arguments["model"] for job in jobs if job.step == "features"]
        assert {model.crop for model in models if model.kind == "resnet"} == {corrected or None}
        trained = [job for job in jobs if job.step == "upstream"]
        assert {any("slot_attention" in each for each in job.modules) for job in trained} == {
            corrected
        }


def test_paper_tables_keep_the_papers_rows():
    changes = {"studies.paper.vqa.models": ["DINOv2", "CLIP", "Ground truth"]}
    changes |= {"studies.paper.vqa.exclude": [], "studies.paper.vqa.baselines": ["majority"]}
    plan = planned({**changes, "studies.mine": {"extends": "paper"}})
    assert steps(artifacts(plan, "table7.csv"))["head"] == 2
    assert steps(artifacts(plan, "mine/table7.csv"))["head"] == 3
    assert "not the paper's: Ground truth" in departures(plan, "mine/table7.csv")
    assert "are missing: MAE, VQ-AE" in departures(plan, "table7.csv")


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("study", "message"),
    [
        (
            {"datasets": {"vqa_v2": {"kind": "vqa_v2"}}},
            "Ground truth does not fit vqa_v2.*vqa.exclude",
        ),
        ({"models": {"KL-AE": {"image_size": 50}}}, "KL-AE does not fit .* multiple of 16"),
        ({"models": {"KL-AE": {"weights": "pretrained", "path": "no"}}}, r"models\.KL-AE\.path"),
        ({"segmentation": {"models": ["CNN"]}}, "CNN has no such score"),
        ({"probes": {"datasets": ["voc07"]}}, "voc07 has no scenes"),
        ({"vqa": None}, "no vqa section to follow"),
        ({"vqa": {"exclude": [{"datasets": ["sprites"], "models": ["Monet2"]}]}}, "mean 'MONet'"),
        ({"vqa": {"trained_seeds": [1, 1]}}, "trained_seeds lists an entry twice"),
    ],
)
def test_a_study_that_cannot_run_is_refused_before_any_job(study, message):
    with pytest.raises(InputError, match=message):
        artifacts(planned({"studies.bad": {"extends": "smoke", **study}}), "bad/measurements.csv")


def test_a_study_with_nothing_to_segment_still_gives_its_other_numbers():
    plan = planned({"studies.few": {"extends": "smoke", "vqa": ONE_SET | {"models": ["DINOv2"]}}})
    counts = steps(artifacts(plan, "few/measurements.csv", "few/report.html"))
    assert (counts["probe"], counts["segment"]) == (1, 0)


def test_the_publishers_archive_is_unpacked_to_where_the_features_step_reads(monkeypatch):
    study = planned().settings.study("paper")
    file = representations.features(study, "sprites", "VQ-AE").arguments["file"]
    (receipt,) = file.download
    with zipfile.ZipFile("vq-f16.zip", "w") as archive:
        archive.writestr("model.ckpt", b"weights")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        local = (Remote(f"http://127.0.0.1:{server.server_port}/vq-f16.zip"),)
        arguments = resolve(receipt.arguments)
        arguments["download"] = replace(arguments["download"], remotes=local)
        download.run(Path("receipt.json"), **arguments)
        server.shutdown()
    assert file.value.read_bytes() == b"weights"


def test_an_autoencoder_is_downloaded_unless_the_user_has_it():
    def features(path):
        study = planned({"models.KL-AE.path": path}).settings.study("paper")
        return representations.features(study, "sprites", "KL-AE")

    official = features(None)
    (wanted,) = (each.arguments["download"] for each in official.inputs if each.step == "download")
    assert wanted.remotes[0].url.endswith("/latent-diffusion/kl-f16.zip")
    assert official.arguments["file"].value == Path("data/downloads", wanted.target)

    for name, content in (("a", b"1"), ("b", b"1"), ("c", b"2")):
        Path(name).mkdir()
        Path(name, "model.ckpt").write_bytes(content)
    a, b, c = features("a"), features("b/model.ckpt"), features("c")
    assert a.path == b.path != c.path and "download" not in steps(lineage(a))
