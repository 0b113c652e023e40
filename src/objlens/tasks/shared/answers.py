"""Editing a question or an answer leaves the images' identity, and so their features, as they are.

A data set is known by one digest of all its files, and stored results lie under it. So the images
of `own_questions` go on being known by the digest under which they were first seen, for as long as
the same pictures have the same names and splits. `data/manifests/images/` keeps those digests.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path

from objlens.config.own_data import OwnQuestions
from objlens.engine import manifest
from objlens.engine.artifact import Artifact, Outside, describe, file_name
from objlens.engine.outside import watch_as
from objlens.store.atomic import write_if_allowed

FOLDER = manifest.MANIFESTS / "images"

# The image set that a data set would have, if this were the identity of its folder.
ImagesOf = Callable[[Outside], Artifact]


def identify(name: str, settings: OwnQuestions, images_of: ImagesOf) -> tuple[Outside, Outside]:
    """The data set's folder twice: known by all its files, and known by its images alone."""
    from objlens.datasets.own import own_images, own_questions

    labels = own_images.labels_path(settings)

    def scan(given: Path) -> tuple[Path, list[Path]]:
        root = own_questions.locate(settings, given)
        return root, own_questions.files(settings, root)

    whole = manifest.identify(name, settings.path, describe(settings), scan)
    digest, root = whole.identity["sha256"], whole.value
    record = FOLDER / f"{file_name(name)}.json"
    content = manifest.load(record)
    known: dict[str, str] = content.get("known_as", {})

    if digest not in known and labels.exists():
        rows = own_questions.found_rows(settings, root)
        hashes = manifest.hashes([labels, *{root / row.image for row in rows}], name)
        splits = sorted({(row.image, hashes[str(root / row.image)], row.split) for row in rows})
        pictures = manifest.digest([os.path.relpath(labels.parent, root), splits])

        first = digest if images_of(whole).path.exists() else known.get(pictures, digest)
        known = {pictures: first} | known | {digest: first}
        write_if_allowed(record, json.dumps({"format_version": 1, "known_as": known}, indent=1))
    first = known.get(digest, digest)
    watch_as(first, digest)
    return whole, Outside({"sha256": first}, root)
