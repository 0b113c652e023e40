"""What this task's jobs are expected to take."""

from objlens.config.methods import ObjectEvidence
from objlens.engine.artifact import Artifact, resolve
from objlens.engine.costs import Basis, Estimate
from objlens.tasks.shared import sizes
from objlens.tasks.shared.meter import Meter, weights

# What a CPU takes to cluster and outline one view for objlens's own method, while the GPU waits.
RANKING_SECONDS = 0.045


def evidence(job: Artifact, basis: Basis) -> Estimate:
    given, backbone = job.arguments, resolve(job.arguments["backbone"])
    each = Meter(basis).evidence(backbone, given["settings"], given["precision"])
    images = sizes.test_images(job, True)
    seconds = each.seconds
    if isinstance(given["settings"], ObjectEvidence) and not basis.timed:
        seconds += RANKING_SECONDS * (1 + given["settings"].closer)
    return Estimate(images * seconds, images * each.shape[0], weights=weights(backbone, each))
