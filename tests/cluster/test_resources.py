"""What jobs ask for, and how local jobs share GPUs."""

import math
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from workflow.folder import REPOSITORY

from objlens.config.errors import InputError
from objlens.engine import resources
from objlens.engine.cluster import read_cluster
from objlens.engine.costs import Basis
from objlens.engine.job import gpus
from objlens.engine.step_costs import declared, estimate
from objlens.engine.targets import Plan


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(REPOSITORY / "params.yaml", tmp_path)
    return lambda target: Plan().to_make([target])


def test_each_rule_runs_on_the_submitting_host_without_a_gpu_or_is_sized():
    text = "".join(file.read_text() for file in REPOSITORY.glob("workflow/rules/*.smk"))
    rules = re.findall(r'log_of\("(\w+)"\),\n(.*?) shell:', text, re.DOTALL)
    assert len(rules) > 30
    for step, rest in rules:
        if "localrule" in rest:
            assert not resources.uses_gpu(step), step
        else:
            assert f'threads_of("{step}")' in rest and f'resources_of("{step}")' in rest, step


def test_toy_jobs_take_one_core_each(jobs):
    sized = [job for job in jobs("results/smoke/accuracy.csv") if job.step in declared()]
    assert len(sized) > 50 and {resources.threads(job) for job in sized} == {1}


def test_time_and_memory_follow_the_size_and_the_attempt_up_to_the_limits(jobs):
    head = next(job for job in jobs("results/table13.csv") if job.step == "head")
    # 300,000 steps of 32 examples, through 2 layers and 2 more, at 50 microseconds each.
    assert head.arguments["depth"] == 2 and resources.threads(head) == 8
    # That is 32 minutes, but this head also runs its encoder, which only the estimate counts.
    first = math.ceil(15 + 2 * estimate(head, Basis()).seconds / 60)
    times = [resources.minutes(head, attempt, most=300) for attempt in (1, 2, 3)]
    assert first > 15 + 32 and times == [first, 2 * first, 300]
    assert resources.minutes(head, 1, most=1440, gpus=False) == 15 + 30 * 32

    with sparse(head.arguments["features"].path, 60):
        sizes = [resources.memory_mb(head, attempt, most=100_000) for attempt in (1, 2, 3)]
    assert sizes == [76_000, 92_000, 100_000]


@contextmanager
def sparse(path, gigabytes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(gigabytes * 10**9)
    yield
    path.unlink()


def test_memory_counts_only_the_images_that_a_job_learns_from(jobs):
    planned = jobs("results/table9.csv")
    head = next(job for job in planned if job.name.startswith("multi_dsprites_40k-DINOv2-"))
    scenes = head.arguments["features"].arguments["images"].arguments["settings"]
    others = (scenes.val + scenes.test) // 1000
    # At a gigabyte for a thousand images. The subset has its own text, and its parent's features.
    with sparse(head.arguments["features"].path, 320 + others):
        assert resources.memory_mb(head, 1, most=10**6) == 16_000 + 40_000
        with sparse(head.arguments["text"].path, 40 + others):
            assert resources.memory_mb(head, 1, most=10**6) == 16_000 + 80_000

    slots = next(job for job in planned if job.step == "upstream" and job.arguments["tokens"])
    tokens, images = (slots.arguments[name].path for name in ("tokens", "images"))
    with sparse(tokens, 320 + others), sparse(images, 5):
        assert resources.memory_mb(slots, 1, most=10**6) == 16_000 + 320_000


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gpu_policy": "Optinal"}, "Did you mean 'optional'"),
        ({"gpu_partiton": "big"}, "Did you mean 'gpu_partition'"),
        ({"gpu_model": "a100"}, "would give every job a GPU"),
        ({"max_runtime": "2d"}, "whole number of minutes"),
        ({"max_mem_mb": 0}, "whole number of megabytes"),
    ],
)
def test_a_mistake_in_the_profile_is_named(given, message):
    with pytest.raises(InputError, match=message):
        read_cluster({"gpu_policy": "required", **given})


def test_the_machines_gpus_are_those_visible_or_else_those_listed(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for visible, found in [("3, 1", ["3", "1"]), ("", []), ("-1", [])]:
        monkeypatch.setenv(gpus.VISIBLE, visible)
        assert gpus.local_gpus() == found
    monkeypatch.delenv(gpus.VISIBLE)
    assert gpus.local_gpus() == ["GPU-a", "GPU-b"]


JOB = """
import os
from objlens.engine.job.gpus import gpu
with gpu(True):
    print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    input()
"""


def test_a_third_job_waits_for_one_of_two_gpus_and_gets_that_of_a_killed_job(tmp_path):
    with ExitStack() as stack:

        def start():
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            variables = os.environ | {gpus.PLACES: "a b"}
            command = [sys.executable, "-c", JOB]
            job = subprocess.Popen(command, cwd=tmp_path, env=variables, text=True, **pipes)
            stack.enter_context(job)
            stack.callback(job.kill)
            return job

        given = {job.stdout.readline(): job for job in (start(), start())}
        assert set(given) == {"a\n", "b\n"}
        third = start()
        assert "Waiting" in third.stderr.readline()
        given["b\n"].kill()
        assert third.stdout.readline() == "b\n"
