"""A canopy height model, on any grid and in any coordinate system, read on an image's grid."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import pyproj
import shapely
from rasterio.windows import Window

from orthoscribe.errors import ImageError
from orthoscribe.geo.footprints import require_georeferencing, touching
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.bands import tone_range
from orthoscribe.geo.raster.mosaics.mosaic import grid_of, height_files
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.warping import WarpedWindow
from orthoscribe.geo.rasterizing import rasterize

# By the first two letters of a unit's name.
_METRES_PER_UNIT = {
    **dict.fromkeys(("m", "me"), 1.0),
    **dict.fromkeys(("dm", "de"), 0.1),
    **dict.fromkeys(("cm", "ce"), 0.01),
    **dict.fromkeys(("mm", "mi"), 0.001),
    **dict.fromkeys(("ft", "fo", "fe", "us"), 0.3048),
}
_TALLEST = 130.0  # metres; no tree is taller
_HIGHEST_FLOOR = 15.0  # metres; if even the lowest values are higher, they include the terrain
_LOWEST_PLANT = 0.5  # metres
_DEEPEST = -20.0  # metres; anything lower is nodata
_UNKNOWN, _MEASURED, _GROUND = range(3)
_SAMPLED_FILES = 12
_BLOCK_SIDE = 2048  # pixels that are read at once
_PIT = np.ones((3, 3), np.uint8)  # a gap this small is a lost return, and is filled from around it


class Heights:
    """A canopy height model from a file, a folder of tiles, or a raster that is open already.

    Values that cannot be metres above the ground, such as a surface model's, raise an `ImageError`.
    """

    def __init__(self, source: Location | Raster) -> None:
        self._source = source
        self.files: Sequence[Location]
        if isinstance(source, Raster):
            self.path = source.path
            self.files, self.grids = [source.path], [source.grid]
        else:
            self.path = source
            self.files = height_files(source)
            self.grids = [grid_of(path) for path in self.files]
        self.raster = lru_cache(16)(self._open)
        stride = math.ceil(len(self.files) / _SAMPLED_FILES)
        sampled = [self.raster(index) for index in range(0, len(self.files), stride)]
        values = np.concatenate([_plausible(in_metres(each, each.sample[0])) for each in sampled])
        # One that has values only where something stands uses nodata for the ground. One that was flown in part has
        # gaps too, but with a plain outline.
        bare = np.count_nonzero(values < _LOWEST_PLANT) / max(values.size, 1)
        self.gaps_are_ground = bare < 0.05 and any(map(_has_ragged_gaps, sampled))
        low, high = tone_range(values)
        if values.size and (high > _TALLEST or low > _HIGHEST_FLOOR):
            raise ImageError(
                f"{self.path} holds values from {low:.4g} to {high:.4g}, which are not metres above the ground. If it "
                "is a surface model, subtract the terrain. If its unit is another, state it: gdal_edit -units cm"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Heights, (self._source,)

    def _open(self, index: int) -> Raster:
        return self._source if isinstance(self._source, Raster) else Raster(self.files[index], collars=False)

    def check(self, images: Sequence[Grid]) -> None:
        """Raise an `ImageError` unless the heights can be laid on these images, and cover a part of at least one."""
        unplaced = ImageError(f"{self.path} can serve several images only if it and they are georeferenced.")
        require_georeferencing(images, unplaced, source=self.grids)
        if not any(self.over(grid).placed for grid in images):
            own = shapely.total_bounds([grid.outline_in(images[0].crs) for grid in self.grids])
            raise ImageError(
                f"{self.path} misses the image: it covers {tuple(own.tolist())}, and the image {images[0].bounds}. "
                "Check that it is the right file, and its coordinate system."
            )

    def over(self, image: Grid) -> "HeightMap":
        """Return the heights over one image. Unless both are georeferenced, they must have the same size."""
        if image.georeferenced and all(grid.georeferenced for grid in self.grids):
            return HeightMap(self, {k: self.grids[k] for k in touching(self.grids, image, by_area=True)})
        if [(grid.width, grid.height) for grid in self.grids] != [(image.width, image.height)]:
            raise ImageError(
                f"{self.path} is {self.grids[0].width} x {self.grids[0].height} pixels, but the image is {image.width} "
                f"x {image.height}. They cannot be aligned unless both are georeferenced."
            )
        return HeightMap(self, {0: image})


def _plausible(metres: np.ndarray) -> np.ndarray:
    """Without nodata that the file does not declare: what is far below the ground, or one value far above the trees."""
    return np.asarray(metres[(metres > _DEEPEST) & ((metres <= _TALLEST) | (metres < metres.max(initial=0)))])


def _has_ragged_gaps(raster: Raster) -> bool:
    width, height = np.minimum(raster.grid.size, 1024).tolist()
    with raster:
        valid = raster.read((raster.grid.width - width) // 2, (raster.grid.height - height) // 2, width, height).valid
    known = cv2.morphologyEx(valid.view(np.uint8), cv2.MORPH_CLOSE, _PIT)
    return bool(sum(np.count_nonzero(np.diff(known, axis=axis)) for axis in (0, 1)) > 3 * (width + height))


def in_metres(raster: Raster, stored: np.ndarray) -> np.ndarray:
    """Turn a raster's stored values into float32 metres, by its scale, offset and unit.

    A picture, or a file whose unit is unclear, raises an `ImageError`.
    """
    with raster, raster.dataset() as dataset:  # and so no file is left open
        scale, offset = dataset.scales[0], dataset.offsets[0]
        unit = (dataset.units[0] or "").lower()
    if len([role for role in raster.roles if role != "alpha"]) > 1 or "palette" in raster.roles:
        raise ImageError(f"{raster.path} is a picture, with {', '.join(raster.roles)}. Heights must be one plain band.")
    in_feet = raster.grid.crs and "foot" in pyproj.CRS(raster.grid.crs).axis_info[-1].unit_name
    if unit[:2] not in _METRES_PER_UNIT and (unit or in_feet):
        cause = f"are in '{unit}'" if unit else "may be in feet, as its coordinates are"
        raise ImageError(f"The heights of {raster.path} {cause}. State their unit: gdal_edit -units ft, or -units m")
    return np.asarray(
        np.clip((stored * float(scale) + offset) * _METRES_PER_UNIT.get(unit[:2], 1.0), -1e9, 1e9), np.float32
    )


class HeightMap:
    """The heights over one image. `placed` has the grid of each of their files that touches it."""

    def __init__(self, heights: Heights, placed: dict[int, Grid]) -> None:
        self._heights = heights
        self.placed = placed
        self.gaps_are_ground = heights.gaps_are_ground

    def read(self, grid: Grid, left: int, top: int, width: int, height: int, *, smooth: bool = True) -> np.ndarray:
        """Return (height, width) metres for a window of the image's grid, or of that scaled. NaN is unknown.

        Heights are interpolated linearly if `smooth`, and otherwise are the nearest pixel's.
        """
        found = np.full((height, width), np.nan, np.float32)
        ground = np.zeros((height, width), bool)
        for number, own in self.placed.items():
            matrix = grid.affine_to(own, left, top, width, height)
            if warping := WarpedWindow.of(matrix, width, height, own, margin=3):
                stored, kinds = self._stored(self._heights.raster(number), warping.window, warping.shape)
                values = warping.warped(stored, cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)
                kinds = warping.warped(kinds, outside=_UNKNOWN)
                np.copyto(found, values, where=np.isnan(found) & (kinds == _MEASURED))
                ground |= kinds == _GROUND
        found[ground & np.isnan(found)] = 0  # only now, since it may be the collar of a tile that overlaps another
        return found

    def tallest(self, polygons: np.ndarray, grid: Grid) -> np.ndarray:
        """Return the greatest height in each polygon on the grid's map, to a tenth of a metre. NaN is unknown."""
        shapes = shapely.transform(polygons, grid.to_pixels)
        found = np.full(len(polygons), np.nan)
        bounds = shapely.bounds(shapes).reshape(-1, 4)
        steps = 2 ** np.ceil(np.log2(np.maximum((bounds[:, 2:] - bounds[:, :2]).max(axis=1) / _BLOCK_SIDE, 1)))
        _, squares = np.unique(np.column_stack([steps, bounds[:, :2] // _BLOCK_SIDE]), axis=0, return_inverse=True)
        for square in np.unique(squares):
            near = np.flatnonzero(squares == square)
            step = int(steps[near[0]])
            parts = shapely.transform(shapes[near], lambda points, step=step: points / step)
            left, top, right, bottom = np.floor(shapely.total_bounds(parts)).astype(int).tolist()
            window = left, top, right - left + 1, bottom - top + 1
            values = self.read(grid.window(0, 0, grid.width, grid.height, step), *window, smooth=False)
            x, y = (shapely.get_coordinates(shapely.point_on_surface(parts)) - (left, top)).astype(int).T
            found[near] = values[y, x]  # for one that holds the middle of no pixel
            owners = rasterize(parts, near.tolist(), *window, fill=-1)
            np.fmax.at(found, owners[owners >= 0], values[owners >= 0].astype(float))
        return found.round(1)

    def _stored(self, raster: Raster, window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Return metres, which carry on a little into the gaps; and which pixels are unknown, measured or ground."""
        stored = raster.fetch(lambda dataset: dataset.read(1, window=window, out_shape=shape, masked=True))
        with raster.dataset() as dataset:
            is_ground = self._heights.gaps_are_ground or dataset.nodata == 0
        metres = in_metres(raster, stored.astype(np.float64).filled(np.nan))
        covered = raster.covered(window, shape)
        gaps = ~((metres > _DEEPEST) & (metres <= _TALLEST))  # also nodata that the file does not declare
        metres = np.where(gaps, 0, np.maximum(metres, 0))
        if is_ground:
            kinds = np.where(gaps, _GROUND, _MEASURED)
        else:
            metres = np.where(gaps, cv2.dilate(metres, _PIT), metres)
            kinds = cv2.morphologyEx((~gaps).view(np.uint8), cv2.MORPH_CLOSE, _PIT)
        return metres, np.where(covered, kinds, _UNKNOWN).astype(np.uint8)
