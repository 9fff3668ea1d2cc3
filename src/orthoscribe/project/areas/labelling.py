"""Painted strokes, outlined objects and complete plots, and the pixels that they cover."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.legend import TARGET, Legend
from orthoscribe.project.areas.classes import chosen_value, class_of, legend_of
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Area, Areas, LabelKind
from orthoscribe.windows import Box

_ORDER = {"plot": 0, "target": 1, "background": 1, "object": 2}  # in which they are painted over one another


def paint(
    journal: Journal,
    grid: Grid,
    kind: Literal["target", "background", "erase"],
    path: np.ndarray,
    radius: float,
    class_value: int | None = None,
) -> None:
    """Paint or erase along an (N, 2) path, in one action. Erasing where there is no label records nothing.

    The path and the radius are in the grid's pixels. Painting wholly outside the grid raises `UsageError`. The kind
    "target" paints the class of that value, or by default the first.
    """
    state = journal.state
    shape = _brush_shape(path, radius)
    labels = _erased(state, shape, grid) if kind == "erase" else _with_label(state, kind, class_value, shape, grid)
    if labels.changes_since(state.labels):
        journal.record("paint class" if kind == "target" and legend_of(state).several else kind, labels=labels)


def outline(
    journal: Journal, grid: Grid, kind: Literal["object", "plot"], ring: np.ndarray, class_value: int | None = None
) -> None:
    """Label what a ring of (N, 2) pixels encloses, in one action. The ring may be open, and may cross itself.

    One that encloses less than a pixel, or nothing of the grid, raises `UsageError`. An object has the class of that
    value, or by default the first.
    """
    journal.record(kind, labels=_with_label(journal.state, kind, class_value, enclosed_shape(ring), grid))


def _brush_shape(path: np.ndarray, radius: float) -> shapely.Geometry:
    return shapely.LineString([path[0], *path]).simplify(radius / 10).buffer(radius, quad_segs=4)


def enclosed_shape(ring: np.ndarray) -> shapely.Geometry:
    """Return what a ring of (N, 2) pixels encloses. If that is less than a pixel, raise `UsageError`."""
    if len(ring) > 2:
        shape = shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
        if shape.area >= 1:
            return shape
    raise UsageError("That outline encloses nothing. Draw all the way round, or click three corners or more.")


def _with_label(state: State, kind: LabelKind, class_value: int | None, pixels: shapely.Geometry, grid: Grid) -> Areas:
    inside = shapely.intersection(pixels, shapely.box(0, 0, grid.width, grid.height)).buffer(0)
    if not inside.area:
        raise UsageError("That lies outside the image.")
    label, legend = Area(shapely.transform(inside, grid.to_map), kind), legend_of(state)
    if class_of(label) is not None:
        label = replace(label, class_value=chosen_value(state, class_value))
    elif not legend.background:
        raise UsageError("In this map all ground has a class. To change that, see Classes.")
    return state.labels.changed({state.labels.next_number: label})


def _erased(state: State, pixels: shapely.Geometry, grid: Grid) -> Areas:
    """Paint is rubbed out. An object that is touched goes whole, and so does a plot whose border is."""
    eraser = shapely.make_valid(shapely.transform(pixels, grid.to_map))
    changes: dict[int, Area | None] = {}
    for number, label in state.labels.near(eraser).items():
        if class_of(label) is None and not legend_of(state).background:
            continue  # it is set aside, and not shown
        if label.kind in ("target", "background"):
            rest = shapely.make_valid(label.shape) - eraser
            changes[number] = replace(label, shape=rest) if rest.area else None
        elif label.kind == "object" or label.shape.boundary.intersects(eraser):
            changes[number] = None
    return state.labels.changed(changes)


def in_box(labels: Areas, grid: Grid, box: Box) -> dict[int, Area]:
    """Return, by number, the areas that touch a box of the grid's pixels."""
    return labels.near(shapely.transform(shapely.box(*box), grid.to_map))


def rasterize_labels(labels: Iterable[Area], grid: Grid, box: Box, legend: Legend = TARGET) -> np.ndarray:
    """Return the labels over a box of the grid's pixels, as (height, width) integers.

    A pixel is UNLABELLED, 0 for ground of no class, or its class's number in the legend. Labels of which the legend
    cannot tell are left out.
    """
    numbers: dict[int | None, int] = {value: number for number, value in enumerate(legend.values, 1)}
    if legend.background:
        numbers[None] = 0
    ordered = sorted((label for label in labels if class_of(label) in numbers), key=lambda label: _ORDER[label.kind])
    values = [numbers[class_of(label)] for label in ordered]
    return rasterize(in_pixels(ordered, grid), values, *box.window, fill=UNLABELLED)


def in_pixels(labels: Iterable[Area], grid: Grid) -> np.ndarray:
    """Return the labels' (N,) shapes in the grid's pixels."""
    return np.asarray(shapely.transform(np.array([label.shape for label in labels], object), grid.to_pixels))


def blocks_touched(bounds: np.ndarray, side: int, grid: Grid) -> list[tuple[int, int]]:
    """Return the sorted (column, row) of the blocks, `side` pixels square, that any of the (N, 4) bounds touch.

    Bounds are in the grid's pixels, and are clipped to it.
    """
    last = np.array([grid.width - 1, grid.height - 1] * 2)
    spans = (np.clip(bounds, 0, last) // side).astype(int).tolist()
    blocks: set[tuple[int, int]] = set()
    for left, top, right, bottom in spans:
        blocks.update(product(range(left, right + 1), range(top, bottom + 1)))
    return sorted(blocks)
