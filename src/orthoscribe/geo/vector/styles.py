"""How QGIS draws a layer over a photo, in the form that it reads from a GeoPackage's table of styles."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from xml.etree.ElementTree import Element, SubElement, tostring

from orthoscribe.errors import printable
from orthoscribe.legend import TARGET, Legend

STYLE_TABLE = "layer_styles"
# QGIS writes a style anew whenever it saves one, so one that still begins like this is none of the user's.
_MARK = "<!-- orthoscribe -->"
_OURS = f"coalesce(styleQML, '') LIKE '{_MARK}%'"
_COLUMNS = {
    "f_table_catalog": "TEXT(256)",
    "f_table_schema": "TEXT(256)",
    "f_table_name": "TEXT(256)",
    "f_geometry_column": "TEXT(256)",
    "styleName": "TEXT(30)",
    "styleQML": "TEXT",
    "styleSLD": "TEXT",
    "useAsDefault": "BOOLEAN",
    "description": "TEXT",
    "owner": "TEXT(30)",
    "ui": "TEXT(30)",
    "update_time": "DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))",
}
_DARK = "#202020"


@dataclass(frozen=True)
class Style:
    """A layer's look. Polygons are outlined and tinted, and lines and points have a dark edge. Colours are #rrggbb."""

    colour: str = TARGET.classes[0].colour
    colour_field: str | None = None  # whose values are the keys of `colours`, which then take the place of `colour`
    colours: Mapping[str, str] = field(default_factory=dict)
    tint: float = 0.15  # the opacity within a polygon, from 0 to 1
    label: str | None = None  # a QGIS expression

    @classmethod
    def of_objects(cls, legend: Legend) -> Self:
        """Return the style of polygons that, if there are several classes, have theirs in the field `class`."""
        if not legend.several:
            return cls(legend.classes[0].colour)
        return cls(colour_field="class", colours={each.name: each.colour for each in legend.classes}, tint=0.35)

    def qml(self, geometry_type: str) -> str:
        """Return the style as QGIS's XML, for a layer of a type such as "MultiPolygon"."""
        root = Element("qgis", version="3.34.0", styleCategories="Symbology|Labeling")
        kind = "categorizedSymbol" if self.colour_field else "singleSymbol"
        # With levels, the edges of all lines are drawn first, so that they do not cross a junction.
        levels = str(int("Line" in geometry_type))
        renderer = SubElement(root, "renderer-v2", type=kind, attr=self.colour_field or "", symbollevels=levels)
        categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
        for number, (value, colour) in enumerate((self.colours or {"": self.colour}).items()):
            text = printable(value)
            SubElement(categories, "category", value=text, label=text, symbol=str(number), render="true")
            symbols.append(self._symbol(str(number), geometry_type, colour))
        if self.label:
            root.set("labelsEnabled", "1")
            settings = SubElement(SubElement(root, "labeling", type="simple"), "settings")
            font = {"fontSize": "12", "fontWeight": "75", "textColor": _rgba("#ffffff"), "textOpacity": "1"}
            text_style = SubElement(settings, "text-style", font, fieldName=self.label, isExpression="1")
            SubElement(text_style, "text-buffer", bufferDraw="1", bufferSize="0.8", bufferColor=_rgba(_DARK))
            SubElement(settings, "text-format", multilineAlign="1")
            SubElement(settings, "placement", placement="4")  # level, and within the polygon
            SubElement(settings, "rendering", drawLabels="1")
        return _MARK + tostring(root, "unicode")

    def _symbol(self, name: str, geometry_type: str, colour: str) -> Element:
        """Sizes are in millimetres."""
        if "Polygon" in geometry_type:
            kind = "fill"
            layers = [{"color": _rgba(colour, self.tint), "outline_color": _rgba(colour), "outline_width": "0.4"}]
        elif "Point" in geometry_type:
            kind = "marker"
            layers = [{"color": _rgba(colour), "size": "2", "outline_color": _rgba(_DARK), "outline_width": "0.2"}]
        else:
            kind = "line"
            layers = [
                {"line_color": _rgba(each), "line_width": width, "capstyle": "round", "joinstyle": "round"}
                for each, width in ((_DARK, "1"), (colour, "0.6"))
            ]
        symbol = Element("symbol", type=kind, name=name, alpha="1")
        for level, options in enumerate(layers):
            layer = SubElement(symbol, "layer", {"class": f"Simple{kind.capitalize()}", "pass": str(level)})
            listed = SubElement(layer, "Option", type="Map")
            for key, value in options.items():
                SubElement(listed, "Option", type="QString", name=key, value=value)
        return symbol


def _rgba(colour: str, opacity: float = 1) -> str:
    return ",".join(map(str, (*bytes.fromhex(colour[1:]), round(255 * opacity))))


def store_style(package: sqlite3.Connection, layer: str, qml: str) -> None:
    """Give a layer a style in place of any that orthoscribe gave it before. A default style of the user's stays so."""
    if not _columns(package):
        _create_table(package)
    if not _is_usable(package):
        return
    of_layer = "f_table_name = :layer COLLATE NOCASE"
    values = {"layer": layer, "qml": qml}
    package.execute(f"DELETE FROM {STYLE_TABLE} WHERE {of_layer} AND {_OURS}", values)
    package.execute(
        f"""INSERT INTO {STYLE_TABLE}
        (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML, useAsDefault)
        SELECT '', '', table_name, column_name, 'orthoscribe', :qml,
            NOT EXISTS (SELECT 1 FROM {STYLE_TABLE} WHERE {of_layer} AND useAsDefault)
        FROM gpkg_geometry_columns WHERE table_name = :layer""",
        values,
    )


def stored_style(package: sqlite3.Connection, layer: str) -> str:
    """Return the XML that `store_style` gave a layer, which must have it."""
    query = f"SELECT styleQML FROM {STYLE_TABLE} WHERE f_table_name = ? AND {_OURS}"
    return str(package.execute(query, [layer]).fetchone()[0])


def has_only_our_styles(package: sqlite3.Connection) -> bool:
    """Return whether there is a table of styles, and nothing in it is the user's."""
    return _is_usable(package) and not package.execute(f"SELECT 1 FROM {STYLE_TABLE} WHERE NOT {_OURS}").fetchone()


def _columns(package: sqlite3.Connection) -> set[str]:
    return {name.lower() for (name,) in package.execute("SELECT name FROM pragma_table_info(?)", [STYLE_TABLE])}


def _is_usable(package: sqlite3.Connection) -> bool:
    """A table of that name may be something else."""
    return _columns(package) >= set(map(str.lower, _COLUMNS))


def _create_table(package: sqlite3.Connection) -> None:
    # Once any plain table is registered, GDAL lists none of those that are not. That must not hide the user's.
    unregistered = package.execute(
        """SELECT 1 FROM sqlite_master WHERE type IN ('table', 'view')
        AND name NOT LIKE 'gpkg%' AND name NOT LIKE 'rtree%' AND name NOT LIKE 'sqlite%'
        AND lower(name) NOT IN (SELECT lower(table_name) FROM gpkg_contents)
        AND NOT EXISTS (SELECT 1 FROM gpkg_contents WHERE data_type = 'attributes')"""
    ).fetchone()
    columns = ", ".join(f"{name} {kind}" for name, kind in _COLUMNS.items())
    package.execute(f"CREATE TABLE {STYLE_TABLE} (id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, {columns})")
    if not unregistered:
        package.execute(
            "INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id) VALUES (?, 'attributes', NULL, 0)",
            [STYLE_TABLE],
        )
