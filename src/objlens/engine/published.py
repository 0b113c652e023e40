"""The files that a study publishes.

Each is first drawn into a folder of the store, as `item.SUFFIX`, and then copied under `results/`.
"""

import re
from contextlib import suppress
from dataclasses import replace

from objlens.config.errors import InputError
from objlens.config.study import PAPER, Study
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing, NotInStudyError, entries
from objlens.engine.task import tasks

ITEMS = {item.name: item for task in tasks() for item in task.items}
PAPERS = {item.name: (task.paper,) for task in tasks() if task.paper for item in task.items}
# The sections of a study that measure something.
SECTIONS = [task.section for task in tasks() if task.section]
# Where items lie below a study's folder, as `object_dino/corloc` does.
SUBFOLDERS = sorted({name.partition("/")[0] for name in ITEMS if "/" in name})
FORMS = {
    "table": (".csv", ".md", ".tex", ".json"),
    "figure": (".pdf", ".png", ".csv", ".json"),
    "data": (".csv",),
}
SUFFIXES: dict[str, tuple[str, ...]] = {
    "report": (".html",),
    "measurements": (".csv",),
    **{name: FORMS[item.kind] for name, item in ITEMS.items()},
}


def folder(study: Study) -> str:
    return "results" if study.name == PAPER else f"results/{study.name}"


def stem_pattern(kind: str) -> str:
    """A regular expression for the paths, less `results/` and the suffix, of one kind of file."""
    names = [name for name, item in ITEMS.items() if item.kind == kind] or [kind]
    taken = "".join(f"(?!{re.escape(name)}/)" for name in SUBFOLDERS)
    return rf"(?!store/)(?:{taken}[^/]+/)?(?:{'|'.join(map(re.escape, names))})"


def any_target_pattern() -> str:
    """A regular expression for every path that a publishing rule makes."""
    kinds = {**FORMS, "report": SUFFIXES["report"], "measurements": SUFFIXES["measurements"]}
    return "|".join(
        f"results/{stem_pattern(kind)}(?:{'|'.join(map(re.escape, suffixes))})"
        for kind, suffixes in kinds.items()
    )


def published(study: Study, name: str) -> Artifact:
    """A folder that holds `item.SUFFIX` for each of the name's suffixes."""
    if not any(getattr(study, section) for section in SECTIONS):
        raise InputError(f"the study '{study.name}' has none of these: {', '.join(SECTIONS)}.")
    if name == "report":
        return _page(study)
    if study.name == PAPER and SUFFIXES[name] == FORMS["data"]:
        _page(study)  # its numbers are held to the protocol, as the tables of them are
    if name == "measurements":
        return _measured(study)
    return _drawing(study, name)


def _measured(study: Study) -> Artifact:
    found = [each for task in tasks() if task.is_in(study) for each in task.measurements(study)]
    return Artifact("measurements", study.name, {"measurements": entries(found)}, suffix="")


def _hold_to_protocol(study: Study, drawing: Drawing) -> None:
    refused = {line for task in tasks() for line in task.off_protocol(study)}
    changed = [*drawing.off_protocol, *(line for line in drawing.departures if line in refused)]
    if changed:
        raise InputError(
            "it is always at the paper's protocol, and params.yaml departs from that. "
            f"{' '.join(dict.fromkeys(changed))} Make the change in a study of your own, with "
            "'extends: paper', and ask for the same name under results/STUDY/."
        )


def _drawing(study: Study, name: str) -> Artifact:
    drawing = ITEMS[name].plan(study)
    if study.name == PAPER:
        _hold_to_protocol(study, drawing)
    if name in PAPERS and not drawing.papers:
        if all(task.follows_a_paper(study) for task in tasks()):
            drawing = replace(drawing, papers=PAPERS[name], protocol=())
        else:
            drawing = replace(drawing, off_protocol=(), departures=())
    return drawing.artifact(name)


def _page(study: Study) -> Artifact:
    drawings = {}
    for name, item in ITEMS.items():
        if (item.kind != "data" or item.part) and item.shown(study):
            with suppress(NotInStudyError):
                drawings[name] = _drawing(study, name)
    arguments = {
        "study": study.name,
        "folder": folder(study),
        "targets": [f"{folder(study)}/{name}{SUFFIXES[name][0]}" for name in drawings],
        "drawings": [*drawings.values()],
        "parts": [ITEMS[name].part for name in drawings],
        "measured": _measured(study),
    }
    more = {key: value for task in tasks() for key, value in task.page(study).items()}
    return Artifact("page", study.name, arguments | more, suffix="")
