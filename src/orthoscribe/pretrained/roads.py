"""The road network, which knows roads at about 1 m a pixel. docs/road-prior.md is its model card."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from orthoscribe.pretrained.runtime import session, session_with, weights_of

DIRECTIONS = 8
FEATURES = 32  # at a quarter of the resolution


class RoadMaps(NamedTuple):
    """What the network saw in a picture. Each array is (rows, cols, channels) float32."""

    likelihoods: np.ndarray  # at half the resolution, from 0 to 1: any centreline, then one in each of the DIRECTIONS
    quarter: np.ndarray  # FEATURES at a quarter of the resolution
    eighth: np.ndarray  # 64 features at an eighth


RoadNetwork = Callable[[np.ndarray], RoadMaps]  # `road_maps`, or the same network with other weights


def road_maps(rgb: np.ndarray) -> RoadMaps:
    """Run the shipped network on a (rows, cols, 3) uint8 picture, whose sides are multiples of 16."""
    return RoadMaps(*(each[0] for each in session("roads").run(None, {"rgb": rgb[None]})))


def shipped_weights() -> list[np.ndarray]:
    """Return the float16 weights from which fine-tuning starts, as `ForwardPass` lays them out."""
    return weights_of("roads_tunable")


def tuned_network(weights: Sequence[np.ndarray]) -> RoadNetwork:
    """Return the network with other weights, which are like the `shipped_weights`.

    Its likelihoods are the mean for a picture and for that turned by half a circle, which has the same directions.
    """
    network = session_with("roads_tunable", weights)

    def tuned_maps(rgb: np.ndarray) -> RoadMaps:
        maps = RoadMaps(*(each[0] for each in network.run(None, {"rgb": rgb[None]})))
        (turned,) = network.run(["likelihoods"], {"rgb": np.ascontiguousarray(rgb[None, ::-1, ::-1])})
        return maps._replace(likelihoods=(maps.likelihoods + turned[0, ::-1, ::-1]) / 2)

    return tuned_maps
