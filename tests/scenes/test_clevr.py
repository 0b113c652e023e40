"""The official CLEVR folder, and what its real scenes say of the other readers' assumptions."""

import json
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from scenes import sources
from scenes.sources import CLEVR_CODES, answers, named, related

from objlens.config.errors import InputError
from objlens.config.scenes import Clevr
from objlens.datasets.sceneset import SceneSet
from objlens.datasets.scenewriter import Scene
from objlens.datasets.synthetic import audit, clevr, clevr_with_masks, renders
from objlens.datasets.synthetic.geometry import GROUND, GROUND_MARGIN, relate

ONE_EACH = Clevr(train=1, val=1, test=1)


@pytest.fixture(scope="module")
def official(real_data):
    top = real_data / "clevr" / "CLEVR_v1.0"
    return top, json.loads((top / "scenes" / "CLEVR_train_scenes.json").read_bytes())["scenes"]


def test_computed_relations_are_the_official_ones(official):
    for scene in official[1]:
        x, y, _ = np.transpose([each["3d_coords"] for each in scene["objects"]])
        tables = zip(GROUND, relate(x, y, GROUND, GROUND_MARGIN), strict=True)
        found = {name: [np.flatnonzero(row).tolist() for row in table] for name, table in tables}
        assert found == scene["relationships"]


def test_the_official_folder(official, tmp_path):
    top, scenes = official
    clevr.write(Clevr(train=40, val=10, test=10), top.parent, tmp_path / "out")
    stored = SceneSet(tmp_path / "out")
    assert (len(stored), answers(stored), stored.has_masks) == (60, 24, False)
    for row in range(60):
        scene = scenes[int(stored.name(row)[-6:])]
        assert named(stored, row) == [
            {key: o[key] for key in CLEVR_CODES} for o in scene["objects"]
        ]
        assert related(stored, row) == scene["relationships"]
    with pytest.raises(InputError, match="has no masks"):
        stored.mask(0)
    with pytest.raises(InputError, match=r"60 usable scenes.* 455 left out for want of an image"):
        clevr.write(Clevr(), top, tmp_path / "more")


def test_the_colour_and_material_checks_pass_real_renders_and_no_swap(official):
    top, scenes = official
    objects, (y, x) = [], np.indices((320, 480))
    for scene in scenes:
        path = top / "images" / "train" / scene["image_filename"]
        if path.exists():
            # A disc inside each object stands in for its mask.
            pixels = np.asarray(Image.open(path))[::3, ::3, :3]
            mask = np.zeros(pixels.shape[:2], np.uint8)
            for k, each in sorted(
                enumerate(scene["objects"]), key=lambda o: -o[1]["pixel_coords"][2]
            ):
                across, down, depth = each["pixel_coords"]
                radius = clevr.FOCAL_LENGTH * each["3d_coords"][2] / depth
                mask[np.hypot(x[::3, ::3] - across, y[::3, ::3] - down) < 0.9 * radius] = k + 1
            whole = Scene(path.stem, pixels, mask, *renders.read_labels(scene, CLEVR_CODES))
            objects += [(whole, region) for region in audit.regions(whole)]
    sample = list({scene.name: scene for scene, _ in objects}.values())
    audit.check_ground_relations(top, sample)
    clevr_with_masks.check_surfaces(top, objects)

    def swap(key, a, b):
        for scene in sample:
            scene.categorical[key][:] = [{a: b, b: a}.get(v, v) for v in scene.categorical[key]]

    for key in ("color", "material"):
        for pair in combinations(CLEVR_CODES[key], 2):
            swap(key, *pair)
            with pytest.raises(InputError, match="coded as"):
                clevr_with_masks.check_surfaces(top, objects)
            swap(key, *pair)


@pytest.fixture
def folder(tmp_path):
    """Two training scenes and one for validation. The first has an object beyond the crop."""
    top = tmp_path / "CLEVR_v1.0"
    (top / "scenes").mkdir(parents=True)
    for part, columns in {"train": (20, 90), "val": (240,)}.items():
        (top / "images" / part).mkdir(parents=True)
        scenes = []
        for index, column in enumerate(columns):
            drawn, name = sources.renders(1)[0], f"CLEVR_{part}_{index:06d}.png"
            image = Image.new("RGBA", (480, 320), (255, 0, 0, 255))
            image.paste((0, 0, 9, 128), (96, 24, 384, 312))
            image.save(top / "images" / part / name)
            place = {"3d_coords": [0, 0, 0.35], "pixel_coords": [column, 160, 10]}
            scenes.append(
                {"image_filename": name, "objects": [each | place for each in drawn.objects]}
                | {"relationships": sources.relationships(drawn)}
            )
        (top / "scenes" / f"CLEVR_{part}_scenes.json").write_text(json.dumps({"scenes": scenes}))
    return top


def test_validation_scenes_follow_the_training_ones(folder, tmp_path):
    for root in (tmp_path, folder, folder / "scenes", folder / "scenes" / clevr.FIRST):
        assert len(clevr.files(ONE_EACH, root)) == 5
    clevr.write(ONE_EACH, folder, tmp_path / "out")
    stored = SceneSet(tmp_path / "out")
    assert stored.name(2) == "CLEVR_val_000000"
    assert stored.image(0).getcolors() == [(128 * 128, (0, 0, 9))]
    assert stored.notes == {"kept with an object out of view": 1}
    with pytest.raises(InputError, match="2 usable scenes; 1 left out with an object out of view"):
        clevr.write(Clevr(train=1, val=1, test=1, drop_hidden=True), folder, tmp_path / "fewer")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda text: text[:-40], "not valid JSON"),
        (lambda text: "<html>", "not valid JSON"),
        (lambda text: text.replace("relationships", "relations"), "scene 0 is not a CLEVR scene"),
        (lambda text: text.replace('"color": "', '"color": "dark '), "the color 'dark "),
    ],
)
def test_a_damaged_scenes_file(change, fault, folder, tmp_path):
    path = folder / "scenes" / clevr.FIRST
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=fault):
        clevr.write(ONE_EACH, folder, tmp_path / "out")


def test_a_folder_without_clevr_says_what_it_should_hold(tmp_path):
    with pytest.raises(InputError, match=r"should hold CLEVR_v1\.0"):
        clevr.files(ONE_EACH, tmp_path)
