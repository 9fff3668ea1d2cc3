"""The maps of a report: the classes over the photos, and zones shaded by a figure. All lie north-up, to scale."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, local_metres, reprojection
from orthoscribe.geo.raster.mosaics.mosaic import adjoining_groups
from orthoscribe.jobs.assess.mask_set import MaskWindow
from orthoscribe.jobs.assess.zones import Zones
from orthoscribe.jobs.pages import data_url
from orthoscribe.jobs.report.inputs.imagery import Photos
from orthoscribe.legend import NODATA
from orthoscribe.windows import Box, warp

_SIDE = 1000  # of a map, in its own units
_PICTURE_DETAIL = 1.4  # pixels for each of those
_MOST_SHEETS = 12
_SCATTERED = 0.03  # of the box around them. Places that fill less get a sheet each
_MOST_PHOTO_PIXELS = 3e8  # to read for a backdrop
PLAIN_GROUND = (236, 233, 224)
GREENS = ("#f2f7d9", "#c8e3a4", "#8cc47f", "#479a5b", "#14613c")  # they differ in lightness, for any colour vision
_STEPS = (0.1, 0.2, 0.5, 1, 2, 3, 4, 5, 8, 10, 15, 20, 30)  # percentage points that a shade may stand for


class Outline(NamedTuple):
    """A zone on a map."""

    row: int
    path: str  # for SVG
    x: float  # of the middle of the room for its name
    y: float
    room: float  # that room's radius


class Sheet:
    """The frame of a map around some shapes. It is `_SIDE` units along its longer side."""

    def __init__(self, shapes: np.ndarray, ground: Grid, crs: str | None) -> None:
        """`shapes` are in the system `crs`, and `ground` is one of the report's grids."""
        self.unit = ground.unit
        self._crs = local_metres(crs, shapely.total_bounds(shapes).reshape(2, 2).mean(axis=0)) if crs else None
        left, bottom, right, top = shapely.total_bounds(shapely.transform(shapes, reprojection(crs, self._crs)))
        self._size = size = float(max(right - left, top - bottom) / _SIDE)  # of a unit, on the ground
        self.width, self.height = (max(round(side / size), _SIDE // 8) for side in (right - left, top - bottom))
        down, y = (-size, top) if ground.georeferenced else (size, bottom)
        self.grid = Grid(self.width, self.height, (size, 0, float(left), 0, down, float(y)), self._crs)

    def placed(self, shapes: np.ndarray, crs: str | None) -> np.ndarray:
        """Return shapes of any coordinate system in the sheet's units."""
        return np.asarray(shapely.transform(shapes, lambda xy: self.grid.to_pixels(reprojection(crs, self._crs)(xy))))

    def outlines(self, zones: Zones) -> list[Outline]:
        """Return the zones that reach the sheet. There are none if no file of zones was given."""
        shapes = shapely.make_valid(shapely.simplify(self.placed(zones.shapes, zones.crs), 0.3))
        frame, outlines = shapely.box(0, 0, self.width, self.height), []
        for row in np.flatnonzero(shapely.intersects(shapes, frame) & zones.given).tolist():
            parts = shapely.get_parts(shapes[row] & frame)
            if shown := shapely.multipolygons(parts[shapely.area(parts) > 0]):
                radius = shapely.maximum_inscribed_circle(shown, 1.0)
                x, y = radius.coords[0]
                outlines.append(Outline(row, svg_path(shapes[row]), x, y, radius.length))
        return outlines

    @property
    def scale_bar(self) -> tuple[float, str]:
        """The length of a scale bar in the sheet's units, and its label."""
        longest = self._size * (0.3 * _SIDE)
        power = 10 ** np.floor(np.log10(longest))
        length = float(max(factor * power for factor in (1, 2, 5) if factor * power <= longest * 1.001))
        label = f"{length / 1000:g} km" if self.unit == "m" and length >= 1000 else f"{length:g} {self.unit}"
        return length / self._size, label


def svg_path(shape: shapely.Geometry) -> str:
    """Return the rings of a shape's polygons as the data of an SVG path."""
    rings = shapely.get_rings(shapely.get_parts(shapely.get_parts(shape)))
    return "".join(
        "M" + " ".join(f"{value:.1f}" for value in shapely.get_coordinates(ring).ravel()) + "Z" for ring in rings
    )


class Overview:
    """Small pictures of a whole map, which are filled in block by block. Places that lie far apart get one each."""

    def __init__(self, grids: Sequence[Grid]) -> None:
        crs = grids[0].crs
        outlines = np.array([grid.outline_in(crs) for grid in grids])
        groups = [list(range(len(grids)))]
        if shapely.area(outlines).sum() < _SCATTERED * shapely.box(*shapely.total_bounds(outlines)).area:
            apart = adjoining_groups(grids)
            groups = apart if len(apart) <= _MOST_SHEETS else groups
        self.sheets = [Sheet(outlines[group], grids[0], crs) for group in groups]
        self._sheet_of = {file: number for number, group in enumerate(groups) for file in group}
        fineness = np.sqrt(len(groups)) / _PICTURE_DETAIL
        self._grids = [sheet.grid.scaled(fineness, fineness) for sheet in self.sheets]
        self._values = [np.full(grid.size[::-1], NODATA, np.uint8) for grid in self._grids]

    def add(self, block: MaskWindow, values: np.ndarray) -> None:
        """Draw a block's (rows, cols) uint8 values, apart from NODATA."""
        number = self._sheet_of[block.file]
        grid, own = self._grids[number], block.grid.window(*block.box.window)
        left, top, right, bottom = shapely.transform(own.outline_in(grid.crs), grid.to_pixels).bounds
        whole = Box(0, 0, *grid.size)
        box = Box(int(left), int(top), int(right) + 1, int(bottom) + 1) & whole
        if box.area:
            drawn = warp(values, grid.affine_to(own, *box.window), box.shape[::-1], cv2.INTER_NEAREST, outside=NODATA)
            np.copyto(self._values[number][box.within(whole)], drawn, where=drawn != NODATA)

    def pictures(self, colours: Mapping[int, tuple[str, float]], photos: Photos | None) -> list[tuple[Sheet, str]]:
        """Return each sheet with its picture as a data URL. `colours` has the colour and the opacity of some values."""
        if photos and sum(grid.width * grid.height for grid in photos.grids) > _MOST_PHOTO_PIXELS:
            photos = None
        pictures = []
        for sheet, grid, values in zip(self.sheets, self._grids, self._values, strict=True):
            picture = np.full((*values.shape, 3), PLAIN_GROUND, np.float32)
            if photos:  # in pale grey, so that the colours are the legend's alone
                rgba = photos.read(grid, Box(0, 0, *grid.size))
                pale = 70 + 0.75 * cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY)[..., None].astype(np.float32)
                np.copyto(picture, pale, where=rgba[..., 3:] > 0)
            for value, (colour, opacity) in colours.items():
                chosen = values == value
                picture[chosen] += (opacity if photos else 1) * (list(bytes.fromhex(colour[1:])) - picture[chosen])
            picture[values == NODATA] = 255
            pictures.append((sheet, data_url(picture.clip(0, 255))))
        return pictures


class Shading(NamedTuple):
    """How the zones are shaded by one figure."""

    title: str
    fills: list[str | None]  # for each zone; None for one that is not imaged
    texts: list[str]
    key: list[tuple[str, str]]  # each shade with what it stands for

    @classmethod
    def of(cls, title: str, shares: Sequence[float | None], texts: list[str], shades: Sequence[str]) -> "Shading":
        """Shade the zones by shares from 0 to 1, from the first of the `shades` at 0 to the last."""
        step = _step(shares, len(shades))
        fills = [None if share is None else shades[min(int(100 * share / step), len(shades) - 1)] for share in shares]
        return cls(
            title, fills, texts, [(shade, f"{k * step:g} to {(k + 1) * step:g}%") for k, shade in enumerate(shades)]
        )

    @classmethod
    def around_zero(
        cls, title: str, shares: Sequence[float | None], texts: list[str], shades: Sequence[str]
    ) -> "Shading":
        """Shade the zones by shares from -1 to 1, so that the middle one of an odd number of `shades` stands for 0."""
        step, middle = _step(shares, len(shades) / 2), len(shades) // 2
        places = [None if share is None else np.clip(round(100 * share / step), -middle, middle) for share in shares]
        ends = [f"{(k - middle - 0.5) * step:+g}".replace("-", "\N{MINUS SIGN}") for k in range(len(shades) + 1)]
        key = [(shade, f"{ends[k]} to {ends[k + 1]}%") for k, shade in enumerate(shades)]
        return cls(title, [None if place is None else shades[middle + place] for place in places], texts, key)


def _step(shares: Sequence[float | None], count: float) -> float:
    top = max(abs(share or 0) for share in shares)
    return next((step for step in _STEPS if step * count >= 100 * top), _STEPS[-1])


def shades_of(colour: str) -> list[str]:
    """Return five shades that lead from near white, through a colour, to a dark one."""
    rgb = np.array(list(bytes.fromhex(colour[1:])))
    shades = [255 + (rgb - 255) * strength for strength in (0.12, 0.4, 0.7, 1)] + [0.6 * rgb]
    return ["#" + bytes(np.rint(shade).astype(np.uint8)).hex() for shade in shades]
