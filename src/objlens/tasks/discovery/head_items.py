"""The analyses in the Object-DINO paper's supplement: its Table 5, and Figures 8 and 10 to 15."""

from dataclasses import dataclass, replace
from typing import Any

from objlens.config.discovery import ClusterSweep, TemperatureSweep, WeightSweep
from objlens.config.errors import InputError
from objlens.config.methods import ObjectDino, SweepEvidence, Weights
from objlens.config.study import Study
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing, Measurement, NotInStudyError
from objlens.tasks.discovery.runs import Sample
from objlens.tasks.shared import datasets
from objlens.tasks.shared import discovery_protocol as paper
from objlens.tasks.shared.weights import called

METHOD = "object-dino"
EXAMPLES = 3
# Each analysis in the paper: its backbone, data set, and number of images if that is stated.
PROTOCOLS = {
    "heads": (paper.DINOV3_B, "COCO20k", 4000),
    "weight_sweep": (paper.DINOV3_B, "VOC07", None),
    "cluster_sweep": (paper.DINOV3_B, "COCO20k", 500),
    "temperature_sweep": (paper.DINOV3_B, "COCO20k", None),
    "large_heads": (paper.DINOV3_L, "COCO20k", 4000),
    "mae_heads": (paper.MAE_B, "COCO20k", 4000),
}
SWEEPS = (WeightSweep, ClusterSweep, TemperatureSweep)


@dataclass(frozen=True)
class Run:
    """One analysis of a study. `settings` is its section under `discovery:`, named `key`."""

    key: str
    settings: Any
    sample: Sample
    method: ObjectDino

    @classmethod
    def of(cls, study: Study, key: str) -> "Run":
        settings = getattr(study.discovery, key, None)
        if study.discovery is None or settings is None:
            raise NotInStudyError(f"the study '{study.name}' has no discovery.{key}. Add one.")
        method = study.methods.get(METHOD)
        if not isinstance(method, ObjectDino):
            raise InputError(f"discovery.{key} needs methods.{METHOD}, of the kind {METHOD}.")
        sample = Sample(study, settings.dataset, settings.images or study.discovery.images)
        return cls(key, settings, sample, method.on(settings.backbone))

    def evidence(self) -> Artifact:
        return self.sample.evidence(self.method.backbone, self.method.evidence)

    def sweep(self, methods: list[ObjectDino], *, pictures: bool = False) -> Artifact:
        """One pass for all the methods: over the sample, or for pictures of a few of its images."""
        choices = tuple(method.evidence.choice for method in methods)
        settings = SweepEvidence(size=self.method.size, fit=self.method.fit, choices=choices)
        if not pictures:
            return self.sample.evidence(self.method.backbone, settings)
        few = replace(self.sample, limit=EXAMPLES)
        return few.evidence(self.method.backbone, replace(settings, kind="head-pictures"))

    def measure(self, step: str, name: str = METHOD, **arguments: Any) -> Measurement:
        return self.sample.measure(name, self.method.backbone, step, **arguments)

    def drawing(
        self,
        function: str,
        title: str,
        measurements: list[Measurement],
        *,
        cut: bool = False,
        **arguments: Any,
    ) -> Drawing:
        """`cut` says that it shows CorLoc. With no measurements, it shows a few examples."""
        study, backbone, dataset = self.sample.study, self.method.backbone, self.sample.dataset
        wanted, benchmark, images = PROTOCOLS[self.key]
        off = paper.changed_settings(METHOD, self.method)
        departures = [
            *datasets.departures(study, dataset),
            *paper.backbone_departures(study, backbone),
        ]
        departures.append(paper.open_settings(self.method, cut=cut))

        if not study.backbones[backbone].source.startswith(("hf:", "timm:")):
            departures.append(
                f"{backbone} is a local folder, not verified as the paper's {wanted}."
            )
        elif paper.known_backbone(study, backbone) != wanted:
            off.append(f"The backbone is {backbone}, where the paper has pretrained {wanted}.")
        if paper.known_dataset(study, dataset) != benchmark:
            off.append(f"The data set is {dataset}, where the paper's protocol has {benchmark}.")
        elif benchmark == "COCO20k":
            departures.append("The paper does not list its COCO images; these are from COCO20k.")
        # The paper's temperature sweep is on a subset of unstated size.
        if measurements and self.key != "temperature_sweep" and self.sample.limit != images:
            used, usual = self.sample.limit or "all", images or "all"
            off.append(f"The sample of {dataset} is {used} images, where the paper has {usual}.")
        if isinstance(self.settings, SWEEPS) and self.settings.values != type(self.settings).values:
            off.append(f"The values swept are not the paper's (discovery.{self.key}.values).")

        random = ", random weights" if study.backbones[backbone].weights == "random" else ""
        name = called(study, backbone)
        subject = f"{name}{random}, {dataset}"
        if not measurements:
            arguments["subject"] = subject
        elif function.startswith("discovery.figures"):
            arguments["name"] = name
        title = f"{title} ({subject})"
        return Drawing(
            function, title, arguments, tuple(measurements), tuple(off), tuple(departures)
        )


