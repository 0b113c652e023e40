"""TokenCut (Wang et al., CVPR 2022): a normalised cut of the keys' cosine graph, unrefined."""

from objlens.config.methods import TokenCut
from objlens.discovery.cut import cut_object
from objlens.discovery.method import Evidence, Found, Grid
from objlens.discovery.patch_features import feature_products


def locate(evidence: Evidence, grid: Grid, settings: TokenCut) -> Found:
    cosines = feature_products(evidence, centre=settings.centre, cosine=True)
    return cut_object(cosines > settings.threshold, grid, quick=True)
