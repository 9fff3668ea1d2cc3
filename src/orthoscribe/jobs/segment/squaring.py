"""Squaring the objects of an image or mosaic, once all of them have been found."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from orthoscribe.jobs.run.checkpoints import Arrays
from orthoscribe.jobs.run.workers import Workers
from orthoscribe.jobs.segment.tasks import SegmentTasks, StoredObjects
from orthoscribe.outline.squaring.footprints import Search, Squaring, search_among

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
            arrays, _ = self._part(number)
            shapes = np.array([squaring.footprint(each) for each in arrays["shapes"]], object)
            return _rows({**arrays, "shapes": shapes}, ~shapely.is_empty(shapes))

        return self._tasks.stored(f"squared {self._names[number]}", make)

    def _new_squaring(self) -> Squaring:
        return Squaring(self._search, self._tasks.image.grid, self._tolerance, image=self._tasks.image)

    def _search(self, region: shapely.Geometry) -> list[shapely.Polygon]:
        return [each for number in self._index.query(region).tolist() for each in self._part(number)[1](region)]

    def _read(self, number: int) -> tuple[Arrays, Search]:
        arrays = self._tasks.checkpoints[self._names[number]]
        shapes = np.array([self._without_pinholes(each) for each in arrays["shapes"]], object)
        return {**arrays, "shapes": shapes}, search_among(shapes)

    def _without_pinholes(self, shape: shapely.Polygon) -> shapely.Polygon:
        holes = shapely.get_rings(shape)[1:]
        if not len(holes):
            return shape
        areas = self._tasks.image.grid.areas(shapely.polygons(holes))
        return shapely.Polygon(shape.exterior, list(holes[areas > _PINHOLE * self._tolerance**2]))
