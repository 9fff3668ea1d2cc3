"""Measures of lines given as (N, 2) arrays of x and y. Distances are in the units of the coordinates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.linalg import solveh_banded

_SPIKE = np.cos(np.radians(135))


def distances_along(points: np.ndarray) -> np.ndarray:
    """Return the (N,) distances of the vertices along the line, starting at 0."""
    along = np.zeros(len(points))
    np.cumsum(np.hypot(*(points[1:] - points[:-1]).T), out=along[1:])
    return along


def length(points: np.ndarray) -> float:
    """Return the line's length, which is 0 for a single point."""
    return float(distances_along(points)[-1])


def points_at(points: np.ndarray, distances: ArrayLike) -> np.ndarray:
    """Return the (..., 2) places at these distances along the line. A distance beyond an end gives that end."""
    along, at = distances_along(points), np.asarray(distances, float)
    return np.stack([np.interp(at, along, points[:, 0]), np.interp(at, along, points[:, 1])], axis=-1)


def vertices_until(points: np.ndarray, distance: float, *, fewest: int = 1) -> np.ndarray:
    """Return the vertices up to a distance along the line, and at least the first `fewest`. None is added."""
    return points[: max(np.searchsorted(distances_along(points), distance, side="right"), fewest)]


def beyond(points: np.ndarray, distance: float) -> np.ndarray:
    """Return the line from this distance on, starting exactly there."""
    return np.vstack([points_at(points, distance), points[distances_along(points) > distance + 1e-6]])


def resample(points: np.ndarray, spacing: float, start: float = 0.0, end: float = np.inf) -> np.ndarray:
    """Return two or more evenly spaced points, at most `spacing` apart, over the part from `start` to `end`."""
    start, end = max(start, 0), min(end, length(points))
    return points_at(points, np.linspace(start, end, max(int(np.ceil((end - start) / spacing)), 1) + 1))


def resample_together(lines: Sequence[np.ndarray], spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Resample many lines at once. Return all their (M, 2) points, and the (M,) index of each one's line.

    Points are at most `spacing` apart, and the ends of each line stay exactly as they were.
    """
    vertices = np.concatenate(lines)
    lasts = np.cumsum([len(line) for line in lines]) - 1
    firsts = np.append(0, lasts[:-1] + 1)
    along = distances_along(vertices)
    lengths = along[lasts] - along[firsts]
    steps = np.maximum(np.ceil(lengths / spacing - 1e-6), 1).astype(int)
    owners = np.repeat(np.arange(len(lines)), steps + 1)
    starts = np.cumsum(steps + 1) - steps - 1
    points = points_at(
        vertices, along[firsts][owners] + (np.arange(len(owners)) - starts[owners]) * (lengths / steps)[owners]
    )
    points[starts], points[starts + steps] = vertices[firsts], vertices[lasts]
    return points, owners


def smooth(points: np.ndarray, sigma: float) -> np.ndarray:
    """Return the line smoothed by a Gaussian of `sigma` vertices. The ends stay, and so does a straight line."""
    if len(points) < 3:
        return points
    pad = int(4 * sigma) + 1
    padded = np.pad(points, ((pad, pad), (0, 0)), mode="reflect", reflect_type="odd")
    result: np.ndarray = ndimage.gaussian_filter1d(padded, sigma, axis=0)[pad:-pad]
    result[[0, -1]] = points[[0, -1]]
    return result


def whittaker(points: np.ndarray, weights: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """Return three or more points smoothed by Whittaker's smoother.

    Each of the N points has a weight, and each of the N - 2 inner ones a stiffness. Where that is 0, it bends freely.
    """
    bands = np.zeros((3, len(points)))
    for below, kernel in enumerate(([1, 4, 1], [-2, -2], [1])):
        bands[below, : len(points) - below] = np.convolve(stiffness, kernel)
    bands[0] += weights
    solved = solveh_banded(bands, weights[:, None] * (points - points[0]), lower=True, check_finite=False)
    return np.asarray(solved + points[0])


def spikes(points: np.ndarray) -> np.ndarray:
    """Return (N - 2,) booleans that tell at which inner vertices the line stands still or doubles back."""
    steps = np.diff(points[:, :2], axis=0)
    lengths = np.hypot(*steps.T)
    return np.asarray((steps[1:] * steps[:-1]).sum(axis=1) <= _SPIKE * lengths[1:] * lengths[:-1])


def distinct_vertices(points: np.ndarray, least: float) -> np.ndarray:
    """Return (N,) booleans that tell which vertices are more than `least` from the one before. The first is."""
    steps = points[1:] - points[:-1]
    return np.append(True, np.hypot(steps[:, 0], steps[:, 1]) > least)[: len(points)]


def remove_spikes(points: np.ndarray) -> np.ndarray:
    """Return the line without the vertices at which it doubles back. Any columns after x and y are kept."""
    while (found := spikes(points)).any():
        points = np.delete(points, 1 + found.argmax(), axis=0)
    return points


def headings(points: np.ndarray) -> np.ndarray:
    """Return the (N,) directions at two or more vertices, in radians from x towards y."""
    dx, dy = np.gradient(points, axis=0).T
    return np.asarray(np.arctan2(dy, dx))


def final_heading(points: np.ndarray, over: float) -> float:
    """Return the direction, in radians, of the chord over the last `over` of the line's length."""
    dx, dy = points[-1] - points_at(points, length(points) - over)
    return float(np.arctan2(dy, dx))


def unit_vectors(angles: ArrayLike) -> np.ndarray:
    """Return the (..., 2) unit vectors of angles in radians."""
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def projections(points: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two (N - 1,) arrays: how far along the line each segment comes nearest to a point, and how near."""
    steps = points[1:] - points[:-1]
    squares = np.square(steps).sum(axis=1)
    shares = np.clip(((point - points[:-1]) * steps).sum(axis=1) / np.maximum(squares, 1e-12), 0, 1)
    gaps = np.hypot(*(points[:-1] + shares[:, None] * steps - point).T)
    return distances_along(points)[:-1] + shares * np.sqrt(squares), gaps


def nearest(points: np.ndarray, point: np.ndarray) -> tuple[float, float]:
    """Return how far along the line it comes nearest to the point, and how near. It may be a single point."""
    if len(points) == 1:
        return 0.0, float(np.hypot(*(point - points[0])))
    along, gaps = projections(points, point)
    return float(along[gaps.argmin()]), float(gaps.min())


def nearest_point(points: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the (2,) place on the line that is nearest to the point."""
    return points_at(points, nearest(points, point)[0])


def locate_ends(points: np.ndarray, path: np.ndarray) -> tuple[float, float]:
    """Return how far along the line it comes nearest to the first point of an (N, 2) path, and to the last."""
    return nearest(points, path[0])[0], nearest(points, path[-1])[0]
