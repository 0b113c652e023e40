"""Questions in scripts that a text model may have no tokens for."""

import h5py
import pytest
import torch
import transformers
from torch.testing import assert_close

from objlens.backbones.weights import fetch
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.datasets.questionset import QuestionWriter
from objlens.tasks.vqa.steps import text

QUESTIONS = {
    "Chinese": ["它是什么颜色？", "它是什么形状？"],
    "Russian": ["Это шар?", "Это пар?"],
    "Hindi": ["इसका रंग क्या है?", "इसका आकार क्या है?"],
}
SIZES = {
    "google-t5/t5-small": {"d_model": 8, "d_ff": 8, "num_layers": 1},
    "FacebookAI/xlm-roberta-base": {"hidden_size": 12, "num_hidden_layers": 1},
}


def tiny(repository, folder):
    """The published tokeniser, with a small model."""
    published = fetch(Backbone(source=f"hf:{repository}", weights="random"))
    config = transformers.AutoConfig.from_pretrained(published, **SIZES[repository])
    model = transformers.AutoModelForTextEncoding.from_config(config).eval()
    model.save_pretrained(folder)
    (folder / "tokenizer.json").symlink_to(published / "tokenizer.json")
    return model


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    tiny("google-t5/t5-small", folder := tmp_path_factory.mktemp("t5"))
    return folder


def embed(questions, model, folder):
    zeros = [0] * len(questions)
    with QuestionWriter(folder / "questions.h5", ["yes"], ["Exist"]) as writer:
        writer.append("train", zeros, questions, zeros, zeros)
    given = {"questions": folder / "questions.h5", "text_model": Backbone(source=str(model))}
    text.run(folder / "text.h5", **given, precision="float32")
    return h5py.File(folder / "text.h5")


@pytest.mark.parametrize("language", QUESTIONS)
def test_questions_that_t5_cannot_tell_apart_are_refused(language, t5, tmp_path):
    with pytest.raises(InputError, match=r"cannot tell the questions apart.*xlm-roberta-base"):
        embed(QUESTIONS[language], t5, tmp_path)


def test_a_stray_sign_is_only_warned_of(t5, tmp_path, caplog):
    embed(["Is it 5 ~ 6?", "Is it  5 ~ 6?", "Is it red?"], t5, tmp_path)
    assert "no tokens for some characters of 2 of 3" in caplog.text


@pytest.mark.workflow
def test_xlm_roberta_tells_them_apart(tmp_path):
    model = tiny("FacebookAI/xlm-roberta-base", tmp_path / "model")
    questions = [each for pair in QUESTIONS.values() for each in pair]
    file = embed(questions, tmp_path / "model", tmp_path)
    tokens = [file["tokens"][start:stop].tolist() for start, stop in file["spans"]]
    assert len({*map(tuple, tokens)}) == len(questions)
    start, stop = file["spans"][0]
    expected = model(torch.tensor(tokens[:1])).last_hidden_state[0]
    assert_close(torch.tensor(file["states"][start:stop]), expected.half())
