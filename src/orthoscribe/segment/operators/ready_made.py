"""Trees and buildings from the cover network, with no teaching. Each gives a probability and a depth.

The network draws both too large, since many of its labels were coarse. The few numbers that mend this were chosen on
the `train` folders that docs/benchmarks.md names.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from orthoscribe.pretrained.cover import BUILDING, OUTLINE, STEM, TREE
from orthoscribe.segment import filters
from orthoscribe.segment.operator import Operator
from orthoscribe.segment.operators.pretrained import (
    FOUR_VIEWS,
    ONE_VIEW,
    Views,
    ground_cost,
    likelihoods,
    local_mean,
    log_band,
    metres_in,
    relative_lightness,
)
from orthoscribe.segment.tokens import Scene, Token, grain_of

_SHADOW_WEIGHT, _STEM_WEIGHT, _TREE_LEVEL = 2.0, 0.6, -1.7  # on the scale of logits
_SPARSE, _SPARSE_WEIGHT = 0.3, 5  # below this cover, the network draws crowns too small instead
_SURELY_GREEN = 0.65  # in logarithms of ratios of bands: what is this green is no shadow, however dark
_GREEN_SHARE, _VIVID, _CLOSED = 0.32, 0.033, 0.92
_STEM_BLUR, _SUNLIT_WEIGHT = 0.8, 0.3  # metres; and the share of a crown's depth that comes from its lightness
_LOWEST_TREE, _TOP_BLUR, _TOP_REACH = 1.5, 0.6, 1.6  # metres
_FEWEST_HITS, _MOST_FALSE_ALARMS = 0.6, 0.3
_TWO_VIEWS = (*ONE_VIEW, (0.3, -1))  # with one, the result depends too much on where the image was cut
_SAY = 0.35
_FLIPS = (None, 0, 1, -1)
_EDGE_REACH, _ROOF_REACH = 2.0, 3.4  # metres
_FAINTEST_ROOF, _ROOF_LEVEL = 0.6, 0.02


def _likelihoods(scene: Scene, views: Views, channels: list[int]) -> np.ndarray:
    return np.ascontiguousarray(likelihoods(scene, views, grain_of(scene.step), channels))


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
    logit += _SPARSE_WEIGHT * np.maximum(_SPARSE - closure, 0)
    logit = np.minimum(logit, _foliage(filters.blurred(green - np.maximum(red, blue), 0.8), closure, among_trees))
    prominence = np.sqrt(stem / (10 * among_trees(stem) + 1e-3))  # on some imagery all stems are faint
    depth = prominence * (1 + _SUNLIT_WEIGHT * filters.blurred(lightness, _STEM_BLUR / metres))
    if scene.heights is not None:
        logit, depth = _with_heights(logit, depth, filters.shrunk(scene.heights, step), metres)
    return np.stack([0.5 + 0.5 * np.tanh(filters.blurred(logit, 0.55 / metres) / 2), depth])


def _with_heights(
    logit: np.ndarray, depth: np.ndarray, heights: np.ndarray, metres: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where heights are known, low ground is no tree, shaded crowns are, and crowns are parted between their tops."""
    # A cell of the height model holds its highest return, which widens every crown.
    narrowed = cv2.erode(heights, filters.square(max(round(0.4 / metres), 1)))
    informed = np.clip(logit, -7, 4) + np.clip(4 * (narrowed - _LOWEST_TREE), -6, 3)
    smooth = filters.blurred(np.maximum(heights, 0), _TOP_BLUR / metres) + 0.1
    highest_near = filters.blurred(cv2.dilate(smooth, filters.square(round(_TOP_REACH / metres))), 1 / metres)
    tops = 0.8 * np.minimum(smooth / highest_near, 1.03) ** 6  # so that a shallow pass between two counts too
    return np.where(narrowed >= 0, informed, logit), np.where(heights >= 0, tops, depth)


