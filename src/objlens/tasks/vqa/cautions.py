"""Stored scores that objlens 0.1.0 got wrong, and that no new version of a step can single out."""

from collections.abc import Iterator

from objlens.config.own_data import OwnQuestions
from objlens.config.study import Study
from objlens.tasks.shared import heads

T5_UNKNOWN = 2
# Of the tokens. A Chinese question is about a quarter unknown, since T5 joins a run into one.
MOST_UNKNOWN, SAMPLE = 0.1, 100_000


def unread_questions(study: Study) -> Iterator[str]:
    """Warn of stored scores on questions that the text model could not read.

    The `text` step refuses such questions, but does not run again where its result exists.
    """
    if not study.vqa or "t5" not in study.text_models[study.vqa.text_model].source.lower():
        return
    for name in study.vqa.datasets:
        if isinstance(study.datasets.get(name), OwnQuestions):
            from objlens.store import hdf5

            if (path := heads.text(study, name).path).exists():
                with hdf5.read(path, "text") as file:
                    unknown = (file["tokens"][:SAMPLE] == T5_UNKNOWN).mean()
                if unknown > MOST_UNKNOWN:
                    yield (
                        f"The stored VQA scores of {name} in the study {study.name} are wrong: T5 "
                        f"could not read {unknown:.0%} of the questions' tokens. Set "
                        "vqa.text_model to xlm-roberta-base, as CHANGELOG.md says."
                    )
