"""Raster attribute tables, from which QGIS takes a raster's legend and its transparency.

A TIFF's own colour table has neither names nor opacity. GDAL keeps such a table in the sidecar NAME.tif.aux.xml.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import rasterio

from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed
from orthoscribe.legend import Legend

SIDECAR = ".aux.xml"
_OPACITY = 150  # of 255, so that the photo shows through
_PROBABILITY_STEPS = 5
_ITEM = "DEFAULT_RASTER_ATTRIBUTE_TABLE"
_TYPES = {int: 0, float: 1, str: 2}  # GDAL's numbers for them


class _Usage(IntEnum):
    """What a column holds, by GDAL's numbers."""

    NAME = 2
    MIN = 3
    MAX = 4
    VALUE = 5
    RED = 6
    GREEN = 7
    BLUE = 8
    ALPHA = 9


_APPEARANCE = (_Usage.NAME, _Usage.RED, _Usage.GREEN, _Usage.BLUE, _Usage.ALPHA)


def class_table(legend: Legend) -> Element:
    """Return the table of a mask, in which each class is translucent and any ground of no class is clear."""
    rows = [(each.value, each.name, *each.rgb, _OPACITY) for each in legend.classes]
    if legend.background:
        rows.insert(0, (0, "background", 0, 0, 0, 0))
    return _table("thematic", (_Usage.VALUE, *_APPEARANCE), rows)


def probability_table(rgb: Sequence[int]) -> Element:
    """Return the table of a band of probabilities, in which a colour goes from clear at 0 to nearly opaque at 1."""
    rows = []
    for step in range(_PROBABILITY_STEPS):
        low, high = step / _PROBABILITY_STEPS, (step + 1) / _PROBABILITY_STEPS
        rows.append((low, high, f"{low:.0%} to {high:.0%}", *rgb, round(255 * low)))
    return _table("athematic", (_Usage.MIN, _Usage.MAX, *_APPEARANCE), rows)


def sidecar_with(table: Element) -> bytes:
    """Return the content of a sidecar that gives a raster's first band this table."""
    dataset = Element("PAMDataset")
    SubElement(dataset, "PAMRasterBand", band="1").append(table)
    return tostring(dataset, "unicode").encode()


def embed_table(path: Path, table: Element) -> None:
    """Put the table inside a GeoTIFF that will travel without its sidecar. GDAL 3.12 and later read it there.

    Rasterio cannot write it, so it writes a tag of the same length, which is then replaced.
    """
    item = f'<Item name="{_ITEM}" sample="0" role="rat">{tostring(table, "unicode")}</Item>'.encode()
    opening, closing = f'<Item name="{_ITEM}" sample="0">', "</Item>"
    filler = "-" * (len(item) - len(opening) - len(closing))
    with ungeoreferenced_allowed(), rasterio.open(path, "r+") as dataset:
        dataset.update_tags(1, **{_ITEM: filler})
    path.write_bytes(path.read_bytes().replace(f"{opening}{filler}{closing}".encode(), item))


def _table(kind: str, usages: Iterable[_Usage], rows: Sequence[Sequence[object]]) -> Element:
    table = Element("GDALRasterAttributeTable", tableType=kind)
    for index, (usage, example) in enumerate(zip(usages, rows[0], strict=True)):
        column = SubElement(table, "FieldDefn", index=str(index))
        SubElement(column, "Name").text = "Class" if usage == _Usage.NAME else usage.name.capitalize()
        SubElement(column, "Type").text = str(_TYPES[type(example)])
        SubElement(column, "Usage").text = str(usage.value)
    for index, values in enumerate(rows):
        row = SubElement(table, "Row", index=str(index))
        for value in values:
            SubElement(row, "F").text = str(value)
    return table
