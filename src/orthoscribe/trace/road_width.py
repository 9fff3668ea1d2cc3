"""A road's width and middle, measured from a line that runs roughly along it."""

from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.bands import best_band, centred_contrasts
from orthoscribe.trace.feature_maps import FeatureMaps, Imagery, grey, grid_pattern
from orthoscribe.trace.stroke import on_lattice

_USUAL_METRES, _WIDEST_METRES = 7.0, 40.0
_USUAL_PIXELS, _WIDEST_PIXELS = 10.0, 120.0  # where the ground resolution is not known
_STATIONS = 64
_FAINTEST = 0.005  # contrast that counts as a band
_WIDTH_STRETCH = 14  # usual widths
_TRUST_IN_CLICKS = 0.6
_SWERVE_COST = 0.02


class RoadMeasure(NamedTuple):
    """A road's width and centreline, in pixels."""

    width: float
    middle: np.ndarray  # (N, 2): the line, moved onto the road's axis; its ends stay


class RoadMeasurer:
    """Straightens the image along a line, and finds the light or dark band that best follows it."""

    def __init__(self, imagery: Imagery) -> None:
        metres = imagery.metres_per_pixel
        self._usual = max(_USUAL_METRES / metres, 4.0) if metres else _USUAL_PIXELS
        widest = max(_WIDEST_METRES / metres, 32.0) if metres else _WIDEST_PIXELS
        self._sigma = 0.9 if metres else 2.0  # the deviation of the logarithm of the width
        self._scale = float(2 ** int(np.log2(max(self._usual / 8, 1))))
        self._widths = np.unique(np.rint(np.geomspace(2, widest / self._scale, 28))).astype(int)
        self._maps = FeatureMaps(imagery, lambda rgb, valid: cv2.merge([grey(rgb), valid.astype(np.float32)]), margin=0)
        self.reach = 40 * self._usual  # how much of a line one measurement looks at

    def __call__(self, points: np.ndarray, expected: float | None = None) -> RoadMeasure:
        """Measure the last `reach` of a line. A width is `expected` where the road has been measured before."""
        if expected is None:
            return self._measure(points, self._widths, self._usual, self._sigma)
        return self._measure(points, self._widths, expected, 0.7)

    def width(self, points: np.ndarray, *, samples: int = 3) -> float:
        """Return the road's width in pixels: the median over up to `samples` short stretches of an (N, 2) line."""
        total, stretch = polyline.length(points), _WIDTH_STRETCH * self._usual
        count = int(np.clip(total / stretch, 1, samples))
        middles = (np.arange(count) + 0.5) * total / count
        parts = [polyline.resample(points, self._usual, at - stretch / 2, at + stretch / 2) for at in middles]
        return float(on_lattice(np.median([self(part).width for part in parts])))

    def centred_widths(self, stretches: np.ndarray) -> np.ndarray:
        """Return the (N,) widths in pixels, many times as quickly as `width`, of roads that are centred already.

        `stretches` is (N, K, 2): evenly spaced points along a short stretch of each. They must lie near each other,
        since the ground is read in one piece.
        """
        count, side = len(stretches), _strip_side(self._widths)
        stations = ((stretches[:, 1:] + stretches[:, :-1]) / 2).reshape(-1, 2)
        dx, dy = np.diff(stretches, axis=1).reshape(-1, 2).T
        reach = side * self._scale
        self._maps.hold(stations.min(axis=0) - reach, stations.max(axis=0) + reach, self._scale)
        strip, sums = self._strip(stations, np.arctan2(dy, dx), 0.0, self._widths)
        contrasts = np.array([centred_contrasts(own.copy(), self._widths) for own in np.split(sums, count, axis=1)])
        scores = np.abs(contrasts) * self._width_priors(self._widths, self._usual, self._sigma)
        profiles = strip.reshape(count, -1, strip.shape[1]).sum(axis=1)
        widths = np.full(count, self._usual)
        for road in np.flatnonzero(scores.max(axis=1) >= _FAINTEST):
            best = scores[road].argmax()
            across, width = np.sign(contrasts[road, best]) * profiles[road], self._widths[best]
            widths[road] = (_edge(across[side::-1], width) + _edge(across[side:], width)) * self._scale
        return widths

    def working_width(self, width: float) -> float:
        """Return the unit of length, in pixels, in which to track a road of this width.

        It grows more slowly than the width, since a motorway is wider than a street but bends as finely. Where the
        ground resolution is not known, it is the width itself.
        """
        return min(width, float(width**0.3 * self._usual**0.7)) if self._sigma < 1 else width

    def middle(self, points: np.ndarray, width: float) -> np.ndarray:
        """Return the (M, 2) centreline of the last `reach` of a line, on a road whose width in pixels is known."""
        return self._measure(points, np.array([max(round(width / self._scale), 2)]), width, 1.0).middle

    def _measure(self, points: np.ndarray, widths: np.ndarray, centre: float, sigma: float) -> RoadMeasure:
        total = polyline.length(points)
        spacing = max(self._usual / 2, min(total, self.reach) / _STATIONS)
        stations = polyline.resample(points, spacing, total - self.reach)
        headings = polyline.headings(polyline.smooth(stations, 1.0))
        strip, sums = self._strip(stations, headings, spacing, widths)
        side = strip.shape[1] // 2
        bands = [best_band(sums, width, _SWERVE_COST * 8 / width) for width in widths]
        scores = np.array([band[0] for band in bands]) * self._width_priors(widths, centre, sigma)
        if scores.max() < _FAINTEST:
            return RoadMeasure(float(on_lattice(centre)), stations)
        width = widths[scores.argmax()]
        _, shifts, signs = bands[scores.argmax()]
        across = signs @ np.take_along_axis(strip, side + shifts[:, None] + np.arange(-width, width + 1), 1)
        left, right = _edge(across[width::-1], width), _edge(across[width:], width)
        sideways = (shifts + (right - left) / 2) * self._scale
        # The user's clicks say where on the road the line belongs, such as on one carriageway of two.
        sideways -= _TRUST_IN_CLICKS * (sideways[-1] if total > self.reach else (sideways[0] + sideways[-1]) / 2)
        sideways[[0, -1]] = 0
        middle = stations + sideways[:, None] * polyline.unit_vectors(headings + np.pi / 2)
        return RoadMeasure(float(on_lattice((left + right) * self._scale)), polyline.smooth(middle, 1.0))

    def _strip(
        self, stations: np.ndarray, headings: np.ndarray, depth: float, widths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The grey across each station, and the running sums that `bands` needs."""
        side = _strip_side(widths)
        pattern = grid_pattern(
            np.linspace(-0.4, 0.4, 4 if depth else 1) * depth, np.arange(-side, side + 1) * self._scale
        )
        strip, valid = self._maps.sample(stations, headings, pattern, self._scale).transpose(2, 0, 1)
        sums = np.zeros((3, len(stations), 2 * side + 2))
        np.cumsum([strip, strip**2, 1 - valid], axis=2, out=sums[..., 1:])
        return strip, sums

    def _width_priors(self, widths: np.ndarray, centre: float, sigma: float) -> np.ndarray:
        return np.asarray(np.exp(-0.5 * (np.log(widths * self._scale / centre) / sigma) ** 2))


def _strip_side(widths: np.ndarray) -> int:
    return int(1.75 * widths[-1]) + 6


def _edge(outward: np.ndarray, width: int) -> float:
    """Where a profile from a light road's middle falls most steeply, to a fraction of a pixel."""
    places = np.arange(len(outward) - 1) + 0.5
    near_edge = np.abs(places - width / 2) <= width / 4 + 0.5
    falls = np.where(near_edge, np.maximum(-np.diff(outward), 0) ** 2, 0)
    return float(falls @ places / falls.sum()) if falls.any() else width / 2
