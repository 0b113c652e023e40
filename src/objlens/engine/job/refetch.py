"""`python -m objlens.engine.job.refetch RECEIPT...` fetches models that are new, or lost.

A receipt says that a model was fetched, and stays when the cache is purged. Jobs on a cluster have
no network, so the submitting host looks before it starts them.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from objlens.config.errors import InputError, exit_on_bad_input, say
from objlens.engine.artifact import Artifact
from objlens.engine.code import step_module
from objlens.engine.job.__main__ import make
from objlens.engine.pins import STEPS
from objlens.engine.targets import REQUESTED, Plan
from objlens.store import fetched


def first(target: str, receipt: Artifact) -> None:
    """Download a model that `target` needs, before its jobs are planned. Exit if that fails."""
    say(f"objlens: fetching {receipt.name}.")
    command = [sys.executable, "-m", __name__, receipt.location]
    if subprocess.run(command, env=os.environ | {REQUESTED: json.dumps([target])}).returncode:
        raise SystemExit(1)


def restore(inputs: Iterable[str]) -> None:
    """Download again any lost files of the models among `inputs`. Exit if that fails."""
    folders = {Path("data", step) for step in STEPS}
    receipts = [path for path in map(Path, sorted({*inputs})) if path.parent in folders]
    lost = [path for path in receipts if path.exists() and fetched.missing(path) != []]
    # In a process of its own, since fetching imports torch.
    if lost and subprocess.run([sys.executable, "-m", __name__, *lost]).returncode:
        raise SystemExit(1)


def refetch(receipt: Artifact) -> None:
    import huggingface_hub as hub

    if lost := fetched.missing(receipt.path):
        say(f"objlens: the hub's cache has lost {receipt.name}. Fetching it.")
    # File by file, since a model that lacks only some would pass for whole, and load otherwise.
    for repo, kind, commit, *name in (file.parts for file in lost or ()):
        if kind == "snapshots":
            repo = repo.removeprefix("models--").replace("--", "/")
            try:
                hub.hf_hub_download(repo, "/".join(name), revision=commit)
            except (OSError, hub.errors.HTTPError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise InputError(
                    f"{repo} at {commit} has left the hub's cache, and could not be fetched again "
                    f"({cause}). Run the same command where the hub can be reached."
                ) from None
    (model,) = receipt.arguments.values()
    import_module(step_module(receipt.step)).fetch_noted(model, receipt.path)


if __name__ == "__main__":
    with exit_on_bad_input():
        planned = Plan()
        for given in sys.argv[1:]:
            (refetch if Path(given).exists() else make)(planned.artifact(Path(given)))
