"""Fine-tuning the whole road network to photos with centrelines. It needs no PyTorch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from orthoscribe.compiling import kernel
from orthoscribe.pretrained.roads import DIRECTIONS, shipped_weights
from orthoscribe.pretrained.tuning import fine_tune

DETAIL = 2**0.5  # a photo's pixels to one of the network's, so that a crop is seldom enlarged
_BATCH, _CROP = 2, 128  # crops in a step, and their side in the network's pixels
_ZOOMS = 0.8, 1.5  # the least and the most that a crop is enlarged, beyond the network's usual scale
_ON_ROADS = 0.3  # the share of crops that are centred near a line
_CHANNEL_WEIGHTS = np.array([1] + [3 / DIRECTIONS] * DIRECTIONS, np.float32)
_TRUST = -0.3  # added to the logits, since the tuned network is bolder than the one that the thresholds were chosen for


class RoadPhoto(NamedTuple):
    """A picture with its centrelines, in pixels that are `DETAIL` times finer than the network's."""

    rgb: np.ndarray  # (rows, cols, 3) uint8
    segments: np.ndarray  # (N, 2, 2), as x and y
    weight: np.ndarray  # (rows, cols) float32: how much each pixel counts. It is 0 where nothing is known.


class Schedule(NamedTuple):
    """How much the network is to change."""

    pixels: float  # of the crops that it is shown, in all
    rate: float  # the share by which a step changes a filter
    kept: float  # the share of the whole change that is kept in the end


def tuned_weights(
    photos: Sequence[RoadPhoto], schedule: Schedule, seed: int, progress: Callable[[float], None]
) -> list[np.ndarray]:
    """Show the network crops of the photos, and return its new weights as float16.

    `progress` is told each share of the work as it is done.
    """
    weights = fine_tune(
        shipped_weights(),
        _Crops(photos, np.random.default_rng(seed)).draw,
        _cross_entropy_gradient,
        steps=max(round(schedule.pixels / (_BATCH * _CROP**2)), 1),
        batch=_BATCH,
        rate=schedule.rate,
        progress=progress,
    )
    weights[-1] += _TRUST
    weights = [old + schedule.kept * (new - old) for new, old in zip(weights, shipped_weights(), strict=True)]
    return [each.astype(np.float16) for each in weights]


def _cross_entropy_gradient(logits: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.asarray((expit(logits) - targets) * _CHANNEL_WEIGHTS * counts[..., None] / counts.size)


class _Crops:
    """Random crops of the known ground: turned, mirrored, zoomed and retoned."""

    def __init__(self, photos: Sequence[RoadPhoto], random: np.random.Generator) -> None:
        self._photos, self._random = photos, random
        self._known = [np.argwhere(photo.weight[::4, ::4] > 0)[:, ::-1] * 4.0 for photo in photos]
        areas = np.array([len(each) for each in self._known])
        self._shares = areas / areas.sum()

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a crop's RGB and, at half the resolution, its targets and how much each pixel counts."""
        random = self._random
        number = random.choice(len(self._photos), p=self._shares)
        rgb, segments, weight = self._photos[number]
        zoom = np.exp(random.uniform(*np.log(_ZOOMS))) / DETAIL
        angle = random.uniform(0, 2 * np.pi)
        linear = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear[:, 0] *= random.choice([-1, 1])
        centre = random.choice(self._known[number])
        if len(segments) and random.random() < _ON_ROADS:
            centre = random.choice(segments)[0] + random.uniform(-0.3, 0.3, 2) * _CROP / zoom
        size = np.array(weight.shape[::-1])
        inset = np.minimum(0.3 * _CROP / zoom, size / 2)
        shift = _CROP / 2 - linear @ np.clip(centre, inset, size - inset)

        def warp(reduction: int) -> np.ndarray:
            return np.column_stack([linear / reduction, (shift + linear @ [0.5, 0.5]) / reduction - 0.5])

        crop = cv2.warpAffine(rgb, warp(1), (_CROP, _CROP), borderMode=cv2.BORDER_REFLECT)
        counts = cv2.warpAffine(weight, warp(2), (_CROP // 2, _CROP // 2), flags=cv2.INTER_NEAREST)
        targets = ridges((segments @ linear.T + shift) / 2, _CROP // 2)
        return self._retoned(crop), np.moveaxis(targets, 0, -1), counts

    def _retoned(self, rgb: np.ndarray) -> np.ndarray:
        saturation, contrast, exposure = np.exp(self._random.normal(0, [0.2, 0.12, 0.08]))
        gains = exposure * np.exp(self._random.normal(0, 0.03, (3, 1)))
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
        return cv2.transform(rgb, gains * np.column_stack([mixing, np.full(3, (1 - contrast) * rgb.mean())]))


@kernel()
def ridges(segments: np.ndarray, size: int) -> np.ndarray:
    """Return (1 + DIRECTIONS, size, size) in 0..1: Gaussian ridges along all the segments, and then by direction.

    `segments` is (N, 2, 2), as x and y in the pixels of the result. A ridge has a standard deviation of one pixel.
    """
    targets = np.zeros((1 + DIRECTIONS, size, size), np.float32)
    for (x0, y0), (x1, y1) in segments - 0.5:
        dx, dy = x1 - x0, y1 - y0
        turn = np.arctan2(dy, dx) / np.pi * DIRECTIONS - np.arange(DIRECTIONS)
        shares = np.exp(-0.5 * (((turn + DIRECTIONS / 2) % DIRECTIONS - DIRECTIONS / 2) / 0.8) ** 2)
        for row in range(max(int(min(y0, y1)) - 4, 0), min(int(max(y0, y1)) + 5, size)):
            for col in range(max(int(min(x0, x1)) - 4, 0), min(int(max(x0, x1)) + 5, size)):
                along = min(max(((col - x0) * dx + (row - y0) * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
                squared = (col - x0 - along * dx) ** 2 + (row - y0 - along * dy) ** 2
                if squared < 16:
                    ridge = np.exp(-0.5 * squared)
                    targets[0, row, col] = max(targets[0, row, col], ridge)
                    for k in range(DIRECTIONS):
                        targets[1 + k, row, col] = max(targets[1 + k, row, col], ridge * shares[k])
    return targets
