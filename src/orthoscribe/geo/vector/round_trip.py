"""Coordinates for a file in another system, such that reading them gives back the very same places."""

from collections.abc import Callable

import numpy as np

from orthoscribe.geo.grid import reprojection


def reversible_reprojection(source: str | None, target: str | None) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function of (N, 2) points like `reprojection(source, target)`, which the way back undoes.

    Where a datum has several shifts, PROJ may choose one on the way there and another on the way back, a metre or so
    apart. The result is corrected by what a round trip misses. Points that cannot be transformed are not finite.
    """
    there, back = reprojection(source, target), reprojection(target, source)

    def reprojected(points: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return there(2 * points - back(there(points)))

    return reprojected
