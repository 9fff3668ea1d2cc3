"""Painted strokes, outlined objects and complete plots, and the mask that they come to."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.shapes import Area, Areas, LabelKind
from orthoscribe.windows import Box

_ORDER = {"plot": 0, "target": 1, "background": 1, "object": 2}  # in which they are painted over one another
BLOCK = 512


def paint(
    journal: Journal, grid: Grid, kind: Literal["target", "background", "erase"], path: np.ndarray, radius: float
) -> None:
    """Paint or erase along an (N, 2) path, in one action. Erasing where there is no label records nothing.

    The path and the radius are in the grid's pixels. Painting wholly outside the grid raises `UsageError`.
    """
    before = journal.state.labels
    shape = _brush_shape(path, radius)
    labels = _erased(before, shape, grid) if kind == "erase" else _with_label(before, kind, shape, grid)
    if labels.changes_since(before):
        journal.record(kind, labels=labels)


def outline(journal: Journal, grid: Grid, kind: Literal["object", "plot"], ring: np.ndarray) -> None:
    """Label what a ring of (N, 2) pixels encloses, in one action. The ring may be open, and may cross itself.

    One that encloses less than a pixel, or nothing of the grid, raises `UsageError`.
    """
    journal.record(kind, labels=_with_label(journal.state.labels, kind, _enclosed_shape(ring), grid))


def _brush_shape(path: np.ndarray, radius: float) -> shapely.Geometry:
    return shapely.LineString([path[0], *path]).simplify(radius / 10).buffer(radius, quad_segs=4)


def _enclosed_shape(ring: np.ndarray) -> shapely.Geometry:
    if len(ring) > 2:
        shape = shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
        if shape.area >= 1:
            return shape
    raise UsageError("That outline encloses nothing. Draw all the way round, or click three corners or more.")


def _with_label(labels: Areas, kind: LabelKind, pixels: shapely.Geometry, grid: Grid) -> Areas:
    inside = shapely.intersection(pixels, shapely.box(0, 0, grid.width, grid.height)).buffer(0)
    if not inside.area:
        raise UsageError("That lies outside the image.")
    return labels.changed({labels.next_number: Area(shapely.transform(inside, grid.to_map), kind)})


def _erased(labels: Areas, pixels: shapely.Geometry, grid: Grid) -> Areas:
    """Paint is rubbed out. An object that is touched goes whole, and so does a plot whose border is."""
    eraser = shapely.make_valid(shapely.transform(pixels, grid.to_map))
    changes: dict[int, Area | None] = {}
    for number, label in labels.near(eraser).items():
        if label.kind in ("target", "background"):
            rest = shapely.make_valid(label.shape) - eraser
            changes[number] = replace(label, shape=rest) if rest.area else None
        elif label.kind == "object" or label.shape.boundary.intersects(eraser):
            changes[number] = None
    return labels.changed(changes)


def in_box(labels: Areas, grid: Grid, box: Box) -> dict[int, Area]:
    """Return, by number, the areas that touch a box of the grid's pixels."""
    return labels.near(shapely.transform(shapely.box(*box), grid.to_map))


def rasterize_labels(
    labels: Iterable[Area], grid: Grid, box: Box, numbers: dict[Area, int] | None = None
) -> np.ndarray:
    """Return the labels over a box of the grid's pixels, as (height, width) integers.

    A pixel is UNLABELLED, 0 for the background, or 1 for the target. A label in `numbers` has that value instead.
    """
    ordered = sorted(labels, key=lambda label: _ORDER[label.kind])
    values = [(numbers or {}).get(label, int(label.kind in ("target", "object"))) for label in ordered]
    shapes = shapely.transform(np.array([label.shape for label in ordered], object), grid.to_pixels)
    return rasterize(shapes, values, *box.window, fill=UNLABELLED)


def _pixel_bounds(labels: Areas, grid: Grid) -> np.ndarray:
    """Return each label's left, top, right and bottom in the grid's pixels, as (N, 4)."""
    shapes = np.array([label.shape for label in labels.values()], object)
    return np.asarray(shapely.bounds(shapely.transform(shapes, grid.to_pixels))).reshape(-1, 4)


def blocks_of(bounds: np.ndarray, side: int, grid: Grid) -> list[tuple[int, int]]:
    """Return the sorted (column, row) of the blocks, `side` pixels square, that any of the (N, 4) bounds touch.

    Bounds are in the grid's pixels, and are clipped to it.
    """
    last = np.array([grid.width - 1, grid.height - 1] * 2)
    spans = (np.clip(bounds, 0, last) // side).astype(int).tolist()
    blocks: set[tuple[int, int]] = set()
    for left, top, right, bottom in spans:
        blocks.update(product(range(left, right + 1), range(top, bottom + 1)))
    return sorted(blocks)


def write_labels(
    path: Path,
    labels: Areas,
    grid: Grid,
    fill_bounds: np.ndarray,
    fill: Callable[[Box], np.ndarray] | None,
    side: int = BLOCK,
) -> None:
    """Write the labels as a GeoTIFF mask for `teach`, with the objects numbered from 2.

    In the blocks that touch the (N, 4) pixel bounds `fill_bounds`, unlabelled pixels take their values from `fill`,
    whose objects are numbered on from the labels' own. There must be a label or some bounds.
    """
    objects = [label for label in labels.values() if label.kind == "object"]
    numbers = {label: number for number, label in enumerate(objects, 2)}
    blocks = blocks_of(np.vstack([_pixel_bounds(labels, grid), fill_bounds]), side, grid)
    blocks_to_fill = blocks_of(fill_bounds, side, grid)
    whole = Box(0, 0, grid.width, grid.height)
    # No larger than need be, so that a few strokes on a county are not lost in the first look at the mask.
    span = Box(*(np.min(blocks, axis=0) * side).tolist(), *((np.max(blocks, axis=0) + 1) * side).tolist())
    span = span & whole if grid.georeferenced else whole
    top_number = len(numbers) + 1
    with geotiff(path, grid.window(*span.window), 1, "int32", nodata=UNLABELLED, sparse=True) as write:
        for col, row in blocks:
            box = Box(col * side, row * side, (col + 1) * side, (row + 1) * side) & whole
            values = rasterize_labels(in_box(labels, grid, box).values(), grid, box, numbers)
            if fill and (col, row) in blocks_to_fill:
                filling = fill(box)
                values = np.where(values != UNLABELLED, values, np.where(filling > 0, filling + top_number, filling))
            write(values[None].astype(np.int32), box.left - span.left, box.top - span.top)
