"""The cover network as features for a classifier. docs/segmentation.md says why each is there."""

from collections.abc import Callable, Iterator
from weakref import WeakKeyDictionary

import numpy as np

from orthoscribe.pretrained.cover import BUILDING, TREE, CoverMaps, cover_maps
from orthoscribe.segment import filters
from orthoscribe.segment.operator import operator
from orthoscribe.segment.tokens import Scene, Token

_USUAL_METRES = 0.25  # of the network's pixels
_STEP_METRES = 0.8  # what a step is taken to measure, where the resolution is not known
_MOST_ZOOM, _MOST_TO_A_STEP = 2, 8  # the network's pixels to one of the picture's, and to a step
_SURROUNDINGS = 10.0  # metres
_SEEN: WeakKeyDictionary[Scene, dict[tuple[float, int | None], CoverMaps]] = WeakKeyDictionary()


def metres_in(scene: Scene) -> float:
    """Return the side of the picture's pixels, or a guess from the size of the objects."""
    return scene.metres or _STEP_METRES / scene.step


def seen_by_network(scene: Scene, metres: float = _USUAL_METRES, flip: int | None = None) -> CoverMaps:
    """Run the network with pixels of so many metres, or larger ones if the picture or its objects are far larger.

    The result is kept with the scene, since several operators and several folds ask for it.
    """
    reduction = max(metres / metres_in(scene), 1 / _MOST_ZOOM, scene.step / _MOST_TO_A_STEP)
    seen = _SEEN.setdefault(scene, {})
    if (reduction, flip) not in seen:
        seen[reduction, flip] = cover_maps(scene.picture[:3], reduction, flip=flip)
    return seen[reduction, flip]


def local_mean(scene: Scene, step: int, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that gives, for each pixel at this step, the weighted mean of some values around it."""
    weights, sigma = weights + np.float32(1e-3), _SURROUNDINGS / (metres_in(scene) * step)
    total = filters.blurred(weights, sigma)
    return lambda values: np.asarray(filters.blurred(weights * values, sigma) / total)


def log_band(scene: Scene, band: int, step: int) -> np.ndarray:
    """Return the logarithm of a band at this step, whose differences do not depend on the exposure."""
    return np.asarray(np.log(filters.shrunk(scene.picture[band], step) + np.float32(4)))


def relative_lightness(light: np.ndarray, mean_around: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return how light each pixel is among those around it, in their standard deviations, from -2 to 1.

    It tells a crown from its shadow under any light, and needs nothing from the rest of the image.
    """
    mean = mean_around(light)
    spread = np.sqrt(np.maximum(mean_around(light * light) - mean * mean, 0) + 1e-4)
    return np.asarray(np.clip(filters.blurred((light - mean) / spread, 0.8), -2, 1))


def _logarithms(scene: Scene, step: int, likelihoods: np.ndarray) -> Iterator[np.ndarray]:
    yield from np.log(likelihoods + np.float32(1e-3))
    light = log_band(scene, 1, step)
    for kind in (TREE, BUILDING):
        yield relative_lightness(light, local_mean(scene, step, likelihoods[kind] ** 2))


@operator("features", "features", margin=4, cost=1000, key="cover network", family="cover network")
def cover_network(token: Token) -> np.ndarray:
    """Add the network's outputs and inner features to the others."""
    maps = seen_by_network(token.scene)
    outputs = _logarithms(token.scene, token.step, maps.likelihoods_at(token.step))
    return np.concatenate([token.values, list(outputs), maps.features_at(token.step)])


@operator("image", "features", margin=16, cost=1000, key="cover network alone", family="features", imagery="none")
def cover_network_alone(token: Token) -> np.ndarray:
    """The network's outputs with no colour and no texture, which mean the same on any imagery."""
    scene = token.scene
    outputs = list(_logarithms(scene, scene.step, seen_by_network(scene).likelihoods_at(scene.step)))
    return np.stack([*outputs, *(filters.blurred(each, 2) for each in outputs)])


OPERATORS = (cover_network, cover_network_alone)
