"""The object-centric-library's HDF5 files: the same scenes, already cropped and resized.

The `-metadata.npy` beside each file is a pickle, which can run code. It is never opened.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from objlens.config.errors import InputError
from objlens.config.scenes import ClevrWithMasks, MultiDSprites, OcLibrary
from objlens.datasets.scenewriter import Scene, write_scenes
from objlens.datasets.synthetic import (
    audit,
    clevr_with_masks,
    clevrtex,
    entities,
    multi_dsprites,
    renders,
)
from objlens.datasets.synthetic.entities import Record, mismatch
from objlens.datasets.synthetic.geometry import GROUND, GROUND_MARGIN, relate
from objlens.store.hdf5 import open_to_read

FILES = {
    "clevr": "clevr_10-full.hdf5",
    "clevrtex": "clevrtex-full.hdf5",
    "multi_dsprites": "multidsprites_colored_on_grayscale-full.hdf5",
}
# Each data set's properties, with the shape of one object's value.
PROPERTIES: dict[str, dict[str, tuple[int, ...]]] = {
    "clevr": dict.fromkeys(("x", "y", "z", "rotation", *clevr_with_masks.CODES), ()),
    "clevrtex": dict.fromkeys(("x", "y", "z", "size", "material", "shape"), ()),
    "multi_dsprites": {**dict.fromkeys(multi_dsprites.SCALARS, ()), "color": (3,)},
}
BLOCK = 256
MEASURED_SCENES = 500


def files(settings: OcLibrary, root: Path | None) -> list[Path]:
    return [entities.find_file(root, FILES[settings.dataset])]


def write(settings: OcLibrary, root: Path | None, out: Path) -> None:
    (source,) = files(settings, root)
    notes: Counter[str] = Counter()
    records = _records(settings, source, notes)
    train, val, test = settings.train, settings.val, settings.test
    if settings.dataset == "clevr":
        clevr = ClevrWithMasks(train=train, val=val, test=test)
        clevr_with_masks.store(clevr, source, records, notes, out)
    elif settings.dataset == "multi_dsprites":
        multi_dsprites.store(MultiDSprites(train=train, val=val, test=test), source, records, out)
    else:
        _store_clevrtex(source, records, {"train": train, "val": val, "test": test}, notes, out)


def _records(settings: OcLibrary, source: Path, notes: Counter[str]) -> Iterator[Record]:
    side, properties = settings.image_size, PROPERTIES[settings.dataset]
    slots = 6 if settings.dataset == "multi_dsprites" else 11
    shapes = {"image": (side, side, 3), "mask": (side, side), "visibility": (slots,)}
    shapes |= {key: (slots, *shape) for key, shape in properties.items()}
    for index, row in enumerate(_rows(source, shapes)):
        if renders.fits(entities.count_objects(row["visibility"]), settings.max_objects, notes):
            values = {key: row[key] for key in properties}
            yield entities.make_record(
                source, f"{index:06d}", row["image"], row["mask"], row["visibility"], values
            )


def _rows(source: Path, shapes: Mapping[str, tuple[int, ...]]) -> Iterator[dict[str, np.ndarray]]:
    """Each scene's arrays. The library ends some shapes with an axis of length 1."""
    try:
        with open_to_read(source) as file:
            for key, shape in shapes.items():
                if getattr(file.get(key), "shape", ())[1:] not in (shape, (*shape, 1)):
                    raise mismatch(source, f"it has no array '{key}' with rows of shape {shape}")
                if len(file[key]) != len(file["image"]):
                    raise mismatch(source, f"its arrays '{key}' and 'image' differ in length")
            for start in range(0, len(file["image"]), BLOCK):
                block = {
                    key: file[key][start : start + BLOCK].reshape(-1, *shape)
                    for key, shape in shapes.items()
                }
                for key in ("image", "mask"):
                    as_bytes = block[key].astype(np.uint8, copy=False)
                    if not np.array_equal(as_bytes, block[key]):
                        raise mismatch(source, f"its '{key}' is not whole numbers from 0 to 255")
                    block[key] = as_bytes
                for row in zip(*block.values(), strict=True):
                    yield dict(zip(block, row, strict=True))
    except OSError as error:
        raise InputError(f"{source} cannot be read as HDF5 ({error}). Download it again.") from None


def _store_clevrtex(
    source: Path, records: Iterator[Record], sizes: Mapping[str, int], notes: Counter, out: Path
) -> None:
    first = list(islice(records, MEASURED_SCENES))
    meanings = _clevrtex_codes(source, first)
    meanings["material"] = {}

    def scenes() -> Iterator[Scene]:
        for record in chain(first, records):
            values = record.values
            # The writer refuses a code that keeps its number, since that is no known name.
            named = {
                key: [names.get(code, f"{code:g}") for code in values[key].tolist()]
                for key, names in meanings.items()
            }
            relations = relate(values["x"], values["y"], GROUND, GROUND_MARGIN)
            numerical = {key: values[key] for key in "xyz"}
            scene = Scene(record.name, record.pixels, record.mask, named, numerical, relations)
            if renders.keep(renders.all_in_view(scene), False, notes):
                yield scene

    check = partial(audit.check_ground_relations, source)
    write_scenes(out, str(source), clevrtex.VOCABULARY, sizes, scenes(), notes, check)


def _clevrtex_codes(source: Path, records: Sequence[Record]) -> dict[str, dict[float, str]]:
    """What the size and shape codes mean. Nobody documents them, so they are measured."""
    areas, heights, fills = defaultdict(list), defaultdict(list), defaultdict(list)
    for record in records:
        for region in audit.regions(record):
            size, shape, z = (record.values[k][region.index].item() for k in ("size", "shape", "z"))
            areas[size].append(len(region.points))
            heights[shape].append((size, z))
            if region.whole:
                width, height = np.ptp(region.points.real) + 1, np.ptp(region.points.imag) + 1
                fills[shape].append(len(region.points) / (width * height))
    unclear = InputError(
        f"{source}: its first {len(records)} scenes do not show clearly what its size and shape "
        "codes mean. Use the original CLEVRTex (kind: clevrtex), which names them."
    )
    if len(areas) != 3 or len(fills) != 4 or min(map(len, fills.values())) < audit.ENOUGH:
        raise unclear

    # From each size to the next, area grows 2.25 times.
    area = {code: np.median(each) for code, each in areas.items()}
    small, medium, large = sorted(area, key=area.__getitem__)
    # The renderer shrinks cubes, and only cubes, by √2, which lowers their centres.
    radius = {small: 0.4, medium: 0.6, large: 0.9}
    lift = {code: np.median([z / radius[size] for size, z in heights[code]]) for code in fills}
    cubes = [code for code in lift if abs(lift[code] - 0.5**0.5) < 0.02]
    if len(cubes) != 1 or min(area[medium] / area[small], area[large] / area[medium]) < 1.5:
        raise unclear
    # A sphere fills π/4 of its box; a head with ears fills less, and an upright cylinder more.
    fill = {code: np.median(each) for code, each in fills.items() if code not in cubes}
    monkey, sphere, cylinder = sorted(fill, key=fill.__getitem__)
    gap = min(fill[sphere] - fill[monkey], fill[cylinder] - fill[sphere])
    if abs(fill[sphere] - np.pi / 4) > 0.04 or gap < 0.03:
        raise unclear
    return {
        "size": {small: "small", medium: "medium", large: "large"},
        "shape": {cubes[0]: "cube", sphere: "sphere", cylinder: "cylinder", monkey: "monkey"},
    }
