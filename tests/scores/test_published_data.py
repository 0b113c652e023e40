"""The published data sets of the dense scores, in their official layouts at toy size."""

import io
import shutil
import tarfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from objlens.api.photographs import opened
from objlens.config.datasets import Dataset
from objlens.config.errors import InputError
from objlens.config.masks import Ade20k, Davis, VocSegmentation
from objlens.config.validate import build
from objlens.datasets.imageset import ImageSet
from objlens.datasets.masks.sources import annotated, own_entry
from objlens.datasets.photographs import ade20k, davis, voc_segmentation
from objlens.datasets.unpack import unpack
from objlens.tasks.shared import official
from objlens.tasks.shared.datasets import release_key


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        Image.fromarray(np.asarray(content, np.uint8)).save(path)


def halves(left, right):
    return np.tile(np.repeat([left, right], 4), (6, 1))


@pytest.fixture
def voc(tmp_path):
    """As the downloads lie: VOC labels a to c, and SBD labels b to d otherwise."""
    year, sbd = tmp_path / "VOCdevkit/VOC2012", tmp_path / "benchmark_RELEASE/dataset/cls"
    sbd.mkdir(parents=True)
    for stem in "abcd":
        save(year / f"JPEGImages/{stem}.jpg", halves(0, 2 * ord(stem)))
    for stem in "abc":
        save(year / f"SegmentationClass/{stem}.png", halves(255, 7))
        save(year / f"SegmentationObject/{stem}.png", halves(255, 1))
    for stem in "bcd":
        savemat(sbd / f"{stem}.mat", {"GTcls": {"Segmentation": halves(0, 9).astype(np.uint8)}})
    save(year / "ImageSets/Segmentation/train.txt", "a\r\nb\r\n\r\n")
    save(year / "ImageSets/Segmentation/val.txt", "c\n")
    save(tmp_path / "hummingbird/trainaug_64_42.txt", "d\n")
    return year


def test_a_voc_folder_gives_the_training_split_and_the_test(voc):
    for given in (voc, voc.parent, voc.parent.parent):
        settings = build(Dataset, own_entry(given))
        found = annotated(settings, voc_segmentation.locate(settings, given))
        assert found.names == ["JPEGImages/c.jpg"]
        assert found.training.names == ["JPEGImages/a.jpg", "JPEGImages/b.jpg"]
    masks = found.training.read("JPEGImages/a.jpg", "spot").masks
    assert (masks.classes == halves(0, 7)).all()
    assert (masks.vague == halves(1, 0)).all()


def test_sbd_adds_masks_but_no_validation_image(voc):
    training = annotated(VocSegmentation(train="trainaug"), voc).training
    classes = {name[-5]: training.read(name, "spot").masks.classes.max() for name in training.names}
    assert classes == {"a": 7, "b": 7, "d": 9}
    part = VocSegmentation(train="trainaug_64_42")
    assert annotated(part, voc).training.names == ["JPEGImages/d.jpg"]
    assert part.benchmark == "voc 1/64"


def test_faults_of_a_training_split_are_named(voc):
    with pytest.raises(InputError, match="open-hummingbird-eval"):
        annotated(VocSegmentation(train="trainaug_8_42"), voc)
    save(voc / "ImageSets/Segmentation/trainval.txt", "a\nc\n")
    with pytest.raises(InputError, match="both for training and for the test"):
        annotated(VocSegmentation(train="trainval"), voc)
    shutil.rmtree(voc.parents[1] / "benchmark_RELEASE")
    with pytest.raises(InputError, match="SBD"):
        annotated(VocSegmentation(train="trainaug"), voc)


def test_a_test_image_with_a_copy_in_the_training_split_is_refused(voc):
    shutil.copy(voc / "JPEGImages/c.jpg", voc / "JPEGImages/b.jpg")
    with pytest.raises(InputError, match=r"c\.jpg has in JPEGImages/b\.jpg"):
        annotated(VocSegmentation(train="train"), voc)


def test_an_unreadable_training_image_can_be_left_out(voc, tmp_path):
    save(voc / "JPEGImages/a.jpg", "broken")
    with pytest.raises(InputError, match=r"a\.jpg"):
        voc_segmentation.write(VocSegmentation(train="train"), voc, tmp_path / "images.h5")
    settings = VocSegmentation(train="train", skip_unreadable=True)
    voc_segmentation.write(settings, voc, tmp_path / "images.h5")
    assert annotated(settings, voc, tmp_path / "images.h5").training.names == ["JPEGImages/b.jpg"]


