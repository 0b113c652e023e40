"""Settings as a reader who has never seen `params.yaml` would call them."""

from collections.abc import Iterator
from typing import Any

from objlens.engine.artifact import describe

WORDS = {
    "per_image": "number for each image",
    "families": "choice of question templates",
    "max_hops": "limit on relations (such as 'left of') in a question",
    "max_attributes": "limit on attributes (such as 'red') in a description",
    "steps": "number of training steps",
    "attention_heads": "number of attention heads",
    "dropout": "dropout rate",
    "standardise": "standardising of inputs",
    "initialisation": "choice of initial weights",
    "operand_loss": "weight of an extra loss on the two values that a question compares",
    "cooldown": "share of the steps in which the learning rate falls to zero",
    "box_logit": "logit of the expected size of a box",
    "mixture": "unit that each part of the mixture explains",
    "train_images": "number of training images",
    "test_images": "number of test images",
    "train": "number of training images",
    "val": "number of validation images",
    "test": "number of test images",
    "images": "number of images",
    "dataset": "data set",
    "times": "multiple of the usual steps",
    "slots": "number of slots",
    "iterations": "number of iterations",
    "width": "scale of the layers' width",
    "warmup_steps": "number of warm-up steps",
    "half_life": "half-life of the learning rate",
    "fix": "choice of mended flaws",
    "max_new_tokens": "limit on a reply's tokens",
}
# Whose settings each section holds.
OWNERS = {
    "questions": "the questions",
    "vqa": "the VQA head",
    "vqa.long_run": "the long run",
    "probes": "the probes",
}


def changed_settings(ours: Any, papers: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each key whose value differs between two sections of one class, with both values."""
    for key in describe(ours) | describe(papers):
        own, usual = (describe(getattr(each, key)) for each in (ours, papers))
        if own != usual:
            yield key, own, usual


def called(key: str) -> str:
    return WORDS.get(key, key.replace("_", " "))


def differs(key: str, ours: object, papers: object) -> str:
    """Such as "the batch size is 4, not 64"."""
    name = called(key)
    if isinstance(ours, list) and isinstance(papers, list) and {*ours} < {*papers}:
        return f"the {name} lacks {show([each for each in papers if each not in ours])}"
    return f"the {name} is {show(ours)}, not {show(papers)}"


def departure(owner: str, key: str, ours: object, papers: object) -> str:
    """A whole sentence. For a section of a study, it ends with the setting to change."""
    setting = f" ({owner}.{key})" if owner in OWNERS else ""
    return f"For {OWNERS.get(owner, owner)}, {differs(key, ours, papers)}{setting}."


def differences(owner: str, ours: Any, papers: Any, *free: str) -> list[str]:
    """A `departure` for each changed setting that is not `free`."""
    changed = changed_settings(ours, papers)
    return [departure(owner, *each) for each in changed if each[0] not in free]


def show(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return ", ".join(f"'{each}'".replace("_", " ") for each in value) or "none"
    if value is None:
        return "unset"
    return f"{value:,}" if isinstance(value, int | float) else str(value)
