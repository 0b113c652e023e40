import multiprocessing
import os

import numpy as np
import pytest
from photographs.layouts import photo
from PIL import ExifTags, Image, ImageOps

from objlens.config.errors import InputError
from objlens.datasets import images
from objlens.datasets.images import find_images, read_image
from objlens.datasets.imageset import ImageSet, write_photographs, write_splits
from objlens.store import hdf5

RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)
NOISE = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)


def saved(tmp_path, image, name="image.png", **options):
    image.save(tmp_path / name, **options)
    return tmp_path / name


def tagged(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("1", "png"),
        ("L", "PNG"),
        ("LA", "png"),
        ("P", "gif"),
        ("RGBA", "webp"),
        ("RGB", "bmp"),
        ("CMYK", "jpg"),
        ("CMYK", "tif"),
        ("YCbCr", "jpeg"),
    ],
)
def test_every_mode_keeps_dark_and_light(tmp_path, mode, suffix):
    halves = Image.fromarray(np.repeat([[0] * 16 + [255] * 16], 16, 0).astype(np.uint8))
    image = read_image(saved(tmp_path, halves.convert("RGB").convert(mode), f"a.{suffix}"))
    assert (image.mode, image.size) == ("RGB", (32, 16))
    assert max(image.getpixel((2, 8))) < 8 and min(image.getpixel((29, 8))) > 247


def test_lab_keeps_its_lightness(tmp_path):
    image = read_image(saved(tmp_path, Image.new("LAB", (4, 4), (255, 128, 128)), "a.tif"))
    assert min(image.getpixel((0, 0))) > 247


@pytest.mark.parametrize(
    ("dtype", "white", "suffix"),
    [
        (np.uint16, 65535, "png"),
        (np.uint16, 65535, "pgm"),
        (">u2", 65535, "tif"),
        (np.uint16, 4095, "tif"),
        (np.int32, 2**30, "tif"),
        (np.float32, 1, "tif"),
        (np.float32, 7.5, "tif"),
        (np.float32, 255, "tif"),
    ],
)
def test_deep_images_are_scaled_not_clipped(tmp_path, dtype, white, suffix):
    deep = Image.fromarray((RAMP / 255 * white).astype(dtype))
    assert np.array_equal(np.array(read_image(saved(tmp_path, deep, f"a.{suffix}")))[..., 1], RAMP)


def test_signed_and_missing_floats(tmp_path):
    values = Image.fromarray(np.array([[-3, -1, 7, np.nan, np.inf]], np.float32))
    pixels = np.array(read_image(saved(tmp_path, values, "a.tif")))
    assert pixels[0, :, 0].tolist() == [0, 51, 255, 0, 255]


@pytest.mark.parametrize("value", [np.nan, -2.0, 1e30])
def test_flat_floats(tmp_path, value):
    path = saved(tmp_path, Image.fromarray(np.full((2, 2), value, np.float32)), "a.tif")
    assert not np.array(read_image(path)).any()


def test_what_is_transparent_is_white(tmp_path):
    pixels = np.array([[[255, 0, 0, 0], [0, 0, 255, 255]]], np.uint8)
    palette = Image.fromarray(pixels[..., :3]).quantize(2)
    for path in (
        saved(tmp_path, Image.fromarray(pixels)),
        saved(tmp_path, palette, "b.png", transparency=palette.getpixel((0, 0))),
    ):
        assert np.array(read_image(path)).tolist() == [[[255, 255, 255], [0, 0, 255]]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_pillow(tmp_path, orientation, suffix):
    path = saved(tmp_path, Image.fromarray(NOISE), f"a.{suffix}", exif=tagged(orientation))
    with Image.open(path) as image:
        expected = ImageOps.exif_transpose(image)
    assert read_image(path).size == ((30, 40) if orientation > 4 else (40, 30))
    assert np.array_equal(read_image(path), expected)


def test_a_damaged_tag_is_ignored(tmp_path):
    assert read_image(photo(tmp_path / "a.jpg", exif=b"Exif\0\0garbage")).size == (40, 30)


def test_image_sets_keep_stored_pixels_which_boxes_refer_to(tmp_path):
    photo(tmp_path / "a.jpg", exif=tagged(6))
    write_photographs(tmp_path / "set.h5", ["a.jpg"], {"train": range(1)})
    assert ImageSet(tmp_path / "set.h5", tmp_path).image(0).size == (40, 30)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "gif"])
def test_a_cut_file_is_refused(tmp_path, suffix):
    path = saved(tmp_path, Image.fromarray(NOISE), f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=rf"a\.{suffix} is damaged or cut short"):
        read_image(path)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"<html>", "not an image"), (None, "No such file")]
)
def test_unreadable_files_name_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_the_size_limit_is_met_before_decoding(tmp_path, side):
    assert side * side > images.MAX_PIXELS
    (tmp_path / "a.pgm").write_bytes(f"P5 {side} {side} 255\n".encode())
    with pytest.raises(InputError, match="over 250 megapixels"):
        read_image(tmp_path / "a.pgm")


def test_names_are_paths_below_the_folder(tmp_path):
    names = ["a/1.JPG", "b/1.JPG", "b/c d/été [1].Png"]
    for name in [*names, ".hidden.jpg", "a/._1.jpg", ".cache/2.jpg"]:
        photo(tmp_path / name)
    (tmp_path / "notes.txt").write_text("")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert find_images([tmp_path]) == {name: tmp_path / name for name in names}


def test_several_paths_never_merge_two_images(tmp_path):
    one, two, three = (photo(tmp_path / name) for name in ("a/1.jpg", "b/1.jpg", "c/2.jpg"))
    assert find_images([one.parent, three]) == {"1.jpg": one, "2.jpg": three}
    assert find_images([one.parent, two]) == {"a/1.jpg": one, "b/1.jpg": two}
    assert find_images([one, one.parent, tmp_path / "b/../a"]) == {"1.jpg": one}


def test_nothing_to_find(tmp_path):
    with pytest.raises(InputError, match="holds no image"):
        find_images([tmp_path])
    with pytest.raises(InputError, match="does not exist"):
        find_images([tmp_path / "absent"])


@pytest.mark.workflow
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_loader_workers_read_what_the_parent_reads(tmp_path, start):
    from torch.utils.data import DataLoader

    if start not in multiprocessing.get_all_start_methods():
        pytest.skip(f"{os.name} cannot {start}")
    pixels = np.random.default_rng(0).integers(256, size=(64, 16, 16, 3), dtype=np.uint8)
    with hdf5.create(tmp_path / "set.h5", "images") as file:
        file["names"] = [b"x"] * len(pixels)
        file.create_dataset("pixels", data=pixels, chunks=(1, 16, 16, 3), compression="gzip")
        write_splits(file, {"train": range(len(pixels))})
    stored = ImageSet(tmp_path / "set.h5")

    def batches(**workers):
        loader = DataLoader(range(64), batch_size=None, collate_fn=stored.image, **workers)
        return np.stack(list(loader))

    assert np.array_equal(batches(), pixels)  # This opens the file before any worker starts.
    assert np.array_equal(batches(num_workers=2, multiprocessing_context=start), pixels)
