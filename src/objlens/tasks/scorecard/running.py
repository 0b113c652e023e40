"""Save and run the comparison that `objlens compare` was asked for, in this process."""

from objlens.config.errors import say
from objlens.config.load import comparison_file, saved_comparisons
from objlens.datasets.masks.sources import decoding_once
from objlens.engine import copies
from objlens.engine.artifact import lineage
from objlens.engine.job import here
from objlens.engine.job.__main__ import make
from objlens.engine.job.publish import draw, publish
from objlens.engine.targets import Plan
from objlens.engine.terminal.summary import findings, report_lines
from objlens.report.terminal import wrapped
from objlens.report.weakness import SPLITS
from objlens.store import locks
from objlens.tasks.scorecard import saved
from objlens.tasks.shared.weights import assumptions

# What is made before the comparison is saved, since it is quick and shows any fault in the data.
READ_FIRST = ("images", "own_questions", "own_features")


def page(name: str) -> str:
    return f"results/{name}/report.html"


def begin(name: str, content: bytes) -> Plan:
    """Save the comparison, unless its settings or its data are at fault."""
    plan = Plan(drafts={name: content})
    here.prepare(plan)
    for artifact in plan.to_make([page(name)]):
        if all(each.step in READ_FIRST for each in lineage(artifact).values()):
            make(artifact)
    saved.save(name, content)
    return plan


@decoding_once()
def run(plan: Plan, name: str, content: bytes) -> None:
    """Print the answer as soon as it is known, and then where its files are."""
    here.measure(plan, target := page(name))
    shown = plan.target(target).arguments
    draw([shown["verdicts"], *(each for each in shown["drawings"] if each.name == SPLITS)])
    print(*findings(plan.target(target)), sep="\n", flush=True)
    study = plan.settings.study(name)
    for sentence in assumptions(study, study.scorecard.models if study.scorecard else ()):
        print(wrapped(sentence))
    with locks.in_turn("comparisons"):
        if saved_comparisons().get(name) != content:
            say(
                f"objlens: {comparison_file(name)} was changed meanwhile, so no file was written. "
                "The scores are stored: repeat the command, with another --name."
            )
            return
        publish(plan, target)
        copies.refresh(Plan())
    print(f"The table for LaTeX: results/{name}/scorecard_paper.tex")
    print(*report_lines(target, plan.target(target)), sep="\n")
