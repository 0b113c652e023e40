"""What every method shares: fitting, batching and storing."""

import weakref
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
import torch
from discovery.planted import blobs, discover, tiny_vit
from PIL import Image
from torch.utils._python_dispatch import TorchDispatchMode

from objlens.config.errors import InputError
from objlens.config.methods import DinoSeg, Lost, MaskCut, ObjectDino, TokenCut, Tuning
from objlens.discovery import extraction, heads
from objlens.discovery.extraction import extract_evidence, fitted_size
from objlens.discovery.location import locate_objects
from objlens.store.evidence import Stored, read_evidence, write_evidence

METHODS = [
    ObjectDino(size=64, clusters=3),
    ObjectDino(size=64, clusters=3, descriptor="column-means", graph="cosine-rows"),
    Lost(size=64, centre=True),
    TokenCut(size=64, centre=True),
    MaskCut(size=64, centre=True),
    DinoSeg(size=64, head=1),
]
SHAPES = [(90, 60), (1, 1), (3, 5000), (2500, 2), (60, 90), (91, 60), (33, 33)]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.kind)


@pytest.fixture(scope="module")
def vit():
    return tiny_vit()


@each_method
@pytest.mark.parametrize("fit", ["square", "area", "pad"])
def test_any_shape_gets_a_box_inside_it_whatever_shares_its_batch(vit, method, fit):
    method = replace(method, fit=fit)
    images = [blobs(seed, shape) for seed, shape in enumerate(SHAPES)]
    for image, objects in zip(images, discover(images, vit, method), strict=True):
        assert objects.boxes == discover([image], vit, method)[0].boxes
        for x0, y0, x1, y1 in objects.boxes:
            assert 0 <= x0 < x1 <= image.width and 0 <= y0 < y1 <= image.height


@pytest.mark.parametrize(
    ("fit", "size", "image", "expected"),
    [
        ("square", 224, (500, 375), (224, 224)),
        ("area", 224, (500, 375), (252, 196)),
        ("area", 224, (1, 9000), (28, 1792)),
        ("pad", 640, (500, 375), (500, 375)),
        ("pad", 640, (3000, 6000), (320, 640)),
    ],
)
def test_fitted_sizes(fit, size, image, expected):
    assert fitted_size(*image, 14, Lost(size=size, fit=fit).evidence) == expected


class OnMac(torch.Tensor):
    """Stands for a tensor on `mps`. What is made from it is there too, and cannot be float64."""

    is_mps = True

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        found = super().__torch_function__(function, types, args, kwargs)
        if function is torch.Tensor.cpu:
            return found.as_subclass(torch.Tensor)
        with torch._C.DisableTorchFunctionSubclass():
            if isinstance(found, torch.Tensor) and found.dtype == torch.float64:
                raise TypeError("MPS has no float64")
        return found


@each_method
def test_no_method_asks_a_macs_gpu_for_float64(vit, method, monkeypatch):
    expected, pixels, empty = discover([blobs(0)], vit, method)[0], vit.pixels, heads._empty
    monkeypatch.setattr(vit, "pixels", lambda *given: pixels(*given).as_subclass(OnMac))
    monkeypatch.setattr(heads, "_empty", lambda *a, **k: empty(*a, **k).as_subclass(OnMac))
    assert discover([blobs(0)], vit, method)[0].boxes == expected.boxes
    monkeypatch.setattr(OnMac, "is_mps", False)  # now nothing moves to the CPU
    with pytest.raises(TypeError, match="no float64"):
        discover([blobs(0)], vit, method)


def test_padding_follows_losts_protocol(vit):
    # 43 × 20 pixels make 6 × 3 patches. Zeros pad them, and a box is in whole patches, clipped.
    method = DinoSeg(fit="pad", head=0, mass=0.9)
    (done,) = extract_evidence([(0, blobs(0, (43, 20)))], vit, method.evidence)
    pixels = done.batch.pixels
    assert (
        done.batch.grid == (3, 6) and not pixels[..., 43:].any() and not pixels[..., 20:, :].any()
    )
    attention = torch.zeros(3, 6)
    attention[1:, 4:] = 0.25
    evidence = {"attention": attention.view(1, 1, -1)}
    assert locate_objects(evidence, done.batch.grid, done.frames, method)[0].boxes == [
        [32, 8, 43, 20]
    ]


