"""The answers to a sample as CSV, which states no coordinate system and may have no coordinates."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.jobs.csv_columns import csv_columns

_HEADER = ("point", "draw", "reference", "before", "after")
_COORDINATES = (("x", "y"), ("xcoord", "ycoord"), ("point_x", "point_y"), ("easting", "northing"))
_DEGREES = (("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat"))
_SHAPES = ("wkt", "wkt_geom", "geometry")
_WGS84 = "EPSG:4326"


def is_sample_csv(path: Path) -> bool:
    """Tell whether this is a CSV file that has one of a sample's fields."""
    return path.suffix.lower() == ".csv" and path.is_file() and bool(csv_columns(path, _HEADER))


def read_sample_csv(path: Path, grids: list[Grid]) -> tuple[np.ndarray, str | None, pa.Table]:
    """Return the (N, 2) places of the rows, their coordinate system, and the other columns as text.

    Coordinates may be in the system of the first grid, or in degrees. If they lie on no grid in either, or some are
    missing, all the places are NaN.
    """
    columns = csv_columns(path, _HEADER)
    if not any(columns.values()):
        raise LabelError(
            f"{path} has no rows of a sample. Save its fields 'point', 'reference' and 'draw' as CSV in UTF-8."
        )
    if not any(columns.get("draw", [])):
        columns.pop("draw", None)
    places = _take_coordinates(columns)
    crs = grids[0].crs
    fields = pa.table(columns)
    if places is not None and np.isfinite(places).all():
        systems: list[str | None] = [crs, _WGS84] if crs else [None]
        for system in systems:
            if any(_some_lie_on(grid, places, system) for grid in grids):
                return places, system, fields
    return np.full((len(fields), 2), np.nan), crs, fields


def _take_coordinates(columns: dict[str, list[str]]) -> np.ndarray | None:
    """Remove the columns that hold the places, and return those."""
    for x, y in (*_COORDINATES, *_DEGREES):
        if x in columns and y in columns:
            return np.column_stack([[_number(cell) for cell in columns.pop(name)] for name in (x, y)])
    for name in _SHAPES:
        if name in columns:
            points = shapely.centroid(shapely.from_wkt(columns.pop(name), on_invalid="ignore"))
            return np.asarray(shapely.bounds(points)[:, :2])
    return None


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _some_lie_on(grid: Grid, places: np.ndarray, crs: str | None) -> bool:
    return bool(shapely.contains_xy(shapely.Polygon(grid.outline), reprojection(crs, grid.crs)(places)).any())
