"""The artifacts of one VQA run: its questions' text states, and its trained head."""

from dataclasses import replace

from objlens.config.errors import InputError
from objlens.config.models import Cnn
from objlens.config.study import Study
from objlens.config.vqa import VqaGrid
from objlens.engine.artifact import Artifact
from objlens.engine.item import NotInStudyError
from objlens.tasks.shared import paper_counts, representations, weights
from objlens.tasks.shared.questions import questions
from objlens.tasks.shared.representations import budget, features
from objlens.tasks.shared.text_models import text_model


def grid(study: Study) -> VqaGrid:
    if study.vqa is None:
        raise NotInStudyError(f"the study '{study.name}' has no vqa section. Add one.")
    return study.vqa


def text(study: Study, dataset: str) -> Artifact:
    asked = questions(study, dataset)
    encoder = weights.of(*text_model(study, dataset, grid(study).text_model))
    if check := paper_counts.check(study, dataset):  # it changes no result, so it is not hashed
        fetched = Artifact("text", dataset, {"text_model": encoder}).inputs
        encoder = replace(encoder, download=(*fetched, check))
    arguments = {
        "questions": asked,
        "text_model": encoder,
        "precision": study.precision,
        **budget(study),
    }
    return Artifact("text", dataset, arguments)


def operands(study: Study, dataset: str) -> Artifact:
    asked = questions(study, dataset)
    if asked.step != "questions":
        raise InputError(
            f"studies.{study.name}.vqa.operand_loss needs generated questions, and those of "
            f"{dataset} have no programs to read the compared values from. Set it to 0."
        )
    return Artifact("operands", dataset, {"questions": asked, "images": asked.arguments["images"]})


def run(study: Study, dataset: str, model: str, depth: int, seed: int) -> Artifact:
    """A trained head, with its learning curve and its answers to the test questions."""
    training = grid(study).training(dataset, model, depth)
    arguments: dict[str, object] = {
        "questions": questions(study, dataset),
        "text": text(study, dataset),
        "features": None if model == "question-only" else features(study, dataset, model, seed),
        "training": training,
        "depth": depth,
        "seed": seed,
        "precision": study.precision,
    }
    if training.operand_loss:
        arguments["operands"] = operands(study, dataset)
    modules: tuple[str, ...] = ()
    if isinstance(study.models.get(model), Cnn):
        arguments["encoder"] = encoder = representations.settings(study, dataset, model)
        modules = (representations.module(encoder),)
    return Artifact("head", f"{dataset}-{model}-T{depth}-seed{seed}", arguments, modules=modules)
