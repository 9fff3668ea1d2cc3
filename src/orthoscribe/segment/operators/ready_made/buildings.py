"""Buildings from the cover network, with no teaching."""

import cv2
import numpy as np

from orthoscribe.pretrained.cover import BUILDING, OUTLINE
from orthoscribe.segment import filters
from orthoscribe.segment.operators.pretrained import (
    Views,
    likelihoods,
    local_mean,
    log_band,
    metres_in,
)
from orthoscribe.segment.tokens import Scene, Token, grain_of

_EDGE_REACH, _ROOF_REACH = 2.0, 3.4  # metres
_FAINTEST_ROOF, _ROOF_LEVEL = 0.6, 0.02


def find_buildings(token: Token, views: Views) -> np.ndarray:
    """Return the probability and the depth, as (2, rows, cols) at the scene's grain.

    The network takes in yards and terraces. So its borders are moved onto the picture's edges, and what is green,
    or lighter or darker than the roof beside it, counts less.
    """
    scene = token.scene
    step = grain_of(scene.step)
    metres = metres_in(scene) * step
    building, outline = likelihoods(scene, views, step, [BUILDING, OUTLINE])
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
