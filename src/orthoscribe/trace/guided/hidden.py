"""Going straight on where trees or a shadow hide a road, and it comes out again beyond them."""

import cv2
import numpy as np

from orthoscribe.pretrained.cover import PAVED, TREE, cover_maps
from orthoscribe.trace import polyline
from orthoscribe.trace.feature_maps import Imagery, grey
from orthoscribe.trace.guided.beam import STEP
from orthoscribe.trace.guided.evidence import Belief, Evidence
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.guided.settings import GuidedSettings

_ANGLES = np.array([0, -0.03, 0.03, -0.06, 0.06, -0.1, 0.1])  # from the road's heading, the straightest first
_PLAIN = 6  # steps for which the road must be in plain view beyond the gap
_SHORTEST = 4  # steps; the beam search crosses less by itself
_SHADE = 0.55  # the brightness of a shadow, as a share of that of the road in the sun
_MOST = 0.6  # of a gap
_FAINT, _SURE = 0.3, 0.45  # a gap has less evidence than the first, and the road on both sides more than the second
_LONGEST_JUDGED = 30  # steps; what is faint for longer is a faint road
_DETAIL, _MARGIN = 4, 8  # the cover network is shown so many pixels to a cell, and so many cells around the gap


def across_gap(
    evidence: Evidence, belief: Belief, start: np.ndarray, heading: float, settings: GuidedSettings
) -> np.ndarray | None:
    """Return the (N, 2) steps after `start` up to where the road is seen again, in line with its heading.

    It is None if there is no such place, or if the ground between is in plain view: that is a dead end.
    """
    distances = np.arange(1, settings.longest_hidden // STEP + _PLAIN + 1) * STEP
    angles = heading + _ANGLES
    rays = start + distances[:, None, None] * polyline.unit_vectors(angles)
    seen = evidence.around(belief, rays.reshape(-1, 2), 2).at(rays, angles) > settings.through_evidence
    plain = np.asarray(np.lib.stride_tricks.sliding_window_view(seen, _PLAIN, axis=0).all(axis=-1))
    found = np.argwhere(plain[_SHORTEST:])
    if not len(found):
        return None
    step, ray = found[0]
    path = rays[: _SHORTEST + step + 2, ray]
    unseen = ~seen[: len(path), ray]
    if unseen.sum() < _SHORTEST:
        return None
    hidden, _ = _ground(evidence.imagery, belief.view, np.vstack([start, path]))
    return path if hidden[1:][unseen].mean() >= _MOST else None


def judge_gaps(
    imagery: Imagery, view: PriorView, points: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Look at the ground wherever a run of (N, 2) cells has crossed a gap in a plain road's evidence.

    Return its points and strengths. A hidden stretch is made straight, unless it plainly bends, and has the strength 1.
    At a gap in open ground the run is cut off.
    """
    points, strengths = points.copy(), strengths.copy()
    for first, after in np.flatnonzero(np.diff(strengths < _FAINT, prepend=False, append=False)).reshape(-1, 2):
        start, end = max(first - _PLAIN, 0), min(after + _PLAIN, len(points))
        sure = min(strengths[start:first].max(initial=0), strengths[after:end].max(initial=0)) > _SURE
        if not (sure and _SHORTEST <= after - first <= _LONGEST_JUDGED):
            continue
        hidden, unpaved = (part[first - start : after - start] for part in _ground(imagery, view, points[start:end]))
        if hidden.mean() >= _MOST:
            strengths[first:after] = 1
            if _in_line(points[max(start - _PLAIN, 0) : start + 1], points[end - 1 : end + _PLAIN]):
                points[start:end] = np.linspace(points[start], points[end - 1], end - start)
        elif (unpaved & ~hidden).mean() >= _MOST:
            return points[:first], strengths[:first]
    return points, strengths


def _in_line(before: np.ndarray, beyond: np.ndarray) -> bool:
    """Tell whether two stretches of (N, 2) cells lie on one straight line."""
    chord = np.array([before[0], beyond[-1]])
    return max(polyline.nearest(chord, point)[1] for point in (before[-1], beyond[0])) < 0.5


def _ground(imagery: Imagery, view: PriorView, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tell which of (N, 2) cells, with an end on sunlit road, lie under trees or shadow, and which are unpaved."""
    corner = np.floor(points.min(axis=0)).astype(int) - _MARGIN
    size = np.ceil(points.max(axis=0)).astype(int) + _MARGIN - corner
    left, top, width, height = (_DETAIL * np.r_[corner, size]).tolist()
    rgb, _ = imagery.read(left, top, width, height, view.cell / _DETAIL, natural=True)
    cols, rows = np.rint(points - corner).astype(int).T
    cover = cover_maps(np.ascontiguousarray(rgb.transpose(2, 0, 1)), 1)
    trees, paved = cover.likelihoods_at(_DETAIL, [TREE, PAVED])[:, rows, cols]
    brightness = cv2.resize(grey(rgb), size.tolist(), interpolation=cv2.INTER_AREA)[rows, cols]
    return (trees > 0.5) | (brightness < _SHADE * brightness[[0, -1]].max()), paved < 0.2
