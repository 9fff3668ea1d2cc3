"""From the address of a service, which has no edge and no resolution, to an image that has both."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import shapely

from orthoscribe.errors import DamagedImageError, ImageError, MissingAreaError, UsageError
from orthoscribe.geo.area import Area
from orthoscribe.geo.frame import FINEST_PIXEL
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.services import wms, wmts, xyz
from orthoscribe.geo.raster.services.cache import trim_cache
from orthoscribe.geo.raster.services.levels import Level, ground_size

USUAL_RESOLUTION = 0.2  # metres, as most national orthophotos have
_DEGREES = "EPSG:4326"
_SOUGHT = 6  # levels, from the wanted one upward, in which imagery is looked for
_LONGEST_SIDE = 1_000_000  # pixels
SETTINGS = {
    "resolution": f"resolution=METRES, from {FINEST_PIXEL} to 1000",
    "max_zoom": "max_zoom=LEVEL, from 0 to 30",
    "bbox": "bbox=WEST,SOUTH,EAST,NORTH, in degrees",
}


class Service(Url):
    """A service's imagery on one `grid`, which lies on the pixels of the first of its `levels`. The rest are overviews.

    It can be sent to workers. If it was bounded by its bbox alone, its address leads to the same grid again.
    """

    def __init__(self, url: Url, grid: Grid, levels: Sequence[Level]) -> None:
        super().__init__(url.address)
        self.grid, self.levels = grid, tuple(levels)

    @property
    def note(self) -> str:
        """A sentence for the user on the resolution and the coordinate system that were chosen."""
        return (
            f"{self} was read at {np.mean(self.grid.pixel_size()):.2g} m a pixel, in {self.grid.crs_name}. "
            "For another resolution, end the address in #resolution=METRES."
        )


def is_service(location: Location) -> bool:
    """Return whether this is the address of a WMS, a WMTS or XYZ tiles."""
    return isinstance(location, Url) and location.service is not None


def bounded(
    location: Location, area: Area | None = None, metres: float | None = None, *, overviews: bool = True
) -> Location:
    """Return a `Service` for the address of one, and any other location as it is.

    Its grid just covers the `area`, within the bbox of the address. With neither, that is a `MissingAreaError`.
    `metres` is the size of a pixel that suits the work, unless the address has its own. Coarse levels often show other
    imagery, so work that reads all the ground anyway does without `overviews`.
    """
    if not isinstance(location, Url) or not location.service or isinstance(location, Service):
        return location
    url = location
    area = _ground(url, area)
    metres = _number(url, "resolution", FINEST_PIXEL, 1000) or metres or USUAL_RESOLUTION
    _number(url, "max_zoom", 0, 30)
    places = _places(area.on_map(_DEGREES))
    trim_cache()
    if url.service == "WMS":
        levels = wms.levels(url, area, places[0], metres)
    else:
        levels = wmts.levels(url, places[0]) if url.service == "WMTS" else xyz.levels(url, places, metres)
    if levels:
        crs = levels[0].grid.crs
        points = reprojection(_DEGREES, crs)(places)
        misfits = [abs(math.log(ground_size(level.grid, points[0]) / metres)) for level in levels]
        levels = levels[int(np.argmin(misfits)) :]
        _grid_over(url, area, levels[0])  # which refuses an area that is too large, before any tile is fetched
        if found := _finest_with_imagery(url, levels[:_SOUGHT], area.on_map(crs), points):
            number, point = found
            grid = _grid_over(url, area, levels[number])
            coarser = _overviews(url, levels[number + 1 :], grid, point) if overviews else []
            return Service(url.with_settings({"resolution": repr(metres)}), grid, [levels[number], *coarser])
    raise ImageError(
        f"{url} has no imagery of that area at about {metres:.2g} m a pixel. Check the layer and the area, or end "
        "the address in #resolution=METRES."
    )


def bounded_like(location: Location, grids: Sequence[Grid]) -> Location:
    """Return what `bounded` does for the ground and the resolution of some grids. With none, it needs a bbox."""
    if not (grids and isinstance(location, Url) and location.service) or isinstance(location, Service):
        return bounded(location)
    crs = grids[0].crs
    ground = shapely.box(*shapely.total_bounds([grid.outline_in(crs) for grid in grids]))
    return bounded(within_box_of(location, Area(ground, crs)), None, grids[0].pixel_size()[0])


def within_box_of(url: Url, area: Area) -> Url:
    """Return the address with the area's bounding box as its bbox."""
    bounds = _ground(url, area).on_map(_DEGREES).bounds
    return url.with_settings({"bbox": ",".join(f"{degrees:.7f}" for degrees in bounds)})


def box_of(url: Url) -> Area | None:
    """Return the ground that the address's bbox names, or None if it has none."""
    if "bbox" not in url.settings:
        return None
    with suppress(ValueError):
        west, south, east, north = map(float, url.settings["bbox"].split(","))
        if -180 <= west < east <= 180 and -90 <= south < north <= 90:
            box = shapely.box(west, south, east, north)
            return Area(box.segmentize(box.length / 64), _DEGREES)
    raise UsageError(f"After the # of an address, write {SETTINGS['bbox']}.")


