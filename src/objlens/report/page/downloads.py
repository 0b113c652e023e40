"""The files that a page hands out."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path, PurePosixPath

from objlens.report.gallery import address

# The bytes of files that a page carries, the smallest first. With more it could not be mailed.
ROOM = 2_500_000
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
        sizes = sorted((file.stat().st_size, file) for file in files if file.exists())
        totals = accumulate(size for size, _ in sizes)
        self._carried = {f for (_, f), total in zip(sizes, totals, strict=True) if total <= ROOM}

    def name(self, target: str) -> str:
        """It keeps its subfolder, since `gallery.pdf` and `object_dino/gallery.pdf` differ."""
        return "-".join(PurePosixPath(target).relative_to(self._folder).parts)

    def download(self, target: str, stored: Path) -> Download:
        file = stored / f"item{PurePosixPath(target).suffix}"
        form, media = FORMS[file.suffix]
        content = address(media, file.read_bytes()) if file in self._carried else ""
        command = shlex.join(["snakemake", target]) if self._commands else ""
        return Download(self.name(target), form, content, command)

    def every_form(self, target: str, stored: Path) -> list[Download]:
        forms = (suffix for suffix in FORMS if (stored / f"item{suffix}").exists())
        return [self.download(str(PurePosixPath(target).with_suffix(s)), stored) for s in forms]
