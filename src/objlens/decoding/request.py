"""What a decoder is asked and what it answers, with Object-DINO's prompts for each benchmark."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Task = Literal["chair", "pope", "mme"]
Overlay = Literal["jet", "red"]

CAPTION = "Please describe this image in detail."
HIGHLIGHTED_CAPTION = "Please describe the highlighted regions in this image."
QUESTION = "Answer this question based on the image: {}"
HIGHLIGHTED_QUESTION = "Answer this question by looking at the highlighted region: {}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """One image and prompt.

    Attributes:
        image: Upright RGB. Requests of a batch that share this object share its encoding.
        seed: Of all that is random in this reply, whatever else is in its batch.
        object_map, overlay, highlighted_prompt: The guided decoder's second image and prompt.
        noise_seed: In place of `seed` for VCD's noise, so that questions share their second image.
        yes_or_no: Whether the reply should have the odds of its starting with yes.
    """

    image: Image.Image
    prompt: str = CAPTION
    seed: int = 0
    object_map: NDArray[np.float32] | None = None
    overlay: Overlay = "jet"
    highlighted_prompt: str = HIGHLIGHTED_CAPTION
    noise_seed: int | None = None
    yes_or_no: bool = False


@dataclass(frozen=True, eq=False)
class Branch:
    """What the model reads. `distort` acts on the tensor of preprocessed pixels."""

    image: Image.Image
    prompt: str
    distort: Callable[[Any], Any] | None = None


class Change(NamedTuple):
    """Text that a decoder replaced. `new` is empty if it was removed."""

    old: str
    new: str


@dataclass(frozen=True)
class Reply:
    """What the model said.

    Attributes:
        tokens: As generated, before anything was removed or rewritten.
        finished: Whether the last of `tokens` is an end token, so that the limit cut nothing off.
        yes_log_odds: Of yes against no as the first token, if asked for and the decoder has them.
        changes: None from a decoder that has no draft to compare with.
    """

    text: str
    tokens: list[int]
    finished: bool
    yes_log_odds: float | None = None
    changes: tuple[Change, ...] | None = None


def request_for(
    task: Task,
    image: Image.Image,
    question: str | None = None,
    *,
    seed: int = 0,
    object_map: NDArray[np.float32] | None = None,
) -> Request:
    """A caption for CHAIR, or a question of POPE or MME, as the paper's code asks for it."""
    if (question is None) != (task == "chair"):
        raise ValueError("POPE and MME take a question, and CHAIR takes none.")
    if question is None:
        return Request(image=image, seed=seed, object_map=object_map)
    return Request(
        image=image,
        prompt=QUESTION.format(question),
        seed=seed,
        object_map=object_map,
        overlay="red" if task == "pope" else "jet",
        highlighted_prompt=HIGHLIGHTED_QUESTION.format(question),
        yes_or_no=task == "pope",
    )
