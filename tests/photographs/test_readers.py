import json

import pytest
from photographs import layouts

from objlens.config.datasets import Coco, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.datasets.imageset import ImageSet
from objlens.datasets.photographs import coco, voc, vqa_v2
from objlens.datasets.questionset import QuestionSet
from objlens.tasks.shared.steps import images
from objlens.tasks.vqa.steps import vqa_v2_questions

ROWS = [
    (7, "yes/no", "no"),
    (3, "number", "14"),
    (3, "number", "15"),
    (3, "yes/no", "maybe"),
    (5, "other", "2"),
    (5, "other", "yes"),
    (3, "yes/no", "yes"),
]


def stored(tmp_path, settings, root, **extras):
    images.run(tmp_path / "images.h5", settings, root, **extras)
    return ImageSet(tmp_path / "images.h5", root)


def asked(tmp_path, root):
    """The image set, and each split's (image, text, answer, category)."""
    pictures = stored(tmp_path, VqaV2(), root)
    vqa_v2_questions.run(tmp_path / "questions.h5", pictures.path, root)
    found = QuestionSet(tmp_path / "questions.h5")
    rows = [
        (pictures.name(image), text, found.answers[answer], found.categories[category])
        for image, text, answer, category in zip(
            found.image, found.texts(0, len(found)), found.answer, found.category, strict=True
        )
    ]
    return pictures, {name: rows[span.start : span.stop] for name, span in found.splits.items()}


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_voc_boxes_start_at_zero_keep_difficult_objects_and_ignore_parts(tmp_path, capsys):
    found = stored(tmp_path, Voc(year=2007), layouts.voc(tmp_path))
    assert found.names() == ["JPEGImages/a.jpg", "JPEGImages/b.jpg"]
    assert (
        "2 images, 3 objects, 0 crowds. Left out: nothing. Read 1 copies" in capsys.readouterr().err
    )
    assert found.boxes(1).tolist() == [[10, 10, 30, 20], [0, 0, 4, 4]]
    assert found.image(1).size == (40, 30)


def test_voc_from_any_level_but_never_another_year(tmp_path):
    folder, later = layouts.voc(tmp_path / "x"), layouts.voc(tmp_path / "x", year=2012)
    for given in (folder / "JPEGImages", folder, *folder.parents[:3]):
        assert voc.locate(Voc(year=2007), given) == folder
    with pytest.raises(InputError, match="is VOC2012, not VOC2007"):
        voc.locate(Voc(year=2007), later)
    with pytest.raises(InputError, match="holds both"):
        voc.find_year(folder.parent)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("JPEGImages/b.jpg", None, "lacks 1 of the 2 files needed, such as b.jpg"),
        ("ImageSets/Main/trainval.txt", None, "no split 'trainval'"),
        ("ImageSets/Main/trainval.txt", "\n", "lists no image"),
        ("Annotations/a.xml", "<annotation><object>", "a.xml is not valid XML"),
        ("Annotations/a.xml", "<html/>", "not a VOC annotation"),
        ("Annotations/a.xml", "<annotation><object/></annotation>", "object 1 has the box"),
    ],
)
def test_broken_voc(tmp_path, file, content, message):
    folder = layouts.voc(tmp_path)
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        stored(tmp_path, Voc(year=2007), folder)


@pytest.mark.parametrize("folder", [".", "images"])
def test_coco_rounds_corners_and_drops_crowds_and_empty_images(tmp_path, folder, capsys):
    root, settings = tmp_path / "coco", Coco(split="train2014")
    instances = layouts.coco(root, images=folder)
    found = stored(tmp_path, settings, root)
    assert [found.boxes(i).tolist() for i in range(len(found))] == [
        [[0, 2, 11, 12]],
        [[5, 5, 25, 25]],
    ]
    assert found.image(1).size == (40, 30)
    assert (
        "2 images, 2 objects, 1 crowd. Left out: images with no labelled object (2)"
        in capsys.readouterr().err
    )
    for given in (tmp_path, instances, instances.parent, root / folder / "train2014"):
        assert coco.locate(settings, given) == root


