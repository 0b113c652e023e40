"""Locks, flushing, leftovers and checksums, with a step that does next to nothing."""

import errno
import fcntl
import os
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from types import SimpleNamespace

import pytest

from objlens.config.errors import InputError
from objlens.engine.artifact import Artifact
from objlens.engine.job.__main__ import make
from objlens.store import hdf5, integrity, locks
from objlens.store.atomic import atomic, write_text
from objlens.store.scores import read_scores

ARTIFACT = Artifact("trial", "one", {}, ".txt", root="data")
JOB = """
import sys, types
from objlens.engine.artifact import Artifact
from objlens.engine.job.__main__ import make

def run(out):
{}

sys.modules["objlens.report.steps.trial"] = types.SimpleNamespace(run=run)
make(Artifact("trial", "one", {{}}, ".txt", root="data"))
"""
SLOW = """
    out.write_text("half")
    print("writing", flush=True)
    out.write_text(input())
"""
# Writing fails only for as long as it takes to free the array.
HOLE = """
    import h5py, resource
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with h5py.File(out, "w") as file:
        array = file.create_dataset("array", (1000,), "int64")
        array[:10] = 7
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
        del array
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
"""


@pytest.fixture(autouse=True)
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start(body):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            job = subprocess.Popen([sys.executable, "-c", JOB.format(body)], text=True, **pipes)
            stack.enter_context(job)
            stack.callback(job.kill)
            return job

        yield start


def step(monkeypatch, run):
    @wraps(run)
    def without_remarks(*given, **named):
        run(*given, **named)

    monkeypatch.setitem(
        sys.modules, "objlens.report.steps.trial", SimpleNamespace(run=without_remarks)
    )


def partials():
    return list(Path().rglob(".partial-*"))


def test_a_second_job_waits_for_the_first_and_keeps_its_work(start):
    first = start(SLOW)
    assert first.stdout.readline() == "writing\n"
    second = start(SLOW)
    assert "Waiting" in second.stderr.readline()
    assert locks.is_busy(ARTIFACT.path) and len(partials()) == 1
    first.communicate("first\n")
    assert second.communicate("second\n")[0] == ""
    assert ARTIFACT.path.read_text() == "first" and not locks.busy()


def test_a_sweep_clears_only_what_dead_jobs_left_a_while_ago(start):
    job = start(SLOW)
    job.stdout.readline()
    (partial,) = partials()
    os.utime(partial, (0, 0))
    locks.sweep(Path("data"))
    assert partial.exists()
    job.kill()
    job.wait()
    (fresh := partial.with_name(".partial-of-a-writer-with-no-lock")).touch()
    locks.sweep(Path("data"))
    assert partials() == [fresh]


def test_a_write_error_that_h5py_only_prints_fails_the_job(start):
    job = start(HOLE)
    _, message = job.communicate()[1].splitlines()
    assert job.returncode == 1 and message.startswith("objlens: cannot write to data/trial: ")
    assert not list(Path("data/trial").iterdir())


def test_a_job_goes_on_where_the_disk_takes_no_locks(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "lockf", refuse)
    step(monkeypatch, lambda out: out.write_text("made"))
    make(ARTIFACT)
    assert ARTIFACT.path.read_text() == "made"


def test_an_artifact_is_made_again_only_on_request(monkeypatch):
    for text, again, found in [("a", False, "a"), ("b", False, "a"), ("c", True, "c")]:
        step(monkeypatch, lambda out, text=text: out.write_text(text))
        make(ARTIFACT, again)
        assert ARTIFACT.path.read_text() == found
        integrity.verify(ARTIFACT.path)


def test_every_file_is_flushed_before_the_rename_and_the_folder_after(monkeypatch):
    flushed, target = [], Path("made")
    monkeypatch.setattr(
        os, "fsync", lambda fd: flushed.append((os.fstat(fd).st_ino, target.exists()))
    )
    with atomic(target) as partial:
        partial.mkdir()
        (partial / "file").touch()
    inodes = [path.stat().st_ino for path in (target / "file", target, Path())]
    assert flushed == list(zip(inodes, [False, False, True], strict=True))


def test_an_error_on_a_disk_with_room_is_not_called_a_full_disk():
    with pytest.raises(ZeroDivisionError), atomic(Path("file")):
        raise ZeroDivisionError


