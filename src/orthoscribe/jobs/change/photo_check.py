"""Whether the photos show a change that the maps claim.

A model may miss in one year what it found in the other, because of the sun, the season or the camera. Such a patch
gives itself away in one of two ways. Its pattern is the same in both photos. Or it looks as much like its old class in
the later photo as in the earlier one, by what the unchanged ground of each class looks like in that same photo.
And a small patch that a shadow hides in one year says nothing either way.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from orthoscribe.jobs.change.alignment import detail_of
from orthoscribe.legend import NODATA

_EXAMPLES, _FEWEST_EXAMPLES = 1500, 100  # pixels of each class's unchanged ground
_NEIGHBOURS = 15
_JUDGED_PIXELS = 100  # of a patch
_UNJUDGED_TURN = 0.75  # where a class has too little unchanged ground to learn its looks from
_FINE_BLURS = 0.5, 1.5  # pixels: the deviations of the blurs whose difference is a photo's pattern
_WINDOW, _SAME_NEARBY = 3.5, 0.55  # the deviation of the window in which patterns are compared, and their correlation
_SHADED = 0.15  # of a class's ground, that is taken to lie in shadow
_LARGEST_SHADOW = 300  # pixels. A larger dark patch may be the gap that a felled tree has left in a wood
_SLACK = 2  # pixels by which a patch may lie off, as tall things lean
_BY_CHANCE = 1.5  # over the root of its pixels: how much more evidence a small patch needs
_FAINT = 0.02  # of the lightness. Stronger differences count no more, so that the edge of a new shadow does not decide


class PhotoCheck:
    """Two years' (rows, cols, 4) RGBA photos, and their (rows, cols) maps, all aligned on the same pixels."""

    def __init__(self, photos: Sequence[np.ndarray], before: np.ndarray, after: np.ndarray) -> None:
        self._maps = before, after
        self._shown = (photos[0][..., 3] > 0) & (photos[1][..., 3] > 0)
        looks = [_looks(photo, self._shown) for photo in photos]
        self._details = [detail for detail, _ in looks]
        self._features = [features for _, features in looks]
        unchanged = np.where((before == after) & self._shown, before, np.uint8(NODATA))
        self._examples: dict[int, np.ndarray] = {}  # flat indices, by class
        for number in np.flatnonzero(np.bincount(unchanged.ravel(), minlength=NODATA)[:NODATA]).tolist():
            inner = np.flatnonzero(cv2.erode((unchanged == number).view(np.uint8), np.ones((3, 3), np.uint8)))
            if len(inner) >= _FEWEST_EXAMPLES:
                self._examples[number] = inner[np.linspace(0, len(inner) - 1, _EXAMPLES).astype(int)]
        self._dark = {  # the lightness below which a class's ground lies in shadow, in each year
            number: [np.quantile(each[..., 0].flat[examples], _SHADED) for each in self._features]
            for number, examples in self._examples.items()
        }
        self._trees: dict[tuple[int, ...], list[KDTree]] = {}

    def same_pattern(self) -> np.ndarray:
        """Return the (rows, cols) pixels around which both photos have the same fine pattern."""
        first, second = self._details
        both, *energies = (cv2.GaussianBlur(each, (0, 0), _WINDOW) for each in (first * second, first**2, second**2))
        return np.asarray(both > _SAME_NEARBY * np.sqrt(energies[0] * energies[1]) + 1e-5)

    def confirms(self, place: tuple[slice, slice], patch: np.ndarray) -> bool:
        """Tell whether the photos differ as the maps do, in a patch of one earlier class that lies within `place`.

        The more alike its pattern is, the more its looks must have changed. A patch that they do not show stands.
        """
        seen = patch & self._shown[place]
        if seen.sum() < patch.sum() / 2:
            return True
        old, new = (int(np.bincount(each[place][seen]).argmax()) for each in self._maps)
        if seen.sum() < _LARGEST_SHADOW and self._is_shaded(place, seen, old, new):
            return False
        return bool(
            self._turn(place, seen, old, new) > self._correlation(place, seen) + _BY_CHANCE / np.sqrt(seen.sum())
        )

    def _is_shaded(self, place: tuple[slice, slice], patch: np.ndarray, old: int, new: int) -> bool:
        """Tell whether, in a year that has no class there, it is mostly darker than both its classes are elsewhere."""
        if (old and new) or not {old, new} <= self._examples.keys():
            return False
        year = 0 if new else 1
        return bool(
            np.median(self._features[year][..., 0][place][patch]) < min(self._dark[old][year], self._dark[new][year])
        )

    def _correlation(self, place: tuple[slice, slice], patch: np.ndarray) -> float:
        """Return how alike the fine pattern of a patch is in both photos, from -1 to 1."""
        rows, cols = np.nonzero(patch)
        stride = len(rows) // 2000 + 1
        rows, cols = rows[::stride] + place[0].start, cols[::stride] + place[1].start
        down, across = np.indices((2 * _SLACK + 1, 2 * _SLACK + 1)).reshape(2, -1, 1) - _SLACK
        height, width = self._shown.shape
        first = self._details[0][rows, cols]
        second = self._details[1][(rows + down).clip(0, height - 1), (cols + across).clip(0, width - 1)]
        first, second = first - first.mean(), second - second.mean(axis=1, keepdims=True)
        scale = np.sqrt((first**2).sum() * (second**2).sum(axis=1)) + 1e-6
        return float(((first * second).sum(axis=1) / scale).max())

    def _turn(self, place: tuple[slice, slice], patch: np.ndarray, old: int, new: int) -> float:
        """Return how far its looks went from those of its old class to those of its new one, from -2 to 2."""
        if old not in self._examples or new not in self._examples:
            return _UNJUDGED_TURN
        if (old, new) not in self._trees:
            examples = np.concatenate([self._examples[old], self._examples[new]])
            self._trees[old, new] = [KDTree(each.reshape(-1, each.shape[2])[examples]) for each in self._features]
        as_old = []
        for tree, features in zip(self._trees[old, new], self._features, strict=True):
            own = features[place][patch]
            _, nearest = tree.query(own[:: len(own) // _JUDGED_PIXELS + 1], _NEIGHBOURS)
            as_old.append(np.mean(nearest < _EXAMPLES))
        return float(2 * (as_old[0] - as_old[1]))


def _looks(photo: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a photo's (rows, cols) detail, and (rows, cols, 5) measures of its lightness, colour and roughness."""
    red, green, blue = np.log(8 + np.moveaxis(photo[..., :3], -1, 0).astype(np.float32))
    lightness = (red + green + blue) / 3
    grain = np.abs(lightness - cv2.GaussianBlur(lightness, (0, 0), 1.0))
    detail = detail_of(lightness, shown)
    features = [cv2.GaussianBlur(each, (0, 0), 1.5) for each in (lightness, green - red, green - blue)]
    features += [np.log(0.005 + cv2.GaussianBlur(each, (0, 0), 2.0)) for each in (grain, np.abs(detail))]
    spreads = [each[shown].std() + 0.01 if shown.any() else 1 for each in features]
    pattern = np.tanh(detail_of(lightness, shown, _FINE_BLURS) / _FAINT)
    return pattern, np.stack(features, axis=-1) / np.array(spreads, np.float32)
