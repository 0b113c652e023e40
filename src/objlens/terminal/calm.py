"""Stands between Snakemake's logger and the terminal. Its log file still gets every message."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from objlens.engine.targets import REQUESTED, Plan
from objlens.progress import VERBOSE
from objlens.terminal.display import Display
from objlens.terminal.pace import COUNT, Job, guess

# How Snakemake's remarks on its own state start.
CHATTER = ("Building DAG", "Using shell", "host:", "Assuming unrestricted", "Provided ", "Rules cl")
CHATTY_EVENTS = ("workflow_started", "resources_info", "run_info")
NOTHING_TO_DO = "Nothing to be done"
# The lines of a job's log that its user must see: warnings, and data that was left out.
NOTICE = re.compile(r"^(?:objlens: |Left out ).*(?:\n  .*)*", re.MULTILINE)
ERROR_LINES = 25


def is_wanted(workflow: Any) -> bool:
    """Not if the user chose an output, or if the jobs go to a cluster, whose ids they need."""
    output = workflow.output_settings
    chosen = output.verbose or output.quiet or output.printshellcmds or output.debug_dag
    own = workflow.is_main_process and not (output.dryrun or output.log_handler_settings)
    return own and not (chosen or os.environ.get(VERBOSE))


class Calm(logging.Filter):
    """A filter of the terminal's handler, which also follows the jobs by their messages."""

    def __init__(self, plan: Plan, logger: logging.Logger) -> None:
        super().__init__()
        # A command of objlens that runs Snakemake prints its own result.
        self.plan, self.sums_up = plan, REQUESTED not in os.environ
        self.display: Display | None = None
        self.failed: list[Job] = []
        self.errors: list[str] = []
        self.noticed: set[str] = set()
        self.is_over = False
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.filters.insert(0, self)

    def start(self, jobs: Iterable[Any], on_gpu: bool) -> None:
        self.display = Display({job.jobid: self._job(job, on_gpu) for job in jobs if job.output})

    def succeed(self) -> None:
        self._end()
        if self.sums_up:
            from objlens.terminal.summary import summary

            print(*summary(self.plan, self.plan.requested), sep="\n", flush=True)

    def fail(self) -> None:
        """The cause comes last. A job's own message is in its log."""
        self._end()
        assert self.display is not None
        for job in self.failed:
            lines = [line for line in COUNT.sub("", job.said()).splitlines() if line.strip()]
            own = [at for at, line in enumerate(lines) if line.startswith("objlens: ")]
            crashed = not own or any(line.startswith("Traceback") for line in lines)
            self.display.say(f"This step failed: {job.name}. Its log is {job.log}")
            self.display.say("\n".join(lines[-ERROR_LINES if crashed else own[-1] :]))
        if not self.failed:
            self.display.say("\n".join(self.errors) or "The run was stopped.")

    def filter(self, record: logging.LogRecord) -> bool:
        event, message = str(getattr(record, "event", "")), record.getMessage()
        if self.is_over:
            return False
        if self.display is None:
            if message.startswith(NOTHING_TO_DO):
                self.succeed()
                return not self.sums_up
            chatter = event in CHATTY_EVENTS or message.startswith(CHATTER)
            return record.levelno > logging.INFO or not chatter

        number = getattr(record, "jobid", getattr(record, "job_id", -1))
        if event == "job_info":
            self.display.start(number)
        elif event == "job_finished" and (job := self.display.finish(number)):
            self._pass_on(job)
        elif event == "job_error" and (job := self.display.running.pop(number, None)):
            self.failed.append(job)
        elif event == "error":  # Snakemake itself gave up, and may call no hook
            self.display.close()
            return True
        elif record.levelno >= logging.ERROR:
            self.errors.append(message)
        elif record.levelno == logging.WARNING:
            self.display.say(message)
        return False

    def _pass_on(self, job: Job) -> None:
        assert self.display is not None
        for notice in NOTICE.findall(job.said()):
            if notice not in self.noticed:
                self.noticed.add(notice)
                self.display.say(notice)

    def _job(self, job: Any, on_gpu: bool) -> Job:
        path = Path(job.output[0])
        artifact = self.plan.known(path)
        name = f"{job.rule.name.replace('_', ' ')} ({artifact.name if artifact else path.name})"
        log = Path(job.log[0]) if job.log else None
        return Job(name, job.rule.name, guess(artifact, on_gpu), log)

    def _end(self) -> None:
        self.is_over = True
        if self.display:
            self.display.close()
