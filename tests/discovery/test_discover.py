"""`objlens discover` on photographs as people have them, with a tiny backbone."""

import json
import sys

import numpy as np
import pytest
from backbones.tiny import tiny_module
from discovery.planted import blobs
from PIL import Image

from objlens.cli.main import main

PARAMS = """
backbones:
  tiny: {{source: {folder}}}
  other: {{source: {folder}}}
methods:
  cut: {{kind: tokencut, backbone: tiny, size: 64, tested: {{tiny: {{centre: true}}}}}}
  linked: {{kind: tokencut, backbone: tiny, size: 64, threshold: -1}}
  middle: {{kind: fixed-box, share: 0.5}}
studies: {{}}
"""


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    tiny_module("hf-dinov2").save_pretrained(folder)
    return folder


@pytest.fixture
def discover(weights, tmp_path, monkeypatch, capsys):
    """Runs the command in `tmp_path`, and gives its exit status and standard error."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text(PARAMS.format(folder=weights))

    def run(*arguments, method="cut", out="out"):
        words = ["objlens", "discover", *map(str, arguments), "--method", method, "--out", out]
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().err

    return run


def save(path, image=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image or blobs(0)).save(path, **options)
    return path


def boxes(folder):
    return json.loads((folder / "boxes.json").read_text())


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_picture_in_any_form_gets_one_box(discover, tmp_path):
    grey, turned = blobs(0).convert("L"), Image.Exif()
    turned[0x0112] = 6
    save(tmp_path / "in/plain.png", grey)
    save(tmp_path / "in/café au lait.PNG", grey.convert("RGBA"))
    save(tmp_path / "in/deep.tif", Image.fromarray(np.array(grey, np.uint16) * 257))
    save(tmp_path / "in/turned.png", grey.transpose(Image.Transpose.ROTATE_90), exif=turned)
    assert discover("in") == (0, "")
    found = boxes(tmp_path / "out")
    assert len(found) == 4 and "café au lait.PNG" in found
    assert all(box == found["plain.png"] != [0, 0, 90, 60] for box in found.values())
    assert Image.open(tmp_path / "out/overlays/turned.jpg").size == (90, 60)
    ranked = json.loads((tmp_path / "out/ranked.json").read_text())
    assert ranked["images"]["plain.png"] == {"boxes": [found["plain.png"]], "degenerate": False}
    assert (ranked["method"]["centre"], ranked["method"]["size"]) == (True, 64)


def test_tiny_narrow_and_huge_images_get_boxes_in_their_own_pixels(discover, tmp_path):
    sizes = {"dot": (1, 1), "thread": (1, 70_000), "small": (90, 60), "huge": (4500, 3000)}
    for name, size in sizes.items():
        save(tmp_path / f"in/{name}.bmp", blobs(0, size))
    assert discover("in")[0] == 0
    found = boxes(tmp_path / "out")
    for name, (width, height) in sizes.items():
        x0, y0, x1, y1 = found[f"{name}.bmp"]
        assert 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height
    assert found["huge.bmp"] == pytest.approx(50 * np.array(found["small.bmp"]), abs=1)
    assert len(files(tmp_path / "out/overlays")) == 4


def test_unreadable_files_are_named_and_the_rest_are_done(discover, tmp_path):
    whole = save(tmp_path / "in/good.jpg").read_bytes()
    (tmp_path / "in/cut.jpg").write_bytes(whole[: len(whole) * 3 // 4])
    (tmp_path / "in/empty.png").touch()
    status, errors = discover("in")
    assert status == 1 and list(boxes(tmp_path / "out")) == ["good.jpg"]
    assert "cut.jpg is damaged" in errors and "empty.png is empty" in errors and "2 of 3" in errors

    status, errors = discover("in/empty.png")
    assert status == 1 and "No image could be read" in errors
    assert list(boxes(tmp_path / "out")) == ["good.jpg"]


def test_repeated_names_each_get_a_box_and_an_overlay(discover, tmp_path):
    names = [
        "a/x.jpg",
        "a/x.png",
        "b/x.jpg",
        "b/x-2.jpg",
        "c.png",
        "c.jpg/d.jpg",
        "n" * 251 + ".ppm",
    ]
    for name in names:
        save(tmp_path / "in" / name)
    assert discover("in", method="middle")[0] == 0
    assert boxes(tmp_path / "out") == dict.fromkeys(names, [22.5, 15, 67.5, 45])  # noqa: RUF024
    assert len(files(tmp_path / "out/overlays")) == len(names)
    assert discover("in/a", "in/b", method="middle", out="two")[0] == 0
    assert set(boxes(tmp_path / "two")) == set(names[:4])


@pytest.mark.parametrize("out", ["in", "in/found"])
def test_outputs_neither_replace_inputs_nor_become_them(discover, tmp_path, out):
    save(tmp_path / "in/x.jpg")
    save(tmp_path / out / "overlays/x.jpg", blobs(1))
    inputs = files(tmp_path / "in")
    assert discover("in", out=out)[0] == 0
    first = files(tmp_path / "in")
    assert discover("in", out=out)[0] == 0
    assert files(tmp_path / "in") == first and inputs.items() < first.items()
    assert len(first) == 6 and len(boxes(tmp_path / out)) == 2
    status, errors = discover(f"{out}/boxes.json", "in/x.jpg", out=out)
    assert status == 1 and "both an input and an output" in errors


def test_untested_pairs_and_degenerate_graphs_are_reported(discover, tmp_path):
    save(tmp_path / "x.png")
    assert "untested on other. They suit tiny." in discover("x.png", "--backbone", "other")[1]
    status, errors = discover("x.png", method="linked")
    assert status == 0 and "1 of 1 images were degenerate" in errors
    assert boxes(tmp_path / "out") == {"x.png": [0, 0, 90, 60]}


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["x.png"], {"method": "cutt"}, "Did you mean 'cut'?"),
        (["x.png", "--backbone", "tinny"], {}, "Did you mean 'tiny'?"),
        (["y.png"], {}, "y.png does not exist"),
        (["x.png"], {"out": "x.png"}, "is a file"),
    ],
)
def test_a_bad_argument_gives_one_message(discover, tmp_path, arguments, options, message):
    save(tmp_path / "x.png")
    status, errors = discover(*arguments, **options)
    assert status == 1 and message in errors and errors.count("\n") == 1
