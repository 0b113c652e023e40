"""A task with no runs of its own. It plots VQA accuracy against probes and segmentation."""

from objlens.engine.task import Task
from objlens.tasks.correlations import items

TASK = Task(place=35, items=items.ITEMS, paper="vqa")
