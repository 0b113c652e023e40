"""How much of its inputs a training job reads again and again, and how fast."""

from contextlib import suppress

from objlens.config.errors import InputError
from objlens.config.scenes import Splits
from objlens.engine.artifact import Artifact, resolve
from objlens.tasks.shared.sizes import image_set

# Bytes a second: a guess at one job's share of a network disk, in large reads, and at a node's SSD.
SHARED_RATE, LOCAL_RATE = 0.5e9, 2e9


def share(job: Artifact, needed: Artifact) -> float:
    """The fraction of the input `needed` that a head, or a trained model, learns from.

    That is the training images, of which a subset has only the first. The test images are read
    once, in order. Of photographs that are not listed yet, all count.
    """
    given, asked = job.arguments, job.arguments.get("questions")
    learnt = (
        (given.get("features"), given["text"]) if asked else (given["tokens"] or given["images"],)
    )
    if needed.location not in [each.location for each in learnt if each]:
        return 0
    images = (asked or job).arguments["images"]
    settings = resolve(images.arguments["settings"])
    if not isinstance(settings, Splits):
        with suppress(InputError):  # the job names the damage
            total, test = image_set(images, True) if images.path.exists() else (1, 0)
            return 1 - test / total or 1
        return 1
    train = (asked and asked.arguments.get("train_limit")) or settings.train
    # A subset has questions of its own, but shares its parent's features.
    stored = train if needed.step == "text" else settings.train
    return train / (stored + settings.val + settings.test)
