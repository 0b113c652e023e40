"""Today's code is held to what each release stored. `make_release.py` says how that was made."""

import inspect
import json
import re
import shutil
import tarfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from store import release
from store.alike import differences
from workflow.test_rules import assert_inputs_are_declared

import objlens
from objlens.config.corrected import CORRECTED
from objlens.engine import copies, ship, upgrades, versions
from objlens.engine.artifact import lineage, pending, resolve
from objlens.engine.code import step_module
from objlens.engine.job.__main__ import make
from objlens.engine.records import Records
from objlens.engine.resources import uses_gpu
from objlens.engine.status import Status
from objlens.engine.targets import Plan
from objlens.store.evidence import read_evidence
from objlens.store.found import read_found
from objlens.store.scores import read_scores
from objlens.tasks.scorecard.steps import quick_scores
from objlens.tasks.scorecard.stored import already_stored
from objlens.tasks.shared.steps import download

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.tar.xz"))
TODAY = versions.corrections()
REPLACED = {"scores.corloc": TODAY["scores.corloc"]}
MODULES = (re.fullmatch(r"objlens\.tasks\.\w+\.steps\.(\w+)", m) for m in ship.present_hashes())
STEPS = sorted({found[1] for found in MODULES if found} - {*versions.DRAWN})


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def about(request, tmp_path_factory):
    """In the release's folder, today's code counts as shipped, at that release's versions."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(request.param) as tar:
        tar.extractall(folder, filter="data")
    found = json.loads((folder / "release.json").read_bytes())
    found["version"] = request.param.name.removesuffix(".tar.xz")
    found["is_latest"] = request.param == RELEASES[-1]
    shutil.copy(folder / "shipped.yaml", folder / "unedited.yaml")
    release.upgrade(folder / "shipped.yaml", found["version"])
    found["shrunk"] = release.upgrade(folder / "params.yaml", found["version"])
    (folder / "shipped.json").write_text(json.dumps(ship.present_hashes()))
    with chdir(folder), release.strong_penalties(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(versions, "SHIPPED", folder / "shipped.json")
        patch.setattr(versions, "corrections", lambda: found["corrections"])
        for name in ("fetch", "remote_size"):
            patch.setattr(download, name, lambda *_: pytest.fail("The download has moved."))
        versions.identity.cache_clear()
        if "newer" in found["shrunk"]:  # its scores were of a copy of the replies, without markup
            for job in pending(Plan().target("results/newer/measurements.csv")):
                if job.step in ("chair", "pope"):
                    make(job)
        found["old boxes"] = {
            at: read_found(at) for at in Path().glob("results/store/boxes/*objlens*/")
        }
        found["new boxes"] = list(replaced_boxes(found["corrections"]))
        yield found
    versions.identity.cache_clear()


def replaced_boxes(corrections):
    """Make the results of objlens's own method, if the release had an earlier one."""
    if "discovery.objlens" not in corrections:
        for job in pending(*release.artifacts()):
            if job.step not in release.DRAWN and any(
                "objlens.discovery.objlens" in each.modules for each in lineage(job).values()
            ):
                make(job)
                yield from [job.path] * (job.step == "boxes")


@pytest.fixture(scope="module")
def stored(about):
    return list(lineage(*release.artifacts()).values())


def faults(artifact, about, scratch, checkpoint=None):
    """Run its step on the release's inputs. If the output differs, say which version to raise."""
    run, out = import_module(step_module(artifact.step)).run, scratch / artifact.path.name
    arguments = resolve(artifact.arguments)
    if "checkpoint" in inspect.signature(run).parameters:
        arguments["checkpoint"] = checkpoint or out.with_suffix(".pt")
    run(out, **arguments)
    units = versions.units(artifact.step, artifact.modules)
    if any(TODAY.get(unit) != about["corrections"].get(unit) for unit in units):
        return []
    found = list(differences(artifact.path, out, exact=not uses_gpu(artifact.step)))
    if artifact.step == "latency":
        found = [line for line in found if "/value was" not in line]  # seconds and memory
    return [
        f"{artifact.name}: {line}. Restore the old result. If it was wrong, or its method is "
        f"replaced, raise the version of {' or '.join(reversed(units))} in "
        "src/objlens/engine/corrections.yaml."
        for line in found[:1]
    ]


