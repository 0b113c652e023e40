"""The artifacts of the VQA study: features, text states, trained heads and their scores."""

from itertools import product

from objlens.config.study import Study
from objlens.config.vqa import VqaGrid
from objlens.plan import datasets, weights
from objlens.plan.artifact import Artifact
from objlens.plan.item import Measurement, NotInStudyError
from objlens.plan.questions import questions


def grid(study: Study) -> VqaGrid:
    if study.vqa is None:
        raise NotInStudyError(f"the study '{study.name}' has no vqa section. Add one.")
    return study.vqa


def features(study: Study, dataset: str, model: str) -> Artifact:
    settings = study.models[model]
    arguments = {
        **datasets.images(study, dataset),
        "model": settings,
        "backbone": weights.backbone(study, settings.backbone),
        "precision": study.precision,
    }
    name = f"{datasets.source(study, dataset)[0]}-{model}"
    return Artifact("features", name, arguments, modules=(f"objlens.upstream.{settings.kind}",))


def text(study: Study, dataset: str) -> Artifact:
    arguments = {
        "questions": questions(study, dataset),
        "text_model": weights.text_model(study, grid(study).text_model),
        "precision": study.precision,
    }
    return Artifact("text", dataset, arguments)


def run(study: Study, dataset: str, model: str, depth: int, seed: int) -> Artifact:
    """A trained head, with its learning curve and its answers to the test questions."""
    arguments = {
        "questions": questions(study, dataset),
        "text": text(study, dataset),
        "features": None if model == "question-only" else features(study, dataset, model),
        "training": grid(study).training(dataset, model, depth),
        "depth": depth,
        "seed": seed,
        "precision": study.precision,
    }
    return Artifact("head", f"{dataset}-{model}-T{depth}-seed{seed}", arguments)


def accuracy(study: Study, dataset: str, model: str, depth: int) -> list[Measurement]:
    """One measurement a seed. `model` may be a baseline; `majority` has no depth or seed."""
    labels = {"task": "vqa", "dataset": dataset, "model": model}
    asked = questions(study, dataset)

    def scores(answers: Artifact) -> Artifact:
        name = answers.name if answers.step == "head" else f"{dataset}-{model}"
        return Artifact("accuracy", name, {"questions": asked, "answers": answers}, ".json")

    if model == "majority":
        return [Measurement(labels, scores(Artifact("majority", dataset, {"questions": asked})))]
    if model != "question-only":
        labels |= weights.labels(study, study.models[model].backbone)
    if study.text_models[grid(study).text_model].weights == "random":
        labels["weights"] = "random"
    return [
        Measurement(
            {**labels, "depth": depth, "seed": seed},
            scores(run(study, dataset, model, depth, seed)),
        )
        for seed in grid(study).seeds
    ]


def measurements(study: Study) -> list[Measurement]:
    vqa = grid(study)
    return [
        measurement
        for dataset, model in product(vqa.datasets, (*vqa.models, *vqa.baselines))
        for depth in (vqa.depths[:1] if model == "majority" else vqa.depths)
        for measurement in accuracy(study, dataset, model, depth)
    ]
