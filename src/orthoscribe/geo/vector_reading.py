"""Lines and polygons from the vector files that users have."""

from pathlib import Path
from typing import Literal

import numpy as np
import pyogrio
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from orthoscribe.errors import VectorError
from orthoscribe.geo.grid import Grid

Kind = Literal["line", "polygon"]
_DIMENSIONS = {"line": 1, "polygon": 2}
_LAYER_TYPES = {"line": ("LineString", "Curve", "Unknown"), "polygon": ("Polygon", "Surface", "Unknown")}


def read_shapes(path: Path, grid: Grid, kind: Kind, *, layer: str | None = None) -> np.ndarray:
    """The valid, flat, single-part shapes of one kind, in the grid's map coordinates and not clipped to it.

    A file with no features gives an empty array. One whose shapes all miss the grid is an error.
    """
    if not path.exists():
        raise VectorError(f"{path} does not exist.")
    try:
        chosen = _layer(path, kind, layer)
        meta, _, stored, _ = pyogrio.raw.read(path.absolute(), layer=chosen, columns=[], force_2d=True)
    except (DataSourceError, DataLayerError) as error:
        raise VectorError(f"{path} is not a vector file, or is damaged: {error}") from error
    found = _single_parts(shapely.make_valid(shapely.from_wkb(stored, on_invalid="fix")))
    shapes = found[shapely.get_dimensions(found) == _DIMENSIONS[kind]]
    if len(found) and not len(shapes):
        raise VectorError(f"{path} holds no {kind}s, only {found[0].geom_type} features.")
    if meta["crs"] and grid.crs and not pyproj.CRS(meta["crs"]).equals(grid.crs, ignore_axis_order=True):
        to_grid = pyproj.Transformer.from_crs(meta["crs"], grid.crs, always_xy=True)
        shapes = shapely.transform(shapes, lambda points: np.column_stack(to_grid.transform(*points.T)))
    if len(shapes) and not shapely.intersects(shapes, shapely.Polygon(grid.outline)).any():
        raise VectorError(
            f"{path} misses the image: it covers {_extent(shapely.total_bounds(shapes))}, and the image covers "
            f"{_extent(np.array(grid.bounds))}. Check that it is the right file, and its coordinate system."
        )
    return np.asarray(shapes)


def _layer(path: Path, kind: Kind, wanted: str | None) -> str:
    layers: dict[str, str] = {name: held for name, held in pyogrio.list_layers(path.absolute()) if held}
    fitting = [name for name, held in layers.items() if any(word in held for word in _LAYER_TYPES[kind])]
    if wanted in layers:
        return wanted
    if wanted is None and len(fitting) == 1:
        return fitting[0]
    listing = ", ".join(f"'{name}' ({held})" for name, held in layers.items()) or "none with geometry"
    if wanted is None and not fitting:
        raise VectorError(f"{path} holds no {kind}s. Its layers: {listing}.")
    problem = f"several layers of {kind}s" if wanted is None else f"no layer '{wanted}'"
    raise VectorError(f"{path} has {problem}. Choose one with --layer: {listing}.")


def _single_parts(shapes: np.ndarray) -> np.ndarray:
    parts: np.ndarray = shapely.get_parts(shapes)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return np.asarray(parts[~shapely.is_empty(parts)])


def _extent(bounds: np.ndarray) -> str:
    return "x {:.8g} to {:.8g}, y {:.8g} to {:.8g}".format(*bounds[[0, 2, 1, 3]])
