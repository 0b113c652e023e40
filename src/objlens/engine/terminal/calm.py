"""Stands between Snakemake's logger and the terminal. Its log file still gets every message."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from objlens.config.progress import VERBOSE
from objlens.engine.targets import Plan
from objlens.engine.terminal.display import Display
from objlens.engine.terminal.pace import COUNT, Job, guess

# How Snakemake's remarks on its own state start.
CHATTER = ("Building DAG", "Using shell", "host:", "Assuming unrestricted", "Provided ", "Rules cl")
CHATTY_EVENTS = ("workflow_started", "resources_info", "run_info")
NOTHING_TO_DO = "Nothing to be done"
STOPPING = ("Terminating processes", "Will exit after")
EXIT = re.compile(r"exit status \d+|died with .*")
ERROR_LINES = 25


def is_wanted(workflow: Any) -> bool:
    """Not if the user chose an output, or if the jobs go to a cluster, whose ids they need."""
    output = workflow.output_settings
    chosen = output.verbose or output.quiet or output.printshellcmds or output.debug_dag
    own = workflow.is_main_process and not (output.dryrun or output.log_handler_settings)
    return own and not (chosen or os.environ.get(VERBOSE))


class Calm(logging.Filter):
    """A filter of the terminal's handler, which also follows the jobs by their messages."""

    def __init__(self, plan: Plan, logger: logging.Logger, workflow: Any) -> None:
        super().__init__()
        self.plan, self.workflow = plan, workflow
        self.display: Display | None = None
        self.failed: dict[int, Job] = {}
        self.errors: list[str] = []
        self.is_over = self.is_stopped = self.has_failed = False
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.filters.insert(0, self)

    def start(self, jobs: Iterable[Any], on_gpu: bool) -> None:
        self.display = Display({job.jobid: self._job(job, on_gpu) for job in jobs if job.output})

    def succeed(self) -> None:
        from objlens.engine.terminal.summary import summary

        self._end()
        # Snakemake learns its targets only after it has read the Snakefile.
        typed = {os.path.relpath(each) for each in self.workflow.dag_settings.targets}
        asked = sorted(typed - {"all"}) or self.plan.settings.targets
        # A target may be a rule's name or a stored path, and `--until` leaves some unmade.
        made = [each for each in asked if each in self.plan.names and not self.plan.stale(each)]
        print("\n".join(summary(self.plan, made)) or "Done.", flush=True)

    def fail(self) -> None:
        """The cause comes last. A job's own message is in its log."""
        self._end()
        self.has_failed = True
        assert self.display is not None
        if self.is_stopped:
            self.display.say("The run was stopped. The same command goes on from here.")
            return
        for job in self.failed.values():
            self.display.say(f"This step failed: {job.name}. Its log is {job.log}")
            self.display.say(self._cause(job))
        if not self.failed:
            self.display.say("\n".join(self.errors))

    def _cause(self, job: Job) -> str:
        lines = [line for line in COUNT.sub("", job.said()).splitlines() if line.strip()]
        own = [at for at, line in enumerate(lines) if line.startswith("objlens: ")]
        if any(line.startswith("Traceback") for line in lines):
            return "\n".join(lines[-ERROR_LINES:])
        ends = [end for e in self.errors if str(job.log) in e for end in EXIT.findall(e)]
        if own and ends[-1:] in ([], ["exit status 1"]):
            return "\n".join(lines[own[-1] :])
        ended = f"It ended with {ends[-1] if ends else 'no message'}. Was it out of memory?"
        return "\n".join([*lines[-ERROR_LINES:], ended])

    def filter(self, record: logging.LogRecord) -> bool:
        event, message = str(getattr(record, "event", "")), record.getMessage()
        if self.is_over:
            return record.levelno >= logging.ERROR and not self.has_failed
        if self.display is None:
            if message.startswith(NOTHING_TO_DO):
                self.succeed()
                return False
            chatter = event in CHATTY_EVENTS or message.startswith(CHATTER)
            return record.levelno > logging.INFO or not chatter

        number = getattr(record, "jobid", getattr(record, "job_id", -1))
        if event == "job_info":
            self.failed.pop(number, None)  # it is tried again
            self.display.start(number)
        elif event == "job_finished":
            self.display.finish(number)
        elif event == "job_error" and (job := self.display.running.pop(number, None)):
            self.failed[number] = job
            if self.display.running and not self.is_stopped:
                self.display.say(f"{job.name} has failed. Its error follows the other steps.")
        elif message.startswith(STOPPING):
            self.is_stopped = True
            self.display.say(message)
        elif event == "error" and getattr(record, "exception", "") != "RuleException":
            self.display.say(message)  # not a job's exit status, but a fault of Snakemake's own
        elif record.levelno >= logging.ERROR:
            self.errors.append(message)
        elif record.levelno == logging.WARNING:
            self.display.say(message)
        return False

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
