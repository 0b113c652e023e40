"""`objlens plan`: counted arithmetic, and the timed trial."""

import re
import subprocess
import sys

import pytest
import torch
from torch._inductor.analysis.device_info import lookup_device_info
from typer.testing import CliRunner
from workflow.folder import REPOSITORY, Folder

from objlens.cli.main import app
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import Resnet, VitModel
from objlens.config.trained import Domain, Sa
from objlens.engine import usage
from objlens.engine.artifact import lineage
from objlens.engine.costs import Basis
from objlens.engine.forecast import Forecast, models
from objlens.engine.gpu_rates import GPUS
from objlens.engine.job.__main__ import make
from objlens.engine.step_costs import cost, estimate
from objlens.engine.targets import Plan
from objlens.scores import knn, linear, tracking
from objlens.tasks.hallucination.rates import parameters
from objlens.tasks.shared import counts, rates, sizes, trials

TARGET = "results/toy/accuracy.csv"
TIMED = Basis(timed=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


def printed(*arguments):
    return CliRunner().invoke(app, ["plan", *arguments], catch_exceptions=False).stdout


def jobs(step, target=TARGET):
    return [job for job in Plan().to_make([target]) if job.step == step]


def test_table_13_has_a_budget_by_model_without_torch_or_the_hub(folder):
    script = (
        "import sys; from objlens.cli.main import app;"
        "app(['plan', 'results/table13.csv', '--no-trial'], standalone_mode=False);"
        "assert not {'torch', 'huggingface_hub'} & set(sys.modules)"
    )
    text = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert re.search(r"^head +15 +[\d.]+ +4$", text, re.MULTILINE)
    # 123,287 images of 197 x 1024 numbers of 2 bytes; and 303 million weights of 4 bytes.
    assert re.search(r"^MAE +4 +[\d.]+ +50 +1\.2 +5$", text, re.MULTILINE)
    assert "coco/train2014: about 13.5 GB" in text
    assert "hf:google-t5/t5-base: from the model hub" in text
    assert "ESTIMATE" in text and "A100" in text and "MISSING" not in text
    with pytest.raises(InputError, match="Did you mean 'h100'"):
        printed("--gpu", "h200")


@pytest.mark.workflow
def test_a_vit_and_a_resnet_are_counted_as_by_hand_and_as_published():
    tokens, width = 197, 1024
    layer = 12 * tokens * width**2 + 2 * tokens**2 * width
    vit = VitModel(kind="vit", backbone="any", class_token=True)
    arguments = "frozen", vit, Backbone(source="hf:facebook/vit-mae-large")
    found = counts.counted(*arguments)
    assert found.flops == 2 * (24 * layer + 196 * 3 * 16**2 * width)
    assert found.shape == (tokens, width) and found == counts.count(Basis(), *arguments)
    resnet = Resnet(kind="resnet", backbone="any"), Backbone(source="timm:resnet50")
    # torchvision publishes 4.09 billion multiply-adds.
    assert counts.counted("frozen", *resnet).flops == pytest.approx(2 * 4.09e9, rel=0.002)


def test_the_shipped_count_of_a_trained_model_is_that_of_todays_code():
    domain = Domain(slots=7, image_size=128)
    arguments = "training_step", Sa(kind="sa").on(domain), domain, ()
    assert counts.count(Basis(), *arguments).flops == counts.counted(*arguments).flops


@pytest.mark.parametrize(("name", "listed"), [("a100-80", "A100"), ("h100", "H100")])
def test_the_gpus_rates_are_those_that_torch_lists(name, listed):
    gpu, sheet = GPUS[name], lookup_device_info(f"NVIDIA {listed}")
    dense = sheet.tops[torch.bfloat16] / sheet.tops_sparsity_factor
    wanted = 1e12 * dense, 1e12 * sheet.tops[torch.float32], 1e9 * sheet.dram_bw_gbs
    assert (gpu.bfloat16, gpu.float32, gpu.bandwidth) == pytest.approx(wanted, rel=0.002)


def test_features_that_do_not_fit_the_gpu_are_waited_for(folder):
    heads = {job.name: job for job in jobs("head", "results/pilot/accuracy.csv")}
    head = heads["clevr6-DINOv2-T2-seed0"]
    small, large = (estimate(head, Basis(GPUS[name])) for name in ("a100", "a100-80"))
    image, text = 256 * 1024 * 2, 18 * 768 * 2
    features, states = 49_000 * image, 49_000 * 50 * text
    assert (small.staged, large.staged) == pytest.approx((features + states, states))
    once = (features + states) / rates.SHARED_RATE
    assert large.waiting == pytest.approx(once)
    assert small.seconds == pytest.approx(once + 600_000 * 128 * (image + text) / rates.LOCAL_RATE)


def test_woodpeckers_helpers_count_in_the_memory_and_the_downloads(folder):
    text = printed("results/object_dino/table6.csv", "--no-trial")
    (needed,) = re.findall(r"5 of the jobs DO NOT FIT one A100.*woodpecker.* about (\d+) GB", text)
    # In bfloat16, 7, 7.6 and 12.2 billion parameters alone take 54 GB.
    assert 54 < int(needed) < 65
    assert re.search(r"blip2-flan-t5-xxl: from the model hub.*about 49 GB", text)
    assert "DO NOT FIT" not in printed("results/object_dino/table6.csv", "--no-trial", "--gpu=h100")


def test_a_language_models_size_is_read_from_its_name():
    names = "hf:Qwen/Qwen2-VL-72B-Instruct", "hf:a/SmolVLM-256M", "hf:a/llava-1.5-0.5b-hf", "mine"
    assert [parameters(name) for name in names] == [72e9, 256e6, 0.5e9, 7e9]


@pytest.mark.workflow
def test_the_pilot_takes_about_a_day_and_its_runs_are_the_papers(folder):
    plan = Plan()
    pilot = plan.to_make(["results/pilot/report.html"])
    assert 16 < Forecast(pilot, Basis()).hours(pilot) < 32
    paper = lineage(plan.target("results/report.html"))
    assert {job.step for job in pilot if job.path not in paper} == {"draw", "page", "measurements"}


@pytest.mark.workflow
def test_the_manuals_budgets_are_todays_and_need_no_model_built(folder):
    text, plan = (REPOSITORY / "docs/reproducing.md").read_text(), Plan()
    rows = re.findall(r"^\| `([\w/.]+)`[^|]*((?:\| [\d,.]+ ){3})\|$", text, re.MULTILINE)
    assert len(rows) == 15
    for name, cells in rows:
        todo = plan.to_make([f"results/{name}"])
        found = Forecast(todo, Basis())
        needs = found.hours(todo), found.gigabytes(todo), sum(map(found.download, todo))
        stated = [float(cell.replace(",", "")) for cell in cells.split("|")[1:]]
        assert not found.missing, "run python -m objlens.tasks.shared.counts"
        assert needs == pytest.approx(stated, rel=0.05, abs=0.06), name


@pytest.mark.workflow
def test_the_forecast_sizes_are_those_that_get_stored(folder):
    [features], [asked] = jobs("features"), jobs("questions")
    with pytest.raises(InputError, match="must be built"):
        estimate(features, Basis())
    found = [estimate(features, basis) for basis in (TIMED, Basis(builds=True))]
    questions = sizes.question_set(asked, True)
    assert models(Plan().target(TARGET))(features) == "DINOv2"
    for job in [*jobs("weights"), *jobs("images"), features, asked]:
        make(job)
    assert all(each.seconds > 0 and each.bytes == 21 * 4 * 64 * 2 for each in found)
    assert 0 < features.path.stat().st_size - found[0].bytes < 10_000
    assert questions == sizes.question_set(asked, True) == (210, 60)
    assert not re.search(r"^features ", printed(TARGET, "--no-trial"), re.MULTILINE)


@pytest.mark.workflow
def test_hours_are_the_work_at_the_trials_rates_and_gaps_are_stated(folder, monkeypatch):
    monkeypatch.setattr(trials, "_head_step", lambda tokens, depth, size, _: depth * size)
    passes = {"frozen": trials.Pass(100, (4, 64)), "text": trials.Pass(7, (18, 512))}
    monkeypatch.setattr(trials, "trial", lambda _, name, *__: passes[name])
    folder.set("studies.toy.vqa.depths", [15])
    folder.set("studies.toy.vqa.batch_size", 32)
    seen, stored = 10 * 32, 15 * (10 * 32 + 60 / 3)

    def seconds(step):
        return sorted(estimate(job, TIMED).seconds for job in jobs(step))

    assert seconds("head") == pytest.approx([stored] * 2, rel=1e-5)
    folder.set("studies.toy.cache_gb", 0)
    assert estimate(jobs("text")[0], TIMED)[:2] == (0, 0)
    assert seconds("head") == pytest.approx([stored + 7 * (seen + 60), stored + 107 * (seen + 60)])

    def unknown(_, name, *__):
        if name == "frozen":
            raise InputError("No such model.")
        return passes[name]

    monkeypatch.setattr(trials, "trial", unknown)
    estimated, timed = printed(TARGET).split("Timed on ")
    assert "MISSING" not in estimated and "MISSING from the totals, 2 jobs: No such model." in timed


def test_quick_scores_count_the_training_split_and_the_frames_at_their_own_sizes(folder):
    def seconds(dataset, **keys):
        folder.set("studies.mine", {"scorecard": {"datasets": [dataset], "models": ["MAE"]} | keys})
        (job,) = (
            j for j in jobs("quick_scores", "results/mine/scorecard.csv") if j.name[-1] == "E"
        )
        return cost(job.step).seconds * usage.size(job).items

    def passes(count, rows, columns):
        """At the rate of storing features."""
        return count * cost("features").seconds * rows * columns / 224**2

    plain, side = seconds("voc12_aug", scores=["masks"]), [knn.SIZE] * 2
    assert plain == pytest.approx(0.2 * 1449)
    learnt = passes(knn.TURNS * 10_582 + 1449, *side)
    assert seconds("voc12_aug", scores=["knn"]) == pytest.approx(plain + learnt)
    few = seconds("voc12_aug_8", scores=["knn"], augment=False, images=10, image_size=448)
    assert few == pytest.approx(2 + passes(10_582 / 8 + 10, 448, 448))
    fitted = passes(20_210 + 2000, linear.SIZE, linear.SIZE)
    assert seconds("ade20k", scores=["linear"]) == pytest.approx(0.2 * 2000 + fitted)
    assert seconds("davis2017") == pytest.approx(passes(1999, *tracking.frame_size(480, 854)))
