"""Fetching a sample of COCO's images one by one, in place of the archive that holds them all."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from objlens.config.downloads import Remote, SampledDownload
from objlens.config.errors import InputError
from objlens.config.progress import progress
from objlens.datasets.fetch import OWN_COPY, fetch
from objlens.datasets.images import read_image
from objlens.datasets.photographs.coco_file import read_instances
from objlens.datasets.sample import sample

CONNECTIONS = 4


def add_sample(download: SampledDownload, unpacked: Path, held: Path) -> None:
    """Make a COCO folder of the unpacked annotations. Images wait in `held` until all are there.

    COCO publishes no checksums of single images, so each must decode to its annotated size.
    """
    instances = unpacked / "annotations" / f"instances_{download.split}.json"
    if not instances.is_file():
        raise InputError(
            f"{download.remotes[0].url} holds no {instances.name}. Try later, {OWN_COPY}"
        )
    for other in set(instances.parent.iterdir()) - {instances}:
        other.unlink()
    images = read_instances(instances).images
    names = sample((name for name in images if PurePosixPath(name).name == name), download.count)
    held.mkdir(exist_ok=True)

    def get(name: str) -> None:
        fetch(Remote(f"{download.images}/{name}"), held / name)

    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        list(progress("Fetching images", pool.map(get, names), total=len(names)))
    finally:
        pool.shutdown(cancel_futures=True)
    for name in names:
        try:
            whole = read_image(held / name, upright=False).size
        except InputError:
            whole = None
        if whole != (images[name]["width"], images[name]["height"]):
            (held / name).unlink()
            raise InputError(
                f"{download.images}/{name} is not the image that COCO annotates, and was "
                f"discarded. Run the same command again, {OWN_COPY}"
            )
    (unpacked / download.split).mkdir()
    for name in names:
        (held / name).replace(unpacked / download.split / name)
