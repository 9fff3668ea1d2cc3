"""A road's width and middle, measured from a line that runs roughly along it."""

from typing import NamedTuple

import numba
import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.features import grey
from orthoscribe.trace.layers import Imagery, Layers, grid_pattern
from orthoscribe.trace.stroke import on_lattice

_USUAL_METRES, _WIDEST_METRES = 7.0, 40.0
_USUAL_PIXELS, _WIDEST_PIXELS = 10.0, 120.0  # where the ground resolution is not known
_STATIONS = 64
_WIDTH_STRETCH = 14  # usual widths
_TRUST_IN_CLICKS = 0.6
_SWERVE_COST, _RESURFACING_COST = 0.02, 0.6


class Survey(NamedTuple):
    width: float
    middle: np.ndarray  # (N, 2): the line, moved onto the road's axis; its ends stay


class Surveyor:
    """Straightens the image along a line, and finds the light or dark band that best follows it."""

    def __init__(self, imagery: Imagery) -> None:
        metres = imagery.metres_per_pixel
        self._usual = max(_USUAL_METRES / metres, 4.0) if metres else _USUAL_PIXELS
        widest = max(_WIDEST_METRES / metres, 32.0) if metres else _WIDEST_PIXELS
        self._doubt = 0.9 if metres else 2.0  # of the usual width, as a logarithm
        self._scale = float(2 ** int(np.log2(max(self._usual / 8, 1))))
        self._widths = np.unique(np.rint(np.geomspace(2, widest / self._scale, 28))).astype(int)
        self._layers = Layers(imagery, lambda rgb, valid: np.dstack([grey(rgb), valid]), margin=0)
        self.reach = 40 * self._usual  # how much of a line one survey looks at

    def __call__(self, points: np.ndarray, expected: float | None = None) -> Survey:
        """Measure the last `reach` of a line. A width is `expected` where the road has been measured before."""
        if expected is None:
            return self._measure(points, self._widths, self._usual, self._doubt)
        return self._measure(points, self._widths, expected, 0.7)

    def width(self, points: np.ndarray, *, samples: int = 3) -> float:
        """The median over short stretches spread along a line."""
        total, stretch = polyline.length(points), _WIDTH_STRETCH * self._usual
        count = int(np.clip(total / stretch, 1, samples))
        middles = (np.arange(count) + 0.5) * total / count
        parts = [polyline.resampled(points, self._usual, at - stretch / 2, at + stretch / 2) for at in middles]
        return float(on_lattice(np.median([self(part).width for part in parts])))

    def gauge(self, width: float) -> float:
        """The length to work in, for a road of this width: a motorway is wider than a street, but bends as finely."""
        return min(width, float(width**0.3 * self._usual**0.7)) if self._doubt < 1 else width

    def middle(self, points: np.ndarray, width: float) -> np.ndarray:
        """The middle alone, which is quicker to find, of a road of known width."""
        return self._measure(points, np.array([max(round(width / self._scale), 2)]), width, 1.0).middle

    def _measure(self, points: np.ndarray, widths: np.ndarray, centre: float, doubt: float) -> Survey:
        total = polyline.length(points)
        spacing = max(self._usual / 2, min(total, self.reach) / _STATIONS)
        stations = polyline.resampled(points, spacing, total - self.reach)
        headings = polyline.headings(polyline.smoothed(stations, 1.0))
        side = int(1.75 * widths[-1]) + 6
        offsets = np.arange(-side, side + 1) * self._scale
        pattern = grid_pattern(np.linspace(-0.4, 0.4, 4) * spacing, offsets)
        strip, valid = np.moveaxis(self._layers.sample(stations, headings, pattern, self._scale), -1, 0)
        sums = np.cumsum(np.pad(np.stack([strip, strip**2, 1 - valid]), ((0, 0), (0, 0), (1, 0))), axis=2)

        bands = [_best_band(sums, width, _SWERVE_COST * 8 / width) for width in widths]
        merits = np.array([band[0] for band in bands]) * np.exp(
            -0.5 * (np.log(widths * self._scale / centre) / doubt) ** 2
        )
        if merits.max() < 0.005:
            return Survey(float(on_lattice(centre)), stations)
        width, (_, shifts, signs) = widths[merits.argmax()], bands[merits.argmax()]
        across = signs @ np.take_along_axis(strip, side + shifts[:, None] + np.arange(-width, width + 1), 1)
        left, right = _edge(across[width::-1], width), _edge(across[width:], width)
        sideways = (shifts + (right - left) / 2) * self._scale
        # The user's clicks say where on the road the line belongs, such as on one carriageway of two.
        sideways -= _TRUST_IN_CLICKS * (sideways[-1] if total > self.reach else (sideways[0] + sideways[-1]) / 2)
        sideways[[0, -1]] = 0
        middle = stations + sideways[:, None] * polyline.unit_vectors(headings + np.pi / 2)
        return Survey(float(on_lattice((left + right) * self._scale)), polyline.smoothed(middle, 1.0))


