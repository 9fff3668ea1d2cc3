"""A network that comes in parts, set against the roads that are mapped already."""

from collections.abc import Callable, Sequence

import numpy as np
import shapely

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.geo.vector.reading import Features
from orthoscribe.jobs.tables import LineTable
from orthoscribe.pretrained.roads import RoadNetwork
from orthoscribe.trace.coverage import Coverage
from orthoscribe.trace.guided.evidence import Belief, Evidence
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.network import comparison, graph
from orthoscribe.trace.network.assembly import NetworkPart

_REACH = 4  # tolerances from a line within which a road has a bearing on it


class ExistingRoads:
    """The mapped lines on one image. A road within `tolerance` metres of one counts as mapped."""

    def __init__(self, features: Features, plane: Plane, tolerance: float, network: RoadNetwork) -> None:
        self._plane, self._network = plane, network
        self._tolerance = max(tolerance / (plane.metres_per_pixel or 1.0), 0.5)
        self._lines, self._ids = features.in_pixels(plane.frame, margin=_REACH * self._tolerance)
        self._tree = shapely.STRtree(self._lines)

    def unmapped(self, part: NetworkPart) -> np.ndarray:
        """Return the stretches of a part's roads that no line covers, in pixels."""
        near = np.unique(self._tree.query(part.roads, "dwithin", _REACH * self._tolerance)[1])
        return comparison.unmapped_roads(part.roads, self._lines[near], self._tolerance, part.joints)

    def flagged(self, extents: Sequence[shapely.Geometry], read: Callable[[int], np.ndarray], side: float) -> LineTable:
        """Return the stretches of the lines that lie on no road, on the map.

        `read` gives the roads of the part with this number, which lie within its extent. The lines are judged in
        squares of `side` pixels, so that only the roads near one square are held.
        """
        reach, parts, on_data = _REACH * self._tolerance, shapely.STRtree(extents), Coverage(self._plane)
        flags = []
        for own in graph.by_square(self._lines, side):
            lines = shapely.STRtree(self._lines[own])
            found = map(read, np.unique(parts.query(self._lines[own], "dwithin", reach)[1]).tolist())
            roads = [each[np.unique(lines.query(each, "dwithin", reach)[0])] for each in found]
            near = np.union1d(own, self._tree.query(self._lines[own], "dwithin", 2 * reach)[1])
            self._plane.image.forget()
            sight = comparison.Sight(Evidence(self._plane, network=self._network), Belief(PriorView.usual(self._plane)))
            flags += [
                flag._replace(line=near[flag.line])
                for flag in comparison.flag_stretches(
                    np.concatenate([np.empty(0, object), *roads]), self._lines[near], self._tolerance, on_data, sight
                )
                if near[flag.line] in own
            ]
        return self._table(sorted(flags, key=lambda flag: flag.line))

    def _table(self, flags: list[comparison.Flag]) -> LineTable:
        frame = self._plane.frame
        fields = {
            "feature": self._ids[[flag.line for flag in flags]],
            "status": np.array([flag.status for flag in flags], object),
            "offset": np.array([flag.offset * frame.pixel_size() for flag in flags]),
        }
        paths = graph.simplify_lines([shapely.LineString(flag.points) for flag in flags], self._tolerance / 12)
        return LineTable.of(frame.grid, [frame.to_map(points) for points in paths], fields)
