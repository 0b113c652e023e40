"""Find the objects that a guided decoder highlights, once for every model and weight."""

from pathlib import Path

from objlens.backbones.device import default_device
from objlens.backbones.vit import load_vit
from objlens.config.backbones import Backbone
from objlens.config.methods import Method
from objlens.config.progress import progress
from objlens.datasets.images import read_image
from objlens.datasets.layout import require
from objlens.decoding.maps import object_maps
from objlens.store.object_maps import write_maps
from objlens.store.prompts import read_rows


def run(
    out: Path,
    *,
    prompts: Path,
    root: Path,
    method: Method,
    backbone: Backbone | None,
    precision: str,
) -> None:
    require(root)
    names = list(dict.fromkeys(row["image"] for row in read_rows(prompts, "prompts")))
    vit = load_vit(backbone, default_device()) if backbone else None
    images = ((name, read_image(root / name)) for name in progress("object maps", names))
    write_maps(out, dict(object_maps(images, method, vit, precision)))
