"""What an earlier release made from misread labels is made again, and nothing else is."""

import json
import shutil
from pathlib import Path

import pytest
from exports.labelled import coco, masks
from exports.test_labels import BACKGROUNDS, brushed, repeated, tagged, with_copies
from photographs import layouts

from objlens.config.masks import OwnMasks
from objlens.config.own_data import OwnBoxes
from objlens.config.scores import Quick
from objlens.engine import versions
from objlens.engine.artifact import describe
from objlens.engine.outside import look_again
from objlens.engine.records import recipe, save_record
from objlens.tasks.shared import datasets, misread


def planned(settings):
    """The image set's fingerprint, and what the scores' own fingerprints gain."""
    look_again()
    images = datasets.images(layouts.study(data=settings), "data")["images"]
    return images, misread.of_masks(images, Quick(scores=("masks",), crop=False))


def made_by(version, settings):
    images = planned(settings)[0]
    images.path.parent.mkdir(parents=True, exist_ok=True)
    save_record(images.path, recipe(images) | {"versions": {"objlens": version}})
    return images.fingerprint


def boxes(change):
    return lambda: OwnBoxes(path=str(coco("mine", change)))


@pytest.mark.parametrize(
    ("save", "images_again", "scores_again"),
    [
        (boxes(lambda content: None), False, False),
        (lambda: OwnMasks(path=f"{masks('mine')}/masks"), False, False),
        (boxes(repeated(lambda item: {})), False, True),
        (boxes(brushed), True, False),
        (boxes(with_copies), True, False),
        (lambda: OwnMasks(path=f"{masks('mine', BACKGROUNDS['imsave'])}/masks"), True, False),
    ],
)
def test_only_results_from_misread_labels_are_made_again(save, images_again, scores_again):
    settings = save()
    old = made_by("0.4.0", settings)
    assert (planned(settings)[0].fingerprint, planned(settings)[1]) == (old, ())
    made_by("0.3.0", settings)
    for _ in ("with the data", "in a clone that lacks both it and the store"):
        images, further = planned(settings)
        assert (images.fingerprint != old, bool(further)) == (images_again, scores_again)
        for folder in ("mine", "results"):
            shutil.rmtree(folder, ignore_errors=True)
    assert "version of datasets.check" in versions.identity("images", (misread.CHECK,))


def test_labels_that_are_now_refused_find_their_results_again_once_vouched_for():
    tagged(3)
    path = str(coco("mine"))
    old = made_by("0.3.0", OwnBoxes(path=path))
    assert planned(OwnBoxes(path=path))[0].fingerprint != old
    assert planned(OwnBoxes(path=path, upright=True))[0].fingerprint == old
    assert json.dumps(describe(OwnBoxes(path=path))) == '{"kind": "own_boxes", "upright": true}'
    assert len(json.loads(Path("data/manifests/labels/data.json").read_text())["misread"]) == 3
