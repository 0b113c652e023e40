"""The backbones that releases before 0.4.0 may have misread, whose results are made again.

Planning runs no model. So a checkpoint is judged by what it says of itself, and a factory by the
words in its code. Each answer names units of `engine/corrections.yaml`.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from objlens.backbones.statement import statement
from objlens.config.backbones import FACTORY, IMAGENET, Backbone
from objlens.config.errors import InputError
from objlens.engine import manifest, memo
from objlens.engine.artifact import STORE, describe
from objlens.engine.factory import factory_words
from objlens.engine.records import Record, Records, read_record
from objlens.store.atomic import write_if_allowed

# By the module that now reads them rightly, a pattern of the steps that it bears on.
LAYOUT = {"objlens.backbones.layout": "quick_scores|evidence"}
CUBES = {"objlens.backbones.layout": "features|quick_scores|evidence"}
NORMALISATION = {"objlens.backbones.normalisation": ".*"}
STATEMENT = {"objlens.backbones.statement": ".*"}

RECORDS = manifest.MANIFESTS / "misread"
OWN_CODE = re.compile(r"forward|.*_hook|Flatten|hub|jit")
MOVES_AXES = re.compile(
    r"permute|transpose|m?T|(move|swap)(dims?|ax[ie]s)|einsum|(view|reshape)(_as)?|unflatten|stack"
)
WRAPPER = re.compile(r"forward|Sequential|ModelEma.*|AveragedModel|.*DataParallel")
NORMALISES = re.compile(r"(?i).*(normali[sz]e|_std|std_).*|std|255(\.0)?|0\.(5|485|48145\d*)")
HAS_IMAGENET = re.compile(r"timm:(resne[tx]+\d|convnext|swin|deit|.*dino|.*\.mae)")
# The models of timm whose stages give maps with the width last, by the first stage's width.
WIDTH_LAST = {
    48: "mambaout_(femto|kobe)",
    96: "(swin|swinv2|mambaout|sam2_hiera)_(tiny|small)|swin_s3",
    112: "sam2_hiera_base",
    128: "(swin|swinv2|mambaout)_base",
    144: "sam2_hiera_large",
    192: "(swin|swinv2)_large",
}


def of_layers(entry: Backbone, size: int, layers: Sequence[int] | str) -> tuple[str, ...]:
    """A layer's map that had as many rows as its width was read as if the width came first."""
    name = entry.builder
    if name.startswith(FACTORY):
        name = " ".join([*factory_words(name)[0], str(entry.arguments)])
    for width, pattern in WIDTH_LAST.items():
        if found := re.search(pattern, name):
            first = entry.arguments.get("embed_dim", width)
            # Of four stages, each has twice the width of the one before, and half its rows.
            cubes = [at for at in range(3) if size == 4 ** (at + 1) * first]
            is_any = layers == "all" or "hiera" in found[0]  # whose layers are blocks
            if any(is_any or at in layers or at - 4 in layers for at in cubes):
                return (*LAYOUT,)
    return ()


def of_hub(entry: Backbone, sees_pixels: bool) -> dict[str, str]:
    """The queries of a detector passed for a square of patches. `entry` names its commit."""
    found = dict(LAYOUT) if re.search(r"(?i)detr|yolos|perceiver", entry.builder) else {}
    if not (sees_pixels and entry.builder.startswith("hf:")):
        return found

    def is_misread(_: str) -> bool:
        # Only a model that has run, or a plan would change once the model was downloaded. Every
        # job plans, so the tests go from the cheapest to the one that reads all records.
        if not any(Path(STORE).glob("*/*.run.json")):
            return False
        from huggingface_hub.constants import HF_HUB_CACHE

        repository = entry.builder.removeprefix("hf:").replace("/", "--")
        cached = Path(HF_HUB_CACHE, f"models--{repository}", "snapshots", entry.revision)
        return _in_bytes(entry, cached) and _ran_earlier(entry)

    return found | (STATEMENT if _recorded(entry, entry.revision, is_misread) else {})


