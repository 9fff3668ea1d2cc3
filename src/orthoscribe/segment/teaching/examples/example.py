"""The labelled cells that teaching works on, and the pixels drawn from them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.labels import Labels
from orthoscribe.legend import TARGET, Legend
from orthoscribe.segment import filters
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.pipeline import DEPTHS
from orthoscribe.segment.score_maps import winners
from orthoscribe.segment.tokens import Scene, Token, grain_of, planes
from orthoscribe.windows import Box

_NEAR = 3  # steps from a class
_NEAR_SHARE = 0.6  # of the samples, divided among the classes: each has at least its part, in and near it


class Samples(NamedTuple):
    """Pixels of an example to learn from. They are drawn more densely in and near a class, where that is rare."""

    rows: np.ndarray
    cols: np.ndarray
    targets: np.ndarray  # (N, classes + depths): whether it is of each class, and ever deeper inside an object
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
    labels: Labels  # valid on labelled data in the core: nothing else is taught or scored. Only things have instances
    legend: Legend = TARGET
    fold: int = 0
    group: int = 0  # what is held out together: its image, or the cell itself where images are few
    weight: float = 1.0
    usual: np.ndarray | float = 0.0  # pixels of each class in a cell of its image
    relit: bool = False  # a copy under another light, from which the policy learns and the networks do not
    held_out: dict[Steps, Token] = field(default_factory=dict)  # from networks that never saw its fold

    @property
    def numbers(self) -> np.ndarray:
        """The numbers of all the legend's classes."""
        return np.arange(1, len(self.legend.classes) + 1, dtype=np.uint8)

    @cached_property
    def areas(self) -> np.ndarray:
        """The labelled pixels of each class."""
        return np.bincount(self.labels.classes[self.labels.valid], minlength=len(self.numbers) + 1)[1:]

    def samples(self, count: int, seed: int) -> Samples:
        """Draw so many of its labelled pixels, with replacement."""
        random, (classes, _, valid) = np.random.default_rng(seed), self.labels
        everywhere = np.flatnonzero(valid)
        places, filled = random.choice(everywhere, count), 0
        extras = []  # for each rare class: where is near it, the share of samples drawn there alone, and its share
        for number in self.numbers[self.areas > 0]:
            near = self._near(number)
            nearby = np.flatnonzero(valid & near)
            share = len(nearby) / len(everywhere)
            extra = max(_NEAR_SHARE / len(self.numbers) - share, 0)
            places[filled : filled + int(extra * count)] = random.choice(nearby, int(extra * count))
            filled += int(extra * count)
            extras.append((near, extra, share))
        random.shuffle(places)
        density = sum((near.ravel()[places] * extra / share - extra for near, extra, share in extras), np.ones(count))
        inside = classes.ravel()[places, None] == self.numbers
        targets = np.hstack([inside, self._depth.ravel()[places, None] > 255 * DEPTHS])
        return Samples(*np.divmod(places, valid.shape[1]), targets, (1 / density).astype(np.float32))

    def reward(self, mask: Token) -> float:
        """The mean IoU of the classes on submit. A cell with less of a class than is `usual` is credited with the
        rest, so that an error there weighs what it will in its image's IoU, and a stray speck does not score 0.
        """
        truths, valid, areas = self._coarse
        scores = (filters.resized(each, valid.shape) for each in planes(mask.values))
        numbers = winners(scores, background=self.legend.background) * valid
        found = [(numbers == number).view(np.uint8) for number in self.numbers]
        shared = np.array([cv2.countNonZero(ours & truth) for ours, truth in zip(found, truths, strict=True)])
        credit = np.maximum(self.usual / grain_of(self.scene.step) ** 2 - areas, 1e-9)
        return float(np.mean((shared + credit) / (list(map(cv2.countNonZero, found)) + areas - shared + credit)))

    def _near(self, number: int) -> np.ndarray:
        shares = filters.shrunk((self.labels.classes == number) * np.uint8(255), self.scene.step)
        grown = cv2.dilate(shares, filters.square(_NEAR))
        near = cv2.resize(grown, self.labels.valid.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        return np.asarray(near | (self.labels.classes == number))  # a speck is lost in shrinking

    @cached_property
    def _depth(self) -> np.ndarray:
        """From 1 at an object's rim to 255 at its deepest."""
        objects, square = self.labels.instances, filters.square(1)
        numbers = objects.astype(np.float32)
        inner = (cv2.dilate(numbers, square) == cv2.erode(numbers, square)) & (objects > 0)
        distance = np.minimum(cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 3), 1e4) + (objects > 0)
        deepest = np.ones(objects.max() + 1, np.float32)
        np.maximum.at(deepest, objects.ravel(), distance.ravel())
        return np.asarray(np.ceil(255 * (distance / deepest[objects])), np.uint8)

    @cached_property
    def _coarse(self) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """At the grain: where each class is, what is labelled, and each class's area."""
        (classes, _, valid), grain = self.labels, grain_of(self.scene.step)
        *truths, valid = (
            (filters.shrunk(part * np.uint8(255), grain) > 127).view(np.uint8)
            for part in (*(valid & (classes == number) for number in self.numbers), valid)
        )
        return truths, valid, np.array([cv2.countNonZero(truth) for truth in truths])
