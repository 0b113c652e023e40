"""What a study's `discovery:` section publishes."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from objlens.config.datasets import Coco, Voc
from objlens.config.discovery import DiscoveryGrid
from objlens.config.errors import InputError, nearest
from objlens.config.methods import (
    BackboneMethod,
    DinoSeg,
    FeatureMethod,
    Lost,
    MaskCut,
    Method,
    ObjectDino,
    Objlens,
    TokenCut,
)
from objlens.config.study import Study
from objlens.engine.item import Drawing, Item, NotInStudyError, extended
from objlens.tasks.discovery import head_items as heads
from objlens.tasks.discovery.runs import FIXED_BOXES, Sample
from objlens.tasks.shared import datasets, weights
from objlens.tasks.shared import discovery_protocol as paper
from objlens.tasks.shared.gallery_items import gallery, model_name
from objlens.tasks.shared.scope import scoped, values


def corloc(study: Study) -> Drawing:
    grid = _grid(study)
    methods, scores = _methods(study, grid), []
    published: list[object] = []
    for dataset in dict.fromkeys(grid.datasets):
        sample = Sample(study, dataset, grid.images)
        for name, method in methods:
            scores.append(sample.corloc(name, method))
            backbone = method.backbone if isinstance(method, BackboneMethod) else None
            published.append(backbone and paper.published_corloc(study, name, backbone, dataset))

    used = [(name, each.backbone) for name, each in methods if isinstance(each, BackboneMethod)]
    rows = {(name, paper.known_backbone(study, backbone)) for name, backbone in used}
    present = {paper.known_dataset(study, dataset) for dataset in grid.datasets}
    missing = [
        f"{name} on {known}" for name, known in paper.PAPER_ROWS if (name, known) not in rows
    ]
    missing += [benchmark for benchmark in paper.BENCHMARKS if benchmark not in present]
    real = (isinstance(datasets.source(study, each)[1], Voc | Coco) for each in grid.datasets)
    return extended(
        replace(_drawing(study, grid.datasets), measurements=tuple(scores)),
        departures=[f"Missing from the paper's table: {', '.join(missing)}."] * bool(missing),
        published=published,
        remarks=[paper.BEST_PUBLISHED] if any(real) else [],
        names={backbone: weights.called(study, backbone) for _, backbone in used},
    )


def _grid(study: Study) -> DiscoveryGrid:
    if study.discovery is None:
        raise NotInStudyError(f"the study '{study.name}' has no discovery section. Add one.")
    return study.discovery


def _drawing(study: Study, names: Sequence[str]) -> Drawing:
    """With the departures of every method on these data sets."""
    grid = _grid(study)
    off = [f"Only {grid.images} images of each data set are scored."] if grid.images else []
    departures = [line for dataset in names for line in datasets.departures(study, dataset)]
    runs = {
        (weights.called(study, method.backbone), name): method
        for name, method in _methods(study, grid)
        if isinstance(method, BackboneMethod)
    }
    for (called, _), method in runs.items():
        departures += paper.backbone_departures(study, method.backbone)
        if study.backbones[method.backbone].weights == "random":
            off.append(f"{method.backbone} has random weights.")
        elif not paper.known_backbone(study, method.backbone):
            # The CSV files have the backbone's own name.
            alias = f" ({method.backbone})" * (called != method.backbone)
            departures.append(f"The weights of {called}{alias} are not the paper's.")
    papers = {
        run: method
        for run, method in runs.items()
        if isinstance(method, ObjectDino) and run[1] in dict(paper.PAPER_ROWS)
    }
    for name in dict.fromkeys(name for _, name in runs):
        own = {run: method for run, method in runs.items() if run[1] == name}
        departures += (line for method in own.values() for line in paper.untested(name, method))
        departures += scoped({run: _method_departures(name, each) for run, each in own.items()})
        off += scoped({r: paper.changed_settings(name, m) for r, m in papers.items() if r in own})
    departures += scoped({run: [paper.open_settings(m, cut=True)] for run, m in papers.items()})
    sizes = values({run: f"{method.size} pixels" for run, method in runs.items()})
    protocol = (f"For CorLoc by a discovery method, the input's size is {sizes}.",) * bool(runs)
    ours = (line for (_, name), method in runs.items() for line in _unusual(name, method))
    protocol += tuple(dict.fromkeys(ours))
    base = Drawing("discovery.tables.corloc", "Object discovery (CorLoc)", protocol=protocol)
    return extended(base, off, departures)


def _gallery(study: Study) -> Drawing:
    first, runs = _grid(study).datasets[0], {}
    for each in corloc(study).measurements:
        if each.labels["dataset"] == first and "model" in each.labels:
            name = model_name(each, weights.called(study, each.labels["model"]))
            runs[f"{each.labels['method']} on {name}"] = each
    base = _drawing(study, [first])
    return gallery(study, base, "discovery.gallery.boxes", "Boxes", first, runs.items())


ITEMS = [
    Item("object_dino/corloc", "table", corloc),
    Item("object_dino/heads", "figure", partial(heads.head_frequency, "heads")),
    Item("object_dino/table5", "table", heads.table5),
    Item("object_dino/figure8", "figure", heads.figure8),
    Item("object_dino/figure10", "figure", heads.figure10),
    Item("object_dino/figure11", "figure", heads.figure11),
    Item("object_dino/figure12", "figure", heads.figure12),
    Item("object_dino/figure13", "figure", partial(heads.head_frequency, "large_heads")),
    Item("object_dino/figure14", "figure", heads.figure14),
    Item("object_dino/figure15", "figure", partial(heads.head_frequency, "mae_heads")),
    Item("object_dino/gallery", "figure", _gallery),
]


def _methods(study: Study, grid: DiscoveryGrid) -> list[tuple[str, Method]]:
    """The table's rows: each method's name, with its settings on one backbone."""
    for name, backbones in grid.pairs.items():
        if name not in study.methods:
            hint = nearest(name, study.methods)
            raise InputError(f"discovery.pairs: '{name}' is not under methods. {hint}")
        for backbone in sorted(set(backbones) - set(study.backbones)):
            hint = nearest(backbone, study.backbones)
            raise InputError(f"discovery.pairs.{name}: '{backbone}' is not under backbones. {hint}")

    rows: list[tuple[str, Method]] = []
    for name in dict.fromkeys([*grid.methods, *FIXED_BOXES]):
        method = study.methods.get(name) or FIXED_BOXES[name]
        if isinstance(method, BackboneMethod):
            backbones = grid.pairs.get(name, grid.backbones) or (method.backbone,)
            rows += [(name, method.on(backbone)) for backbone in dict.fromkeys(backbones)]
        else:
            rows.append((name, method))
    return rows


def _unusual(name: str, method: BackboneMethod) -> list[str]:
    """Our own method has no paper, so it is held to its defaults."""
    if not isinstance(method, Objlens):
        return []
    given, usual = asdict(method.evidence), asdict(type(method)().evidence)
    return [
        f"{name} has {key} {value}, where its default is {usual[key]}."
        for key, value in given.items()
        if value != usual[key] and key != "size"
    ]


def _method_departures(name: str, method: BackboneMethod) -> list[str]:
    """How a peer differs from its own paper."""
    found = []
    if isinstance(method, MaskCut):
        found.append(
            f"{name} runs on {method.backbone} at size {method.size} ({method.fit}) with no CRF; "
            "its paper has DINO ViT-B/8 at 480 (square), and a CRF."
        )
    elif isinstance(method, Lost | TokenCut | DinoSeg) and (
        method.fit != "pad" or method.size < paper.LONGEST_PHOTOGRAPH
    ):
        found.append(f"{name} resizes images (size {method.size}); its paper keeps their own size.")
    if isinstance(method, Lost) and method.candidates != Lost.candidates:
        found.append(f"{name} has {method.candidates} candidates; its paper, {Lost.candidates}.")
    if (
        isinstance(method, ObjectDino)
        and method.graph == "cosine-rows"
        and method.threshold != -0.35
    ):
        found.append(
            f"{name} has threshold {method.threshold:g} on {method.backbone}; "
            "the released code has -0.35 on DINOv3."
        )
    if isinstance(method, DinoSeg) and (method.head, method.mass) != (DinoSeg.head, DinoSeg.mass):
        found.append(
            f"{name} keeps {method.mass:.0%} of head {method.head} on {method.backbone}; "
            f"its paper keeps {DinoSeg.mass:.0%} of head {DinoSeg.head}."
        )
    if isinstance(method, Lost | TokenCut | MaskCut) and method.threshold != type(method).threshold:
        found.append(
            f"{name} has threshold {method.threshold:g} on {method.backbone}; "
            f"its paper has {type(method).threshold:g}."
        )
    if isinstance(method, FeatureMethod) and (method.centre or method.features != "keys"):
        features = f"centred {method.features}" if method.centre else method.features
        found.append(f"{name} compares the {features} of {method.backbone}; its paper, plain keys.")
    return found
