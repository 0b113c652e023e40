"""The one path by which all features are stored."""

import os
import shutil
import weakref
from types import SimpleNamespace

import h5py
import pytest
import torch

from objlens.config.errors import InputError
from objlens.representations import extraction


def extract(path, read, encode=lambda x: x, images=70, threads=1):
    options = {"device": torch.device("cpu"), "precision": "float32", "threads": threads}
    extraction.write_features(path, extraction.Encoder(images, read, encode, **options))
    with h5py.File(path) as file:
        return file["tokens"][:, 0, 0].tolist()


def numbers(rows):
    return torch.tensor(rows).float().view(-1, 1, 1)


@pytest.mark.parametrize("threads", [1, 3, 64])
@pytest.mark.parametrize("images", [1, 64, 70])
def test_every_image_is_stored_in_its_place(tmp_path, images, threads):
    assert extract(tmp_path / "f.h5", numbers, images=images, threads=threads) == [*range(images)]


@pytest.mark.parametrize(("free_mb", "workers"), [(64, 0), (200, 1), (10_000, 2)])
def test_workers_fit_the_shared_memory(tmp_path, monkeypatch, free_mb, workers):
    def read(job):
        """As large as 32 images of 224 pixels, 19 MB, and numbered by the process that read it."""
        return torch.tensor(float(os.getpid())).expand(32, 3, 224, 224)

    monkeypatch.setattr(extraction, "SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_mb * 2**20))
    readers = [int(batch[0, 0, 0, 0]) for batch in extraction.read_ahead(read, range(5), 2)]
    assert len(readers) == 5 and len({*readers} - {os.getpid()}) == workers


def test_only_a_few_batches_are_held_at_a_time(tmp_path):
    made, held = [], []

    def encode(inputs):
        tokens = inputs.half()
        made.extend(map(weakref.ref, (inputs, tokens)))
        held.append(sum(each() is not None for each in made))
        return tokens

    extract(tmp_path / "f.h5", numbers, encode, images=640)
    assert len(held) == 20 and max(held) <= 4


@pytest.mark.parametrize("threads", [1, 3])
def test_an_unreadable_image_gives_its_own_message(tmp_path, threads):
    def read(rows):
        if 50 in rows:
            raise InputError("50.jpg is damaged.")
        return numbers(rows)

    with pytest.raises(InputError, match=r"^50\.jpg is damaged\.$"):
        extract(tmp_path / "f.h5", read, threads=threads)


def test_features_too_large_for_half_precision_are_refused(tmp_path):
    with pytest.raises(InputError, match="images 64 to 69 are not finite"):
        extract(tmp_path / "f.h5", numbers, lambda inputs: 1000 * inputs)
