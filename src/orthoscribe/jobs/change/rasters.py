"""Change as pixels: in the GeoTIFFs, and on the page's map."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.jobs.assess.choices import background_name
from orthoscribe.jobs.change.differences import BlockChange
from orthoscribe.legend import NODATA, Legend, MapClass

# The values are those of a sample's strata: the earlier map's, and twice the later one's.
CHANGE_CLASSES = Legend(
    (
        MapClass(1, "loss", "#e6550d", things=False),
        MapClass(2, "gain", "#2171c7", things=False),
        MapClass(3, "unchanged", "#8cc47f", things=False),
    ),
    background=True,
)
_OF_NO_CLASS = 254, "#39424a"  # on the page's map, for ground that lost its class


def change_raster(path: Path, grid: Grid, legend: Legend) -> AbstractContextManager[Callable[..., None]]:
    """Open a GeoTIFF for the `raster_bands` of maps with this legend, as `geotiff` does."""
    if not legend.several:
        return geotiff(path, grid, 1, "uint8", nodata=NODATA, legend=CHANGE_CLASSES)
    tags = {f"CLASS_{each.value}": each.name for each in legend.classes}
    return geotiff(path, grid, 2, "uint8", nodata=NODATA, band_names=["before", "after"], tags=tags, overviews=True)


def raster_bands(found: BlockChange, legend: Legend) -> np.ndarray:
    """Return a block's (bands, rows, cols): the CHANGE_CLASSES, or for several classes, their values in both years."""
    before, after = found.before[found.core], found.after[found.core]
    values = np.full(NODATA + 1, NODATA, np.uint8)
    values[: len(legend.classes) + 1] = [0, *legend.values]
    return np.asarray(values[[before, after]] if legend.several else (before | 2 * after)[None])


def shown_values(found: BlockChange, legend: Legend) -> np.ndarray:
    """Return a block's (rows, cols) values for the page's map. Of several classes, it shows what a change became."""
    if legend.several:
        values = np.where(found.after == 0, np.uint8(_OF_NO_CLASS[0]), found.after) * found.changed
    else:
        values = found.before | 2 * found.after
    return np.where(found.own, values, np.uint8(NODATA))[found.core]


def shown_colours(legend: Legend) -> tuple[dict[int, tuple[str, float]], list[tuple[str, str]]]:
    """Return the colour and the opacity of each of the `shown_values`, and each colour with what it stands for."""
    if not legend.several:
        classes = CHANGE_CLASSES.classes
        colours = {each.value: (each.colour, 0.55 if each.name == "unchanged" else 0.9) for each in classes}
        return colours, [(each.colour, each.name) for each in classes]
    named = {number: (each.colour, each.name) for number, each in enumerate(legend.classes, 1)}
    if legend.background:
        named[_OF_NO_CLASS[0]] = _OF_NO_CLASS[1], background_name(legend)
    colours = {value: (colour, 0.9) for value, (colour, _) in named.items()}
    return colours, [(colour, f"now {name}") for colour, name in named.values()]