@pytest.mark.parametrize(
    ("change", "resumed"),
    [
        (lambda data: data, True),
        (lambda data: data[:-30], False),
        (lambda data: b"", False),
        (lambda data: data.replace(b"weights", b"weighty"), False),
    ],
)
def test_a_damaged_checkpoint_is_not_resumed(monkeypatch, change, resumed):
    ARTIFACT.checkpoint.parent.mkdir()
    with zipfile.ZipFile(ARTIFACT.checkpoint, "w") as archive:
        archive.writestr("data", "weights")
    ARTIFACT.checkpoint.write_bytes(change(ARTIFACT.checkpoint.read_bytes()))
    step(monkeypatch, lambda out, checkpoint: out.write_text(str(checkpoint.exists())))
    make(ARTIFACT)
    assert ARTIFACT.path.read_text() == str(resumed)


def test_the_checksum_is_crc32c():
    write_text(Path("digits"), "123456789")
    assert integrity.checksums(Path("digits")) == {".": "9:e3069283"}  # its standard check value


def test_a_large_file_is_read_again_when_it_changes_or_a_day_has_passed(monkeypatch):
    monkeypatch.setattr(integrity, "LARGE_BYTES", 1)
    step(monkeypatch, lambda out: out.write_text("right"))
    make(ARTIFACT)
    made = ARTIFACT.path.stat().st_mtime_ns

    def holds(text, time):
        ARTIFACT.path.write_text(text)
        os.utime(ARTIFACT.path, ns=(made, time))

    holds("wrong", made)  # as when the disk itself flips a bit
    integrity.verify(ARTIFACT.path)  # on the word of the job that made it
    os.utime(next(integrity.VERIFIED.iterdir()), (0, 0))
    with pytest.raises(InputError, match="is damaged"):
        integrity.verify(ARTIFACT.path)

    holds("right", made)  # restored from a backup, with its time
    integrity.verify(ARTIFACT.path)
    holds("wrong", made + 1)
    with pytest.raises(InputError, match="is damaged"):
        integrity.verify(ARTIFACT.path)


CHECKING = """
import sys
from pathlib import Path
from objlens.store import integrity

def checksum(file, real=integrity._checksum):
    print("read", flush=True)
    return real(file)

def note(file, real=integrity._note):
    print("ready", flush=True)
    sys.stdin.read()
    return real(file)

integrity.LARGE_BYTES, integrity._checksum, integrity._note = 1, checksum, note
integrity.verify(Path(sys.argv[1]))
"""


@pytest.mark.parametrize("text", ["right", "wrong"])
def test_of_eight_jobs_that_start_together_one_reads_a_large_file(monkeypatch, text):
    step(monkeypatch, lambda out: out.write_text("right" * 10**6))
    make(ARTIFACT)
    ARTIFACT.path.write_text(text * 10**6)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:
        command = [sys.executable, "-c", CHECKING, ARTIFACT.path]
        jobs = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(8)]
        assert {job.stdout.readline() for job in jobs} == {b"ready\n"}
        for job in jobs:
            job.stdin.close()
        assert sum(job.stdout.read() == b"read\n" for job in jobs) == 1
        assert {b"is damaged" in job.stderr.read() for job in jobs} == {text == "wrong"}


def test_a_pulled_record_of_a_colleagues_array_does_not_condemn_ones_own(monkeypatch):
    array = Artifact("trial", "one", {}, root="data")
    step(monkeypatch, lambda out: out.write_text("0.51"))
    make(array)
    theirs = array.record.read_text()
    step(monkeypatch, lambda out: out.write_text("0.52"))
    make(array, again=True)
    array.record.write_text(theirs)
    integrity.verify(array.path)
    array.path.write_text("0.53")
    with pytest.raises(InputError, match="is damaged"):
        integrity.verify(array.path)


@pytest.mark.parametrize("read", [read_scores, lambda path: hdf5.read(path, "features")])
def test_a_file_with_no_recorded_checksum_is_named_by_its_reader(read, monkeypatch):
    monkeypatch.setenv("OBJLENS_TARGETS", '["results/table13.csv"]')
    monkeypatch.setenv("OBJLENS_SUBMITTED", "1")
    write_text(path := Path("results/store/step/old"), '{"scores": [{"metr')
    command = f"rm -r {path} && snakemake --profile slurm results/table13.csv$"
    with pytest.raises(InputError, match=f"^{path} is damaged .* {command}"):
        read(path)
