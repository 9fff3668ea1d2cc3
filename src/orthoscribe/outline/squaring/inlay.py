"""Laying footprints into polygons that cover the ground, so that together they have no gaps and no overlaps.

Each shape is treated by itself. Neighbours still agree vertex for vertex, since all are rounded to one `precision`.
"""

from collections.abc import Sequence

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid

_FINENESS = 1e-4  # pixels


def precision_for(grid: Grid) -> float:
    """Return the power of ten to which coordinates on a grid's map are rounded. It is far less than a pixel."""
    pixel = np.sqrt(shapely.Polygon(grid.outline).area / grid.width / grid.height)
    return float(10 ** np.floor(np.log10(_FINENESS * pixel)))


def cut_around(ground: shapely.Polygon, footprints: Sequence[shapely.Polygon], precision: float) -> shapely.Geometry:
    """Return what some footprints leave of a polygon. That may be several parts, or nothing."""
    tree = shapely.STRtree(footprints)
    near = tree.geometries[np.sort(tree.query(ground, "dwithin", precision))]
    return _without(ground, shapely.union_all(near), precision)


def with_junctions(
    footprint: shapely.Polygon, borders: Sequence[shapely.Geometry], precision: float
) -> shapely.Geometry:
    """Return a footprint with a vertex wherever one of the ground's rings crosses a wall."""
    return _without(footprint, shapely.multilinestrings(np.array(borders, object)), precision)


def _without(shape: shapely.Polygon, other: shapely.Geometry | None, precision: float) -> shapely.Geometry:
    if other is None or other.is_empty:  # then GEOS would not round it
        return shapely.set_precision(shape, precision)
    return shapely.difference(shape, other, grid_size=precision)
