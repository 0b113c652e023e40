"""A study's `discovery:` section."""

from functools import partial

from objlens.engine.costs import Cost
from objlens.engine.item import measurements_behind
from objlens.engine.task import Task
from objlens.tasks.discovery import findings, items
from objlens.tasks.shared.sizes import images, test_images

TASK = Task(
    place=40,
    section="discovery",
    measurements=partial(measurements_behind, items.ITEMS),
    items=items.ITEMS,
    paper="object-dino",
    contests=findings.contests,
    costs={
        "evidence": Cost(True, 0.5, test_images, few=30, estimate="discovery.rates.evidence"),
        "boxes": Cost(True, 0.3, images, few=200),
        "davies_bouldin": Cost(False, 1.0, images, mb=8000),
    },
)
