"""What a study's `discovery:` section publishes."""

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
    TokenCut,
)
from objlens.config.study import Study
from objlens.engine.item import Drawing, Item, NotInStudyError
from objlens.tasks.discovery import head_items as heads
from objlens.tasks.discovery.runs import FIXED_BOXES, Sample
from objlens.tasks.shared import datasets
from objlens.tasks.shared import discovery_protocol as paper
from objlens.tasks.shared.gallery_items import gallery, model_name


def corloc(study: Study) -> Drawing:
    grid = study.discovery
    if grid is None:
        raise NotInStudyError(f"the study '{study.name}' has no discovery section. Add one.")
    methods, scores = _methods(study, grid), []
    published: list[object] = []
    departures: list[str] = []
    for dataset in dict.fromkeys(grid.datasets):
        sample = Sample(study, dataset, grid.images)
        departures += datasets.departures(study, dataset)
        for name, method in methods:
            scores.append(sample.corloc(name, method))
            backbone = method.backbone if isinstance(method, BackboneMethod) else None
            published.append(backbone and paper.published_corloc(study, name, backbone, dataset))

    off = [f"Only {grid.images} images of each data set are scored."] if grid.images else []
    rows = set()
    for name, method in methods:
        if isinstance(method, BackboneMethod):
            rows.add((name, paper.known_backbone(study, method.backbone)))
            departures += paper.backbone_departures(study, method.backbone)
            if study.backbones[method.backbone].weights == "random":
                off.append(f"{method.backbone} has random weights.")
            departures += [*paper.untested(name, method), *_method_departures(name, method)]
        if isinstance(method, ObjectDino) and name in dict(paper.PAPER_ROWS):
            off += paper.changed_settings(name, method)
            departures.append(paper.open_settings(method, cut=True))

    present = {paper.known_dataset(study, dataset) for dataset in grid.datasets}
    missing = [
        f"{name} on {known}" for name, known in paper.PAPER_ROWS if (name, known) not in rows
    ]
    missing += [benchmark for benchmark in paper.BENCHMARKS if benchmark not in present]
    if missing:
        departures.append(f"Missing from the paper's table: {', '.join(missing)}.")
    real = (isinstance(datasets.source(study, each)[1], Voc | Coco) for each in grid.datasets)
    return Drawing(
        "discovery.tables.corloc",
        "Object discovery (CorLoc)",
        {"published": published, "remarks": [paper.BEST_PUBLISHED] if any(real) else []},
        tuple(scores),
        tuple(dict.fromkeys(off)),
        tuple(dict.fromkeys(departures)),
    )


def _gallery(study: Study) -> Drawing:
    table = corloc(study)
    assert study.discovery is not None
    first = study.discovery.datasets[0]
    runs = {
        f"{each.labels['method']} on {model_name(each)}": each
        for each in table.measurements
        if each.labels["dataset"] == first and "model" in each.labels
    }
    return gallery(study, table, "discovery.gallery.boxes", "Boxes", first, runs.items())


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
