"""A real Slurm in namespaces of its own, and a study folder whose jobs can be watched."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from photographs import layouts
from ruamel.yaml import YAML
from workflow.folder import Folder

HERE = Path(__file__).parent
PREFIX = Path("/opt/objlens-slurm")
# The network is loopback only, and no process outlives the session.
SPACES = ("--net", "--mount", "--uts")
CONFIGURED = ("env", "SLURM_CONF=/run/slurm/conf/slurm.conf")
PATIENCE = 900  # seconds: only a failing test waits this long
TABLE = "results/toy/table13.csv"


def needs_namespaces():
    trial = ["sh", "-c", "unshare --net --mount --pid --fork true"]
    if subprocess.run(trial, capture_output=True, check=False).returncode:
        pytest.skip("needs root on Linux, to make namespaces")


class Slurm:
    def __init__(self):
        if not PREFIX.is_dir():
            pytest.skip("needs Slurm: run tests/cluster/install-slurm as root, as .ci/run does")
        needs_namespaces()
        unshare = ["unshare", *SPACES, "--pid", "--fork", "--kill-child", "--mount-proc"]
        self.session = subprocess.Popen(
            [*unshare, *CONFIGURED, HERE / "start-slurm", PREFIX],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.session.stdout.readline() == b"ready\n"
        pid = self.session.pid
        self.enter = [
            "nsenter",
            f"--target={pid}",
            *SPACES,
            f"--pid=/proc/{pid}/ns/pid_for_children",
            *CONFIGURED,
        ]

    def close(self):
        self.session.communicate()

    def run(self, *command):
        return subprocess.check_output([*self.enter, *command], text=True)

    def remember(self, seconds):
        """Set how long the controller knows of a job that has ended."""
        self.run("sh", "-c", f"echo MinJobAge={seconds} > /run/slurm/memory.conf")
        self.run("scontrol", "reconfigure")

    def jobs(self, study):
        """What Slurm knows of each job that a study has submitted, oldest first."""
        lines = self.run("scontrol", "show", "job", "--oneliner").splitlines()
        jobs = [dict(word.partition("=")[::2] for word in line.split()) for line in lines]
        own = [job for job in jobs if job.get("WorkDir") == str(study.path)]
        return sorted(own, key=lambda job: int(job["JobId"]))


class Study(Folder):
    """Table 13 from two heads, on a few images in VQA-v2's layout."""

    def __init__(self, path, data):
        super().__init__(path)
        (path / "watch").mkdir()
        (path / "watch/events").touch()
        self.set("datasets.vqa_v2.path", str(data))
        changes = {"datasets": ["vqa_v2"], "seeds": [0, 1], "steps": 20, "dropout": 0.1}
        self.set("studies.toy.vqa", {**changes, "batch_size": 8, "learning_rate": 0.001})
        self.set("targets", [TABLE])
        self.profile({"slurm-init-seconds-before-status-checks": 1, "latency-wait": 5})

    def profile(self, settings=None, **resources):
        """Edit the Slurm profile, as a user would."""
        file = self.path / "profiles/slurm/config.yaml"
        content = YAML().load(file)
        content.update(settings or {})
        content["default-resources"].update(resources)
        YAML().dump(content, file)

    def events(self, event, word=""):
        lines = self.read("watch/events").split("\n")[:-1]
        return [e for e in map(json.loads, lines) if e["event"] == event and word in e["path"]]

    def ask(self, request):
        """See hooks/sitecustomize.py. Deleting the file takes the request back."""
        (file := self.path / "watch" / request).touch()
        return file

    @contextmanager
    def start(self, *command, on=None, **variables):
        """Run a command in the background, here or `on` a Slurm."""
        paths = [str(HERE / "hooks"), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables |= {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(paths),
        }
        enter = [*on.enter, "env", f"--chdir={self.path}"] if on else []
        log = self.path / f"watch/output-{time.time_ns()}"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*enter, *command],
                cwd=self.path,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        run = Run(process, log)
        try:
            yield run
        finally:
            run.kill()


class Run:
    def __init__(self, process, log):
        self.process, self.log = process, log

    @property
    def output(self):
        return self.log.read_text()

    def until(self, condition):
        """Wait for `condition` to give something, and return that."""
        deadline = time.monotonic() + PATIENCE
        while True:
            ended = self.process.poll() is not None
            if found := condition():
                return found
            assert not ended and time.monotonic() < deadline, self.output
            time.sleep(0.3)

    def finish(self, fails=False):
        def ended():
            # nsenter stops itself when it sees that its child has stopped, however late that is.
            self.process.send_signal(signal.SIGCONT)
            return self.process.poll() is not None

        self.until(ended)
        assert bool(self.process.returncode) == fails, self.output
        return self.output

    @contextmanager
    def paused(self):
        """As between two checks of a Snakemake that checks seldom."""
        os.killpg(self.process.pid, signal.SIGSTOP)
        yield
        os.killpg(self.process.pid, signal.SIGCONT)

    def kill(self):
        """The command and its children, with no time to tidy up. Slurm's jobs live on."""
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def vqa_v2(root):
    answers = [("yes/no", "yes"), ("yes/no", "no"), ("number", "1"), ("number", "2")]
    return layouts.vqa(root, [(n % 7, *answers[n * n % 11 % 4]) for n in range(40)])