def test_a_training_split_is_checked_if_it_will_be_read(voc, capsys):
    save(voc / "JPEGImages/a.jpg", "broken")
    assert opened(voc, None).names == ["JPEGImages/c.jpg"]
    with pytest.raises(InputError, match="skip_unreadable=True"):
        opened(voc, None, training=True)
    found = opened(voc, None, skip_unreadable=True, training=True)
    assert found.training.names == ["JPEGImages/b.jpg"]
    assert "1 image, 1 object, 0 crowds. Left out: unreadable" in capsys.readouterr().err
    save(voc / "SegmentationClass/b.png", [[7]])
    with pytest.raises(InputError, match="differ in size"):
        voc_segmentation.write(VocSegmentation(train="train", skip_unreadable=True), voc, voc / "o")


def test_ade20k_ignores_class_zero(tmp_path, capsys):
    folder = tmp_path / "ADEChallengeData2016"
    for split, stem in (("training", "a"), ("training", "b"), ("validation", "c")):
        save(folder / f"images/{split}/{stem}.jpg", halves(0, 2 * ord(stem)))
        save(folder / f"annotations/{split}/{stem}.png", halves(0, 150))
    save(tmp_path / "hummingbird/training_128_42.txt", "b")
    assert own_entry(tmp_path)["kind"] == "ade20k"
    found = annotated(Ade20k(), folder)
    assert (len(found.names), len(found.training.names)) == (1, 2)
    masks = found.read("images/validation/c.jpg", "spot").masks
    assert (masks.classes == halves(0, 150)).all()
    assert (masks.vague == halves(1, 0)).all()
    part = annotated(Ade20k(train="training_128_42"), folder)
    assert part.training.names == ["images/training/b.jpg"]
    ade20k.write(Ade20k(), tmp_path, tmp_path / "images.h5")
    assert ImageSet(tmp_path / "images.h5").names() == found.names
    assert "training: 2 images, 2 objects, 0 crowds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("lists", "line", "first", "objects"),
    [
        ("2017", "bear", [0, 1, 2, 255], [1, 2]),
        ("480p", "/JPEGImages/480p/bear/8.jpg /Annotations/480p/bear/8.png ", [0, 255], [255]),
    ],
)
def test_both_years_of_davis(tmp_path, lists, line, first, objects, capsys):
    folder = tmp_path / "DAVIS"
    for video in ("bear", "unlisted"):
        for number in range(8, 12):
            save(folder / f"JPEGImages/480p/{video}/{number}.jpg", [first])
            save(folder / f"Annotations/480p/{video}/{number}.png", [first])
    save(folder / f"ImageSets/{lists}/val.txt", f"{line}\n{line}\n")
    assert own_entry(tmp_path)["kind"] == "davis"
    found = annotated(Davis(), folder)
    video = found.video(*found.names)
    assert [file.stem for file in video.frames] == ["8", "9", "10", "11"]
    assert (video.objects, list(video.masks)) == (objects, [0, 1, 2])
    davis.write(Davis(), tmp_path, tmp_path / "images.h5")
    assert ImageSet(tmp_path / "images.h5").names() == ["JPEGImages/480p/bear/8.jpg"]
    assert f"1 video, 4 frames, {len(objects)} object" in capsys.readouterr().err
    save(folder / "Annotations/480p/bear/10.png", [[1]])
    with pytest.raises(InputError, match="differ in size"):
        opened(folder, None)
    (folder / "Annotations/480p/bear/8.png").unlink()
    with pytest.raises(InputError, match=r"needs 8\.png"):
        annotated(Davis(), folder)


def test_the_downloads_fill_the_folders_that_the_readers_search():
    def targets(settings):
        return {each.target for each in official.RELEASES[release_key("", settings)].downloads}

    assert targets(VocSegmentation(train="trainaug_64_42")) == {
        "voc/VOCdevkit/VOC2012",
        "voc/benchmark_RELEASE",
        "voc/hummingbird/trainaug_64_42.txt",
    }
    assert targets(VocSegmentation(train="train")) == {"voc/VOCdevkit/VOC2012"}
    assert targets(Ade20k(train="training_128_42")) == {
        "ade20k/ADEChallengeData2016",
        "ade20k/hummingbird/training_128_42.txt",
    }
    assert targets(Davis()) == {"davis/DAVIS"}


def test_a_tgz_archive_unpacks(tmp_path):
    with tarfile.open(tmp_path / "benchmark.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("benchmark_RELEASE/README"), io.BytesIO())
    unpack(tmp_path / "benchmark.tgz", tmp_path / "out")
    assert (tmp_path / "out/benchmark_RELEASE/README").is_file()