@pytest.mark.parametrize("family", ["hf-dinov2-registers", "hf-mae", "timm-dinov3"])
def test_evidence_holds_every_patch_and_no_other_token(family):
    vit = tiny_vit(family)
    for method, name, shape in (
        (Lost, "features", (1, 64, 32)),
        (DinoSeg, "attention", (1, 2, 64)),
    ):
        first, second = (
            next(extract_evidence([(0, blobs(0))], vit, method(size=64).evidence)).evidence[name]
            for _ in range(2)
        )
        assert first.shape == shape and torch.equal(first, second)


def test_features_are_the_last_layers_keys_or_values(vit):
    for index, features in ((2, "keys"), (3, "values")):
        settings, seen = Lost(size=64, features=features).evidence, []
        (done,) = extract_evidence([(0, blobs(0))], vit, settings)
        vit.visit(done.batch.pixels, lambda *layer, seen=seen: seen.append(layer))
        expected = torch.cat(list(seen[-1][index][0, :, -64:]), -1)
        assert torch.equal(done.evidence["features"][0], expected.half())


@each_method
def test_as_on_a_gpu_no_operation_is_repeated_for_each_image(vit, method, monkeypatch):
    monkeypatch.setattr("objlens.discovery.heads._images_at_once", lambda _, batch: batch)

    class Count(TorchDispatchMode):
        calls = 0

        def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
            # Views are free, and a batch of one lets torch choose other ones.
            self.calls += not function.is_view
            return function(*args, **(kwargs or {}))

    extract = import_module(f"objlens.discovery.{method.evidence.kind.replace('-', '_')}")
    calls = []
    for copies in (2, 4):
        (done,) = extract_evidence(enumerate([blobs(0)] * copies), vit, method.evidence)
        with Count() as count, torch.no_grad():
            evidence = extract.extract(vit, done.batch, method.evidence)
            locate_objects(evidence, done.batch.grid, done.frames, method)
        calls.append(count.calls)
    assert calls[0] == calls[1]


def test_few_images_are_held_however_many_shapes_come(vit, monkeypatch):
    monkeypatch.setattr(extraction, "MOST_WAITING", 5)
    made, held = [], []

    def images():
        for number in range(60):
            held.append(sum(image() is not None for image in made))
            image = Image.new("RGB", (16 + 8 * (number % 7), 16 + 8 * (number // 7)))
            made.append(weakref.ref(image))
            yield number, image

    keys = [
        key
        for done in extract_evidence(images(), vit, Lost(fit="pad").evidence)
        for key in done.keys
    ]
    assert sorted(keys) == list(range(60)) and max(held) <= 7


def test_too_many_patches_are_refused(vit):
    with pytest.raises(InputError, match=r"128×128 patches.*Lower"):
        discover([blobs(0)], vit, Lost(size=1024))


def test_stored_evidence_comes_back_with_its_rows(tmp_path):
    def batch(grid, rows):
        rows = np.array(rows)
        values = np.outer(rows, np.ones(grid[0] * grid[1])).astype(np.float16)
        return Stored(grid, rows, np.outer(rows, np.ones(4)), {"0/x": values, "1/x": -values})

    batches = [batch((2, 3), range(30)), batch((3, 2), [30]), batch((2, 3), range(31, 70))]
    write_evidence(tmp_path / "e.h5", batches)
    read = list(read_evidence(tmp_path / "e.h5", variant=1))
    assert [(each.grid, len(each.rows)) for each in read] == [
        ((2, 3), 32),
        ((2, 3), 32),
        ((2, 3), 5),
        ((3, 2), 1),
    ]
    for each in read:
        assert (-each.rows == each.arrays["x"].T).all() and (each.rows == each.frames.T).all()


def test_settings_follow_the_backbone():
    method = TokenCut(tested={"a": Tuning(), "b": Tuning(centre=True, threshold=0)})
    assert (method.on("b").centre, method.on("b").threshold) == (True, 0)
    assert (method.on("c").centre, method.on("c").threshold) == (False, 0.2)
    with pytest.raises(ValueError, match="no 'head'"):
        TokenCut(tested={"a": Tuning(head=1)})
