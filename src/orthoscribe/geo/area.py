"""The ground that a job is limited to, such as a town within its border."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, reprojection

_MARGIN = 64  # pixels around an image, within which an area keeps its own outline


@dataclass(frozen=True, repr=False)
class Area:
    """One or more polygons in a coordinate system. With None for that, they are on the map of whatever image."""

    shape: shapely.Geometry
    crs: str | None

    def __repr__(self) -> str:
        """It changes with every vertex, so it can tell whether checkpoints still hold."""
        return f"Area({sha256(self.shape.wkb + str(self.crs).encode()).hexdigest()[:16]})"

    def on_map(self, crs: str | None) -> shapely.Geometry:
        """Return the polygons in another coordinate system. They are empty if they have no place there."""
        return _reprojected(self.shape, self.crs, crs)

    def in_pixels(self, grid: Grid) -> shapely.Geometry:
        """Return the part that lies on a grid, in its pixels. It is empty if there is none."""
        whole = shapely.box(0, 0, *grid.size)
        around = whole.buffer(_MARGIN + whole.length / 64, join_style="mitre").segmentize(whole.length / 64)
        near = self.shape & _reprojected(shapely.transform(around, grid.to_map), grid.crs, self.crs)
        pixels = shapely.transform(_reprojected(near, self.crs, grid.crs), lambda xy: grid.to_pixels(xy).round(4))
        return _polygons(shapely.make_valid(pixels) & whole)


def clip(shapes: np.ndarray, to: shapely.Geometry) -> tuple[np.ndarray, np.ndarray]:
    """Return the parts of lines or polygons that lie within some polygons, and the index of the shape of each.

    The order is kept, and a shape that lies wholly within is not changed.
    """
    shapes = np.array(shapes, object)
    dimensions = shapely.get_dimensions(shapes)
    crossing = np.ones(len(shapes), bool)
    crossing[shapely.STRtree(shapes).query(to, "covers")] = False
    pieces, owners = shapely.get_parts(shapely.intersection(shapes[crossing], to), return_index=True)
    owners = np.flatnonzero(crossing)[owners]
    kept = ~shapely.is_empty(pieces) & (shapely.get_dimensions(pieces) == dimensions[owners])
    owners = np.concatenate([np.flatnonzero(~crossing), owners[kept]])
    order = np.argsort(owners, kind="stable")
    return np.concatenate([shapes[~crossing], pieces[kept]])[order], owners[order]


def _reprojected(shape: shapely.Geometry, source: str | None, target: str | None) -> shapely.Geometry:
    with np.errstate(invalid="ignore"):
        moved = shapely.transform(shape, reprojection(source, target))
    return _polygons(shapely.make_valid(moved)) if np.isfinite(moved.bounds).all() else shapely.MultiPolygon()


def _polygons(shape: shapely.Geometry) -> shapely.Geometry:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon([part for part in parts if part.area])
