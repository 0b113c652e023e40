"""Give every image the same centred box."""

from pathlib import Path

from objlens.config.progress import progress
from objlens.datasets.imageset import ImageSet
from objlens.discovery.fixed_box import centred_box
from objlens.store.found import Ranked, write_found


def run(out: Path, *, images: Path, root: Path | None, limit: int | None, share: float) -> None:
    dataset, found = ImageSet(images, root), {}
    for row in progress("fixed-box", dataset.sampled_rows(limit)):
        box = centred_box(*dataset.image(row).size, share)
        found[dataset.name(row)] = Ranked(boxes=[box], degenerate=False)
    write_found(out, found)
