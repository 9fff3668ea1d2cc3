"""Running on from a line's last click, in the manner in which the user has drawn up to there."""

import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import Belief, Evidence, EvidenceWindow
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.guided.tracking import TrackedRoad, follow
from orthoscribe.trace.stroke import StopReason

_TAIL = 16  # cells of the line that show how it is being drawn
_SLIP = 1.0  # cells from the ridge, within which a click is only a slip of the hand
_FADING = 150  # cells over which a run drifts back to the ridge
_UNSEEN, _SWERVE = 0.15, 0.3  # on less evidence than this, a line's run may not set out at more than this angle


def run_on(evidence: Evidence, belief: Belief, line: np.ndarray, settings: GuidedSettings) -> TrackedRoad:
    """Follow the road from the end of a line of two or more cells."""
    tip, heading = line[-1], polyline.final_heading(line, 5.0)
    window = evidence.around(belief, tip[None], _TAIL + 8, lift=settings.lift)
    course = polyline.final_heading(line, 10.0)
    if offset := _offset_of_ridge(window, tip, course, settings):
        # The user has drawn beside the ridge, as on one side of a wide road, so the run keeps that distance.
        road = follow(evidence, belief, tip + offset * polyline.unit_vectors(course + np.pi / 2), course, settings)
        road = road._replace(points=np.vstack([tip, _shifted(road.points, -offset)[1:]]))
    else:
        road = follow(evidence, belief, tip, heading, settings)

    # A line along something that the evidence does not show must not turn off onto a road that it only passes.
    tail = polyline.resample(line, 2.0, polyline.length(line) - _TAIL)
    way = polyline.points_at(road.points, 10.0) - tip
    swerves = way @ polyline.unit_vectors(heading) < np.cos(_SWERVE) * np.hypot(*way)
    if swerves and np.median(window.at(tail, polyline.headings(tail))) < _UNSEEN:
        return TrackedRoad(tip[None], np.ones(1), StopReason.UNSURE)
    return road


def _offset_of_ridge(window: EvidenceWindow, point: np.ndarray, heading: float, settings: GuidedSettings) -> float:
    """Return how far to the right of a point a ridge runs on this heading. It is 0 if on the point, or if none does."""
    forward, right = polyline.unit_vectors([heading, heading + np.pi / 2])
    offsets = np.linspace(-settings.beside, settings.beside, 17)
    places = point + offsets[:, None, None] * right + np.arange(-6, 5, 2)[:, None] * forward
    strengths = window.at(places, np.array(heading)).mean(axis=1)
    best = (strengths * np.exp(-((offsets / settings.beside) ** 2))).argmax()
    return float(offsets[best]) if strengths[best] > settings.break_even and abs(offsets[best]) >= _SLIP else 0.0


def _shifted(points: np.ndarray, offset: float) -> np.ndarray:
    """Move a run to the right by an offset that fades along it."""
    if len(points) < 2:
        return points
    offsets = offset * np.exp(-polyline.distances_along(points) / _FADING)
    return np.asarray(points + offsets[:, None] * polyline.unit_vectors(polyline.headings(points) + np.pi / 2))
