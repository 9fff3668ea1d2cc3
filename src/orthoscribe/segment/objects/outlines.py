"""The objects of a whole survey as smooth polygons, found cell by cell."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy import ndimage
from skimage.measure import find_contours

from orthoscribe.grouping import linked_groups
from orthoscribe.segment import filters
from orthoscribe.segment.cells import Box
from orthoscribe.segment.fields import Fields
from orthoscribe.segment.objects.regions import Fragments, object_measures
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.survey import Survey

_MARGIN, _LARGE = 112, 64  # field pixels. An object up to the second across is seen whole by every cell that it touches
_SIMPLIFIED = 0.05


class Found(NamedTuple):
    shape: shapely.Geometry
    confidence: float


def outlines(survey: Survey, splitter: Splitter, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Valid polygons in the source's pixels, cut to this width and height, and the confidence of each."""
    found: list[Found] = []
    pieces: list[tuple[Found, shapely.Geometry]] = []  # of large objects: what a cell holds, and all that it saw
    for cell in survey.cells:
        core = cell.over(survey.grain)
        for box, whole in _around(survey, core, splitter):
            if max(box.shape) > _LARGE:
                pieces.append((whole._replace(shape=whole.shape & shapely.box(*core)), whole.shape))
            elif (
                core.left <= (box.left + box.right) / 2 < core.right
                and core.top <= (box.top + box.bottom) / 2 < core.bottom
            ):
                found.append(whole)
    found += _reunited([piece for piece in pieces if piece[0].shape.area])
    shapes = shapely.transform(np.array([each.shape for each in found], object), lambda points: points * survey.grain)
    parts, owners = shapely.get_parts(shapely.intersection(shapes, shapely.box(0, 0, *size)), return_index=True)
    real = shapely.area(parts) >= survey.grain**2
    return parts[real], np.array([each.confidence for each in found], float)[owners[real]]


def _around(survey: Survey, core: Box, splitter: Splitter) -> Iterator[tuple[Box, Found]]:
    window = core.grown(_MARGIN) & survey.extent
    fields = survey.fields(window)
    fragments = Fragments.of(fields)
    numbers = fragments.joined(splitter.joiner(fragments.measures)[0] > splitter.join_above)
    measures = object_measures(numbers, fields)
    confidences = splitter.judge(measures)[0]
    kept = splitter.kept(measures, confidences)
    for number, (rows, cols) in enumerate(ndimage.find_objects(numbers), 1):
        box = Box(cols.start + window.left, rows.start + window.top, cols.stop + window.left, rows.stop + window.top)
        if kept[number] and (box & core).area:
            near = box.grown(4) & window
            part = near.within(window)
            shape = _outline(numbers[part], number, Fields(*(field[part] for field in fields)), near)
            yield box, Found(shape, float(confidences[number]))


def _outline(numbers: np.ndarray, number: int, fields: Fields, box: Box) -> shapely.Geometry:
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


def _reunited(pieces: list[tuple[Found, shapely.Geometry]]) -> list[Found]:
    """Two pieces are of one object if each one's cell saw it run on into the other."""
    held, seen = (np.array(shapes, object) for shapes in ([p.shape for p, _ in pieces], [whole for _, whole in pieces]))
    links = [
        (a, b)
        for a, b in shapely.STRtree(seen).query(seen, predicate="intersects").T.tolist()
        if a < b and (seen[a] & held[b]).area + (seen[b] & held[a]).area > 0.2 * (seen[a] & seen[b]).area > 8
    ]
    return [
        Found(
            shapely.union_all(held[group]),
            np.average([pieces[k][0].confidence for k in group], weights=shapely.area(held[group])),
        )
        for group in linked_groups(len(pieces), links)
    ]
