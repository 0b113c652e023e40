"""The predictions behind a file of scores, read from the artifacts that it was made from."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from objlens.config.errors import InputError
from objlens.datasets.imageset import ImageSet
from objlens.datasets.questionset import QuestionSet
from objlens.engine.artifact import Artifact
from objlens.store import hdf5
from objlens.store.found import read_found
from objlens.store.prompts import read_replies
from objlens.tasks.discovery.steps import corloc
from objlens.tasks.hallucination.steps.pope import asked_in


def answers(scores: Artifact) -> pd.DataFrame:
    questions = scores.arguments["questions"]
    asked = QuestionSet(_stored(questions))
    test = slice(asked.splits["test"].start, asked.splits["test"].stop)
    with hdf5.read(_stored(scores.arguments["answers"]), "answers") as file:
        predicted = file["predicted"][:]
    names = ImageSet(_stored(questions.arguments["images"])).names()
    truth, words = asked.answer[test], np.array(asked.answers, object)
    return pd.DataFrame(
        {
            "image": [names[row] for row in asked.image[test]],
            "question": asked.texts(test.start, test.stop),
            "category": np.array(asked.categories, object)[asked.category[test]],
            "answer": words[truth],
            "predicted": words[predicted],
            "correct": predicted == truth,
        }
    )


def boxes(scores: Artifact) -> pd.DataFrame | None:
    """None for an analysis of attention heads, which predicts no box."""
    if scores.step != "corloc":
        return None
    paths = {name: _stored(scores.arguments[name]) for name in ("images", "boxes")}
    rows = [(name, *each["boxes"][0]) for name, each in read_found(paths["boxes"]).items()]
    hits = corloc.per_image(**paths).tallies["corloc"].part
    return pd.DataFrame(rows, columns=["image", "x0", "y0", "x1", "y1"]).assign(correct=hits > 0)


def replies(scores: Artifact) -> pd.DataFrame | None:
    """None for a timing, which keeps no reply."""
    if "replies" not in scores.arguments:
        return None
    shards = [*map(_stored, scores.arguments["replies"])]
    if scores.step != "pope":
        return pd.DataFrame(read_replies(shards))
    # POPE's splits share their replies.
    rows = [{**row, "label": label} for row, label in asked_in(shards, scores.arguments["split"])]
    return pd.DataFrame(rows).drop(columns="labels")


def _stored(artifact: Artifact) -> Path:
    if not artifact.path.exists():
        raise InputError(f"{artifact.path} has been deleted. To make it: snakemake {artifact.path}")
    return artifact.path


READERS: dict[str, Callable[[Artifact], pd.DataFrame | None]] = {
    "vqa": answers,
    "discovery": boxes,
    "hallucination": replies,
}
