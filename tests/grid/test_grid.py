"""Which VQA runs each target plans."""

from collections import Counter
from pathlib import Path

import pytest
from representations.studies import PARAMS, planned
from workflow.folder import Folder

from objlens.config.errors import InputError
from objlens.engine.artifact import lineage
from objlens.engine.targets import Plan
from objlens.tasks.shared.datasets import PAPER_SCENES
from objlens.tasks.vqa import runs as vqa

PAPERS = [*(f"table{n}.csv" for n in range(7, 14)), *(f"figure{n}.pdf" for n in range(2, 28))]
FAILED = {"dataset": "multi_dsprites", "model": "STEVE", "seed": 1, "reason": "it collapsed"}
STATED = "Seed 1 of STEVE on multi_dsprites is excluded: it collapsed."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def shipped():
    return Plan(PARAMS)


def found(plan, step, *names):
    targets = (plan.target(f"results/{name}") for name in names)
    return [artifact for artifact in lineage(*targets).values() if artifact.step == step]


def labels(plan, name):
    return [run["labels"] for run in plan.target(f"results/{name}").arguments["measurements"]]


@pytest.mark.parametrize(
    ("target", "runs"),
    [("table13", 15), ("table7", 34), ("table8", 31), ("table8_vs_paper", 31), ("accuracy", 858)],
)
def test_a_target_has_the_papers_number_of_runs(shipped, target, runs):
    """And a blind head on each set of scenes."""
    assert len(found(shipped, "head", f"{target}.csv")) == runs


def test_question_only_runs_are_the_papers_on_vqa_v2_and_one_on_each_set_of_scenes(shipped):
    blind = [each for each in labels(shipped, "accuracy.csv") if each["model"] == "question-only"]
    assert Counter((each["dataset"], each["depth"]) for each in blind) == {
        ("vqa_v2", depth): 3 for depth in (2, 5, 15, 20)
    } | {(name, 15): 1 for name in PAPER_SCENES}


def test_the_long_run_is_one_more_head_that_differs_only_in_its_steps(shipped):
    study = shipped.settings.study("paper")
    cell, long = vqa.long_run(study)
    assert (cell, long["labels"]["seed"]) == (("multi_dsprites", "VAE", 20), 0)
    usual = vqa.heads(study, cell)[0]["run"].settings
    assert long["run"].settings == usual | {"training": usual["training"] | {"steps": 3_000_000}}