def _foliage(greenness: np.ndarray, closure: np.ndarray, among_trees: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A logit that is negative on the ground between the trees of an open wood, all of which the network calls tree.

    It has a say only where the network sees nothing but trees, and where those are plainly green.
    """
    usual = np.sqrt(among_trees(np.maximum(greenness, 0) ** 2))
    doubt = 5 * np.maximum(_VIVID - usual, 0) + 0.4 * np.maximum(_CLOSED - closure, 0)
    return np.asarray(50 * (greenness - _GREEN_SHARE * np.minimum(usual, 0.1) + doubt))


def _buildings(token: Token, views: Views) -> np.ndarray:
    """The network takes in yards and terraces. So its borders are moved onto the picture's edges, and what is green,
    or lighter or darker than the roof beside it, counts less.
    """
    scene = token.scene
    step = grain_of(scene.step)
    metres = metres_in(scene) * step
    building, outline = _likelihoods(scene, views, [BUILDING, OUTLINE])
    sharp = filters.guided(building, scene.lightness(step), round(_EDGE_REACH / metres), 1e-3)
    sharp = 0.6 * sharp + 0.4 * cv2.erode(sharp, filters.square(round(0.6 / metres)))
    red, green, blue = (log_band(scene, band, step) for band in range(3))
    light, surest = np.log(scene.lightness(step) + 0.02), building**4 + 1e-3
    roof_light = filters.blurred(surest * light, _ROOF_REACH / metres) / filters.blurred(surest, _ROOF_REACH / metres)
    doubt = 0.3 * np.minimum(abs(light - roof_light), 1) + 2.5 * np.clip(green - np.maximum(red, blue), 0, 0.12)
    score = sharp + 0.3 * outline - filters.blurred(doubt, 1) - _roof_level(scene, step, building)
    probability = np.minimum(np.clip(0.5 + score, 0, 1), 2 * building)  # where nothing is seen, it is 0
    return np.stack([probability, filters.blurred(building * (1 - outline) ** 4, 0.4 / metres)])


def _roof_level(scene: Scene, step: int, building: np.ndarray) -> np.ndarray:
    """Where a border lies: partway down from each roof's own peak, since the network is surer of some roofs than of
    others, and lower where they stand close together, since there it draws them too small.
    """
    metres = metres_in(scene) * step
    reach = round(_ROOF_REACH / metres)
    peak = filters.blurred(cv2.dilate(filters.blurred(building, 0.6 / metres), filters.square(reach)), reach / 2)
    density = local_mean(scene, step, np.ones_like(building))(building * building)
    return np.asarray(_ROOF_LEVEL + 0.5 * np.maximum(peak, _FAINTEST_ROOF) - 0.35 * density)


def ready_made_results(scene: Scene) -> list[np.ndarray]:
    """Return a quick probability for each of `AVERAGING`, at the scene's step."""
    shape = scene.lightness(scene.step).shape
    return [filters.resized(find(Token.of(scene), ONE_VIEW)[0], shape) for find in (_trees, _buildings)]


def agreeing(target: np.ndarray, background: np.ndarray) -> int | None:
    """Return which of the `ready_made_results` shows what some labels show, or None if none does.

    The arguments are those results at the labelled pixels of each kind, as (results, pixels).
    """
    hits, false_alarms = (np.sum(each > 0.5, axis=1) / max(each.shape[1], 1) for each in (target, background))
    best = int(np.argmax(hits - false_alarms))
    return best if hits[best] >= _FEWEST_HITS and false_alarms[best] <= _MOST_FALSE_ALARMS else None


def _operator(key: str, function: Callable[..., np.ndarray], views: Views) -> Operator:
    function, cost = partial(function, views=views), ground_cost(views)
    return Operator(key, "image", "probability", function, 56, 60, scale=0.5, imagery="none", ground_cost=cost)


def averaged(learned: np.ndarray, ready_made: np.ndarray) -> np.ndarray:
    """Mix two probabilities. A few labels leave a classifier with odd ideas, which the ready-made result does not
    share. That has less than half the say, so that the labels win where the two are both sure.
    """
    return np.asarray(learned + np.float32(_SAY) * (ready_made - learned))


def _averaged(token: Token, find: Callable[..., np.ndarray]) -> np.ndarray:
    return averaged(token.values, filters.resized(find(token, _TWO_VIEWS)[0], token.values.shape))


AVERAGING = tuple(
    Operator(
        f"with ready-made {name}", "probability", "probability", partial(_averaged, find=find), 0, 200, imagery="none"
    )
    for name, find in (("trees", _trees), ("buildings", _buildings))
)
OPERATORS = (
    _operator("trees, low", _trees, [(0.33, None)]),
    _operator("trees, normal", _trees, _TWO_VIEWS),
    _operator("trees, high", _trees, [(0.22, flip) for flip in _FLIPS]),
    _operator("buildings, low", _buildings, ONE_VIEW),
    _operator("buildings, normal", _buildings, FOUR_VIEWS),
    _operator("buildings, high", _buildings, [(metres, flip) for metres in (0.2, 0.3) for flip in _FLIPS]),
)
