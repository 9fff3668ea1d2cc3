"""Making up for a layer's faults, by what the shipped network sees: lines that lie off, and roads that are missing."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from orthoscribe.jobs.teach.roads.patches import Patch, distances_to
from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import EvidenceWindow

# Lengths are in cells.
_STEPS = np.linspace(-6, 6, 25)
_SHIFTS = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)
_SHIFT_COST = 0.004  # of evidence, for each cell
_NOISE = 0.1  # evidence that does not count, so that lines stay put where no road is seen
_SHARED_LENGTH = 300  # of line: the say that all the patches together have in the shift of one
_SIDESTEPS = np.linspace(-3, 3, 13)
_SIDESTEP_COST, _SIDESTEP_LENGTH = 0.02, 15
_ON_LINE = 3  # within which a road that is seen counts as mapped
_FAINT, _SURE = 0.2, 0.5  # evidence
_FULL_LAYER = 0.92  # the share of the sure roads that a complete layer has, since the network errs too
_FAMILIAR = 0.4  # the share of a layer that the network must see, to be believed in full about missing roads


def aligned(patches: Sequence[Patch]) -> tuple[list[Patch], np.ndarray]:
    """Return the patches with their lines moved onto the roads, and the (N, 2) shift of each as a whole.

    A patch in which little is seen moves as the others do. Then each line may step aside, smoothly along its length.
    """
    totals, lengths = map(np.array, zip(*map(_evidence_by_shift, patches), strict=True))
    overall = totals.sum(axis=0) / (lengths.sum() + _SHARED_LENGTH)
    common = _SHIFTS[np.argmax(overall - _SHIFT_COST * np.hypot(*_SHIFTS.T))]
    merits = (totals + _SHARED_LENGTH * overall) / (lengths[:, None] + _SHARED_LENGTH)
    shifts = _SHIFTS[np.argmax(merits - _SHIFT_COST * np.hypot(*(_SHIFTS - common).T), axis=1)]
    moved = [
        replace(patch, lines=[_sidestepped(line + shift, patch.evidence) for line in patch.lines])
        for patch, shift in zip(patches, shifts, strict=True)
    ]
    return moved, shifts


def _evidence_by_shift(patch: Patch) -> tuple[np.ndarray, float]:
    """Return the sum of the evidence along the lines for each of the shifts, and the lines' length."""
    points, headings = (each[::2] for each in stations(patch))
    return 2 * _above_noise(patch.evidence.at(points + _SHIFTS[:, None], headings)).sum(axis=1), 2.0 * len(points)


def _sidestepped(line: np.ndarray, evidence: EvidenceWindow) -> np.ndarray:
    headings = polyline.headings(line)
    sideways = polyline.unit_vectors(headings + np.pi / 2)
    across = _above_noise(evidence.at(line[:, None] + _SIDESTEPS[:, None] * sideways[:, None], headings[:, None]))
    merits = (
        ndimage.gaussian_filter1d(across, _SIDESTEP_LENGTH, axis=0, mode="constant") - _SIDESTEP_COST * _SIDESTEPS**2
    )
    steps = ndimage.gaussian_filter1d(_SIDESTEPS[merits.argmax(axis=1)], _SIDESTEP_LENGTH / 3)
    return np.asarray(line + steps[:, None] * sideways)


def _above_noise(evidence: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(evidence - _NOISE, 0))


def stations(patch: Patch) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 2) vertices of a patch's lines that lie on its known ground, and their (N,) headings."""
    points = np.vstack([np.empty((0, 2)), *patch.lines])
    headings = np.concatenate([np.empty(0), *map(polyline.headings, patch.lines)])
    known = ndimage.map_coordinates(patch.known, (points - 0.5).T[::-1], order=0)
    return points[known], headings[known]


def share_seen(patches: Sequence[Patch], evidence: Sequence[EvidenceWindow]) -> float:
    """Return the share of the lines' length on which there is evidence of a road, given that for each patch."""
    seen = []
    for patch, window in zip(patches, evidence, strict=True):
        points, headings = stations(patch)
        aside = np.array([-1, 0, 1])[:, None, None] * polyline.unit_vectors(headings + np.pi / 2)
        seen.append(window.at(points + aside, headings).max(axis=0) > _FAINT)
    return float(np.concatenate(seen).sum() / max(sum(map(len, seen)), 1))


def cell_weights(patches: Sequence[Patch]) -> tuple[list[np.ndarray], float]:
    """Return how much each cell of each patch counts, and the estimated share of the roads that the layer has.

    That share is the layer's share of the roads that the network is sure of. Off the lines, a
    cell counts by the chance that it is no missing road. The lines count for the missing roads too.
    """
    on_lines = [distances_to(patch.lines, patch.known.shape) <= _ON_LINE for patch in patches]
    sure = [patch.known & (patch.evidence.values[..., 0] > _SURE) for patch in patches]
    mapped = sum(int((own & on_line).sum()) for own, on_line in zip(sure, on_lines, strict=True))
    belief = min(share_seen(patches, [patch.evidence for patch in patches]) / _FAMILIAR, 1)
    missing = max(1 - (mapped + 1) / (sum(int(own.sum()) for own in sure) + 1) / _FULL_LAYER, 0)
    completeness = 1 - belief * missing
    weights = []
    for patch, on_line in zip(patches, on_lines, strict=True):
        crests = cv2.dilate(np.ascontiguousarray(patch.evidence.values[..., 0]), np.ones((5, 5), np.uint8))
        road = belief * np.minimum(crests / _SURE, 0.99)
        no_road = (1 - road) / (1 - completeness * road)
        weights.append(np.where(on_line, min(1 / completeness, 2), no_road).astype(np.float32) * patch.known)
    return weights, completeness
