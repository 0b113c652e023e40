"""Settings that objlens no longer has. One is an error only for a target that uses its section."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

from objlens.config.errors import InputError
from objlens.config.study import Study
from objlens.config.validate import Place


class Retired(NamedTuple):
    """A key of a study's section or, given `value`, only that value or list item of it."""

    section: str
    key: str
    remedy: str
    value: str | None = None

    def is_in(self, study: Mapping[str, Any]) -> bool:
        section = study.get(self.section)
        if not (isinstance(section, Mapping) and self.key in section):
            return False
        given = section[self.key]
        return self.value is None or self.value in (given if isinstance(given, list) else [given])


RETIRED = [
    Retired(
        "discovery",
        "models",
        "feature-cut was removed. Delete this key, and list these models in a `scorecard` section "
        "with `scores: [corloc]`.",
    ),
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
        kept[each.section] = {k: v for k, v in kept[each.section].items() if k != each.key}
    return kept


def refusing(study: Study, written: Mapping[str, Any], where: Callable[[Place], str]) -> Study:
    """The study, with each section in which a retired setting was `written` made unusable."""
    found: dict[str, Any] = {
        each.section: Unusable(f"{where((each.section, each.key))}: {each.remedy}")
        for each in RETIRED
        if each.is_in(written)
    }
    return replace(study, **found) if found else study
