"""What this task's jobs are expected to take."""

from objlens.engine.artifact import Artifact
from objlens.engine.costs import Basis, Estimate, examples
from objlens.store.staging import gpu_room
from objlens.tasks.shared import sizes
from objlens.tasks.shared.meter import BOTH_WAYS, Meter
from objlens.tasks.shared.rates import fed, read, shape, unstored

QUESTION_BYTES = 44


def questions(job: Artifact, basis: Basis) -> Estimate:
    return Estimate(None, QUESTION_BYTES * sizes.questions(job, True))


def head(job: Artifact, basis: Basis) -> Estimate:
    """Training, and answering the test questions."""
    given, size, seen = job.arguments, job.arguments["training"].batch_size, examples(job, True)
    if encoder := given.get("encoder"):
        beside, tokens, *_ = Meter(basis).end_to_end(encoder, given["precision"])
    else:
        beside, tokens = unstored(given["features"], basis), shape(given["features"], basis)
    beside += unstored(given["text"], basis)
    each = Meter(basis).head_step(tokens, given["depth"], size, given["precision"]) / size
    test = sizes.question_set(given["questions"], True).test
    seconds = seen * (each + beside) + test * (each / BOTH_WAYS + beside)

    features = read(job, given["features"], basis)
    features = features._replace(on_gpu=features.whole <= gpu_room(basis.gpu.memory))
    return fed(seconds, seen, [features, read(job, given["text"], basis)])
