"""Settings of decoders: the entries of `decoders:`. `kind` names a module in `objlens.decoding`.

Below, l is the logits for the photograph and l′ those for the decoder's second image.
"""

from dataclasses import field
from typing import Literal

from objlens.config.backbones import FACTORY, Backbone
from objlens.config.base import Section, added, setting

MOST_NEW_TOKENS, MOST_VIEWS = 4096, 10

Divergence = Literal["jensen-shannon", "reversed"]


class Sampling(Section):
    """A `temperature` of 0 takes the best token; any other samples from the whole vocabulary."""

    temperature: float = setting(0.0, ge=0, le=100)


class Regular(Sampling):
    kind: Literal["regular"] = "regular"


class Guided(Sampling):
    """Object-DINO's guidance: alpha · l + (1 − alpha) · l′, so 1 is regular decoding.

    Attributes:
        method, backbone: What finds the objects to highlight; by default on the method's own
            backbone. They reach a fingerprint through the object maps.
        control: Highlight the annotated objects instead, or the method's map shifted at random.
    """

    kind: Literal["guided"] = "guided"
    alpha: float = setting(0.4, ge=0, le=1)
    method: str = setting("object-dino", hashed=False)
    backbone: str | None = setting(None, hashed=False)
    control: Literal["true-masks", "shuffled"] | None = added(before=None)


class Vcd(Sampling):
    """Visual contrastive decoding: (1 + alpha) · l − alpha · l′, against a noised image.

    Attributes:
        cutoff: A token is banned if it is less likely than this share of the likeliest.
        noise_step: How far along a diffusion of 1,000 steps the second image is.
    """

    kind: Literal["vcd"] = "vcd"
    alpha: float = setting(1.0, ge=0)
    cutoff: float = setting(0.1, ge=0, le=1)
    noise_step: int = setting(500, ge=0, lt=1000)


class Opera(Section):
    """OPERA: beam search that avoids leaning on one earlier token. It does not sample.

    Attributes:
        candidates: How many of each beam's likeliest tokens are tried.
        scale: Attention is multiplied by this before its columns' products are taken.
        penalty: The weight of the largest product.
        rollback_after: Decoding goes back to a token whose column has won more often than this.
    """

    kind: Literal["opera"] = "opera"
    beams: int = setting(5, ge=1, le=20)
    candidates: int = setting(5, ge=1, le=20)
    scale: float = setting(50.0, gt=0)
    penalty: float = setting(1.0, ge=0)
    rollback_after: int = setting(15, ge=1)


class Degf(Sampling):
    """DeGF: the second image is drawn from the model's first answer.

    Attributes:
        generator: A text-to-image pipeline of diffusers, as `hf:REPO` or a folder.
        steps: Its denoising steps.
        divergence: Below this Jensen-Shannon divergence the scores are l + complement · l′, and
            otherwise (1 + contrast) · l − contrast · l′.
        cutoff: As in `Vcd`.
    """

    kind: Literal["degf"] = "degf"
    generator: Backbone = field(
        default=Backbone(source="hf:stable-diffusion-v1-5/stable-diffusion-v1-5")
    )
    steps: int = setting(50, ge=1, le=1000)
    divergence: float = setting(0.1, ge=0)
    complement: float = setting(3.0, ge=0)
    contrast: float = setting(1.0, ge=0)
    cutoff: float = setting(0.1, ge=0, le=1)

    def __post_init__(self) -> None:
        if self.generator.weights == "random":
            raise ValueError("the generator needs pretrained weights")


class Dola(Sampling):
    """DoLa: log p − log q, where q is the prediction of the even layer least like the last.

    Attributes:
        layers: The half of the model that q may come from, or all of it.
        norm: Pass an early state through the model's final norm, which the paper and its code omit.
        divergence: `reversed` is what the authors' code computes.
        cutoff: As in `Vcd`.
        repetition_penalty: Divides the score of a token that the reply has, or multiplies a
            negative one.
    """

    kind: Literal["dola"] = "dola"
    layers: Literal["all", "low", "high"] = "all"
    norm: bool = False
    divergence: Divergence = "jensen-shannon"
    cutoff: float = setting(0.1, ge=0, le=1)
    repetition_penalty: float = setting(1.2, ge=1)


