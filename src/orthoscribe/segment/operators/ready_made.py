"""Trees and buildings from the cover network, with no teaching. Each gives a probability and a depth.

The network draws both too large, since many of its labels were coarse. The few numbers that mend this were chosen on
the `train` folders that docs/benchmarks.md names.
"""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from orthoscribe.pretrained.cover import BUILDING, OUTLINE, STEM, TREE
from orthoscribe.segment import filters
from orthoscribe.segment.operator import Operator
from orthoscribe.segment.operators.pretrained import local_mean, log_band, metres_in, relative_lightness, seen_by_network
from orthoscribe.segment.tokens import Scene, Token, grain_of

Views = Sequence[tuple[float, int | None]]  # the metres of the network's pixels, and any flip of the picture

_SHADOW_WEIGHT, _STEM_WEIGHT, _TREE_LEVEL = 1.75, 0.6, -1.95  # on the scale of logits
_SURELY_GREEN = 0.55  # in logarithms of ratios of bands: what is this green is no shadow, however dark
_GREEN_SHARE, _VIVID, _CLOSED = 0.32, 0.033, 0.92
_STEM_BLUR, _SUNLIT_WEIGHT = 0.8, 0.15  # metres; and the share of a crown's depth that comes from its lightness
_ROOF_REACH, _FAINTEST_ROOF, _ROOF_LEVEL = 3.6, 0.6, 0.45


def _likelihoods(scene: Scene, views: Views, channels: list[int]) -> np.ndarray:
    step = grain_of(scene.step)
    found = [seen_by_network(scene, *view).likelihoods_at(step, channels) for view in views]
    return np.ascontiguousarray(sum(found[1:], found[0]) / len(found))


def _trees(token: Token, views: Views) -> np.ndarray:
    """The network takes a crown's shadow for more crown. So what is darker than the canopy around it counts less,
    unless it is green, and what lies near a stem counts more.
    """
    scene = token.scene
    step = grain_of(scene.step)
    metres = metres_in(scene) * step
    tree, stem = _likelihoods(scene, views, [TREE, STEM])
    red, green, blue = (log_band(scene, band, step) for band in range(3))
    among_trees = local_mean(scene, step, tree * tree)
    lightness, stem = relative_lightness(green, among_trees), filters.blurred(stem, _STEM_BLUR / metres)
    dullness = 1 - np.clip((2 * green - red - blue) / _SURELY_GREEN, 0, 1)
    logit = np.log((tree + 1e-3) / (1.001 - tree)) - _TREE_LEVEL
    logit += _SHADOW_WEIGHT * lightness * dullness + _STEM_WEIGHT * np.log(stem + 1e-3)
    closure = local_mean(scene, step, np.ones_like(tree))(tree * tree)
    logit = np.minimum(logit, _foliage(filters.blurred(green - np.maximum(red, blue), 0.8), closure, among_trees))
    probability = 0.5 + 0.5 * np.tanh(filters.blurred(logit, 0.55 / metres) / 2)
    sunlit = filters.blurred(lightness, _STEM_BLUR / metres)
    return np.stack([probability, np.sqrt(stem) * (1 + _SUNLIT_WEIGHT * sunlit)])


def _foliage(greenness: np.ndarray, closure: np.ndarray, among_trees: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A logit that is negative on the ground between the trees of an open wood, all of which the network calls tree.

    It has a say only where the network sees nothing but trees, and where those are plainly green.
    """
    usual = np.sqrt(among_trees(np.maximum(greenness, 0) ** 2))
    doubt = 5 * np.maximum(_VIVID - usual, 0) + 0.4 * np.maximum(_CLOSED - closure, 0)
    return np.asarray(50 * (greenness - _GREEN_SHARE * np.minimum(usual, 0.1) + doubt))


def _buildings(token: Token, views: Views) -> np.ndarray:
    """The network is surer of some roofs than of others, so a border lies partway down from each roof's own peak."""
    scene = token.scene
    step = grain_of(scene.step)
    metres = metres_in(scene) * step
    building, outline = _likelihoods(scene, views, [BUILDING, OUTLINE])
    reach = round(_ROOF_REACH / metres)
    peak = filters.blurred(cv2.dilate(filters.blurred(building, 0.6 / metres), filters.square(reach)), reach / 2)
    sharp = filters.guided(building, scene.lightness(step), round(0.9 / metres), 3e-3)
    probability = np.clip(sharp - 0.4 * (np.maximum(peak, _FAINTEST_ROOF) - 0.75) + 0.5 - _ROOF_LEVEL, 0, 1)
    probability = np.minimum(probability, 2 * building)  # where nothing is seen, it is 0
    return np.stack([probability, filters.blurred(building * (1 - outline) ** 4, 0.4 / metres)])


def _operator(key: str, function: Callable[..., np.ndarray], views: Views) -> Operator:
    cost = sum(30 / metres**2 for metres, _ in views)
    return Operator(
        key, "image", "probability", partial(function, views=views), 48, cost, family="index", scale=0.5, imagery="none"
    )


OPERATORS = (
    _operator("trees, low", _trees, [(0.4, None)]),
    _operator("trees, normal", _trees, [(0.28, None)]),
    _operator("trees, high", _trees, [(0.2, None), (0.25, -1)]),
    _operator("buildings, low", _buildings, [(0.3, None)]),
    _operator("buildings, normal", _buildings, [(0.2, None), (0.25, 0), (0.3, -1), (0.35, 1)]),
    _operator("buildings, high", _buildings, [(metres, flip) for metres in (0.2, 0.3) for flip in (None, 0, 1, -1)]),
)
