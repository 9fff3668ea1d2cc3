"""The square of ground that the click network looks at, and what it sees there."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.pretrained.clicks import CELL, CELLS, MARGIN, PICTURE, Appearance, appearance_of
from orthoscribe.pretrained.cover import BUILDING, TREE
from orthoscribe.windows import warp

USUAL_SIDE = 15  # cells. The network learnt on objects whose area is about the square of this
_MOST_EXTENT = 38  # cells that an object may span, which leaves room to see it end
_FINEST_CELL = 0.5  # pixels
_USUAL_METRES, _LEAST_USUAL_PIXELS, _USUAL_PIXELS = 9.0, 16.0, 32.0


def usual_side(plane: Plane) -> float:
    """Return the square root of the area, in pixels, that an object is expected to have before any is known."""
    metres = plane.metres_per_pixel
    return max(_USUAL_METRES / metres, _LEAST_USUAL_PIXELS) if metres else _USUAL_PIXELS


class View(NamedTuple):
    """CELLS x CELLS cells, each `cell` pixels wide. `left` and `top` are in cells."""

    left: int
    top: int
    cell: float

    @classmethod
    def around(cls, centre: ArrayLike, cell: float) -> "View":
        """Return the view with cells of this size whose middle is nearest to a place."""
        cell = max(float(cell), _FINEST_CELL)
        left, top = np.rint(np.divide(centre, cell) - CELLS / 2).astype(int).tolist()
        return cls(left, top, cell)

    @classmethod
    def of_object(cls, points: np.ndarray, side: float) -> "View":
        """Return the view that suits an object that spans the (N, 2) points, and whose area is `side` squared."""
        low, high = points.min(axis=0), points.max(axis=0)
        return cls.around((low + high) / 2, max(side / USUAL_SIDE, (high - low).max() / _MOST_EXTENT))

    @property
    def centre(self) -> np.ndarray:
        """The place of its middle."""
        return self.to_frame([CELLS / 2, CELLS / 2])

    def to_cells(self, points: ArrayLike) -> np.ndarray:
        """Turn (..., 2) places into the view's cells."""
        return np.asarray(np.divide(points, self.cell) - (self.left, self.top))

    def to_frame(self, cells: ArrayLike) -> np.ndarray:
        """Turn (..., 2) coordinates in the view's cells into places."""
        return np.asarray(np.add(cells, (self.left, self.top)) * self.cell)

    def resampled(self, values: np.ndarray, other: "View", outside: float) -> np.ndarray:
        """Bring (CELLS, CELLS) values from another view to this one. Where that does not reach, they are `outside`."""
        matrix = np.column_stack([np.eye(2) * self.cell / other.cell, other.to_cells(self.to_frame([0, 0]))])
        return warp(values, matrix, (CELLS, CELLS), outside=outside)


class Sight(NamedTuple):
    """What lies in a view."""

    view: View
    rgb: np.ndarray  # (CELLS, CELLS, 3) uint8
    valid: np.ndarray  # (CELLS, CELLS), True for data
    appearance: Appearance

    @property
    def openness(self) -> np.ndarray:
        """The (CELLS, CELLS) likelihood of ground or water, which is neither a roof nor a tree."""
        return np.asarray(1 - self.appearance.likelihoods[..., BUILDING] - self.appearance.likelihoods[..., TREE])


def look(plane: Plane, view: View, *, turned: bool = False) -> Sight:
    """Read a view. If `turned`, the appearance alone is that of the picture turned by half a circle."""
    corner = CELL * view.left - MARGIN, CELL * view.top - MARGIN
    picture, valid = plane.read(*corner, PICTURE, PICTURE, view.cell / CELL, natural=True)
    cells = (slice(MARGIN, -MARGIN, CELL),) * 2
    shown = np.ascontiguousarray(picture[::-1, ::-1]) if turned else picture
    return Sight(view, picture[cells], valid[cells], appearance_of(shown))
