"""A study's `hallucination:` section."""

from typing import Literal

from objlens.config.base import Section, added, setting

ChairFix = Literal["singulars", "synonyms"]
PopeSplit = Literal["random", "popular", "adversarial"]
# POPE's own: its images, and the questions on each whose answer is yes.
POPE_IMAGES, POPE_PER_IMAGE = 500, 3
# The name of its splits taken together.
ALL = "all"
# What the name of a score starts with, if the replies were read as by the reference scorer.
REFERENCE = "reference/"


class Chair(Section):
    """Captions of COCO images, scored by CHAIR.

    Attributes:
        images: At most this many, as a sample drawn with `sample_seed`. Null, all.
        only: A file of image ids or names, or of captions, whose images replace the sample.
        synonyms: Your own list of each class's words. Null downloads the original.
        trim: Drop an unfinished last sentence, such as the token limit leaves.
        fix: Flaws of the reference scorer to mend: see `objlens.metrics.mentions`.
    """

    dataset: str
    images: int | None = setting(500, ge=1)
    sample_seed: int = setting(0, ge=0)
    only: str | None = setting(None, min_length=1)
    max_new_tokens: int = setting(128, ge=1)
    synonyms: str | None = setting(None, min_length=1)
    trim: bool = False
    fix: tuple[ChairFix, ...] = ()


class PopeBuild(Section):
    """Questions by POPE's rule: `per_image` whose answer is yes, and as many whose answer is no."""

    seed: int = setting(0, ge=0)
    per_image: int = setting(POPE_PER_IMAGE, ge=1)


class Pope(Section):
    """POPE's yes-or-no questions.

    Attributes:
        dataset: The COCO entry that holds their images.
        path: Your own folder of `coco_pope_SPLIT.json` or `SPLIT.jsonl`. Null downloads the
            official files.
        images: Only the questions on this many images, the first by name. Null, all.
        build: Build the questions from the data set's annotations, on a sample of `images`, or 500.
        instruction: Follows each question, such as "Answer yes or no."
        auc: Take the AUC in jobs that all decoders share, which encode each picture once.
        alphas: Further weights at which every guided decoder answers.
    """

    dataset: str
    splits: tuple[PopeSplit, ...] = setting(("random", "popular", "adversarial"), min_length=1)
    path: str | None = setting(None, min_length=1)
    images: int | None = setting(None, ge=1)
    max_new_tokens: int = setting(64, ge=1)
    build: PopeBuild | None = added(before=None)
    instruction: str | None = added(before=None, min_length=1)
    auc: bool = added(before=False)
    alphas: tuple[float, ...] = added(before=())

    def __post_init__(self) -> None:
        if self.build and self.path:
            raise ValueError("build and path both give the questions. Set one to null")
        if self.alphas and not self.auc:
            raise ValueError("alphas needs `auc: true`")
        if not all(0 <= value <= 1 for value in self.alphas):
            raise ValueError("alphas: a weight must lie between 0 and 1")


class Mme(Section):
    """MME's hallucination subset.

    Attributes:
        path: Your own copy, since its authors give it out on request. Null leaves MME out.
    """

    path: str | None = setting(None, min_length=1)
    max_new_tokens: int = setting(64, ge=1)


class Efficiency(Section):
    """Table 6: each decoder is timed on the first `images` of CHAIR's, one at a time.

    Attributes:
        decoders: Further ones, for this table alone.
    """

    language_model: str
    images: int = setting(20, ge=1)
    decoders: tuple[str, ...] = added(before=())


class AlphaSweep(Section):
    """Figure 9: CHAIR of a guided decoder at each weight of the original image."""

    language_model: str
    decoder: str
    values: tuple[float, ...] = setting((0.3, 0.4, 0.5, 0.6, 0.7), min_length=1)

    def __post_init__(self) -> None:
        if not all(0 <= value <= 1 for value in self.values):
            raise ValueError("values: a weight must lie between 0 and 1")


class HallucinationGrid(Section):
    """Every decoder, on every language model, on each benchmark that is given.

    Attributes:
        decoders: The first of the kind `regular` is what the others are compared with.
        seed: Of sampling and noise. Each prompt draws from its own stream.
        shards: The jobs that share one decoder's work on one benchmark.
    """

    language_models: tuple[str, ...] = setting(min_length=1)
    decoders: tuple[str, ...] = setting(min_length=1)
    seed: int = setting(0, ge=0)
    batch_size: int = setting(4, ge=1)
    shards: int = setting(4, ge=1, le=1000)
    chair: Chair | None = None
    pope: Pope | None = None
    mme: Mme | None = None
    efficiency: Efficiency | None = None
    alpha_sweep: AlphaSweep | None = None

    def __post_init__(self) -> None:
        if not (self.chair or self.pope or self.mme):
            raise ValueError("needs a benchmark: chair, pope or mme")
        if not self.chair and (self.efficiency or self.alpha_sweep):
            raise ValueError("efficiency and alpha_sweep need chair. Add it, or set them to null")
