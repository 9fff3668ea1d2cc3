"""KML, as Google Earth reads it."""

from collections.abc import Iterable
from typing import TextIO

import pyarrow as pa

from orthoscribe.geo.vector.lines.records import LineRecord, xml_text

_YELLOW = "ff00d7ff"  # KML's order is alpha, blue, green, red


def write_kml(file: TextIO, name: str, schema: pa.Schema, lines: Iterable[LineRecord]) -> None:
    """Write lines in longitude and latitude as placemarks, which follow the terrain and keep all their fields."""
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">\n')
    file.write(f"<Document>\n<name>{xml_text(name)}</name>\n")
    file.write(f'<Style id="road"><LineStyle><color>{_YELLOW}</color><width>3</width></LineStyle></Style>\n')
    file.write(f'<Schema id="fields" name="{xml_text(name)}">\n')
    for field in schema:
        if field.name != "name":
            file.write(f'<SimpleField name="{xml_text(field.name)}" type="{_field_type(field.type)}"/>\n')
    file.write("</Schema>\n")
    file.writelines(map(_placemark, lines))
    file.write("</Document>\n</kml>\n")


def _field_type(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "int"
    return "double" if pa.types.is_floating(kind) else "string"


def _placemark(line: LineRecord) -> str:
    title = f"<name>{xml_text(line.fields['name'])}</name>" if "name" in line.fields else ""
    data = "".join(
        f'<SimpleData name="{xml_text(name)}">{xml_text(value)}</SimpleData>'
        for name, value in line.fields.items()
        if name != "name"
    )
    coordinates = " ".join(f"{x:.9f},{y:.9f}" for x, y in line.points.tolist())
    return (
        f"<Placemark>{title}<styleUrl>#road</styleUrl>"
        f'<ExtendedData><SchemaData schemaUrl="#fields">{data}</SchemaData></ExtendedData>'
        f"<LineString><tessellate>1</tessellate><coordinates>{coordinates}</coordinates></LineString></Placemark>\n"
    )
