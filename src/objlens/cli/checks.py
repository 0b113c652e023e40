"""The checks of `objlens doctor`. As a program, it is the doctor's job on a compute node."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from objlens.config import machine
from objlens.config.errors import InputError
from objlens.config.load import PARAMS, load_settings
from objlens.engine.artifact import STORE
from objlens.engine.job import gpus
from objlens.store import locks, place, staging

OK, WARN, FAIL = "ok", "warn", "FAIL"
# Under the first the demo does not fit. Under the second few real data sets do.
TOO_FEW_GB, FEW_GB = 2, 50
HUB_SECONDS = 10
HUB_FILE = ("facebook/dinov2-small", "config.json")
# Ends with status 0 if another process holds the lock on the file that it is given.
IS_HELD = """import sys
from objlens.store.locks import take
sys.exit(take(open(sys.argv[1], "a+b")))"""


class Check(NamedTuple):
    verdict: str
    name: str
    finding: str

    def __str__(self) -> str:
        return f"{self.verdict:<5}{self.name}: {self.finding}"


def here(computes: bool) -> Iterator[Check]:
    """`computes` is false on a submitting host, which needs no GPU and no compiler."""
    yield Check(OK, "Python", f"{platform.python_version()}, at {sys.executable}")
    store = None
    if PARAMS.exists():
        read, store = settings()
        yield read
    yield from computing("optional") if computes else [libraries()]
    yield from disks(store)
    yield own_locks()
    yield hub()


def on_node(policy: str, lock: Path, marker: Path) -> Iterator[Check]:
    """`lock` and `marker`, a file in the hub's cache, are the submitting host's."""
    yield from computing(policy)
    yield disk("the store", Path(STORE))
    if own := staging.folder():
        yield disk("copies of features", own, most=WARN)
    else:
        remedy = f"If it has a disk of its own, name a folder there in {staging.STAGE}."
        yield Check(WARN, "own disk", f"none is known, so heads read the shared one. {remedy}")
    if marker.exists():
        yield Check(OK, "hub's cache", f"{marker.parent} is shared with the submitting host")
    else:
        remedy = "Jobs download nothing: set HF_HOME to a folder that the nodes share."
        yield Check(FAIL, "hub's cache", f"{marker.parent} is not the submitting host's. {remedy}")
    yield _lock_is_seen(lock, "the submitting host")


def settings() -> tuple[Check, str | None]:
    """With their `store`, if they load."""
    try:
        found = load_settings()
    except InputError as error:
        return Check(FAIL, "settings", str(error)), None
    gpus.choose(found.device)
    return Check(OK, "settings", f"{PARAMS} has {len(found.studies)} studies"), found.store


def computing(policy: str) -> Iterator[Check]:
    """Torch, the GPU under a profile's `gpu_policy`, and the compiler."""
    yield (loaded := libraries())
    if loaded.verdict == FAIL:
        return
    import torch

    if policy == "never" or (machine.hidden() and policy != "required"):
        yield Check(OK, "GPU", "none is to be used, so jobs run on the CPU")
    elif fault := machine.gpu_fault():
        yield Check(FAIL, "GPU", f"{fault} {gpus.CHOOSE_CPU}")
    elif torch.cuda.is_available():
        yield _gpu()
    elif policy == "required":
        yield Check(FAIL, "GPU", gpus.none_given())
    else:
        yield Check(OK, "GPU", "there is none, so jobs run on the CPU")
    if fault := machine.compiler_fault():
        yield Check(WARN, "compiler", f"on a GPU, heads train without torch.compile. {fault}")
    else:
        yield Check(OK, "compiler", "Triton, a C compiler and Python's headers are there")


def libraries() -> Check:
    try:
        # Torchvision fails on import if it was built for another torch.
        torch, _ = import_module("torch"), import_module("torchvision")
    except (ImportError, OSError, RuntimeError) as error:
        remedy = "Install torch and torchvision again, in one pip command."
        return Check(FAIL, "torch", f"it cannot be imported ({error}). {remedy}")
    built = f"CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA"
    return Check(OK, "torch", f"{torch.__version__}, built for {built}")


def disks(store: str | None) -> Iterator[Check]:
    yield disk("this folder", Path.cwd())
    try:
        if (stored := (place.folder(store) / "store").resolve()) != Path.cwd() / STORE:
            yield disk("the store", stored)
    except InputError as error:
        yield Check(FAIL, "disk for the store", str(error))
    yield disk("the hub's cache", hub_cache())


def disk(name: str, folder: Path, most: str = FAIL) -> Check:
    """Of the folder or, if that is still to be made, the nearest above it."""
    name, folder = f"disk for {name}", folder.resolve()
    there = next(each for each in (folder, *folder.parents) if each.exists())
    try:
        with tempfile.TemporaryFile(dir=there) as file:
            file.write(bytes(2**20))
            file.flush()
            os.fsync(file.fileno())  # a quota may show only now
    except OSError as error:
        return Check(most, name, f"cannot write in {there}: {error.strerror}. Use another disk.")
    free = shutil.disk_usage(there).free / 1e9
    finding = f"{free:,.0f} GB free in {there}"
    if free < FEW_GB:
        remedy = "Free space or use another disk: `objlens plan --no-trial` gives the need."
        return Check(most if free < TOO_FEW_GB else WARN, name, f"only {finding}. {remedy}")
    return Check(OK, name, finding)


def own_locks() -> Check:
    try:
        with tempfile.NamedTemporaryFile(dir=".", prefix=".objlens-doctor-") as file:
            locks.take(file)
            return _lock_is_seen(Path(file.name), "another process")
    except OSError as error:
        return _no_locks(f"this folder takes none ({error.strerror})")


def hub() -> Check:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    if constants.HF_HUB_OFFLINE:
        return Check(OK, "hub", "not asked, since HF_HUB_OFFLINE is set")
    try:
        get_hf_file_metadata(hf_hub_url(*HUB_FILE), timeout=HUB_SECONDS)
    except Exception as error:  # the hub's errors, and those of its HTTP library
        cause = " ".join(str(error).split())[:150]
        remedy = "Set HTTPS_PROXY or HF_ENDPOINT; or HF_HUB_OFFLINE=1, if its cache has the models."
        return Check(FAIL, "hub", f"it does not answer ({cause}). {remedy}")
    return Check(OK, "hub", "it answers")


def hub_cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _gpu() -> Check:
    import torch

    found, listed = torch.cuda.get_device_properties(0), machine.card()
    finding = f"{found.name}, {found.total_memory / 1e9:.0f} GB"
    finding += f", driver {listed.driver}" if listed else ""
    if not torch.cuda.is_bf16_supported(including_emulation=False):
        return Check(WARN, "GPU", f"{finding}. It only emulates bfloat16: set precision: float32.")
    return Check(OK, "GPU", finding)


def _lock_is_seen(lock: Path, holder: str) -> Check:
    if subprocess.run([sys.executable, "-c", IS_HELD, lock], capture_output=True).returncode:
        return _no_locks(f"a lock that {holder} holds is not seen")
    return Check(OK, "locks", f"a lock that {holder} holds is seen")


def _no_locks(cause: str) -> Check:
    remedy = "Run one snakemake at a time, or use a disk with POSIX locks (on Lustre, `flock`)."
    return Check(WARN, "locks", f"{cause}, so two runs could do the same work. {remedy}")


if __name__ == "__main__":
    results, policy, lock, marker = sys.argv[1:]
    Path(results).write_text(json.dumps([*on_node(policy, Path(lock), Path(marker))]))
