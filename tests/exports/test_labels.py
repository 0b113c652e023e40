"""Labels as tools save them give the clean labels' result, or an error that names the cause."""

import io
import json
import re
import shutil
import tracemalloc
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
from exports import labelled
from exports.labelled import HEIGHT, SCENES, WIDTH, coco, masks, photographs, seen
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from scipy.ndimage import binary_dilation
from scores.shapes import rectangle

from objlens.api.photographs import opened
from objlens.config.errors import InputError
from objlens.config.own_data import OwnBoxes
from objlens.config.scores import Quick
from objlens.datasets import json_stream, remedies
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.sources import annotated, possible_scores
from objlens.datasets.photographs.coco_file import read_instances
from objlens.metrics.segmentation import mask_scores
from objlens.tasks.shared.steps import images as images_step


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return seen(coco(tmp_path_factory.mktemp("clean")))


def each(part, change):
    return lambda content: [change(record) for record in content[part]]


def repeated(change):
    def add(content):
        content["annotations"] += [item | change(item) for item in content["annotations"]]

    return add


def merged(content):
    content["images"] += [image | {"id": image["id"] + 100} for image in content["images"]]
    repeated(lambda item: {"image_id": item["image_id"] + 100})(content)


def brushed(content):
    for item in content["annotations"][::2]:
        item.update(iscrowd=1, segmentation=labelled.runs(item))


def as_lvis(image):
    image["coco_url"] = f"http://example.org/val2017/{image.pop('file_name')}"


def named(form):
    return each("images", lambda image: image.update(file_name=form.format(image["file_name"])))


def in_pairs(item):
    item["segmentation"] = np.reshape(item["segmentation"], (-1, 2)).tolist()


def unsized(content):
    for image in content["images"]:
        del image["width"], image["height"]


def nudged(item):
    return {"segmentation": [[value + 0.6 for value in item["segmentation"][0]]]}


COCO_FILES = {
    "twice": repeated(lambda item: {}),
    "twice, under other classes": repeated(lambda item: {"category_id": 9}),
    "twice, as RLE": repeated(lambda item: {"segmentation": labelled.runs(item)}),
    "twice, rounded otherwise": repeated(nudged),
    "twice, once as a box": repeated(lambda item: {"segmentation": []}),
    "merged with itself": merged,
    "brush": brushed,
    "corners in pairs": each("annotations", in_pairs),
    "no sizes": unsized,
    "annotations first": lambda content: content.update(images=content.pop("images")),
    "LVIS": each("images", as_lvis),
    "a tool's store": named(r"..\..\label-studio\media\upload\4\{}"),
    "an upload": named("/data/upload/4/cb0618f6-{}"),
}


@pytest.mark.parametrize("change", COCO_FILES.values(), ids=COCO_FILES)
def test_a_tools_coco_file_gives_what_the_clean_one_does(change, clean):
    assert seen(coco("mine", change)) == clean


def test_one_line_says_what_counts_and_what_was_left_out(capsys):
    def change(content):
        repeated(lambda item: {})(content)
        content["images"].append({"id": 99, "file_name": "empty.png"})
        crowd = {"image_id": 1, "iscrowd": 1, "segmentation": rectangle(0, 88, 9, 2)}
        content["annotations"].append(crowd)

    file = coco("mine", change)
    opened(file, None)
    opened(file, None)
    assert capsys.readouterr().err == (
        f"{file.absolute()}: 8 images, 24 objects, 1 crowd. Left out: images with no labelled "
        "object (1), repeated annotations (24).\n"
    )


@pytest.mark.parametrize("empty", [[[]], [[3, 4]], {"size": [HEIGHT, WIDTH], "counts": []}])
def test_empty_outlines_are_no_masks(empty, clean):
    file = coco("mine", each("annotations", lambda item: item.update(segmentation=empty)))
    assert seen(file) == [(*image[:3], None) for image in clean]
    assert possible_scores(OwnBoxes(path=str(file))) == ("corloc",)


def test_only_an_image_without_any_annotation_has_an_fg_ari_of_100():
    def change(content):
        first, second, third = (content["annotations"][at : at + 3] for at in (0, 3, 6))
        first[0]["segmentation"] = rectangle(0, 0, 9, 9)  # which the centre square lacks
        for item in second:
            item["segmentation"] = [[]]
        third[0]["segmentation"] = [[5, 5, 5, 5, 5, 5]]
        content["annotations"] = [first[0], *second, third[0]]

    file = CocoMasks(coco("mine", change))
    views = [file.masks(f"p{number}.png").view(crop=True).objects for number in range(4)]
    found = [mask_scores(view, np.zeros_like(view))["fg_ari"] for view in views]
    np.testing.assert_equal(found, [np.nan, np.nan, np.nan, 100])


