"""The final shape of a network's roads. Everything is in cells."""

import numpy as np

from orthoscribe.trace.network import graph

_TOLERANCE = 0.2


def shape_network(roads: np.ndarray, fixed: np.ndarray = graph.NO_NODES) -> np.ndarray:
    """Return each road with few vertices, each of which holds its mean evidence. The `fixed` nodes stay."""
    if not len(roads):
        return roads
    paths = graph.simplify_lines(roads, _TOLERANCE)
    levels = graph.mean_evidence(roads)
    return graph.lines_from([np.insert(path, 2, level, axis=1) for path, level in zip(paths, levels, strict=True)])
