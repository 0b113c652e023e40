"""COCO files from labelling tools, and predictions in COCO's results format."""

import json
from pathlib import Path

import pytest
from hallucination import samples
from hallucination.samples import write_json
from photographs import layouts

from objlens.config.errors import InputError
from objlens.datasets.photographs.boxes import read_truth

TRUTH = {"a.jpg": [(8, 6, 24, 22)], "b.jpg": [(0, 0, 10, 20)], "c.jpg": []}


def clean():
    names = enumerate(TRUTH)
    items = [(0, [8, 6, 16, 16], 0), (1, [0, 0, 10, 20], 0), (2, [1, 1, 2, 2], 1)]
    return {
        "images": [{"id": key, "file_name": name} for key, name in names],
        "annotations": [
            {"id": key, "image_id": key, "bbox": box, "iscrowd": crowd, "category_id": 1}
            for key, box, crowd in items
        ],
        "categories": [{"id": 1, "name": "dog"}],
    }


def outline(item, flat):
    x, y, width, height = item["bbox"]
    points = [x, y, x + width, y, x + width / 2, y + height]
    item.update(bbox=[], segmentation=points if flat else [points])


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("annotations", lambda item: item.update(image_id=str(item["image_id"]))),
        ("annotations", lambda item: item.update(image_id=float(item["image_id"]))),
        ("images", lambda image: image.update(id=f"{image['id']:04}")),
        ("annotations", lambda item: item.pop("category_id")),
        ("annotations", lambda item: item.update(category_id=None)),
        ("annotations", lambda item: item.pop("id")),
        ("annotations", lambda item: item.update(id=0)),
        ("annotations", lambda item: item.update(bbox=[f"{n}.00" for n in item["bbox"]])),
        ("annotations", lambda item: item.update(iscrowd=str(bool(item["iscrowd"])))),
        ("annotations", lambda item: item.update(iscrowd=item["iscrowd"] or None)),
        ("annotations", lambda item: outline(item, flat=False)),
        ("annotations", lambda item: outline(item, flat=True)),
        ("categories", lambda category: category.clear()),
    ],
)
def test_a_tools_file_gives_the_clean_files_boxes(part, change):
    content = clean()
    for record in content[part]:
        change(record)
    assert read_truth(write_json(Path("export.json"), content), None, None).boxes == TRUTH


def test_ids_that_differ_only_in_spelling_are_not_guessed_at():
    content = clean()
    content["images"][0]["id"], content["annotations"][0]["image_id"] = "01", "01"
    assert read_truth(write_json(Path("export.json"), content), None, None).boxes == TRUTH
    content["annotations"][0]["image_id"] = "1"
    with pytest.raises(InputError, match=r"'1' could be 'a\.jpg' or 'b\.jpg'"):
        read_truth(write_json(Path("export.json"), content), None, None)


def test_chair_takes_ids_as_text_and_says_that_it_needs_classes(score):
    Path("list.txt").write_text(samples.SYNONYMS)
    content = clean()
    for item in content["annotations"]:
        item.update(image_id=str(item["image_id"]), category_id="1")
    given = write_json(Path("captions.json"), {0: "A dog and a cat."})
    arguments = (
        "chair",
        "--captions",
        given,
        "--synonyms",
        "list.txt",
        "--objects-only",
        "--objects",
    )
    assert score(*arguments, write_json(Path("export.json"), content))["chair_i"] == 50
    del content["categories"]
    with pytest.raises(InputError, match=r"'categories' is missing.*goes by class"):
        score(*arguments, write_json(Path("export.json"), content))


def result(key, box, confidence):
    return {"image_id": key, "category_id": 3, "bbox": box, "score": confidence}


def results(a, b):
    """The best box of `a` is a hit, and that of `b` a miss."""
    hit, miss = [8, 6, 16, 16], [30, 30, 5, 5]
    rest = [result(b, [0, 0, 10, 20], 0.2), result(b, miss, "0.3")]
    return [result(a, miss, 0.5), result(a, hit, 0.9), result(a, miss, 0.9), *rest]


@pytest.mark.parametrize(
    "given",
    [
        results(0, 1),
        results("0", "1"),
        results("a", "b.jpg"),
        {"annotations": results(0, 1)},
        {
            "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 0, "file_name": "b.jpg"}],
            "annotations": results(1, 0),
        },
    ],
)
def test_results_score_as_each_images_best_box(score, given):
    arguments = "corloc", "--data", write_json(Path("truth.json"), clean()), "--boxes"
    twin = {"a.jpg": [8, 6, 24, 22], "b.jpg": [30, 30, 35, 35]}
    found = score(*arguments, write_json(Path("results.json"), given))
    assert found == score(*arguments, write_json(Path("boxes.json"), twin))
    assert (found["correct"], found["images"]) == (1, 2)


def test_results_on_voc_name_images_by_their_numbers(score):
    year = layouts.voc(Path(), {"000005": [(9, 7, 24, 22)], "2008_000008": [(1, 1, 10, 20)]})
    given = write_json(Path("results.json"), [*results(5, 2008000008), result(6, [0] * 4, 1)])
    found = score("corloc", "--data", year, "--boxes", given)
    assert (found["correct"], found["missing"], found["unmatched"]) == (1, 0, 1)


def test_losts_boxes_as_results_give_the_published_score(score, real_data):
    (truth,) = (real_data / "voc2007_trainval").glob("instances*.json")
    ids = {each["file_name"]: each["id"] for each in json.loads(truth.read_bytes())["images"]}
    given = []
    for name, (x0, y0, x1, y1) in json.loads(
        truth.with_name("lost_boxes.json").read_bytes()
    ).items():
        given += [result(ids[name], [0, 0, 9, 9], 0.1)]
        given += [result(ids[name], [x0, y0, x1 - x0, y1 - y0], 0.8)]
    boxes = write_json(Path("results.json"), given)
    assert score("corloc", "--data", truth, "--boxes", boxes)["correct"] == 3102


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([result(1, [0, 0, 1, 1], None)] * 2, "2 boxes for the image 1.*`score`"),
        ([{"image_id": 1, "score": 1}], "entry 1: it has no 'bbox'"),
        ([result(1, [5, 5, -1, 1], 1)], "not the numbers x, y, width and height"),
        ([result(1, [0, 0, 1, 1], float("nan"))], "score is not a number"),
        ([result(77, [0, 0, 1, 1], 1)], "No name .* 'image id 77'"),
        (results(2, 3), "1 of its 2 image ids are ids .* and 2 are file names"),
    ],
)
def test_faulty_results_name_the_cause(score, given, message):
    content = clean()
    for image in content["images"]:
        image["file_name"] = f"{image['id'] + 2}.jpg"
    files = write_json(Path("truth.json"), content), write_json(Path("results.json"), given)
    with pytest.raises(InputError, match=message):
        score("corloc", "--data", files[0], "--boxes", files[1])
    with pytest.raises(InputError, match="is a list, as predictions"):
        score("corloc", "--data", files[1], "--boxes", files[0])