def test_real_crowds_stay_crowds_among_brush_masks(real_data):
    from pycocotools import mask

    source = real_data / "coco/annotations/instances_train2017.json"
    content = json.loads(source.read_text())
    sizes = {image["id"]: (image["height"], image["width"]) for image in content["images"]}
    for item in (item for item in content["annotations"][::2] if not item["iscrowd"]):
        coded = mask.merge(mask.frPyObjects(item["segmentation"], *sizes[item["image_id"]]))
        item.update(iscrowd=1, segmentation=coded | {"counts": coded["counts"].decode()})
    Path("brush.json").write_text(json.dumps(content))
    for file in map(read_instances, (source, Path("brush.json"))):
        assert sum(item.crowd for name in file.images for item in file.items(name)) == 13


def as_fractions(item):
    item.update(bbox=np.divide(item["bbox"], [WIDTH, HEIGHT] * 2).tolist(), segmentation=[])


def as_corners(item):
    x, y, width, height = item["bbox"]
    item["bbox"] = [x, y, x + width, y + height]


@pytest.mark.parametrize(
    ("scale", "change", "message"),
    [
        (0.5, unsized, "reach far outside.*resized after labelling"),
        (2, unsized, r"no label reaches past 4\d%.*resized after labelling"),
        (0.5, lambda content: None, "is 60 by 45 pixels.* 120 by 90.*neither resized"),
        (1, each("annotations", as_fractions), "fractions of the image"),
        (1, each("annotations", as_corners), "not x, y, width and height"),
        (1, each("annotations", lambda item: item.update(iscrowd=1)), "All are crowds"),
    ],
)
def test_labels_of_another_size_are_refused(scale, change, message):
    photographs("mine/images", lambda image: image.resize((int(120 * scale), int(90 * scale))))
    with pytest.raises(InputError, match=message):
        opened(coco("mine", change), None)


def tagged(tag, stored=None):
    exif = Image.Exif()
    exif[0x0112] = tag
    photographs("mine/images", lambda i: i if stored is None else i.transpose(stored), exif=exif)


def boxes_alone(folder):
    return coco(folder, each("annotations", lambda item: item.pop("segmentation")))


def yolo(folder, polygons=True, part=""):
    if not Path(folder, "images").exists():
        photographs(Path(folder, "images", part))
    (labels := Path(folder, "labels", part)).mkdir(parents=True)
    (labels / "classes.txt").write_text("red\ngreen\nblue\n")
    for name, (_, things) in SCENES.items():
        lines = []
        for (x, y, width, height), kind in things:
            box = [x + width / 2, y + height / 2, width, height]
            values = np.reshape(rectangle(x, y, width, height) if polygons else box, (-1, 2))
            shares = (values / (WIDTH, HEIGHT)).ravel()
            lines.append(f"{kind - 1} {' '.join(f'{share:.6f}' for share in shares)}\r\n")
        (labels / name).with_suffix(".txt").write_text("".join(lines) + "\n")
    return labels


@pytest.mark.parametrize("save", [coco, boxes_alone, masks, yolo])
@pytest.mark.parametrize("tag", [2, 3, 6])
def test_labels_on_the_stored_pixels_of_tagged_photographs_need_saying_so(save, tag, clean):
    tagged(tag)
    data = save("mine")
    with pytest.raises(InputError, match=r"orientation tag.*pass upright=False"):
        opened(data, None)
    assert [image[:3] for image in seen(data, upright=False)] == [image[:3] for image in clean]


@pytest.mark.parametrize("save", [coco, masks, yolo])
@pytest.mark.parametrize(("tag", "stored"), [(3, Image.ROTATE_180), (6, Image.ROTATE_90)])
def test_labels_on_turned_photographs_are_taken_as_they_are(save, tag, stored, clean):
    tagged(tag, stored)
    assert seen(save("mine")) == clean


def test_masks_that_are_upside_down_are_refused_unless_they_are_vouched_for():
    folder = masks("mine", np.flipud)
    with pytest.raises(InputError, match=r"flipped upside down.*pass upright=True"):
        opened(folder, None)
    assert len(opened(folder, None, upright=True).names) == 8


def through(save, **options):
    def change(labels):
        save(file := io.BytesIO(), labels, **options)
        return Image.open(file)

    return change


def as_jpeg(file, labels, step):
    Image.fromarray(labels * step).save(file, "JPEG", quality=90)


