"""Object-DINO (arXiv 2603.26127): TokenCut's cut, on the graph of the heads that `heads` chose.

The method `object-dino-released` has the settings of the authors' code, but not that code's faults
in scaling boxes and colours.
"""

from objlens.config.methods import ObjectDino
from objlens.discovery.cut import cut_object
from objlens.discovery.method import Evidence, Found, Grid
from objlens.discovery.symmetric import unpack


def locate(evidence: Evidence, grid: Grid, settings: ObjectDino) -> Found:
    graph = evidence["graph" if settings.layers == "all" else "last_graph"]
    return cut_object(unpack(graph.float() > settings.threshold), grid)
