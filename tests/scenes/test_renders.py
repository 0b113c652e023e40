"""The 3D data sets, on drawn stand-ins in each publisher's layout."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from PIL import Image
from scenes import sources
from scenes.sources import CLEVR_CODES, TEX_CODES, answers, named, related

from objlens.config.errors import InputError
from objlens.config.scenes import ClevrTex, ClevrWithMasks, OcLibrary
from objlens.datasets.sceneset import SceneSet
from objlens.datasets.synthetic import clevr_with_masks, clevrtex, entities, oc_library

SCENES = 60


def assert_as_drawn(stored, scenes, top, keys):
    for row in range(len(stored)):
        drawn = scenes[int(stored.name(row)[-6:])]
        image, mask = sources.cropped(drawn, top)
        assert np.array_equal(stored.image(row), image)
        assert np.array_equal(stored.mask(row), mask)
        found = [{key: each[key] for key in keys} for each in named(stored, row)]
        assert found == [{key: each[key] for key in keys} for each in drawn.objects]
        assert related(stored, row) == sources.relationships(drawn)
        y = stored.properties(row, row + 1).numerical["y"][0, : len(found), 0]
        assert y == pytest.approx([each["y"] for each in drawn.objects])


def read_library(folder, dataset, change=lambda rows: {}, train=40):
    textured = dataset == "clevrtex"
    scenes = sources.renders(SCENES, textured)
    rows = [sources.clevr_rows(drawn, TEX_CODES if textured else CLEVR_CODES) for drawn in scenes]
    images, labels = zip(*(sources.cropped(d, 24 if textured else 29) for d in scenes), strict=True)
    path = folder / oc_library.FILES[dataset]
    sources.write_library(path, [row | change(row) for row in rows], images, labels)
    oc_library.write(OcLibrary(dataset=dataset, train=train, val=4, test=4), folder, folder / "out")
    return SceneSet(folder / "out")


def recode(key, *codes):
    return lambda rows: {key: np.uint8([0, *codes])[rows[key]]}


def test_clevr_tfrecords(tmp_path):
    scenes = sources.renders(SCENES)[:6]
    # One object is all that the crop removes from this scene.
    labels = np.where(scenes[1].labels == 2, 0, scenes[1].labels)
    labels[0, 0] = 2
    scenes[1] = replace(scenes[1], labels=labels)
    path = sources.write_tfrecords(tmp_path / "a.tfrecords", map(sources.clevr_record, scenes))

    clevr_with_masks.write(ClevrWithMasks(train=3, val=1, test=1), path, tmp_path / "all")
    stored = SceneSet(tmp_path / "all")
    assert [int(stored.name(row)) for row in range(5)] == [0, 1, 2, 3, 5]
    assert_as_drawn(stored, scenes, 29, CLEVR_CODES)
    assert answers(stored) == 24
    shown = [len(np.unique(stored.mask(row))) - 1 for row in range(5)]
    whole = [stored.name(row) for row in range(5) if shown[row] == len(named(stored, row))]
    assert "000001" not in whole
    assert [len(stored.boxes(row)) for row in range(5)] == shown
    assert stored.notes == {
        "left out with more than 6 objects": 1,
        "kept with an object out of view": 5 - len(whole),
    }

    settings = ClevrWithMasks(train=1, val=1, test=1, drop_hidden=True, image_size=64)
    clevr_with_masks.write(settings, path, tmp_path / "whole")
    stored = SceneSet(tmp_path / "whole")
    assert [stored.name(row) for row in range(3)] == whole[:3]
    assert stored.image(0).size == (64, 64)


def test_another_data_set_is_refused(tmp_path):
    path = sources.write_tfrecords(
        tmp_path / "a", [sources.dsprites_record(sources.dsprites(1)[0])]
    )
    with pytest.raises(InputError, match="no feature 'visibility' of shape"):
        clevr_with_masks.write(ClevrWithMasks(), path, tmp_path / "out")


def test_background_and_padding_are_never_objects(tmp_path):
    labels, values = np.uint8([[0, 1, 3]]), {"x": np.float32([9, 1, 9, 3, 9])}
    visibility = np.float32([1, 1, 0, 1, 0])
    record = entities.make_record(tmp_path, "a", labels, labels, visibility, values)
    assert entities.count_objects(visibility) == 2
    assert (record.mask.tolist(), record.values["x"].tolist()) == ([[0, 1, 2]], [1, 3])


def test_masks_that_include_hidden_parts_are_refused(tmp_path):
    with pytest.raises(InputError, match="overlap"):
        entities.to_labels(tmp_path, "a", np.full((3, 8, 8), 255, np.uint8))


def test_clevr_from_the_library(tmp_path):
    (tmp_path / "clevr_10-metadata.npy").write_text("not a pickle, and never opened")
    stored = read_library(tmp_path, "clevr")
    assert_as_drawn(stored, sources.renders(SCENES), 29, CLEVR_CODES)
    assert stored.splits == {"train": range(40), "val": range(40, 44), "test": range(44, 48)}
    assert answers(stored) == 24


def test_clevrtex_from_the_library_has_its_codes_measured(tmp_path):
    stored = read_library(tmp_path, "clevrtex")
    assert_as_drawn(stored, sources.renders(SCENES, True), 24, ("size", "shape"))
    assert answers(stored) == 20


@pytest.mark.parametrize(
    ("dataset", "change", "fault"),
    [
        ("clevr", recode("size", 2, 1), "at z = "),
        ("clevr", recode("color", 5, 2, 3, 4, 1, 6, 7, 8), "coded as (red|brown) look"),
        ("clevr", recode("color", *range(2, 10)), "color code 9"),
        ("clevr", recode("material", 2, 1), "metal look duller"),
        ("clevr", recode("shape", 1, 3, 2), "shape codes"),
        ("clevr", recode("shape", 2, 1, 3), "shape codes"),
        ("clevr", lambda rows: {"x": rows["y"], "y": rows["x"]}, "'front' relations"),
        ("clevr", lambda rows: {"y": -rows["y"]}, "'left' relations"),
        ("clevr", lambda rows: {"z": rows["z"][:6]}, "no array 'z'"),
        ("clevrtex", recode("shape", 1, 1, 3, 4), "do not show clearly"),
        ("clevrtex", lambda rows: {"z": rows["z"] * 2}, "do not show clearly"),
        ("clevrtex", lambda rows: {"x": -rows["x"]}, "relations agree"),
    ],
)
def test_a_wrong_reading_is_an_error(dataset, change, fault, tmp_path):
    with pytest.raises(InputError, match=fault):
        read_library(tmp_path, dataset, change)
    assert not (tmp_path / "out").exists()


def test_a_damaged_library_file(tmp_path):
    read_library(tmp_path, "clevr")
    settings, path = OcLibrary(dataset="clevr"), tmp_path / "clevr_10-full.hdf5"
    with h5py.File(path, "r+") as file:
        file["image"] = file.pop("image")[:].astype(np.float32) / 255
    with pytest.raises(InputError, match="'image' is not whole numbers"):
        oc_library.write(settings, path, tmp_path / "other")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot be read as HDF5"):
        oc_library.write(settings, path, tmp_path / "other")


def test_the_library_takes_the_papers_sizes():
    assert [OcLibrary(dataset=name).train for name in oc_library.FILES] == [49_000, 40_000, 320_000]


TEX = ClevrTex(train=12, val=2, test=1)


@pytest.fixture(scope="module")
def tex_folder(tmp_path_factory):
    return sources.write_clevrtex(
        tmp_path_factory.mktemp("tex"), sources.renders(SCENES, True)[:20]
    )


def test_clevrtex(tex_folder, tmp_path):
    clevrtex.write(TEX, tex_folder, tmp_path / "out")
    stored = SceneSet(tmp_path / "out")
    assert_as_drawn(stored, sources.renders(SCENES, True), 24, TEX_CODES)
    numbers = {s: [int(stored.name(r)[-6:]) for r in rows] for s, rows in stored.splits.items()}
    assert numbers == {"test": [0], "val": [2, 3], "train": list(range(4, 16))}
    assert (answers(stored), list(stored.vocabulary.attributes)) == (20, ["size", "shape"])
    assert len(clevrtex.files(TEX, tex_folder / "clevrtex_full")) == 60


def test_a_clevrtex_split_never_borrows_from_the_next(tex_folder, tmp_path):
    with pytest.raises(InputError, match="leaves 2 for val"):
        clevrtex.files(replace(TEX, val=3), tex_folder)
    with pytest.raises(InputError, match="train scenes with every object in view"):
        clevrtex.write(
            replace(TEX, train=16, val=1, drop_hidden=True), tex_folder, tmp_path / "out"
        )


def rename_shape(path):
    scene = json.loads(path.read_text())
    scene["objects"][0]["shape"] = "teapot"
    path.write_text(json.dumps(scene))


@pytest.mark.parametrize(
    ("ending", "damage", "fault"),
    [
        (".json", lambda path: path.unlink(), "no CLEVRTEX_full_000005.json"),
        (".json", lambda path: path.write_text("{"), "not a scene's JSON"),
        (".json", lambda path: shutil.copy(path, path.parents[1] / "1"), "are one scene"),
        (".json", rename_shape, "the shape 'teapot'"),
        (".png", lambda path: path.unlink(), "000005.png is missing"),
        (".png", lambda path: path.write_bytes(path.read_bytes()[:200]), "cannot be read"),
        (".png", lambda path: Image.new("RGB", (128, 128)).save(path), "not 320 by 240"),
        ("_flat.png", lambda path: Image.new("RGB", (320, 240)).save(path), "not a map"),
    ],
)
def test_a_damaged_clevrtex_folder(ending, damage, fault, tex_folder, tmp_path):
    root = shutil.copytree(tex_folder, tmp_path / "copy")
    damage(root / "clevrtex_full" / "0" / f"CLEVRTEX_full_000005{ending}")
    with pytest.raises(InputError, match=fault):
        clevrtex.files(TEX, root)
        clevrtex.write(TEX, root, tmp_path / "out")
