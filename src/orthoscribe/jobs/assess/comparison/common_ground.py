"""Bringing a result's shapes and a reference's to one map, and cutting both to the ground that is scored."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, local_metres, reprojection
from orthoscribe.geo.vector.reading import Features, ShapeKind, read_features
from orthoscribe.jobs.assess.options import ScoreOptions


def footprints(grids: Sequence[Grid]) -> Features | None:
    """Return the outlines of the grids in the first one's coordinate system, or None if there are no grids."""
    if not grids:
        return None
    crs = grids[0].crs
    return Features(np.array([grid.outline_in(crs) for grid in grids]), np.arange(len(grids)), crs)


def on_common_ground(
    path: Path, reference: Path, kind: ShapeKind, limits: Sequence[Features], options: ScoreOptions
) -> list[np.ndarray]:
    """Return the shapes of the result and those of the reference, both cut to each of the `limits`.

    They are in local metres, or as they were if the result has no coordinate system. If the two lie so far apart that
    one must be the wrong file, it raises `LabelError`.
    """
    ours = read_features(path, [], kind)
    theirs = read_features(reference, [], kind, layer=options.layer)
    crs = _common_crs(ours, theirs)

    def reprojected(features: Features) -> np.ndarray:
        return np.asarray(shapely.transform(features.shapes, reprojection(features.crs, crs)))

    size = shapely.area if kind == "polygon" else shapely.length
    sides = [reprojected(ours), reprojected(theirs)]
    for limit in limits:
        ground = shapely.union_all(reprojected(limit))
        sides = [shapely.get_parts(shapely.intersection(side, ground)) for side in sides]
        sides = [side[size(side) > 0] for side in sides]
    boxes = [shapely.box(*shapely.total_bounds(side)) for side in sides if len(side)]
    if len(boxes) == 2 and not shapely.dwithin(*boxes, 10 * max(boxes[0].length, boxes[1].length, options.tolerance)):
        raise LabelError(
            f"{path} and {reference} lie far apart: {shapely.total_bounds(ours.shapes)} and "
            f"{shapely.total_bounds(theirs.shapes)}. Check that they are the right files, and their coordinate systems."
        )
    return sides


def _common_crs(ours: Features, theirs: Features) -> str | None:
    # A result with no coordinate system is in pixels, whatever GeoJSON's default claims for the reference.
    anchor = ours if len(ours.shapes) else theirs
    if not (ours.crs and anchor.crs and len(anchor.shapes)):
        return None
    return local_metres(anchor.crs, shapely.get_coordinates(anchor.shapes[0])[0])
