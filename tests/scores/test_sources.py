"""Each kind of data with masks, from its files or its download to what is scored."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from photographs import layouts
from photographs.test_downloads import contents, packed, server  # noqa: F401
from PIL import Image
from scores import shapes

from objlens.api.photographs import opened
from objlens.config.datasets import Coco
from objlens.config.downloads import Remote
from objlens.config.errors import InputError
from objlens.config.masks import OwnMasks, VocSegmentation
from objlens.config.scores import Quick
from objlens.datasets.imageset import ImageSet
from objlens.datasets.masks.sources import annotated, own_entry, possible_scores
from objlens.datasets.sample import sample
from objlens.engine.job.__main__ import make
from objlens.tasks.shared import datasets, official
from objlens.tasks.shared.steps.download import obtain

OBJECTS = np.array([[0, 1, 255, 2], [0, 1, 0, 0], [0, 0, 0, 0]], np.uint8)
CLASSES = np.array([[0, 15, 255, 15], [0, 15, 0, 0], [0, 0, 0, 0]], np.uint8)
BOXES = [[10, 0, 20, 20], [30, 0, 40, 10]]


def save(path, labels, palette=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(labels)
    if palette:
        image.putpalette(np.random.default_rng(0).bytes(768))
    image.save(path)


def stored(settings):
    """As a step gets it."""
    planned = datasets.images(layouts.study(data=settings), "data")
    for artifact in [*planned["images"].inputs, planned["images"]]:
        make(artifact)
    found = annotated(settings, planned["root"].value, planned["images"].path)
    assert found.scores == possible_scores(settings)
    return found, ImageSet(planned["images"].path)


def test_vocs_unlabelled_outlines_follow_each_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    year = Path("VOCdevkit/VOC2012")
    layouts.photo(year / "JPEGImages/a.jpg")
    save(year / "SegmentationObject/a.png", OBJECTS, palette=True)
    save(year / "SegmentationClass/a.png", CLASSES, palette=True)
    (year / "ImageSets/Segmentation").mkdir(parents=True)
    (year / "ImageSets/Segmentation/val.txt").write_text("a\r\n\r\n")
    found, images = stored(VocSegmentation(path="VOCdevkit"))
    assert found.segments == 6 and images.boxes(0).tolist() == BOXES
    spot, dinosaur = (found.read("JPEGImages/a.jpg", each).masks for each in ("spot", "dinosaur"))
    assert spot.objects[0, ::10].tolist() == [0, 1, 0, 2] and spot.vague[0, ::10].tolist() == [
        0,
        0,
        1,
        0,
    ]
    assert dinosaur.objects[0, ::10].tolist() == [0, 1, -1, 2]
    assert dinosaur.classes[0, ::10].tolist() == [0, 15, -1, 15]
    with pytest.raises(InputError, match=r"no split 'vall'\. Did you mean 'val'"):
        stored(VocSegmentation(path="VOCdevkit", split="vall"))
    assert datasets.release_key("", VocSegmentation()) in official.RELEASES


@pytest.mark.parametrize(
    ("labels", "boxes"),
    [
        (OBJECTS, BOXES),
        (np.where(OBJECTS == 255, 0, OBJECTS.astype(np.uint16) * 1000), BOXES),
        (np.where(OBJECTS == 255, 0, OBJECTS)[..., None] * np.uint8([0, 9, 100]), BOXES),
        (np.uint8([0, 128, 255])[OBJECTS % 255], BOXES),
        (np.uint8(255) * (OBJECTS == 1), BOXES[:1]),
    ],
)
def test_a_folder_of_label_images_is_read_in_any_form(labels, boxes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("day/a.png", "unlabelled.jpg"):
        layouts.photo(Path("mine/Images", name))
    save(Path("mine/Masks/a.png"), labels)
    assert own_entry(Path("mine")) == {"kind": "own_masks", "path": "mine/Masks"}
    found, images = stored(OwnMasks(path="mine/Masks"))
    assert found.names == images.names() == ["day/a.png"] and images.boxes(0).tolist() == boxes
    example = found.example("day/a.png", 8, Quick())
    np.testing.assert_allclose(example.boxes[0], np.array([5, 0, 15, 20]) / 30)
    assert example.masks.objects[0, [0, 80, 319]].tolist() == [0, 1, 2 if boxes[1:] else 0]


def test_labels_that_do_not_fit_their_images_are_refused(tmp_path):
    layouts.photo(tmp_path / "a.jpg")
    save(tmp_path / "masks/a.png", OBJECTS.T)
    with pytest.raises(InputError, match=r"3 by 4 pixels.*lies on its side"):
        opened(tmp_path, None).example("a.jpg", 8, Quick())
    save(tmp_path / "masks/b.png", OBJECTS)
    with pytest.raises(InputError, match=r"1 of the 2 PNGs .* such as b\.png"):
        opened(tmp_path, None)


def test_a_sample_downloads_only_its_images_and_is_the_same_from_a_whole_copy(server, monkeypatch):  # noqa: F811
    file = shapes.photographs(Path("whole"), 6, "annotations/instances_val2017.json", "val2017")
    notes = {"annotations/instances_val2017.json": file.read_bytes(), "annotations/big.json": b"{}"}
    server.files = contents(Path("whole/val2017")) | {"notes.zip": packed(".zip", notes)}
    [real] = official.RELEASES["coco val2017, 500 images"].downloads
    local = dataclasses.replace(
        real, remotes=(Remote(f"{server.url}/notes.zip"),), images=server.url, count=3
    )
    release = official.Official(real.target, (local,))
    monkeypatch.setitem(official.RELEASES, "coco val2017, 3 images", release)

    chosen = sample([each["file_name"] for each in json.loads(file.read_text())["images"]], 3)
    whole, server.files[chosen[0]] = server.files[chosen[0]], server.files[chosen[0]][:200]
    with pytest.raises(InputError, match="is not the image that COCO annotates"):
        obtain(local, official.DOWNLOADS)
    server.files[chosen[0]] = whole
    found, images = stored(Coco(split="val2017", sample=3))
    assert len(server.asked) == 1 + 3 + 1
    names = [f"val2017/{name}" for name in chosen]
    assert {*contents(official.DOWNLOADS / "coco500")} == {
        *names,
        "annotations/instances_val2017.json",
    }
    assert found.sample(None) == names and images.names() == sorted(names)
    assert stored(Coco(split="val2017", sample=3, path="whole"))[0].sample(None) == names
    assert opened(file, None).sample(3) == opened("whole", None).sample(3) == names


def test_the_sample_is_pinned():
    assert sample((f"{number:012}.jpg" for number in range(1000)), 2) == [
        "000000000812.jpg",
        "000000000045.jpg",
    ]
