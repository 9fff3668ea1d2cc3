"""A mask's legend, which is kept inside its GeoTIFF as a colour table and tags."""

import json
from collections.abc import Callable
from pathlib import Path

import rasterio
from rasterio.io import DatasetReader, DatasetWriter

from orthoscribe.errors import LabelError
from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed
from orthoscribe.geo.raster.masks.attribute_tables import class_table, embed_table
from orthoscribe.legend import TARGET, Legend, MapClass

_LEGEND_TAG = "ORTHOSCRIBE_LEGEND"
_COLOURS_TAG = "ORTHOSCRIBE_COLOURS"


def write_colours(dataset: DatasetWriter, legend: Legend) -> None:
    """Give a new mask of one band a colour table, which is only for viewers."""
    dataset.write_colormap(1, {0: (0, 0, 0), **{each.value: each.rgb for each in legend.classes}})
    dataset.update_tags(**{_COLOURS_TAG: "for display"})


def has_display_colours(dataset: DatasetReader) -> bool:
    """Return whether a mask's colour table is from `write_colours`, and so says nothing of what its values mean."""
    return _COLOURS_TAG in dataset.tags()


def write_legend(dataset: DatasetWriter, legend: Legend) -> None:
    """Give a new mask of one band its colour table, and a tag such as CLASS_1=building for each class."""
    write_colours(dataset, legend)
    dataset.update_tags(**{f"CLASS_{each.value}": each.name for each in legend.classes})
    # GDAL trims and drops some characters of a tag, which JSON's escapes survive.
    dataset.update_tags(**{_LEGEND_TAG: json.dumps([legend.classes, legend.background])})


def change_legend(path: Path, change: Callable[[Legend], Legend]) -> Legend:
    """Give the classes of a mask other names or colours, in place. One without a legend is taken to have the target.

    It is for a mask that has no sidecar, so its attribute table is put inside it. It returns the new legend.
    """
    with ungeoreferenced_allowed():
        with rasterio.open(path) as dataset:
            old = read_legend(dataset) or TARGET
        if (new := change(old)) != old:
            with rasterio.open(path, "r+") as dataset:
                write_legend(dataset, new)
    embed_table(path, class_table(new))
    return new


def read_legend(dataset: DatasetReader) -> Legend | None:
    """Return the legend that `write_legend` gave a mask, or None if it has none."""
    if (text := dataset.tags().get(_LEGEND_TAG)) is None:
        return None
    try:
        classes, background = json.loads(text)
        return Legend(tuple(MapClass(*each) for each in classes), background)
    except (ValueError, TypeError, AttributeError) as error:
        raise LabelError(f"The legend in {dataset.name} is damaged ({error}).") from error
