"""DAVIS's J and F, label propagation, and `tracking` on videos of moving rectangles."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import transformers
from PIL import Image
from scipy.ndimage import binary_dilation, gaussian_filter
from torch.nn.functional import normalize
from typer.testing import CliRunner

import objlens
from objlens.backbones.libraries import borrowed
from objlens.backbones.maps import TokenMaps
from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.metrics.tracking import contour_accuracy, region_similarity
from objlens.scores.propagation import Propagation, winners
from objlens.scores.tracking import frame_size

COLOURS = np.array([(90, 90, 90), (230, 30, 30), (30, 230, 30), (30, 30, 230)], np.uint8)


def test_j_and_f_of_a_worked_example():
    """Two squares of 10, one 3 further right. The diagonal is 100, so outlines match within 1.

    An outline is a ring of 40 pixels, 11 a side. In its top and bottom rows, 8 lie on the other
    ring and 1 is beside it. Of the side that crosses the other square, 2 more are beside it.
    """
    true, found = np.zeros((2, 60, 80), bool)
    true[20:30, 20:30] = found[20:30, 23:33] = True
    assert region_similarity(true, found) == 70 / 130
    assert contour_accuracy(true, found) == pytest.approx((2 * 9 + 2) / 40)
    nothing = np.zeros_like(true)
    for score in (region_similarity, contour_accuracy):
        assert [score(*pair) for pair in [(nothing,) * 2, (true,) * 2]] == [1, 1]
        assert [score(*pair) for pair in [(true, nothing), (nothing, true)]] == [0, 0]


def test_f_equals_a_dilation_of_the_outlines():
    def outline(mask):
        rows, columns = mask.shape
        blocks = (mask[y : y + 2, x : x + 2] for y in range(rows) for x in range(columns))
        return np.reshape([block.any() != block.all() for block in blocks], mask.shape)

    noise = np.random.default_rng(0).normal(size=(2, 40, 260))
    true, found = gaussian_filter(noise, (0, 5, 5)) > 0
    y, x = np.mgrid[-3:4, -3:4]
    disc, (a, b) = y**2 + x**2 <= 9, (outline(true), outline(found))
    recall, precision = binary_dilation(b, disc)[a].mean(), binary_dilation(a, disc)[b].mean()
    assert contour_accuracy(true, found) == pytest.approx(2 / (1 / recall + 1 / precision))


@pytest.mark.parametrize(
    ("rows", "columns", "ties"), [(15, 31, False), (14, 3, True), (2, 2, False)]
)
def test_windows_give_what_all_cosines_give(rows, columns, ties):
    random = torch.Generator().manual_seed(0)
    video = torch.randn(11, 6, rows, columns, generator=random)
    if ties:
        video = (video == video.amax(1, keepdim=True)).float()
    masks = [torch.rand(rows * columns, 3, generator=random)]
    places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
    window = (places[:, None] - places).abs().amax(-1) <= 12
    tokens = normalize(video.flatten(2).mT, dim=-1)
    ours = Propagation(video[0], masks[0].view(rows, columns, 3))
    for now in range(1, len(video)):
        known = [0, *range(max(now - 7, 1), now)]
        weights = torch.cat([(tokens[now] @ tokens[at].T / 0.1).exp() * window for at in known], 1)
        weights *= weights >= weights.sort(1, descending=True).values[:, :5][:, -1:]
        masks += [weights / weights.sum(1, keepdim=True) @ torch.cat([masks[at] for at in known])]
        torch.testing.assert_close(ours.step(video[now]).flatten(0, 1), masks[-1])


def test_each_mask_is_stretched_before_the_best_wins():
    faint = torch.tensor([[[1, 0, 0], [0.9, 0.1, 0]]])
    assert winners(faint, (1, 2)).tolist() == [[0, 1]]


def test_frames_are_resized_as_by_dino():
    sizes = [frame_size(*each) for each in [(480, 854), (1920, 1080), (480, 910), (100, 100)]]
    assert sizes == [(480, 832), (832, 480), (480, 896), (480, 448)]


def test_a_vit_for_one_size_takes_a_frame_and_is_left_as_it_was():
    options = {"depth": 2, "embed_dim": 12, "num_heads": 2, "img_size": 28}
    fixed = timm.create_model("vit_small_patch14_dinov2", **options)
    free = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True, **options)
    free.load_state_dict(fixed.state_dict())
    pixels = torch.randn(2, 3, 45, 75)
    with borrowed(fixed):
        expected = free.forward_intermediates(pixels[..., :42, :70], norm=True)[1][-1]
        torch.testing.assert_close(TokenMaps(fixed)(pixels)[1], expected)
        with pytest.raises(AssertionError, match="doesn't match"):
            fixed(pixels)


@pytest.mark.parametrize("kind", ["Dinov2", "ViT", "ViTMAE", "SiglipVision", "CLIPVision"])
def test_a_frames_tokens_lie_where_its_pixels_do(kind):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = getattr(transformers, f"{kind}Config")(
        image_size=32, patch_size=8, num_hidden_layers=2, **sizes
    )
    torch.manual_seed(0)
    module, pixels = getattr(transformers, f"{kind}Model")(config), torch.zeros(2, 3, 27, 44)
    pixels[1, :, 8:16, 24:32] = 1
    with borrowed(module):
        plain, marked = TokenMaps(module)(pixels)[1]
    change = (marked - plain).norm(dim=0)
    assert (change.shape, divmod(int(change.argmax()), 5)) == ((3, 5), (1, 3))


def videos(folder, frames=5):
    """In `one`, an object stands still. In `three`, each moves by half its width a frame."""
    for name, objects, speed in (("one", 1, 0), ("three", 3, 8)):
        for number in range(frames):
            labels = np.zeros((120, 128), np.uint8)
            for at in range(objects):
                left = 8 + speed * number
                labels[8 + 40 * at : 32 + 40 * at, left : left + 16] = at + 1
            for part, picture in (("JPEGImages", COLOURS[labels]), ("Annotations", labels)):
                (folder / part / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture).save(folder / part / name / f"{number}.png")
    return folder


def colours():
    return torch.nn.Sequential(torch.nn.AvgPool2d(32), torch.nn.Identity())


def test_the_first_mask_kept_still_is_averaged_over_objects(tmp_path):
    """A moving object has an IoU of 1/3 in the first of three scored frames, and then of 0."""
    scores = objlens.evaluate("tiles", videos(tmp_path), per_image=True)
    by_video = {row["image"]: row["value"] for row in scores["per_image"] if row["metric"] == "j"}
    assert by_video == pytest.approx({"one": 100, "three": 100 / 9})
    assert scores["j"] == pytest.approx((100 + 3 * 100 / 9) / 4)
    assert scores["j_and_f"] == pytest.approx((scores["j"] + scores["f"]) / 2)


def test_several_objects_are_followed_and_told_apart(tmp_path):
    data = videos(tmp_path)
    assert objlens.evaluate(colours(), data)["j"] > 90
    for file in data.glob("Annotations/three/[1-4].png"):
        Image.fromarray(np.uint8([0, 2, 1, 3])[np.array(Image.open(file))]).save(file)
    assert objlens.evaluate(colours(), data)["j"] == pytest.approx(50, abs=5)


def test_a_mask_of_another_size_or_without_objects_is_refused(tmp_path):
    data = videos(tmp_path)
    Image.new("L", (8, 8)).save(data / "Annotations/one/2.png")
    with pytest.raises(InputError, match=r"2\.png and .* differ in size"):
        objlens.evaluate("tiles", data)
    for number in (0, 2):
        Image.new("L", (128, 120)).save(data / f"Annotations/one/{number}.png")
    with pytest.raises(InputError, match="marks 0 objects"):
        objlens.evaluate("tiles", data)


@pytest.mark.workflow
def test_compare_tracks_by_layer_and_by_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in sorted(videos(Path("clips"), frames=3).glob("JPEGImages/*/*")):
        noise = np.random.default_rng(int(file.stem)).integers(200, size=(120, 128, 3))
        Image.fromarray(np.uint8(np.array(Image.open(file)) // 5 + noise)).save(file)
    for epoch in (2, 10):
        torch.manual_seed(epoch)
        module = timm.create_model("test_vit")
        torch.save(module.state_dict(), f"epoch{epoch}.pth")
    command = ["compare", "epoch*.pth", "--data=clips", "--layers=0"]
    assert "(first mask)" in CliRunner().invoke(app, command, catch_exceptions=False).stdout
    live = objlens.evaluate(module, "clips", layers=0)
    layers, run = (pd.read_csv(f"results/compare/by_{x}.csv") for x in ("layer", "checkpoint"))
    assert [*layers["J&F"]] == pytest.approx([live["j_and_f/layer0"], live["j_and_f"]], abs=0.05)
    assert run["J&F"][1] == layers["J&F"][1] != run["J&F"][0]
    assert layers["J&F"].is_unique
    assert "such as 30 by 32 tokens" in Path("results/compare/scorecard_paper.json").read_text()
    refused = CliRunner().invoke(app, [*command, "--sizes=224,448", "--skip-unreadable"])
    assert "tracking takes frames at one size" in str(refused.exception) + refused.output
