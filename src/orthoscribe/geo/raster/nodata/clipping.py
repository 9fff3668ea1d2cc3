"""Reading only the part of a window that lies within an area."""

from collections.abc import Iterator

import numpy as np
import shapely
from rasterio.windows import Window

_STRIP = 64  # stored rows, in which the reading follows the border
_LATTICE = 64  # points a side, among which samples are chosen


def window_around(inside: shapely.Geometry) -> Window:
    """Return the whole pixels around polygons that are in pixels."""
    left, top = np.floor(inside.bounds[:2]).astype(int).tolist()
    right, bottom = np.ceil(inside.bounds[2:]).astype(int).tolist()
    return Window(left, top, right - left, bottom - top)


def pieces(window: Window, wanted: np.ndarray) -> Iterator[tuple[Window, tuple[slice, slice]]]:
    """Yield windows that cover the `wanted` (rows, cols) of a window and little else, each with its slices in those."""
    rows, cols = wanted.shape
    across, down = window.width / cols, window.height / rows
    strip = max(int(_STRIP / down), 1)
    for top in range(0, rows, strip):
        part = wanted[top : top + strip]
        for left, right in (
            np.flatnonzero(np.diff(part.any(axis=0), prepend=False, append=False)).reshape(-1, 2).tolist()
        ):
            first, last = (top + np.flatnonzero(part[:, left:right].any(axis=1))[[0, -1]]).tolist()
            x, y = window.col_off + left * across, window.row_off + first * down
            yield Window(x, y, (right - left) * across, (last + 1 - first) * down), np.s_[first : last + 1, left:right]


def spread_over(inside: shapely.Geometry, count: int) -> np.ndarray:
    """Return up to `count` points, as (N, 2), that are spread over polygons however thin or scattered those are."""
    left, top, right, bottom = inside.bounds
    xs, ys = (np.linspace(low, high, _LATTICE + 2)[1:-1] for low, high in ((left, right), (top, bottom)))
    lattice = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    of_parts = shapely.get_coordinates(shapely.point_on_surface(shapely.get_parts(inside)))
    points = np.vstack([lattice[shapely.contains_xy(inside, lattice)], of_parts])
    return np.asarray(points[np.random.default_rng(0).permutation(len(points))[:count]])
