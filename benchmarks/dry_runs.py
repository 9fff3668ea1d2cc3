"""A quick and steady stand-in for the referee's count of actions, for the methods whose links are straight.

Each road is clicked at fixed places, and the run from each click is judged and then taken back. A wrong run costs an
action, and a good one saves the clicks that its length would have needed.
"""

from functools import cache
from pathlib import Path

import numpy as np
import shapely
from referee import RoadSet

from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.profile.follower import ProfileFollower
from orthoscribe.trace.profile.settings import ProfileSettings
from orthoscribe.trace.road_width import RoadMeasurer
from orthoscribe.trace.sketch import Sketch

CLICK_LENGTH, LONGEST_GAIN, ROADS = 130, 400, 7


class _RememberingMeasurer(RoadMeasurer):
    """Measurements do not depend on the settings."""

    def __init__(self, plane: Plane) -> None:
        super().__init__(plane)
        self._known = {}

    def _measure(self, points, widths, *prior):
        key = points.tobytes(), widths.tobytes(), prior
        if key not in self._known:
            self._known[key] = super()._measure(points, widths, *prior)
        return self._known[key]


class DryRuns:
    def __init__(self, roads: RoadSet, path: Path) -> None:
        from virtual_user import _Road

        self._plane = Plane(open_image(path))
        self._plane.read = cache(self._plane.read)
        self._measurer = _RememberingMeasurer(self._plane)
        self._roads = []
        random, tolerance = np.random.default_rng(0), roads.tolerance
        for points in sorted(roads.roads[path], key=len, reverse=True)[: 2 * ROADS : 2]:
            road = _Road(points, tolerance)
            clicks = np.array(shapely.LineString(road.points).simplify(0.7 * tolerance).segmentize(400).coords)
            self._roads.append((road, clicks + tolerance * random.normal(0, 0.15, clicks.shape).clip(-0.3, 0.3)))

    def outcomes(self, settings: ProfileSettings) -> list[tuple[float, bool]]:
        """For each click, how far its run was good, and whether it then went wrong."""
        follower = ProfileFollower(self._plane, settings)
        follower._measurer = self._measurer
        editor = Editor(self._plane, follower)
        sketch = Sketch()
        found = []
        for road, clicks in self._roads:
            number, sketch = sketch.next_number, editor.start(sketch, clicks[0], reach=0, run=False)
            for click in clicks[1:]:
                sketch = editor.extend(sketch, number, click, straight=True)
                before, _, clean, _ = road.judge(sketch.lines[number].points)
                if clean and before < road.end - 2 * road.tolerance:
                    after, _, clean, _ = road.judge(editor._run_ahead(sketch, number).lines[number].points)
                    found.append(
                        (min(after - before, LONGEST_GAIN), not clean and after < road.end - 2 * road.tolerance)
                    )
        return found


def cost(images: list[DryRuns], settings: ProfileSettings) -> float:
    good, wrong = np.mean([outcome for image in images for outcome in image.outcomes(settings)], axis=0)
    return (1 + wrong) / (1 + good / CLICK_LENGTH)
