"""Jobs that are killed or run out of disk, forked from a process that has imported everything."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

from cluster.every_step import STEPS, TABLE, TARGETS, add_models
from tqdm import tqdm

from objlens.engine.artifact import lineage, pending
from objlens.engine.job import __main__ as steps
from objlens.engine.targets import Plan

CLONE_NEWNS = 0x20000
OUTPUT = Path("job-output")


def build(folder):
    """Make, in this process, the artifact of each step that needs the fewest others."""
    os.chdir(folder)
    # tqdm's own lock is shared between processes, so a killed job could take it along.
    tqdm.set_lock(threading.RLock())
    tqdm.monitor_interval = 0
    add_models()
    plan, chosen = Plan(), {}
    steps.Plan = lambda: plan
    for artifact in sorted(plan.to_make(TARGETS), key=lambda artifact: len(lineage(artifact))):
        chosen.setdefault(artifact.step, artifact)
    chosen["draw"] = plan.target(TABLE)
    for artifact in pending(*(chosen[step] for step in STEPS)):
        steps.make(artifact)
    return {step: artifact.path for step, artifact in chosen.items()}


def job(path, kill_after=None, kill_at_rename=False):
    """Run a job, perhaps killed after so many CPU seconds, or just before its last rename."""

    def kill(event, arguments):
        if event == "os.rename" and Path(arguments[1]) == path:
            os.kill(os.getpid(), signal.SIGKILL)

    def run():
        if kill_after:
            signal.setitimer(signal.ITIMER_PROF, kill_after)  # its signal ends the process at once
        if kill_at_rename:
            sys.addaudithook(kill)
        steps.main(path)

    return forked(run)


def job_on_small_disk(path, folder, pages, **variables):
    """Run a job with `folder` on a disk of so many pages. Also tells what it `left` there."""

    def run():
        assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        size = f"nr_blocks={pages}"
        subprocess.run(["mount", "-t", "tmpfs", "-o", size, "none", folder], check=True)
        for name, value in variables.items():
            setattr(sys.modules["objlens.training.loop"], name, value)
        done = job(path)
        done.left = [file.name for file in folder.iterdir()]
        Path("outcome").write_text(json.dumps(vars(done)))

    done = forked(run)
    assert done.status == 0, done.output
    return SimpleNamespace(**json.loads(Path("outcome").read_text()))


def forked(function):
    if not (pid := os.fork()):
        status = 1
        try:
            os.dup2(os.open(OUTPUT, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
            function()
            status = 0
        except BaseException:
            sys.__excepthook__(*sys.exc_info())
        finally:
            os._exit(status)
    _, status, usage = os.wait4(pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    status = os.waitstatus_to_exitcode(status)
    return SimpleNamespace(status=status, output=OUTPUT.read_text(), seconds=seconds)
