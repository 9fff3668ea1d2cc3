"""Filling the nodata of a window."""

import cv2
import numpy as np


def mirrored_into_gaps(picture: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Reflect the data of (bands, rows, cols) over the nodata beside it, so that filters meet no false edge.

    Some of the (rows, cols) must be `valid`. Where a reflection would fall on nodata, the nearest data is taken.
    """
    if valid.all():
        return picture
    rows, cols = valid.shape
    _, nearest = cv2.distanceTransformWithLabels(
        (~valid).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    # The labels count the pixels of data from 1. Such a pixel is its own nearest, and so stays as it is.
    edge = np.concatenate([[0], np.flatnonzero(valid)]).astype(np.int32).take(np.asarray(nearest, np.int32))
    edge_row = edge // cols
    row = np.clip(2 * edge_row - np.arange(rows, dtype=np.int32)[:, None], 0, rows - 1)
    col = np.clip(2 * (edge - edge_row * cols) - np.arange(cols, dtype=np.int32), 0, cols - 1)
    beyond = row * cols + col
    return np.asarray(picture.reshape(len(picture), -1).take(np.where(valid.take(beyond), beyond, edge), axis=1))
