"""A study: everything that `params.yaml` says, with one study's changes applied."""

from dataclasses import field

from objlens.config.backbones import Backbone
from objlens.config.base import Precision, Section, setting
from objlens.config.datasets import Dataset
from objlens.config.decoders import Decoder
from objlens.config.discovery import DiscoveryGrid
from objlens.config.hallucination import HallucinationGrid
from objlens.config.methods import Method
from objlens.config.models import Model
from objlens.config.questions import QuestionSettings
from objlens.config.scorecard import Scorecard
from objlens.config.scoring import Probes, Segmentation
from objlens.config.vqa import VqaGrid

PAPER = "paper"


class Catalogue(Section):
    """The named things that studies choose from, and may each alter."""

    datasets: dict[str, Dataset] = field(default_factory=dict)
    backbones: dict[str, Backbone] = field(default_factory=dict)
    text_models: dict[str, Backbone] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)
    language_models: dict[str, Backbone] = field(default_factory=dict)
    decoders: dict[str, Decoder] = field(default_factory=dict)


class Study(Catalogue):
    name: str = setting()
    # The model that the findings answer for, against each of the others. `objlens compare` sets it.
    answer_for: str | None = None
    precision: Precision = "float32"
    # The most that one feature set or text cache may take on disk. Larger ones are not stored.
    cache_gb: float | None = setting(None, ge=0)
    discovery: DiscoveryGrid | None = None
    questions: QuestionSettings = field(default_factory=QuestionSettings)
    vqa: VqaGrid | None = None
    segmentation: Segmentation | None = None
    probes: Probes | None = None
    hallucination: HallucinationGrid | None = None
    scorecard: Scorecard | None = None

    # Caches know a study by its identity, since dictionaries have no hash.
    __hash__ = object.__hash__
