"""Light or dark bands in a strip of the image that has been straightened along a line."""

import numpy as np

from orthoscribe.compiling import inlined, kernel

_RESURFACING_COST = 0.6


def best_band(sums: np.ndarray, width: int, swerve_cost: float) -> tuple[float, np.ndarray, np.ndarray]:
    """Find the best band of this width that starts and ends near the strip's middle, by dynamic programming.

    `sums` is (3, stations, offsets + 1): running sums across the strip of grey, its square, and nodata.
    Returns its mean contrast and, for each station, its offset and 1 where it is light or -1 where it is dark.
    """
    stations, play = sums.shape[1], max(int(0.7 * width), 2)
    places = 2 * play + 1
    pull = -4 * swerve_cost * np.abs(np.arange(2 * places) % places - play)  # the light states, then the dark
    totals, came_from = np.tile(pull, (stations + 1, 1)), np.empty((stations, 2 * places), np.int64)
    _fill_totals(sums, int(width), max(int(width) // 6, 1), swerve_cost, totals, came_from)
    final = totals[-1] + pull
    states = [int(final.argmax())]
    for station in range(stations - 1, 0, -1):
        states.append(came_from.item(station, states[-1]))
    dark, place = np.divmod(states[::-1], places)
    return float(final.max() / stations), place - play, 1.0 - 2 * dark


@kernel()
def _fill_totals(
    sums: np.ndarray, width: int, most: int, swerve_cost: float, totals: np.ndarray, came_from: np.ndarray
) -> None:
    """Fill in the best total of each state after each station. A band moves by at most `most` from one to the next."""
    places = totals.shape[1] // 2
    first = sums.shape[2] // 2 - 1 - places // 2 - width // 2
    for station in range(sums.shape[1]):
        for state in range(2 * places):
            dark, place = state // places, state % places
            best = (state + places) % (2 * places)
            total = totals[station, best] - _RESURFACING_COST
            for origin in range(state - min(most, place), state + min(most, places - 1 - place) + 1):
                offer = totals[station, origin] - swerve_cost * abs(state - origin)
                if offer > total:
                    total, best = offer, origin
            came_from[station, state] = best
            totals[station + 1, state] = total + _contrast(sums, station, first + place, width, 1 - 2 * dark)


@inlined
def _contrast(sums: np.ndarray, station: int, start: int, width: int, sign: int) -> float:
    """How much an even band stands out from the ground on both its sides."""
    end, flank = start + width, max(width // 2, 2)
    if sums[2, station, end + flank] - sums[2, station, start - flank] > 0.5:
        return 0.0
    inside = (sums[0, station, end] - sums[0, station, start]) / width
    rough = np.sqrt(max((sums[1, station, end] - sums[1, station, start]) / width - inside * inside, 0.0))
    left = sign * (inside - (sums[0, station, start] - sums[0, station, start - flank]) / flank)
    right = sign * (inside - (sums[0, station, end + flank] - sums[0, station, end]) / flank)
    return float(0.7 * min(left, right) + 0.3 * max(left, right) - 0.5 * rough)


@kernel()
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
