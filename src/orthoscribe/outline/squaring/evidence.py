"""The edges that the image shows on and around a roof. They tell its axis better than a blob's outline does."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from orthoscribe.geo.raster.image import Image
from orthoscribe.outline.squaring.walls import Wall, heading, skew

_PIXELS = 4  # to a tolerance, at most
_LARGEST = 8e6  # pixels. So large an outline shows its own axis well enough
_BORDER = 1.5  # tolerances around the outline
_SPREAD, _CLEAR = np.radians(2.5), 1.5  # of a vote; and how many times the median the best axis must get
_SHIFTS = np.linspace(-1.5, 1.5, 31)
_PRIOR, _BIAS = 0.6, -0.45  # of a shift outwards. An edge outside an outline is often that of a shadow
_BLUR = np.array([1, 3, 6, 7, 6, 3, 1])
_SQUARE = 0.5  # within which edges are summed


class Edges(NamedTuple):
    """An image's edges in the coordinates of a fit, in which lengths are tolerances."""

    points: np.ndarray  # (N, 2)
    angles: np.ndarray  # (N,) along each edge
    strengths: np.ndarray  # (N,)

    @classmethod
    def around(cls, outline: shapely.Polygon, image: Image, to_local: Callable[[np.ndarray], np.ndarray]) -> "Edges":
        """Read the edges of an outline on the image's map. `to_local` converts (N, 2) points of that map."""
        ring = image.grid.to_pixels(shapely.get_coordinates(outline.exterior))
        origin, *beside = to_local(image.grid.to_map(ring[0] + np.array([[0, 0], [1, 0], [0, 1]])))
        axes = np.transpose(beside - origin)  # from pixels
        per_tolerance = abs(np.linalg.det(axes)) ** -0.5
        corner = np.floor(ring.min(axis=0) - _BORDER * per_tolerance).astype(int) - 4
        step = max(round(per_tolerance / _PIXELS), 1)
        size = np.ceil((ring.max(axis=0) + _BORDER * per_tolerance + 4 - corner) / step).astype(int)
        if np.prod(size * float(step)) > _LARGEST:
            return NO_EDGES
        rgba = image.read(*corner.tolist(), *(size * step).tolist()).rgba
        colour, data = (
            cv2.resize(np.ascontiguousarray(bands), size.tolist(), interpolation=cv2.INTER_AREA)
            for bands in (rgba[..., :-1][..., :3], rgba[..., -1])
        )
        near = np.zeros_like(data)
        vertices = [((ring - corner) / step).astype(np.int32)]
        cv2.polylines(cv2.fillPoly(near, vertices, 1), vertices, True, 1, int(2 * _BORDER * per_tolerance / step) + 1)
        rows, cols = np.nonzero(near & (cv2.erode(data, np.ones((9, 9), np.uint8)) == 255))
        doubled = _doubled_gradients(np.atleast_3d(colour), np.linalg.inv(axes))[rows, cols] @ [1, 1j]
        points = origin + (corner + (np.column_stack([cols, rows]) + 0.5) * step - ring[0]) @ axes.T
        return cls(points, np.angle(-doubled) / 2, np.sqrt(np.abs(doubled)))

    def axis(self) -> float | None:
        """Return the angle that the edges mostly run along or across, or None if none stands out."""
        angles = np.radians(np.arange(0, 90, 0.25))
        votes = np.bincount(np.rint(self.angles / angles[1]).astype(int) % len(angles), self.strengths, len(angles))
        kernel = np.exp(-0.5 * (skew(angles, 0) / _SPREAD) ** 2)
        smooth = np.fft.irfft(np.fft.rfft(votes) * np.fft.rfft(kernel)).round(6)
        return float(angles[smooth.argmax()]) if smooth.max() > _CLEAR * np.median(smooth) else None

    def near(self, places: np.ndarray) -> np.ndarray:
        """Return how the edges run at (N, 2) places, as complex numbers of twice their angle. It is 0 with none."""
        if not len(self.points):
            return np.zeros(len(places), complex)
        corner = self.points.min(axis=0)
        cols, rows = ((self.points - corner) / _SQUARE).astype(int).T
        sums = np.zeros((rows.max() + 1, cols.max() + 1), complex)
        np.add.at(sums, (rows, cols), self.strengths * np.exp(2j * self.angles))
        smooth = cv2.GaussianBlur(np.dstack([sums.real, sums.imag]), (0, 0), 1.0) @ [1, 1j]
        x, y = np.clip((places - corner) / _SQUARE, 0, (cols.max(), rows.max())).astype(int).T
        return np.asarray(smooth[y, x])

    def snapped(self, wall: Wall) -> Wall:
        """Return a wall moved onto the plainest edge that runs beside it, if one stands out."""
        ahead = heading(wall.angle)
        along, out = (self.points @ way - wall.point @ way for way in (ahead, wall.outward))
        span = (wall.steps.middles - wall.point) @ ahead
        beside = (along > span.min()) & (along < span.max()) & (np.abs(out) < _SHIFTS[-1])
        weights = self.strengths[beside] * np.maximum(np.cos(2 * (self.angles[beside] - wall.angle)), 0) ** 4
        levels = np.bincount(np.searchsorted(_SHIFTS + 0.05, out[beside]), weights, len(_SHIFTS) + 1)[:-1]
        votes = np.convolve(levels, _BLUR, "same").round(6)
        best = (votes * np.exp(-0.5 * ((_SHIFTS - _BIAS) / _PRIOR) ** 2)).argmax()
        shift = _SHIFTS[best] if votes[best] > np.median(votes) else 0.0
        return wall._replace(point=wall.point + shift * wall.outward)


NO_EDGES = Edges(np.empty((0, 2)), np.empty(0), np.empty(0))


def _doubled_gradients(colour: np.ndarray, to_pixels: np.ndarray) -> np.ndarray:
    """Return the (rows, cols, 2) squares of the gradients, as complex numbers, so that opposite ones add up."""
    smooth = cv2.GaussianBlur(colour.astype(np.float32), (0, 0), 1.0)
    right, down = (np.atleast_3d(cv2.Scharr(smooth, -1, *order)) for order in ((1, 0), (0, 1)))
    x, y = (right * float(first) + down * float(second) for first, second in to_pixels.T)
    return np.asarray(cv2.GaussianBlur(np.dstack([(x * x - y * y).sum(axis=2), (2 * x * y).sum(axis=2)]), (0, 0), 1.0))
