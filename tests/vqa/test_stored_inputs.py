"""What the feature and text steps store, against the libraries' models called one by one."""

import h5py
import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, T5EncoderModel

from objlens.backbones.weights import fetch
from objlens.config.backbones import Backbone
from objlens.config.models import VitModel
from objlens.config.scenes import Sprites
from objlens.datasets.imageset import ImageSet
from objlens.datasets.questionset import QuestionWriter
from objlens.datasets.synthetic import sprites
from objlens.tasks.shared.steps import features
from objlens.tasks.vqa.steps import majority, text


def test_each_question_gets_its_own_t5_states_and_repeats_are_stored_once(tmp_path, monkeypatch):
    texts = ["How many red hearts are there in all?", "Is it?", "Café <b>", "Is it?", "Why?"]
    texts += ["Why?", "Why?", "Is it?", "Is it?", "Is it?"]
    with QuestionWriter(tmp_path / "q.h5", ["no", "yes"], ["Exist"]) as writer:
        writer.append("train", range(10), texts, [0, 1] * 5, [0] * 10)
    source = Backbone(source="hf:google-t5/t5-small")
    monkeypatch.setattr(text, "BLOCK", 3)
    monkeypatch.setattr(text, "REMEMBERED", 3)
    text.run(tmp_path / "t.h5", questions=tmp_path / "q.h5", text_model=source, precision="float32")

    model, tokenizer = (c.from_pretrained(fetch(source)) for c in (T5EncoderModel, AutoTokenizer))
    with h5py.File(tmp_path / "t.h5") as file, torch.no_grad():
        spans = file["spans"][:].tolist()
        for question, (start, stop) in zip(texts, spans, strict=True):
            expected = model(**tokenizer(question, return_tensors="pt")).last_hidden_state[0]
            np.testing.assert_allclose(file["states"][start:stop], expected, atol=1e-3)
        assert file["labels"][:].tolist() == [[row, row % 2] for row in range(10)]
    assert spans[1] == spans[3] == spans[9]
    # "Why?" came after the texts that are remembered, so only its own block shares it.
    assert spans[4] == spans[5] != spans[6]


@pytest.mark.parametrize("class_token", [False, True])
def test_features_are_the_models_patches_in_the_images_order(tmp_path, monkeypatch, class_token):
    sprites.write(Sprites(train=3, val=1, test=1, image_size=56), None, tmp_path / "i.h5")
    source = Backbone(source="hf:facebook/dinov2-small")
    settings = VitModel(kind="vit", backbone="", image_size=56, class_token=class_token)
    monkeypatch.setattr("objlens.representations.extraction.BATCH_SIZE", 2)
    arguments = {"root": None, "model": settings, "backbone": source, "precision": "float32"}
    features.run(tmp_path / "f.h5", images=tmp_path / "i.h5", **arguments)

    rgb = ImageSet(tmp_path / "i.h5").file["pixels"][:] / 255
    pixels = torch.tensor((rgb - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    with torch.no_grad():
        expected = AutoModel.from_pretrained(fetch(source))(pixels.permute(0, 3, 1, 2))[0]
    with h5py.File(tmp_path / "f.h5") as file:
        stored = file["tokens"][:]
    np.testing.assert_allclose(stored, expected[:, 0 if class_token else 1 :], rtol=2e-3, atol=2e-3)


def test_the_majority_answer_comes_from_training_questions(tmp_path):
    with QuestionWriter(tmp_path / "q.h5", ["no", "yes"], ["Exist"]) as writer:
        writer.append("train", [0] * 3, ["?"] * 3, [1, 0, 1], [0] * 3)
        writer.append(("val", "test"), [1] * 4, ["?"] * 4, [0] * 4, [0] * 4)
    majority.run(tmp_path / "a.h5", questions=tmp_path / "q.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["predicted"][:].tolist() == [1] * 4
