"""Removes outdated tables and figures from `results/`, and writes `results/metrics.json`."""

import filecmp
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError, say
from objlens.engine.artifact import STAMP, STORE, Artifact
from objlens.engine.published import SUFFIXES, folder
from objlens.engine.targets import Plan
from objlens.engine.upgrades import is_earlier_drawing
from objlens.store.atomic import write_text
from objlens.store.scores import read_scores

METRICS = Path("results/metrics.json")
# The folders that studies have published to. It tells a removed study's from a user's own.
FOLDERS = Path(STORE, "published.json")
# More numbers than this from one job are a map, such as that of the heads, and not metrics.
MOST_METRICS = 50


def outdated(plan: Plan) -> list[Path]:
    """The studies' copies that are not what their settings, code and data now give."""
    return [Path(name) for name in plan.names if Path(name).exists() and not _stands(plan, name)]


def orphans(plan: Plan, folders: Iterable[str]) -> list[Path]:
    """The published files in those `folders` that belong to no current study."""
    studies = {folder(study) for study in plan.settings.studies.values()}
    return [file for each in sorted({*folders} - studies) for file in _copies(each)]


def refresh(plan: Plan, asked: Iterable[str] = ()) -> None:
    """Withdraw every copy that is out of date, and write the metrics of the rest.

    Args:
        asked: The folders that are about to gain copies.
    """
    copies = (*outdated(plan), *orphans(plan, published_folders()))
    if removed := [copy for copy in copies if _withdraw(copy)]:
        which = f" and {len(removed) - 1} more, which were" if removed[1:] else ", which was"
        say(f"objlens: removed {removed[0]}{which} out of date.")
    studies = map(folder, plan.settings.studies.values())
    used = sorted({*asked, *(each for each in studies if any(_copies(each)))})
    _update(FOLDERS, {"format_version": 1, "folders": used}, bool(used))
    if plan.settings.in_study_folder:  # elsewhere, a file of that name is the user's own
        _update(METRICS, metrics(plan), bool(used))


def published_folders() -> list[str]:
    with suppress(OSError, ValueError, KeyError):
        return json.loads(FOLDERS.read_bytes())["folders"]
    return []


def metrics(plan: Plan) -> dict[str, dict[str, dict[str, float]]]:
    """`{study: {run: {metric: value}}}`, for the runs behind the current published files."""
    found: dict[str, dict[str, dict[str, float]]] = {}
    shown = {
        (study.name, plan.planned(study, item))
        for name, (study, item) in plan.names.items()
        if Path(name).exists() and _stands(plan, name)
    }
    runs = {
        (study, _run_name(each["labels"]), each["scores"].path)
        for study, artifact in shown
        for each in _measurements(artifact)
    }
    for study, run, path in sorted(runs):
        if path.exists():
            found.setdefault(study, {}).setdefault(run, {}).update(_headline(path))
    return found


def remove_hollow_folders() -> None:
    """`dvc checkout` empties a folder but leaves it, if it holds the stamp that DVC ignores.

    Snakemake would take that folder for a finished artifact.
    """
    for stamp in Path(STORE).glob(f"*/[!.]*/{STAMP}"):
        with suppress(OSError):
            if list(stamp.parent.iterdir()) == [stamp]:
                stamp.unlink()
                stamp.parent.rmdir()


def _stands(plan: Plan, copy: str) -> bool:
    return plan.is_current(copy) or is_earlier_drawing(plan, copy)


def _copies(place: str) -> Iterator[Path]:
    files = (Path(place, name + suffix) for name in SUFFIXES for suffix in SUFFIXES[name])
    return (file for file in files if file.is_file()) if Path(place).is_dir() else iter(())


def _withdraw(copy: Path) -> bool:
    """Remove it, and say so by True. If the store lacks its contents, it is only renamed."""
    stored = Path(STORE).glob(f"*/[!.]*/item{copy.suffix}")
    with suppress(FileNotFoundError):  # another run has withdrawn it
        if any(filecmp.cmp(copy, each, shallow=False) for each in stored):
            copy.unlink()
            return True
        names = (copy.with_suffix(f".outdated-{n}{copy.suffix}") for n in count(1))
        aside = copy.rename(next(name for name in names if not name.exists()))
        say(f"objlens: {copy} was edited or out of date, and is now {aside}.")
    return False


def _update(path: Path, content: Any, wanted: bool) -> None:
    """Write the file only if its content differs, so that DVC need not hash it again."""
    text = json.dumps(content, indent=1) + "\n"
    if path.read_text(encoding="utf-8") != text if path.exists() else wanted:
        write_text(path, text)


def _measurements(artifact: Artifact) -> list[Mapping[str, Any]]:
    drawn = (e for e in (artifact, *artifact.inputs) if e.step in ("draw", "measurements"))
    return [entry for each in drawn for entry in each.arguments.get("measurements", ())]


def _run_name(labels: Mapping[str, Any]) -> str:
    """Such as `vqa/sprites/DINOv2/dinov2-small/pretrained/depth2/seed0`."""
    parts = (value if isinstance(value, str) else f"{key}{value}" for key, value in labels.items())
    return "/".join(dict.fromkeys(parts))


def _headline(path: Path) -> dict[str, float]:
    """A job's main scores: `accuracy/Count` is dropped if there is an overall `accuracy`."""
    try:
        scores = {each.name: each.value for each in read_scores(path)}
    except (InputError, ValueError):
        say(f"objlens: {path} is damaged, and left out of {METRICS}.")
        return {}
    kept = {
        metric: value
        for metric, value in scores.items()
        if value is not None and metric.rpartition("/")[0] not in scores
    }
    return kept if len(kept) <= MOST_METRICS else {}