def coloured(background):
    return lambda labels: np.uint8([background, (200, 0, 0), (0, 90, 0), (9, 9, 200)])[labels]


def outlined(paint, outline):
    def change(labels):
        painted = paint(labels)
        painted[binary_dilation(labels > 0, iterations=2) & (labels == 0)] = outline
        return painted

    return change


BACKGROUNDS = {
    "imsave": through(matplotlib.image.imsave),
    "another colour map": through(matplotlib.image.imsave, cmap="jet"),
    "colours on white": coloured((255, 255, 255)),
    "greys on white": lambda labels: 255 - 60 * labels,
    "numbers from 0 on white": lambda labels: labels - np.uint8(1),
    "numbers from 1": lambda labels: labels + 1,
}


@pytest.mark.parametrize("change", BACKGROUNDS.values(), ids=BACKGROUNDS)
def test_a_background_that_is_not_black_is_found(change, clean):
    assert seen(masks("mine", change)) == clean


@pytest.mark.parametrize(
    "change",
    [
        outlined(coloured((0, 0, 0)), (224, 224, 192)),
        outlined(coloured((255, 255, 255)), (0, 0, 0)),
        outlined(np.uint16, 65535),
        outlined(lambda labels: labels * 70, 255),
    ],
)
def test_an_outline_of_any_colour_is_read_as_vocs(change, clean):
    found = seen(masks("mine", change))
    assert found == seen(masks("voc", outlined(np.copy, 255)))
    assert [image[:3] for image in found] == [image[:3] for image in clean]


@pytest.mark.parametrize(
    "change",
    [
        lambda labels: Image.fromarray(labels * 80).filter(ImageFilter.GaussianBlur(1)),
        lambda labels: Image.fromarray(labels).resize((240, 180), Image.BILINEAR),
        lambda labels: Image.fromarray(coloured((0, 0, 0))(labels)).resize(
            (80, 60), Image.BILINEAR
        ),
        through(as_jpeg, step=80),
        through(as_jpeg, step=1),
    ],
)
def test_smoothed_masks_are_refused(change):
    with pytest.raises(
        InputError, match="was smoothed, resized with interpolation, or once a JPEG"
    ):
        opened(masks("mine", change), None)


def test_pictures_of_classes_are_refused_as_their_colours_change():
    folder = masks("mine", BACKGROUNDS["imsave"])
    shutil.copytree("mine/masks", "mine/classes")
    with pytest.raises(InputError, match="stand for other classes in each image"):
        opened(folder, None)


@pytest.mark.parametrize("other", ["overlays", "drawn"])
@pytest.mark.parametrize("save", [coco, masks])
def test_a_missing_photograph_is_an_error_though_a_namesake_lies_elsewhere(save, other):
    data = save("mine")
    Path("mine", other).mkdir()
    Path("mine/images/p3.png").rename(Path("mine", other, "p3.png"))
    Path("mine/images").rename("mine/ours")
    with pytest.raises(InputError, match=r"p3\.png"):
        opened(data, None)


def test_a_path_from_elsewhere_is_not_matched_with_another_splits_photograph():
    photographs("mine/images/train")
    with pytest.raises(InputError, match=r"8 of 8 images .*as image_folder="):
        opened(coco("mine", named("/home/me/val/{}")), None)


def with_copies(content):
    """Each photograph again as it is, and again as a JPEG."""
    items = list(content["annotations"])
    for image in list(content["images"]):
        source = Path("mine/images", image["file_name"])
        for step, name in enumerate([f"a-{source.name}", f"{source.stem}-saved.jpg"], 1):
            Image.open(source).save(source.with_name(name), quality=95, subsampling=0)
            key = image["id"] + 100 * step
            content["images"].append(image | {"id": key, "file_name": name})
            own = (item for item in items if item["image_id"] == image["id"])
            content["annotations"] += [item | {"image_id": key} for item in own]


def test_copies_of_a_photograph_count_once_in_python_and_in_a_study(clean):
    file = coco("mine", with_copies)
    assert seen(file) == clean
    assert len({image[1] for image in seen(file, count=6)}) == 6
    entry = OwnBoxes(path=str(file))
    (remark,) = images_step.run(Path("out.h5"), entry, Path("mine"))
    assert remark.startswith("copies of other photographs left out (16): images/a-p0.png")
    assert annotated(entry, Path("mine"), Path("out.h5")).names == [f"images/{n}" for n in SCENES]


