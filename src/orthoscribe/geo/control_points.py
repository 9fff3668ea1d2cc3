"""The polynomial that ground control points give, from pixels to the map."""

from collections.abc import Sequence

import numpy as np

_LINEAR_TERMS = 3
_WELL_SPREAD = 0.02  # the least singular value of a quadratic fit, as a share of the greatest


class Polynomial:
    """Fitted to rows of (column, row, x, y) by least squares.

    It is quadratic from six points on, as GDAL's is, so that results overlay the image in QGIS. Points that cannot fix
    a curve, such as two rows of them, give an affine one.
    """

    def __init__(self, control_points: Sequence[Sequence[float]]) -> None:
        pixels, places = np.hsplit(np.array(control_points, float), 2)
        self._mean, self._spread = pixels.mean(axis=0), pixels.std(axis=0)
        self._origin = places.mean(axis=0)
        terms = np.column_stack(self._terms(pixels))
        if np.linalg.matrix_rank(terms, rtol=_WELL_SPREAD) < terms.shape[1]:
            terms = terms[:, :_LINEAR_TERMS]
        self._coefficients = np.linalg.lstsq(terms, places - self._origin)[0]

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Turn (..., 2) columns and rows into (..., 2) map coordinates."""
        # No matrix product: its rounding depends on a point's place in the array, which would part shared vertices.
        pairs = zip(self._terms(pixels), self._coefficients, strict=False)
        return np.asarray(self._origin + sum(term[..., None] * coefficient for term, coefficient in pairs))

    def _terms(self, pixels: np.ndarray) -> list[np.ndarray]:
        x, y = np.moveaxis((pixels - self._mean) / self._spread, -1, 0)
        return [np.ones_like(x), x, y, x * x, x * y, y * y]