def test_the_list_of_shipped_code_is_current():
    listed = json.loads(Path(ship.__file__).with_name("shipped.json").read_bytes())
    assert RELEASES and listed == ship.present_hashes(), (
        "Users would take these modules for their own edits, and compute their results again. "
        "If you maintain objlens and the other tests here pass, run `make ship`."
    )


def test_every_correction_names_a_step_or_kind_and_is_in_the_changelog():
    known = {each for module in ship.present_hashes() for each in versions.units("", [module])}
    known |= {f"steps.{m.rpartition('.')[2]}" for m in ship.present_hashes() if ".steps." in m}
    changelog = " ".join((Path(__file__).parents[2] / "CHANGELOG.md").read_text().split())
    assert TODAY.keys() <= known
    assert all(reason in changelog for reasons in TODAY.values() for reason in reasons)
    assert all(each.why in changelog for each in CORRECTED)


@pytest.mark.workflow
def test_the_releases_own_studies_plan_the_same_results(about):
    planned = release.results(Path("shipped.yaml"))
    new = planned.keys() - set(about["paths"])
    changed = [
        planned[each] for each in new if not {x.location for x in planned[each].inputs} & new
    ]
    rows = {f"{job.step}/{job.name.partition('-')[2]}" for job in changed}
    rows.discard("views/")  # the report's panels, which hold no score
    since = {
        "0.2.0": {"boxes/dinov2-base-tokencut", "boxes/dino-small-tokencut"},
        "0.4.0": {"features/resnet50", "paper_counts/", "object_maps/objlens"}
        | {"latency/SmolVLM-guided", "evidence/dinov2-reg-small-objlens"},
    }
    rows.discard("evidence/dinov2-reg-base-objlens")  # of `objlens-2`, which came with 0.2.0
    assert rows == set().union(*(since[each] for each in since if each > about["version"]))


@pytest.mark.workflow
def test_the_releases_unedited_settings_plan_table_13_the_demo_and_smoke(about):
    plan = Plan(Path("unedited.yaml"))
    for target in ("table13.csv", "demo/report.html", "smoke/report.html"):
        assert plan.to_make([f"results/{target}"])


@pytest.mark.workflow
def test_the_boxes_of_a_replaced_method_still_open_and_are_not_served_as_the_new_ones(about):
    old, new = about["old boxes"], about["new boxes"]
    assert old and all(read_found(at) == boxes for at, boxes in old.items())
    assert len(new) == (len(old) if about["version"] < "0.4" else 0) and not old.keys() & set(new)
    for evidence in Path().glob("results/store/evidence/*objlens*.h5"):
        assert sum(len(batch.arrays["boxes"]) for batch in read_evidence(evidence)) == 3


def scorecards():
    return [job for job in pending(*release.artifacts()) if job.step == "quick_scores"]


@pytest.mark.workflow
def test_stored_binding_and_masks_are_kept_and_the_old_corloc_is_not(about, monkeypatch, tmp_path):
    monkeypatch.setattr(versions, "corrections", lambda: about["corrections"] | REPLACED)
    versions.identity.cache_clear()
    jobs = scorecards()
    versions.identity.cache_clear()
    for job in jobs:
        kept = already_stored(job, job.arguments["settings"].scores)
        assert kept.keys() == {"binding", "masks"}
        assert not already_stored(job, kept, per_object=True)
        out = tmp_path / job.name
        quick_scores.run(out, checkpoint=tmp_path / "marks", **resolve(job.arguments))
        old, new = ({s.name: s.value for s in read_scores(at)} for at in (kept["masks"], out))
        same = [name for name in old if "corloc" not in name]
        assert [new[name] for name in same] == pytest.approx([old[n] for n in same], rel=0.001)
    assert len(jobs) == (4 if about["version"] in ("0.2.0", "0.3.0") else 0)


