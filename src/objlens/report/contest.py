"""What a task declares so that its models can be judged: the scores, the data, and who takes part.

Planning imports this module, so it holds no numerical code.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

# A ceiling is given the true properties of objects, so no model is judged against it.
Role = Literal["model", "baseline", "ceiling"]
# Resampling fewer images says too little about what other images would give.
FEWEST_IMAGES = 20


@dataclass(frozen=True)
class Measure:
    """A score, as a reader meets it.

    Attributes:
        metric: A regular expression for its name in `measurements.csv`. Each match is a score of
            its own, and its group, if any, fills the braces of `title`.
        meaning: A sentence or two for someone who has not read the manual.
        lowest: Whether lower is better.
        net: Whether a lead counts only if it exceeds the gap between the two models' own
            baselines. A probe's baseline, for one, rises with the number of tokens.
        fault: The name of another metric, which is a percentage of the images, and the remark
            that a model gets if that metric reaches 50.
        fewest: On fewer images than this, there is no verdict.
    """

    metric: str
    title: str
    meaning: str
    lowest: bool = False
    net: bool = False
    fault: tuple[str, str] | None = None
    fewest: int = FEWEST_IMAGES


@dataclass(frozen=True)
class Data:
    """The images on which all entrants are scored.

    Attributes:
        noun: What they are, in the plural.
        generated: Whether objlens drew them. Such scores are shown last, and apart.
    """

    name: str
    noun: str = "photographs"
    generated: bool = False


@dataclass(frozen=True)
class Entrant:
    """A model or a baseline.

    Attributes:
        model: Its name in `differences.csv` and `per_image.csv`.
        name: Its name for readers, which also says if its weights are random.
        trained: Whether its score depends on the luck of a training run.
        of: The model that a baseline belongs to, if it is not everyone's.
        prefix: What its metrics start with, if it shares a file with that model.
        remark: What a reader must know of its row, or why it has no score.
        own: Whether it is the user's own model, which the findings then answer for.
    """

    model: str
    name: str
    role: Role = "model"
    trained: bool = False
    of: str | None = None
    prefix: str = ""
    remark: str = ""
    own: bool = False


@dataclass(frozen=True)
class Subjects:
    """What a study compared. Each name has a phrase for someone who has never met it."""

    models: Mapping[str, str]
    methods: Mapping[str, str]
    data: Mapping[str, str]
