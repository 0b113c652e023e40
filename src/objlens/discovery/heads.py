"""Object-DINO's evidence (arXiv 2603.26127): which heads see objects, and what they see.

A head's map is the weighted mean, over its queries, keys and values, of softmax(cosines / τ)
between patches. k-means groups an image's heads by their maps, and the cluster with the most
last-layer heads is chosen.

At τ = 60 a map lies within 3% of 1 / patches, so maps are kept with that subtracted, in float32.
TokenCut's threshold of 0.2 would leave such a map no edge, so the graph is expressed in standard
deviations from its mean. One image's maps may take at most `MOST_BYTES`.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from objlens.backbones.vit import ViT
from objlens.config.errors import InputError
from objlens.config.methods import HeadChoice, HeadEvidence, Weights
from objlens.discovery.clusters import k_means
from objlens.discovery.method import Batch, Evidence, full_precision, where_float64_is
from objlens.discovery.symmetric import pack, unpack

MOST_BYTES = 8 * 2**30  # of one image's maps

# For each layer, its q, k and v at unit length: (3, batch, heads, patches, head size).
Units = list[Tensor]


def extract(vit: ViT, batch: Batch, settings: HeadEvidence) -> Evidence:
    return summarise(unit_vectors(vit, batch), settings.choice)


def summarise(units: Units, choice: HeadChoice) -> Evidence:
    """Choose heads, and keep what later steps need. Symmetric matrices are packed.

    Returns:
        `gram`: the products of all heads' descriptors, from which any number of clusters follows.
        `chosen`: (batch, layers, heads) boolean.
        `graph`, `last_graph`: how alike the chosen heads find each pair of patches; the second
            from the last layer's alone. In float16, which is finest around the mean.
        `saliency`: (batch, patches), from the chosen heads' mean map.
    """
    step = _images_at_once(units[0].device, units[0].shape[1])
    parts, maps = [], None
    with full_precision(units[0]):
        for start in range(0, units[0].shape[1], step):
            some = [layer[:, start : start + step] for layer in units]
            maps = head_maps(some, choice.temperature, choice.weights, out=maps)
            parts.append(_summary(some, maps, choice))
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _images_at_once(device: torch.device, batch: int) -> int:
    """A CPU is quickest on one image's maps at a time, in memory that it has used already."""
    return 1 if device.type == "cpu" else batch


def _summary(units: Units, maps: Tensor, choice: HeadChoice) -> Evidence:
    gram = pack(_gram(maps, choice))
    members = k_means(unpack(where_float64_is(gram)), choice.clusters, choice.restarts, choice.seed)
    chosen = object_cluster(members.unflatten(-1, maps.shape[1:3]), choice.ties).to(maps.device)

    last = chosen.clone()
    last[:, :-1] = False
    groups = torch.stack([chosen, last], 1).float()
    affinity = mean_maps(maps, groups)
    graphs = _standardised(affinity) if choice.graph == "affinity" else _rows(units, groups)
    graph, last_graph = pack(graphs.half()).unbind(1)
    return {
        "gram": gram,
        "chosen": chosen,
        "graph": graph,
        "last_graph": last_graph,
        "saliency": saliency(affinity[:, 0]),
    }


def unit_vectors(vit: ViT, batch: Batch) -> Units:
    patches = batch.grid.rows * batch.grid.columns
    if (needed := 4 * vit.layers * vit.heads * patches**2) > MOST_BYTES:
        raise InputError(
            f"Object-DINO's maps of {patches:,} patches on {vit.name} take "
            f"{needed / 2**30:.0f} GiB an image, and the limit is {MOST_BYTES // 2**30}. "
            "Lower the method's `size`."
        )
    units: Units = []

    def keep(_layer: int, *qkv: Tensor) -> None:
        units.append(_empty(3, *qkv[0].shape[:2], patches, qkv[0].shape[-1], device=vit.device))
        for each, unit in zip(qkv, units[-1], strict=True):
            each = each[:, :, vit.prefix_tokens :].float()
            torch.div(each, each.norm(dim=-1, keepdim=True).clamp_(min=1e-12), out=unit)

    vit.visit(batch.pixels, keep)
    return units


