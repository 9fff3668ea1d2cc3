"""The ridges of the evidence, as lines. Everything is in cells."""

import cv2
import numpy as np
import shapely
from skimage.morphology import skeletonize

from orthoscribe.compiling import kernel
from orthoscribe.trace.guided.evidence import EvidenceWindow, bilinear
from orthoscribe.trace.guided.prior import DIRECTIONS
from orthoscribe.trace.polyline import unit_vectors

_RIM, _LONGEST_ON_RIM = 1, 7  # the width of the data's rim, and how far a line may run in it
_SMALLEST_HOLE, _SMALLEST_SLIT = 12, 80  # in a ridge. A slit is a hole that is nowhere three cells wide
_OVERHANG = 2
_FAINTEST = 0.05  # evidence that is worth smoothing
_ALONG, _SHARE_ALONG = 5.0, 0.7  # the deviation of the smoothing along roads, and its share in the result
_OFFSETS = np.arange(-2 * _ALONG, 2 * _ALONG + 1, 2)
_WEIGHTS = np.exp(-0.5 * (_OFFSETS / _ALONG) ** 2)
_DIRECTED = 0.88  # of the evidence for any road, that the road's own direction usually gets
# A ridge lies above this share of its surroundings, plus that. Or a dual carriageway would melt into one road.
_PROMINENCE, _CONTRAST = 0.89, 0.02
_HEADINGS = unit_vectors(np.arange(DIRECTIONS) * np.pi / DIRECTIONS)
_STEPS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])


def ridge_lines(window: EvidenceWindow, least: float) -> np.ndarray:
    """Return lines from cell to cell along the ridges that are higher than `least`. They meet only at their ends.

    None runs along the edge of the data, where the network sees only half of what is there.
    """
    evidence = window.values[..., 0].copy()
    nodata = (evidence == 0).view(np.uint8)
    _smooth_along_roads(window.values, evidence)
    ridge = (evidence > least) & (evidence > _PROMINENCE * cv2.GaussianBlur(evidence, (9, 9), 1.5) + _CONTRAST)
    # Where a ridge is cut off by the window's edge, thinning would hook into one of its corners.
    skeleton = skeletonize(np.pad(_without_holes(ridge), _OVERHANG, "edge"))[_OVERHANG:-_OVERHANG, _OVERHANG:-_OVERHANG]
    square = np.ones((2 * _RIM + 1,) * 2, np.uint8)
    on_rim = skeleton & (cv2.dilate(nodata, square, borderType=cv2.BORDER_CONSTANT, borderValue=[1]) > 0)
    patches, sizes = _patches(on_rim, 8)
    skeleton[on_rim] = sizes[patches[on_rim]] < _LONGEST_ON_RIM
    walk = _walk(np.pad(skeleton, 1))
    if not len(walk):
        return np.empty(0, object)
    return np.asarray(shapely.linestrings(walk[:, :2] - 1.0 + window.corner, indices=walk[:, 2]))


@kernel(fastmath=True)
def _smooth_along_roads(values: np.ndarray, mixed: np.ndarray) -> None:
    """Mix a copy of the evidence with that of the best direction, averaged along it. A line gains, and a blot loses."""
    rows, cols = values.shape[:2]
    for row in range(rows):
        for col in range(cols):
            here = mixed[row, col]
            if here < _FAINTEST:
                continue
            best = 0.0
            for k in range(DIRECTIONS):
                if values[row, col, 1 + k] < 0.25 * here:
                    continue
                total, whole = 0.0, 1e-6
                for step in range(len(_OFFSETS)):
                    x, y = col + _OFFSETS[step] * _HEADINGS[k, 0], row + _OFFSETS[step] * _HEADINGS[k, 1]
                    if 0 <= x < cols - 1 and 0 <= y < rows - 1:
                        total += _WEIGHTS[step] * bilinear(values, x, y, 1 + k)
                        whole += _WEIGHTS[step]
                best = max(best, total / whole)
            mixed[row, col] += _SHARE_ALONG * (best / _DIRECTED - here)


def _without_holes(ridge: np.ndarray) -> np.ndarray:
    """Each hole would split a road in two for a few cells."""
    holes, sizes = _patches(~ridge, 4)
    wide = np.zeros(len(sizes), bool)
    wide[holes[cv2.erode((~ridge).view(np.uint8), np.ones((3, 3), np.uint8)) > 0]] = True
    return np.asarray(ridge | (sizes < np.where(wide, _SMALLEST_HOLE, _SMALLEST_SLIT)).take(holes))


def _patches(mask: np.ndarray, connectivity: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of each cell's patch, and the size of each patch."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity)
    return labels, stats[:, cv2.CC_STAT_AREA]


@kernel()
def _walk(skeleton: np.ndarray) -> np.ndarray:
    """Return the (N, 3) column, row and line's number of the vertices of a skeleton that has an empty border."""
    rows, cols = skeleton.shape
    links = np.zeros((rows, cols), np.uint8)  # a bit for each of the steps that is yet to be walked
    degrees = np.zeros((rows, cols), np.uint8)
    count = 0
    for y in range(rows):
        for x in range(cols):
            for k in range(8 if skeleton[y, x] else 0):
                right, down = _STEPS[k, 0], _STEPS[k, 1]
                # A diagonal is a link only where there is no way round the corner.
                if skeleton[y + down, x + right] and (k < 4 or not (skeleton[y, x + right] or skeleton[y + down, x])):
                    links[y, x] |= 1 << k
                    degrees[y, x] += 1
                    count += 1
    walk = np.empty((count, 3), np.int64)
    count = line = 0
    for rings in range(2):  # a ring has no node, and begins anywhere
        for top in range(rows):
            for left in range(cols):
                while links[top, left] and (rings or degrees[top, left] != 2):
                    x, y, first = left, top, count
                    while True:
                        walk[count, 0], walk[count, 1], walk[count, 2] = x, y, line
                        count += 1
                        if count > first + 1 and (degrees[y, x] != 2 or not links[y, x]):
                            break
                        k = 0
                        while not links[y, x] >> k & 1:
                            k += 1
                        links[y, x] ^= 1 << k
                        x, y = x + _STEPS[k, 0], y + _STEPS[k, 1]
                        links[y, x] ^= 1 << (k ^ 2)  # the step back
                    line += 1
    return walk[:count]
