"""A torch Dataset as the data of `evaluate`."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import TensorDataset

import objlens

MODEL, OPTIONS = torch.nn.AvgPool2d(4), {"scores": "masks", "image_size": 32, "grid": 8}


def squares(count=4):
    labels = torch.zeros(count, 32, 32, dtype=torch.long)
    for number, each in enumerate(labels):
        each[4:16, number : number + 14], each[18:30, 10:24] = 1, 2
    return torch.eye(3)[labels].permute(0, 3, 1, 2), labels


def test_it_scores_as_the_same_files_do_and_leaves_the_random_state(tmp_path):
    class Drawing(TensorDataset):
        def __getitem__(self, index):
            torch.rand(1)
            return super().__getitem__(index)

    images, labels = squares()
    parts = {"images": images.permute(0, 2, 3, 1) * 255, "masks": labels, "classes": labels > 0}
    for part, values in parts.items():
        (tmp_path / part).mkdir()
        for number, each in enumerate(values.numpy().astype(np.uint8)):
            Image.fromarray(each).save(tmp_path / part / f"{number}.png")
    state = torch.get_rng_state()
    found = objlens.evaluate(MODEL, Drawing(images, labels, labels > 0), **OPTIONS)
    assert torch.equal(state, torch.get_rng_state())
    assert (
        found == objlens.evaluate(MODEL, tmp_path, **OPTIONS) and found["mbo_c"] != found["mbo_i"]
    )


def test_what_is_no_image_with_its_labels_is_refused():
    images, labels = squares()
    for parts, message in [
        ((images,), "no pair or triple"),
        ((images, torch.arange(4)), r"data\[0\]: its labels have the shape \[\]"),
        ((images, labels / 255), "whole numbers"),
        ((images * 4 - 2, labels), "before any normalisation"),
        ((images[:0], labels[:0]), "empty"),
    ]:
        with pytest.raises(objlens.InputError, match=message):
            objlens.evaluate(MODEL, TensorDataset(*parts), **OPTIONS)
