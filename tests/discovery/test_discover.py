"""`objlens discover` on photographs as people have them, with a tiny backbone."""

import json
import sys

import numpy as np
import pytest
from backbones.tiny import tiny_module
from discovery.planted import blobs
from PIL import Image
from pycocotools.coco import COCO

from objlens.cli.main import main

PARAMS = """
backbones:
  tiny: {{source: {folder}}}
  other: {{source: {folder}}}
methods:
  cut: {{kind: tokencut, backbone: tiny, size: 64, tested: {{tiny: {{centre: true}}}}}}
  linked: {{kind: tokencut, backbone: tiny, size: 64, threshold: -1}}
  scored: {{kind: objlens-2, backbone: tiny, size: 96, min_score: 0, tested: {{tiny: {{}}}}}}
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
    assert discover("in", "--skip-unreadable")[0] == 0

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
    assert len(first) == 7 and len(boxes(tmp_path / out)) == 2
    status, errors = discover(f"{out}/boxes.json", "in/x.jpg", out=out)
    assert status == 1 and "both an input and an output" in errors


@pytest.mark.parametrize("name", ["boxes.json", "ranked.json", "instances.json"])
@pytest.mark.parametrize("content", ['{"x.jpg": [1, 2, 30, 40]}', "{}", "[]", "", "not JSON"])
def test_a_users_own_file_is_never_replaced(discover, tmp_path, name, content):
    save(tmp_path / "in/x.jpg")
    (tmp_path / "in" / name).write_text(content)
    before = files(tmp_path / "in")
    status, errors = discover("in", out="in", method="middle")
    assert status == 1 and f"in/{name} would be replaced" in errors and errors.count("\n") == 1
    assert files(tmp_path / "in") == before


@pytest.mark.parametrize(("name", "number"), [("boxes.json", "22.5"), ("instances.json", "22.0")])
def test_an_output_that_a_user_corrected_is_never_replaced(discover, tmp_path, name, number):
    save(tmp_path / "x.jpg")
    assert discover("x.jpg", method="middle")[0] == 0
    path = tmp_path / "out" / name
    path.write_text(path.read_text().replace(number, "20"))
    before = files(tmp_path / "out")
    status, errors = discover("x.jpg", method="middle")
    assert status == 1 and name in errors and files(tmp_path / "out") == before


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", ["scored", "cut", "middle"])
def test_pycocotools_loads_the_instances(discover, tmp_path, method):
    save(tmp_path / "in/0042.png")
    save(tmp_path / "in/7.png", blobs(1, (41, 97)))
    assert discover("in", method=method)[0] == 0
    coco = COCO(tmp_path / "out/instances.json")
    assert {n: (each["width"], each["height"]) for n, each in coco.imgs.items()} == {
        42: (90, 60),
        7: (41, 97),
    }
    for number, image in coco.imgs.items():
        objects = coco.imgToAnns[number]
        scores = [each["score"] for each in objects]
        assert (
            scores and scores == sorted(scores, reverse=True) and 0 <= scores[-1] <= scores[0] <= 1
        )
        for each in objects:
            mask = Image.fromarray(coco.annToMask(each))
            x, y, width, height = each["bbox"]
            assert mask.size == (image["width"], image["height"])
            assert mask.getbbox() == (x, y, x + width, y + height)
            assert each["area"] == np.sum(mask)
        if method != "scored":
            x, y, width, height = objects[0]["bbox"]
            best = boxes(tmp_path / "out")[image["file_name"]]
            assert [x, y, x + width, y + height] == pytest.approx(best, abs=1)


def test_the_lowest_score_decides_how_many_objects_there_are(discover, tmp_path):
    def scores(*flags):
        assert discover("in", *flags, method="scored")[0] == 0
        found = json.loads((tmp_path / "out/instances.json").read_text())
        assert len(found["images"]) == len(boxes(tmp_path / "out")) == 2
        return [each["score"] for each in found["annotations"]]

    save(tmp_path / "in/x.png")
    save(tmp_path / "in/blank.png", Image.new("RGB", (90, 60)))
    every = scores()
    assert every[1] > every[-1] and scores("--min-score", 1) == []
    assert scores("--min-score", every[1]) == [each for each in every if each >= every[1]]
    [ranked] = tmp_path.rglob("ranked.json")
    assert json.loads(ranked.read_text())["method"]["min_score"] == every[1]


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
        (["x.png", "--min-score", "50"], {}, "from 0 to 1"),
        (["y.png"], {}, "y.png does not exist"),
        (["x.png"], {"out": "x.png"}, "is a file"),
    ],
)
def test_a_bad_argument_gives_one_message(discover, tmp_path, arguments, options, message):
    save(tmp_path / "x.png")
    status, errors = discover(*arguments, **options)
    assert status == 1 and message in errors and errors.count("\n") == 1
