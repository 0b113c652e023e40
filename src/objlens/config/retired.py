"""Settings that objlens no longer has. One is an error only for a target that uses its section."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

from objlens.config.errors import InputError
from objlens.config.study import Study
from objlens.config.validate import Place


class Retired(NamedTuple):
    """A key of a study's section or, given `value`, only that value or list item of it.

    A section within another is `OUTER.INNER`.
    """

    section: str
    key: str
    remedy: str
    value: str | None = None

    @property
    def place(self) -> Place:
        return (*self.section.split("."), self.key)

    def is_in(self, study: Mapping[str, Any]) -> bool:
        section: Any = study
        for name in self.place[:-1]:
            section = section.get(name) if isinstance(section, Mapping) else None
        if not (isinstance(section, Mapping) and self.key in section):
            return False
        given = section[self.key]
        return self.value is None or self.value in (given if isinstance(given, list) else [given])


READ = "replies are now read as a person would, beside the reference's scores. Delete this key."
RETIRED = [
    Retired(
        "questions",
        "balance",
        "`paper` was removed. For the paper's questions, write `templates: clevr` in its place.",
        "paper",
    ),
    Retired("hallucination", "strip_markup", READ),
    Retired("hallucination.pope", "parser", READ),
    Retired(
        "discovery",
        "models",
        "feature-cut was removed. Delete this key, and list these models in a `scorecard` section "
        "with `scores: [corloc]`.",
    ),
    Retired("scorecard", "scores", "The score `classes` was removed. Write `knn`.", "classes"),
]


class Unusable:
    """Stands for a section that holds a retired setting, and refuses to be read."""

    def __init__(self, message: str) -> None:
        self.message = message

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("__") else InputError(self.message)


def without_retired(study: Mapping[str, Any]) -> dict[str, Any]:
    kept = dict(study)
    for each in (each for each in RETIRED if each.is_in(study)):
        kept = _without(kept, *each.place)
    return kept


def _without(section: Mapping[str, Any], key: Any, *inner: Any) -> dict[str, Any]:
    if inner:
        return {**section, key: _without(section[key], *inner)}
    return {name: value for name, value in section.items() if name != key}


def refusing(study: Study, written: Mapping[str, Any], where: Callable[[Place], str]) -> Study:
    """The study, with each section in which a retired setting was `written` made unusable."""
    found: dict[str, Any] = {
        str(each.place[0]): Unusable(f"{where(each.place)}: {each.remedy}")
        for each in RETIRED
        if each.is_in(written)
    }
    return replace(study, **found) if found else study
