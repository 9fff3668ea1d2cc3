"""A map of several classes as polygons with no gaps and no overlaps, found cell by cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage
from skimage.measure import label

from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.grouping import linked_groups
from orthoscribe.segment.objects.borders import smooth_borders
from orthoscribe.segment.objects.outlines import MARGIN, FoundObject
from orthoscribe.segment.objects.regions import split_objects
from orthoscribe.segment.recipe import Recipe
from orthoscribe.segment.score_maps import ScoreMaps, winners
from orthoscribe.segment.segmentation import Segmentation
from orthoscribe.windows import Box

SHEET = 4  # cells a side. Ground cover is cut between sheets, or a county's grass would be one polygon
_SPECK = 6  # pixels
_UNBOUNDED = -1


class Pieces(NamedTuple):
    """Polygons that are cut at the borders of cells. Each array is (N,)."""

    shapes: np.ndarray
    classes: np.ndarray
    confidences: np.ndarray
    cells: np.ndarray
    keys: np.ndarray  # equal in all the cells that saw the same object whole, and otherwise _UNBOUNDED


def found_in(
    segmentation: Segmentation, cells: Sequence[int], recipe: Recipe, underlaid: Sequence[int] = ()
) -> tuple[list[FoundObject], Pieces]:
    """Return a sheet's polygons, and its pieces of things that may go on beyond it, in the score maps' pixels.

    The other polygons go on beneath those of the `underlaid` classes, which can then change shape and leave no gap.
    """
    layers = [layer for cell in cells for layer in _layers(segmentation, cell, recipe, underlaid)]
    pieces = Pieces(*map(np.concatenate, zip(*layers, strict=True)))
    sheet = shapely.union_all([shapely.box(*segmentation.cells[cell].coarsened(segmentation.grain)) for cell in cells])
    inner_border = sheet.boundary - shapely.box(*segmentation.extent).boundary
    at_border = np.isin(pieces.classes, recipe.legend.things) & shapely.intersects(inner_border, pieces.shapes)
    found, unfinished = [], np.zeros(len(at_border), bool)
    for group in _groups(pieces):
        if at_border[group].any():
            unfinished[group] = True
        else:
            found.append(_joined(pieces, group))
    return found, Pieces(*(each[unfinished] for each in pieces))


def reunited(pieces: Pieces) -> list[FoundObject]:
    """Join the pieces that `found_in` gave for all the sheets into whole objects."""
    return [_joined(pieces, group) for group in _groups(pieces)]


def _groups(pieces: Pieces) -> list[list[int]]:
    """The pieces of each polygon: they are of one class and one object, and share a stretch of a cell's border."""
    first, second = shapely.STRtree(pieces.shapes).query(pieces.shapes)
    alike = (pieces.classes[first] == pieces.classes[second]) & (pieces.keys[first] == pieces.keys[second])
    pairs = np.column_stack([first, second])[alike & (pieces.cells[first] < pieces.cells[second])]
    touching = shapely.relate_pattern(*pieces.shapes[pairs.T], "****1****")
    return linked_groups(len(pieces.shapes), pairs[touching].tolist())


def _joined(pieces: Pieces, group: list[int]) -> FoundObject:
    shapes = pieces.shapes[group]
    confidence = np.average(pieces.confidences[group], weights=shapely.area(shapes))
    shape = shapely.union_all(shapes) if len(group) > 1 else shapes[0]
    return FoundObject(shape, float(confidence), int(pieces.classes[group[0]]))


def _layers(segmentation: Segmentation, cell: int, recipe: Recipe, underlaid: Sequence[int]) -> list[Pieces]:
    """The pieces of a cell. Those of the `underlaid` classes come apart from the ground beneath and around them."""
    core = segmentation.cells[cell].coarsened(segmentation.grain)
    window = core.grown(MARGIN) & segmentation.extent
    maps = segmentation.fields(window)
    regions, classes, confidences = _regions(maps, recipe)
    keys = _keys(regions, window, len(recipe.legend.classes), len(classes))

    def pieces(numbers: np.ndarray, wanted: np.ndarray) -> Pieces:
        numbers = numbers[core.within(window)]
        shapes = polygonize(numbers + 1)
        cols, rows = shapely.get_coordinates(shapely.point_on_surface(shapes)).astype(int).T
        shapes = shapely.transform(smooth_borders(shapes, numbers), lambda points: points + core[:2])
        owners = numbers[rows, cols]
        shapes, owners = shapes[wanted[owners]], owners[wanted[owners]]
        return Pieces(shapes, classes[owners], confidences[owners], np.full(len(owners), cell), keys[owners])

    on_top = np.isin(classes, underlaid)
    hidden = on_top[regions]
    if not hidden.any():
        return [pieces(regions, classes > 0)]
    ground = np.where(hidden, _filled(regions * ~hidden, hidden | (maps.data < 0.5)), regions)
    return [pieces(regions, on_top), pieces(_filled(ground, hidden & _specks(ground)), classes > 0)]


def _regions(maps: ScoreMaps, recipe: Recipe) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the regions of a window, and give the class and the confidence of each number.

    Ground cover has the number of its class, and objects have higher ones. A speck, or a small and doubtful thing,
    goes to the region beside it, since it must leave no hole.
    """
    legend = recipe.legend
    regions = (winners(maps.mask, background=legend.background) * (maps.data >= 0.5)).astype(np.int32)
    classes = list(range(len(legend.classes) + 1))
    sureness = np.bincount(regions.ravel(), maps.probability.max(axis=0).ravel(), len(classes))
    confidences = list(sureness / np.maximum(np.bincount(regions.ravel(), minlength=len(classes)), 1))
    by_class = maps.by_class(background=legend.background)
    for number, splitter in recipe.splitters.items():
        own = regions == number
        objects, judged, kept = split_objects(by_class[number - 1]._replace(data=maps.data * own), splitter)
        regions[own] = np.where(kept[objects[own]], objects[own] + len(classes) - 1, -1)
        classes += [number] * (len(judged) - 1)
        confidences += list(judged[1:])
    return np.maximum(_filled(regions, (regions < 0) | _specks(regions)), 0), np.array(classes), np.array(confidences)


def _specks(regions: np.ndarray) -> np.ndarray:
    patches = label(regions, connectivity=1)
    return np.asarray((np.bincount(patches.ravel()) < _SPECK)[patches] & (regions > 0))


def _filled(regions: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Give each pixel of the gaps to the nearest region."""
    if not gaps.any():
        return regions
    nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
    return np.asarray(regions[tuple(nearest)])


def _keys(regions: np.ndarray, window: Box, classes: int, count: int) -> np.ndarray:
    """Name each object that every cell under it sees whole by where its box lies."""
    keys = np.full(count, _UNBOUNDED)
    for number, place in enumerate(ndimage.find_objects(regions), 1):
        if number > classes and place and max(side.stop - side.start for side in place) < MARGIN:
            rows, cols = place
            keys[number] = (rows.start + window.top) * 2**31 + cols.start + window.left
    return keys
