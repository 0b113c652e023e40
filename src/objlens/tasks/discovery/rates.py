"""What this task's jobs are expected to take."""

from objlens.engine.artifact import Artifact, resolve
from objlens.engine.costs import Basis, Estimate
from objlens.tasks.shared import sizes
from objlens.tasks.shared.meter import Meter, weights


def evidence(job: Artifact, basis: Basis) -> Estimate:
    given, backbone = job.arguments, resolve(job.arguments["backbone"])
    each = Meter(basis).evidence(backbone, given["settings"], given["precision"])
    images = sizes.test_images(job, True)
    return Estimate(images * each.seconds, images * each.shape[0], weights=weights(backbone, each))
