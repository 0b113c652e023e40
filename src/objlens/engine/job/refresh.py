"""`python -m objlens.engine.job.refresh` withdraws outdated copies and rewrites the metrics."""

from objlens.config.errors import exit_on_bad_input
from objlens.engine import copies
from objlens.engine.targets import Plan

if __name__ == "__main__":
    with exit_on_bad_input():
        copies.refresh(Plan())
