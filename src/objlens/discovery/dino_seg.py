"""DINO-seg (Siméoni et al., BMVC 2021): the largest piece of one head's strongest CLS attention.

Unlike the reference, it weighs every component and clips the box to the image.
"""

from objlens.config.errors import InputError
from objlens.config.methods import DinoSeg
from objlens.discovery.components import largest_component
from objlens.discovery.method import Evidence, Found, Grid, from_masks


def locate(evidence: Evidence, grid: Grid, settings: DinoSeg) -> Found:
    heads = evidence["attention"].shape[1]
    if settings.head >= heads:
        raise InputError(
            f"DINO-seg reads head {settings.head}, and this backbone has heads 0 to {heads - 1}. "
            "Set the method's `head`."
        )
    attention = evidence["attention"][:, settings.head].double()
    weakest_first, order = attention.sort(dim=-1, stable=True)
    strong = weakest_first.cumsum(-1) > (1 - settings.mass) * attention.sum(-1, keepdim=True)
    mask = largest_component(strong.scatter(-1, order, strong).unflatten(-1, grid))
    return from_masks(mask[:, None], weakest_first[:, 0] == weakest_first[:, -1])
