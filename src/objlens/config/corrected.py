"""Settings that gave wrong results. `engine/corrections.yaml` has the code that did."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Corrected(NamedTuple):
    """Why some jobs run again with another value of a setting. Repeat `why` in CHANGELOG.md.

    Attributes:
        jobs: A pattern of `STEP/NAME`.
        change: How `objlens status` begins to word that change.
    """

    jobs: str
    change: str
    why: str


CORRECTED = [
    Corrected(
        "questions/*",
        'settings.balance changed from "templates" to "words"',
        "Under `balance: templates`, the words of a Compare question hinted at its answer.",
    ),
    Corrected(
        "features/*",
        "model.crop",
        "The paper's ResNet50 saw a squashed image, where the paper resizes and crops it.",
    ),
    Corrected(
        "text/*",
        "text_model",
        "T5 lacks the letters of some languages, so XLM-RoBERTa reads questions in those.",
    ),
    Corrected(
        "boxes/*-dinov2-base-tokencut",
        "method.centre changed from false to true",
        "On DINOv2-B, TokenCut's uncentred keys linked every pair of patches.",
    ),
    Corrected(
        "boxes/*-dino-small-tokencut",
        'method.fit changed from "square" to "pad"',
        "On DINO-S, TokenCut's images were squashed, where its paper pads them.",
    ),
]


def mend_tokencut(studies: Mapping[str, Any]) -> None:
    """Read the entry that objlens 0.1.0 wrote for the paper's baseline as it should have been."""
    methods = studies.get("paper", {}).get("methods")
    if isinstance(methods, Mapping) and methods.get("tokencut") == {
        "features": "keys",
        "fit": "square",
    }:
        tested = {"dinov2-base": {"centre": True}, "dino-small": {"fit": "pad"}}
        methods["tokencut"]["tested"] = tested
