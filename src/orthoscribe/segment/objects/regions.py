"""Numbered regions, and the measures by which they are joined and judged."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from skimage.segmentation import watershed

from orthoscribe.segment import filters
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.score_maps import ClassMaps

_SMOOTHING = 1.2  # of the depth, in pixels


class Fragments(NamedTuple):
    """One region for each summit of the depth. They are too many, but each lies within one object."""

    numbers: np.ndarray  # (rows, cols), from 1
    pairs: np.ndarray  # (N, 2): those that touch
    measures: np.ndarray  # (features, N)

    @classmethod
    def of(cls, fields: ClassMaps) -> "Fragments":
        """Cut the found ground into fragments by a watershed, and measure each pair that touches."""
        found = fields.found
        width = np.minimum(cv2.distanceTransform(found.view(np.uint8), cv2.DIST_L2, 5), 32)
        height = (filters.blurred(fields.depth + width / 200, _SMOOTHING) + 1e-3) * found
        summits = found & (height >= cv2.dilate(height, filters.square(1)))
        numbers = watershed(-height, cv2.connectedComponents(summits.view(np.uint8))[1], mask=found)
        # A piece that touches a higher one only at a corner has no summit.
        _, strays = cv2.connectedComponents((found & (numbers == 0)).view(np.uint8), connectivity=4)
        numbers = np.where(strays > 0, strays + numbers.max(), numbers)
        places, sides = _contacts(numbers)
        places, sides = places[sides[0] > 0], sides[:, sides[0] > 0]
        pairs, borders = np.unique(sides, axis=1, return_inverse=True)
        borders, everywhere = borders.ravel(), numbers.ravel()
        areas, lengths = np.sort(np.sqrt(np.bincount(everywhere))[pairs], axis=0), np.bincount(borders)
        measures = [*np.log(areas), np.log(lengths), lengths / areas[0]]
        for values in (height.ravel(), width.ravel()):
            peaks, saddles = np.sort(_greatest(everywhere, values)[pairs], axis=0), _greatest(borders, values[places])
            measures += [*np.sqrt(peaks), np.sqrt(saddles), saddles / peaks[0], np.sqrt(abs(peaks[0] - saddles))]
        measures += [_means(borders, values.ravel()[places]) for values in (height, fields.probability)]
        measures.append(_means(everywhere, fields.probability.ravel())[pairs].min(axis=0))
        return cls(numbers, pairs.T, np.array(measures, np.float32))

    def joined(self, chosen: np.ndarray) -> np.ndarray:
        """Number them anew, with the pairs that these (N,) booleans choose as one. The background stays 0."""
        links = coo_matrix((np.ones(chosen.sum()), self.pairs[chosen].T), (self.numbers.max() + 1,) * 2)
        return np.asarray(connected_components(links, directed=False)[1][self.numbers])


def split_objects(maps: ClassMaps, splitter: Splitter) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (rows, cols) numbers of a class's objects, and for each number its confidence and whether it stays."""
    fragments = Fragments.of(maps)
    numbers = fragments.joined(splitter.joiner(fragments.measures)[0] > splitter.join_above)
    measures = object_measures(numbers, maps)
    confidences = splitter.judge(measures)[0]
    return numbers, confidences, splitter.kept(measures, confidences)


def object_measures(numbers: np.ndarray, fields: ClassMaps) -> np.ndarray:
    """Return (features, objects + 1) measures of numbered objects. The first is the logarithm of the area in pixels."""
    everywhere, (_, sides) = numbers.ravel(), _contacts(numbers)
    areas = np.bincount(everywhere) + 1
    rim = np.bincount(sides.ravel(), minlength=len(areas)) + 1
    shared = np.bincount(sides[:, sides[0] > 0].ravel(), minlength=len(areas))
    means = [_means(everywhere, values.ravel()) for values in fields[:3]]
    peaks = [_greatest(everywhere, values.ravel()) for values in fields[1:3]]
    return np.array([np.log(areas), np.log(rim**2 / areas), shared / rim, *means, *peaks], np.float32)


def _contacts(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wherever two neighbouring pixels differ: the flat index of the first, and (2, N) their numbers in order."""
    flat, cols = numbers.ravel(), numbers.shape[1]
    across, down = np.flatnonzero(flat[:-1] != flat[1:]), np.flatnonzero(flat[:-cols] != flat[cols:])
    across = across[across % cols < cols - 1]
    places = np.concatenate([across, down])
    return places, np.sort([flat[places], flat[np.concatenate([across + 1, down + cols])]], axis=0)


def _means(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.asarray(np.bincount(owners, values) / np.maximum(np.bincount(owners), 1))


def _greatest(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    greatest = np.zeros(owners.max(initial=-1) + 1, np.float32)
    np.maximum.at(greatest, owners, values)
    return greatest
