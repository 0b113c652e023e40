"""Results that a release before 0.4.0 made from labels that it misread are made again.

Only a store with such a release's image set is looked at, by running today's check of labels on
that data. Results from sound labels keep their fingerprints. `data/manifests/labels/` keeps each
answer, so the check runs once, and a clone without the data plans the same paths.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from objlens.config.datasets import Coco
from objlens.config.errors import InputError, say
from objlens.config.masks import OwnMasks, VocSegmentation
from objlens.config.own_data import OwnBoxes
from objlens.config.scores import Quick
from objlens.engine import manifest
from objlens.engine.artifact import Artifact, file_name
from objlens.engine.records import read_record
from objlens.store.atomic import write_if_allowed

if TYPE_CHECKING:
    from objlens.datasets.masks.annotated import Annotated

FOLDER = manifest.MANIFESTS / "labels"
# As a further kind of an artifact, it brings in the correction `datasets.check`.
CHECK = "objlens.datasets.masks.check"
MASKED = (OwnBoxes, OwnMasks, Coco, VocSegmentation)
UNCHECKED_RELEASES = ("0.1.", "0.2.", "0.3.")


def corrected(images: Artifact) -> Artifact:
    """The image set, under a new fingerprint if the stored one has other images or boxes."""
    settings = images.arguments["settings"]
    own = isinstance(settings, MASKED) and settings.path
    if own and _remembered(images, "images", _has_other_boxes):
        return replace(images, modules=(*images.modules, CHECK))
    return images


def of_masks(images: Artifact, quick: Quick) -> tuple[str, ...]:
    """The further `modules` of scores on that image set, if they would now get other masks."""
    if not isinstance(images.arguments["settings"], MASKED) or quick.scores == ("corloc",):
        return ()
    view = [quick.images, quick.crop, quick.protocol]
    return (CHECK,) * _remembered(images, view, partial(_has_other_masks, quick))


def _remembered(images: Artifact, what: Any, ask: Callable[["Annotated"], bool]) -> bool:
    settings, root = images.arguments["settings"], images.arguments["root"].value
    file = FOLDER / f"{file_name(images.name)}.json"
    key = f"{images.fingerprint}-{manifest.digest([what, getattr(settings, 'upright', None)])[:8]}"
    known = manifest.load(file).get("misread", {})
    if key in known:
        return bool(known[key])
    record = read_record(images.record)
    made_by = record.content["versions"]["objlens"] if record else ""
    if not made_by.startswith(UNCHECKED_RELEASES) or not root.exists():
        return False

    from objlens.datasets.masks.sources import annotated

    say(f"objlens: checking the labels behind the results of {images.name}.")
    try:
        stored = images.path if images.path.exists() else None
        listed = (
            settings if stored or not isinstance(settings, Coco) else replace(settings, only=None)
        )
        known[key] = ask(annotated(listed, root, stored))
    except InputError:  # the job that runs again gives the message
        known[key] = True
    write_if_allowed(file, json.dumps({"format_version": 1, "misread": known}, indent=1) + "\n")
    return known[key]


def _has_other_boxes(data: "Annotated") -> bool:
    from objlens.datasets.masks.check import check
    from objlens.datasets.masks.source import Note

    assert data.source
    notes = check(data.source, data.names, skip_unreadable=True).notes
    return any(notes[each] for each in (Note.COPIES, Note.OUTSIDE, Note.BRUSHED, Note.RECOLOURED))


def _has_other_masks(quick: Quick, data: "Annotated") -> bool:
    from objlens.datasets.masks.source import Note

    if not (source := data.source) or "masks" not in data.scores:
        return False
    for name in data.sample(quick.images):
        image, masks, _ = data.read(name, quick.protocol)
        notes = source.inspect(name, image.size).notes
        unusable = masks and masks.view(quick.crop).objects.max() < 0
        if unusable or notes[Note.REPEATED] or notes[Note.HOLLOW]:
            return True
    return False
