"""Keeping roads out of buildings. Everything is in cells."""

import numpy as np
import shapely
from scipy import ndimage

from orthoscribe.pretrained.cover import BUILDING, cover_maps
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.prior import CELL, PriorView
from orthoscribe.trace.network import graph

_FAINT = 0.3  # evidence. Above it, the road network is right more often than the cover network
_ROOF, _NARROWEST = 0.6, 2  # the likelihood of a building, and at how many vertices in a row
_ZOOM = 4 / 3  # the cover network knows finer pixels than the road network
_CONTEXT, _VERTICES_AT_ONCE = 7, 16


def cut_at_buildings(roads: np.ndarray, imagery: Imagery, view: PriorView, least_confidence: float) -> np.ndarray:
    """Return the roads without each faint stretch that leads through a building. Their vertices must be close.

    Only those stretches are shown to the cover network, and not even those of a dead end under `least_confidence`.
    """
    if not len(roads):
        return roads
    points, owners = shapely.get_coordinates(roads, include_z=True, return_index=True)
    doomed = graph.loose_ends(roads).any(axis=1) & (graph.confidences(roads) < least_confidence)
    kept = np.full(len(points), True)
    for stretch in _runs((points[:, 2] < _FAINT) & ~doomed[owners], owners):
        if len(stretch) > _NARROWEST and _crosses_a_roof(points[stretch, :2], imagery, view):
            kept[stretch] = False
    cut = np.isin(owners, owners[~kept])
    pieces = [points[run] for run in _runs(kept & cut, owners) if len(run) > 1]
    return np.concatenate([np.delete(roads, owners[~kept]), graph.lines_from(pieces)])


def _runs(chosen: np.ndarray, owners: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each run of chosen vertices within one line."""
    indices = np.flatnonzero(chosen)
    return np.split(indices, np.flatnonzero((np.diff(indices) > 1) | (np.diff(owners[indices]) != 0)) + 1)


def _crosses_a_roof(points: np.ndarray, imagery: Imagery, view: PriorView) -> bool:
    pieces = np.array_split(points, len(points) // _VERTICES_AT_ONCE + 1)
    on_roof = np.concatenate([_building_likelihoods(piece, imagery, view) for piece in pieces]) > _ROOF
    return bool(ndimage.binary_erosion(on_roof, np.ones(_NARROWEST, bool)).any())


def _building_likelihoods(points: np.ndarray, imagery: Imagery, view: PriorView) -> np.ndarray:
    low = np.floor(points.min(axis=0)).astype(int) - _CONTEXT
    size = np.ceil(points.max(axis=0)).astype(int) + _CONTEXT + 1 - low
    (left, top), (width, height) = (CELL * low).tolist(), (CELL * size).tolist()
    rgb, _ = imagery.read(left, top, width, height, view.scale, natural=True)
    maps = cover_maps(np.ascontiguousarray(rgb.transpose(2, 0, 1)), 1 / _ZOOM)
    cols, rows = ((points - low + 0.5) * CELL / maps.pixel).astype(int).T
    return np.asarray(maps.likelihoods[rows, cols, BUILDING])
