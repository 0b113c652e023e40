"""What an upgrade means for a study: results to correct, and copies to draw again."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import objlens
from objlens.config.corrected import CORRECTED, Corrected
from objlens.config.errors import InputError
from objlens.engine.artifact import STORE, Artifact, describe, file_name, lineage
from objlens.engine.changes import Changes, changes
from objlens.engine.records import Record, Records, read_record, record_of
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN, VERSION

SHOWN = 4  # names, before the rest are counted


def notice(plan: Plan, targets: Iterable[str]) -> str:
    """Which stored results the targets need again because they were wrong, and why. Often empty."""
    jobs = plan.to_make(target for target in targets if target in plan.names)
    wrong: dict[tuple[str, str], list[Artifact]] = defaultdict(list)
    records = cache(Records)
    for job in jobs:
        mended = [each for each in CORRECTED if fnmatch(f"{job.step}/{job.name}", each.jobs)]
        if mended or any(key.startswith(VERSION) for key in job.code):
            found = (_reasons(changes(job, record), mended) for record in records().others(job))
            for reason in min((each for each in found if each is not None), key=len, default=()):
                wrong[job.step, reason].append(job)
    if not wrong:
        return ""

    reached = corrected = {job.location for each in wrong.values() for job in each}
    for job in jobs:  # each stands after its inputs
        if job.step not in DRAWN and any(needed.location in reached for needed in job.inputs):
            reached = reached | {job.location}
    lines = ["This version of objlens corrects results that you have stored, so these run again:"]
    for (step, reason), each in wrong.items():
        names = [job.name for job in each]
        names[SHOWN:] = [f"and {len(names) - SHOWN} more"] * (len(names) > SHOWN)
        lines += [f"  {len(each)} {step} ({', '.join(names)})", f"    {reason}"]
    if later := len(reached - corrected):
        lines.append(f"  and {later} that were made from them.")
    return "\n".join([*lines, "The old results stay in the store until the new ones exist."])


def _reasons(found: Changes, mended: list[Corrected]) -> list[str] | None:
    """None if the user's own change of a setting is why the job runs."""
    causes = [
        next((each.why for each in mended if change.startswith(each.change)), "")
        for change in found.settings
    ]
    return [*dict.fromkeys([*found.corrections, *causes])] if all(causes) else None


def to_redraw(plan: Plan) -> list[str]:
    return [name for name in plan.names if Path(name).exists() and is_earlier_drawing(plan, name)]


def is_earlier_drawing(plan: Plan, copy: str) -> bool:
    """Whether an earlier release drew this copy, from just the results that are asked for now.

    Its numbers stand, so it is left in place until this release has drawn it.
    """
    with suppress(InputError, OSError):
        wanted = plan.planned(*plan.names[copy])
        item = f"{file_name(wanted.name)}-*/item{Path(copy).suffix}"
        for stored in wanted.path.parent.glob(item):
            if stored.parent == wanted.path or not filecmp.cmp(copy, stored, shallow=False):
                continue
            record = read_record(record_of(stored.parent))
            if record and record.content["versions"]["objlens"] != objlens.__version__:
                results = _results(wanted)
                former = {*_references(record)}
                if former <= results.keys():
                    return _results(*(results[each] for each in former)).keys() == results.keys()
    return False


def _results(*artifacts: Artifact) -> dict[str, Artifact]:
    found = lineage(*artifacts).values()
    return {describe(each): each for each in found if each.is_stored and each.step not in DRAWN}


def _references(record: Record) -> Iterator[str]:
    """The results that a drawing was made from, itself or through other drawings."""
    for step, fingerprint in (each.split(":") for each in record.inputs):
        if step not in DRAWN:
            yield f"{step}:{fingerprint}"
            continue
        for file in Path(STORE, step).glob(f"*-{fingerprint}.run.json"):
            yield from _references(inner) if (inner := read_record(file)) else ()
