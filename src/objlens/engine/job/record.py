"""The record beside each artifact: what made it, when, with which versions, on what hardware.

| Key | Holds |
|---|---|
| `step`, `settings`, `code` | What the fingerprint hashes. `engine.versions` explains `code` |
| `time` | When the artifact was made or last adopted, in UTC |
| `seconds`, `versions`, `hardware` | How long the job took, with which libraries, and on what |
| `peak_mb`, `work` | The job's peak memory and size, from which `engine.usage` predicts others |
| `resumed` | Whether the job continued from a checkpoint |
| `weights` | The source and hub commit of each pretrained model |
| `checksums` | `SIZE:CRC32C` for each file of a folder, or under `.` for a single file |
| `remarks` | Optional: what the step left out. Tables and figures repeat these sentences |
| `adopted` | Optional: one entry each time `objlens adopt` kept it. See `engine.adopt` |

A checkpoint's record has only the first two rows. Old records may lack `time` and `checksums`.
"""

import json
import platform
import resource
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import objlens
from objlens.config.threads import threads
from objlens.engine import usage
from objlens.engine.artifact import Artifact
from objlens.engine.records import read_record, recipe, record_of, save_record

LIBRARIES = ("torch", "timm", "transformers", "numpy", "scipy", "PIL", "h5py", "matplotlib")


def write_start(artifact: Artifact) -> None:
    """Record which job a checkpoint belongs to, unless it exists and has a record already."""
    if not (artifact.checkpoint.exists() and record_of(artifact.checkpoint).exists()):
        save_record(artifact.checkpoint, recipe(artifact))


def write_record(
    artifact: Artifact,
    seconds: float,
    checksums: dict[str, str] | None = None,
    remarks: Sequence[str] = (),
    resumed: bool = False,
) -> None:
    used = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
    weights = [needed.path for needed in artifact.inputs if needed.step == "weights"]
    record = {
        **recipe(artifact),
        "weights": [json.loads(path.read_bytes()) for path in weights],
        "versions": {"objlens": objlens.__version__, "python": platform.python_version(), **used},
        "hardware": _hardware(),
        "seconds": round(seconds, 1),
        "resumed": resumed,
        "peak_mb": _peak_mb(),
        "checksums": checksums or {},
    }
    with suppress(Exception):  # no fault of an estimate may cost a finished result
        if size := usage.size(artifact):
            record["work"] = size._asdict()
    if remarks:
        record["remarks"] = list(remarks)
    started = read_record(record_of(artifact.checkpoint))
    if started and started.adopted:
        record["adopted"] = started.adopted
    save_record(artifact.path, record)
    if started and not started.adopted:  # else a kill before the artifact's rename would lose that
        started.file.unlink(missing_ok=True)


def _peak_mb() -> int:
    """This process's peak memory plus its largest worker's. Workers share most of their memory."""
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    unit = 1 if sys.platform == "darwin" else 1024
    return round(sum(resource.getrusage(each).ru_maxrss for each in whose) * unit / 1e6)


def _hardware() -> dict[str, Any]:
    torch = sys.modules.get("torch")
    gpu = torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else None
    cpu = f"{platform.machine()} {torch.backends.cpu.get_cpu_capability() if torch else ''}"
    return {"system": platform.system(), "cpu": cpu.strip(), "threads": threads(), "gpu": gpu}
