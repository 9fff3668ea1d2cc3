"""Polygons with their classes, drawn on any grid."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.geo.vector.polygon_layer import PolygonLayer
from orthoscribe.jobs.labels.class_fields import is_class_field
from orthoscribe.jobs.labels.class_key import ClassKey, Mark
from orthoscribe.jobs.labels.class_names import as_text, folded, listing
from orthoscribe.legend import TARGET, Legend
from orthoscribe.windows import Box

_PIXELS_ACROSS = 32  # a usual polygon, if there is no mask or photo to give a grid
_FEWEST_PIXELS, _MOST_PIXELS = 2048**2, 1e9  # of such a grid


class Polygons:
    """The polygons of some layers, as the classes of a `legend`.

    That is the legend of their masks, if they have any. Otherwise it has the values of the `class_field`, or of a field
    whose name says that it holds classes. Without such a field, they are a single target.
    """

    def __init__(self, layers: Sequence[PolygonLayer], legend: Legend | None, class_field: str | None) -> None:
        self.layers = layers
        self.legend = TARGET
        self._numbers: dict[str, int] = {}  # by the text of a field's value
        if legend and not legend.several and class_field is None:
            return
        for layer in layers:
            layer.field = _class_field(layer, class_field, needed=legend is not None)
        texts = sorted({as_text(value) for layer in layers if layer.field for value in set(layer.values(layer.field))})
        if not (legend and legend.several):
            names = {folded(text): text for text in reversed(texts) if text}
            if len(names) < 2:
                return
            legend = Legend.of(dict(enumerate(sorted(names.values()), 1)), background=True)
        self.legend, key = legend, ClassKey.of(legend)
        for text in texts:
            if not text or (number := key.number(Mark(text))) is None:
                which = f"the class '{text}'" if text else "no class"
                raise LabelError(f"A polygon of {layers[0].path} has {which}. Give it one of {listing(legend.names)}.")
            self._numbers[text] = max(number, 0)

    @property
    def files(self) -> list[Path]:
        """The files that they are read from."""
        return [layer.path for layer in self.layers]

    def within(self, grid: Grid, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N,) whole polygons that may reach a box of a grid, in its pixels, and their classes' numbers."""
        shapes, values = map(np.concatenate, zip(*(layer.within(grid, box) for layer in self.layers), strict=True))
        return shapes, np.array([self._numbers.get(as_text(value), 1) for value in values], int)

    def draw(self, grid: Grid, box: Box) -> np.ndarray:
        """Return the (rows, cols) uint8 classes in a box of a grid. Where polygons overlap, the smaller counts."""
        shapes, classes = self.within(grid, box)
        order = np.argsort(-shapely.area(shapes), kind="stable")
        return rasterize(shapes[order], classes[order].tolist(), *box.window).astype(np.uint8)

    def extent(self, crs: str | None) -> np.ndarray:
        """Return their least x and y in a coordinate system, and then the greatest. All are NaN if there are none."""
        return extent_of([(layer.bounds, layer.crs) for layer in self.layers], crs)

    def grid_over(self, bounds: np.ndarray, crs: str | None) -> Grid:
        """Return a grid over these bounds that is fine enough to measure the polygons on."""
        width, height = bounds[2:] - bounds[:2]
        samples = [shapely.transform(layer.sample, reprojection(layer.crs, crs)) for layer in self.layers]
        areas = shapely.area(np.concatenate(samples))
        pixel_area = np.median(areas) / _PIXELS_ACROSS**2 if len(areas) else np.inf
        pixel_area = np.clip(pixel_area, width * height / _MOST_PIXELS, width * height / _FEWEST_PIXELS)
        # With a power of two, whole coordinates lie on the pixels' edges.
        size = float(2 ** np.round(np.log2(pixel_area) / 2))
        (left, bottom), (right, top) = np.floor(bounds[:2] / size).tolist(), np.ceil(bounds[2:] / size).tolist()
        return Grid(int(right - left), int(top - bottom), (size, 0, left * size, 0, -size, top * size), crs)


def extent_of(boxes: Sequence[tuple[Sequence[float] | np.ndarray, str | None]], crs: str | None) -> np.ndarray:
    """Return the bounds in `crs` around some bounds that each have a coordinate system. NaN stands for none."""
    outlines = [
        shapely.transform(box.segmentize(box.length / 32), reprojection(own, crs))
        for bounds, own in boxes
        if (box := shapely.box(*bounds))
    ]
    return np.asarray(shapely.total_bounds(outlines)) if outlines else np.full(4, np.nan)


def _class_field(layer: PolygonLayer, wanted: str | None, *, needed: bool) -> str | None:
    fitting = (name for name in layer.fields if (folded(name) == folded(wanted) if wanted else is_class_field(name)))
    field = next(fitting, None)
    if field is None and (wanted or (needed and len(layer.sample))):
        problem = (
            f"no field '{wanted}'" if wanted else "no field for the classes of its mask. Name it with --class-field"
        )
        raise LabelError(f"{layer.path} has {problem}. Its fields: {', '.join(layer.fields) or 'none'}.")
    return field
