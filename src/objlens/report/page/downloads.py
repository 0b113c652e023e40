"""The files that a page hands out."""

import gzip
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path, PurePosixPath

from objlens.report.gallery import address

# The bytes of files that a page carries, the smallest first. With more it could not be mailed.
ROOM = 2_500_000
# A CSV file of a size between these is carried compressed. A larger one would not fit even so.
PACKED = (ROOM // 5, 8 * ROOM)
FORMS = {
    ".pdf": ("PDF", "application/pdf"),
    ".csv": ("CSV", "text/csv"),
    ".tex": ("LaTeX", "application/x-tex"),
    ".md": ("Markdown", "text/markdown"),
}


@dataclass(frozen=True)
class Download:
    """`address` embeds the file that `command` makes. It is empty if the page has no room."""

    name: str
    form: str
    address: str
    command: str


class Offer:
    """The files of the `stored` folders, which a study publishes below `folder`."""

    def __init__(self, folder: str, stored: Iterable[Path], commands: bool = True) -> None:
        self._folder, self._commands = folder, commands
        files = {each / f"item{suffix}" for each in stored for suffix in FORMS}
        found = {file: file.stat().st_size for file in files if file.exists()}
        self._packed = {
            file: gzip.compress(file.read_bytes(), 6, mtime=0)
            for file, size in found.items()
            if file.suffix == ".csv" and PACKED[0] < size < PACKED[1]
        }
        found |= {file: len(content) for file, content in self._packed.items()}
        sizes = sorted((size, file) for file, size in found.items())
        totals = accumulate(size for size, _ in sizes)
        self._carried = {f for (_, f), total in zip(sizes, totals, strict=True) if total <= ROOM}

    def name(self, target: str) -> str:
        """It keeps its subfolder, since `gallery.pdf` and `object_dino/gallery.pdf` differ."""
        return "-".join(PurePosixPath(target).relative_to(self._folder).parts)

    def download(self, target: str, stored: Path) -> Download:
        file = stored / f"item{PurePosixPath(target).suffix}"
        form, media = FORMS[file.suffix]
        command = shlex.join(["snakemake", target]) if self._commands else ""
        if file not in self._carried:
            return Download(self.name(target), form, "", command)
        if packed := self._packed.get(file):
            content = address("application/gzip", packed)
            return Download(f"{self.name(target)}.gz", form, content, command)
        return Download(self.name(target), form, address(media, file.read_bytes()), command)

    def every_form(self, target: str, stored: Path) -> list[Download]:
        forms = (suffix for suffix in FORMS if (stored / f"item{suffix}").exists())
        return [self.download(str(PurePosixPath(target).with_suffix(s)), stored) for s in forms]
