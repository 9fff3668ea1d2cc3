"""Where more objects like the accepted ones may be."""

from itertools import product

import cv2
import numpy as np
from skimage.feature import peak_local_max

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.outline.clicking.lessons import Lesson
from orthoscribe.outline.clicking.prompt import Bounds
from orthoscribe.outline.clicking.views import USUAL_SIDE, View, look
from orthoscribe.pretrained.clicks import CELLS

_MOST_VIEWS = 400
_SMOOTHING = 2.0  # cells
_LEAST_PEAK = 0.1


def likely_places(plane: Plane, lesson: Lesson, box: Bounds) -> np.ndarray:
    """Return (N, 2) places in a box that look like the middle of such an object, the likeliest first.

    A box of more than about sixty such objects a side is a `UsageError`.
    """
    cell = View.around((0, 0), np.median(lesson.sides) / USUAL_SIDE).cell
    corners = np.clip(np.reshape(box, (2, 2)), 0, plane.size)
    left, top = np.floor(corners[0] / cell).astype(int).tolist()
    cols, rows = np.maximum(np.ceil((corners[1] / cell - (left, top)) / CELLS), 1).astype(int).tolist()
    if cols * rows > _MOST_VIEWS:
        raise UsageError(
            "That box is too large to search for objects of this size. Take a smaller one, or teach a model."
        )
    likeness = np.empty((rows, CELLS, cols, CELLS), np.float32)
    for row, col in product(range(rows), range(cols)):
        sight = look(plane, View(left + col * CELLS, top + row * CELLS, cell))
        likeness[row, :, col] = np.where(sight.valid, lesson.likeness(sight), -1)
    smooth = cv2.GaussianBlur(likeness.reshape(rows * CELLS, -1), (0, 0), _SMOOTHING)
    peaks = peak_local_max(smooth, min_distance=3, threshold_abs=_LEAST_PEAK, exclude_border=False)
    places = View(left, top, cell).to_frame(peaks[:, ::-1] + 0.5)
    return np.asarray(places[((places >= corners[0]) & (places <= corners[1])).all(axis=1)])
