"""Running ahead: setting out, following the evidence, and ending where the road does."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.guided.beam import STEP, BeamPath, look_ahead
from orthoscribe.trace.guided.centring import move_to_ridge, straightened
from orthoscribe.trace.guided.evidence import Belief, Evidence, EvidenceWindow
from orthoscribe.trace.guided.hidden import across_gap, judge_gaps
from orthoscribe.trace.guided.prior import Tone
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.stroke import StopReason

_HORIZON, _COMMITTED = 30, 18  # steps: each search looks this far, and this much of it is kept
_REACH = _HORIZON * STEP + 4
_LONGEST = 500  # steps
_ARM = 6  # steps over which a road's direction at a junction is judged
_OWN_WIDTH = 11  # cells
_FAN = np.linspace(-1, 1, 5)


class TrackedRoad(NamedTuple):
    """A road that was followed, in cells, and why it was followed no farther."""

    points: np.ndarray  # (N, 2), a step apart
    strengths: np.ndarray  # the evidence at each
    reason: StopReason


def roads_leaving(evidence: Evidence, belief: Belief, point: np.ndarray, settings: GuidedSettings) -> list[BeamPath]:
    """Return the distinct roads that leave a point, strongest first."""
    window = evidence.around(belief, point[None], _REACH, lift=settings.lift)
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    rays = window.at(point + np.arange(3.0, 15)[:, None, None] * polyline.unit_vectors(angles), angles).mean(axis=0)
    peaks = (rays >= np.roll(rays, 1)) & (rays > np.roll(rays, -1)) & (rays > settings.break_even / 3)
    found = [look_ahead(window, point, angle + 0.2 * _FAN, _HORIZON, settings, slack=1.5) for angle in angles[peaks]]
    distinct: list[BeamPath] = []
    for arm in sorted(found, key=lambda arm: -arm.gain):
        if len(arm.points) > _ARM and all(
            polyline.nearest(other.points, arm.points[_ARM])[1] > 2.5 for other in distinct
        ):
            distinct.append(arm)
    # A few steps to a junction are no road of their own: the click was meant to be at that junction.
    stubs = [_through_road(window, arm.points[: 2 * _ARM + 3], 0, settings) is not None for arm in distinct]
    return [arm for arm, stub in zip(distinct, stubs, strict=True) if not stub]


def clear_heading(roads: list[BeamPath], taken: list[bool], settings: GuidedSettings) -> float | None:
    """Return the heading in which to go from a first click, or None if no road stands out.

    A dead end's only road stands out, and so does the stem of a T. `taken` marks the roads that have a line.
    """
    ways = np.array([road.points[_ARM] - road.points[0] for road in roads]).reshape(-1, 2) / (_ARM * STEP)
    merits = np.where(taken, 0.0, [road.gain for road in roads])
    if len(roads) > 2:
        # Nobody starts a line at a junction to trace half of the road that runs through it.
        straightness = -(ways @ ways.T)
        merits[list(np.unravel_index(straightness.argmax(), straightness.shape))] *= settings.through_merit
    best, second = np.sort(np.append(merits, [0, 0]))[::-1][:2]
    clear = settings.clear if len(roads) > 2 else 0.5  # in mid-road, a bend alone can make one way the poorer
    return float(roads[merits.argmax()].headings[0]) if best > 0 and second <= clear * best else None


def follow(
    evidence: Evidence, belief: Belief, start: np.ndarray, heading: float, settings: GuidedSettings
) -> TrackedRoad:
    """Follow the road from the cell `start` on a heading in radians. If none is seen, only `start` is returned."""
    points, strengths = start[None], np.ones(1)
    position = start
    headings = np.array([heading])
    reason = StopReason.FAR
    turned = False
    while len(points) < _LONGEST:
        first = len(points) == 1
        window = evidence.around(belief, position[None], _REACH, lift=settings.lift)
        if turned:
            window = _mask_run(window, points)
        fan = headings[-1] + (0.35 * _FAN if first else np.zeros(1))
        ahead = look_ahead(window, position, fan, _HORIZON, settings, slack=1.5 if first else 0)
        if len(ahead.points) == 1:
            reason = _stop_reason(window, position, float(headings[-1]), settings)
            if reason == StopReason.T_JUNCTION:
                break
            # The last steps are left out, since a road seems to stray as it goes out of sight.
            clear = max(len(points) - 3, 1)
            course = polyline.final_heading(points[:clear], 2 * _ARM * STEP) if clear > _ARM else heading
            if (gap := across_gap(evidence, belief, points[clear - 1], course, settings)) is not None:
                points, strengths = np.vstack([points[:clear], gap]), np.r_[strengths[:clear], np.ones(len(gap))]
                position, headings, reason = gap[-1], np.array([course]), StopReason.FAR
                continue
            ahead = _round_a_corner(_mask_run(window, points), position, float(headings[-1]), settings)
            if len(ahead.points) <= _ARM + 1:
                break
            reason = StopReason.FAR
            turned = True
        met = _through_road(
            window, np.vstack([points[-2 * _ARM - 1 : -1], ahead.points]), min(len(points) - 1, 2 * _ARM), settings
        )
        if met is not None:
            points, strengths = np.vstack([points, met]), np.append(strengths, np.ones(len(met)))
            reason = StopReason.T_JUNCTION
            break
        kept = slice(1, 1 + _COMMITTED)
        crest, strength = move_to_ridge(window, ahead.points[kept], ahead.headings[kept])
        points, strengths = np.vstack([points, crest]), np.append(strengths, strength)
        position, headings = ahead.points[kept][-1], ahead.headings[kept]
    if not belief.share and belief.view.tone == Tone.PLAIN:  # the cover network knows only photographs
        found = len(points)
        points, strengths = judge_gaps(evidence.imagery, belief.view, points, strengths)
        reason = reason if len(points) == found else StopReason.UNSURE
    least = max(settings.end_evidence, np.median(strengths[-_HORIZON:]) / 2)
    sure = int(np.flatnonzero(strengths >= min(least, 1))[-1]) + 1
    # A road that fades, or was never seen, or that only the learner sees, may well go on.
    if reason == StopReason.DEAD_END and (len(points) - sure > _ARM or sure == 1 or belief.share):
        reason = StopReason.UNSURE
    count = len(points) if reason == StopReason.T_JUNCTION else sure
    return TrackedRoad(
        straightened(points[:count], strengths[:count], settings.straightness, pinned=[0]),
        strengths[:count],
        reason,
    )


def _round_a_corner(window: EvidenceWindow, start: np.ndarray, heading: float, settings: GuidedSettings) -> BeamPath:
    """A hairpin or a turning circle costs more than any bend may, so it is tried last, and only on a plain road."""
    tight = replace(settings, turn_cost=2.0, break_even=settings.plain_evidence, enough=0.6, drawdown=1.5)
    return look_ahead(window, start, heading + 0.9 * _FAN, _HORIZON, tight)


def _mask_run(window: EvidenceWindow, points: np.ndarray) -> EvidenceWindow:
    """Clear the evidence along a run, but for its last steps, so that it cannot turn back along itself."""
    free = np.ones(window.values.shape[:2], np.uint8)
    behind = np.rint(points[:-_ARM] - window.corner).astype(np.int32)
    if len(behind):
        cv2.polylines(free, [behind], False, 0, _OWN_WIDTH)
    return EvidenceWindow(window.values * free[..., None], window.corner)


def _through_road(window: EvidenceWindow, path: np.ndarray, behind: int, settings: GuidedSettings) -> np.ndarray | None:
    """If the path soon turns onto a road that runs on straight behind it, return its points up to that road.

    The first `behind` points of the path only lead up to its start, and are left out.
    """
    middles = np.arange(max(behind, _ARM), min(len(path) - _ARM, behind + _COMMITTED + 1))
    if not len(middles):
        return None
    before = _headings_between(path[middles - _ARM], path[middles - 2])
    after = _headings_between(path[middles + 2], path[middles + _ARM])
    bends = np.abs(np.angle(np.exp(1j * (after - before))))
    corners = (bends > settings.bend) & (bends >= np.r_[0, bends[:-1]]) & (bends >= np.r_[bends[1:], 0])
    for middle, came, goes, bend in zip(*(part[corners] for part in (middles, before, after, bends)), strict=True):
        # The other arm must be straighter than this one, unbroken, and apart from it.
        angles = goes + np.linspace(-0.4, 0.4, 7) * min(bend, 1)
        rays = path[middle + 3] - np.arange(4.0, 28, 2)[:, None, None] * polyline.unit_vectors(angles)
        gaps = np.linalg.norm(rays[:, :, None] - path[: middle + 4], axis=-1).min(axis=-1)
        values = window.at(rays, angles)
        own = gaps < 3
        support = np.where(own, 0, values).sum(axis=0) / np.maximum((~own).sum(axis=0), 5)
        if (np.minimum(support, 2 * values[3:8].min(axis=0)) > settings.through_evidence).any():
            # The search cuts the corner, but the road goes straight on to the junction.
            last = max(middle - 3, behind)
            along, across = polyline.unit_vectors(came), polyline.unit_vectors(goes + np.pi / 2)
            distance = (path[middle + 3] - path[last]) @ across / (along @ across)
            return np.vstack([path[behind + 1 : last + 1], path[last] + np.clip(distance, 0.1, 5 * STEP) * along])
    return None


def _headings_between(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    dx, dy = (ends - starts).T
    return np.asarray(np.arctan2(dy, dx))


def _stop_reason(window: EvidenceWindow, end: np.ndarray, heading: float, settings: GuidedSettings) -> StopReason:
    """Tell what a road that goes no farther has come to."""
    angles = heading + np.array([np.linspace(1, 2.1, 5), np.linspace(-2.1, -1, 5)])
    origin = end - STEP * polyline.unit_vectors(heading)
    rays = window.at(origin + np.arange(4.0, 14, 2)[:, None, None, None] * polyline.unit_vectors(angles), angles)
    sides = rays.mean(axis=0).max(axis=1) > settings.through_evidence
    if sides.all():
        return StopReason.T_JUNCTION
    return StopReason.UNSURE if sides.any() else StopReason.DEAD_END
