"""Drawing polygons, cutting holes in them, and squaring them. Points are in the pixels of the image's `Frame`."""

from collections.abc import Sequence

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.image import Image
from orthoscribe.outline.squaring.footprints import square
from orthoscribe.project.areas.classes import chosen_value
from orthoscribe.project.areas.labelling import enclosed_shape
from orthoscribe.project.areas.polygons.layer import Layer, polygons_in
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.shapes import Area, is_own

_MOST_SQUARED = 2000  # in one action


def hand_made(journal: Journal, shape: shapely.Geometry, class_value: int | None) -> Area:
    """Return a shape in the frame as a polygon of the user's on the map, of this class or by default the first."""
    on_map = shapely.make_valid(
        shapely.transform(shape, journal.frame.to_map), method="structure", keep_collapsed=False
    )
    return Area(on_map, "object", class_value=chosen_value(journal.state, class_value))


def draw(journal: Journal, ring: np.ndarray, class_value: int | None) -> None:
    """Add what a ring of (N, 2) points encloses. It may be open, and may cross itself."""
    layer = Layer(journal)
    layer.add(hand_made(journal, enclosed_shape(ring), class_value))
    layer.record("draw polygon")


def cut_out(journal: Journal, ring: np.ndarray, hidden: Sequence[int] = ()) -> None:
    """Take what a ring encloses out of the polygons there, as a hole or a bite. Hidden classes are left alone."""
    layer, hole = Layer(journal), hand_made(journal, enclosed_shape(ring), None).shape
    near = {number: each for number, each in layer.polygons.near(hole).items() if each.class_value not in hidden}
    cut = {number: each for number, each in near.items() if (each.shape & hole).area}
    if not cut:
        raise UsageError("There is no polygon there to cut a hole in.")
    things = {number: each for number, each in cut.items() if layer.is_thing(each)}
    for number in things or cut:
        layer.cut(number, hole)
    layer.record("cut hole")


def square_polygons(journal: Journal, image: Image, number: int | None, view: shapely.Polygon) -> None:
    """Give one polygon straight walls or, if `number` is None, all the user's own objects in a view on the map."""
    layer = Layer(journal)
    if number is None:
        chosen = {key: each for key, each in layer.polygons.near(view).items() if is_own(each) and layer.is_thing(each)}
    else:
        chosen = {number: layer[number]}
    if not 0 < len(chosen) <= _MOST_SQUARED:
        raise UsageError(
            f"Select a polygon to square, or have from 1 to {_MOST_SQUARED:,} that you made or corrected in view."
        )
    parts = [(key, part) for key, each in chosen.items() for part in polygons_in(each.shape)]
    around = shapely.union_all([part.buffer(np.sqrt(part.area) / 4).envelope for _, part in parts])
    fixed = [each.shape for key, each in layer.polygons.near(around).items() if key not in chosen and is_own(each)]
    footprints: dict[int, list[shapely.Polygon]] = {key: [] for key in chosen}
    squared = square([part for _, part in parts], journal.frame.grid, fixed=fixed, image=image)
    for (key, _), footprint in zip(parts, squared, strict=True):
        footprints[key].append(footprint)
    layer.reshape({key: shapely.union_all(each) for key, each in footprints.items()})
    layer.record("square")


def describe(journal: Journal, number: int, name: str | None, class_value: int | None) -> None:
    """Change a polygon's name or class. None leaves one as it is."""
    layer = Layer(journal)
    layer.describe(number, name, None if class_value is None else chosen_value(journal.state, class_value))
    layer.record("describe polygon")
