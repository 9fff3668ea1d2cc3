"""Squaring the objects of an image or mosaic, once all of them have been found."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import shapely

from orthoscribe.jobs.run.checkpoints import Arrays
from orthoscribe.jobs.run.workers import Workers
from orthoscribe.jobs.segment.tasks import SegmentTasks, StoredObjects
from orthoscribe.outline.squaring.footprints import Search, Squaring, search_among
from orthoscribe.outline.squaring.inlay import cut_around, precision_for, with_junctions

_TOLERANCE = 3.5  # pixels of the score maps
_TOLERANCE_METRES = (0.5, 1.0)  # the least and the most, since eaves and porches have a size of their own
_PINHOLE = 10  # square tolerances. A smaller hole is a chimney or a shadow, and no courtyard
_TASK_SIDE = 1024  # pixels of the score maps
_CACHED_PARTS = 32
_REMEMBERED = 10_000  # footprints. In a dense town, a part needs many that the parts beside it have fitted


def squared(tasks: SegmentTasks, parts: list[StoredObjects], workers: Workers) -> list[StoredObjects]:
    """Return stored footprints in place of stored outlines, whose last part is the large ones of the whole image."""
    *small, large = parts
    parts = [part for part in (*small, *_by_place(tasks, large)) if len(part.own)]
    job = _SquareTasks(tasks, [part.name for part in parts], np.array([part.bounds for part in parts]).reshape(-1, 4))
    return list(workers.map(_SquareTasks.square, job, range(len(parts)))) or [large]


def _by_place(tasks: SegmentTasks, part: StoredObjects) -> list[StoredObjects]:
    """Divide a part, so that workers share it and none has to hold all of it."""
    image, arrays = tasks.segmented_image, part.checkpoints[part.name]
    pixels = image.source.grid.to_pixels(shapely.bounds(arrays["shapes"])[:, :2])
    _, squares = np.unique(pixels // (_TASK_SIDE * image.segmentation.grain), axis=0, return_inverse=True)
    groups = np.split(np.argsort(squares.ravel(), kind="stable"), np.bincount(squares.ravel()).cumsum()[:-1])
    return [
        tasks.stored(f"{part.name} {number}", lambda rows=rows: _rows(arrays, rows))  # type: ignore[misc]
        for number, rows in enumerate(groups)
    ]


def _rows(arrays: Arrays, rows: np.ndarray) -> Arrays:
    return {name: arrays[name][rows] for name in ("shapes", "confidence", "class", "height") if name in arrays}


class _Part(NamedTuple):
    arrays: Arrays
    is_outline: np.ndarray  # which rows are to be squared. The others are the ground that lies beneath them
    outlines: Search
    borders: Search  # the rings of that ground


class _SquareTasks:
    """Squares one part at a time, and reads from other parts the outlines that it comes up against."""

    def __init__(self, tasks: SegmentTasks, names: list[str], bounds: np.ndarray) -> None:
        self._tasks, self._names, self._bounds = tasks, names, bounds
        self._index = shapely.STRtree(shapely.box(*bounds.T))
        self._part = lru_cache(_CACHED_PARTS)(self._read)
        source, grain = tasks.segmented_image.source, tasks.segmented_image.segmentation.grain
        pixels = _TOLERANCE * grain
        if source.metres_per_pixel:
            pixels = float(np.clip(pixels, *np.divide(_TOLERANCE_METRES, source.metres_per_pixel)))
        self._tolerance = pixels * float(np.mean(source.grid.pixel_size()))
        self._squaring = self._new_squaring()

    def __reduce__(self) -> tuple[Any, ...]:
        return _SquareTasks, (self._tasks, self._names, self._bounds)

    def square(self, number: int) -> StoredObjects:
        """Store the footprints of one part."""
        if len(self._squaring) > _REMEMBERED:
            self._squaring = self._new_squaring()
        squaring = self._squaring

        def make() -> Arrays:
            part = self._part(number)
            if self._tasks.plan.underlaid:
                return self._inlaid(part, squaring)
            shapes = np.array([squaring.footprint(each) for each in part.arrays["shapes"]], object)
            return _rows({**part.arrays, "shapes": shapes}, ~shapely.is_empty(shapes))

        return self._tasks.stored(f"squared {self._names[number]}", make)

    def _inlaid(self, part: _Part, squaring: Squaring) -> Arrays:
        """Return a part's footprints, and its ground without any footprint."""
        grid = self._tasks.image.grid
        precision = precision_for(grid)

        def inlaid(shape: shapely.Polygon, is_outline: bool) -> shapely.Geometry:
            if not is_outline:
                return cut_around(shape, squaring.footprints_near(shape), precision)
            footprint = squaring.footprint(shape)
            borders = [ring for near in self._parts_near(footprint) for ring in near.borders(footprint)]
            return with_junctions(footprint, borders, precision)

        whole = list(map(inlaid, part.arrays["shapes"], part.is_outline))
        shapes, owners = shapely.get_parts(whole, return_index=True)
        real = shapely.area(shapes) > 0
        arrays = {**_rows(part.arrays, owners[real]), "shapes": shapes[real]}
        if heights := self._tasks.segmented_image.source.height_map:
            arrays["height"] = heights.tallest(arrays["shapes"], grid)
        return arrays

    def _new_squaring(self) -> Squaring:
        return Squaring(self._search, self._tasks.image.grid, self._tolerance, image=self._tasks.image)

    def _search(self, region: shapely.Geometry) -> list[shapely.Polygon]:
        return [each for part in self._parts_near(region) for each in part.outlines(region)]

    def _parts_near(self, region: shapely.Geometry) -> list[_Part]:
        return [self._part(number) for number in self._index.query(region).tolist()]

    def _read(self, number: int) -> _Part:
        arrays = self._tasks.checkpoints[self._names[number]]
        shapes, is_outline = arrays["shapes"], np.isin(arrays["class"], self._tasks.plan.squared)
        shapes[is_outline] = [self._without_pinholes(each) for each in shapes[is_outline]]
        rings = shapely.get_rings(shapes[~is_outline])
        return _Part(arrays, is_outline, search_among(shapes[is_outline]), search_among(rings))

    def _without_pinholes(self, shape: shapely.Polygon) -> shapely.Polygon:
        holes = shapely.get_rings(shape)[1:]
        if not len(holes):
            return shape
        areas = self._tasks.image.grid.areas(shapely.polygons(holes))
        return shapely.Polygon(shape.exterior, list(holes[areas > _PINHOLE * self._tolerance**2]))
