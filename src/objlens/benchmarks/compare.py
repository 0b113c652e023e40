"""`objlens compare` as a whole command, against a bare script of the same two forward passes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from objlens.benchmarks import processes
from objlens.benchmarks.outlined import outlined
from objlens.benchmarks.processes import Seconds, case

IMAGES = 130
DINOV2 = "hf:facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
RESNET = "timm:resnet18.a1_in1k"
COMMAND = ("compare", "dinov2-small", RESNET, "--scores", "binding,masks", "--data")


def run(data: Path | None = None, images: int | None = None) -> list[dict[str, Any]]:
    """Both load real weights. The command starts in an empty folder, and writes its report."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        labels, files = outlined(folder / "photos", images or IMAGES, data)
        fetch(folder, files, DINOV2, RESNET)
        return cases(folder, labels, files)


def fetch(folder: Path, files: list[Path], *sources: str) -> None:
    """So that no download and no cold disk is timed."""
    processes.bare(folder, "passes", files[:1], "224", *sources)


def cases(
    folder: Path, labels: Path, files: list[Path], most: int | None = None
) -> list[dict[str, Any]]:
    first, done = processes.python(folder, *processes.OBJLENS, *COMMAND, labels)
    if f" {len(files):,} photographs" not in done.stdout:
        raise RuntimeError(
            f"Some images were left out, so the times would not compare.\n{done.stderr}"
        )
    bare: Seconds = processes.bare(folder, "passes", files, "224", DINOV2, RESNET, most=most)
    script = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); "
    repeat, done = processes.python(folder, "-c", script + processes.OBJLENS[1], *COMMAND, labels)
    torch = {"imports_torch": done.stdout.split()[-1] == "True"}
    name = f"compare, {len(files):,} images"
    return [case(name, first, bare), case(f"{name}, repeated", repeat, bare) | torch]
