"""Where an image's pixels lie on the map and on the ground."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np
import pyproj
import shapely
from affine import Affine
from numpy.typing import ArrayLike
from rasterio.io import DatasetReader

from orthoscribe.errors import ImageError, UsageError
from orthoscribe.geo.control_points import Polynomial

Unit = Literal["m", "px", "map units"]
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
_LEAST_TILT = 0.09  # the sine of five degrees. Undoing less would blur more than it would mend


def transform_points(transform: Affine, points: np.ndarray) -> np.ndarray:
    """Apply an affine transform to (..., 2) points."""
    # No matrix product: its rounding depends on a point's place in the array, which would part shared vertices.
    a, b, c, d, e, f = tuple(transform)[:6]
    x, y = points[..., 0], points[..., 1]
    return np.stack([a * x + b * y + c, d * x + e * y + f], axis=-1)


@lru_cache(64)
def same_crs(first: str | None, second: str | None) -> bool:
    """Return whether x and y mean the same in two coordinate systems. An unknown one is only the same as another.

    What they say of heights, or of the way to WGS 84, does not count.
    """
    if first is None or second is None or first == second:
        return first == second
    return _horizontal(first).equals(_horizontal(second), ignore_axis_order=True)


def _horizontal(system: str) -> pyproj.CRS:
    crs = pyproj.CRS(system).to_2d()
    return crs.source_crs if crs.is_bound and crs.source_crs else crs


@lru_cache(16)
def reprojection(source: str | None, target: str | None) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that takes (N, 2) points from one coordinate system to another, with x or longitude first.

    Where either system is unknown, they are taken to be the same. A point that has no place in the target is not
    finite.
    """
    if source is None or target is None or same_crs(source, target):
        return lambda points: points
    try:
        transformer = pyproj.Transformer.from_crs(
            pyproj.CRS(source).to_2d(), pyproj.CRS(target).to_2d(), always_xy=True
        )
    except pyproj.exceptions.ProjError as error:
        raise UsageError(f"There is no way from {pyproj.CRS(source).name} to {pyproj.CRS(target).name}.") from error
    return lambda points: np.column_stack(transformer.transform(*points.T))


