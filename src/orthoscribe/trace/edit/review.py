"""Stepping through what wants a look: faults among the lines, and where a loaded layer and the image differ."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, get_args

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.trace import polyline
from orthoscribe.trace.coverage import Coverage
from orthoscribe.trace.edit import bridges, dismissals, junctions, reshaping
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.edit.faults import Finding, FindingKind, find_faults, is_duplicate_of
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.network import comparison, graph
from orthoscribe.trace.network.proposals import Proposer
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE

_APART_METRES, _APART_PIXELS = 5.0, 3.0
_LEAST_CONFIDENCE, _SHORTEST_MISSING = 0.5, 5  # the latter in tolerances
_LONGEST_OVERLAP = 4  # tolerances for which a moved stretch may run on another line, as it does to cross one
_BLOCK_METRES, _BLOCK_PIXELS = 1000, 1024


class ReviewPosition(NamedTuple):
    """A finding's place in the review, which goes block by block, and in each from top to bottom."""

    block: int
    y: float
    x: float
    kind: int


class Reviewer:
    """Finds and mends problems in each of `blocks` squares of the image, which are numbered row by row."""

    def __init__(self, imagery: Imagery, editor: Editor, proposer: Proposer) -> None:
        self._editor = editor
        self._proposer = proposer
        self._on_data = Coverage(imagery)
        metres = imagery.metres_per_pixel
        self._tolerance = max(_APART_METRES / (metres or 1.0), _APART_PIXELS)
        self._reach = 0.8 * self._tolerance
        self._side = _BLOCK_METRES / min(metres, 2) if metres else _BLOCK_PIXELS
        self._columns, rows = np.ceil(imagery.size / self._side).astype(int).tolist()
        self.blocks: int = self._columns * rows

    def findings(
        self, sketch: Sketch, block: int, *, against_image: bool, among_lines: bool
    ) -> dict[ReviewPosition, Finding]:
        """Return the problems of one block, in order, and without those that were dismissed."""
        row, column = divmod(block, self._columns)
        corner = np.array([column, row]) * self._side
        bounds = np.array([corner, corner + self._side])
        found = find_faults(sketch, shapely.box(*bounds.ravel()), self._reach) if among_lines else []
        if against_image:
            found += self._differences(sketch, bounds)
        places = {
            ReviewPosition(
                block,
                round(float(each.point[1]), 2),
                round(float(each.point[0]), 2),
                get_args(FindingKind).index(each.kind),
            ): each
            for each in dismissals.remaining(sketch, found, self._tolerance)
            if (bounds[0] <= each.point).all() and (each.point < bounds[1]).all()
        }
        return dict(sorted(places.items()))

    def dismiss(self, sketch: Sketch, finding: Finding) -> Sketch:
        """Leave a problem as it is, for good."""
        return dismissals.dismiss(sketch, finding, self._tolerance)

    def destination(self, sketch: Sketch, finding: Finding) -> np.ndarray | None:
        """Return the (N, 2) path onto which mending puts a moved stretch.

        It is None for other problems, and where there is no road, or only one that has a line already.
        """
        if finding.kind != "moved" or finding.line is None:
            return None
        line, tolerance = sketch.lines[finding.line], self._tolerance
        start, end = polyline.locate_ends(line.points, finding.points)
        if (path := self._onto_road(sketch, line.points, start, end)) is None:
            return None
        others = [each.shape for each in sketch.near(shapely.LineString(path), tolerance, but=finding.line).values()]
        overlap = comparison.longest_overlap(path, others, self._reach)
        return path if overlap <= _LONGEST_OVERLAP * tolerance else None

    def mend(self, sketch: Sketch, finding: Finding, filled: Callable[[int], int] = lambda _: 0) -> Sketch:
        """Mend a problem. `filled` counts the fields that have a value in a row of the loaded layer."""
        if finding.line is None:
            return self._editor.accept(sketch, self._proposer.remaining(sketch, [finding.points]))
        number, line = finding.line, sketch.lines[finding.line]
        if finding.kind == "crossing" and finding.other is not None:
            return sketch.with_lines({n: sketch.lines[n].with_vertex(finding.point) for n in (number, finding.other)})
        if finding.kind == "duplicate" and finding.other is not None:
            return self._without_duplicate(sketch, number, finding.other, filled)
        if finding.kind == "near miss":
            backwards = bool((line.points[0] == finding.point).all())
            led = junctions.move_end(line, finding.points[1], backwards=backwards)
            return junctions.node_line(
                bridges.update_bridges(sketch, sketch.with_lines({number: led})), number, line.shape
            )
        if finding.kind == "moved":
            if (path := self.destination(sketch, finding)) is None:
                raise UsageError("No road without a line could be found to move it onto. Retrace that stretch instead.")
            return reshaping.replace_stretch(sketch, number, path)
        return self._without_stretch(sketch, number, finding)

    def _without_stretch(self, sketch: Sketch, number: int, finding: Finding) -> Sketch:
        """Cut the stretch out of its line. A stub that would be left at either end goes with it."""
        line = sketch.lines[number]
        start, end = polyline.locate_ends(line.points, finding.points)
        if end < line.length - 2 * self._tolerance:
            rest = sketch.next_number
            sketch = reshaping.split(sketch, number, reshaping.pick_vertex(sketch, number, finding.points[-1], 0))
            if start <= 2 * self._tolerance:  # what remains is still that feature
                sketch = sketch.with_lines({rest: sketch.lines[rest].tagged(part=line.tags.part)})
        if start > 2 * self._tolerance:
            place = reshaping.pick_vertex(sketch, number, finding.points[0], 0)
            stretch = sketch.next_number
            sketch = reshaping.split(sketch, number, place)
            number = stretch
        return self._editor.delete(sketch, number)

    def _without_duplicate(self, sketch: Sketch, duplicate: int, survivor: int, filled: Callable[[int], int]) -> Sketch:
        """Of two lines that double each other, the one that says more stays."""
        gone, kept = sketch.lines[duplicate].tags, sketch.lines[survivor].tags
        if gone.feature is None or kept.feature is None:
            return reshaping.merge_duplicate(sketch, duplicate, survivor, with_fields=gone.feature is not None)
        says_more = (bool(gone.name), filled(gone.feature)) > (bool(kept.name), filled(kept.feature))
        if says_more and is_duplicate_of(sketch.lines[survivor], sketch.lines[duplicate], self._reach):
            return reshaping.merge_duplicate(sketch, survivor, duplicate, with_fields=False)
        return reshaping.merge_duplicate(
            sketch, duplicate, survivor, with_fields=says_more and not (kept.name or kept.kind)
        )

    def _differences(self, sketch: Sketch, bounds: np.ndarray) -> Iterator[Finding]:
        around = bounds + np.array([[-1], [1]]) * self._side / 8
        if (roads := self._proposer.all_roads(sketch, around)) is None:
            return
        for road in self._proposer(sketch, around) or ():
            length = polyline.length(road.points)
            if road.confidence >= _LEAST_CONFIDENCE and length >= _SHORTEST_MISSING * self._tolerance:
                yield Finding("missing", polyline.points_at(road.points, length / 2), road.points, None)
        box = shapely.box(*around.ravel())
        parts = [
            (n, part)
            for n, line in sketch.near(box, 0).items()
            for part in graph.line_parts(shapely.clip_by_rect(line.shape, *box.bounds))
        ]
        mapped, sight = np.array([part for _, part in parts], object), self._proposer.sight(sketch)
        for flag in comparison.flag_stretches(roads, mapped, self._tolerance, self._on_data, sight):
            number = parts[flag.line][0]
            if sketch.lines[number].tags.feature is not None:
                finding = Finding(flag.status, flag.points[len(flag.points) // 2], flag.points, number)
                yield finding._replace(kind="not seen") if self.destination(sketch, finding) is None else finding

    def _onto_road(self, sketch: Sketch, line: np.ndarray, start: float, end: float) -> np.ndarray | None:
        """Find a path that leaves the line before a stretch, follows the road beside that, and comes back."""
        tolerance = self._tolerance
        stations = polyline.resample(
            line, 12 * tolerance, start + tolerance, max(end - tolerance, start + tolerance + SAME_PLACE)
        )
        roads = self._proposer.all_roads(
            sketch, np.array([stations.min(axis=0) - 5 * tolerance, stations.max(axis=0) + 5 * tolerance])
        )
        if roads is None or not len(roads):
            return None
        links = shapely.shortest_line(shapely.multilinestrings(roads), shapely.points(stations))
        beside = shapely.get_coordinates(links[shapely.length(links) < 5 * tolerance])[::2]
        first, last = polyline.points_at(line, [start - 4 * tolerance, end + 4 * tolerance])
        return self._editor.route(sketch, np.vstack([first, beside, last]))
