"""Where an image has data."""

import cv2
import numpy as np

from orthoscribe.trace.layers import Imagery, Layers


class Coverage:
    """Judged on pixels `scale` times as large as the image's."""

    def __init__(self, imagery: Imagery, scale: float = 1.0) -> None:
        self._layers, self._scale = Layers(imagery, _without_specks, margin=4), scale

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Which points of a line lie on data."""
        pieces = np.array_split(points, len(points) // 32 + 1)  # so that no window spans the whole line
        samples = [
            self._layers.sample(piece, np.zeros(len(piece)), np.zeros((1, 1, 2)), self._scale) for piece in pieces
        ]
        return np.asarray(np.concatenate(samples)[:, 0, 0] > 0.5)


def _without_specks(_: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A few pixels of nodata, such as a white car's, are an occlusion and not an edge."""
    return cv2.morphologyEx(valid.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))[..., None]
