"""Objects match where their IoU is above a half, so none can match two."""

import numpy as np
import shapely

from orthoscribe.scores.agreement import Agreement

SMALLEST_OBJECT = 10  # pixels; a smaller one in a reference is a slip of the pen


def overlaps(result: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return three (N,) arrays: the result's and the reference's number of each overlapping pair, and its pixels.

    Both inputs are arrays of numbered objects, of the same shape and with 0 for the background.
    """
    both = (result > 0) & (reference > 0)
    base = int(reference.max()) + 1
    pairs, shared = np.unique(result[both].astype(np.int64) * base + reference[both], return_counts=True)
    return *np.divmod(pairs, base), shared


def match_objects(result: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return a boolean for each number of the result, from 0, that tells whether it matches a reference object."""
    ours, theirs, shared = overlaps(result, reference)
    areas = np.bincount(result.ravel())
    # The IoU, shared / (a + b - shared), is above a half.
    good = 3 * shared > areas[ours] + np.bincount(reference.ravel())[theirs]
    return np.isin(np.arange(len(areas)), ours[good])


def polygon_agreement(result: np.ndarray, reference: np.ndarray) -> Agreement:
    """Count the matches between two arrays of polygons, and the polygons of each."""
    ours, theirs = shapely.STRtree(reference).query(result, predicate="intersects")
    shared = shapely.area(shapely.intersection(result[ours], reference[theirs]))
    # The IoU, shared / (a + b - shared), is above a half.
    good = 3 * shared > shapely.area(result[ours]) + shapely.area(reference[theirs])
    # Where polygons overlap in one layer, two may match the same one.
    return Agreement(min(len(set(ours[good])), len(set(theirs[good]))), len(result), len(reference))
