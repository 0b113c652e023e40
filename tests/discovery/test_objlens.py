"""objlens's own method, from planted attention and from a tiny backbone."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from backbones.tiny import FAMILIES
from discovery.planted import attending_within, blobs, discover, scene, tiny_vit
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.cluster.hierarchy import fcluster
from torch.nn.functional import avg_pool2d, interpolate
from torch.testing import assert_close

from objlens.backbones.patches import live_patches
from objlens.backbones.vit import ViT
from objlens.config.methods import Objlens, Objlens2
from objlens.discovery.attention import attend_together, late_attention, overlaps
from objlens.discovery.candidates import Candidates, attention_cues, candidates
from objlens.discovery.extraction import extract_evidence
from objlens.discovery.method import Grid
from objlens.discovery.objlens import look_closer
from objlens.discovery.outlines import CELLS, paste
from objlens.discovery.ranking import best_objects, crop_frames
from objlens.discovery.regions import propose, ring, tight_boxes, tree

GRID, SIZE = Grid(12, 16), (160, 120)
WHOLE = torch.tensor([0.0, 0, *SIZE])


def plain(labels, seed=0):
    """What a backbone has seen, in which only the attention tells regions apart."""
    attention = attending_within(labels, seed)
    return {
        "attention": attention,
        "halves": attention.expand(2, -1, -1),
        "tokens": torch.eye(labels.numel()),
        "idle": torch.zeros(2, labels.numel()),
        "blank": False,
    }


def ranked(seen, frame=WHOLE, **settings):
    """The regions of one view, best first."""
    found = candidates(seen, GRID, frame, SIZE, Objlens(**settings).evidence)
    return found.masks[found.merits.argsort(descending=True)] > 0.5


@pytest.mark.parametrize("seed", range(3))
def test_planted_objects_come_before_the_background(seed):
    labels = scene()
    assert torch.equal(ranked(plain(labels, seed), border=0.5)[0], labels == 2)
    assert labels[ranked(plain(labels, seed), border=0, upright=0)[0]].min() < 2


@pytest.mark.parametrize("better", [1, 2])
@pytest.mark.parametrize("cue", ["length", "idle", "upright"])
def test_each_cue_decides_between_two_like_regions(cue, better):
    labels = torch.zeros(GRID, dtype=torch.long)
    labels[2:9, 2:6], labels[4:8, 8:15] = (better, 3 - better) if cue == "upright" else (1, 2)
    seen, favoured = plain(labels), labels.flatten() == better
    seen["tokens"] *= 1 + 0.05 * favoured[:, None]
    seen["idle"] += 0.05 * ~favoured
    only = {"length": 0, "idle": 0, "upright": 0, cue: getattr(Objlens, cue)}
    assert torch.equal(ranked(seen, border=1, **only)[0], labels == better)


def test_the_regions_are_the_pieces_of_scipys_last_clusters():
    attention = attending_within(scene().clamp(max=2))
    linked, expected = tree(overlaps(attention)), set()
    for count in range(2, 22):
        clusters = fcluster(linked, count, "maxclust").reshape(GRID)
        for cluster in np.unique(clusters):
            pieces, number = ndimage.label(clusters == cluster)
            masks = (pieces == piece + 1 for piece in range(number))
            expected |= {mask.tobytes() for mask in masks if mask.sum() >= 3}
    found = [region.tobytes() for region in propose([attention] * 2, GRID).numpy()]
    assert sorted(found) == sorted(expected)
    assert {(scene() == twin).numpy().tobytes() for twin in (2, 3)} <= expected


def test_cues_match_a_plain_count():
    torch.manual_seed(0)
    seen = plain(scene()) | {"tokens": torch.rand(192, 8), "idle": torch.rand(2, 192)}
    seen["halves"] = torch.stack([attending_within(scene(), seed) for seed in (1, 2)])
    attention, later, lengths = seen["attention"], seen["halves"][1], seen["tokens"].norm(dim=1)
    regions = propose([attention], GRID)
    paid = (regions.flatten(1).float() @ attention).view(regions.shape)
    found = attention_cues(regions, ring(regions), paid, seen)
    for place, region in enumerate(regions):
        inside = region.flatten()
        beside = torch.cdist(torch.ones(GRID).nonzero().float(), region.nonzero().float())
        around = (beside.amin(1) < 1.5) & ~inside
        expected = {
            "cut": later[inside][:, ~inside].sum(1).mean()
            + later[~inside][:, inside].sum(1).mean(),
            "spill": attention[inside][:, around].mean() / attention[inside][:, inside].mean(),
            "own": (attention[inside].sum(0) / attention.sum(0))[inside].mean(),
            "length": lengths[inside].log().mean() - lengths[around].log().mean(),
            "idle": seen["idle"][:, inside].mean(),
            "idler": seen["idle"][0, inside].mean() - seen["idle"][0, around].mean(),
        }
        expected |= {name: expected[name].log() for name in ("cut", "spill")}
        assert_close({name: found[name][place] for name in found}, expected, atol=1e-3, rtol=0)


def test_a_box_leaves_out_a_rim_that_the_object_ignores():
    core, region = torch.zeros(2, *GRID, dtype=torch.bool)
    core[4:8, 5:10], region[3:9, 4:11] = True, True
    # One hundredth of the core's 5 columns and 4 rows is trimmed from each side.
    expected = torch.tensor([[5.05 / 16, 4.04 / 12, 9.95 / 16, 7.96 / 12]])
    assert_close(tight_boxes(region[None], (8.0 * core).exp()[None]), expected)


def test_a_region_that_runs_out_of_a_crop_is_dropped_but_not_at_the_images_edge():
    labels = torch.zeros(GRID, dtype=torch.long)
    labels[3:9, :4], labels[3:9, 12:] = 1, 2
    regions = ranked(plain(labels), torch.tensor([0.0, 30, 80, 90]))
    assert [(regions == (labels == n)).all((1, 2)).any() for n in (1, 2)] == [True, False]


def test_a_mask_is_drawn_in_a_window_as_torch_enlarges_it():
    masks = torch.rand(3, 4, 6, generator=torch.Generator().manual_seed(0))
    view = Candidates(torch.tensor([20.0, 10, 50, 40]), masks, torch.zeros(3, 4), torch.zeros(3))
    expected = torch.zeros(3, 60, 60)
    expected[:, 10:40, 20:50] = interpolate(masks[None], (30, 30), mode="bilinear")[0]
    assert_close(view.drawn(slice(None), torch.tensor([[0.0, 0, 60, 60]]), 60), expected)


def boxed(frame, boxes, merits):
    """A view of 20 × 20 patches, whose regions are these boxes."""
    boxes, frame = torch.tensor(boxes).float(), torch.tensor(frame).float()
    x, y = (torch.lerp(frame[n], frame[n + 2], (torch.arange(20) + 0.5) / 20) for n in (0, 1))
    masks = [((y0 < y) & (y < y1))[:, None] & (x0 < x) & (x < x1) for x0, y0, x1, y1 in boxes]
    return Candidates(frame, torch.stack(masks).float(), boxes, torch.tensor(merits))


def test_a_region_that_a_crop_confirms_passes_one_that_a_crop_denies():
    left, right, image = [16, 24, 48, 72], [96, 24, 128, 72], Image.new("RGB", SIZE)
    whole = boxed(WHOLE.tolist(), [left, right], [2.2, 2.0])
    denying = boxed([0, 0, 80, 120], [[16, 24, 32, 36]], [0.0])
    confirming = boxed([80, 0, 160, 120], [right], [1.0])
    for views, first in ([whole], left), ([whole, denying, confirming], right):
        found = best_objects(views, image, 10)
        assert_close(
            found["boxes"][0] * WHOLE[2:].tile(2), torch.tensor(first) * 1.0, atol=3, rtol=0
        )
        assert len(found["scores"]) == 2 + (len(views) > 1)


def test_too_many_regions_are_cut_to_each_views_best_before_all_pairs_are_compared(monkeypatch):
    boxes = [[left, 24, left + 32, 72] for left in (0, 40, 80, 120)]
    views = [boxed(WHOLE.tolist(), boxes, merits) for merits in ([1.0, 4, 0, 2], [1.0, 2, 4, 0])]
    few = [boxed(WHOLE.tolist(), [boxes[1], boxes[3]], [4.0, 2])]
    few.append(boxed(WHOLE.tolist(), [boxes[2], boxes[1]], [4.0, 2]))
    image = Image.new("RGB", SIZE)
    assert len(best_objects(views, image, 10)["scores"]) == 4
    monkeypatch.setattr("objlens.discovery.ranking.MOST_REGIONS", 5)
    assert_close(best_objects(views, image, 10), best_objects(few, image, 10))


def test_crops_go_around_the_best_regions_and_not_twice_around_one():
    boxes = [[10, 10, 60, 60], [12, 10, 62, 60], [100, 100, 110, 110], [90, 10, 150, 50]]
    frames = crop_frames(boxed(WHOLE.tolist(), boxes, [4.0, 3, 2, 1]), 2)
    least = 0.05 * (160 * 120) ** 0.5
    small = [100 - least, 100 - least, 110 + least, 110 + least]
    assert_close(frames, torch.tensor([[0, 0, 70, 70], small]))


def test_a_pasted_mask_is_its_window_in_the_right_place():
    soft = torch.zeros(1, CELLS, CELLS, dtype=torch.uint8)
    soft[0, 16:48, 8:] = 255
    (mask,) = paste(soft, torch.tensor([[0.25, 0.5, 0.75, 1]]), Grid(4, 4)).numpy()
    expected = np.zeros((384, 384), bool)
    expected[240:336, 120:288] = True
    assert (mask == expected).mean() > 0.997 and mask[expected].mean() > 0.97


class ByColour(ViT):
    """A backbone whose patches attend to those of their own colour."""

    layers, prefix_tokens, patch_size, device, name = 1, 0, 8, torch.device("cpu"), "colour"
    mean, std = torch.zeros(3, 1, 1), torch.ones(3, 1, 1)

    def __init__(self):
        pass

    def attend(self, pixels, callback, layers):
        colours = avg_pool2d(pixels, 8).flatten(2).mT
        callback(0, (-8 * torch.cdist(colours, colours)).softmax(-1)[:, None])
        return torch.ones_like(colours)


def overlap(objects, box, size):
    """The best IoU of a mask with this box."""
    truth = np.zeros(size[::-1], bool)
    truth[box[1] : box[3], box[0] : box[2]] = True
    masks = [np.asarray(Image.fromarray(mask).resize(size)) for mask in objects.masks]
    return max((mask & truth).sum() / (mask | truth).sum() for mask in masks)


def test_looking_closer_splits_small_neighbours():
    image, twins = (
        Image.new("RGB", (400, 300), "grey"),
        [(252, 154, 270, 196), (280, 154, 298, 196)],
    )
    for x0, y0, x1, y1 in twins:
        ImageDraw.Draw(image).rectangle((x0, y0, x1 - 1, y1 - 1), "blue")
    far, near = (discover([image], ByColour(), each(size=112))[0] for each in (Objlens, Objlens2))
    assert max(overlap(far, box, image.size) for box in twins) < 0.5
    assert min(overlap(near, box, image.size) for box in twins) > 0.7


def test_a_padded_images_crops_have_about_its_patches_at_most_whatever_the_size_allows():
    vit, patches = ByColour(), []

    def attend(pixels, *rest):
        patches.append(pixels[0, 0].numel() // 64)
        assert patches[-1] <= 1.1 * patches[0]
        return ByColour().attend(pixels, *rest)

    vit.attend = attend
    discover([blobs(0)], vit, Objlens2(size=1024, fit="pad", closer=3))
    assert len(patches) == 4


def test_a_model_with_no_attention_runs_once_for_each_view():
    module, passes = torch.nn.Conv2d(3, 8, 8, stride=8), []
    method = Objlens2(size=64, closer=2)
    model = live_patches(module, method.evidence)
    module.register_forward_hook(lambda *_: passes.append(1))
    (found,) = discover([blobs(0)], model, method)
    assert len(passes) == 3 and not found.degenerate


def test_a_crop_is_seen_mirrored_and_told_the_right_way_round():
    image, frame, settings = blobs(0), torch.tensor([10.0, 5, 70, 50]), Objlens(size=64).evidence
    seen, grid = look_closer(ByColour(), image, frame, settings)
    crop = image.resize(
        (8 * grid.columns, 8 * grid.rows), Image.Resampling.BICUBIC, (10, 5, 70, 50)
    )
    upright = late_attention(ByColour(), ByColour().pixels([crop], crop.size), tokens=True)
    assert_close(seen["attention"], upright["attention"][0], atol=2e-3, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_one_pass_gives_the_attention_and_the_tokens_of_a_batch(family):
    vit = tiny_vit(family)
    pixels = vit.pixels([blobs(0), blobs(1)], (48, 32))
    together = attend_together(vit, pixels, tokens=True)
    assert_close(together["attention"], late_attention(vit, pixels)["attention"])
    assert_close(together["tokens"], vit.tokens(pixels))


def test_the_halves_are_those_of_the_last_third_without_the_prefix(monkeypatch):
    monkeypatch.setattr("objlens.discovery.attention.LATE_SHARE", 2 / 3)
    vit = tiny_vit()
    pixels = vit.pixels([blobs(0)], (40, 24))
    found, each = late_attention(vit, pixels, tokens=True), vit.attention(pixels, [1, 2]).mean(2)
    kept = each[..., 5:, 5:].sum(-1)
    assert_close(found["idle"], 1 - kept)
    assert_close(found["halves"], each[..., 5:, 5:] / kept[..., None])
    assert_close(found["attention"], found["halves"].mean(1))


def test_flat_attention_and_blank_images_are_flagged():
    flat = plain(scene()) | {"attention": torch.full((192, 192), 1 / 192)}
    assert candidates(flat, GRID, WHOLE, SIZE, Objlens().evidence) is None
    (blank,) = discover([Image.new("RGB", (40, 30), "teal")], tiny_vit(), Objlens2(size=64))
    assert blank.degenerate and blank.boxes == [[0, 0, 40, 30]] and blank.masks.all()
    assert blank.scores == [0] and blank.count(0) == 0


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("family", "precision", "fit"),
    list(
        zip(
            FAMILIES,
            itertools.cycle(["float32", "bfloat16"]),
            itertools.cycle(["area", "pad", "square"]),
        )
    ),
)
def test_any_vit_and_shape_gives_scored_objects_inside_the_image(family, precision, fit):
    sizes = [(64, 48), (2, 2), (3000, 2), (1, 500)]
    method = Objlens2(size=96, closer=2, objects=5, fit=fit)
    found = discover([blobs(0, size) for size in sizes], tiny_vit(family), method, precision)
    assert len(found[0].boxes) > 1 and found[0].masks.any((1, 2)).all()
    for (width, height), objects in zip(sizes, found, strict=True):
        assert objects.scores == sorted(objects.scores, reverse=True)
        for x0, y0, x1, y1 in objects.boxes:
            assert 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height


def test_a_result_depends_neither_on_its_batch_nor_on_how_many_objects_are_asked_for():
    vit, method = tiny_vit(), Objlens2(size=64, closer=2, objects=6)
    images = [blobs(seed) for seed in range(3)]
    for image, together in zip(images, discover(images, vit, method), strict=True):
        (alone,) = discover([image], vit, replace(method, objects=2))
        assert alone.boxes == together.boxes[:2] and alone.scores == together.scores[:2]
        assert np.array_equal(alone.masks, together.masks[:2])


def test_it_stores_little():
    settings = Objlens2(size=64, closer=1).evidence
    (done,) = extract_evidence([(0, blobs(0))], tiny_vit(), settings)
    assert sum(each.nbytes for each in done.evidence.values()) < 210_000
