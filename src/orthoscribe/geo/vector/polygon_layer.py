"""A layer of polygons of any size, read a window at a time."""

from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from orthoscribe.errors import VectorError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.vector.paths import for_reading
from orthoscribe.geo.vector.reading import layer_named, read_fields, read_rows, single_parts, stated_crs
from orthoscribe.windows import Box

_MOST_HELD = 200_000  # features. More stay on the disk, if their format has an index
_SAMPLED = 2000


class PolygonLayer:
    """The single polygons of one layer, each with its value of one field.

    `grids` are those that it is meant for, if they are known. `option` is what messages call the choice of a `layer`.
    """

    def __init__(self, path: Path, grids: list[Grid], layer: str | None, option: str) -> None:
        self.path = path
        try:
            self._name = layer_named(path, "polygon", layer, option)
            facts = pyogrio.read_info(for_reading(path), layer=self._name, force_total_bounds=True)
        except (DataSourceError, DataLayerError) as error:
            raise VectorError(f"{path} is not a vector file, or is damaged: {error}") from error
        self.fields: list[str] = list(facts["fields"])
        self.field: str | None = None  # whose values come with the polygons
        self.crs = stated_crs(facts["crs"])
        self._held: shapely.STRtree | None = None
        self._columns: dict[str, np.ndarray] = {}
        if facts["features"] > _MOST_HELD and facts["capabilities"]["fast_spatial_filter"]:
            self.bounds = np.array(facts["total_bounds"])
            sample = self._read(max_features=_SAMPLED)[0]
        else:
            features, _ = read_rows(path, grids, "polygon", layer=self._name)
            self._held, self._rows, sample = shapely.STRtree(features.shapes), features.ids, features.shapes
            self.bounds = shapely.total_bounds(sample) if len(sample) else np.full(4, np.nan)
        self.sample: np.ndarray = sample[:: len(sample) // _SAMPLED + 1]  # some of the polygons; none if it is empty

    def values(self, field: str) -> np.ndarray:
        """Return the value of a field for each feature, with None for a blank."""
        if field not in self._columns:
            self._columns[field] = np.array(read_fields(self.path, self._name)[2][field].to_pylist(), object)
        return self._columns[field]

    def within(self, grid: Grid, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Return the whole polygons that may reach a box of any grid, in its pixels, and their values of `field`."""
        outline = shapely.get_coordinates(shapely.box(*box.grown(2)).segmentize(max(box.shape) / 4))
        reach = reprojection(grid.crs, self.crs)(grid.to_map(outline))
        bounds = (*reach.min(axis=0), *reach.max(axis=0))
        if not np.isfinite(bounds).all():
            return np.empty(0, object), np.empty(0, object)
        if self._held is None:
            shapes, values = self._read(bbox=bounds)
        else:
            near = np.sort(self._held.query(shapely.box(*bounds)))
            shapes = self._held.geometries[near]
            values = self.values(self.field)[self._rows[near]] if self.field else np.full(len(near), None)
        to_map = reprojection(self.crs, grid.crs)
        return shapely.transform(shapes, lambda points: grid.to_pixels(to_map(points))), values

    def _read(self, **limits: object) -> tuple[np.ndarray, np.ndarray]:
        columns = [self.field] if self.field else []
        try:
            _, _, wkb, values = pyogrio.raw.read(
                for_reading(self.path), layer=self._name, columns=columns, force_2d=True, **limits
            )
        except (DataSourceError, DataLayerError) as error:
            raise VectorError(f"{self.path} is damaged: {error}") from error
        parts, rows = single_parts(shapely.make_valid(shapely.from_wkb(wkb, on_invalid="fix")))
        kept = shapely.get_dimensions(parts) == 2
        return parts[kept], values[0][rows[kept]].astype(object) if columns else np.full(kept.sum(), None)
