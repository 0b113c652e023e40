"""Editing a question or an answer leaves the images' identity, and so their features, as they are.

A data set is known by one digest of all its files, and stored results lie under it. So the images
of `own_questions` go on being known by the digest under which they were first seen, for as long as
the same pictures have the same names and splits. `data/manifests/images/` keeps those digests.
"""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from objlens.config.errors import InputError
from objlens.config.own_data import OwnQuestions
from objlens.engine import manifest
from objlens.engine.artifact import Artifact, Outside, describe, file_name
from objlens.engine.outside import watch_as
from objlens.store.atomic import write_if_allowed

if TYPE_CHECKING:
    from objlens.datasets.own.question_rows import Row

FOLDER = manifest.MANIFESTS / "images"

# The image set that a data set would have, if this were the identity of its folder.
ImagesOf = Callable[[Outside], Artifact]


def identify(name: str, settings: OwnQuestions, images_of: ImagesOf) -> tuple[Outside, Outside]:
    """The data set's folder twice: known by all its files, and known by its images alone."""
    from objlens.datasets.own import own_images, own_questions

    labels = own_images.labels_path(settings)
    earlier: dict[str, str | None] = {}

    def scan(given: Path) -> tuple[Path, list[Path]]:
        root = own_questions.locate(settings, given)
        files = own_questions.files(settings, root)
        earlier.setdefault("labels", manifest.last_hash(labels, files, name))
        return root, files

    whole = manifest.identify(name, settings.path, describe(settings), scan)
    digest, root = whole.identity["sha256"], whole.value
    record = FOLDER / f"{file_name(name)}.json"
    content = manifest.load(record)
    known: dict[str, str] = content.get("known_as", {})

    def stored(each: str) -> Path:
        return images_of(Outside({"sha256": each}, root)).path

    if digest not in known and labels.exists():
        rows = own_questions.found_rows(settings, root)
        paths = {row.image: root / row.image for row in rows}
        hashes = manifest.hashes([labels, *paths.values()], name)
        by_image = {image: hashes[os.fspath(path)] for image, path in paths.items()}
        splits = sorted({(row.image, by_image[row.image], row.split) for row in rows})
        pictures = manifest.digest([os.path.relpath(labels.parent, root), splits])

        first = digest if stored(digest).exists() else known.get(pictures)
        if first is None and earlier["labels"]:
            # The file was edited before this folder had a record. Check that nothing else changed.
            before = manifest.digest_of(hashes | {os.fspath(labels): earlier["labels"]})
            first = before if _holds(stored(before), settings, rows, by_image) else None
        known = {pictures: first or digest} | known | {digest: first or digest}
        write_if_allowed(record, json.dumps({"format_version": 1, "known_as": known}, indent=1))
    first = known.get(digest, digest)
    watch_as(first, digest)
    return whole, Outside({"sha256": first}, root)


def _holds(
    path: Path, settings: OwnQuestions, rows: list["Row"], hashes: Mapping[str, str]
) -> bool:
    """Whether the image set stored there has the names and splits that `rows` would give it."""
    from objlens.datasets.imageset import ImageSet
    from objlens.datasets.own.own_questions import split_images

    if path.exists():
        with suppress(InputError):
            stored = ImageSet(path)
            names = stored.names()
            found = {split: names[span.start : span.stop] for split, span in stored.splits.items()}
            digests = {image: bytes.fromhex(each) for image, each in hashes.items()}
            return found == split_images(settings, rows, digests)
    return False
