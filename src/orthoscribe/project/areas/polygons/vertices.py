"""The actions that change a polygon's vertices. Points and distances are in the pixels of the image's `Frame`."""

from collections.abc import Collection

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.project.areas.polygons.layer import Layer, pixel_side
from orthoscribe.project.areas.polygons.rings import Rings
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.shapes import is_own
from orthoscribe.trace.edit import junctions, reshaping
from orthoscribe.trace.sketch import Sketch

_LEAST_REACH = 0.1  # clients are given rounded points, so they never name a vertex exactly


class VertexEdits:
    """Polygons that share a vertex change together, as lines do at a junction. Each edit is one action."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._layer = journal, Layer(journal)

    def preview(
        self, point: np.ndarray, reach: float, selected: int | None, dragged: np.ndarray | None, hidden: Collection[int]
    ) -> reshaping.EditPreview:
        """Return the polygon at `point`, preferring the selected one's border, and the rings that a drag would give."""
        if selected not in self._layer.polygons:
            selected = None
        if selected is not None and dragged is not None:
            _, sketch, line, vertex = self._held(selected, dragged, _LEAST_REACH, point, reach)
            moved = reshaping.preview_drag(sketch, line, vertex, point, reach)
            landing = reshaping.snap_target(sketch, line, vertex, point, reach)
            return reshaping.EditPreview(selected, landing, [each.points for each in moved.values()])
        if selected is not None:
            rings = Rings({selected: self._layer[selected]}, self._journal.frame)
            nearest, gap = rings.nearest(point, lambda _: True)
            if nearest is not None and gap <= reach:
                return reshaping.EditPreview(selected, reshaping.pick_vertex(rings.sketch, nearest, point, reach), [])
        place = shapely.Point(self._journal.frame.to_map(point))
        near = self._layer.polygons.near(place, reach * pixel_side(self._journal.frame.grid))
        gaps = {number: each.shape.distance(place) for number, each in near.items() if each.class_value not in hidden}
        return reshaping.EditPreview(min(gaps, key=gaps.__getitem__, default=None), point, [])

    def move(self, number: int, dragged: np.ndarray, point: np.ndarray, reach: float) -> None:
        """Move the vertex at `dragged`, or a new one there, to `point`. With no reach it moves alone, unsnapped."""
        rings, sketch, line, vertex = self._held(number, dragged, _LEAST_REACH, point, reach)
        moved = reshaping.preview_drag(sketch, line, vertex, point, reach)
        self._layer.reshape(rings.shapes_with({key: each.points for key, each in moved.items()}))
        self._layer.record("move")

    def remove(self, number: int, point: np.ndarray, reach: float) -> None:
        """Remove the vertex at a point, from every polygon that shares it."""
        rings, _, line, vertex = self._held(number, point, max(reach, _LEAST_REACH), point, 0)
        sharing = junctions.meeting_at(rings.sketch, vertex)
        if line not in sharing:
            raise UsageError("There is no vertex there. Point at one of the selected polygon.")
        kept = {key: each.points[:-1][(each.points[:-1] != vertex).any(axis=1)] for key, each in sharing.items()}
        self._layer.reshape(rings.shapes_with({key: np.vstack([each, each[:1]]) for key, each in kept.items()}))
        self._layer.record("remove vertex")

    def _held(
        self, number: int, place: np.ndarray, grip: float, target: np.ndarray, reach: float
    ) -> tuple[Rings, Sketch, int, np.ndarray]:
        """The rings near a drag; a sketch of them in which each has the vertex that is held; its line; and the vertex.

        A run's patches of ground are not among them, since they give way by themselves.
        """
        layer, frame = self._layer, self._journal.frame
        places = shapely.multipoints(frame.to_map([place, target]))
        near = layer.polygons.near(places, (max(reach, grip) + 1) * pixel_side(frame.grid))
        near = {key: each for key, each in near.items() if is_own(each) or layer.is_thing(each)}
        rings = Rings({**near, number: layer[number]}, frame)
        line, _ = rings.nearest(place, lambda owner: owner == number)
        assert line is not None
        vertex = reshaping.pick_vertex(rings.sketch, line, place, grip)
        sketch = rings.sketch.with_lines({key: each.with_vertex(vertex) for key, each in rings.sketch.lines.items()})
        return rings, sketch, line, vertex
