"""The labelled cells that teaching works on, and the pixels drawn from them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.tokens import Scene, Token, grain_of
from orthoscribe.windows import Box

_DEPTHS = np.array([0, 0.25, 0.5, 0.75], np.float32)  # what a network learns: inside, and ever deeper inside
_NEAR = 3  # steps from an object


class Samples(NamedTuple):
    """Pixels of an example to learn from. They are drawn more densely in and near objects, where those are rare."""

    rows: np.ndarray
    cols: np.ndarray
    targets: np.ndarray  # (N, depths)
    ground: np.ndarray  # the area that each stands for, 1 on average

    def of(self, features: np.ndarray, scene: Scene) -> np.ndarray:
        """Return their (N, channels) rows of (channels, rows, cols) features that cover the scene at any resolution."""
        (rows, cols), (height, width) = features.shape[1:], scene.valid.shape
        places = self.rows * rows // height * cols + self.cols * cols // width
        return np.ascontiguousarray(features.reshape(len(features), -1).take(places, axis=1).T, np.float32)


@dataclass(eq=False)
class Example:
    """A labelled cell of an image."""

    image: int  # the number of the image that it is from
    cell: Box  # its core in that image
    scene: Scene  # with a margin
    objects: np.ndarray  # numbered from 1
    known: np.ndarray  # labelled data in the core: nothing else is taught or scored
    fold: int = 0
    group: int = 0  # what is held out together: its image, or the cell itself where images are few
    weight: float = 1.0
    usual: float = 0.0  # pixels of target in a cell of its image
    relit: bool = False  # a copy under another light, from which the policy learns and the networks do not
    held_out: dict[Steps, Token] = field(default_factory=dict)  # from networks that never saw its fold

    def samples(self, count: int, seed: int) -> Samples:
        """Draw so many of its labelled pixels, with replacement."""
        random, step = np.random.default_rng(seed), self.scene.step
        shares = filters.shrunk((self.objects > 0).view(np.uint8) * np.uint8(255), step)
        near = cv2.resize(cv2.dilate(shares, filters.square(_NEAR)), self.known.shape[::-1], interpolation=0) > 0
        everywhere, nearby = np.flatnonzero(self.known), np.flatnonzero(self.known & near)
        share = len(nearby) / len(everywhere)
        extra = max(0.6 - share, 0) if len(nearby) else 0.0  # of the samples, drawn near objects alone
        places = random.choice(everywhere, count)
        places[: int(extra * count)] = random.choice(nearby, int(extra * count))
        random.shuffle(places)
        density = 1 - extra + near.ravel()[places] * extra / max(share, 1e-9)
        targets = self._depth.ravel()[places, None] > 255 * _DEPTHS
        return Samples(*np.divmod(places, self.known.shape[1]), targets, (1 / density).astype(np.float32))

    def reward(self, mask: Token) -> float:
        """The IoU on submit. A cell with less target than is `usual` is credited with the rest, so that an error
        there weighs what it will in its image's IoU, and a speck on bare ground does not score 0.
        """
        truth, known, area = self._coarse
        found = (filters.resized(mask.values, truth.shape) > 0.5).view(np.uint8)
        shared, credit = cv2.countNonZero(found & truth), max(self.usual / grain_of(self.scene.step) ** 2 - area, 1e-9)
        return (shared + credit) / (cv2.countNonZero(found & known) + area - shared + credit)

    @cached_property
    def _depth(self) -> np.ndarray:
        """From 1 at an object's rim to 255 at its deepest."""
        numbers, square = self.objects.astype(np.float32), filters.square(1)
        inner = (cv2.dilate(numbers, square) == cv2.erode(numbers, square)) & (self.objects > 0)
        distance = np.minimum(cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 3), 1e4) + (self.objects > 0)
        deepest = np.ones(self.objects.max() + 1, np.float32)
        np.maximum.at(deepest, self.objects.ravel(), distance.ravel())
        return np.asarray(np.ceil(255 * (distance / deepest[self.objects])), np.uint8)

    @cached_property
    def _coarse(self) -> tuple[np.ndarray, np.ndarray, int]:
        grain = grain_of(self.scene.step)
        truth, known = (
            (filters.shrunk(part * np.uint8(255), grain) > 127).view(np.uint8)
            for part in (self.known & (self.objects > 0), self.known)
        )
        return truth, known, cv2.countNonZero(truth)
