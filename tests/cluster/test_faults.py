"""Each kind of step under a kill, a full disk and a damaged input."""

import math
import multiprocessing
import random
import re
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from cluster import faults
from cluster.every_step import STEPS, TABLE, add_studies
from cluster.slurm import needs_namespaces
from workflow.folder import Folder

pytestmark = pytest.mark.workflow

SIZES = 2  # of a small disk, for each step


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("faults"))
    add_studies(folder)
    with pytest.MonkeyPatch.context() as patch:
        # Neither threads nor CUDA survive a fork.
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("TOKENIZERS_PARALLELISM", "false")
        patch.setenv("HF_DEACTIVATE_ASYNC_LOAD", "1")
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.chdir(folder.path)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:

            def call(function, *arguments, **options):
                return pool.submit(function, *arguments, **options).result()

            made = call(faults.build, folder.path)
            yield SimpleNamespace(folder=folder, call=call, made=made)


def content(path):
    return {file.name: file.read_bytes() for file in (path.iterdir() if path.is_dir() else [path])}


@contextmanager
def set_aside(path):
    """Take an artifact and its record out of the store for a while."""
    files = (path, path.with_name(f"{path.stem}.run.json"))
    for file in files:
        file.rename(file.name)
    try:
        yield Path(path.name)
    finally:
        shutil.rmtree(path, ignore_errors=True)
        for file in files:
            Path(file.name).replace(file)


def message(output):
    """The one line that says what went wrong, with nothing but progress around it."""
    lines = [line for line in output.splitlines() if line.strip()]
    assert all(re.match(r"[\w -]+: (making|\d+/|\d+\w* \[)", line) for line in lines[:-1]), output
    assert lines[-1].startswith("objlens: "), output
    return lines[-1]


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_leaves_nothing_that_passes_for_finished(study, step):
    path = study.made[step]
    with set_aside(path) as reference:
        late = study.call(faults.job, path, kill_at_rename=True)
        assert late.status == -signal.SIGKILL, late.output
        assert not path.exists() and list(path.parent.glob(".partial-*"))

        moment = random.Random(step).uniform(0.1, 0.9) * late.seconds
        killed = study.call(faults.job, path, kill_after=moment)
        assert killed.status in (-signal.SIGPROF, 0), killed.output
        # Whatever the moment was, the next job takes what is there for what it seems.
        assert study.call(faults.job, path).status == 0
        assert content(path) == content(reference) or step == "latency"
        assert not list(Path().rglob(".partial-*"))


@pytest.mark.parametrize("step", STEPS)
def test_a_full_disk_leaves_nothing_and_one_message(study, step):
    needs_namespaces()
    path = study.made[step]
    # Up to all that the artifact needs, which leaves no room for its record.
    needed = sum(math.ceil(len(data) / 4096) for data in content(path).values())
    for pages in random.Random(step).sample(range(1, needed + 1), min(needed, SIZES)):
        done = study.call(faults.job_on_small_disk, path, path.parent, pages)
        assert done.status == 1 and not done.left, (pages, done.output)
        assert re.search(f"{path.parent}.* (is full|GB free)", message(done.output))


def test_a_full_disk_under_a_checkpoint_gives_the_same_message(study):
    needs_namespaces()
    with set_aside(path := study.made["head"]):
        done = study.call(
            faults.job_on_small_disk, path, Path("checkpoints"), 20, CHECKPOINT_SECONDS=0
        )
    assert done.status == 1 and not [name for name in done.left if name.endswith(".pt")]
    assert "checkpoints: its disk, or your quota, is full" in message(done.output)


def cut(data):
    return data[: len(data) // 2]


def flip(data):
    at = len(data) * 3 // 4
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize("damage", [cut, flip])
@pytest.mark.parametrize(
    ("spoilt", "reader"),
    [
        ("true_features", "probe"),
        ("images", "questions"),
        ("fixed_boxes", "corloc"),
        ("corloc", "measurements"),
    ],
)
def test_a_damaged_input_is_named(study, spoilt, reader, damage):
    path = study.made[spoilt]
    file = min(path.iterdir()) if path.is_dir() else path
    whole = file.read_bytes()
    with set_aside(study.made[reader]):
        file.write_bytes(damage(whole))
        done = study.call(faults.job, study.made[reader])
        file.write_bytes(whole)
        assert done.status == 1 and not study.made[reader].exists()
    assert message(done.output).startswith(f"objlens: {file} is damaged")
    assert message(done.output).endswith(f"To rebuild it: rm -r {path} && snakemake {path}")


def test_a_damaged_table_is_not_published_and_the_command_given_rebuilds_it(study):
    stored = study.made["draw"] / "item.csv"
    whole = stored.read_bytes()
    stored.write_bytes(flip(whole))
    output = study.folder.run("snakemake", TABLE, fails=True)
    assert not Path(TABLE).exists()
    (command,) = set(re.findall(f"{stored} is damaged .* To rebuild it: (.*)", output))
    assert study.folder.jobs("sh", "-c", command) == {"publish_table": 1}
    assert stored.read_bytes() == Path(TABLE).read_bytes() == whole


def test_snakemake_can_still_be_made_to_run_a_job_again(study):
    record = study.made["draw"].with_suffix(".run.json")
    before = record.read_text()
    assert study.folder.jobs("snakemake", TABLE, "--force") == {"publish_table": 1}
    assert record.read_text() != before
