"""The record beside each artifact: what made it, with which versions, on what hardware."""

import json
import platform
import sys
from typing import Any

import objlens
from objlens.plan.artifact import Artifact
from objlens.steps.threads import threads
from objlens.store.atomic import write_text

FORMAT_VERSION = 1
LIBRARIES = ("torch", "timm", "transformers", "numpy", "scipy", "PIL", "h5py", "matplotlib")


def write_record(artifact: Artifact, seconds: float) -> None:
    used = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
    weights = [needed.path for needed in artifact.inputs if needed.step == "weights"]
    record = {
        "format_version": FORMAT_VERSION,
        "step": artifact.step,
        "settings": artifact.settings,
        "code": artifact.code,
        "weights": [json.loads(path.read_bytes()) for path in weights],
        "versions": {"objlens": objlens.__version__, "python": platform.python_version(), **used},
        "hardware": _hardware(),
        "seconds": round(seconds, 1),
    }
    write_text(artifact.record, json.dumps(record, indent=1))


def _hardware() -> dict[str, Any]:
    torch = sys.modules.get("torch")
    gpu = torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else None
    cpu = f"{platform.machine()} {torch.backends.cpu.get_cpu_capability() if torch else ''}"
    return {"system": platform.system(), "cpu": cpu.strip(), "threads": threads(), "gpu": gpu}
