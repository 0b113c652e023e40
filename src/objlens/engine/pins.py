"""Hub weights that are named by a branch are pinned to a commit when a study first uses them.

A pin is a file in `data/manifests/weights/`, for git. Its `commit` takes the branch's place in
fingerprints. Results that were stored without a pin are known by the branch's name, and stay so for
as long as `commit` equals `unpinned`, the commit that made them. Planning only reads pins.
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError, say
from objlens.engine import manifest
from objlens.engine.artifact import Artifact, file_name, lineage, pending
from objlens.engine.records import Record, Records
from objlens.store import fetched
from objlens.store.atomic import write_text

# The steps that write receipts, each with its argument.
STEPS = {"weights": "backbone", "generator": "generator"}
COMMIT = re.compile("[0-9a-f]{40}")


def revisions(step: str, model: Backbone) -> tuple[str, str, Artifact]:
    """The revision that is hashed, the one that is loaded, and the job that fetches it."""

    def receipt(wanted: Backbone) -> Artifact:
        return Artifact(step, model.source, {STEPS[step]: wanted}, ".json", root="data")

    job = receipt(model)
    here = fetched.pinned(model, job.path).revision
    if not (_floats(model) and (file := _file(model)).exists()):
        return model.revision, here, job
    pin = manifest.load(file)
    if not COMMIT.fullmatch(commit := str(pin.get("commit"))):
        raise InputError(f"{file} names no commit of {model.source}. Restore it from git.")
    hashed = model.revision if pin.get("unpinned") == commit else commit
    return hashed, commit, job if here == commit else receipt(replace(model, revision=commit))


def pin(artifacts: Iterable[Artifact], fetch: Callable[[Artifact], object]) -> bool:
    """Pin what is behind the artifacts. If True, they must be planned again.

    A model whose commit is not known here, and which no job is left to run, waits for one that is.
    """
    artifacts = [*artifacts]
    jobs = (job for job in lineage(*artifacts).values() if job.step in STEPS)
    models = ((job, job.arguments[STEPS[job.step]]) for job in jobs)
    new = [(job, model) for job, model in models if _floats(model) and not _file(model).exists()]
    read, needed = cache(Records), {job.location for job in pending(*artifacts)} if new else ()
    pinned = False
    for job, model in new:
        records = read()
        stored = sorted((*records.all, *records.quoted.values()), key=lambda each: each.time)
        found = [commit for record in stored for commit in _used(record, job.step, model)]
        commits = [*filter(None, found)]
        if not (commits or job.path.exists()):
            if job.location not in needed:
                continue
            fetch(job)
        commit = commits[-1] if commits else fetched.pinned(model, job.path).revision
        content = {"source": model.source, "revision": model.revision, "commit": commit}
        content |= {"unpinned": commit} if found else {}
        write_text(_file(model), json.dumps(content, indent=1) + "\n")
        said = f"pinned {model.source} in {_file(model)}. Commit that file."
        if len(set(commits)) > 1:
            said += (
                f" Stored results are of several commits: set `revision: {commit}` to redo them."
            )
        say(f"objlens: {said}")
        pinned = True
    return pinned


def _used(record: Record, step: str, model: Backbone) -> list[str | None]:
    """The commit, if the record's job ran the model unpinned; None if it does not say which."""
    named = json.dumps({key: getattr(model, key) for key in ("source", "revision", "weights")})
    if named[1:-1] not in json.dumps(record.content["settings"]):
        return []
    if record.is_checkpoint or step == "generator":
        return [None]
    # A decoder's settings also name models that it never runs.
    quoted = record.content.get("weights", ())
    return [each["commit"] for each in quoted if each["source"] == model.source]


def _floats(model: Backbone) -> bool:
    return model.weights == "pretrained" and not COMMIT.fullmatch(model.revision)


def _file(model: Backbone) -> Path:
    short = manifest.digest([model.source, model.revision])[:8]
    return manifest.MANIFESTS / "weights" / f"{file_name(model.source)}-{short}.json"
