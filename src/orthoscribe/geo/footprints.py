"""How several grids lie on one map."""

from collections.abc import Sequence

import numpy as np
import shapely

from orthoscribe.errors import OrthoscribeError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.windows import Box


def require_georeferencing(images: Sequence[Grid], error: OrthoscribeError, *, source: Sequence[Grid] = ()) -> None:
    """Raise `error` if one file is to serve several images, and not all of them are georeferenced.

    If that file is a raster, `source` has its grids, which must be georeferenced too. A single image always passes.
    """
    if len(images) > 1 and not all(grid.georeferenced for grid in (*images, *source)):
        raise error


def touching(grids: Sequence[Grid], target: Grid, *, by_area: bool = False) -> list[int]:
    """Return the indices of the grids whose outlines meet the target's, in whatever coordinate systems they are.

    A shared border counts, unless `by_area` is set. Where either grid of a pair has no georeferencing, nothing says
    that they lie apart, so they count as touching. A grid that has no place in the target's system does not.
    """
    ground = shapely.Polygon(target.outline)

    def touches(grid: Grid) -> bool:
        if not (grid.georeferenced and target.georeferenced):
            return True
        outline = grid.outline_in(target.crs)
        if not np.isfinite(outline.area):
            return False
        return bool((outline & ground).area if by_area else outline.intersects(ground))

    return [index for index, grid in enumerate(grids) if touches(grid)]


class GridIndex:
    """Many grids, and which of them lie near a window."""

    def __init__(self, grids: Sequence[Grid]) -> None:
        self._crs = grids[0].crs
        self._placed = all(grid.georeferenced for grid in grids)
        self._tree = shapely.STRtree([grid.outline_in(self._crs) for grid in grids])

    def near(self, grid: Grid, box: Box) -> list[int]:
        """Return the sorted indices of those that may reach a box of any grid. Without georeferencing, all may."""
        if not (self._placed and grid.georeferenced):
            return list(range(len(self._tree)))
        corners = reprojection(grid.crs, self._crs)(grid.window(*box.window).outline)
        if not np.isfinite(corners).all():
            return []
        return sorted(self._tree.query(shapely.Polygon(corners), "intersects").tolist())
