"""Loaded by each job of a watched study: it reports what the job does, and stops it on request.

A file `watch/hold-WORD` holds any job with WORD in its path, while it writes its second checkpoint,
until that file is deleted.
"""

import json
import os
import sys
import time
from pathlib import Path

WATCH = Path("watch")
SHOWN = (
    "SLURM_JOB_ID",
    "CUDA_VISIBLE_DEVICES",
    "HF_HUB_OFFLINE",
    "OMP_NUM_THREADS",
    "SLURM_TMPDIR",
)
seen = []


def report(event):
    seen.append(event)
    entry = {"event": event, "path": artifact, "pid": os.getpid()}
    with (WATCH / "events").open("a") as file:
        file.write(json.dumps(entry | {name: os.environ.get(name) for name in SHOWN}) + "\n")


def asked(what):
    return any(file.name.removeprefix(f"{what}-") in artifact for file in WATCH.glob(f"{what}-*"))


def hook(event, arguments):
    if event == "import" and arguments[0].startswith("torch") and "torch" not in seen:
        report("torch")
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the GPUs are fake, even if the machine has some
    elif event == "open" and hasattr(
        sys.modules.get("objlens.training.loop"), "CHECKPOINT_SECONDS"
    ):
        sys.modules["objlens.training.loop"].CHECKPOINT_SECONDS = 0
    elif event == "os.rename" and str(arguments[1]) == artifact:
        report("made")
    elif event == "os.rename" and str(arguments[1]).endswith(".pt"):
        if "saved" in seen and asked("hold"):
            report("held")
            while asked("hold"):
                time.sleep(0.1)
        report("saved")


if sys.orig_argv[1:3] == ["-m", "objlens.engine.job"]:
    artifact = sys.orig_argv[3]
    report("started")
    sys.addaudithook(hook)
