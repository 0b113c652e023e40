import json
import subprocess
import sys

import numpy as np
import pytest
from photographs import layouts
from PIL import Image
from pycocotools import mask
from scipy import stats
from typer.testing import CliRunner

from objlens.cli.score import app
from objlens.config.errors import InputError
from objlens.metrics.corloc import hits, iou
from objlens.metrics.intervals import bootstrap_interval, t_interval

HIT = [0, 0, 20, 30]  # The object of a.jpg.


@pytest.fixture
def score(tmp_path):
    def run(data, boxes, *flags):
        path = tmp_path / "boxes.json"
        path.write_text(boxes if isinstance(boxes, str) else json.dumps(boxes))
        arguments = ["corloc", "--data", str(data), "--boxes", str(path), *map(str, flags)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return Printed(json.loads(result.stdout), result.stderr)

    return run


class Printed(dict):
    def __init__(self, numbers, said):
        super().__init__(numbers)
        self.said, self.fraction = said, (numbers["correct"], numbers["images"])


def test_iou_agrees_with_pycocotools():
    sized = np.random.default_rng(0).uniform(0, 50, (200, 4))
    corners = np.hstack([sized[:, :2], sized[:, :2] + sized[:, 2:]])
    ours = [iou(box, corners) for box in corners]
    np.testing.assert_allclose(ours, mask.iou(sized, sized, [0] * 200), atol=1e-12)


def test_hits():
    truth = [[50, 50, 60, 60], [0, 0, 10, 10]]
    boxes = [[0, 0, 10, 5], [0, 0, 10, 4.99], None, [3, 3, 3, 3], [np.nan] * 4, [10, 10, 0, 0]]
    assert hits(boxes, [truth] * 6).tolist() == [True] + [False] * 5
    assert hits([[0, 0, 1, 1]], [[]]).tolist() == [False]
    with pytest.raises(ValueError, match="shorter"):
        hits(boxes, [truth])


@pytest.mark.parametrize("levels", [2, 10**6])
def test_bootstrap_agrees_with_scipy(levels):
    values = np.random.default_rng(1).integers(levels, size=400) / (levels - 1)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", random_state=0)
    assert bootstrap_interval(values) == pytest.approx(theirs.confidence_interval, abs=0.004)
    assert bootstrap_interval(values[::-1]) == bootstrap_interval(values)


def test_t_interval_agrees_with_scipy():
    values = [61.0, 63.5, 62.25]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert t_interval(values) == pytest.approx(expected)
    assert t_interval([61.0]) is None
    assert t_interval([5, 5]) == bootstrap_interval([5, 5]) == (5, 5)
    with pytest.raises(ValueError, match="finite"):
        t_interval([1, np.nan])


def test_missing_boxes_are_misses_unless_told(tmp_path, score):
    folder = layouts.voc(tmp_path)
    (folder / "JPEGImages/a.jpg").unlink()
    boxes = {"a.jpg": HIT, "b.jpg": None, "c.jpg": HIT}
    result = score(folder, boxes)
    counts = {"missing": 1, "unmatched": 1, "no_object": 0}
    assert result == {"correct": 1, "images": 2, "corloc": 50, **counts}
    assert "1 of 2 images have no box, such as 'b.jpg': counted as misses" in result.said
    assert "names match no image, such as 'c.jpg'" in result.said
    assert score(folder, boxes, "--given-only").fraction == (1, 1)
    assert score(folder, {}).fraction == (0, 2)


def test_images_with_no_object_are_left_out(tmp_path, score):
    instances = layouts.coco(tmp_path)
    boxes = {f"{key}.jpg": [5, 5, 25, 25] for key in (1, 2, 3, 4)}
    result = score(instances, boxes)
    assert (result.fraction, result["no_object"], result["unmatched"]) == ((1, 2), 2, 0)
    (tmp_path / "list.txt").write_text("train2014/4.jpg")
    assert score(tmp_path, boxes, "--only", tmp_path / "list.txt").fraction == (1, 1)


@pytest.mark.parametrize("name", ["JPEGImages/a.jpg", "x\\a.JPG", "a"])
def test_names_match_without_folder_or_extension(tmp_path, score, name):
    assert score(layouts.voc(tmp_path), {name: HIT}).fraction == (1, 2)


def test_repeated_names_in_folders_are_kept_apart(tmp_path, score):
    instances = layouts.coco(tmp_path)
    text = instances.read_text().replace("1.jpg", "a/x.jpg").replace("4.jpg", "b/x.jpg")
    instances.write_text(text)
    box = [5, 5, 25, 25]
    assert score(instances, {"top/b/x.jpg": box, "c/x.jpg": box})["correct"] == 1
    with pytest.raises(InputError, match="could be"):
        score(instances, {"x.jpg": box})


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ('{"a.jpg": [0, 0', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ([HIT], "entry 1: it is .0, 0, 20, 30.. COCO.s results are"),
        ("7", "should be .*, or COCO.s results"),
        ({"a.jpg": [HIT]}, "must be four numbers"),
        ({"a.jpg": [0, 0, "1", True]}, "must be four numbers"),
        ({"a.jpg": [0, 0, float("nan"), 1]}, "must be four numbers"),
        ({"a.jpg": [20, 20, 5, 5]}, "not a width and a height"),
        ('{"a.jpg": [0, 0, 1, 1], "a.jpg": [0, 0, 2, 2]}', "two boxes for 'a.jpg'"),
        ({"x/a.jpg": HIT, "y/a.jpg": HIT}, "are one image"),
        ({"z.jpg": HIT}, "No name in"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_boxes(tmp_path, score, boxes, message):
    with pytest.raises(InputError, match=message):
        score(layouts.voc(tmp_path), boxes)


def test_the_command_prints_only_json_and_needs_no_torch(tmp_path):
    instances = layouts.coco(tmp_path)
    (tmp_path / "boxes.json").write_text('{"4.jpg": [5, 5, 25, 25]}')
    script = "import sys; sys.modules['torch'] = None; from objlens.cli.main import main; main()"
    arguments = ["score", "corloc", "--data", instances, "--boxes", tmp_path / "boxes.json"]
    output = subprocess.check_output([sys.executable, "-c", script, *arguments])
    assert json.loads(output)["corloc"] == 50


def fixed(sizes, share):
    low, high = (1 - share) / 2, (1 + share) / 2
    return {name: [w * low, h * low, w * high, h * high] for name, (w, h) in sizes.items()}


@pytest.mark.workflow
def test_lost_published_score_on_voc2007(real_data, score):
    folder = real_data / "voc2007_trainval"
    lost = (folder / "lost_boxes.json").read_text()
    for data in (folder, folder / "instances.json"):
        assert score(data, lost).fraction == (3102, 5011)
    images = json.loads((folder / "instances.json").read_text())["images"]
    sizes = {image["file_name"]: (image["width"], image["height"]) for image in images}
    assert [score(folder, fixed(sizes, share))["correct"] for share in (1, 0.8)] == [1544, 1967]


def test_known_scores_on_real_xml(real_data, score):
    folder = real_data / "voc"
    lost = json.loads((folder / "lost_boxes.json").read_text())
    sizes = {}
    for path in folder.rglob("*.jpg"):
        with Image.open(path) as image:
            sizes[path.name] = image.size
    some = {name: sizes[name] for name in lost}
    assert score(folder, lost).fraction == (134, 365)
    assert score(folder, fixed(sizes, 1)).fraction == (102, 365)
    for boxes, correct in [(lost, 134), (fixed(some, 1), 56), (fixed(some, 0.8), 71)]:
        assert score(folder, boxes, "--given-only").fraction == (correct, 231)
