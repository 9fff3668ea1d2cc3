"""Stepping through what wants a look: faults among the lines, and where a loaded layer and the image differ."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.trace import junctions, polyline, reshaping
from orthoscribe.trace.coverage import Coverage
from orthoscribe.trace.editor import Editor
from orthoscribe.trace.faults import Finding, Kind, faults
from orthoscribe.trace.layers import Imagery
from orthoscribe.trace.network import comparison, graph
from orthoscribe.trace.network.proposals import Proposer
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE

_APART_METRES, _APART_PIXELS = 5.0, 3.0
_LEAST_CONFIDENCE, _SHORTEST_MISSING = 0.5, 5  # the latter in tolerances
_BLOCK_METRES, _BLOCK_PIXELS = 1000, 1024


class Place(NamedTuple):
    """In the order of the review: block by block, and in each from top to bottom."""

    block: int
    y: float
    x: float
    kind: int


class Reviewer:
    def __init__(self, imagery: Imagery, editor: Editor, proposer: Proposer) -> None:
        self._editor, self._proposer, self._on_data = editor, proposer, Coverage(imagery)
        metres = imagery.metres_per_pixel
        self._tolerance = max(_APART_METRES / (metres or 1.0), _APART_PIXELS)
        self._side = _BLOCK_METRES / min(metres, 2) if metres else _BLOCK_PIXELS
        self._columns, rows = np.ceil(imagery.size / self._side).astype(int).tolist()
        self.blocks: int = self._columns * rows

    def findings(self, sketch: Sketch, block: int, *, against_image: bool, among_lines: bool) -> dict[Place, Finding]:
        """In order, and without those that were dismissed."""
        corner = np.array(divmod(block, self._columns)[::-1]) * self._side
        bounds = np.array([corner, corner + self._side])
        found = faults(sketch, shapely.box(*bounds.ravel()), 0.8 * self._tolerance) if among_lines else []
        found += self._differences(sketch, bounds) if against_image else ()
        dismissed = np.reshape([road[0] for road in sketch.rejected.values() if (road == road[0]).all()], (-1, 2))
        places = {
            Place(
                block, round(float(each.point[1]), 2), round(float(each.point[0]), 2), get_args(Kind).index(each.kind)
            ): each
            for each in found
            if (bounds[0] <= each.point).all() and (each.point < bounds[1]).all()
            if np.hypot(*(dismissed - each.point).T).min(initial=np.inf) > self._tolerance / 4
        }
        return dict(sorted(places.items()))

    def dismissed(self, sketch: Sketch, finding: Finding) -> Sketch:
        return sketch.with_rejected(finding.points if finding.kind == "missing" else np.array([finding.point] * 2))

    def mended(self, sketch: Sketch, finding: Finding) -> Sketch:
        if finding.line is None:
            return self._editor.accept(sketch, self._proposer.remaining(sketch, [finding.points]))
        number, line = finding.line, sketch.lines[finding.line]
        if finding.kind == "crossing" and finding.other is not None:
            return sketch.with_lines({n: sketch.lines[n].with_vertex(finding.point) for n in (number, finding.other)})
        if finding.kind == "duplicate" and finding.other is not None:
            return reshaping.absorbed(sketch, number, finding.other)
        if finding.kind == "near miss":
            backwards = bool((line.points[0] == finding.point).all())
            led = junctions.ending_at(line, finding.points[1], backwards=backwards)
            return junctions.noded(sketch.with_lines({number: led}), number, line.shape)
        start, end = (polyline.nearest(line.points, each)[0] for each in finding.points[[0, -1]])
        if finding.kind == "moved":
            return reshaping.retraced(sketch, number, self._onto_road(sketch, line.points, start, end))
        if end < line.length - 2 * self._tolerance:
            rest = sketch.next_number
            sketch = reshaping.split(sketch, number, reshaping.grabbed(sketch, number, finding.points[-1], 0))
            if start <= 2 * self._tolerance:  # what remains is still that feature
                sketch = sketch.with_lines({rest: sketch.lines[rest].tagged(part=line.tags.part)})
        if start > 2 * self._tolerance:
            place = reshaping.grabbed(sketch, number, finding.points[0], 0)
            sketch, number = reshaping.split(sketch, number, place), sketch.next_number
        return self._editor.delete(sketch, number)

    def _differences(self, sketch: Sketch, bounds: np.ndarray) -> Iterator[Finding]:
        around = bounds + np.array([[-1], [1]]) * self._side / 8
        if (roads := self._proposer.seen(sketch, around)) is None:
            return
        for road in self._proposer(sketch, around) or ():
            length = polyline.length(road.points)
            if road.confidence >= _LEAST_CONFIDENCE and length >= _SHORTEST_MISSING * self._tolerance:
                yield Finding("missing", polyline.points_at(road.points, length / 2), road.points, None)
        box = shapely.box(*around.ravel())
        loaded = {number: line for number, line in sketch.near(box, 0).items() if line.tags.feature is not None}
        parts = [
            (n, part)
            for n, line in loaded.items()
            for part in graph.lines_of(shapely.clip_by_rect(line.shape, *box.bounds))
        ]
        for flag in comparison.flags(
            roads, np.array([part for _, part in parts], object), self._tolerance, self._on_data
        ):
            yield Finding(flag.status, flag.points[len(flag.points) // 2], flag.points, parts[flag.line][0])

    def _onto_road(self, sketch: Sketch, line: np.ndarray, start: float, end: float) -> np.ndarray:
        """A path that leaves the line before a stretch, follows the road beside that, and comes back."""
        tolerance = self._tolerance
        stations = polyline.resampled(
            line, 12 * tolerance, start + tolerance, max(end - tolerance, start + tolerance + SAME_PLACE)
        )
        roads = self._proposer.seen(
            sketch, np.array([stations.min(axis=0) - 5 * tolerance, stations.max(axis=0) + 5 * tolerance])
        )
        if roads is None or not len(roads):
            raise UsageError("No road could be found to move it onto. Retrace that stretch instead.")
        links = shapely.shortest_line(shapely.multilinestrings(roads), shapely.points(stations))
        beside = shapely.get_coordinates(links[shapely.length(links) < 5 * tolerance])[::2]
        first, last = polyline.points_at(line, [start - 4 * tolerance, end + 4 * tolerance])
        return self._editor.route(sketch, np.vstack([first, beside, last]))
