"""A data set's questions, and how they differ from the paper's."""

from objlens.config.datasets import Coco, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.config.masks import Ade20k, Davis, OwnMasks, VocSegmentation
from objlens.config.own_data import OwnBoxes, OwnQuestions
from objlens.config.questions import QuestionSettings
from objlens.config.study import Study
from objlens.engine.artifact import Artifact
from objlens.tasks.shared import datasets
from objlens.tasks.shared.setting_words import changed_settings, departure

# The settings that the study `paper` may change. `departures` states the balance.
FREE = ("seed", "balance")
EVENER = (
    "Answers are balanced more strictly than the paper's, so a question's words give less away. "
    "A model that cannot see scores about 50 on Less and Greater here, and about 75 in the paper "
    "(questions.balance)."
)


def questions(study: Study, name: str) -> Artifact:
    """The question set of a data set: its own, or generated from the scenes."""
    entry = datasets.source(study, name)[1]
    if isinstance(entry, Voc | Coco | OwnBoxes | VocSegmentation | OwnMasks | Ade20k | Davis):
        raise InputError(
            f"datasets.{name} has neither questions nor scenes to generate them from. "
            "Choose a scene data set, or one of the kind vqa_v2 or own_questions."
        )
    if isinstance(entry, VqaV2):
        return datasets.vqa_v2_questions(study, name)
    if isinstance(entry, OwnQuestions):
        return datasets.own_questions(name, entry)
    arguments = {
        "images": datasets.images(study, name)["images"],
        "settings": study.questions,
        "train_limit": datasets.train_limit(study, name),
    }
    if datasets.is_vqa_v2(study, name):
        arguments["as_vqa_v2"] = True
    return Artifact("questions", name, arguments)


def departures(study: Study, name: str) -> tuple[str, ...]:
    """How a data set's questions differ from the paper's, whatever the settings."""
    if isinstance(datasets.source(study, name)[1], VqaV2 | OwnQuestions):
        return ()
    own = "Questions come from objlens's own templates; the paper's are unpublished."
    return (own,) if study.questions.balance == "paper" else (own, EVENER)


def off_protocol(study: Study, name: str) -> tuple[str, ...]:
    """The settings that make a data set's questions depart from the paper's protocol."""
    if isinstance(datasets.source(study, name)[1], VqaV2 | OwnQuestions):
        return ()
    changed = changed_settings(study.questions, QuestionSettings())
    return tuple(departure("questions", *each) for each in changed if each[0] not in FREE)