def head_frequency(key: str, study: Study) -> Drawing:
    run = Run.of(study, key)
    counts = run.measure("head_frequency", evidence=run.evidence())
    return run.drawing(
        "discovery.figures.head_frequency", "How often each head is chosen", [counts]
    )


def table5(study: Study) -> Drawing:
    run = Run.of(study, "weight_sweep")
    values = list(dict.fromkeys(run.settings.values))
    methods = [replace(run.method, weights=weights) for weights in values]
    evidence, scores, rows = run.sweep(methods), [], {}
    for variant, method in enumerate(methods):
        weights = method.weights
        name = f"{METHOD} (q {weights.q:g}, k {weights.k:g}, v {weights.v:g})"
        scores.append(run.sample.corloc(name, method, (evidence, variant)))
        rows[name] = (*_shares(weights), paper.TABLE5.get(_shares(weights)))
    scores += run.sample.fixed_boxes()
    title = "CorLoc by the weights of queries, keys and values"
    return run.drawing("discovery.tables.weights", title, scores, cut=True, rows=rows)


def figure8(study: Study) -> Drawing:
    run = Run.of(study, "cluster_sweep")
    scores = run.measure(
        "davies_bouldin",
        evidence=run.evidence(),
        clusters=sorted(set(run.settings.values)),
        restarts=run.method.restarts,
        seed=run.method.seed,
    )
    title = "Davies-Bouldin score by the number of clusters"
    return run.drawing("discovery.figures.davies_bouldin", title, [scores])


def figure10(study: Study) -> Drawing:
    run = Run.of(study, "temperature_sweep")
    methods = _by_temperature(run)
    evidence, images, scores, temperatures = run.sweep(methods), run.sample.images["images"], [], {}
    for variant, method in enumerate(methods):
        name = f"{METHOD} (temperature {method.temperature:g})"
        temperatures[name] = method.temperature
        scores += [
            run.measure("object_score", name, images=images, evidence=evidence, variant=variant),
            run.sample.corloc(name, method, (evidence, variant)),
        ]
    scores += run.sample.fixed_boxes()
    title = "Object-centric score by temperature"
    return run.drawing(
        "discovery.figures.temperature", title, scores, cut=True, values=temperatures
    )


def figure11(study: Study) -> Drawing:
    run = Run.of(study, "temperature_sweep")
    methods = _by_temperature(run)
    return run.drawing(
        "discovery.maps.temperatures",
        "The chosen heads' map by temperature",
        [],
        evidence=run.sweep(methods, pictures=True),
        values=[method.temperature for method in methods],
    )


def figure12(study: Study) -> Drawing:
    run = Run.of(study, "heads")
    evidence = run.sweep([run.method], pictures=True)
    return run.drawing("discovery.maps.last_heads", "The last layer's heads", [], evidence=evidence)


def figure14(study: Study) -> Drawing:
    run = Run.of(study, "mae_heads")
    evidence = run.sweep([run.method], pictures=True)
    title = "Maps from queries, keys and values"
    return run.drawing("discovery.maps.components", title, [], evidence=evidence)


def _by_temperature(run: Run) -> list[ObjectDino]:
    return [replace(run.method, temperature=value) for value in sorted(set(run.settings.values))]


def _shares(weights: Weights) -> tuple[float, float, float]:
    total = weights.q + weights.k + weights.v
    return round(weights.q / total, 2), round(weights.k / total, 2), round(weights.v / total, 2)
