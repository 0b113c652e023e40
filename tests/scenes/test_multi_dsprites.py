import colorsys

import numpy as np
import pytest
from scenes import sources
from scenes.sources import answers, named, related

from objlens.config.errors import InputError
from objlens.config.scenes import MultiDSprites, OcLibrary
from objlens.datasets.sceneset import SceneSet
from objlens.datasets.synthetic import colors, multi_dsprites, oc_library

SCENES = 160
SIZES = {"train": 60, "val": 10, "test": 10}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dsprites")
    records = map(sources.dsprites_record, sources.dsprites(SCENES))
    sources.write_tfrecords(folder / "multi_dsprites" / multi_dsprites.FILE, records)
    return folder


def read(root, out, **settings):
    multi_dsprites.write(MultiDSprites(**SIZES | settings), root, out)
    return SceneSet(out)


def read_library(folder, change=lambda rows: {}, scenes=SCENES):
    drawn = sources.dsprites(SCENES)[:scenes]
    rows = [row | change(row) for row in map(sources.dsprites_rows, drawn)]
    path = folder / oc_library.FILES["multi_dsprites"]
    sources.write_library(path, rows, [d.image for d in drawn], [d.labels for d in drawn])
    oc_library.write(OcLibrary(dataset="multi_dsprites", **SIZES), folder, folder / "out.h5")
    return SceneSet(folder / "out.h5")


@pytest.fixture(scope="module")
def stored(root, tmp_path_factory):
    return read(root, tmp_path_factory.mktemp("out") / "out.h5")


def test_scenes_are_as_drawn(stored):
    assert answers(stored) == 22
    for row in range(len(stored)):
        drawn = sources.dsprites(SCENES)[int(stored.name(row))]
        assert np.array_equal(stored.image(row), drawn.image)
        assert np.array_equal(stored.mask(row), drawn.labels)
        assert named(stored, row) == [
            {
                "shape": o["shape"],
                "color": o["name"],
                "size": ("small", "large")[int(o["scale"] >= 0.8)],
            }
            for o in drawn.objects
        ]
        # One step of the grid of positions is within the margin, and two are beyond it.
        x, y = (np.array([31 * each[key] for each in drawn.objects]) for key in "xy")
        assert related(stored, row) == {
            name: [np.flatnonzero(axis > own + 1.5).tolist() for own in axis]
            for name, axis in {"left": -x, "right": x, "above": -y, "below": y}.items()
        }


def test_the_occlusion_filter_follows_the_true_areas(stored):
    kept = {int(stored.name(row)) for row in range(len(stored))}
    least = [
        min((drawn.labels == k).sum() / each["area"] for k, each in enumerate(drawn.objects, 1))
        for drawn in sources.dsprites(SCENES)[: max(kept) + 1]
    ]
    clear = [
        (index in kept, share > 0.5) for index, share in enumerate(least) if abs(share - 0.5) > 0.04
    ]
    assert set(clear) == {(True, True), (False, False)}
    assert stored.notes == {"left out with a sprite under 50% visible": len(least) - len(kept)}


def test_a_sprite_that_is_wholly_hidden_is_an_object_without_a_box(root, tmp_path):
    stored = read(root, tmp_path / "out.h5", min_visible=0, train=SCENES - 20)
    drawn = sources.dsprites(SCENES)
    counts, boxes = stored.scenes(0, SCENES).counts, [len(stored.boxes(i)) for i in range(SCENES)]
    assert counts.tolist() == [len(each.objects) for each in drawn]
    assert boxes == [len(np.unique(each.labels)) - 1 for each in drawn] != counts.tolist()


def test_training_sets_nest_and_share_the_rest(root, stored, tmp_path):
    small = read(root, tmp_path / "out.h5", train=15)
    for split in ("train", "val", "test"):
        names = [[each.name(row) for row in each.splits[split]] for each in (small, stored)]
        assert names[0] == names[1][:15]


def test_too_few_scenes_say_so_and_leave_the_old_file(root, tmp_path):
    (tmp_path / "out.h5").write_text("old")
    with pytest.raises(InputError, match=r"usable scenes; \d+ left out .* need 320,020"):
        read(root, tmp_path / "out.h5", train=320_000)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_path_is_the_file_or_a_folder_above(root, tmp_path):
    (path,) = multi_dsprites.files(MultiDSprites(), root)
    assert multi_dsprites.files(MultiDSprites(), path) == [path]
    with pytest.raises(InputError, match="should hold multi_dsprites_colored_on_grayscale"):
        multi_dsprites.files(MultiDSprites(), tmp_path)


def test_the_library_file_gives_the_same_set(stored, tmp_path):
    other = read_library(tmp_path)
    for key in ("names", "pixels", "masks", "boxes", "relations", "categorical/color"):
        assert np.array_equal(other.file[key], stored.file[key])


def test_relations_follow_the_picture_whatever_the_axes(stored, tmp_path):
    other = read_library(tmp_path, lambda rows: {"x": 1 - rows["y"], "y": rows["x"]})
    assert np.array_equal(other.file["relations"], stored.file["relations"])


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda r: {"shape": np.float32([0, 1, 3, 2])[r["shape"].astype(int)]}, "as ellipses"),
        (lambda r: {"shape": np.float32([0, 3, 2, 1])[r["shape"].astype(int)]}, "as hearts"),
        (lambda r: {"shape": r["shape"] - 1}, "shape code 0"),
        (lambda r: {"color": r["color"][:, ::-1]}, "colours are not"),
        (lambda r: {"color": r["color"] * 255}, "color outside"),
        (lambda r: {"scale": 1.5 - r["scale"]}, "scales of"),
        (lambda r: {"x": r["orientation"]}, "positions do not"),
        (lambda r: {"x": r["x"] * np.nan}, "not a number"),
        (lambda r: {"visibility": np.float32([1, 1, 0, 0, 0, 0])}, "does not list"),
    ],
)
def test_a_wrong_reading_is_an_error(change, fault, tmp_path):
    with pytest.raises(InputError, match=fault):
        read_library(tmp_path, change)
    assert not (tmp_path / "out.h5").exists()


def test_too_few_scenes_to_measure(tmp_path):
    with pytest.raises(InputError, match=r"too few scenes \(5\)"):
        read_library(tmp_path, scenes=5)


def test_colour_names_agree_with_the_web_colours():
    from matplotlib.colors import to_rgb

    web = {"brown": "saddlebrown", "pink": "hotpink", "purple": "rebeccapurple"}
    assert tuple(colors.color_name(to_rgb(web.get(n, n))) for n in colors.NAMES) == colors.NAMES


def test_every_colour_name_is_in_fair_use():
    draws = np.random.default_rng(0).uniform([0, 0.5, 0.5], 1, (2000, 3))
    names = [colors.color_name(colorsys.hsv_to_rgb(*hsv)) for hsv in draws]
    assert all(0.03 < names.count(name) / 2000 < 0.3 for name in colors.NAMES)
