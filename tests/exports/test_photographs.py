"""Photographs from telephones, damaged ones, and namesakes of missing ones."""

import json
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from own.samples import coco_file, csv_text, photographs, question_rows, scenes_file
from photographs import layouts
from PIL import Image

from objlens.config.datasets import Coco, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.config.own_data import OwnBoxes, OwnQuestions, OwnScenes
from objlens.datasets import names
from objlens.datasets.images import find_images, read_image, readable
from objlens.datasets.imageset import ImageSet
from objlens.datasets.own import own_images, own_questions
from objlens.datasets.photographs import vqa_v2
from objlens.datasets.photographs.boxes import pair
from objlens.datasets.questionset import QuestionSet
from objlens.tasks.shared.steps import images as images_step

SOURCE = Path("labels")


def picture():
    blobs = np.random.default_rng(0).integers(256, size=(3, 4, 3), dtype=np.uint8)
    return Image.fromarray(blobs).resize((128, 96), Image.Resampling.BICUBIC)


def save(image, path, orientation=1):
    exif = Image.Exif()
    exif[0x0112] = orientation
    if path.suffix == ".HEIC":  # without telling Pillow of the format, which objlens must do
        pillow_heif.from_pillow(image).save(path, quality=95, exif=exif.tobytes())
    else:
        image.save(path, quality=95, exif=exif)


@pytest.mark.parametrize("name", ["IMG_0001.HEIC", "IMG_0001.avif"])
@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_a_telephones_photograph_is_the_same_picture_as_its_jpeg(name, orientation):
    save(picture(), Path(name), orientation)
    save(picture(), Path("twin.jpg"), orientation)
    found, twin = (np.asarray(read_image(path), float) for path in find_images([Path()]).values())
    assert found.shape == twin.shape == ((96, 128, 3) if orientation == 1 else (128, 96, 3))
    assert np.abs(found - twin).mean() < 3


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".HEIC", ".avif", ".ppm"])
def test_the_check_fails_just_where_reading_does(suffix):
    save(picture(), whole := Path(f"whole{suffix}"))
    data, files, expected = whole.read_bytes(), {"whole": whole, "gone": Path("gone.jpg")}, set()
    for share in (0, 0.02, 0.3, 0.6, 0.9):
        files[f"{share}"] = Path(f"{share}{suffix}")
        files[f"{share}"].write_bytes(data[: int(share * len(data))])
    for name, path in files.items():
        try:
            read_image(path)
        except InputError:
            expected.add(name)
    assert readable(files, skip=True)[1].keys() == expected == files.keys() - {"whole"}