@pytest.mark.workflow
def test_every_table_and_figure_plans_together_without_data_network_or_torch(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    Path("blocked").mkdir()
    for library in ("torch", "huggingface_hub"):
        Path(f"blocked/{library}.py").write_text("raise SystemExit('imported to plan')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "blocked"), prepend=":")
    jobs = folder.jobs("snakemake", "--dry-run", *(f"results/{name}" for name in PAPERS))
    # Three scene sets at four depths, three smaller sizes at T-15, and VQA-v2 at T-2 with its
    # baseline. Figure 8 adds SA and DINOv2 at T-2 on 40k images, and the long run. Six are blind.
    assert jobs["train_head"] == 4 * (33 + 30 + 33) + 3 * 33 + (15 + 3) + (3 + 1) + 1 + 6
    assert jobs["check_paper_counts"] == 7
    assert not Path("results").exists()


def test_the_smoke_study_plans_every_item_from_stand_ins(shipped):
    names = [*PAPERS, *(f"table{number}_vs_paper.csv" for number in range(7, 14))]
    page = shipped.target("results/smoke/report.html")
    assert {f"results/smoke/{name}" for name in names} <= set(page.arguments["targets"])
    assert not found(shipped, "download", "smoke/report.html")
    for name in names:
        assert "stand-in" in " ".join(
            shipped.target(f"results/smoke/{name}").arguments["departures"]
        )


@pytest.mark.workflow
def test_an_excluded_seed_is_never_trained_and_is_stated_wherever_it_is_missing(shipped):
    plan = planned({"studies.paper.vqa.exclude_seeds": [FAILED]})
    stated = set()
    for name in [*PAPERS, "accuracy.csv", "probes.csv", "segmentation.csv", "learning_curves.pdf"]:
        before, after = ({a.name for a in found(p, "upstream", name)} for p in (shipped, plan))
        assert before - after <= {"multi_dsprites-STEVE-seed1"}
        assert "multi_dsprites-STEVE-seed1" not in after
        said = STATED in plan.target(f"results/{name}").arguments["departures"]
        assert said == (before != after), name
        stated |= {name} if said else set()
    assert {"table9.csv", "table12.csv", "probes.csv", "segmentation.csv"} <= stated
    assert "table7.csv" not in stated


def test_the_paper_allows_a_seed_excluded_by_name_but_not_one_dropped_without_a_reason():
    alone = {"studies.paper.segmentation": {"models": ["STEVE"], "datasets": ["multi_dsprites"]}}
    plan = planned({"studies.paper.vqa.exclude_seeds": [FAILED], **alone})
    assert [each["seed"] for each in labels(plan, "segmentation.csv")] == [0, 2]

    plan = planned({"studies.paper.vqa.exclude": [{"models": ["STEVE"], "seeds": [1]}]})
    with pytest.raises(InputError, match=r"paper's protocol.*2 of the 3 seeds"):
        plan.target("results/table12.csv")


def test_excluding_every_seed_is_refused_since_the_row_would_vanish():
    plan = planned({"studies.paper.vqa.exclude_seeds": [FAILED | {"seed": s} for s in range(3)]})
    with pytest.raises(InputError, match="leaves STEVE no seed on multi_dsprites_40k"):
        plan.target("results/table9.csv")


def test_only_narrows_the_data_sets_that_it_names_and_no_others():
    only = [{"datasets": ["clevr6"], "models": ["SA"], "depths": [5], "seeds": [0, 2]}]
    plan = planned({"studies.mine": {"extends": "paper", "vqa": {"only": only}}})
    runs = [(e["model"], e["depth"], e["seed"]) for e in labels(plan, "mine/table7.csv")]
    assert runs == [("SA", 5, 0), ("SA", 5, 2)]
    assert [e["seed"] for e in labels(plan, "mine/probes.csv") if e["dataset"] == "clevr6"] == [
        0,
        2,
    ]
    assert len(labels(plan, "mine/table8.csv")) == 31


@pytest.mark.parametrize(
    ("key", "entry", "named"),
    [
        ("exclude", {"datasets": ["sprites"], "models": ["SA"]}, "datasets: ['sprites']"),
        ("only", {"models": ["DINOv2"], "seeds": [1]}, "seeds: [1]"),
    ],
)
def test_an_entry_that_matches_no_run_is_named_in_a_warning(key, entry, named, capsys):
    planned({"studies.mine": {"extends": "paper", "vqa": {key: [entry]}}})
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert f"warning: studies.mine.vqa.{key}.0: no run" in line and named in line
    assert not printed.out


@pytest.mark.parametrize(
    ("section", "place"),
    [
        ({"vqa": {"overrides": [{"where": {"depth": 3}, "steps": 9}]}}, "vqa.overrides.0"),
        ({"vqa": {"overrides": [{"where": {"model": "majority"}}]}}, "vqa.overrides.0"),
        (
            {"vqa": {"overrides": [{"where": {"dataset": "clevrtex", "model": "MONet"}}]}},
            "vqa.overrides.0",
        ),
        ({"vqa": {"exclude_seeds": [FAILED | {"seed": 3}]}}, "vqa.exclude_seeds.0"),
        ({"discovery": {"methods": ["objlens"], "pairs": {"lost": []}}}, "discovery.pairs.lost"),
        ({"discovery": {"pairs": {"centred-box": ["dino-small"]}}}, "discovery.pairs.centred-box"),
    ],
)
def test_an_override_or_a_pair_that_matches_no_run_is_refused(section, place):
    with pytest.raises(InputError, match=rf"line \d+, studies.mine.{place}: .*emove"):
        planned({"studies.mine": {"extends": "paper", **section}})


def test_an_override_may_be_meant_for_a_study_that_extends_its_own():
    lender = {"extends": "paper", "vqa": {"overrides": [{"where": {"depth": 3}, "steps": 9}]}}
    heir = {"extends": "lender", "vqa": {"depths": [3], "only": []}}
    vqa = planned({"studies.lender": lender, "studies.heir": heir}).settings.study("heir").vqa
    assert vqa.training("clevr6", "SA", 3).steps == 9


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("change", "missing", "lacks"),
    [
        ({"datasets": ["clevr6", "vqa_v2"]}, ("figure2", "clevrtex, multi_dsprites"), "figure6"),
        ({"models": ["DINOv2", "SA", "VAE"]}, ("figure6", "ResNet SA, SPACE, STEVE"), "figure27"),
        ({"models": ["DINOv2", "MAE", "VAE"]}, ("table7", "CLIP, VQ-AE"), "figure8"),
    ],
)
def test_the_paper_narrowed_in_place_has_a_report_that_says_what_is_missing(change, missing, lacks):
    plan = planned({f"studies.paper.vqa.{key}": value for key, value in change.items()})
    assert f"results/{lacks}.pdf" not in plan.target("results/report.html").arguments["targets"]
    with pytest.raises(InputError, match=r"studies\.paper\.vqa"):
        plan.target(f"results/{lacks}.pdf")
    name, what = missing
    assert f"missing: {what}" in str(plan.target(f"results/{name}.csv").arguments["departures"])


def test_a_study_may_narrow_what_its_own_only_lists(capsys):
    planned({"studies.smoke.vqa.datasets": ["clevr6"]})
    assert "smoke.vqa.models: vqa.only leaves no run with MAE, CLIP" in capsys.readouterr().err


def test_inherited_entries_may_match_nothing(capsys):
    narrow = {"datasets": ["clevr6"], "models": ["DINOv2"], "depths": [15]}
    plan = planned(
        {
            "studies.paper.vqa.exclude_seeds": [FAILED],
            "studies.mine": {"extends": "paper", "vqa": narrow},
        }
    )
    assert len(found(plan, "head", "mine/report.html")) == 2  # with the blind one
    assert not capsys.readouterr().err


def test_an_inherited_only_cannot_swallow_what_a_study_adds():
    with pytest.raises(InputError, match=r"mine.vqa.depths: vqa.only leaves no run with 5"):
        planned({"studies.mine": {"extends": "smoke", "vqa": {"depths": [2, 5]}}})
