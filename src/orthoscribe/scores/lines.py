"""Lines agree, by length, where they lie within a tolerance of one another."""

import numpy as np
import shapely

from orthoscribe.scores.agreement import Agreement


def line_agreement(result: np.ndarray, reference: np.ndarray, tolerance: float) -> Agreement:
    """Return the lengths of two arrays of lines, and the length within `tolerance` of each other.

    All are in the units of the coordinates. A line that is drawn twice is right only once.
    """
    shared = min(_length_near(result, reference, tolerance), _length_near(reference, result, tolerance))
    return Agreement(shared, float(shapely.length(result).sum()), float(shapely.length(reference).sum()))


def _length_near(lines: np.ndarray, others: np.ndarray, tolerance: float) -> float:
    spacing = max(tolerance / 4, shapely.length(lines).sum() / 2e6)
    points, owners = shapely.get_coordinates(shapely.segmentize(lines, spacing), return_index=True)
    within = owners[1:] == owners[:-1]
    middles, lengths = ((points[1:] + points[:-1]) / 2)[within], np.hypot(*np.diff(points, axis=0)[within].T)
    near = shapely.STRtree(others).query(shapely.points(middles), "dwithin", tolerance)[0]
    return float(lengths[np.unique(near)].sum())
