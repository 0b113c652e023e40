"""LOST (Siméoni et al., BMVC 2021): grow a region from the patch that is like the fewest others.

If the seed falls outside its own region, the authors' code stops; here the image is degenerate.
"""

from objlens.config.methods import Lost
from objlens.discovery.components import component_at
from objlens.discovery.cut import is_degenerate
from objlens.discovery.method import Evidence, Found, Grid, from_masks
from objlens.discovery.patch_features import feature_products


def locate(evidence: Evidence, grid: Grid, settings: Lost) -> Found:
    products = feature_products(evidence, centre=settings.centre, cosine=False) - settings.threshold
    links = products > 0
    degrees = links.sum(-1) - links.diagonal(dim1=-2, dim2=-1).long()
    candidates = degrees.argsort(dim=-1, stable=True)[:, : settings.candidates]
    seeds = candidates[:, 0]

    rows = products.take_along_dim(candidates[..., None], dim=1)
    like_seed = rows[:, 0].gather(-1, candidates) > 0
    region = (rows * like_seed[..., None]).sum(1) > 0
    mask = component_at(region.unflatten(-1, grid), seeds)
    return from_masks(mask[:, None], is_degenerate(links))
