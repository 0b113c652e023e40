"""The artifacts of the VQA study: text states, trained heads and their scores."""

from objlens.config.models import Cnn
from objlens.config.study import Study
from objlens.config.vqa import VqaGrid
from objlens.plan import representations, weights
from objlens.plan.artifact import Artifact
from objlens.plan.datasets import shown
from objlens.plan.item import Measurement, NotInStudyError
from objlens.plan.questions import questions
from objlens.plan.representations import features


def grid(study: Study) -> VqaGrid:
    if study.vqa is None:
        raise NotInStudyError(f"the study '{study.name}' has no vqa section. Add one.")
    return study.vqa


def seeds(study: Study, model: str) -> tuple[int, ...]:
    """A trained model's seed is also that of its one head."""
    vqa = grid(study)
    return (vqa.trained_seeds if representations.is_trained(study, model) else None) or vqa.seeds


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
        "features": None if model == "question-only" else features(study, dataset, model, seed),
        "training": grid(study).training(dataset, model, depth),
        "depth": depth,
        "seed": seed,
        "precision": study.precision,
    }
    modules: tuple[str, ...] = ()
    if isinstance(study.models.get(model), Cnn):
        arguments["encoder"] = encoder = representations.settings(study, dataset, model)
        modules = (representations.module(encoder),)
    return Artifact("head", f"{dataset}-{model}-T{depth}-seed{seed}", arguments, modules=modules)


def accuracy(study: Study, dataset: str, model: str, depth: int) -> list[Measurement]:
    """One measurement a seed. `model` may be a baseline; `majority` has no depth or seed."""
    labels = {"task": "vqa", "dataset": shown(study, dataset), "model": model}
    asked = questions(study, dataset)

    def scores(answers: Artifact) -> Artifact:
        name = answers.name if answers.step == "head" else f"{dataset}-{model}"
        return Artifact("accuracy", name, {"questions": asked, "answers": answers}, ".json")

    if model == "majority":
        return [Measurement(labels, scores(Artifact("majority", dataset, {"questions": asked})))]
    if model != "question-only":
        labels |= representations.labels(study, model)
    if study.text_models[grid(study).text_model].weights == "random":
        labels["weights"] = "random"
    return [
        Measurement(
            {**labels, "depth": depth, "seed": seed},
            scores(run(study, dataset, model, depth, seed)),
        )
        for seed in seeds(study, model)
    ]


def measurements(study: Study) -> list[Measurement]:
    vqa = grid(study)
    return [
        measurement
        for dataset in vqa.datasets
        for model in (*vqa.models_on(dataset), *vqa.baselines)
        for depth in (vqa.depths[:1] if model == "majority" else vqa.depths)
        for measurement in accuracy(study, dataset, model, depth)
    ]
