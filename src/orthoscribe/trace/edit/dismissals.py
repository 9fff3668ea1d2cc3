"""Problems that the user has chosen to leave. The lines hold them, so they outlast splits, joins and other edits."""

import numpy as np
import shapely

from orthoscribe.trace import polyline
from orthoscribe.trace.edit.faults import Finding
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Dismissal, on_lattice

# An edit or a lesson can turn one of these into the other.
_RELATED_KINDS = ({"near miss", "crossing"}, {"moved", "not seen"}, {"duplicate"})
_DRIFT, _DRIFT_OF_AN_END = 4, 2  # tolerances by which edits may shift a problem that is still the same one


def dismiss(sketch: Sketch, finding: Finding, tolerance: float) -> Sketch:
    """Record that a problem is to be left. A missing road becomes a rejected proposal."""
    if finding.kind == "missing":
        return sketch.with_rejected(finding.points)
    outline = shapely.get_coordinates(_shape(finding.points).simplify(tolerance / 4))
    dismissal = Dismissal(finding.kind, tuple(map(tuple, on_lattice(outline).tolist())))
    lines = {number: sketch.lines[number] for number in (finding.line, finding.other) if number is not None}
    sketch = sketch.with_lines(
        {n: line.tagged(dismissed=(*line.tags.dismissed, dismissal)) for n, line in lines.items()}
    )
    return sketch.with_rejected(np.array([finding.point] * 2))


def remaining(sketch: Sketch, findings: list[Finding], tolerance: float) -> list[Finding]:
    """Return the findings that lie neither at a dismissed point, nor mostly along what their lines have dismissed."""
    points = np.reshape([road[0] for road in sketch.rejected.values() if (road == road[0]).all()], (-1, 2))
    return [
        finding
        for finding in findings
        if np.hypot(*(points - finding.point).T).min(initial=np.inf) > tolerance / 4
        and not _is_dismissed_on_its_lines(sketch, finding, tolerance)
    ]


def _is_dismissed_on_its_lines(sketch: Sketch, finding: Finding, tolerance: float) -> bool:
    if finding.line is None:
        return False
    held = set(sketch.lines[finding.line].tags.dismissed)
    if finding.other is not None:
        held &= set(sketch.lines[finding.other].tags.dismissed)
    kinds = next(kinds for kinds in _RELATED_KINDS if finding.kind in kinds)
    shapes = [_shape(np.array(each.points)) for each in held if each.kind in kinds]
    if not shapes:
        return False
    drift = tolerance * (_DRIFT_OF_AN_END if finding.kind == "near miss" else _DRIFT)
    stations = shapely.points(polyline.resample(finding.points, tolerance))
    return bool(shapely.dwithin(shapely.GeometryCollection(shapes), stations, drift).mean() > 0.5)


def _shape(points: np.ndarray) -> shapely.Geometry:
    return shapely.LineString(points) if polyline.length(points) else shapely.Point(points[0])
