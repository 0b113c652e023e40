"""Runs one job, whose step is in a task or, if it draws, in `objlens.report.steps`."""