def panoptic(folder):
    def change(content):
        Path(folder, "labels").mkdir()
        items, content["annotations"] = content["annotations"], []
        for image in content["images"]:
            name, own = image["file_name"], [i for i in items if i["image_id"] == image["id"]]
            labels = labelled.label_map(name)
            colours = np.uint8([(7, 7, 7), (1, 2, 3), (2, 2, 3), (3, 2, 3)])[labels]
            Image.fromarray(colours).save(Path(folder, "labels", name))
            parts = [item | {"id": 197120 + at} for at, item in enumerate(own, 1)]
            parts.append({"id": 460551, "category_id": 92, "bbox": [0, 0, WIDTH, HEIGHT]})
            parts = [{k: v for k, v in part.items() if k != "segmentation"} for part in parts]
            record = {"image_id": image["id"], "file_name": name, "segments_info": parts}
            content["annotations"].append(record)
            image["file_name"] = f"images/{name}"
        content["categories"] = [{"id": key, "isthing": int(key < 9)} for key in (1, 2, 3, 92)]

    return coco(folder, change)


def labelme(folder):
    photographs(folder)
    for name, (_, things) in SCENES.items():
        shapes = [{"label": "tip", "points": [[1, 1]], "shape_type": "point"}]
        for group, ((x, y, width, height), kind) in enumerate(things):
            for part in ((x, y, 9, height), (x + 9, y, width - 9, height)):
                points = np.reshape(rectangle(*part), (-1, 2)).tolist()
                shapes.append({"label": f"class {kind}", "points": points, "group_id": group})
        content = {"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}
        Path(folder, name).with_suffix(".json").write_text(json.dumps(content))
    return Path(folder)


FORMATS = {
    "panoptic": panoptic,
    "LabelMe": labelme,
    "YOLO's labels": yolo,
    "YOLO's folder": lambda folder: yolo(folder).parent,
    "a split of YOLO's": lambda folder: yolo(folder, part="val"),
    "a split's folder": lambda folder: yolo(f"{folder}/valid").parents[1],
    "a folder with a COCO file": lambda folder: coco(folder).parent,
}


@pytest.mark.parametrize("save", FORMATS.values(), ids=FORMATS)
def test_each_format_gives_what_cocos_does(save, clean, score):
    data = save("mine")
    assert seen(data) == clean
    found, twin = opened(data, None), opened(coco("twin"), None)
    classes = (each.example(each.sample(1)[0], 8, Quick()).masks.classes for each in (found, twin))
    np.testing.assert_array_equal(*classes)
    boxes = {name: [x, y, x + w, y + h] for name, (_, [((x, y, w, h), _), *_]) in SCENES.items()}
    Path("boxes.json").write_text(json.dumps(boxes))
    assert score("corloc", "--data", data, "--boxes", "boxes.json")["correct"] == 8
    assert score("masks", "--data", data, "--masks", masks("found") / "masks")["mbo_i"] == 100


def test_yolos_boxes_give_cocos(clean):
    assert seen(yolo("mine", polygons=False)) == [(*image[:3], None) for image in clean]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 60 45 20 20", "60 is no fraction"),
        ("0 0.5 0.5 0.2 0.2 0.93", "5 numbers follow the class, as with scores"),
        ("0 0.5 0.5 0.2 wide", "could not convert"),
    ],
)
def test_a_faulty_line_of_yolos_is_named(line, message):
    (yolo("mine") / "p2.txt").write_text(f"\n{line}\n")
    with pytest.raises(InputError, match=rf"p2\.txt, line 2: {message}"):
        opened("mine", None)


@pytest.mark.parametrize("save", [yolo, labelme])
def test_hidden_copies_are_passed_over_and_photographs_without_labels_counted(save, clean, capsys):
    labels = save("mine")
    (labels / ".ipynb_checkpoints").mkdir()
    file = next(each for each in labels.glob("p0.*") if each.suffix != ".png")
    shutil.copy(file, labels / ".ipynb_checkpoints" / f"p0-checkpoint{file.suffix}")
    (labels / ".ipynb_checkpoints/notes.xml").write_text("<notes/>")
    Image.new("RGB", (8, 8)).save(next(Path("mine").rglob("p0.png")).with_name("empty.png"))
    assert seen(labels) == clean
    assert "Left out: images with no labelled object (1)" in capsys.readouterr().err


def test_yolos_numbers_may_be_quoted_as_a_spreadsheet_saves_them(clean):
    file = yolo("mine") / "p0.txt"
    file.write_text(re.sub(r"(\S+)", r'"\1"', file.read_text()).replace(" ", ","))
    assert seen("mine") == clean


