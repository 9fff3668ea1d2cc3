"""Where an image has data."""

import cv2
import numpy as np

from orthoscribe.trace.feature_maps import FeatureMaps, Imagery


class Coverage:
    """Tells which points lie on an image's data, and not on nodata or outside it."""

    def __init__(self, imagery: Imagery) -> None:
        self._maps = FeatureMaps(imagery, _without_specks, margin=4)

    def __call__(self, points: np.ndarray, spacing: float) -> np.ndarray:
        """Return (N,) booleans that tell which of the (N, 2) points of a line lie on data.

        `spacing` is the distance between them in pixels. Points that are far apart are judged on coarser pixels.
        """
        scale = float(2 ** int(np.log2(max(spacing / 8, 1))))
        pieces = np.array_split(points, len(points) // 32 + 1)  # so that no window spans the whole line
        samples = [self._maps.sample(piece, np.zeros(len(piece)), np.zeros((1, 1, 2)), scale) for piece in pieces]
        return np.asarray(np.concatenate(samples)[:, 0, 0] > 0.5)


def _without_specks(_: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A few pixels of nodata, such as a white car's, are an occlusion and not an edge."""
    return cv2.morphologyEx(valid.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))[..., None]
