"""`objlens status`, `adopt` and `prune`: the care of a study folder's results."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from objlens.config.errors import InputError, nearest, say

if TYPE_CHECKING:
    from objlens.engine.adopt import Match
    from objlens.engine.status import Job, Status

SHOWN = 4  # names, or reasons, before the rest are counted


def status(
    targets: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="TARGET", help="By default, those in params.yaml and those made before."
        ),
    ] = None,
) -> None:
    """Say what is done, what has failed, what is to do and why, and the time left.

    Example: objlens status results/table13.csv
    """
    from objlens.engine.status import Status
    from objlens.engine.targets import Plan

    found = Status(Plan(), [target.as_posix() for target in targets or ()])
    for target in found.planned:
        print(f"{target}: {_state(found, target)}")
    for fault in found.faults:
        print(fault)
    counts: Counter[str] = Counter(job.state for job in found.jobs)
    left = ", ".join(f"{counts[state]} {state}" for state in ("running", "failed", "to do"))
    print(f"\nJobs: {found.done} done, {left}.")
    _time_left(found.jobs)

    _section("Running", [str(job.artifact.path) for job in found.jobs if job.state == "running"])
    failed = (job for job in found.jobs if job.state == "failed")
    _section("Failed or stopped", [f"{job.log}\n    {job.last_words}" for job in failed])
    _section("To do", _to_do([job for job in found.jobs if job.state != "running"]))
    if kept := found.adoption.kept:
        print(f"\nIn all studies, only code or names have changed for {_steps(kept)}.")
        _modules(kept)
        print("If that can alter no result, `objlens adopt` keeps them.")
    _section("Out of date, and withdrawn by the next snakemake", _forms(found.outdated))
    _section("In a folder that belongs to no study, so perhaps out of date", _forms(found.strays))


def adopt(
    reason: Annotated[str, typer.Option(help="Why the change is harmless; for the record.")] = "",
    harmful: Annotated[
        list[str] | None,
        typer.Option("--except", metavar="MODULE", help="Keep nothing that this change reaches."),
    ] = None,
    older: Annotated[
        bool, typer.Option("--older", help="Also keep results of code from before the last.")
    ] = False,
) -> None:
    """Keep every study's results across an edit of objlens that you know to be harmless.

    `objlens status` lists the changed modules. A changed setting or data set is never passed over.

    Example: objlens adopt --reason "it only logs more"
    """
    from objlens.engine import copies
    from objlens.engine.adopt import Adoption
    from objlens.engine.records import Records
    from objlens.engine.targets import Plan

    plan = Plan()
    _refuse_while_jobs_run()
    copies.remove_hollow_folders()
    targets, faults = plan.everything()
    adoption = Adoption(targets, Records(), harmful or (), older)
    changed = {m for found in adoption.candidates.values() for each in found for m in each.modules}
    for module in set(harmful or ()) - changed:
        hint = nearest(module, sorted(changed))
        raise InputError(f"--except: '{module}' is not a changed module. {hint}")
    for study, fault in faults.items():
        say(f"objlens: part of the study '{study}' is left out: {fault}")

    if kept := adoption.kept:
        adoption.apply(reason)
        print(f"Kept {_steps(kept)}.")
        _modules(kept)
        print("The next snakemake draws their tables and figures again.")
    else:
        print("Nothing to keep. `objlens status` says why each result will be made again.")
    _section("Not kept", [f"{old.source}: {why}" for old, why in adoption.refused.values()])


def prune(
    delete: Annotated[bool, typer.Option("--delete", help="Ask, then delete the list.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """List the stored results and checkpoints that no study in params.yaml refers to.

    Example: objlens prune --delete
    """
    from tqdm import tqdm

    from objlens.engine import copies
    from objlens.engine.prune import cost, leftovers, size
    from objlens.engine.targets import Plan
    from objlens.store import place, unrecorded
    from objlens.store.atomic import remove

    plan = Plan()
    found = leftovers(plan)
    total = tqdm.format_sizeof(sum(map(size, found.unused)), "B")
    summary = f"{len(found.unused)} files and folders ({total}) that no study refers to"
    costs = cost(found.unused)
    steps = (f"{step} {_duration(seconds)}" for step, seconds in costs.most_common(SHOWN))
    spent = f"They took {_duration(costs.total())} to make ({', '.join(steps)})." * bool(costs)
    print(*found.unused, sep="\n", end="\n" * bool(found.unused), flush=True)
    lines = [f"{summary}. {spent}", "Add --delete to delete them."]
    if delete:
        place.require_own()
        _refuse_while_jobs_run()
        if found.unused and not yes:
            say(lines[0])
            if not sys.stdin.isatty():
                raise InputError(
                    "nothing was deleted, since there is no terminal to ask. Add --yes."
                )
            typer.confirm("Delete them for good?", abort=True, err=True)
            _refuse_while_jobs_run()  # one may have started meanwhile
        copies.refresh(plan)
        for path in found.unused:
            unrecorded.drop(path)
            remove(path)
        unrecorded.settle()
        lines = [f"Deleted {summary}. {spent}"]
    if not found.unused:
        lines = ["Nothing to prune."]
    if found.adoptable:
        lines.append(f"Spared {found.adoptable} results that `objlens adopt` could keep.")
    if found.corrected:
        lines.append(f"Spared {found.corrected} results until their corrected versions exist.")
    lines += [f"Spared {path}, which no record vouches for." for path in found.unknown]
    say("\n".join(lines))


def _refuse_while_jobs_run() -> None:
    from objlens.store import locks

    if locks.busy():
        raise InputError("jobs are running in this folder. Wait for them, or stop them.")


def _state(found: "Status", target: str) -> str:
    from objlens.engine.upgrades import is_earlier_drawing

    if not found.plan.stale(target):
        return "current"
    if Path(target).exists() and not found.plan.is_current(target):
        stands = is_earlier_drawing(found.plan, target)
        return "its numbers stand, and this version will draw it again" if stands else "out of date"
    return "made, and still to be copied here" if found.planned[target].path.exists() else "to do"


def _time_left(jobs: Sequence["Job"]) -> None:
    """Of the jobs that run a model or go through a data set. The others take seconds."""
    from objlens.engine.step_costs import declared

    sized = [job for job in jobs if getattr(declared().get(job.artifact.step), "seconds", 0)]
    known = [job.seconds_left for job in sized if job.seconds_left is not None]
    unknown = "no finished job tells the pace; `objlens plan --no-trial` estimates it"
    if known:
        running, total = sum(job.state == "running" for job in sized), sum(known)
        together = _duration(max(total / max(running, 1), *known))
        beside = f", or {together} with {running} at a time" if running > 1 else ""
        count = f"{len(known)} job{'s' * (len(known) > 1)}"
        print(f"Time left: about {_duration(total)} for {count}{beside}.")
        if rest := len(sized) - len(known):
            print(f"For {rest} more, {unknown}.")
    elif sized:
        print(f"Time left: {unknown}.")


def _duration(seconds: float) -> str:
    units = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
    name, unit = next((each for each in units if seconds >= 2 * each[1]), units[-1])
    return f"{max(seconds / unit, 2):,.0f} {name}"


def _to_do(jobs: Sequence["Job"]) -> list[str]:
    """Jobs of one step that have the same reasons stand together."""
    groups = defaultdict(list)
    for job in jobs:
        groups[job.artifact.step, job.adoptable, job.why].append(job.artifact.name)
    return [
        f"{len(names)} {step} ({_few([*dict.fromkeys(names)], ', ')})"
        + " [adopt would keep]" * adoptable
        + f"\n    {_few(why, '; ')}"
        for (step, adoptable, why), names in groups.items()
    ]


def _forms(files: Sequence[Path]) -> list[str]:
    """A line for each table or figure, such as `results/table13.csv, .md`."""
    suffixes = defaultdict(list)
    for file in files:
        suffixes[file.with_suffix("")].append(file.suffix)
    return [f"{stem}{', '.join(found)}" for stem, found in suffixes.items()]


def _few(parts: Sequence[str], separator: str) -> str:
    rest = [f"and {len(parts) - SHOWN} more"] if len(parts) > SHOWN else []
    return separator.join([*parts[:SHOWN], *rest])


def _steps(matches: Collection["Match"]) -> str:
    kinds = Counter(m.artifact.step + " checkpoint" * m.record.is_checkpoint for m in matches)
    return f"{len(matches)} results ({', '.join(f'{n} {kind}' for kind, n in kinds.items())})"


def _modules(matches: Collection["Match"]) -> None:
    reached = Counter(module for match in matches for module in match.modules)
    for module, count in sorted(reached.items()):
        print(f"  {module} changed, which reaches {count}")
    for key in sorted({key for match in matches for key in match.changes.defaults}):
        print(f"  {key} is a new setting, at its default")


def _section(title: str, lines: Sequence[object]) -> None:
    if lines:
        print(f"\n{title}:", *lines, sep="\n  ")
