"""Object-DINO as one would first write it: flattened maps, scikit-learn's k-means, scipy's solver.

It shares the backbone and the k-means starting points with `objlens.discovery`, and nothing else.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy import linalg, ndimage
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import normalize

from objlens.backbones.vit import ViT
from objlens.config.methods import ObjectDino
from objlens.discovery.clusters import starting_points


class Plain(NamedTuple):
    """The box in pixels, the (heads, patches²) maps, and each head's cluster."""

    box: list[float]
    maps: NDArray[np.float32]
    labels: NDArray[np.int_]


def plain_object_dino(vit: ViT, image: Image.Image, method: ObjectDino) -> Plain:
    """One image, at `fit: square`, equal weights and the paper's descriptor, graph and layers."""
    side, layers = round(method.size / vit.patch_size), []

    def keep(_layer: int, *qkv: Tensor) -> None:
        units = normalize(torch.stack(qkv)[:, 0, :, vit.prefix_tokens :], dim=-1)
        layers.append((units @ units.mT / method.temperature).softmax(-1).mean(0))

    vit.visit(vit.pixels([image], (side * vit.patch_size,) * 2), keep)
    maps = torch.cat(layers).flatten(1).cpu().numpy()
    labels = plain_k_means(maps, method.clusters, method.restarts, method.seed)

    depth = np.arange(len(maps)) // vit.heads
    last = labels[-vit.heads :].tolist()
    best = max(last, key=lambda label: (last.count(label), depth[labels == label].mean()))
    affinity = maps[labels == best].mean(0, np.float64).reshape(side**2, side**2)
    affinity = (affinity + affinity.T) / 2
    mask = plain_cut(affinity > affinity.mean() + method.threshold * affinity.std(), (side, side))

    rows, columns = mask.nonzero()
    corners = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    return Plain((corners / side * np.tile(image.size, 2)).tolist(), maps, labels)


def plain_k_means(
    points: NDArray[np.floating], clusters: int, restarts: int, seed: int
) -> NDArray[np.int_]:
    centred = torch.from_numpy(points - points.mean(0))
    gram = (centred @ centred.T).double()
    starts = starting_points(gram[None], gram.diagonal()[None], clusters, restarts, seed)[0]
    fits = [KMeans(clusters, init=points[start], tol=0).fit(points) for start in starts.numpy()]
    return min(fits, key=lambda fit: fit.inertia_).labels_


def plain_cut(links: NDArray[np.bool_], grid: tuple[int, int]) -> NDArray[np.bool_]:
    """TokenCut's mask of a (patches, patches) graph."""
    weights = np.where(links, 1, 1e-5)
    degrees = np.diag(weights.sum(1))
    vector = linalg.eigh(degrees - weights, degrees, subset_by_index=[1, 1])[1][:, 0]
    seed = np.abs(vector).argmax()
    above = vector > vector.mean()
    pieces, _ = ndimage.label((above == above[seed]).reshape(grid))
    return pieces == pieces.flat[seed]
