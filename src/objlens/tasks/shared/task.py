"""The shared steps. They have no section of their own: other tasks ask for their results."""

from collections.abc import Iterator

from objlens.config.study import Study
from objlens.engine.costs import Cost, examples, one
from objlens.engine.task import Task
from objlens.tasks.shared import datasets
from objlens.tasks.shared.sizes import images, share


def _off_protocol(study: Study) -> Iterator[str]:
    for name in study.datasets:
        yield from datasets.off_protocol(study, name)


TASK = Task(
    place=0,
    off_protocol=_off_protocol,
    follows_a_paper=datasets.follows_a_paper,
    costs={
        "weights": Cost(False, 0, one),
        "check": Cost(True, 0, one),
        "images": Cost(False, 0.1, images, threaded=False, estimate="shared.rates.images"),
        "pixels": Cost(
            False, 0.02, images, mb=4000, threaded=False, estimate="shared.rates.pixels"
        ),
        "true_features": Cost(False, 0.002, images, mb=8000, threaded=False),
        "own_features": Cost(False, 0.02, images, threaded=False),
        "features": Cost(True, 0.05, images, few=200, estimate="shared.rates.encoded"),
        "trained_features": Cost(True, 0.02, images, few=200, estimate="shared.rates.encoded"),
        "upstream": Cost(
            True, 3e-3, examples, few=2000, reread=share, estimate="shared.rates.upstream"
        ),
    },
)
