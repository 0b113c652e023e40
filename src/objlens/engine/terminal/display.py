"""The progress display. A terminal gets one line that changes, and a log a line now and then."""

import atexit
import re
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Mapping

from objlens.engine.terminal.pace import Job, in_words, seconds_left

WIDTH, BAR = 100, 16
# In a log, lines are at least this many seconds apart, and this share of the time so far.
QUIET_SECONDS, QUIET_SHARE = 40, 0.25
# The lines of a job's log that its user must see: warnings, and data that was left out.
NOTICE = re.compile(r"^(?:objlens: |Left out ).*(?:\n  .*)*", re.MULTILINE)


class Display:
    """`jobs` holds all that are to run, by Snakemake's numbers."""

    def __init__(self, jobs: Mapping[int, Job]) -> None:
        self.jobs, self.running = jobs, dict[int, Job]()
        self.live, self.began, self.last = sys.stderr.isatty(), time.monotonic(), -QUIET_SECONDS
        self.lock, self.ended = threading.RLock(), threading.Event()
        self.noticed: set[str] = set()
        atexit.register(self.close)  # if Snakemake itself gives up, it calls no hook
        threading.Thread(target=self._tick, daemon=True).start()

    def start(self, number: int) -> None:
        if job := self.jobs.get(number):
            job.offset = job.log.stat().st_size if job.log and job.log.is_file() else 0
            with self.lock:
                self.running[number], job.began = job, time.monotonic() - self.began
            self._draw()

    def finish(self, number: int) -> None:
        with self.lock:
            if job := self.running.pop(number, None):
                job.ended = time.monotonic() - self.began
                self._pass_on(job)

    def say(self, text: str) -> None:
        """Print it above the display."""
        with self.lock:
            self._clear()
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        with self.lock:
            if not self.ended.is_set():
                self._clear()
            self.ended.set()

    def line(self, elapsed: float) -> str:
        done = sum(job.ended is not None for job in self.jobs.values())
        left = seconds_left(self.jobs.values(), elapsed)
        bar = f"[{'#' * round(BAR * elapsed / (elapsed + left)):.<{BAR}}] " if self.live else ""
        longest = max(self.running.values(), key=lambda job: job.guess)
        parts = [f"{bar}{done} of {len(self.jobs)} steps", in_words(left), longest.name]
        width = min(shutil.get_terminal_size().columns - 1, WIDTH) if self.live else WIDTH
        return textwrap.shorten(", ".join(parts), max(width, 20), placeholder="...")

    def _tick(self) -> None:
        while not self.ended.wait(1):
            for job in [*self.running.values()]:
                self._pass_on(job)
            self._draw()

    def _pass_on(self, job: Job) -> None:
        with self.lock:
            for notice in NOTICE.findall(job.said()):
                if notice not in self.noticed and not self.ended.is_set():
                    self.noticed.add(notice)
                    self.say(notice)

    def _draw(self) -> None:
        with self.lock:
            elapsed = time.monotonic() - self.began
            if self.ended.is_set() or not self.running:
                return
            if self.live:
                print(f"\r{self.line(elapsed)}\x1b[K", end="", file=sys.stderr, flush=True)
            elif elapsed - self.last >= max(QUIET_SECONDS, QUIET_SHARE * elapsed):
                self.last = int(elapsed)
                print(self.line(elapsed), file=sys.stderr, flush=True)

    def _clear(self) -> None:
        if self.live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
