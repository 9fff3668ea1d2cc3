"""Pictures of a change, before and after."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, local_metres, reprojection
from orthoscribe.jobs.change.options import pixel_metres
from orthoscribe.jobs.pages import data_url
from orthoscribe.jobs.report.inputs.cover_map import CoverMap
from orthoscribe.jobs.report.maps import PLAIN_GROUND, Sheet, svg_path
from orthoscribe.jobs.report.zone_page import class_colours
from orthoscribe.legend import NODATA
from orthoscribe.windows import Box, relative_to, warp

_PIXELS = 320  # a side
_ROOM = 1.8  # times the size of the change
_LEAST_SIDE = 25.0, 60  # metres, and pixels of the map


class CloseUp(NamedTuple):
    """One change in both years."""

    sheet: Sheet
    pictures: list[str]  # as data URLs
    outline: str  # an SVG path


def close_up(shape: shapely.Geometry, grid: Grid, maps: tuple[CoverMap, CoverMap]) -> CloseUp:
    """Return the pictures around a polygon on the grid's map: each year's photo, or where it has none, its map."""
    crs = local_metres(grid.crs, shapely.get_coordinates(shape)[0]) if grid.crs else None
    low, high = np.reshape(shapely.transform(shape, reprojection(grid.crs, crs)).bounds, (2, 2))
    pixel = max(grid.pixel_size())
    side = max(_ROOM * (high - low).max(), _LEAST_SIDE[0] * pixel / max(pixel_metres(grid)), _LEAST_SIDE[1] * pixel)
    sheet = Sheet(shapely.box(*np.concatenate([low + high - side, low + high + side])[:, None] / 2), grid, crs)
    fine = sheet.grid.scaled(sheet.width / _PIXELS, sheet.width / _PIXELS)
    outline = svg_path(sheet.placed(np.array([shape]), grid.crs)[0].simplify(4))
    return CloseUp(sheet, [data_url(_picture(mapped, fine, grid)) for mapped in maps], outline)


def _picture(mapped: CoverMap, grid: Grid, ground: Grid) -> np.ndarray:
    box = Box(0, 0, *grid.size)
    if mapped.photos and (rgba := mapped.photos.read(grid, box))[..., 3].any():
        return np.where(rgba[..., 3:] > 0, rgba[..., :3], 255)
    colours = np.full((NODATA + 1, 3), 255, np.uint8)
    own = [PLAIN_GROUND, *(tuple(bytes.fromhex(colour[1:])) for colour in class_colours(mapped.legend))]
    colours[: len(own)] = own
    if ground.georeferenced:
        return np.asarray(colours[mapped.read(grid, box)])
    # A mask with no place on a map can only be read on its own pixels.
    part = Box(*map(int, grid.bounds)).grown(1)
    to_part = relative_to(grid.affine_to(ground, *box.window), part[:2])
    return np.asarray(colours[warp(mapped.read(ground, part), to_part, grid.size, cv2.INTER_NEAREST)])
