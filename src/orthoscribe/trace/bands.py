"""Light or dark bands in a strip of the image that has been straightened along a line."""

import numba
import numpy as np

_RESURFACING_COST = 0.6


@numba.njit(cache=True, nogil=True)
def best_band(sums: np.ndarray, width: int, swerve_cost: float) -> tuple[float, np.ndarray, np.ndarray]:
    """Find the best band of this width that starts and ends near the strip's middle, by dynamic programming.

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


@numba.njit(cache=True, nogil=True)
def centred_contrasts(sums: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return, for each width, the mean contrast of a band within a pixel of the strip's middle.

    It is above 0 for a light band and below 0 for a dark one. `sums` is as for `best_band`.
    """
    contrasts = np.zeros(len(widths))
    for index, width in enumerate(widths):
        for shift in (-1, 0, 1):
            for sign in (1, -1):
                total = 0.0
                for station in range(sums.shape[1]):
                    total += _contrast(sums, station, sums.shape[2] // 2 - 1 + shift - width // 2, width, sign)
                if total > abs(contrasts[index]):
                    contrasts[index] = sign * total
    return np.asarray(contrasts / sums.shape[1])
