"""The evidence for a whole network. With no user to correct it, it is worth a second look at the image."""

from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.pretrained.roads import DIRECTIONS, RoadNetwork, road_maps
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.prior import CELL, PriorView
from orthoscribe.windows import mirrored_into_gaps

_MULTIPLE = 16  # of the sides that the network takes, in pixels
_FRINGE = 4  # pixels beside nodata, which compression has often tinged with its colour
_FINE = 0.65  # metres a pixel, below which drives and aisles can be told from the yards beside them
_USUAL_TONE = 0.4  # the mean, from 0 to 1, of the photographs that the shipped network learnt from
_SURE, _FAINTEST = 0.8, 1e-4
# The channels of the evidence, for a picture that is mirrored about a diagonal.
_MIRRORED = [0, *(1 + (DIRECTIONS // 2 - k) % DIRECTIONS for k in range(DIRECTIONS))]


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

    def evidence(self, imagery: Imagery, view: PriorView, left: int, top: int, width: int, height: int) -> np.ndarray:
        """Return the (height, width, 1 + DIRECTIONS) evidence for a window of cells. It is 0 on nodata, and only there.

        The network sees nothing beyond the window.
        """
        rgb, valid = imagery.read(CELL * left, CELL * top, CELL * width, CELL * height, view.scale, natural=True)
        on_data = cv2.morphologyEx(valid[::CELL, ::CELL].astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        evidence = np.zeros((height, width, 1 + DIRECTIONS), np.float32)
        x, y, cols, rows = cv2.boundingRect(on_data)
        if cols and rows:
            pixels = np.s_[CELL * y : CELL * (y + rows), CELL * x : CELL * (x + cols)]
            picture = _without_gaps(rgb[pixels], valid[pixels])
            picture = _dimmed(picture) if self.network is road_maps else picture
            seen = evidence[y : y + rows, x : x + cols]
            for number, zoom in enumerate(self.zooms):
                seen += cv2.resize(self._look(picture, zoom, mirrored=number % 2 == 1), (cols, rows))
            seen[..., 0] += _FAINTEST
            mean = seen[..., 0] / len(self.zooms)
            seen *= ((mean / _SURE) ** (self.power - 1) * on_data[y : y + rows, x : x + cols] / len(self.zooms))[
                ..., None
            ]
        return evidence

    def _look(self, picture: np.ndarray, zoom: float, *, mirrored: bool) -> np.ndarray:
        height, width = (max(round(side * zoom / _MULTIPLE), 1) * _MULTIPLE for side in picture.shape[:2])
        shown = cv2.resize(picture, (width, height), interpolation=cv2.INTER_CUBIC if zoom >= 1 else cv2.INTER_AREA)
        if not mirrored:
            return self.network(shown).likelihoods
        seen = self.network(cv2.flip(cv2.transpose(shown), -1)).likelihoods
        return np.ascontiguousarray(seen.take(_MIRRORED, axis=2)[::-1, ::-1].transpose(1, 0, 2))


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
