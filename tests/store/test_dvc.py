"""The real dvc and git, with a remote that is a folder."""

import json
import shutil
from pathlib import Path

import pytest
from store.study import BOXES, FIGURE, NUMBERS

from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan
from objlens.store import unrecorded
from objlens.store.atomic import write_text

pytestmark = pytest.mark.workflow

SHARE = "methods.centred-box.share"
RUN = "toy.discovery/photos/centred-box.corloc"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    for key in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{key}", "test")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))


def commit(study):
    study.run("git", "add", "--all")
    study.run("git", "commit", "--quiet", "--message", "Results")


def contents(folder, pattern="**/*"):
    return {file.read_bytes() for file in Path(folder).glob(pattern) if file.is_file()}


def test_results_travel_to_a_clone_and_back_in_time(toy, monkeypatch):
    """With the store on another disk, to which the first `dvc repro` of each clone moves it."""
    (disk := toy.path.with_name("scratch")).mkdir()
    toy.set("targets", [NUMBERS, FIGURE])
    toy.set("store", str(disk))
    toy.run("git", "init", "--quiet", "--initial-branch", "main")
    toy.run("dvc", "remote", "add", "--default", "here", toy.path.parent / "remote")
    assert not toy.made("dvc", "repro")
    commit(toy)
    first, figure = toy.read(NUMBERS), Path(FIGURE).read_bytes()

    # The first photograph's object is its left half, and the second's lies in its centre.
    jobs = toy.made("dvc", "exp", "run", "--set-param", f"{SHARE}=0.45")
    assert {job.split("/")[0] for job in jobs} == {"fixed_boxes", "corloc", "publish"}
    changed = json.loads(toy.run("dvc", "params", "diff", "--json"))["params.yaml"]
    assert {key: (each["old"], each["new"]) for key, each in changed.items()} == {
        SHARE: (0.8, 0.45)
    }
    changed = json.loads(toy.run("dvc", "metrics", "diff", "--json"))["results/metrics.json"]
    assert changed == {RUN: {"old": 0, "new": 50, "diff": 50}}
    commit(toy)
    second, gathered = toy.read(NUMBERS), Plan().target(NUMBERS).path
    toy.run("dvc", "push", "--all-commits")
    large = contents(disk, "*/store/features/*.h5") | contents(disk, "*/store/text/*.h5")
    heads = contents(disk, "*/store/head/*.h5")
    assert (len(large), len(heads)) == (3, 2) and Path("results").resolve().parent == disk
    for copies in map(contents, (".dvc/cache", "../remote")):
        assert heads <= copies and not large & copies

    toy.run("git", "checkout", "--quiet", "main~")
    toy.run("dvc", "checkout")
    assert toy.read(NUMBERS) == first != second and Path(BOXES).exists()
    assert "Nothing to be done" in toy.run("snakemake", "--dry-run")
    assert not gathered.exists()  # DVC leaves it there, empty, which would pass for finished

    toy.run("git", "clone", "--quiet", "--branch", "main", ".", "../clone")
    toy.path = toy.path.with_name("clone")
    monkeypatch.chdir(toy.path)
    toy.run("dvc", "pull")
    assert [path.name for path in Path("data").iterdir()] == ["manifests"]
    assert not toy.made("dvc", "repro") and toy.read(NUMBERS) == second
    assert not toy.run("git", "status", "--porcelain")
    assert Path("results").resolve().parent == disk and not toy.stored("features/*")

    Path(FIGURE).unlink()
    shutil.rmtree(Plan().target(FIGURE).path)
    assert toy.made("snakemake") == {"publish/toy/figure2": 1}
    assert Path(FIGURE).read_bytes() == figure


def test_an_experiment_loses_nothing_that_dvc_has_not_recorded(toy, monkeypatch):
    """Its forced checkout deletes all that `dvc.lock` does not list."""

    def held():
        files = (file for file in Path("results").rglob("*") if file.is_file())
        return {file: file.read_bytes() for file in files}

    toy.run("git", "init", "--quiet")
    commit(toy)
    shutil.rmtree(unrecorded.folder())  # as an earlier release left the study
    toy.run("snakemake", "--dry-run")
    before = held()
    toy.run("dvc", "exp", "run", "--set-param", "studies.toy.vqa.steps=-1", fails=True)
    assert held() == before
    toy.set("studies.toy.vqa.steps", 10)

    with monkeypatch.context() as patch:  # Snakemake never starts, as after a Ctrl-C
        patch.setenv("SNAKEMAKE_PROFILE", "missing")
        toy.run("dvc", "exp", "run", fails=True)
    assert not held()
    unrecorded.settle()
    assert held() == before
    Path(FIGURE).unlink()
    unrecorded.settle()
    assert not Path(FIGURE).exists()
    Path(FIGURE).write_bytes(before[Path(FIGURE)])
    assert not toy.made("dvc", "repro")
    assert all(file.stat().st_nlink == 1 for file in held())
    commit(toy)

    toy.set("studies.other", {"extends": "toy", "methods": {"centred-box": {"share": 0.45}}})
    plan = Plan()
    for job in plan.to_make(["results/other/object_dino/corloc.csv"]):
        make(job)  # as by a run that is then killed
    write_text(Path("results/other/page.html"), "as a command writes its result")
    before = held()
    assert not toy.made("dvc", "exp", "run")
    assert held().items() >= before.items()


def test_a_lock_file_from_before_the_metrics_still_checks_out(toy):
    """It lists the features too, which today's `.dvcignore` leaves out."""
    today, ignored = toy.read("dvc.yaml"), toy.read(".dvcignore")
    Path(".dvcignore").write_text(ignored[: ignored.index("\n# Features")])
    Path("dvc.yaml").write_text(today[: today.index("\nmetrics:")])
    toy.run("git", "init", "--quiet")
    toy.run("dvc", "commit", "--force")
    before = contents("results", "store/*/*.h5"), toy.read(NUMBERS)
    shutil.rmtree("results")
    Path("dvc.yaml").write_text(today)
    Path(".dvcignore").write_text(ignored)
    for command in (["checkout"], ["commit", "--force"], ["checkout"]):
        toy.run("dvc", *command)
        assert (contents("results", "store/*/*.h5"), toy.read(NUMBERS)) == before
