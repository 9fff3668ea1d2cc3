"""Ground that several files show belongs to the first of them that has data there."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely

from orthoscribe.geo.burning import painted
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.image import resampled
from orthoscribe.geo.places import Place
from orthoscribe.geo.raster import Raster

_REPEAT = 0.9  # of a file's ground
_TOUCH = 1e-6


def overlapping(grids: Sequence[Grid]) -> tuple[list[list[int]], bool]:
    """For each grid, the earlier ones that share ground with it; and whether any all but repeats another."""
    crs = next((grid.crs for grid in grids if grid.crs), None)
    outlines = np.array([grid.outline_in(crs) if grid.georeferenced else None for grid in grids], object)
    outlines[~np.isfinite(shapely.area(outlines))] = None
    later, earlier = shapely.STRtree(outlines).query(outlines, "intersects")
    alike = np.array([bool(grid.crs) for grid in grids])
    pairs = np.column_stack([later, earlier])[(earlier < later) & (alike[later] == alike[earlier])]
    shares = shapely.area(shapely.intersection(*outlines[pairs.T])) / shapely.area(outlines)[pairs].min(axis=1)
    found: list[list[int]] = [[] for _ in grids]
    for one, other in sorted(pairs[shares > _TOUCH].tolist()):
        found[one].append(other)
    return found, bool((shares > _REPEAT).any())


class Claims:
    """What some files show."""

    def __init__(self, files: Sequence[Place], bands: Sequence[str] | None) -> None:
        self._files = files
        self._raster = lru_cache(32)(lambda path: Raster(path, bands, passing=True))

    def on(self, grid: Grid, left: int, top: int, width: int, height: int) -> np.ndarray:
        """(height, width): which pixels of a window of another grid they have data for."""
        claimed, window = np.zeros((height, width), bool), shapely.box(left, top, left + width, top + height)
        for raster in map(self._raster, self._files):
            shared = shapely.transform(raster.grid.outline_in(grid.crs), grid.to_pixels) & window
            if not shared.area:
                continue
            x, y = np.floor(shared.bounds[:2]).astype(int).tolist()
            cols, rows = (np.ceil(shared.bounds[2:]).astype(int) - (x, y)).tolist()
            if raster.all_data:
                shown = painted(np.array([shared]), [1], x, y, cols, rows)
            else:
                shown = resampled(raster, grid.affine_to(raster.grid, x, y, cols, rows), cols, rows)[..., -1]
            claimed[y - top : y - top + rows, x - left : x - left + cols] |= shown > 0
        return claimed

    def at(self, points: np.ndarray, crs: str | None) -> np.ndarray:
        """Which of (N, 2) points on a map they have data for."""
        claimed = np.zeros(len(points), bool)
        for raster in map(self._raster, self._files):
            pixels = np.floor(raster.grid.to_pixels(reprojection(crs, raster.grid.crs)(points)))
            inside = np.flatnonzero(((pixels >= 0) & (pixels < (raster.grid.width, raster.grid.height))).all(axis=1))
            places = pixels[inside].astype(int).tolist()
            shown = [raster.all_data or raster.read(x, y, 1, 1).valid.all() for x, y in places]
            claimed[inside[np.array(shown, bool)]] = True
        return claimed