@pytest.mark.workflow
def test_a_study_opens_whole_and_only_draws_again_with_the_same_numbers(about):
    assert len(Records().all) == len(list(Path("results/store").glob("*/*.run.json")))
    for job in scorecards():  # their default scores have changed
        make(job)
    plan = Plan()
    left = pending(*release.artifacts())
    assert {each.step for each in left} <= set(versions.DRAWN)
    assert {copy.parts[1] for copy in copies.outdated(plan)} <= about["shrunk"]
    whole = {each for each in plan.settings.targets if Path(each).parts[1] not in about["shrunk"]}
    assert about["version"] == objlens.__version__ or whole <= {*upgrades.to_redraw(plan)}
    reasons = {why for job in Status(plan).jobs for why in job.why} - {"it is new"}
    assert reasons or about["is_latest"]
    assert all(why.endswith("this version draws it again") for why in reasons)

    for artifact in left:
        make(artifact)
    for target in plan.settings.targets:
        drawn = plan.target(target).path / f"item{Path(target).suffix}"
        if target.endswith(".csv"):
            old, new = pd.read_csv(target), pd.read_csv(drawn)
            if target.startswith("results/newer/") and "newer" in about["shrunk"]:
                old, new = (x.query("task != 'hallucination'").reset_index() for x in (old, new))
                del old["index"]
            if "method" in old:
                gone = ["feature-cut", *(["objlens", "objlens-2"] if about["new boxes"] else [])]
                old, new = (x[~x["method"].isin(gone)].reset_index(drop=True) for x in (old, new))
            pd.testing.assert_frame_equal(new[old.columns], old, check_dtype=False)
        else:
            assert "object-dino" in drawn.read_text()


def test_each_rule_names_the_inputs_of_these_jobs(stored):
    assert_inputs_are_declared(*stored)


def test_an_earlier_drawing_is_withdrawn_once_its_settings_change(about, tmp_path):
    changed = tmp_path / "params.yaml"
    changed.write_text(Path("params.yaml").read_text().replace("CNN, MultiCNN]", "CNN]"))
    assert {copy.parts[1] for copy in copies.outdated(Plan(changed))} - about["shrunk"] == {
        "scenes"
    }


@pytest.mark.workflow
@pytest.mark.parametrize("step", STEPS)
def test_a_step_makes_what_the_release_stored(step, about, stored, tmp_path):
    jobs = [artifact for artifact in stored if artifact.step == step]
    assert jobs or not about["is_latest"], "Add the step to release_study.py, for the next release."
    assert not [fault for artifact in jobs for fault in faults(artifact, about, tmp_path)]


def trained(model, stored):
    return next(a for a in stored if (a.step, a.name) == ("upstream", f"sprites-{model}-seed0"))


@pytest.mark.workflow
def test_a_run_that_was_killed_goes_on_to_the_same_end(about, stored, tmp_path, monkeypatch):
    from objlens.training.loop import Optimiser

    steps, update = [], Optimiser.update
    monkeypatch.setattr(Optimiser, "update", lambda *a: (steps.append(a[-1]), update(*a)))
    run = trained("DINOSAUR", stored)
    checkpoint = Path(shutil.copy(Path("unfinished", run.checkpoint.name), tmp_path / "half.pt"))
    assert not faults(run, about, tmp_path, checkpoint) and steps == [2, 3]


@pytest.mark.workflow
def test_a_changed_constant_in_a_loss_names_the_version_to_raise(
    about, stored, tmp_path, monkeypatch
):
    from objlens.representations.sa import Model

    losses = Model.losses
    monkeypatch.setattr(Model, "losses", lambda *a: {k: 1.01 * v for k, v in losses(*a).items()})
    (fault,) = faults(trained("SA", stored), about, tmp_path)
    assert "raise the version of upstream.sa or steps.upstream" in fault
