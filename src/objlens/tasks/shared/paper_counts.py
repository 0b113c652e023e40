"""What the paper's Table 6 counts in each data set, and the planning of the check against it."""

from objlens.config.datasets import VqaV2
from objlens.config.study import Study
from objlens.engine.artifact import Artifact
from objlens.tasks.shared import datasets
from objlens.tasks.shared.questions import questions

# Answers, the questions of the three splits, and the training images that are asked about.
TABLE_6 = {
    "clevr6": (24, (2_314_980, 70_702, 70_997), 49_000),
    "clevrtex": (20, (1_489_005, 55_977, 55_646), 40_000),
    "multi_dsprites_40k": (22, (1_545_444, 57_816, 57_557), 40_000),
    "multi_dsprites_80k": (22, (3_089_425, 57_540, 57_557), 80_000),
    "multi_dsprites_160k": (22, (6_181_799, 58_289, 57_557), 160_000),
    "multi_dsprites": (22, (12_365_042, 57_792, 57_557), 320_000),
    # Its table counts all of COCO's images, whether or not a question about them is kept.
    "vqa_v2": (17, (215_553, 10_000, 103_717), None),
}
HELD_OUT_IMAGES, LONG_STEPS = 1500, 100_000


def expected(study: Study, name: str) -> dict[str, int]:
    """By the columns of our Table 6. Empty unless the entry is one of the paper's data sets."""
    entry = datasets.source(study, name)[1]
    if isinstance(entry, VqaV2):
        name = "" if entry.train or entry.test else "vqa_v2"
    elif name == "vqa_v2" or datasets.shown(study, name) != name:  # a stand-in
        name = ""
    if name not in TABLE_6:
        return {}
    answers, asked, images = TABLE_6[name]
    found = {"Answers": answers}
    for split, count in zip(("Train", "Validation", "Test"), asked, strict=True):
        found[f"{split} questions"] = count
        if images:
            found[f"{split} images"] = images if split == "Train" else HELD_OUT_IMAGES
    return found


def check(study: Study, name: str) -> Artifact | None:
    """The job that compares the counts before a long training. A short one's table says enough."""
    assert study.vqa is not None
    if study.vqa.steps < LONG_STEPS or not (wanted := expected(study, name)):
        return None
    arguments = {"questions": questions(study, name), "name": name, "expected": wanted}
    return Artifact("paper_counts", name, arguments, ".json")
