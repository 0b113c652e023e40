"""The workflow on a real Slurm, against one local run. Each fixture is a run that tests share."""

import json
import math
import re
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest
from cluster.slurm import TABLE, Slurm, Study, vqa_v2
from ruamel.yaml import YAML

pytestmark = pytest.mark.workflow

SUBMIT = ("snakemake", "--profile", "slurm", TABLE)


@pytest.fixture(scope="module")
def slurm():
    session = Slurm()
    yield session
    session.close()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return vqa_v2(tmp_path_factory.mktemp("vqa_v2"))


@pytest.fixture(scope="module")
def local(tmp_path_factory, data):
    """On two cores and two fake GPUs. Neither head may finish before both are training."""
    study = Study(tmp_path_factory.mktemp("local"), data)
    hold = study.ask("hold-seed")
    with study.start("snakemake", "--cores=2", TABLE, CUDA_VISIBLE_DEVICES="GPU-a,GPU-b") as run:
        run.until(lambda: len(study.events("held")) == 2)
        hold.unlink()
        run.finish()
    return study


def without(local, path, data, *patterns):
    """A copy of the local study, less some of its store, its scores and its table."""
    study = Study(path, data)
    for name in ("results/store", "data"):
        shutil.copytree(local.path / name, path / name)
    for pattern in (*patterns, "accuracy/*"):
        for file in path.glob(f"results/store/{pattern}"):
            file.unlink()
    shutil.rmtree(path / "results/store/draw")
    study.profile(gpu_policy="optional")
    return study


def results(study):
    """The table, and every head's weights and answers."""
    files = [study.path / TABLE, *study.path.glob("results/store/head/*.h5")]
    return {file.name: file.read_bytes() for file in files}


def rule(job):
    return re.match(r"rule_(\w+?)_wildcards", job["Comment"])[1]


def minutes(job):
    hours, rest, _ = job["TimeLimit"].split(":")
    return 60 * int(hours) + int(rest)


def test_local_jobs_run_side_by_side_each_on_its_own_gpu(local):
    heads = local.events("torch", "/head/")
    assert {job["CUDA_VISIBLE_DEVICES"] for job in heads} == {"GPU-a", "GPU-b"}
    assert {job["OMP_NUM_THREADS"] for job in heads} == {"1"}
    assert {job["CUDA_VISIBLE_DEVICES"] for job in local.events("made", "/images/")} == {""}


@pytest.fixture(scope="module")
def troubled(slurm, local, tmp_path_factory, data):
    """From nothing. After a checkpoint, one head's job is cancelled and the other's time is up."""
    study = Study(tmp_path_factory.mktemp("troubled"), data)
    study.profile(gpu_policy="optional", gpu_partition="accelerated", gpu_type="fake-32")
    (study.path / "data/weights").mkdir(parents=True)
    for file in local.path.glob("data/weights/timm*"):  # saves importing torch once more
        shutil.copy(file, study.path / "data/weights")
    holds = [study.ask(f"hold-seed{seed}") for seed in (0, 1)]
    with study.start(*SUBMIT, on=slurm, SLURM_TMPDIR=str(study.path / "watch")) as run:
        run.until(lambda: len(study.events("held")) == 2)
        cancelled, late = (study.events("held", f"seed{n}")[0]["SLURM_JOB_ID"] for n in (0, 1))
        slurm.run("scontrol", "update", f"JobId={late}", "EndTime=now+2")
        slurm.run("scancel", cancelled)

        def restarted():
            for seed, hold in enumerate(holds):
                if len(study.events("started", f"seed{seed}-")) > 1:
                    hold.unlink(missing_ok=True)
            return not any(hold.exists() for hold in holds)

        run.until(restarted)
        run.finish()
    return SimpleNamespace(study=study, jobs=slurm.jobs(study))


def test_slurm_gives_the_local_table_byte_for_byte(troubled, local):
    assert len(results(local)) == 3 and results(troubled.study) == results(local)


def test_only_the_jobs_that_run_a_model_ask_for_a_gpu(troubled):
    asked = {(rule(job), job.get("TresPerJob"), job["Partition"]) for job in troubled.jobs}
    on_gpus = ("extract_features", "embed_questions", "train_head")
    assert asked == {
        *((name, "gres:gpu:fake-32:1", "accelerated") for name in on_gpus),
        *((name, None, "main") for name in ("store_images", "store_vqa_v2_questions")),
    }
    assert {job["CUDA_VISIBLE_DEVICES"] for job in troubled.study.events("torch", "/head/")} == {
        *"01"
    }


