"""Ground that several files show belongs to the first of them that has data there."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count, product

import cv2
import numpy as np
import shapely
from rasterio.windows import Window

from orthoscribe.errors import ImageError, UsageError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.image import resample
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.warping import WarpedWindow
from orthoscribe.geo.rasterizing import rasterize

_REPEAT = 0.9  # of a file's ground
_TOUCH = 1e-6
_COMPARED_SIDE = 128  # pixels a side of the windows in which two pictures are compared
_LOOKUP_SIDE = 512  # pixels a side of the squares whose points are read at once


def outlines_of(grids: Sequence[Grid]) -> np.ndarray:
    """Give the polygon of each grid in the first coordinate system among them, or None if it has no place there."""
    crs = next((grid.crs for grid in grids if grid.crs), None)
    outlines = np.array([grid.outline_in(crs) if grid.georeferenced else None for grid in grids], object)
    outlines[~np.isfinite(shapely.area(outlines))] = None
    return outlines


def _overlaps(grids: Sequence[Grid], least: float) -> list[list[int]]:
    """Each pair of a grid and an earlier one that share more than this part of the smaller's ground."""
    outlines = outlines_of(grids)
    later, earlier = shapely.STRtree(outlines).query(outlines, "intersects")
    alike = np.array([bool(grid.crs) for grid in grids])
    pairs = np.column_stack([later, earlier])[(earlier < later) & (alike[later] == alike[earlier])]
    shares = shapely.area(shapely.intersection(*outlines[pairs.T])) / shapely.area(outlines)[pairs].min(axis=1)
    return sorted(pairs[shares > least].tolist())


def earlier_overlaps(grids: Sequence[Grid]) -> list[list[int]]:
    """Return, for each grid, the indices of the earlier ones that share ground with it. A border is not enough."""
    found: list[list[int]] = [[] for _ in grids]
    for one, other in _overlaps(grids, _TOUCH):
        found[one].append(other)
    return found


def repeated_coverage(
    files: Sequence[Location], grids: Sequence[Grid], bands: Sequence[str] | None = None
) -> list[tuple[Location, Location]]:
    """Find each file that shows another picture of nearly all of a file's ground, as two years' surveys do.

    The result has pairs of a later file and an earlier one.
    """
    found = []
    for pair in _overlaps(grids, _REPEAT):
        small, large = sorted(pair, key=lambda k: grids[k].outline_in(grids[pair[0]].crs).area)
        with (
            suppress(ImageError, UsageError),  # such a file fails when it is worked on
            Raster(files[small], bands, single_pass=True) as one,
            Raster(files[large], bands, single_pass=True) as other,
        ):
            if _differ(one, other):
                found.append((files[pair[0]], files[pair[1]]))
    return found


def split_into_surveys(files: Sequence[Location], repeats: Sequence[tuple[Location, Location]]) -> list[list[int]]:
    """Share the files' numbers out, so that no two that repeat each other stay together. The largest is first."""
    earlier = defaultdict(list)
    for one, other in repeats:
        earlier[one].append(other)
    survey_of: dict[Location, int] = {}
    surveys = defaultdict(list)
    for number, file in enumerate(files):
        taken = {survey_of.get(other) for other in earlier[file]}
        survey_of[file] = next(survey for survey in count() if survey not in taken)
        surveys[survey_of[file]].append(number)
    return sorted(surveys.values(), key=len, reverse=True)


def _differ(small: Raster, large: Raster) -> bool:
    """Not so for the last tile of a row, which may lie within its neighbour; or where their collars keep them apart."""
    size = np.minimum(small.grid.size, _COMPARED_SIDE)
    width, height = size.tolist()
    pairs = []
    shown = 0
    for shares in product((0.1, 0.5, 0.9), repeat=2):
        left, top = (np.subtract(small.grid.size, size) * shares).astype(int).tolist()
        ours, valid = small.stored(Window(left, top, width, height), (height, width))
        shown += int(valid.sum())
        to_large = small.grid.affine_to(large.grid, left, top, width, height)
        if there := WarpedWindow.of(to_large, width, height, large.grid):
            theirs, known = large.stored(there.window, there.shape)
            both = valid & (there.warped(known.view(np.uint8), outside=0) > 0)
            one, other = ours[small.natural.shown[0]], theirs[large.natural.shown[0]].astype(np.float32)
            pictures = np.stack([one, there.warped(other)], axis=-1).astype(np.float32)
            # Blurred, to see past the noise of compression.
            pairs.append(cv2.blur(np.where(both[..., None], pictures, 0), (5, 5))[both])
    values = np.concatenate([np.empty((0, 2)), *pairs])
    return len(values) > shown / 2 and bool(np.abs(np.diff(values)).mean() > 0.12 * values.std(axis=0).mean())


class CoveredGround:
    """The ground for which any of some files has data."""

    def __init__(self, files: Sequence[Location], bands: Sequence[str] | None) -> None:
        self.files = files
        self._raster = lru_cache(32)(lambda path: Raster(path, bands, single_pass=True))

    def on(self, grid: Grid, left: int, top: int, width: int, height: int) -> np.ndarray:
        """Return a (height, width) mask of the pixels in a window of another grid for which the files have data."""
        covered = np.zeros((height, width), bool)
        window = shapely.box(left, top, left + width, top + height)
        for raster in map(self._raster, self.files):
            shared = shapely.transform(raster.grid.outline_in(grid.crs), grid.to_pixels) & window
            if not shared.area:
                continue
            x, y = np.floor(shared.bounds[:2]).astype(int).tolist()
            cols, rows = (np.ceil(shared.bounds[2:]).astype(int) - (x, y)).tolist()
            if raster.all_data:
                shown = rasterize(np.array([shared]), [1], x, y, cols, rows)
            else:
                shown = resample(raster, grid.affine_to(raster.grid, x, y, cols, rows), cols, rows)[..., -1]
            covered[y - top : y - top + rows, x - left : x - left + cols] |= shown > 0
        return covered

    def at(self, points: np.ndarray, crs: str | None) -> np.ndarray:
        """Return, for each of (N, 2) points in a coordinate system, whether the files have data there."""
        covered = np.zeros(len(points), bool)
        for raster in map(self._raster, self.files):
            pixels = np.floor(raster.grid.to_pixels(reprojection(crs, raster.grid.crs)(points)))
            inside = np.flatnonzero(((pixels >= 0) & (pixels < (raster.grid.width, raster.grid.height))).all(axis=1))
            covered[inside] |= _has_data(raster, pixels[inside].astype(int))
        return covered


def _has_data(raster: Raster, pixels: np.ndarray) -> np.ndarray:
    """Return whether each of (N, 2) columns and rows holds data. Those that lie near each other are read at once."""
    found = np.ones(len(pixels), bool)
    if raster.all_data:
        return found
    squares = np.unique(pixels // _LOOKUP_SIDE, axis=0, return_inverse=True)[1].ravel()
    for square in np.unique(squares):
        near = pixels[squares == square]
        corner = near.min(axis=0)
        cols, rows = (near - corner).T
        valid = raster.read(int(corner[0]), int(corner[1]), int(cols.max()) + 1, int(rows.max()) + 1).valid
        found[squares == square] = valid[rows, cols]
    return found