class Detecting(Section):
    """A decoder that consults other models, each as `hf:REPO` or a folder.

    Attributes:
        detector: Grounding DINO or OWLv2, which take any name; or one with fixed classes, such as
            DETR, which leaves all other words unchecked.
        detector_size: The shorter side that it sees. Null is its own, which OWLv2 always keeps.
        threshold: The confidence that a box must pass.
        smallest_box: As a share of the image.
        overlap: A box with a greater IoU with a surer one is dropped.
    """

    detector: Backbone = field(default=Backbone(source="hf:IDEA-Research/grounding-dino-tiny"))
    detector_size: int | None = setting(None, ge=32, le=4096)
    threshold: float = setting(0.4, ge=0, lt=1)
    smallest_box: float = setting(0.01, ge=0, le=1)
    overlap: float = setting(0.6, ge=0, le=1)

    @property
    def parts(self) -> dict[str, Backbone]:
        return {key: value for key, value in vars(self).items() if isinstance(value, Backbone)}

    def __post_init__(self) -> None:
        for key, part in self.parts.items():
            plain = Backbone(source=part.source, revision=part.revision, weights=part.weights)
            if part != plain or part.source.startswith(("timm:", FACTORY)):
                raise ValueError(f"{key} takes only a source (hf:REPO or a folder) and a revision")


class Halc(Detecting):
    """HALC, as its paper has it. It does not sample.

    Attributes:
        triggers: `content` is nouns, adjectives, adverbs, numbers, verbs and prepositions.
        tagger: A token classifier for parts of speech. Null is TextBlob's lexicon.
        exempt, always: Words that are never checked, and that always are.
        skip: The share of the other triggers that is passed over at random.
        box, most_boxes: Which of a word's boxes is looked at. A word with more is kept unchecked.
        scales: Of the box's sides, in each field of view.
        pairs: How many of the most divergent pairs of views are contrasted.
        alpha: A pair gives (1 + alpha) · l − alpha · l′, both ways round.
        scorer: BLIP or CLIP. Null counts the objects named that the detector finds, less the rest.
        draft: Draft the words with DoLa. Null drafts them by regular decoding.
        delete: Leave out a word that the detector does not find, and that no crop replaces.
    """

    kind: Literal["halc"] = "halc"
    triggers: Literal["content", "nouns"] = "content"
    tagger: Backbone | None = None
    exempt: tuple[str, ...] = ()
    always: tuple[str, ...] = ()
    skip: float = setting(0.0, ge=0, le=1)
    box: Literal["surest", "smallest"] = "surest"
    most_boxes: int | None = setting(None, ge=1)
    scales: tuple[float, ...] = setting((0.625, 1.0, 1.6, 2.56), min_length=2)
    divergence: Divergence = "jensen-shannon"
    pairs: int = setting(6, ge=1)
    alpha: float = setting(0.05, ge=0)
    beams: int = setting(1, ge=1, le=20)
    scorer: Backbone | None = field(default=Backbone(source="hf:Salesforce/blip-itm-large-coco"))
    draft: Dola | None = None
    delete: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.scales) <= 0 or len(self.scales) > MOST_VIEWS:
            raise ValueError(f"scales: give at most {MOST_VIEWS}, each above 0")
        if self.draft and self.draft.temperature:
            raise ValueError("draft: HALC does not sample. Remove the temperature")


class Woodpecker(Detecting, Sampling):
    """Woodpecker, as its paper has it, but with a local language model in place of GPT-3.5.

    Attributes:
        temperature: Of the first reply.
        rewriter: Lists the objects, poses the questions and corrects the reply.
        pronouns: First have it replace pronouns by their nouns, as the authors' code does.
        questions: The most on one sentence.
        answerer: BLIP-2. Null is the multimodal model itself.
        claims: Makes a statement of a question and its answer. Null gives both as they are.
        correction: `cut` only takes absent objects out, by rule, and asks no question on the image.
            The rewriter judges whether what is left of a sentence may stay.
        boxes: Have the rewriter put each object's boxes into the text.
    """

    kind: Literal["woodpecker"] = "woodpecker"
    threshold: float = setting(0.35, ge=0, lt=1)
    smallest_box: float = setting(0.001, ge=0, le=1)
    overlap: float = setting(0.95, ge=0, le=1)
    rewriter: Backbone = field(default=Backbone(source="hf:Qwen/Qwen2.5-7B-Instruct"))
    pronouns: bool = False
    questions: int = setting(3, ge=0, le=20)
    answerer: Backbone | None = field(default=Backbone(source="hf:Salesforce/blip2-flan-t5-xxl"))
    claims: Backbone | None = field(default=Backbone(source="hf:khhuang/zerofec-qa2claim-t5-base"))
    correction: Literal["rewrite", "cut"] = "rewrite"
    boxes: bool = True

    @property
    def parts(self) -> dict[str, Backbone]:
        asks = self.correction == "rewrite" and self.questions
        return {k: v for k, v in super().parts.items() if asks or k not in ("answerer", "claims")}


Decoder = Regular | Guided | Vcd | Opera | Degf | Dola | Halc | Woodpecker
