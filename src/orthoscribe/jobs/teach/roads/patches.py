"""The squares of ground that a road model is taught on. All their lengths are in cells of the road network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from scipy import ndimage

from orthoscribe.jobs.teach.roads.layer import MappedImage
from orthoscribe.pretrained.road_tuning import DETAIL
from orthoscribe.pretrained.roads import RoadNetwork, road_maps
from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.prior import CELL, PriorView, likelihoods
from orthoscribe.trace.network import graph

_SIDE, _MARGIN = 160, 16  # of a patch, and the context around it
_REACH = 40  # from a line, within which the layer is taken to speak for the ground
_LEAST_CELLS = 64  # of known ground in a patch


@dataclass(frozen=True)
class Patch:
    """A square of an image with some context. Its top-left corner is (0, 0), and a cell's centre is at a half."""

    image: MappedImage
    view: PriorView
    corner: np.ndarray  # on the image
    rgb: np.ndarray  # in finer pixels, as a `RoadPhoto` has it
    rgb_corner: np.ndarray  # on the patch, in those pixels
    lines: list[np.ndarray]  # each (N, 2), with a vertex about every cell
    known: np.ndarray  # (rows, cols) booleans: where the layer speaks for the ground, apart from the context
    evidence: EvidenceWindow  # of the network that ships

    def seen_by(self, network: RoadNetwork) -> EvidenceWindow:
        """Return the evidence of another network."""
        return _evidence(self.image, self.view, self.corner, self.known.shape[::-1], network)


def choose_patches(
    images: Sequence[MappedImage], most_cells: float, random: np.random.Generator, progress: Callable[[float], None]
) -> tuple[list[Patch], float]:
    """Read patches along the lines until they hold `most_cells` of known ground, in random order.

    Also return the share of all the lines' patches that were read. `progress` is told each share of the work.
    """
    squares = [(number, square) for number, image in enumerate(images) for square in _squares_with_lines(image)]
    trees = [shapely.STRtree(image.lines) for image in images]
    patches, cells, read = [], 0, 0
    for index in random.permutation(len(squares)).tolist():
        if cells >= most_cells:
            break
        number, square = squares[index]
        with images[number].plane.image:
            patch = _read_patch(images[number], trees[number], square)
        read += 1
        before = max((read - 1) / len(squares), cells / most_cells)
        if patch:
            patches.append(patch)
            cells += int(patch.known.sum())
        progress(min(max(read / len(squares), cells / most_cells), 1) - before)
    return patches, read / max(len(squares), 1)


def _squares_with_lines(image: MappedImage) -> np.ndarray:
    """Return the (N, 2) columns and rows of the squares that the lines pass through."""
    side = _SIDE * PriorView.usual(image.plane).cell
    points = shapely.get_coordinates(shapely.segmentize(image.lines, side / 4))
    usable = ((points >= 0) & (points < image.plane.size)).all(axis=1)
    if image.area is not None:
        usable &= shapely.dwithin(image.area, shapely.points(points), side / 4)
    return np.unique(points[usable] // side, axis=0).astype(int)


def _read_patch(image: MappedImage, tree: shapely.STRtree, square: np.ndarray) -> Patch | None:
    """Return None if none of the square's ground is known."""
    plane, view = image.plane, PriorView.usual(image.plane)
    whole = np.ceil(plane.size / view.cell / 8).astype(int) * 8
    corner = np.maximum(square * _SIDE - _MARGIN, 0)
    size = np.minimum((square + 1) * _SIDE + _MARGIN, whole) - corner
    cols, rows = size.tolist()

    def on_patch(shapes: np.ndarray) -> np.ndarray:
        moved = shapely.transform(shapes, lambda points: points / view.cell - corner)
        return np.asarray(shapely.clip_by_rect(moved, -_MARGIN, -_MARGIN, cols + _MARGIN, rows + _MARGIN))

    box = shapely.box(*((corner - _MARGIN) * view.cell), *((corner + size + _MARGIN) * view.cell))
    lines = graph.line_parts(on_patch(image.lines[np.sort(tree.query(box))]))
    lines = graph.line_parts(shapely.line_merge(shapely.multilinestrings(lines)))
    paths = [polyline.resample(shapely.get_coordinates(line), 1.0) for line in lines]
    centres = np.indices((rows, cols))[::-1] + 0.5
    if image.area is None:
        known = distances_to(paths, (rows, cols)) <= _REACH
    else:
        known = shapely.contains_xy(on_patch(np.array([image.area]))[0], *centres)
    known &= ((centres.T + corner) // _SIDE == square).all(axis=-1).T

    fine = CELL * DETAIL
    low, high = np.rint(corner * fine), np.minimum((corner + size) * fine, plane.size / view.cell * fine)
    left, top, width, height = (int(value) for value in (*low, *np.maximum(high - low, 1)))
    rgb, valid = plane.read(left, top, width, height, view.scale / DETAIL, natural=True)
    rgb_corner = low - corner * fine
    known &= ndimage.map_coordinates(valid, centres[::-1] * fine - 0.5, order=0)
    if known.sum() < _LEAST_CELLS:
        return None
    evidence = _evidence(image, view, corner, (cols, rows), road_maps)
    return Patch(image, view, corner, rgb, rgb_corner, paths, known, evidence)


def _evidence(
    image: MappedImage, view: PriorView, corner: np.ndarray, size: tuple[int, ...], network: RoadNetwork
) -> EvidenceWindow:
    (left, top), (cols, rows) = corner.tolist(), size
    values = likelihoods(image.plane, view, left, top, cols, rows, margin=8, network=network)
    return EvidenceWindow(values, np.full(2, 0.5))


def distances_to(lines: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Return the distance of each of (rows, cols) cells from the nearest line on them. It is huge if there is none."""
    elsewhere = np.ones(shape, np.uint8)
    cv2.polylines(elsewhere, [np.floor(line).astype(np.int32) for line in lines], isClosed=False, color=[0])
    return cv2.distanceTransform(elsewhere, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
