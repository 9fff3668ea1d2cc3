"""Running ahead along a border, for as long as its two sides stay plainly what they were."""

import cv2
import numpy as np
from scipy import ndimage

from orthoscribe.trace import polyline
from orthoscribe.trace.edges.ground import DATA, Ground, blurred
from orthoscribe.trace.edges.sides import Sides, left_normals
from orthoscribe.trace.stroke import StopReason

_RADIUS, _RIM = 64, 10  # cells: of a window, and of its rim in which the border is left to the next window
_LONGEST_RUN = 1500  # cells
_BLUR, _CATCH = 1.8, 6.0  # cells; and how far from the border a click may lie
_DEPTHS = np.array([2.5, 5.0])
_AROUND = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)])
_SURE = 0.4  # the least leftness on the left, and rightness on the right
_MEMORY, _GIVEN_BACK = 3.0, 4  # cells: over which that is averaged, and which are dropped before an unsure end
_LEAST_CONTRAST = 2.0
_MOST_CHANGES, _LOOK_AHEAD = 6, 12  # of the ground on one side in a run; and cells
_CHANGE_CONTRAST = 3.0
_SHORTEST_RING = 24


def follow_border(ground: Ground, sides: Sides, tip: np.ndarray, home: np.ndarray) -> tuple[np.ndarray, StopReason]:
    """Return the (N, 2) pixels of the border from `tip` on, a cell or so apart, and why it ends.

    If it comes to `home`, it ends exactly there, and the reason is JUNCTION.
    """
    path, changes = tip[None], 0
    if sides.contrast < _LEAST_CONTRAST:
        return path, StopReason.UNSURE
    while len(path) < _LONGEST_RUN:
        onward, reason = _next_stretch(ground, sides, path[-1])
        if reason == StopReason.UNSURE and changes < _MOST_CHANGES:
            changes += 1
            if beyond := _sides_beyond(ground, sides, np.vstack([path, onward[1:]])):
                sides, reason = sides.joined(beyond), None
        path = np.vstack([path, onward[1:]])
        gaps = np.hypot(*(path - home).T) / ground.cell
        coming = np.arange(len(path)) > (_SHORTEST_RING if gaps[0] < 2 * _CATCH else 0)
        if len(near := np.flatnonzero(coming & (gaps < _CATCH))):
            nearest = near[0] + gaps[near[0] : near[0] + 2 * int(_CATCH)].argmin()
            return np.vstack([path[: max(nearest - 1, 1)], home]), StopReason.JUNCTION
        if reason:
            return path, reason
    return path, StopReason.FAR


def _sides_beyond(ground: Ground, sides: Sides, path: np.ndarray) -> Sides | None:
    """Where a river passes from one field to the next, the border goes on with new ground on one side."""
    window = ground.around(path[-1:], 2 * _LOOK_AHEAD + 4, ground.cell)
    cells = window.to_cells(path)
    if len(cells) < 6:
        return None
    heading = polyline.final_heading(cells, 6.0)
    ahead = cells[-1] + _LOOK_AHEAD * polyline.unit_vectors(heading + np.linspace(-0.6, 0.6, 9))
    found = [sides.matched(Sides.at(window, each)) for each in ahead]
    best = max(found, key=lambda each: each.contrast * sides.continued_by(each))
    return best if best.contrast > _CHANGE_CONTRAST and sides.continued_by(best) else None


def _next_stretch(ground: Ground, sides: Sides, tip: np.ndarray) -> tuple[np.ndarray, StopReason | None]:
    window = ground.around(tip[None], _RADIUS, ground.cell)
    leftness = blurred(sides.leftness(window), _BLUR)
    cells = _contour_from(leftness, window.to_cells(tip))
    if len(cells) < 8:
        return tip[None], StopReason.LOST
    cells = _onto_border(leftness, polyline.smooth(cells, 1.5))
    beside = cells[:, None] + np.append(_DEPTHS, -_DEPTHS)[:, None] * left_normals(cells)[:, None]
    left, right = _sampled(leftness, beside).reshape(-1, 2, len(_DEPTHS)).mean(axis=2).T
    sureness = ndimage.gaussian_filter1d(np.minimum(left, -right), _MEMORY)
    # A run may begin on the image's edge, but must not take that for the border.
    on_data = window.at(cells[:, None] + _AROUND)[..., DATA].min(axis=1) > 0.5
    ends = {
        StopReason.EDGE: ~on_data & np.logical_or.accumulate(on_data | (np.arange(len(cells)) > _CATCH)),
        None: np.abs(cells - _RADIUS).max(axis=1) > _RADIUS - _RIM,
        StopReason.UNSURE: sureness < _SURE,
    }
    firsts = {reason: int(np.append(found, True).argmax()) for reason, found in ends.items()}
    reason = min(firsts, key=firsts.__getitem__)
    count = firsts[reason] - _GIVEN_BACK * (reason == StopReason.UNSURE)
    return window.to_pixels(cells[: max(count, 1)]), reason


def _contour_from(leftness: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return the (N, 2) cells once round the patch of the left's ground, from its border nearest to `start`."""
    contours, _ = cv2.findContours((leftness > 0).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    gaps = [np.hypot(*(contour[:, 0] - start).T) for contour in contours]
    nearest = min(range(len(gaps)), key=lambda number: gaps[number].min(), default=None)
    if nearest is None or gaps[nearest].min() > _CATCH:
        return start[None]
    return np.roll(contours[nearest][:, 0], -int(gaps[nearest].argmin()), axis=0).astype(float)


def _onto_border(leftness: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Move the inner ones of (N, 2) cells sideways to where the leftness is 0, if that is within a cell."""
    normals = left_normals(cells)
    left, right = _sampled(leftness, cells + normals), _sampled(leftness, cells - normals)
    shifts = np.where(left * right < 0, (left + right) / np.where(left == right, 1, right - left), 0)
    shifts[[0, -1]] = 0
    return polyline.smooth(cells + shifts[:, None] * normals, 1.0)


def _sampled(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.asarray(ndimage.map_coordinates(values, [cells[..., 1], cells[..., 0]], order=1, mode="nearest"))