def test_a_coco_list_selects_and_orders(tmp_path):
    layouts.coco(tmp_path)
    only, settings = tmp_path / "list.txt", Coco(split="train2014")
    only.write_bytes(b"\xef\xbb\xbftrain2014/4.jpg\r\n\r\n1.jpg \r\n")
    found = stored(tmp_path, settings, tmp_path, only=only)
    assert found.names() == ["train2014/4.jpg", "train2014/1.jpg"]
    only.write_text("4.jpg\n9.jpg")
    with pytest.raises(InputError, match=r"1 of the 2 images .* such as 9\.jpg"):
        coco.write(settings, tmp_path, tmp_path / "other.h5", only)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["annotations"][0].pop("bbox"), "'bbox' is missing"),
        (lambda c: c.pop("annotations"), "'annotations' is missing"),
        (lambda c: c["annotations"][0].update(bbox=[1, 2, 3]), "annotation 0 has the bbox"),
        (lambda c: c["annotations"][0].update(bbox=[1, 2, float("nan"), 3]), "has the bbox"),
        (lambda c: c["annotations"][0].update(bbox=["1", "2", "3", "wide"]), "has the bbox"),
        (lambda c: c["annotations"][0].update(image_id="9"), "image id '9'"),
        (lambda c: c["images"][1].update(file_name="1.jpg"), "same id or file_name"),
        (lambda c: c["images"][0].update(file_name="9.jpg"), "such as 9.jpg"),
    ],
)
def test_broken_coco(tmp_path, change, message):
    edit(layouts.coco(tmp_path), change)
    with pytest.raises(InputError, match=message):
        stored(tmp_path, Coco(split="train2014"), tmp_path)


@pytest.mark.parametrize(("text", "folder"), [(".", "."), ("Questions", "Images/mscoco")])
def test_vqa_keeps_the_17_answers_and_every_image(tmp_path, text, folder):
    root = layouts.vqa(tmp_path / "vqa", ROWS, text, folder)
    pictures, splits = asked(tmp_path, root)
    assert len(vqa_v2.ANSWERS) == 17
    assert pictures.splits == {"train": range(3), "test": range(3, 6)}
    assert pictures.image(3).size == (40, 30)
    assert [(name[-17:], *rest) for name, *rest in splits["train"]] == [
        ("_000000000003.jpg", "train2014 1?", "14", "Number"),
        ("_000000000003.jpg", "train2014 6?", "yes", "Yes/No"),
        ("_000000000007.jpg", "train2014 0?", "no", "Yes/No"),
    ]
    assert all("val2014" in name and "val2014" in text for name, text, *_ in splits["test"])


def test_vqa_validation_is_a_seeded_sample_of_the_test_questions(tmp_path, monkeypatch):
    monkeypatch.setattr(vqa_v2, "VALIDATION_QUESTIONS", 10)
    root = layouts.vqa(tmp_path / "vqa", [(n // 10, "number", str(n % 15)) for n in range(50)])
    (tmp_path / "again").mkdir()
    splits = asked(tmp_path, root)[1]
    assert (len(splits["val"]), len(set(splits["test"]))) == (10, 50)
    assert set(splits["val"]) < set(splits["test"])
    assert len({name for name, *_ in splits["val"]}) > 2
    assert asked(tmp_path / "again", root)[1] == splits


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["annotations"].pop(), "disagree on question 0"),
        (lambda c: c["annotations"][0].update(image_id=7), "disagree on question 6"),
        (lambda c: c["annotations"].append(c["annotations"][0]), "same question_id"),
        (lambda c: c["annotations"][1].update(multiple_choice_answer=2), "entry 2 .* text"),
        (lambda c: c.pop("annotations"), "no list `annotations`"),
    ],
)
def test_broken_vqa(tmp_path, change, message):
    edit(layouts.vqa(tmp_path, ROWS) / "v2_mscoco_val2014_annotations.json", change)
    with pytest.raises(InputError, match=message):
        stored(tmp_path, VqaV2(), tmp_path)


def test_real_vqa(real_data, tmp_path):
    splits = asked(tmp_path, real_data / "vqa_v2")[1]
    assert {name: len(rows) for name, rows in splits.items()} == {
        "train": 29,
        "val": 14,
        "test": 14,
    }
    folder = real_data / "vqa_v2/text_only"
    questions, annotations = sorted(folder.glob("*.json"))
    assert len(vqa_v2.read_questions(vqa_v2.Split("", questions, annotations, folder))) == 1831


@pytest.mark.parametrize(
    ("settings", "folder", "count"),
    [(Voc(year=2012), "voc/VOCdevkit/VOC2012", 365), (Coco(split="train2017"), "coco", 129)],
)
def test_real_boxes_lie_inside_their_images(real_data, tmp_path, settings, folder, count):
    found = stored(tmp_path, settings, real_data / folder)
    assert len(found) == count
    for index in range(0, count, 5):
        boxes = found.boxes(index)
        assert (boxes >= 0).all() and (boxes[:, 2:] <= found.image(index).size).all()
