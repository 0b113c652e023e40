"""Store a tiny study with this version's code, as `tests/store/releases/VERSION.tar.xz`.

    PYTHONPATH=tests python tests/store/make_release.py

Run it last for each release, and never again once that is out: `test_releases.py` holds later
code to every archive. Under the same version, a change to the code that draws counts as a user's
edit and fails those tests, so raise the version first.

All its data is generated, and all its weights are random. Weights that
would be most of the archive are mostly set to zero before any job reads them.

Tiny random models give near ties, which another CPU may round the other way. So run those tests
again with other arithmetic, and change the study until they pass with both:

    ATEN_CPU_CAPABILITY=default ONEDNN_MAX_CPU_ISA=SSE41 MKL_CBWR=COMPATIBLE pytest tests/store
"""

import json
import shutil
import tarfile
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import h5py
from store import release
from store.alike import KEPT
from store.release_study import PARAMS, write_data
from store.study import make_targets

import objlens
from objlens.config.shipped import shipped
from objlens.engine import versions
from objlens.engine.artifact import lineage, pending
from objlens.engine.job.__main__ import make
from objlens.store.integrity import checksums
from objlens.training import loop as training

RELEASES = Path(__file__).with_name("releases").resolve()


def thin_weights(artifact):
    with h5py.File(artifact.path, "r+") as file:
        for weight in file["weights"].values():
            values = weight[...].copy()
            values.reshape(-1)[KEPT:] = 0
            weight[...] = values
    content = json.loads(artifact.record.read_bytes()) | {"checksums": checksums(artifact.path)}
    artifact.record.write_text(json.dumps(content, indent=1))


def interrupt(artifact):
    """Leave the checkpoint that a run killed after its first update would."""
    update = training.Optimiser.update

    def first_only(self, model, loss, step):
        if step > 1:
            raise KeyboardInterrupt
        update(self, model, loss, step)

    with (
        patch.object(training.Optimiser, "update", first_only),
        patch.object(training, "CHECKPOINT_SECONDS", 0),
        suppress(KeyboardInterrupt),
    ):
        make(artifact)
    shutil.copytree("checkpoints", "unfinished")
    artifact.checkpoint.unlink()


def anonymous(member):
    if "__pycache__" not in member.name and not member.name.endswith(".lock"):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    archive = RELEASES / f"{objlens.__version__}.tar.xz"
    with tempfile.TemporaryDirectory() as folder, chdir(folder), release.strong_penalties():
        Path("params.yaml").write_text(PARAMS)
        write_data()
        wanted = release.artifacts()
        for artifact in pending(*wanted):
            if (artifact.step, artifact.name) == ("upstream", "sprites-DINOSAUR-seed0"):
                interrupt(artifact)
            make(artifact)
            if artifact.step in ("head", "upstream"):
                thin_weights(artifact)
        make_targets()
        for drawn in (each.path for each in lineage(*wanted).values() if each.step == "draw"):
            for picture in (*drawn.glob("*.pdf"), *drawn.glob("*.png")):
                picture.unlink()

        shutil.copy(shipped("params.yaml"), "shipped.yaml")
        about = {
            "corrections": versions.corrections(),
            "paths": sorted(release.results(Path("shipped.yaml"))),
        }
        Path("release.json").write_text(json.dumps(about))
        names = ("params.yaml", "shipped.yaml", "release.json", "results", "unfinished", "data")
        with tarfile.open(archive, "w:xz", preset=9) as tar:
            for name in names:
                tar.add(name, filter=anonymous)
    print(f"{archive}: {archive.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