def test_downloads_and_tables_stay_on_the_submitting_host_and_jobs_are_offline(troubled):
    made = troubled.study.events("made")
    here = {job["path"].split("/")[-2] for job in made if not job["SLURM_JOB_ID"]}
    assert here == {"weights", "accuracy"}
    assert {job["HF_HUB_OFFLINE"] for job in made if job["SLURM_JOB_ID"]} == {"1"}
    assert all(job["SLURM_TMPDIR"] for job in made)


@pytest.mark.parametrize(("seed", "fate"), [("seed0", "CANCELLED"), ("seed1", "TIMEOUT")])
def test_a_stopped_training_job_gets_more_and_goes_on_from_its_checkpoint(
    troubled, local, seed, fate
):
    first, second = (job for job in troubled.jobs if seed in job["Comment"])
    assert (first["JobState"], second["JobState"]) == (fate, "COMPLETED")
    assert (first["MinMemoryNode"], second["MinMemoryNode"]) == ("4000M", "8000M")
    assert minutes(second) == 32 > minutes(first)
    saves = Counter(event["SLURM_JOB_ID"] for event in troubled.study.events("saved", seed))
    in_one_go = len(local.events("saved", seed))
    assert saves == {first["JobId"]: 1, second["JobId"]: in_one_go - 1}
    assert not [*troubled.study.path.rglob(".partial-*"), *troubled.study.path.rglob("*.pt")]


@pytest.fixture(scope="module")
def orphaned(slurm, local, tmp_path_factory, data):
    """Snakemake is killed while a head trains. `dvc repro` takes over, and that job goes on too."""
    study = without(local, tmp_path_factory.mktemp("orphaned"), data, "head/*seed1*")
    hold = study.ask("hold-seed1")
    with study.start(*SUBMIT, on=slurm) as run:
        run.until(lambda: study.events("held") and study.events("made", "/accuracy/"))
    study.run("git", "init", "--quiet")
    with study.start("dvc", "repro", on=slurm, SNAKEMAKE_PROFILE="slurm") as run:
        _, waiting = run.until(lambda: len(jobs := slurm.jobs(study)) == 2 and jobs)
        hold.unlink()
        run.finish()
    return SimpleNamespace(study=study, waiting=waiting, jobs=slurm.jobs(study))


def test_after_snakemake_is_killed_no_work_is_lost_or_done_twice(orphaned, local):
    first, second = orphaned.jobs
    assert orphaned.waiting["JobState"] == "PENDING"
    assert orphaned.waiting["Dependency"].startswith(f"afterany:{first['JobId']}")
    assert first["JobState"] == second["JobState"] == "COMPLETED"
    (made,) = orphaned.study.events("made", "/head/")
    assert made["SLURM_JOB_ID"] == first["JobId"]
    assert len(orphaned.study.events("torch", "/head/")) == 1
    assert results(orphaned.study) == results(local)


def test_dvc_repro_submits_through_the_profile_and_records_plain_snakemake(orphaned):
    assert rule(orphaned.jobs[1]) == "train_head"
    stage = YAML().load(orphaned.study.read("dvc.lock"))["stages"]["all"]
    assert stage["cmd"].endswith("snakemake") and stage["outs"]


def test_a_job_that_finds_no_gpu_fails_at_once_and_stops_no_other(slurm, local, tmp_path, data):
    study = without(local, tmp_path, data, "head/*seed1*")
    # No job fits a GPU of 1 GB. Slurm knows only the large type, and would refuse the other.
    large = {"gpu_gb": 1, "gpu_type": "small", "large_gpu_type": "fake-32"}
    study.profile({"retries": 0, "jobs": 1}, gpu_policy="required", **large)
    # One job at a time, and this one first: so the other head is scored after the failure.
    first = ("--prioritize", next(local.path.glob("results/store/head/*seed1*.h5")))
    with study.start(*SUBMIT, first[0], first[1].relative_to(local.path), on=slurm) as run:
        output = run.finish(fails=True)
    (log,) = tmp_path.glob("logs/head/*")
    _, message = log.read_text().splitlines()  # after the line that names the job
    assert "needs a GPU from Slurm" in message and "`gpu_policy: never`" in message
    assert output.index("Error in rule train_head") < output.index("localrule score_answers")
    assert study.events("made", "/accuracy/") and not (tmp_path / TABLE).exists()


