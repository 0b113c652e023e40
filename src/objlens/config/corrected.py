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
# A replaced method's unit of `engine/corrections.yaml`, and a pattern of the changes of setting
# that came with it. Against a result of the old method, those are not the user's own changes.
REPLACED = {
    "discovery.objlens": r"(method|settings)\.(closer|border|length|idle|upright|objects)\b"
    '|settings.kind changed from "objlens-2"',
}


def mend_tokencut(studies: Mapping[str, Any]) -> None:
    """Read the entry that objlens 0.1.0 wrote for the paper's baseline as it should have been."""
    methods = studies.get("paper", {}).get("methods")
    if isinstance(methods, Mapping) and methods.get("tokencut") == {
        "features": "keys",
        "fit": "square",
    }:
        tested = {"dinov2-base": {"centre": True}, "dino-small": {"fit": "pad"}}
        methods["tokencut"]["tested"] = tested


def mend_objlens(methods: Any) -> None:
    """The entry written before 0.4.0 lists a backbone that only the old method was tested on."""
    tested: dict[str, dict] = {"dinov2-reg-base": {}, "dinov2-reg-small": {}}
    written = {"kind": "objlens-2", "backbone": "dinov2-reg-base", "tested": tested}
    if isinstance(methods, Mapping) and methods.get("objlens-2") == written:
        methods["objlens-2"]["tested"] = {"dinov2-reg-small": {}}
