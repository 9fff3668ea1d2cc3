"""The road network, which knows roads at about 1 m a pixel. docs/road-prior.md is its model card."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orthoscribe.pretrained.runtime import session

DIRECTIONS = 8


class RoadMaps(NamedTuple):
    """What the network saw in a picture. Each array is (rows, cols, channels) float32."""

    likelihoods: np.ndarray  # at half the resolution, from 0 to 1: any centreline, then one in each of the DIRECTIONS
    quarter: np.ndarray  # 32 features at a quarter of the resolution
    eighth: np.ndarray  # 64 features at an eighth


RoadNetwork = Callable[[np.ndarray], RoadMaps]  # `road_maps`, or the same network with other weights


def road_maps(rgb: np.ndarray) -> RoadMaps:
    """Run the shipped network on a (rows, cols, 3) uint8 picture, whose sides are multiples of 16."""
    return RoadMaps(*(each[0] for each in session("roads").run(None, {"rgb": rgb[None]})))