def test_yolos_keypoints_do_not_pass_for_polygons():
    labels = yolo("mine", polygons=False)
    for file in labels.glob("p*.txt"):
        kind, x, y, width, height = map(float, file.read_text().split()[:5])
        points = [x - width / 3, y - height / 3, 0, 0, x + width / 4, y + height / 3]
        file.write_text(" ".join(map(str, [kind, x, y, width, height, *points])))
    with pytest.raises(InputError, match=r"keypoints.*first five numbers"):
        opened(labels, None)


def in_vocs_layout(folder):
    (folder / "ImageSets/Segmentation").mkdir(parents=True)
    (folder / "ImageSets/Segmentation/val.txt").write_text("\n".join(n[:-4] for n in SCENES))
    for file in (folder / "images").rename(folder / "JPEGImages").glob("*.png"):
        file.rename(file.with_suffix(".jpg"))
    objects = (folder / "masks").rename(folder / "SegmentationObject")
    return shutil.copytree(objects, folder / "SegmentationClass").parent


def test_masks_in_vocs_layout_are_questioned_too(clean):
    white = masks("white", lambda labels: np.where(labels, labels, 255).astype(np.uint8))
    assert seen(in_vocs_layout(white)) == clean
    blur = ImageFilter.GaussianBlur(1.5)
    smooth = masks("smooth", lambda labels: Image.fromarray(labels * 80).filter(blur))
    with pytest.raises(InputError, match="was smoothed"):
        seen(in_vocs_layout(smooth))


def test_a_part_of_a_format_is_refused_by_that_formats_name():
    with pytest.raises(InputError, match=r"LabelMe's file for one image\. Give the folder"):
        opened(labelme("one") / "p0.json", None)
    with pytest.raises(InputError, match="For YOLO's labels, give their folder"):
        opened(yolo("two") / "p0.txt", None)
    file = panoptic("three")
    shutil.rmtree("three/labels")
    with pytest.raises(InputError, match="panoptic format, whose masks lie in the folder"):
        opened(file, None)


def test_a_remedy_is_worded_for_where_the_user_is():
    tagged(3)
    entry = OwnBoxes(path=str(coco("mine")))
    with pytest.raises(InputError, match="set `upright: false`"):
        images_step.run(Path("out.h5"), entry, Path("mine"))
    with pytest.raises(InputError, match="pass --no-upright"), remedies.as_flags():
        images_step.run(Path("out.h5"), entry, Path("mine"))
    Path("mine/images/p0.png").write_bytes(b"")
    with pytest.raises(InputError, match="pass skip_unreadable=True"):
        opened(entry.path, None, upright=False)
    assert len(opened(entry.path, None, upright=False, skip_unreadable=True).names) == 7


def test_objlens_score_takes_the_flag_that_it_advises(score):
    tagged(3)
    arguments = "masks", "--data", masks("mine"), "--masks", masks("found") / "masks"
    with pytest.raises(InputError, match="pass --no-upright"):
        score(*arguments)
    found = score(*arguments, "--no-upright")
    assert (found["mbo_i"], found["mbo_c"]) == (100, None)


def test_a_coco_file_with_37000_images_first_is_read_without_holding_its_outlines():
    note, outline = "x" * 250, json.dumps([[1.25] * 3000])
    images = (
        f'{{"id": {key}, "file_name": "{key}.jpg", "url": "{note}"}}' for key in range(37_000)
    )
    item = f'{{"image_id": 7, "bbox": [1, 1, 5, 5], "segmentation": {outline}}}'
    form = '{{"images": [{}], "annotations": [{}]}}'
    Path("big.json").write_text(form.format(",".join(images), item))
    assert "masks" in possible_scores(OwnBoxes(path="big.json"))

    Path("long.json").write_text(form.format('{"id": 7, "file_name": "a"}', ",".join([item] * 300)))
    tracemalloc.start()
    found = read_instances(Path("long.json"))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < Path("long.json").stat().st_size / 20
    assert found.items("a")[-1].outline() == json.loads(item)


LEAVES = st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3), max_leaves=6)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(
    st.dictionaries(st.text(max_size=3), VALUES, max_size=4),
    st.sampled_from([None, 1]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 9),
)
def test_streaming_agrees_with_reading_whole_at_any_size_of_window(
    content, indent, encoding, chunk
):
    Path("a.json").write_text(json.dumps(content, indent=indent, ensure_ascii=False), encoding)
    file, found = json_stream.JsonFile(Path("a.json")), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "CHUNK_BYTES", chunk)
        for key, value, start, length in file.entries():
            assert not length or file.entry(start, length) == value
            found[key] = [*found.get(key, []), value] if length else value
    assert found == content
