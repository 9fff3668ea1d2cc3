"""Moving a large object's outline onto the image's edges, which are finer than the grid that it was found on."""

import cv2
import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d

from orthoscribe.geo.raster.views.plane import Plane

_FINER = 4  # at most so many times as fine as that grid, which bounds what is read
_REACH = 3.0  # how far a vertex may move, in pixels of that grid
_FAINT = 12.0  # an edge of so many grey levels a pixel moves a vertex half of the way
_SIMPLIFIED = 0.5  # pixels of what is read


def snapped(plane: Plane, rings: list[np.ndarray], pixel: float) -> list[shapely.LineString]:
    """Return closed (N, 2) rings, whose vertices are about `pixel` apart, with each vertex on the edge beside it."""
    step = 2 ** int(np.ceil(np.log2(max(pixel / _FINER, 1))))  # which is read without resampling
    reach = int(np.ceil(_REACH * pixel / step))
    points = np.vstack(rings) / step
    corner = np.floor(points.min(axis=0)).astype(int) - reach - 2
    size = np.ceil(points.max(axis=0)).astype(int) + reach + 2 - corner
    (left, top), (width, height) = corner.tolist(), size.tolist()
    rgb, _ = plane.read(left, top, width, height, step, natural=True)
    moved = ((_moved(rgb, ring[:-1] / step - corner, reach) + corner) * step for ring in rings)
    return [shapely.LineString([*ring, ring[0]]).simplify(_SIMPLIFIED * step) for ring in moved]


def _moved(rgb: np.ndarray, ring: np.ndarray, reach: int) -> np.ndarray:
    tangents = gaussian_filter1d(ring, 1.5, axis=0, order=1, mode="wrap")
    normals = tangents[:, ::-1] * (1, -1) / (np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-9)
    offsets = np.arange(-reach, reach + 1)
    places = (ring[:, None] + offsets[:, None] * normals[:, None] - 0.5).astype(np.float32)
    profiles = cv2.remap(rgb, places[..., 0], places[..., 1], cv2.INTER_LINEAR).astype(np.float32)
    slopes = np.linalg.norm(gaussian_filter1d(profiles, 0.8, axis=1, order=1, mode="nearest"), axis=2)
    strengths = gaussian_filter1d(slopes, 1, axis=0, mode="wrap") * np.exp(-0.5 * (offsets / reach) ** 2)
    weights = (strengths / _FAINT) ** 4
    shifts = (weights * offsets).sum(axis=1) / (weights.sum(axis=1) + 1)
    return np.asarray(gaussian_filter1d(ring + shifts[:, None] * normals, 0.6, axis=0, mode="wrap"))
