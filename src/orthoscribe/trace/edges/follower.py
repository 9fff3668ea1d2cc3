"""The `Follower` for borders, put together."""

from dataclasses import replace

import numpy as np
import shapely

from orthoscribe.trace import polyline
from orthoscribe.trace.edges.ground import Ground
from orthoscribe.trace.edges.route import cheapest_border, is_straight
from orthoscribe.trace.edges.sides import Sides
from orthoscribe.trace.edges.tracking import follow_border
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.follower import Link, Run
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import StopReason, Stroke

# All in cells.
_WIDTH = 3  # what the editor takes for the border's width
_LONGEST_LINK, _COARSEST = 140, 8  # a longer one is found in cells of twice the size, up to so many times
_WIDEST_DETOUR = 85
_ON_THE_RUN = 1.5
_REMEMBERED, _SHORTEST_LESSON = 64, 4
_SIMPLIFIED = 0.35
_STUB = 12


class EdgeFollower:
    """Follows the border between the two kinds of ground that lie beside the line, up to its last click.

    It reads those off the line each time, so it keeps nothing in the sketch, and each line may be of another kind.
    """

    def __init__(self, imagery: Imagery) -> None:
        self._ground = Ground(imagery)

    def prefetch(self, sketch: Sketch, point: np.ndarray) -> None:
        self._ground.prefetch(point)

    def close(self) -> None:
        self._ground.close()

    def learn(self, sketch: Sketch, number: int, since: float) -> Sketch:
        return sketch.with_lines({number: replace(sketch.lines[number], width=_WIDTH * self._ground.cell)})

    def reject(self, sketch: Sketch, number: int, dropped: np.ndarray) -> Sketch:
        return sketch

    def connect(self, sketch: Sketch, number: int, target: np.ndarray) -> Link:
        """Follow the border to a click, or go straight from the last click if an edge does, as a roof's side does."""
        line, cell = sketch.lines[number], self._ground.cell
        link = self._along_border(line, target)
        ends = np.array([line.points[line.last_click], target])
        clicked, chord = line.along[line.last_click], polyline.length(ends) / cell
        if _SHORTEST_LESSON < chord < 2 * _LONGEST_LINK:
            way = np.vstack([polyline.resample(line.points, cell, clicked, link.kept), link.path])
            window = self._ground.around(ends, 8, cell)
            if is_straight(window, window.to_cells(polyline.resample(way, cell))):
                return Link(clicked, target[None])
        return link

    def run(self, sketch: Sketch, number: int) -> Run | None:
        """Return the border ahead. One click shows no direction, unless it is on a ring or at the image's edge."""
        line, cell = sketch.lines[number], self._ground.cell
        tip, home, sides = line.points[-1], line.points[0], self._sides(line, cell)
        path, reason = follow_border(self._ground, sides, tip, home)
        if line.length < _SHORTEST_LESSON * cell and reason != StopReason.JUNCTION:
            ways = [(path, reason), follow_border(self._ground, sides.swapped(), tip, home)]
            (stub, stopped), (path, reason) = sorted(ways, key=lambda way: len(way[0]))
            if stopped != StopReason.EDGE or len(stub) > _STUB:
                return None
        return Run(_simplified(path, cell), reason, _WIDTH * cell)

    def _along_border(self, line: Stroke, target: np.ndarray) -> Link:
        """Find the best path from anywhere on the last run, so that one click both corrects it and goes on."""
        finest, clicked = self._ground.cell, line.along[line.last_click]
        # From the tip backwards, so that a click on the start of a ring that has closed leaves it whole.
        distances = np.linspace(line.length, clicked, int((line.length - clicked) / finest * 1.5) + 2)
        sources = polyline.points_at(line.points, distances)
        gaps = np.hypot(*(sources - target).T)
        gap = gaps.min() / finest
        if gap < _ON_THE_RUN:
            return Link(max(distances[gaps.argmin()] - _ON_THE_RUN * finest, clicked), target[None])
        if gap > _LONGEST_LINK * _COARSEST:
            return Link(line.length, target[None])
        cell = finest * 2 ** max(np.ceil(np.log2(gap / _LONGEST_LINK)), 0)
        margin = min(30 + 0.7 * gaps.min() / cell, _WIDEST_DETOUR)
        window = self._ground.around(np.array([target, sources[gaps.argmin()]]), margin, cell)
        starts, goal = window.to_cells(sources), window.to_cells(target)
        sides = self._sides(line, cell)
        sides = sides.joined(sides.matched(Sides.at(window, goal)))
        undirected = line.length < _SHORTEST_LESSON * cell
        source, path = cheapest_border(window, sides.leftness(window), starts, goal, either_way=undirected)
        path = window.to_pixels(polyline.smooth(np.vstack([starts[source], path[1:-1], goal]), 1.5))
        return Link(distances[source], np.vstack([_simplified(path, cell)[1:-1], target]))

    def _sides(self, line: Stroke, cell: float) -> Sides:
        """Sample the last stretch that the user has confirmed or, failing that, what the first click led to."""
        if line.length < _SHORTEST_LESSON * cell:
            window = self._ground.around(line.points[-1:], 12, cell)
            return Sides.at(window, window.to_cells(line.points[-1]))
        end = max(line.along[line.last_click], 4 * _SHORTEST_LESSON * cell)
        points = polyline.resample(line.points, cell, end - _REMEMBERED * cell, end)
        window = self._ground.around(points, 8, cell)
        return Sides.along(window, window.to_cells(points))


def _simplified(pixels: np.ndarray, cell: float) -> np.ndarray:
    if len(pixels) < 3:
        return pixels
    return np.asarray(shapely.get_coordinates(shapely.LineString(pixels).simplify(_SIMPLIFIED * cell)))
