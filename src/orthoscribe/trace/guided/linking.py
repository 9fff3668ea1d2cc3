"""The way from a line to a click: along the evidence, or plainly where that shows nothing better."""

from typing import NamedTuple

import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.guided.centring import SPACING, centre_paths, straightened
from orthoscribe.trace.guided.evidence import Belief, Evidence, EvidenceWindow
from orthoscribe.trace.guided.route import cheapest_path, step_costs
from orthoscribe.trace.guided.settings import GuidedSettings

_FARTHEST = 400  # cells; a click beyond that gets a straight segment, since no search would answer in time
_ON_THE_RUN, _EASING = 0.7, 4.5  # a click so near to the run cuts it, and bends this much of it
_MOVED = 80  # the most of a run that a click beside it moves
_RESTART = 30  # the most of a run that is given up for a straight segment from the last click
_WIDEST_ARC = 0.9  # radians between the line's heading and the click
_STRAIGHT_PRICE, _ARC_PRICE = 0.97, 0.93  # factors on the cost, so that a plain shape wins where it is about as good


class CellLink(NamedTuple):
    """A way to a click, in cells."""

    kept: float  # the length of the line that stays
    path: np.ndarray  # (N, 2): from there to the click, both included


def link(
    evidence: Evidence, belief: Belief, line: np.ndarray, clicked: float, goal: np.ndarray, settings: GuidedSettings
) -> CellLink:
    """Return the way to `goal` from a line of (N, 2) cells, whose last click is at the distance `clicked` along it.

    It may leave from anywhere on the run beyond that click, so one click both corrects a run and goes on.
    """
    length = polyline.length(line)
    distances = np.linspace(clicked, length, int((length - clicked) * 1.5) + 2)
    sources = polyline.points_at(line, distances)
    gaps = np.hypot(*(sources - goal).T)
    nearest = int(gaps.argmin())
    if gaps[nearest] > _FARTHEST:
        return _straight(line, length, goal)
    if gaps[nearest] < _ON_THE_RUN:
        return _straight(line, max(distances[nearest] - _EASING, clicked), goal)
    if gaps[nearest] < settings.beside and 0 < nearest < len(gaps) - 1:
        return _moved_run(line, max(distances[nearest] - _MOVED, clicked), distances[nearest], goal, settings)

    margin = min(45 + 0.15 * gaps[nearest], 70)
    window = evidence.around(belief, np.array([goal, sources[nearest]]), margin, lift=settings.lift)
    source, path = cheapest_path(window, sources, goal, settings.contrast, spacing=distances[1] - distances[0])
    (path,) = centre_paths(window, [np.vstack([sources[source], path[1:-1], goal])], settings.stiffness)
    found = CellLink(distances[source], path)
    starts = [clicked, found.kept] if 0 < found.kept - clicked < _RESTART else [found.kept]
    offers = [(found, 1.0)]
    offers += [(_straight(line, start, goal), _STRAIGHT_PRICE) for start in starts]
    offers += [(arc, _ARC_PRICE) for start in starts if (arc := _arc(line, start, goal))]
    costs = [price * _cost(window, line, starts[0], way, settings) for way, price in offers]
    return offers[int(np.argmin(costs))][0]


def _straight(line: np.ndarray, kept: float, goal: np.ndarray) -> CellLink:
    return CellLink(kept, np.array([polyline.points_at(line, kept), goal]))


def _arc(line: np.ndarray, kept: float, goal: np.ndarray) -> CellLink | None:
    """Return a curve that carries on the line's turn, as a hidden road would, or None if the click makes a corner."""
    start = polyline.points_at(line, kept)
    chord = complex(*(goal - start))
    if kept < 5 or abs(chord) < 2 * SPACING:
        return None
    turn = np.angle(complex(*(start - polyline.points_at(line, kept - 10))) / chord)
    if abs(turn) > _WIDEST_ARC:
        return None
    # The circle through three evenly spaced clicks leaves the second at half of the turn there.
    along = np.linspace(0, 1, int(abs(chord) / SPACING) + 2)
    arc = chord * (along + 1j * np.tan(turn / 2) * along * (1 - along))
    return CellLink(kept, start + np.column_stack([arc.real, arc.imag]))


def _moved_run(line: np.ndarray, start: float, end: float, goal: np.ndarray, settings: GuidedSettings) -> CellLink:
    """A click just beside a run says that it lies off the road's middle, so it is moved over and not given a hook."""
    path = polyline.resample(line, SPACING, start, end)
    shift, straight = goal - path[-1], _straight(line, start, goal)
    across = polyline.unit_vectors(polyline.final_heading(straight.path, np.inf) + np.pi / 2)
    if np.abs((path - goal) @ across).max() < np.hypot(*shift) + 1:
        return straight
    path += np.linspace(0, 1, len(path))[:, None] * shift
    return CellLink(start, straightened(path, np.full(len(path), 0.2), settings.straightness, pinned=[0, -1]))


def _cost(window: EvidenceWindow, line: np.ndarray, start: float, way: CellLink, settings: GuidedSettings) -> float:
    """Return the cost of going from the distance `start` along the line to the click, by this way."""
    points = polyline.resample(np.vstack([polyline.resample(line, SPACING, start, way.kept), way.path]), 1.0)
    evidence = 0.6 * window.at(points, polyline.headings(points)) + 0.4 * window.at(points)
    return float(step_costs(evidence + 0.03, settings.contrast).mean() * polyline.length(points))
