"""The cover network as features for a classifier. docs/segmentation.md says why each is there."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from orthoscribe.pretrained.cover import BUILDING, TREE, CoverMaps, cover_maps
from orthoscribe.segment import filters
from orthoscribe.segment.operator import Imagery, Operator, operator
from orthoscribe.segment.tokens import Scene, Token

Views = Sequence[tuple[float, int | None]]  # the metres of the network's pixels, and any flip of the picture
ONE_VIEW: Views = ((0.25, None),)
TWO_VIEWS: Views = (*ONE_VIEW, (0.3, -1))
FOUR_VIEWS: Views = ((0.25, None), (0.2, -1), (0.2, 0), (0.32, 1))
WIDE_METRES = 0.42  # a view for imagery that is coarser still. Enlarged more, it would only show less ground at once

_STEP_METRES = 0.8  # what a step is taken to measure, where the resolution is not known
_MOST_ZOOM, _MOST_TO_A_STEP = 2, 8  # the network's pixels to one of the picture's, and to a step
_COARSEST, _SURROUNDINGS = 1.5, 10.0  # metres
_KEPT_BYTES = 250e6
_SEEN: WeakKeyDictionary[Scene, dict[tuple[float, int | None], CoverMaps]] = WeakKeyDictionary()
_KEEPING = threading.Lock()


def suits_network(metres: float | None) -> bool:
    """Tell whether pixels of this size are aerial imagery in which the network sees things that it knows."""
    return metres is not None and metres <= _COARSEST


def metres_in(scene: Scene) -> float:
    """Return the side of the picture's pixels, or a guess from the size of the objects."""
    return scene.metres or _STEP_METRES / scene.step


def reduction_for(scene: Scene, metres: float) -> float:
    """Return the picture's pixels to one of so many metres, or to a larger one if it or its objects are far larger."""
    return max(metres / metres_in(scene), 1 / _MOST_ZOOM, scene.step / _MOST_TO_A_STEP)


def _seen(scene: Scene, metres: float, flip: int | None) -> CoverMaps:
    """Run the network. The result is kept with the scene, since several operators and several folds ask for it."""
    view = reduction_for(scene, metres), flip
    with _KEEPING:
        if scene not in _SEEN and sum(maps.nbytes for seen in _SEEN.values() for maps in seen.values()) > _KEPT_BYTES:
            _SEEN.popitem()  # the newest: teaching goes round its scenes in order, so the oldest is wanted soonest
        seen = _SEEN.setdefault(scene, {})
        maps = seen.get(view)
    if maps is None:
        maps = cover_maps(scene.picture[:3], view[0], flip=flip)
        with _KEEPING:
            seen[view] = maps
    return maps


def likelihoods(scene: Scene, views: Views, step: int, channels: list[int] | slice = slice(None)) -> np.ndarray:
    """Return the network's (channels, rows, cols) outputs at this step, as the mean over some views."""
    return np.ascontiguousarray(_mean([_seen(scene, *view).likelihoods_at(step, channels) for view in views]))


def ground_cost(views: Views) -> float:
    """Return about how many nanoseconds the network takes for a square metre."""
    return sum(130 / metres**2 for metres, _ in views)


def _mean(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else sum(arrays[1:], arrays[0]) / len(arrays)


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


def _logarithms(scene: Scene, views: Views, step: int) -> Iterator[np.ndarray]:
    found = likelihoods(scene, views, step)
    yield from np.log(found + np.float32(1e-3))
    light = log_band(scene, 1, step)
    for kind in (TREE, BUILDING):
        yield relative_lightness(light, local_mean(scene, step, found[kind] ** 2))


def _with_network(token: Token, views: Views) -> np.ndarray:
    """Add the network's outputs and inner features to the others."""
    scene, step = token.scene, token.step
    inner = _mean([_seen(scene, *view).features_at(step) for view in views])
    return np.concatenate([token.values, list(_logarithms(scene, views, step)), inner])


def _operator(key: str, views: Views, imagery: Imagery) -> Operator:
    function, cost = partial(_with_network, views=views), ground_cost(views)
    return Operator(
        key, "features", "features", function, 4, 200, family="cover network", imagery=imagery, ground_cost=cost
    )


@operator("image", "features", margin=16, cost=1000, key="cover network alone", family="features", imagery="none")
def cover_network_alone(token: Token) -> np.ndarray:
    """The network's outputs with no colour and no texture, which mean the same on any imagery."""
    scene = token.scene
    outputs = list(_logarithms(scene, ONE_VIEW, scene.step))
    return np.stack([*outputs, *(filters.blurred(each, 2) for each in outputs)])


cover_network = _operator("cover network", ONE_VIEW, "any")
wide_cover_network = _operator("cover network, wide", ((WIDE_METRES, None),), "aerial")
OPERATORS = (
    cover_network,
    wide_cover_network,
    _operator("cover network, four views", FOUR_VIEWS, "aerial"),
    cover_network_alone,
)