def cut(*paths):
    for path in paths:
        data = Path(path).read_bytes()
        Path(path).write_bytes(data[: len(data) // 2])


def data_set(kind, **skip):
    """Its settings, the folder, two images to damage, and how many it has."""
    if kind == "voc":
        root = layouts.voc(Path(), dict.fromkeys("abc", ((1, 1, 9, 9),)))
        return Voc(year=2007, **skip), root, ["JPEGImages/a.jpg", "JPEGImages/c.jpg"], 3
    if kind == "coco":
        content = json.loads((path := layouts.coco(Path("coco"))).read_text())
        content["annotations"][2]["iscrowd"] = 0
        path.write_text(json.dumps(content))
        bad = ["train2014/1.jpg", "train2014/4.jpg"]
        return Coco(split="train2014", **skip), Path("coco"), bad, 3
    if kind == "vqa_v2":
        root = layouts.vqa(Path("vqa"), [(1, "yes/no", "yes"), (2, "number", "2")])
        bad = [f"{split}/COCO_{split}_000000000001.jpg" for split in ("train2014", "val2014")]
        return VqaV2(**skip), root, bad, 4
    listed = photographs(12)
    coco_file(listed)
    scenes_file(listed)
    Path("q.csv").write_text(csv_text(question_rows(12)))
    own = {"boxes.json": OwnBoxes, "scenes.json": OwnScenes, "q.csv": OwnQuestions}[kind]
    return own(path=kind, **skip), Path(), ["photos/p1.png", "photos/p7.png"], 12


KINDS = ["voc", "coco", "vqa_v2", "boxes.json", "scenes.json", "q.csv"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_damaged_photograph_is_named_before_any_model_runs(kind):
    entry, root, bad, count = data_set(kind)
    cut(*(root / name for name in bad))
    with pytest.raises(InputError, match=f"2 of {count} photographs.*skip_unreadable") as error:
        images_step.run(Path("out.h5"), entry, root)
    assert all(name in str(error.value) for name in bad)


def test_a_set_that_was_stored_unchecked_names_them_all_when_it_meets_one():
    entry, root, bad, _ = data_set("voc")
    images_step.run(Path("out.h5"), entry, root)
    cut(*(root / name for name in bad))
    with pytest.raises(InputError, match=r"(?s)2 of 3 photographs.*a\.jpg.*c\.jpg"):
        ImageSet(Path("out.h5"), root).image(0)


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_photographs_may_be_skipped_with_their_labels(kind):
    entry, root, bad, count = data_set(kind, skip_unreadable=True)
    cut(*(root / name for name in bad))
    (remark,) = images_step.run(Path("out.h5"), entry, root)
    assert remark == f"photographs left out as unreadable (2): {', '.join(bad)}."
    stored = ImageSet(Path("out.h5"), root)
    assert stored.skipped() == bad and not {*bad} & {*stored.names()}
    assert len([stored.image(row) for rows in stored.splits.values() for row in rows]) == count - 2
    if kind == "q.csv":
        own_questions.write_questions(entry, stored, Path("asked.h5"))
        assert len(QuestionSet(Path("asked.h5"))) == 5 * (count - 2)
    if kind == "vqa_v2":
        vqa_v2.write_questions(root, stored, Path("asked.h5"))
        asked = QuestionSet(Path("asked.h5"))
        assert [stored.name(row)[-5:] for row in asked.image] == ["2.jpg"] * 2
        assert stored.splits == {"train": range(1), "test": range(1, 2)}


@pytest.mark.parametrize(
    "spell",
    [str, str.upper, lambda name: name.removesuffix(".png"), lambda name: f"{Path.cwd()}/{name}"],
)
def test_a_missing_photograph_is_not_replaced_by_its_overlay(spell):
    listed = photographs(folder=Path("found/overlays"))
    photographs(folder=Path())
    Path("p4.png").unlink()
    with pytest.raises(InputError, match=r"(?i)p4(\.png)?' matches only 'found/|1 of 10 images"):
        own_images.find(map(spell, listed), Path(), SOURCE)


def test_nor_is_a_missing_row_of_features_or_a_missing_box():
    with pytest.raises(InputError, match=r"'p2\.jpg' matches only 'masks/p2\.jpg'"):
        names.match_names(["p1.jpg", "p2.jpg"], ["p1.jpg", "masks/p2.jpg"], SOURCE)
    with pytest.raises(InputError, match=r"'photos/p2\.jpg' matches only 'p2\.jpg'"):
        names.match_names(["photos/p1.jpg", "photos/p2.jpg"], ["photos/p1.jpg", "p2.jpg"], SOURCE)
    boxes = dict.fromkeys(["p1.jpg", "overlays/p2.jpg"], (0, 0, 1, 1))
    with pytest.raises(InputError, match=r"'overlays/p2\.jpg' matches only 'p2\.jpg'"):
        pair(boxes, {"p1.jpg", "p2.jpg"}, SOURCE)


def test_matching_many_files_of_one_name_compares_each_a_few_times(monkeypatch):
    compared, agrees = [], names.Name.agrees
    monkeypatch.setattr(names.Name, "agrees", lambda *two: compared.append(1) or agrees(*two))
    listed = [f"scene{number}/rgb.ppm" for number in range(1000)]
    found = names.match_names(listed, [f"data/{name}" for name in listed], SOURCE)
    assert found == {name: f"data/{name}" for name in listed}
    assert len(compared) <= 2 * len(listed)


PATHS = st.lists(st.sampled_from("ab"), min_size=1, max_size=4).map("/".join)


@settings(derandomize=True, database=None, deadline=None)
@given(PATHS, st.sets(PATHS))
def test_the_index_finds_what_comparing_every_name_does(text, known):
    index, name = names.Endings(map(names.Name.of, known)), names.Name.of(text)
    found = sorted(each.text for each in (*index.same(name), *index.loose(name)))
    assert found == sorted(each for each in known if each.endswith(text) or text.endswith(each))
