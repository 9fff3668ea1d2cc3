"""Smoothing the borders between regions of pixels, so that neighbours still share them exactly."""

import numpy as np
import shapely
from scipy import sparse

_ROUNDS = 12
_REACH = 0.45  # pixels that a corner may move. Each stays in a square of its own, so no two borders can cross
_SIMPLIFIED = 0.35  # pixels


def smooth_borders(shapes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Return smooth polygons for those that follow the pixels of all the (rows, cols) numbered `regions`.

    The corners of the pixels are drawn towards their neighbours along each border (Gibson's surface nets, 1998).
    Junctions stay where they are, and so does the array's own edge.
    """
    corners = np.arange((regions.shape[0] + 1) * (regions.shape[1] + 1)).reshape(regions.shape[0] + 1, -1)
    across, down = regions[1:] != regions[:-1], regions[:, 1:] != regions[:, :-1]
    starts = np.concatenate([corners[1:-1, :-1][across], corners[:-1, 1:-1][down]])
    ends = np.concatenate([corners[1:-1, 1:][across], corners[1:, 1:-1][down]])
    used, places = np.unique([starts, ends], return_inverse=True)
    links = sparse.coo_array((np.ones(len(starts)), tuple(places.reshape(2, -1))), (len(used),) * 2).tocsr()
    links = links + links.T
    free = (links.sum(axis=1) == 2)[:, None]

    def smoothed(values: np.ndarray) -> np.ndarray:
        for _ in range(_ROUNDS):
            values = np.where(free, values / 2 + links @ values / 4, values)
        return values

    points = np.column_stack(np.divmod(used, corners.shape[1])[::-1]).astype(float)
    once = smoothed(points)
    moves = np.zeros((corners.size, 2))
    moves[used] = np.clip(once + smoothed(points - once) - points, -_REACH, _REACH)  # twice, so that nothing shrinks

    def moved(vertices: np.ndarray) -> np.ndarray:
        whole = np.rint(vertices).astype(int)
        return np.asarray(whole + moves[corners[whole[:, 1], whole[:, 0]]])

    smooth = shapely.transform(shapely.segmentize(shapes, 1.000001), moved)
    return np.asarray(shapely.coverage_simplify(smooth, _SIMPLIFIED, simplify_boundary=False))
