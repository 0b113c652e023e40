"""A user's own questions, boxes and scenes, as people save them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from own.samples import ANSWERS, coco_file, csv_text, photographs, question_rows, scenes_file
from PIL import Image

from objlens.config.errors import InputError
from objlens.config.own_data import OwnBoxes, OwnQuestions, OwnScenes
from objlens.datasets.imageset import ImageSet
from objlens.datasets.names import match_names
from objlens.datasets.own import own_boxes, own_questions, own_scenes
from objlens.datasets.photographs import voc
from objlens.datasets.photographs.boxes import read_truth
from objlens.datasets.questionset import QuestionSet
from objlens.datasets.sceneset import SceneSet

ROWS = question_rows()
CLEAN = csv_text(ROWS)
OBJECTS = [{"image": i, "question": q, "answer": a} for i, q, a in ROWS]
WITH_SPLIT = ("image", "question", "answer", "split")


@pytest.fixture(autouse=True)
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return photographs()


def stored(reader, settings):
    root, out = reader.locate(settings, Path(settings.path)), Path(f"{np.random.rand()}.h5")
    assert all(file.is_file() for file in reader.files(settings, root))
    reader.write(settings, root, out)
    return SceneSet(out, root)


def asked(content, **settings):
    """Each split's (image, question, answer, category), and the stored questions."""
    Path("q.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = OwnQuestions(path="q.csv", **settings)
    images, out = stored(own_questions, settings), Path(f"{np.random.rand()}.h5")
    own_questions.write_questions(settings, images, out)
    found = QuestionSet(out)
    rows = [
        (images.name(found.image[i]), text, int(found.answer[i]), int(found.category[i]))
        for i, text in enumerate(found.texts(0, len(found)))
    ]
    return {split: rows[span.start : span.stop] for split, span in found.splits.items()}, found


def test_every_question_is_kept_as_text_and_no_image_is_in_two_splits():
    splits, found = asked(CLEAN)
    assert sorted(found.answers) == sorted(ANSWERS)
    rows = [
        [image, text, found.answers[code]] for s in splits.values() for image, text, code, _ in s
    ]
    assert sorted(rows) == sorted(ROWS)
    images = {split: {row[0] for row in part} for split, part in splits.items()}
    assert {split: len(part) for split, part in images.items()} == {"train": 7, "val": 1, "test": 2}
    assert len(set.union(*images.values())) == 10
    assert asked(CLEAN, seed=1)[0] != splits


def changed(change):
    return csv_text([change(*row) for row in ROWS])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        csv_text(ROWS, ";"),
        csv_text(ROWS, "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,\n\n"),
        'My "questions", 2026\n\n' + CLEAN,
        "\ufeffsep=;\r\nTitle;;\r\n" + csv_text(ROWS, ";").replace("\n", ";;\r\n;;\r\n"),
        csv_text(ROWS, header=(" Image", "QUESTION ", "Answer")),
        csv_text(
            [[a, "x", q, i] for i, q, a in ROWS], header=("answer", "", "question", "File name")
        ),
        csv_text(ROWS[:5]) + csv_text(ROWS[5:]),
        csv_text(ROWS[5:] + ROWS[:5]),
        changed(lambda i, q, a: [i.upper(), q, a.upper() if "3" in i else a.lower()]),
        changed(lambda i, q, a: [i.replace("/", "\\"), f" {q} ", f"{a}\u00a0"]),
        changed(lambda i, q, a: ["C:\\Users\\me\\" + i.replace("/", "\\"), q, a]),
        changed(lambda i, q, a: [Path(i).stem, q.replace("é", "e\u0301"), a]),
        "\n".join(
            json.dumps({"Image": i, "question": q, "answer": 7 if a == "7" else a, "id": [1]})
            for i, q, a in ROWS
        ),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2, ensure_ascii=False),
        json.dumps({"info": {}, "Questions": OBJECTS}, indent=2),
        "".join(json.dumps(each, indent=2) for each in OBJECTS),
    ],
    ids=range(21),
)
def test_a_spreadsheets_file_gives_what_a_clean_one_does(content):
    assert asked(content)[0] == asked(CLEAN)[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("answer", "label"), "no column named answer"),
        (CLEAN.replace("answer", "answer,Answer"), "two columns named answer"),
        (CLEAN + "p0,Red, or blue?,red\n", "line 52: it has more cells"),
        (CLEAN + '\np0,"Red?,no\n', "line 53: not valid CSV"),
        (CLEAN + "p0,Red?,\n", "line 52: it has no answer"),
        (CLEAN + "p0.jpg,Red?,no\n", "1 of 11 images .* 'p0.jpg'"),
        (csv_text([]), "has no question. Add"),
        (csv_text(ROWS[:5]), "one distinct image"),
        (csv_text([[f"p{i}", "Name?", f"n{i}"] for i in range(5)]), "no test question has"),
        (csv_text([[*ROWS[0], "train"], [*ROWS[1], "test"]], header=WITH_SPLIT), "the same image"),
        (csv_text([[*ROWS[0], "train"], [*ROWS[5], ""]], header=WITH_SPLIT), "line 3: the split"),
        (csv_text([[*ROWS[0], "tset"]], header=WITH_SPLIT), "'tset' is not train"),
        (csv_text([[*ROWS[0], "train"]], header=WITH_SPLIT), "both train and test"),
        ('{"image": "p0", "question": "Red?", "answer": ["a"]}', "line 1: not an object of texts"),
        (json.dumps([*OBJECTS, {"image": "p0", "answer": 1}]), "entry 51: it has no question"),
        (json.dumps([OBJECTS[0], ["p0"]]), "entry 2: not an object of texts"),
        (json.dumps(OBJECTS, indent=1)[:-9], "neither JSON nor JSON Lines .*line 250"),
        (json.dumps(OBJECTS[0]) + '\n\n{"image": "p0"}', "line 3: it has no question"),
    ],
    ids=range(20),
)
def test_a_faulty_file_names_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        asked(content)


