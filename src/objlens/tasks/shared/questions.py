"""A data set's questions, and how they differ from the paper's."""

from dataclasses import replace
from pathlib import Path

from objlens.config.datasets import Coco, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.config.masks import Ade20k, Davis, OwnMasks, VocSegmentation
from objlens.config.own_data import OwnBoxes, OwnQuestions
from objlens.config.questions import CLEVR, OWN, QuestionSettings
from objlens.config.study import Study
from objlens.engine import manifest
from objlens.engine.artifact import Artifact, Outside
from objlens.questions.template_files import template_files
from objlens.tasks.shared import datasets, official
from objlens.tasks.shared.setting_words import differences, show

# These are no mere settings of the protocol: `departures` says what they mean.
FREE = ("seed", "balance", "templates")
OURS = (
    "Questions come from objlens's own templates, whose answers are balanced more strictly than "
    "the paper's, so a question's words give less away (questions.templates)."
)
BLIND = "A model that cannot see scores about 50 on Less and Greater here, and 75 in the paper."
ADAPTED = (
    "Questions come from CLEVR's templates, less those about an attribute that the data set lacks. "
    "The paper's own changes to them are unpublished."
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
    if study.questions.templates != OWN:
        # A folder counts by its content, not its path.
        arguments["settings"] = replace(study.questions, templates=CLEVR)
        arguments["template_folder"] = _template_folder(study.questions.templates)
    if datasets.is_vqa_v2(study, name):
        arguments["as_vqa_v2"] = True
    return Artifact("questions", name, arguments)


def _template_folder(given: str) -> Outside:
    if given == CLEVR:
        return official.release(official.TEMPLATES)

    def scan(folder: Path) -> tuple[Path, list[Path]]:
        return folder, template_files(folder)

    return manifest.identify("questions", given, None, scan, "templates", "studies.*")


def departures(study: Study, name: str) -> tuple[str, ...]:
    """How a data set's questions differ from the paper's, whatever the settings."""
    entry = datasets.source(study, name)[1]
    if isinstance(entry, VqaV2 | OwnQuestions):
        return ()
    if study.questions.templates == OWN:
        return (f"{OURS} {BLIND}" if "compare_integer" in study.questions.families else OURS,)
    return () if datasets.original_of(entry) == "clevr" else (ADAPTED,)


def off_protocol(study: Study, name: str) -> tuple[str, ...]:
    """The settings that make a data set's questions depart from the paper's protocol."""
    if isinstance(datasets.source(study, name)[1], VqaV2 | OwnQuestions):
        return ()
    return tuple(differences("questions", study.questions, QuestionSettings(), *FREE))


def protocol(study: Study, name: str) -> list[str]:
    """How a data set's questions are generated, if they are."""
    if isinstance(datasets.source(study, name)[1], VqaV2 | OwnQuestions):
        return []
    asked = study.questions
    whose = "objlens's" if asked.templates == OWN else "CLEVR's"
    return [
        f"Each image has at most {asked.per_image} questions, from {whose} templates of the kind "
        f"{show(asked.families)}."
    ]