def test_settings_edited_while_a_job_waits_stop_it(slurm, local, tmp_path, data):
    study = without(local, tmp_path, data, "head/*seed1*")
    study.profile({"retries": 0}, gpu_policy="never", slurm_extra="'--hold'")
    head = next(local.path.glob("results/store/head/*seed1*.h5")).relative_to(local.path)
    with study.start(*SUBMIT, "--until", head, on=slurm) as run:
        (job,) = run.until(lambda: slurm.jobs(study))
        study.set("studies.toy.vqa.steps", 21)
        slurm.run("scontrol", "release", job["JobId"])
        run.finish(fails=True)
    assert job["JobState"] == "PENDING" and "TresPerJob" not in job
    assert f"{head} is not in the plan" in study.read(job["StdOut"])
    assert not list(tmp_path.glob("results/store/head/*seed1*"))


def test_a_job_asks_for_what_an_earlier_one_of_the_same_run_took(slurm, local, tmp_path, data):
    study = without(local, tmp_path, data, "head/*")
    study.profile({"jobs": 1}, gpu_policy="never")
    with study.start(*SUBMIT, "--until", "train_head", on=slurm) as run:
        run.finish()
    first, second = slurm.jobs(study)
    records = (json.loads(f.read_text()) for f in tmp_path.glob("results/store/head/*.run.json"))
    peak = min(records, key=lambda record: record["time"])["peak_mb"]
    assert 200 < peak < 1900 and first["MinMemoryNode"] == "4000M"
    assert second["MinMemoryNode"] == f"{math.ceil(1.5 * peak) + 1000}M"


def test_the_doctor_runs_a_job_on_a_node_and_reports_its_missing_gpu(slurm, tmp_path, data):
    study = Study(tmp_path, data)
    study.profile(gpu_partition="accelerated", gpu_type="fake-32")
    hub = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    with study.start("objlens", "doctor", "--profile", "slurm", on=slurm, **hub) as run:
        output = run.finish(fails=True)
    (job,) = slurm.jobs(study)
    assert (job["TresPerJob"], job["Partition"]) == ("gres:gpu:fake-32:1", "accelerated")
    assert f"ok   job: {job['JobId']} ran on localhost" in output
    assert "ok   node's locks" in output and "ok   node's hub's cache" in output
    assert "FAIL node's GPU" in output and not list(tmp_path.rglob(".objlens-doctor-*"))


def test_the_doctor_names_what_would_fail_every_job(slurm, tmp_path, data):
    study = Study(tmp_path, data)
    study.profile(gpu_type="none-such")
    hub = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    with study.start("objlens", "doctor", "--profile", "slurm", on=slurm, **hub) as run:
        assert "FAIL job: it was not submitted (sbatch: error: " in run.finish(fails=True)


def test_jobs_that_are_preempted_requeued_or_forgotten_give_the_local_table(
    slurm, local, tmp_path, data
):
    """Last, since Slurm forgets the other tests' jobs too. The profile is the first release's."""
    study = without(local, tmp_path, data, "head/*")
    study.profile({"slurm-status-command": "squeue"})
    holds = [study.ask(f"hold-seed{seed}") for seed in (0, 1)]

    def in_state(state):
        return [job["JobId"] for job in slurm.jobs(study) if job["JobState"] == state]

    with study.start(*SUBMIT, on=slurm) as run:
        run.until(lambda: len(in_state("RUNNING")) == 2)
        # Each head has one of the node's eight CPUs, so one of them must go.
        urgent = ("--partition=urgent", "--cpus-per-task=7", "--mem=1", "--output=/dev/null")
        slurm.run("sbatch", *urgent, "--wrap=true")
        (preempted,) = run.until(lambda: in_state("PREEMPTED"))
        (requeued,) = {job["JobId"] for job in slurm.jobs(study)[:2]} - {preempted}
        slurm.run("scontrol", "requeue", requeued)

        run.until(lambda: len(study.events("held")) == 2)
        finishing, lost = (study.events("held", f"seed{n}")[0]["SLURM_JOB_ID"] for n in (0, 1))
        assert requeued in (finishing, lost)
        assert [job["Restarts"] for job in slurm.jobs(study)].count("1") == 1
        with run.paused():
            holds[0].unlink()
            slurm.run("scancel", lost)
            slurm.remember(2)
            run.until(lambda: not slurm.jobs(study))
            holds[1].unlink()
            slurm.remember(3600)
        output = run.finish()
    assert f"Slurm job {preempted} ended as PREEMPTED" in output
    assert f"Slurm job {lost} is no longer known" in output
    assert f"Slurm job {finishing} " not in output and len(slurm.jobs(study)) == 1
    assert results(study) == results(local)