def test_given_splits_hold_and_answers_that_training_lacks_cannot_be_chosen():
    rows = [["p0", "A?", "yes", "Train", "Kind"], ["p1", "B?", "zebra", "train", ""]]
    rows += [["p2", "C?", "ant", "TEST", "kind"], ["p2", "D?", "Yes", "test", "Kind"]]
    splits, found = asked(csv_text(rows, header=(*WITH_SPLIT, "category")))
    assert (found.answers, found.choices) == (("yes", "zebra", "ant"), 2)
    assert found.categories == ("Kind", "Other")
    assert [row[1:] for row in splits["test"]] == [("D?", 0, 0), ("C?", 2, 0)]
    assert splits["val"] == splits["test"][:1]


def test_copies_of_an_image_stay_in_one_split(names):
    shutil.copytree("photos", "copies")
    rows = ROWS + [[image.replace("photos", "copies"), *rest] for image, *rest in ROWS]
    stems = [{Path(row[0]).name for row in part} for part in asked(csv_text(rows))[0].values()]
    assert sum(map(len, stems)) == len(names)


def turn(name):
    """Store it grey and on its side, with the tag that turns it back."""
    image, exif = Image.open(name).convert("L"), Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(name, exif=exif)
    return np.asarray(image.convert("RGB"))


def test_a_grey_rotated_photograph_is_seen_upright():
    upright = turn("photos/p0.png")
    Path("q.csv").write_text(CLEAN)
    images = stored(own_questions, OwnQuestions(path="q.csv"))
    assert np.array_equal(images.image(images.names().index("photos/p0.png")), upright)


def test_names_that_could_be_two_images_are_refused():
    known, source = ["a/1.jpg", "b/1.jpg", "2.jpg", "2.JPG"], Path("f")
    assert match_names(["A\\1", "2.JPG", "c/1.jpg"], known, source) == {
        "A\\1": "a/1.jpg",
        "2.JPG": "2.JPG",
    }
    for given in (["1.jpg"], ["2"]):
        with pytest.raises(InputError, match="could be"):
            match_names(given, known, source)


XML = (
    "<annotation><filename>old.PNG</filename><size><width>40</width><height>30</height></size>"
    "<object><bndbox><xmin>9</xmin><ymin>7</ymin><xmax>24</xmax><ymax>22</ymax></bndbox></object>"
    "</annotation>"
)


@pytest.mark.parametrize("path", ["annotations/boxes.json", "photos", "Labels"])
def test_coco_and_voc_boxes_land_on_the_object(names, path):
    turn("photos/p0.png")
    if path.endswith(".json"):
        coco_file(names, Path(path))
    else:
        Path(path).mkdir(exist_ok=True)
        for name in names:
            Path(path, name).with_suffix(".xml").write_text(XML)
    images = stored(own_boxes, OwnBoxes(path=path))
    assert len(images) == len(names)
    for row in range(len(images)):
        bright = images.image(row).convert("L").point(lambda value: value > 128).getbbox()
        assert images.boxes(row).tolist() == [list(bright)]
    with pytest.raises(InputError, match=r"30 by 40 pixels.*`upright: true`"):
        stored(own_boxes, OwnBoxes(path=path, upright=False))


def test_official_layouts_give_the_official_readers_boxes(real_data):
    year = real_data / "voc/VOCdevkit/VOC2012"
    instances = real_data / "coco/annotations/instances_train2017.json"
    truths = {
        year: voc.read_truth(year, "trainval"),
        instances: read_truth(instances, None, None).boxes,
    }
    for path, truth in truths.items():
        settings = OwnBoxes(path=str(path))
        found = own_boxes.source(settings, own_boxes.locate(settings, path))
        boxes = {Path(k).name: found.file.instances.boxes(v) for k, v in found.names.items()}
        assert boxes == {name: each for name, each in truth.items() if each}


def test_scenes_keep_their_own_words_with_their_own_images(names):
    scenes_file(names)
    scenes = stored(own_scenes, OwnScenes(path="scenes.json", image_size=32))
    assert scenes.vocabulary.attributes == {"color": ("ochre", "teal"), "shape": ("mug", "plate")}
    assert [len(rows) for rows in scenes.splits.values()] == [7, 1, 2]
    objects = scenes.properties(0, len(scenes))
    for row, name in enumerate(scenes.names()):
        number = int(name[-5])
        expected = Image.open(name).resize((32, 32), Image.Resampling.BILINEAR)
        assert np.array_equal(ImageSet(scenes.path).image(row), expected)
        assert objects.categorical["color"][row].tolist() == [1 - number % 2, 1]
        assert objects.numerical["y"][row, :, 0].tolist() == [2 * number, number]
    assert scenes.scenes(0, 1).relations[0].nonzero()[1].tolist() == [1, 0]
    with pytest.raises(InputError, match="max_objects: 2"):
        stored(own_scenes, OwnScenes(path="scenes.json", max_objects=1))
