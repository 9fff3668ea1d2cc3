"""The operators that find trees, buildings and land cover with no teaching.

The network draws trees and buildings too large, since many of its labels were coarse. The numbers that mend this were
chosen on the benchmarks' `train` folders. Saved models depend on them.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from orthoscribe.segment.operator import Operator
from orthoscribe.segment.operators.pretrained import FOUR_VIEWS, ONE_VIEW, TWO_VIEWS, Views, ground_cost, metres_in
from orthoscribe.segment.operators.ready_made.buildings import find_buildings
from orthoscribe.segment.operators.ready_made.landcover import find_landcover
from orthoscribe.segment.operators.ready_made.trees import find_trees
from orthoscribe.segment.tokens import Token

_USUAL_METRES = 0.3  # the largest pixels for which the views are as stated
_FLIPS = (None, 0, 1, -1)


def _found(token: Token, find: Callable[..., np.ndarray], views: Views) -> np.ndarray:
    """A coarse image has been doubled in size already. To enlarge it again would take long and show nothing more."""
    coarser = max(metres_in(token.scene) / _USUAL_METRES, 1)
    return find(token, [(metres * coarser, flip) for metres, flip in views])


def _operator(key: str, find: Callable[..., np.ndarray], views: Views) -> Operator:
    function, cost = partial(_found, find=find, views=views), ground_cost(views)
    classes: Literal["one", "several"] = "several" if find is find_landcover else "one"
    return Operator(
        key, "image", "probability", function, 56, 60, scale=0.5, imagery="none", ground_cost=cost, classes=classes
    )


OPERATORS = (
    _operator("trees, low", find_trees, [(0.33, None)]),
    _operator("trees, normal", find_trees, TWO_VIEWS),
    _operator("trees, high", find_trees, [(0.22, flip) for flip in _FLIPS]),
    _operator("buildings, low", find_buildings, ONE_VIEW),
    _operator("buildings, normal", find_buildings, FOUR_VIEWS),
    _operator("buildings, high", find_buildings, [(metres, flip) for metres in (0.2, 0.3) for flip in _FLIPS]),
    _operator("landcover, low", find_landcover, [(0.33, None)]),
    _operator("landcover, normal", find_landcover, [(0.27, None), (0.38, -1)]),
    _operator("landcover, high", find_landcover, list(zip((0.27, 0.38, 0.22, 0.5), _FLIPS, strict=True))),
)