def of_factory(entry: Backbone, hashes: dict[str, str]) -> dict[str, str]:
    words, libraries = factory_words(entry.builder)

    def has(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, words))

    is_foreign = bool(libraries - {"torch", "torchvision", "timm", "numpy", "safetensors"})
    hides = is_foreign or ("timm" in libraries and has(WRAPPER))
    normalises = has(NORMALISES) and (has(OWN_CODE) or "Normalize" in words)
    found = LAYOUT if hides or has(OWN_CODE) else {}
    # torch's own layers put the width first, as it was read.
    if libraries - {"torch"} or has(MOVES_AXES):
        digest = json.dumps(hashes, sort_keys=True)
        found = CUBES if _recorded(entry, digest, lambda _: _gave_cubes(entry, hashes)) else found
    return found | (NORMALISATION if not entry.mean and (hides or normalises) else {})


def of_weights(entry: Backbone, digest: str, sees_pixels: bool) -> dict[str, str]:
    """For a checkpoint or a folder.

    Args:
        sees_pixels: Whether objlens normalises its images. A language model's own processor does.
    """

    def is_misread(key: str) -> bool:
        path = Path(entry.source).expanduser()
        files = [path] if path.is_file() else sorted(path.glob("*model*.safetensors"))
        if bool(files) and memo.remembered(key, [], lambda: any(_differs(entry, f) for f in files)):
            return True
        return sees_pixels and _in_bytes(entry, Path(entry.builder).expanduser())

    return STATEMENT if _recorded(entry, digest, is_misread) else {}


def _recorded(entry: Backbone, digest: str, is_misread: Callable[[str], bool]) -> bool:
    """A yes is recorded, for clones that lack the files."""
    known = json.dumps([digest, describe(entry)], default=str)
    key = hashlib.sha256(known.encode()).hexdigest()[:16]
    if not (record := RECORDS / f"{key}.json").exists():
        if not is_misread(key):
            return False
        write_if_allowed(record, json.dumps({"path": entry.source, "digest": digest}) + "\n")
    return True


def _is_earlier(record: Record) -> bool:
    version: str = record.content.get("versions", {}).get("objlens", "")
    return version.startswith(("0.1.", "0.2.", "0.3."))


def _gave_cubes(entry: Backbone, hashes: dict[str, str]) -> bool:
    """Whether it has stored features from maps that had as many rows and columns as their width."""
    for record in filter(None, map(read_record, Path(STORE).glob("features/*.run.json"))):
        used = record.content["settings"].get("backbone") or {}
        is_same = hashes in used.values() and used["arguments"] == describe(entry)["arguments"]
        if is_same and _is_earlier(record):
            from objlens.store.hdf5 import open_to_read

            with suppress(OSError), open_to_read(record.file.with_name(f"{record.stem}.h5")) as h5:
                _, tokens, width = h5["tokens"].shape if "tokens" in h5 else h5.attrs["shape"]
                if tokens == width**2:
                    return True
    return False


def _ran_earlier(entry: Backbone) -> bool:
    return any(
        _is_earlier(each) and json.dumps(entry.builder) in json.dumps(each.content["settings"])
        for each in Records().all
    )


def _in_bytes(entry: Backbone, folder: Path) -> bool:
    """A mean in units of 255 was subtracted from pixels that run from 0 to 1."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        said = json.loads((folder / "preprocessor_config.json").read_bytes())
        of_timm = "architecture" in json.loads((folder / "config.json").read_bytes())
        is_read = not (entry.mean or of_timm) and said.get("do_normalize", True)
        return bool(is_read and said["image_std"] and max(said["image_mean"]) > 2)
    return False


def _differs(entry: Backbone, file: Path) -> bool:
    try:
        said = statement(file)
    except InputError:  # the job that loads it says so
        return False
    if said.adapter(entry) and not entry.builder.startswith(FACTORY):
        return True
    # Without an architecture, it was a plain ViT that had ImageNet's unless it had a classifier.
    usual = "timm:vit_base_patch16_224" + ("" if said.shape("head.weight")[0] else ".dino")
    architecture = entry.architecture or (usual if said.shape("pos_embed")[0] else "timm:resnet50")
    stated = None if entry.mean else said.normalisation_for(architecture)
    had_imagenet = HAS_IMAGENET.match(architecture) or architecture.startswith(FACTORY)
    is_other = stated is not None and not (stated == IMAGENET and had_imagenet)
    return is_other or "num_heads" in said.arguments(architecture, entry.arguments)