@dataclass(frozen=True)
class Grid:
    """An image's size and georeferencing.

    Points are arrays of shape (..., 2). Pixel coordinates are x right and y down, with (0, 0) at the top-left corner
    of the first pixel. Without georeferencing, map coordinates are pixel coordinates.
    """

    width: int
    height: int
    transform: tuple[float, ...] = _IDENTITY  # rasterio's order; with control points, it leads to their pixels
    crs: str | None = None  # anything that pyproj reads
    control_points: tuple[tuple[float, ...], ...] = ()  # column, row, x, y

    @classmethod
    def of(cls, dataset: DatasetReader) -> Self:
        """Return a dataset's grid, from its transform or else from three or more control points."""
        if not dataset.transform.is_identity and not dataset.transform.is_degenerate:
            crs = dataset.crs.to_wkt() if dataset.crs else None
            return cls(dataset.width, dataset.height, tuple(dataset.transform)[:6], crs)
        points, crs = dataset.gcps
        if len(points) >= 3:
            fixed = tuple((point.col, point.row, point.x, point.y) for point in points)
            offsets = np.subtract(fixed, fixed[0])
            if not np.isfinite(offsets).all() or min(map(np.linalg.matrix_rank, np.hsplit(offsets, 2))) < 2:
                raise ImageError(f"The control points of {dataset.name} lie on one line. Add one away from it.")
            return cls(dataset.width, dataset.height, _IDENTITY, crs.to_wkt() if crs else None, fixed)
        return cls(dataset.width, dataset.height)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """Undo `dataclasses.asdict`, also after a trip through JSON."""
        points = tuple(map(tuple, saved["control_points"]))
        return cls(saved["width"], saved["height"], tuple(saved["transform"]), saved["crs"], points)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels."""
        return self.width, self.height

    @property
    def georeferenced(self) -> bool:
        """Whether it has map coordinates. It may still name no coordinate system."""
        return bool(self.crs or self.control_points) or self.transform != _IDENTITY

    @property
    def crs_name(self) -> str | None:
        """The coordinate system's name for messages, with its code if it has one. It is None if there is none."""
        if self.crs is None:
            return None
        crs = pyproj.CRS(self.crs)
        authority = crs.to_authority(min_confidence=90)
        name = crs.name if crs.name not in ("unknown", "unnamed") else "the image's own system"
        return f"{name} ({':'.join(authority)})" if authority else name

    @property
    def wkt(self) -> str | None:
        """The coordinate system as well-known text, or None if there is none."""
        return self.crs and pyproj.CRS(self.crs).to_wkt()

    def place_name(self, point: ArrayLike) -> str:
        """Return a point of the map as text: its latitude and longitude, or its x and y if it is not on the Earth."""
        x, y = np.asarray(point, float)
        if self._ellipsoid is None:
            return f"x {x:.8g}, y {y:.8g}"
        _, to_angles, degrees = self._ellipsoid
        east, north = np.multiply(to_angles.transform(x, y), degrees)
        return f"{abs(north):.5f}° {'N' if north >= 0 else 'S'}, {abs(east):.5f}° {'E' if east >= 0 else 'W'}"

    def shares_crs(self, other: "Grid") -> bool:
        """Return whether both have the same coordinate system, or both have none."""
        return same_crs(self.crs, other.crs)

    def window(self, left: int, top: int, width: int, height: int, step: int = 1) -> Self:
        """Return the grid of a window, given in pixels that are `step` times as large as these. It may overhang."""
        a, b, _, d, e, _ = self.transform
        c, f = transform_points(Affine(*self.transform), np.array([left * step, top * step], float)).tolist()
        return replace(self, width=width, height=height, transform=(a * step, b * step, c, d * step, e * step, f))

    def scaled(self, across: float, down: float) -> Self:
        """Return the grid that covers this one with pixels so many times as wide and as high."""
        a, b, c, d, e, f = self.transform
        width, height = (max(int(np.ceil(side - 0.01)), 1) for side in (self.width / across, self.height / down))
        return replace(self, width=width, height=height, transform=(a * across, b * down, c, d * across, e * down, f))

    def north_up(self, *, any_angle: bool = False) -> tuple[Self, np.ndarray]:
        """Return a grid over the same ground whose rows run from west to east, the northmost first.

        It has the same pixels, mirrored or turned by quarters. With `any_angle`, a tilt of over a few degrees is undone
        too. The second result is the (2, 3) matrix from its pixels to these. Without georeferencing, nothing is turned.
        """
        if not self.georeferenced:
            return self, np.eye(2, 3)
        middle, *beside = self.to_map(np.divide(self.size, 2) + np.array([[0, 0], [1, 0], [0, 1]]))
        to_map = np.transpose(beside - middle)
        turn = np.linalg.inv(to_map) * np.linalg.norm(to_map, axis=1) * (1, -1)
        axes = np.eye(2) if abs(turn[0, 0] * turn[1, 1]) >= abs(turn[0, 1] * turn[1, 0]) else 1 - np.eye(2)
        quarters = np.sign(turn) * axes
        if not any_angle or np.abs(turn - quarters).max() < _LEAST_TILT:
            turn = quarters
        if (turn == np.eye(2)).all():
            return self, np.eye(2, 3)
        corners = np.linalg.solve(turn, [[0, self.width, self.width, 0], [0, 0, self.height, self.height]])
        width, height = np.ceil(np.ptp(corners, axis=1)).astype(int).tolist()
        matrix = np.column_stack([turn, turn @ corners.min(axis=1)])
        transform = Affine(*self.transform) @ Affine(*matrix.ravel().tolist())
        return replace(self, width=width, height=height, transform=tuple(transform)[:6]), matrix

    def affine_to(self, other: "Grid", left: int, top: int, width: int, height: int) -> np.ndarray:
        """Return the (2, 3) matrix from the pixels of a window to the other grid's, in whatever system that is.

        It is fitted to the window's corners, so between two systems it is close only for a small window.
        """
        corners = np.array([[0, 0], [width, 0], [0, height], [width, height]], float)
        reached = other.to_pixels(reprojection(self.crs, other.crs)(self.to_map(corners + np.array([left, top]))))
        return np.asarray((np.linalg.pinv(np.column_stack([corners, np.ones(4)])) @ reached).T)

    def to_map(self, pixels: ArrayLike) -> np.ndarray:
        """Turn (..., 2) pixel coordinates into map coordinates."""
        points = transform_points(Affine(*self.transform), np.asarray(pixels, float))
        return self._polynomial(points) if self.control_points else points

    def to_pixels(self, points: ArrayLike) -> np.ndarray:
        """Turn (..., 2) map coordinates into pixel coordinates.

        With control points, a point that lies over four widths or heights outside the image is held at that distance.
        """
        points = np.asarray(points, float)
        if not self.control_points:
            return transform_points(~Affine(*self.transform), points)
        # A second fit for the way back would not return to the same pixel. Invert the way there instead.
        centre = np.array([self.width, self.height]) / 2
        (x, y), across, down = self.to_map(centre + np.array([[0, 0], [1, 0], [0, 1]]))
        back = ~Affine(across[0] - x, down[0] - x, 0, across[1] - y, down[1] - y, 0)
        pixels = np.broadcast_to(centre, points.shape)
        for _ in range(16):
            pixels = np.clip(pixels + transform_points(back, points - self.to_map(pixels)), -8 * centre, 10 * centre)
        return pixels

    @property
    def outline(self) -> np.ndarray:
        """The (4, 2) corners on the map, from the top left by way of the top right."""
        return self.to_map([[0, 0], [self.width, 0], [self.width, self.height], [0, self.height]])

    def outline_in(self, crs: str | None) -> shapely.Polygon:
        """Return the polygon of the four corners in another coordinate system, or in its own for None."""
        return shapely.Polygon(reprojection(self.crs, crs)(self.outline))

    @property
    def bounds(self) -> tuple[float, ...]:
        """The least x and y on the map, then the greatest."""
        return (*self.outline.min(axis=0).tolist(), *self.outline.max(axis=0).tolist())

    @property
    def unit(self) -> Unit:
        """What lengths are measured in: metres wherever the coordinate system is known."""
        if self.crs:
            return "m"
        return "map units" if self.georeferenced else "px"

    def length(self, points: ArrayLike) -> float:
        """Return the length of a line of (N, 2) map points in `unit`, or 0 if it has fewer than two.

        Metres are along the ellipsoid, whatever the projection.
        """
        points = np.asarray(points, float)
        if len(points) < 2:
            return 0.0
        if self._ellipsoid is None:
            return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum()) * self._metres_per_unit
        geod, to_angles, degrees = self._ellipsoid
        longitudes, latitudes = to_angles.transform(points[:, 0], points[:, 1])
        return float(geod.line_length(longitudes * degrees, latitudes * degrees))

    def lengths(self, lines: np.ndarray) -> np.ndarray:
        """Return the length on the ground of each Shapely line on the map, in `unit`."""
        if self._ellipsoid is None:
            return np.asarray(shapely.length(lines) * self._metres_per_unit)
        geod, to_angles, degrees = self._ellipsoid
        points, owners = shapely.get_coordinates(lines, return_index=True)
        angles = np.array(to_angles.transform(*points.T)) * degrees
        steps = geod.inv(*angles[:, :-1], *angles[:, 1:])[2]
        return np.bincount(owners[1:], np.where(np.diff(owners), 0, steps), len(lines)).astype(float)

    def areas(self, polygons: np.ndarray) -> np.ndarray:
        """Return the area on the ground of each polygon on the map, in `unit` squared."""
        if self._ellipsoid is None:
            return np.asarray(shapely.area(polygons) * self._metres_per_unit**2)
        geod, to_angles, degrees = self._ellipsoid
        on_globe = shapely.transform(polygons, lambda xy: np.column_stack(to_angles.transform(*xy.T)) * degrees)
        return np.abs([geod.geometry_area_perimeter(each)[0] for each in shapely.orient_polygons(on_globe)])

    def pixel_area(self, at: ArrayLike) -> float:
        """Return the area on the ground of the pixel `at` (x, y), in `unit` squared.

        It is measured on a square of pixels around that one, for the sake of rounding.
        """
        corners = self.to_map(np.add(at, [[-8, -8], [8, -8], [8, 8], [-8, 8]]))
        return float(self.areas(np.array([shapely.Polygon(corners)]))[0] / 16**2)

    def pixel_size(self, at: ArrayLike | None = None) -> tuple[float, float]:
        """Return the width and height on the ground of the pixel `at` (by default the middle one), in `unit`."""
        pixel = np.array([self.width / 2, self.height / 2] if at is None else at, float)
        width, height = (self.length(self.to_map([pixel - half, pixel + half])) for half in np.eye(2) / 2)
        return width, height

    def ground_axes(self, point: ArrayLike) -> np.ndarray:
        """Return the (2, 2) matrix that turns a small move on the map at (x, y) into one on the ground, in `unit`.

        Angles and lengths are true after it, whatever the projection.
        """
        if self._ellipsoid is None:
            return np.eye(2) * self._metres_per_unit
        geod, to_angles, degrees = self._ellipsoid
        step = 16 * np.hypot(*np.diff(self.to_map([[0, 0], [1, 0]]), axis=0)[0])
        points = np.add(point, [[0, 0], [0, 0], [step, 0], [0, step]])
        angles = np.array(to_angles.transform(*points.T)) * degrees
        azimuths, _, lengths = geod.inv(*angles[:, :2], *angles[:, 2:])
        return np.asarray(np.array([np.sin(np.radians(azimuths)), np.cos(np.radians(azimuths))]) * lengths / step)

    @cached_property
    def _polynomial(self) -> Polynomial:
        return Polynomial(self.control_points)

    @property
    def _ellipsoid(self) -> tuple[pyproj.Geod, pyproj.Transformer, float] | None:
        return _ellipsoid_of(self.crs)

    @property
    def _metres_per_unit(self) -> float:
        """The metres in one unit of a system that is not tied to the Earth."""
        return pyproj.CRS(self.crs).axis_info[0].unit_conversion_factor if self.crs else 1.0


@lru_cache(16)
def _ellipsoid_of(system: str | None) -> tuple[pyproj.Geod, pyproj.Transformer, float] | None:
    crs = pyproj.CRS(system) if system else None
    if crs is None or crs.geodetic_crs is None or (geod := crs.get_geod()) is None:
        return None
    degrees = np.degrees(crs.geodetic_crs.axis_info[0].unit_conversion_factor)
    return geod, pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True), degrees


def local_metres(crs: str, point: np.ndarray) -> str:
    """Return a coordinate system in true metres around a point of this one.

    A system that is not tied to the Earth is returned as it is.
    """
    if (ellipsoid := _ellipsoid_of(crs)) is None:
        return crs
    geod, to_angles, degrees = ellipsoid
    longitude, latitude = np.multiply(to_angles.transform(*point), degrees)
    return f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +a={geod.a} +b={geod.b}"
