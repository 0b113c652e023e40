"""Segments: the cut on planted attention, and the command, function and slots on a tiny ViT."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from backbones.tiny import tiny_module
from discovery.planted import attending_within, blobs, scene, tiny_vit
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from sklearn.metrics import adjusted_rand_score
from torch.testing import assert_close

import objlens
from objlens.cli.main import main
from objlens.config.models import SegmentSlots
from objlens.config.threads import ahead
from objlens.discovery.attention import overlaps, received_shares
from objlens.discovery.edges import follow_edges
from objlens.discovery.method import Grid
from objlens.discovery.segments import at_size, segment_shares
from objlens.representations.segment_slots import PooledSegments


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    tiny_module("hf-dinov2").save_pretrained(folder)
    return str(folder)


@pytest.fixture
def segment(weights, tmp_path, monkeypatch, capsys):
    """Runs the command in `tmp_path`, and gives its exit status and standard error."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("studies: {}")
    (tmp_path / "in").mkdir()

    def run(*arguments, out="out"):
        usual = ["--backbone", weights, "--size", "96", "--segments", "4", "--out", out]
        monkeypatch.setattr(sys, "argv", ["objlens", "segment", *usual, *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().err

    return run


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("count", [4, None])
def test_planted_regions_are_the_segments(count):
    labels = scene()
    seen = {"attention": attending_within(labels), "tokens": torch.eye(4)[labels.flatten()]}
    shares = segment_shares(seen | {"blank": False}, Grid(*labels.shape), count)
    other = seen["attention"].roll((3, 3), (0, 1))
    mixed = {"attention": other, "halves": torch.stack([other, seen["attention"]]), "blank": False}
    later = segment_shares(mixed, Grid(*labels.shape), count, later=True)
    assert_close(later, received_shares(shares == shares.amax(0), other))
    assert adjusted_rand_score(labels.flatten(), shares.argmax(0).flatten()) == 1
    assert_close(shares.sum(0), torch.ones(labels.shape))


def test_overlaps_are_bhattacharyya_coefficients():
    attention = torch.rand(6, 6, generator=torch.Generator().manual_seed(0)).softmax(1)
    columns = (attention / attention.sum(0)).T
    rows, seen = ((each[1] * each[4]).sqrt().sum() for each in (attention, columns))
    assert_close(overlaps(attention)[1, 4], (rows + seen) / 2)


def test_a_rim_that_the_object_ignores_goes_back_to_the_background():
    core, region = torch.zeros(2, 12, 16, dtype=torch.bool)
    core[4:8, 5:10], region[3:9, 4:11] = True, True
    looks_at_core = region.flatten()[:, None] == core.flatten()
    shares = received_shares(torch.stack([~region, region]), (6.0 * looks_at_core).softmax(1))
    assert torch.equal(shares.argmax(0).bool(), core)


def test_masks_leave_the_patch_grid_for_the_images_edge():
    y, x = torch.meshgrid(torch.arange(112), torch.arange(112), indexing="ij")
    disc = (y - 50) ** 2 + (x - 61) ** 2 < 30**2
    patches = (disc.float().view(8, 14, 8, 14).mean((1, 3)) > 0.5).float()

    def wrong(pixels):
        shares = follow_edges(torch.stack([1 - patches, patches]), pixels.expand(3, -1, -1))
        assert_close(shares.sum(0), torch.ones(112, 112))
        return (shares.argmax(0) != disc).sum()

    assert wrong(disc.float()) < wrong(torch.zeros(112, 112)) / 5


def test_labels_are_resized_without_new_ones_and_numbered_by_area():
    labels = np.array([[9, 9, 9, 2, 5, 5]], np.uint8)
    assert at_size(labels, (12, 2)).tolist() == [[0] * 6 + [2] * 2 + [1] * 4] * 2


def test_each_pixel_of_the_upright_image_gets_a_label(segment, weights, tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    (tmp_path / "in/deep").mkdir()
    blobs(0).save(tmp_path / "in/plain.v2.bmp")
    blobs(0).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "in/deep/x.png", exif=turned)
    blobs(0, (1, 1)).save(tmp_path / "in/dot.png")
    blobs(0, (2500, 30)).save(tmp_path / "in/strip.png")
    status, errors = segment("in")
    assert status == 0 and "1 of 4 images were degenerate" in errors
    plain, other, dot, strip = (
        np.array(Image.open(tmp_path / f"out/{name}.png"))
        for name in ("plain.v2", "deep/x", "dot", "strip")
    )
    assert plain.shape == (60, 90) and 0 < plain.max() < 4 and np.array_equal(plain, other)
    assert dot.tolist() == [[0]] and strip.shape == (30, 2500)
    assert len(files(tmp_path / "out/overlays")) == 4
    (labels,) = objlens.segment(np.array(blobs(0)), segments=4, backbone=weights, size=96)
    assert np.array_equal(labels, plain)


def test_a_crop_is_the_centre_square(segment, tmp_path):
    blobs(0).save(tmp_path / "in/wide.png")
    blobs(0).crop((15, 0, 75, 60)).save(tmp_path / "in/square.png")
    assert segment("in", "--crop") == (0, "")
    wide, square = (np.array(Image.open(tmp_path / f"out/{n}.png")) for n in ("wide", "square"))
    assert wide.shape == (60, 60) and wide.any() and np.array_equal(wide, square)


def test_label_maps_may_lie_among_the_photographs(segment, tmp_path):
    blobs(0).save(tmp_path / "in/x.jpg")
    assert segment("in", out="in") == (0, "")
    first = files(tmp_path / "in")
    assert segment("in", out="in") == (0, "")
    assert files(tmp_path / "in") == first and len(first) == 3


@pytest.mark.workflow
def test_no_file_of_the_users_is_replaced(segment, tmp_path):
    def refusal(out):
        before = files(tmp_path)
        status, errors = segment("in", out=out)
        assert status == 1 and errors.count("\n") == 1 and files(tmp_path) == before
        return errors

    blobs(0).save(tmp_path / "in/x.png")
    assert "both an input and an output" in refusal("in")
    (tmp_path / "truth").mkdir()
    blobs(1).convert("L").save(tmp_path / "truth/x.png")
    assert "truth/x.png would be replaced" in refusal("truth")

    assert segment("in")[0] == 0
    corrected, text = Image.open(tmp_path / "out/x.png"), PngInfo()
    text.add_text(*next(iter(corrected.text.items())))
    corrected.putpixel((0, 0), 9)
    corrected.save(tmp_path / "out/x.png", pnginfo=text)
    assert "has been changed" in refusal("out")

    blobs(0).save(tmp_path / "in/X.jpg")
    assert "would share the label map" in refusal("new")


@pytest.mark.parametrize("flags", [("--segments", "0"), ("--segments", "65"), ("--size", "5000")])
def test_a_number_out_of_range_gives_one_message(segment, flags):
    status, errors = segment("in", *flags)
    assert status == 1 and "Give a whole number from" in errors and errors.count("\n") == 1


def test_slots_pool_their_own_segments_whatever_the_batch():
    vit = tiny_vit()
    settings = SegmentSlots(kind="segment_slots", backbone="", image_size=64, slots=5)
    model = PooledSegments(vit, settings)
    pixels = model.prepare([blobs(0), Image.new("RGB", (9, 9)), blobs(1)])
    together, alone = model.encode(pixels), model.encode(pixels[2:])
    assert together.tokens.shape == (3, 5, vit.width) and together.tokens[0].any(1).all()
    assert_close(together.masks.sum(1), torch.ones(3, 64, 64))
    assert_close(together.tokens[2:], alone.tokens)
    # An image of one colour is one segment, and its other slots are empty.
    assert_close(together.tokens[1, 0], vit.tokens(pixels[1:2])[0].mean(0))
    assert not together.tokens[1, 1:].any()


def test_an_earlier_runs_pictures_are_not_taken_for_photographs_elsewhere(segment, tmp_path):
    blobs(0).save(tmp_path / "in/x.jpg")
    assert segment("in", out="in")[0] == segment("in")[0] == 0
    assert sorted(each.name for each in (tmp_path / "out").rglob("*.*")) == ["x.jpg", "x.png"]


def test_a_batch_is_clustered_while_the_next_is_made():
    begun = [threading.Event() for _ in range(4)]

    def batches():
        for number in range(3):
            begun[number].set()
            yield number
        begun[3].set()

    def finish(number):
        return number, begun[number + 1].wait(timeout=20)

    finished = ahead(ThreadPoolExecutor(1), finish, batches(), 1)
    assert list(finished) == [(0, True), (1, True), (2, True)]
