"""Tree crowns from the cover network, with no teaching."""

from collections.abc import Callable

import cv2
import numpy as np

from orthoscribe.pretrained.cover import STEM, TREE
from orthoscribe.segment import filters
from orthoscribe.segment.operators.pretrained import (
    Views,
    likelihoods,
    local_mean,
    log_band,
    metres_in,
    relative_lightness,
)
from orthoscribe.segment.tokens import Token, grain_of

_SHADOW_WEIGHT, _STEM_WEIGHT, _TREE_LEVEL = 2.0, 0.6, -1.7  # on the scale of logits
_SPARSE, _SPARSE_WEIGHT = 0.3, 5  # below this cover, the network draws crowns too small instead
_SURELY_GREEN = 0.65  # in logarithms of ratios of bands: what is this green is no shadow, however dark
_GREEN_SHARE, _VIVID, _CLOSED = 0.32, 0.033, 0.92  # of the usual greenness; a plain greenness; a closed cover
_STEM_BLUR, _SUNLIT_WEIGHT = 0.8, 0.3  # metres; and the share of a crown's depth that comes from its lightness
_SMOOTHING, _LOWEST_TREE, _TOP_BLUR, _TOP_REACH = 0.55, 1.5, 0.6, 1.6  # metres


def find_trees(token: Token, views: Views) -> np.ndarray:
    """Return the probability and the depth, as (2, rows, cols) at the scene's grain.

    The network takes a crown's shadow for more crown. So what is darker than the canopy around it counts less,
    unless it is green, and what lies near a stem counts more.
    """
    scene = token.scene
    step = grain_of(scene.step)
    metres = metres_in(scene) * step
    tree, stem = likelihoods(scene, views, step, [TREE, STEM])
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
    return np.stack([0.5 + 0.5 * np.tanh(filters.blurred(logit, _SMOOTHING / metres) / 2), depth])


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
