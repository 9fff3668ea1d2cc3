"""What the accepted outlines teach the online learners: how such objects look, and how large they are."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.outline.clicking.views import USUAL_SIDE, Sight, View, look, usual_side
from orthoscribe.pretrained.clicks import CELLS
from orthoscribe.pretrained.cover import CLASSES

_HALF = CELLS // 2
_SAMPLES = 24  # on an object, and as many around it
_LOOKS_GAMMA, _LOOKS_STEP = 1.0, 0.3
_SIZE_GAMMA, _SIZE_STEP = 0.3, 0.4
_FAMILIAR = 0.2
_FEATURE_SCALE, _COLOUR_SCALE = 4.0, 60.0


class Example(NamedTuple):
    """What one outline teaches."""

    descriptors: np.ndarray  # (N, features) of places on and around it
    inside: np.ndarray  # (N,) whether each is on it
    middle: np.ndarray  # the descriptor of its middle, as it is seen before its size is known
    side: float  # the square root of its area, in pixels


def descriptors_of(sight: Sight) -> np.ndarray:
    """Return (CELLS / 2, CELLS / 2, features): the cover network's features and classes, and the colour."""

    def halved(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values.astype(np.float32), (2, 2), anchor=(0, 0))[::2, ::2]

    rgb = halved(sight.rgb)
    grey = rgb.mean(axis=2, keepdims=True)
    colour = (grey + 3 * (rgb - grey)) / (_COLOUR_SCALE * 3**0.5)
    classes = halved(sight.appearance.likelihoods[..., :CLASSES])
    return np.dstack([sight.appearance.features / _FEATURE_SCALE, classes, colour]).astype(float)


def _descriptor_at(plane: Plane, place: np.ndarray) -> np.ndarray:
    sight = look(plane, View.around(place, usual_side(plane) / USUAL_SIDE))
    return np.asarray(
        descriptors_of(sight)[_HALF // 2 - 1 : _HALF // 2 + 1, _HALF // 2 - 1 : _HALF // 2 + 1].mean((0, 1))
    )


def example_of(plane: Plane, outline: shapely.Geometry) -> Example:
    """Return what an outline that has an area teaches."""
    side = float(np.sqrt(outline.area))
    sight = look(plane, View.of_object(np.reshape(outline.bounds, (2, 2)), side))
    places = sight.view.to_frame(2 * np.indices((_HALF, _HALF)).T + 1)
    inside, valid = shapely.contains_xy(outline, places[..., 0], places[..., 1]), sight.valid[1::2, 1::2]
    around = (cv2.dilate(inside.view(np.uint8), np.ones((7, 7), np.uint8)) > 0) & ~inside
    random = np.random.default_rng(0)
    chosen = [random.permutation(np.flatnonzero(mask & valid))[:_SAMPLES] for mask in (inside, around)]
    order = random.permutation(np.concatenate(chosen))
    middle = _descriptor_at(plane, shapely.get_coordinates(outline.point_on_surface())[0])
    return Example(descriptors_of(sight).reshape(_HALF**2, -1)[order], inside.ravel()[order], middle, side)


class Lesson:
    """The learners after some examples. They know nothing of ground that looks like none of those."""

    def __init__(self, plane: Plane, examples: Sequence[Example]) -> None:
        from orthoscribe.online import KernelClassifier, KernelRegressor  # the first outline does not wait for Numba

        self._plane = plane
        self.sides = np.array([example.side for example in examples])
        self._looks = KernelClassifier(gamma=_LOOKS_GAMMA, decay=0, c_labelled=_LOOKS_STEP)
        self._size = KernelRegressor(gamma=_SIZE_GAMMA, decay=0, c_labelled=_SIZE_STEP, margin=0.05)
        self._familiarity = self._size.copy()  # it learns a constant, and so shows how far the sizes have faded to 0
        for example in examples:
            if len(example.inside):
                self._looks.learn_many(example.descriptors, example.inside)
            self._size.learn_one(example.middle, float(np.log(example.side / usual_side(plane))))
            self._familiarity.learn_one(example.middle, 1.0)

    def side_at(self, place: np.ndarray) -> float | None:
        """Return the square root of the area that an object here is expected to have, or None if it is unfamiliar."""
        descriptor = _descriptor_at(self._plane, place)
        if (familiarity := self._familiarity.predict_one(descriptor)) < _FAMILIAR:
            return None
        # A few examples move it only part of the way from the usual size.
        return usual_side(self._plane) * float(np.exp(self._size.predict_one(descriptor) / (familiarity + _FAMILIAR)))

    def likeness(self, sight: Sight) -> np.ndarray:
        """Return (CELLS, CELLS) scores: about 1 on what looks like the objects, and -1 on what lay around them."""
        scores = self._looks.score_many(descriptors_of(sight).reshape(_HALF**2, -1)).reshape(_HALF, _HALF)
        return np.asarray(cv2.resize(np.clip(scores, -1, 1).astype(np.float32), (CELLS, CELLS)))