def _number(url: Url, name: str, least: float, most: float) -> float | None:
    if name not in url.settings:
        return None
    with suppress(ValueError):
        if least <= (value := float(url.settings[name])) <= most:
            return value
    raise UsageError(f"After the # of an address, write {SETTINGS[name]}.")


def _ground(url: Url, area: Area | None) -> Area:
    if url.settings.keys() - SETTINGS.keys():
        raise UsageError(f"The # of an address can be followed only by {'; '.join(SETTINGS.values())}.")
    box = box_of(url)
    if area is None:
        if box is None:
            raise MissingAreaError(
                f"{url} is a service, which has no edge. Give the polygons of the ground to work on (--area), or end "
                "the address in #bbox=WEST,SOUTH,EAST,NORTH."
            )
        return box
    if area.crs is None or area.on_map(_DEGREES).is_empty:
        raise UsageError(f"The area needs a right coordinate system, to be found in {url}. Give its file one.")
    if box:
        area = Area(area.shape & box.on_map(area.crs), area.crs)
        if not area.shape.area:
            raise UsageError(f"The area lies outside the bbox of {url}.")
    return area


def _places(shape: shapely.Geometry) -> np.ndarray:
    """Return (N, 2) points within polygons: one for the whole, and one for each quarter that they reach into."""
    west, south, east, north = shape.bounds
    x, y = (west + east) / 2, (south + north) / 2
    quarters = [shape & shapely.box(x, y, *corner) for corner in product((west, east), (south, north))]
    return np.asarray(shapely.get_coordinates(shapely.point_on_surface([shape, *quarters])))


def _grid_over(url: Url, area: Area, level: Level) -> Grid:
    corners = level.grid.to_pixels(np.reshape(area.on_map(level.grid.crs).bounds, (2, 2))).round(2)
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    if not (high - low <= _LONGEST_SIDE).all():
        raise UsageError(
            f"That area of {url} would be over {_LONGEST_SIDE:,} pixels a side. Give a smaller one, or a coarser "
            "#resolution=METRES."
        )
    return level.grid.window(*map(int, low), *map(int, np.maximum(high - low, 1)))


def _tiles_at(url: Url, level: Level, points: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    numbers = (level.grid.to_pixels(points) // level.tile_size).astype(int).tolist()
    return {(col, row): level.read_tile(url, col, row) for col, row in dict.fromkeys(map(tuple, numbers))}


def _imagery_in(tile: np.ndarray) -> np.ndarray:
    """Return the (N, 2) columns and rows of some pixels that are neither clear nor of the tile's commonest colour."""
    pixels = np.ascontiguousarray(tile[:, ::4, ::4].transpose(1, 2, 0)).view(np.uint32)[..., 0]
    colours, counts = np.unique(pixels, return_counts=True)
    return 4 * np.argwhere((tile[3, ::4, ::4] > 0) & (pixels != colours[counts.argmax()]))[:, ::-1]


def _finest_with_imagery(
    url: Url, levels: Sequence[Level], ground: shapely.Geometry, points: np.ndarray
) -> tuple[int, np.ndarray] | None:
    """Return the number of the first level that shows some of the ground, and a point at which it does.

    Beyond its last level, a service may send clear tiles, or the same notice for each.
    """
    notices = set()

    def seen(level: Level, points: np.ndarray) -> np.ndarray | None:
        tiles = _tiles_at(url, level, points)
        if len(tiles) > 1 and len(contents := {tile.tobytes() for tile in tiles.values()}) == 1:
            notices.update(contents)
        for place, tile in tiles.items():
            shown = level.grid.to_map(np.multiply(place, level.tile_size) + _imagery_in(tile) + 0.5)
            shown = shown[shapely.intersects_xy(ground.buffer(4 * level.grid.transform[0], 1), shown)]
            if len(shown) and tile.tobytes() not in notices:
                return np.asarray(shown[np.linalg.norm(shown - shown.mean(axis=0), axis=1).argmin()])
        return None

    for number, level in enumerate(levels):
        if (point := seen(level, points)) is not None:
            # The first points may all have missed the imagery.
            return next((k for k in range(number) if seen(levels[k], point[None]) is not None), number), point
    return None


def _overviews(url: Url, levels: Sequence[Level], grid: Grid, point: np.ndarray) -> list[Level]:
    """Return the levels up to one that shows the grid in a tile, as far as the service has imagery at the point."""
    found: list[Level] = []
    side = max(grid.size) * grid.transform[0]
    with suppress(DamagedImageError):
        for level in levels:
            if side < level.tile_size[0] * level.grid.transform[0] / 4:
                break
            if not len(_imagery_in(*_tiles_at(url, level, point[None]).values())):
                break
            found.append(level)
    return found