def _edge(outward: np.ndarray, width: int) -> float:
    """Where a profile from a light road's middle falls most steeply, to a fraction of a pixel."""
    places = np.arange(len(outward) - 1) + 0.5
    falls = np.maximum(-np.diff(outward), 0) ** 2 * (np.abs(places - width / 2) <= width / 4 + 0.5)
    return float(falls @ places / falls.sum()) if falls.any() else width / 2


@numba.njit(cache=True, nogil=True)
def _best_band(sums: np.ndarray, width: int, swerve_cost: float) -> tuple[float, np.ndarray, np.ndarray]:
    """The best band of this width that starts and ends near the strip's middle, by dynamic programming.

    `sums` is (3, stations, offsets + 1): running sums across the strip of grey, its square, and nodata.
    Returns its mean contrast and, for each station, its offset and 1 where it is light or -1 where it is dark.
    """
    stations, middle = sums.shape[1], sums.shape[2] // 2 - 1
    play, most = max(int(0.7 * width), 2), max(width // 6, 1)
    places = 2 * play + 1
    pull = -4 * swerve_cost * np.abs(np.arange(2 * places) % places - play)  # the light states, then the dark
    totals = pull.copy()
    came_from = np.zeros((stations, 2 * places), np.int64)
    for station in range(stations):
        before = totals.copy()
        for state in range(2 * places):
            dark, place = divmod(state, places)
            best = (state + places) % (2 * places)
            total = before[best] - _RESURFACING_COST
            for origin in range(state - min(most, place), state + min(most, places - 1 - place) + 1):
                if before[origin] - swerve_cost * abs(state - origin) > total:
                    total, best = before[origin] - swerve_cost * abs(state - origin), origin
            came_from[station, state] = best
            totals[state] = total + _contrast(sums, station, middle + place - play - width // 2, width, 1 - 2 * dark)
    totals += pull
    state = int(totals.argmax())
    shifts, signs = np.empty(stations, np.int64), np.empty(stations)
    for station in range(stations - 1, -1, -1):
        shifts[station], signs[station] = state % places - play, 1 - 2 * (state // places)
        state = came_from[station, state]
    return totals.max() / stations, shifts, signs


@numba.njit(cache=True, nogil=True, inline="always")
def _contrast(sums: np.ndarray, station: int, start: int, width: int, sign: int) -> float:
    """How much an even band stands out from the ground on both its sides."""
    end, flank = start + width, max(width // 2, 2)
    if sums[2, station, end + flank] - sums[2, station, start - flank] > 0.5:
        return 0.0
    inside = (sums[0, station, end] - sums[0, station, start]) / width
    rough = np.sqrt(max((sums[1, station, end] - sums[1, station, start]) / width - inside**2, 0.0))
    left = sign * (inside - (sums[0, station, start] - sums[0, station, start - flank]) / flank)
    right = sign * (inside - (sums[0, station, end + flank] - sums[0, station, end]) / flank)
    return float(0.7 * min(left, right) + 0.3 * max(left, right) - 0.5 * rough)
