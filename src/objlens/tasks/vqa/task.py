"""A study's `vqa:` section."""

from objlens.engine.artifact import Artifact
from objlens.engine.costs import Cost, examples, one
from objlens.engine.task import Task
from objlens.tasks.shared.sizes import images, questions, share
from objlens.tasks.vqa import figure_items, findings, items, model_items, question_items, runs


def layer_passes(job: Artifact, exact: bool) -> float:
    """A head's examples times its layers. Reading them, and any encoder, counts as two more."""
    return examples(job, exact) * (job.arguments["depth"] + 2)


TASK = Task(
    place=10,
    section="vqa",
    measurements=runs.measurements,
    items=[*items.ITEMS, *figure_items.ITEMS, *question_items.ITEMS, *model_items.ITEMS],
    paper="vqa",
    contests=findings.contests,
    costs={
        "questions": Cost(
            False, 1e-3, questions, few=50_000, mb=8000, estimate="vqa.rates.questions"
        ),
        "vqa_v2_questions": Cost(False, 0.005, images, mb=8000, threaded=False),
        "own_questions": Cost(False, 0.005, images, mb=8000, threaded=False),
        "operands": Cost(False, 2e-5, questions, mb=4000, threaded=False),
        "text": Cost(True, 1e-3, questions, few=10_000, estimate="shared.rates.encoded"),
        "head": Cost(True, 5e-5, layer_passes, few=20_000, reread=share, estimate="vqa.rates.head"),
        "paper_counts": Cost(False, 0, one, first=True),
        "parameters": Cost(False, 0, one),
    },
)
