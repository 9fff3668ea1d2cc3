"""The objects of one class in a whole survey as smooth polygons, found cell by cell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy import ndimage
from skimage.measure import find_contours

from orthoscribe.grouping import linked_groups
from orthoscribe.segment import filters
from orthoscribe.segment.objects.regions import split_objects
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.recipe import Recipe
from orthoscribe.segment.score_maps import ClassMaps
from orthoscribe.segment.segmentation import Segmentation
from orthoscribe.windows import Box

MARGIN, _LARGE = 112, 64  # field pixels. An object up to the second across is seen whole by every cell that it touches
_SIMPLIFIED = 0.05
SHEET = 1  # cells a side, that `found_in` takes at once


class FoundObject(NamedTuple):
    """An object's outline, and the chance from 0 to 1 that a person would have drawn one like it."""

    shape: shapely.Geometry
    confidence: float
    class_number: int = 1


class Pieces(NamedTuple):
    """The parts, within one cell, of objects that are too large for it to see whole."""

    held: np.ndarray  # what lies in the cell
    seen: np.ndarray  # all that the cell saw of it
    confidences: np.ndarray


def found_in(segmentation: Segmentation, cells: Sequence[int], recipe: Recipe) -> tuple[list[FoundObject], Pieces]:
    """Return the objects whose middle is in one cell, and its pieces of large ones, in the score maps' pixels."""
    (number,), splitter = cells, recipe.splitters[1]
    found, large, core = [], [], segmentation.cells[number].coarsened(segmentation.grain)
    nearby = list(_around(segmentation, core, splitter)) if segmentation.cell(number).pixels else []
    for box, whole in nearby:
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        if max(box.shape) > _LARGE:
            large.append(whole)
        elif core.left <= x < core.right and core.top <= y < core.bottom:
            found.append(whole)
    seen, confidences = _arrays(large)
    held = shapely.intersection(seen, shapely.box(*core))
    return found, Pieces(*(each[shapely.area(held) > 0] for each in (held, seen, confidences)))


def outlines(found: list[FoundObject], grain: int, extent: shapely.Polygon) -> tuple[np.ndarray, np.ndarray]:
    """Return valid polygons in the source's pixels, cut to its image's extent, and each one's index in `found`."""
    shapes, _ = _arrays(found)
    shapes = shapely.transform(shapes, lambda points: points * grain)
    over = ~shapely.covers(extent, shapely.envelope(shapes))
    shapes[over] = shapely.intersection(shapes[over], extent)
    parts, owners = shapely.get_parts(shapes, return_index=True)
    real = shapely.area(parts) > 0
    return parts[real], owners[real]


def _arrays(found: list[FoundObject]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([each.shape for each in found], object), np.array([each.confidence for each in found], float)


def _around(segmentation: Segmentation, core: Box, splitter: Splitter) -> Iterator[tuple[Box, FoundObject]]:
    window = core.grown(MARGIN) & segmentation.extent
    (fields,) = segmentation.fields(window).by_class(background=True)
    numbers, confidences, kept = split_objects(fields, splitter)
    for number, (rows, cols) in enumerate(ndimage.find_objects(numbers), 1):
        box = Box(cols.start + window.left, rows.start + window.top, cols.stop + window.left, rows.stop + window.top)
        if kept[number] and (box & core).area:
            near = box.grown(4) & window
            part = near.within(window)
            shape = _outline(numbers[part], number, ClassMaps(*(field[part] for field in fields)), near)
            yield box, FoundObject(shape, float(confidences[number]))


def _outline(numbers: np.ndarray, number: int, fields: ClassMaps, box: Box) -> shapely.Geometry:
    """On the mask's own edge where it meets the background, and midway where it meets another object."""
    own = numbers == number
    lead = filters.blurred(np.where(own, 1, -np.sign(numbers)).astype(np.float32), 1.0)
    inside = np.minimum(np.minimum(fields.mask, fields.data) - 0.5, lead)
    inside[(cv2.dilate(own.view(np.uint8), filters.square(1)) == 0) & (inside > 0)] = -1
    # The first border carries it past the image's edge, where it is cut off later; the second closes every ring.
    inside = np.pad(np.pad(inside, 1, "edge"), 1, constant_values=-1)
    rings = [shapely.LineString(ring[:, ::-1] - 1.5 + box[:2]) for ring in find_contours(inside, 1e-6) if len(ring) > 3]
    parts = shapely.get_parts(shapely.make_valid(shapely.build_area(shapely.multilinestrings(rings)))) if rings else []
    return max(parts, key=shapely.area, default=shapely.Polygon()).simplify(_SIMPLIFIED)


def reunited(pieces: Pieces) -> list[FoundObject]:
    """Join pieces into objects. Two are of one object if each one's cell saw it run on into the other."""
    held, seen, confidences = pieces
    links = [
        (a, b)
        for a, b in shapely.STRtree(seen).query(seen, predicate="intersects").T.tolist()
        if a < b and (seen[a] & held[b]).area + (seen[b] & held[a]).area > 0.2 * (seen[a] & seen[b]).area > 8
    ]
    return [
        FoundObject(shapely.union_all(held[group]), np.average(confidences[group], weights=shapely.area(held[group])))
        for group in linked_groups(len(held), links)
    ]
