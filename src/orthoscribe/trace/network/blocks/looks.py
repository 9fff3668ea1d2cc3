"""The evidence for a whole network. With no user to correct it, it is worth a second look at the image."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.pretrained.roads import DIRECTIONS, RoadNetwork, road_maps
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.prior import CELL, PriorView
from orthoscribe.windows import Box, mirrored_into_gaps

_MULTIPLE = 16  # of the sides that the network takes, in pixels
_FRINGE = 4  # pixels beside nodata, which compression has often tinged with its colour
_FINE = 0.65  # metres a pixel, below which drives and aisles can be told from the yards beside them
_USUAL_TONE = 0.4  # the mean, from 0 to 1, of the photographs that the shipped network learnt from
_SURE, _FAINTEST = 0.8, 1e-4
# The channels of the evidence, for a picture that is mirrored about a diagonal.
_MIRRORED = np.array([0, *(1 + (DIRECTIONS // 2 - k) % DIRECTIONS for k in range(DIRECTIONS))], np.uint32)
_PLAIN = np.arange(1 + DIRECTIONS, dtype=np.uint32)


class Looks(NamedTuple):
    """How a network is shown an image: at each of the `zooms`, and at every other one as a mirror image.

    The mean of what it sees is raised to the `power`, which lifts faint evidence if it is under 1.
    """

    network: RoadNetwork
    zooms: tuple[float, ...]
    power: float = 1.0

    @classmethod
    def at(cls, imagery: Imagery, network: RoadNetwork) -> "Looks":
        """Return the looks that suit an image.

        The shipped network learnt mostly from maps of streets, so it is too doubtful of the lesser ways that fine
        imagery shows. A tuned one is less so, and takes two looks at each zoom by itself.
        """
        is_fine = (imagery.metres_per_pixel or 1.0) < _FINE
        if network is not road_maps:
            return cls(network, (1.45, 1.0), 0.75) if is_fine else cls(network, (1.0,))
        return cls(network, (1.45, 0.71), 0.65) if is_fine else cls(network, (1.14, 0.76))

    def fill(self, evidence: np.ndarray, imagery: Imagery, view: PriorView, cells: Box, first: int) -> None:
        """Fill (rows, cols, 1 + DIRECTIONS) zeros with the evidence for a box of cells, from its `first` row on.

        It stays 0 on nodata, and only there. The network sees nothing beyond the box.
        """
        left, top, width, height = (CELL * side for side in cells.window)
        rgb, valid = imagery.read(left, top, width, height, view.scale, natural=True)
        on_data = cv2.morphologyEx(valid[::CELL, ::CELL].astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        x, y, cols, rows = cv2.boundingRect(on_data)
        if not (cols and rows):
            return
        pixels = np.s_[CELL * y : CELL * (y + rows), CELL * x : CELL * (x + cols)]
        picture = _without_gaps(rgb[pixels], valid[pixels])
        picture = _dimmed(picture) if self.network is road_maps else picture
        # Where the middle of each column and row lies in the picture, from 0 to 1.
        across = (np.arange(evidence.shape[1]) - x + 0.5) / cols
        down = (np.arange(len(evidence)) + first - y + 0.5) / rows
        for number, zoom in enumerate(self.zooms):
            mirrored = number % 2 == 1
            seen = self._look(picture, zoom, mirrored=mirrored)
            if mirrored:
                _add_resampled(
                    evidence, seen.ravel(), *_taps(1 - down, seen, 1), *_taps(1 - across, seen, 0), _MIRRORED
                )
            else:
                _add_resampled(evidence, seen.ravel(), *_taps(down, seen, 0), *_taps(across, seen, 1), _PLAIN)
        evidence[..., 0] += _FAINTEST
        factors = on_data[first : first + len(evidence)] / np.float32(len(self.zooms))
        if self.power != 1:
            factors *= (evidence[..., 0] / (len(self.zooms) * _SURE)) ** (self.power - 1)
        _multiply(evidence, factors)

    def _look(self, picture: np.ndarray, zoom: float, *, mirrored: bool) -> np.ndarray:
        height, width = (max(round(side * zoom / _MULTIPLE), 1) * _MULTIPLE for side in picture.shape[:2])
        shown = cv2.resize(picture, (width, height), interpolation=cv2.INTER_CUBIC if zoom >= 1 else cv2.INTER_AREA)
        return self.network(cv2.flip(cv2.transpose(shown), -1) if mirrored else shown).likelihoods


def _taps(places: np.ndarray, seen: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 2) flat offsets of the two cells around places from 0 to 1 on an axis, and the second's share."""
    count = seen.shape[axis]
    exact = np.clip(places * count - 0.5, 0, count - 1)
    before = np.minimum(exact.astype(int), count - 2)
    offsets = (before[:, None] + (0, 1)) * math.prod(seen.shape[axis + 1 :])
    return offsets.astype(np.uint32), (exact - before).astype(np.float32)


@kernel(fastmath=True)
def _add_resampled(
    evidence: np.ndarray,
    seen: np.ndarray,
    rows: np.ndarray,
    downs: np.ndarray,
    cols: np.ndarray,
    rights: np.ndarray,
    channels: np.ndarray,
) -> None:
    """Resize, mirror and add in one pass. With nine channels, OpenCV and NumPy take several times as long."""
    for row in range(len(rows)):
        above, below, down = rows[row, 0], rows[row, 1], downs[row]
        for col in range(len(cols)):
            left, right, share = cols[col, 0], cols[col, 1], rights[col]
            for k in range(1 + DIRECTIONS):
                upper, lower = seen[above + left + channels[k]], seen[below + left + channels[k]]
                upper += share * (seen[above + right + channels[k]] - upper)
                lower += share * (seen[below + right + channels[k]] - lower)
                evidence[row, col, k] += upper + down * (lower - upper)


@kernel()
def _multiply(evidence: np.ndarray, factors: np.ndarray) -> None:
    for row in range(factors.shape[0]):
        for col in range(factors.shape[1]):
            for k in range(1 + DIRECTIONS):
                evidence[row, col, k] *= factors[row, col]


def _without_gaps(rgb: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The network takes the border of nodata for a road, so that is filled with a reflection of the data."""
    if valid.all():
        return rgb
    closed = cv2.morphologyEx(valid.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    clean = valid & (cv2.erode(closed, np.ones((2 * _FRINGE + 1,) * 2, np.uint8)) > 0)
    return cv2.merge(list(mirrored_into_gaps(np.array(cv2.split(rgb)), clean))) if clean.any() else rgb


def _dimmed(rgb: np.ndarray) -> np.ndarray:
    """Darken the middle tones of a picture that is lighter than the usual one, in which the network sees less."""
    tone = np.clip(rgb[::4, ::4].mean() / 255, _USUAL_TONE, _USUAL_TONE**0.5)
    table = 255 * np.linspace(0, 1, 256) ** (np.log(_USUAL_TONE) / np.log(tone))
    return np.asarray(cv2.LUT(rgb, np.rint(table).astype(np.uint8)))