def head_maps(
    units: Units, temperature: float, weights: Weights, out: Tensor | None = None
) -> Tensor:
    """(batch, layers, heads, patches, patches): each head's ensemble map, less 1 / patches."""
    (_, batch, heads, patches, _), device = units[0].shape, units[0].device
    shares = weights.q, weights.k, weights.v
    maps = _empty(batch, len(units), heads, patches, patches, device=device) if out is None else out
    rows = _empty(batch * heads, patches, patches, device=device)
    for layer, qkv in enumerate(units):
        total = rows.new_full((), -1 / patches)
        for unit, share in zip(qkv.flatten(1, 2), shares, strict=True):
            torch.softmax(rows.baddbmm_(unit, unit.mT, beta=0, alpha=1 / temperature), -1, out=rows)
            part = rows.unflatten(0, (batch, heads))
            total = torch.add(total, part, alpha=share / sum(shares), out=maps[:, layer])
    return maps


def object_cluster(members: Tensor, ties: str) -> Tensor:
    """From (batch, clusters, layers, heads) membership, the cluster with most last-layer heads."""
    per_layer = members.sum(-1).double()
    sizes, layers = per_layer.sum(-1), members.shape[2]
    if ties == "deepest":
        depths = torch.arange(layers, device=members.device) / layers
        preference = (per_layer * depths).sum(-1) / sizes.clamp(min=1)
    else:
        preference = sizes / (sizes.sum(-1, keepdim=True) + 1)
    # What is still tied goes to the lowest last-layer head, whatever k-means calls its clusters.
    lowest = members[:, :, -1].byte().argmax(-1)
    best = (per_layer[..., -1] + preference - 1e-10 * lowest.double()).argmax(1)
    return members[torch.arange(len(best), device=members.device), best]


def mean_maps(maps: Tensor, groups: Tensor) -> Tensor:
    """(batch, groups, patches, patches) from (batch, groups, layers, heads) of 0 and 1."""
    shares = normalize(groups.flatten(2), p=1, dim=-1)
    return (shares @ maps.flatten(3).flatten(1, 2)).unflatten(-1, maps.shape[-2:])


def saliency(maps: Tensor) -> Tensor:
    """The picture of a map: its column means, inverted as in the paper so that objects are high."""
    return -maps.mean(-2)


def _empty(*shape: int, device: torch.device) -> Tensor:
    """Allocate through NumPy, which unlike torch asks for huge pages: 10% less time in all."""
    if device.type == "cpu":
        return torch.from_numpy(np.empty(shape, np.float32))
    return torch.empty(shape, device=device)


def _gram(maps: Tensor, choice: HeadChoice) -> Tensor:
    if choice.descriptor == "map":
        descriptors = maps.flatten(3).flatten(1, 2)
    else:
        spread, mean = torch.std_mean(means := maps.mean(-2).flatten(1, 2), 1, keepdim=True)
        descriptors = (means - mean) / spread.clamp(min=1e-30)
    return descriptors @ descriptors.mT


def _standardised(affinity: Tensor) -> Tensor:
    """Made symmetric, and in standard deviations. Rows sum to 0, so the mean is 0 already."""
    affinity = affinity + affinity.mT
    return affinity / affinity.std((-2, -1), keepdim=True).clamp(min=1e-30)


def _rows(units: Units, groups: Tensor) -> Tensor:
    """The released code's graph: cosines between patches' rows of raw cosines, over all heads."""
    batch, _, patches, _ = units[0][0].shape
    products = groups.new_zeros(batch, groups.shape[1], patches * patches)
    for layer, qkv in enumerate(units):
        joined = torch.cat(list(qkv), -1)
        cosines = joined @ joined.mT
        products += groups[:, :, layer] @ (cosines @ cosines).flatten(2)
    products = products.unflatten(-1, (patches, patches))
    lengths = products.diagonal(dim1=-2, dim2=-1).sqrt()
    return products / (lengths[..., :, None] * lengths[..., None, :])
