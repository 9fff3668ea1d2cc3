"""DXF of release 12, which every CAD program reads."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from orthoscribe.geo.vector.lines.records import LineRecord

_APPLICATION = "ORTHOSCRIBE"  # under whose name an entity's fields are kept
_USUAL_LAYER = "roads"
_NOT_IN_A_NAME = re.compile(r'[<>/\\":;?*|=`,^\s\x00-\x1f]')
_LONGEST_TEXT = 255
_WHOLE_ESCAPES = re.compile(r"(?:\\U\+[0-9A-F]{4}|[^\\])*")
_UNIT_CODES = {1.0: 6, 0.3048: 2, 0.304801: 21}  # metres, feet and US survey feet


def write_dxf(file: TextIO, lines: Iterable[LineRecord], metres: float | None) -> None:
    """Write lines as polylines, each on the layer of its class and with its fields as extended data.

    `metres` is the length of the coordinates' unit, or None if that is no length or is not known.
    """
    layers: dict[str, str] = {}  # by their names in lower case, since CAD programs ignore case
    low, high = np.full(2, np.inf), np.full(2, -np.inf)
    # The extent and the layers must come first, so the entities wait on the output's disk.
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=Path(file.name).parent) as entities:
        for line in lines:
            name = _text(_NOT_IN_A_NAME.sub("_", str(line.fields.get("class", _USUAL_LAYER))))
            entities.write(_polyline(line, layers.setdefault(name.lower(), name)))
            low, high = np.minimum(low, line.points.min(axis=0)), np.maximum(high, line.points.max(axis=0))
        if not layers:
            low, high = np.zeros(2), np.ones(2)
        file.write(_section("HEADER") + _header(low.tolist(), high.tolist(), metres) + _groups(0, "ENDSEC"))
        file.write(_section("TABLES") + _tables(list(layers.values()), low, high) + _groups(0, "ENDSEC"))
        file.write(_section("ENTITIES"))
        entities.seek(0)
        shutil.copyfileobj(entities, file)
    file.write(_groups(0, "ENDSEC", 0, "EOF"))


def _groups(*codes_and_values: object) -> str:
    """A DXF file is a row of group codes, each followed by its value."""
    return "".join(f"{each}\n" for each in codes_and_values)


def _section(name: str) -> str:
    return _groups(0, "SECTION", 2, name)


def _header(low: list[float], high: list[float], metres: float | None) -> str:
    return (
        _groups(9, "$ACADVER", 1, "AC1009")
        + _groups(9, "$DWGCODEPAGE", 3, "ANSI_1252")
        + _groups(9, "$INSUNITS", 70, _UNIT_CODES.get(round(metres or 0, 6), 0))
        + _groups(9, "$EXTMIN", 10, low[0], 20, low[1], 30, 0.0)
        + _groups(9, "$EXTMAX", 10, high[0], 20, high[1], 30, 0.0)
    )


def _tables(layers: list[str], low: np.ndarray, high: np.ndarray) -> str:
    """The view is set on the lines, or the drawing would open on the empty ground at its origin."""
    x, y = ((low + high) / 2).tolist()
    view = _groups(2, "*ACTIVE", 70, 0, 10, 0.0, 20, 0.0, 11, 1.0, 21, 1.0, 12, x, 22, y)
    view += _groups(16, 0.0, 26, 0.0, 36, 1.0, 40, 1.1 * float((high - low).max()), 41, 1.0)
    entries = {
        "VPORT": [view],
        "LTYPE": [_groups(2, "CONTINUOUS", 70, 0, 3, "Solid line", 72, 65, 73, 0, 40, 0.0)],
        "LAYER": [_groups(2, name, 70, 0, 62, 7, 6, "CONTINUOUS") for name in layers],
        "APPID": [_groups(2, _APPLICATION, 70, 0)],
    }
    return "".join(
        _groups(0, "TABLE", 2, kind, 70, len(rows))
        + "".join(_groups(0, kind) + row for row in rows)
        + _groups(0, "ENDTAB")
        for kind, rows in entries.items()
    )


def _polyline(line: LineRecord, layer: str) -> str:
    text = _groups(0, "POLYLINE", 8, layer, 66, 1, 10, 0.0, 20, 0.0, 30, 0.0, 70, 0)
    if line.fields:
        text += _groups(1001, _APPLICATION)
        text += "".join(_groups(1000, _text(f"{name}={value}")) for name, value in line.fields.items())
    text += "".join(_groups(0, "VERTEX", 8, layer, 10, x, 20, y, 30, 0.0) for x, y in line.points.tolist())
    return text + _groups(0, "SEQEND", 8, layer)


def _text(text: str) -> str:
    """Spell all but plain ASCII as DXF's Unicode escapes. A line break in a value would begin another group."""
    units = np.frombuffer(text.encode("utf-16-le", "replace"), "<u2").tolist()
    spelt = "".join(chr(unit) if 32 <= unit < 127 and chr(unit) not in "\\^" else f"\\U+{unit:04X}" for unit in units)
    whole = _WHOLE_ESCAPES.match(spelt[:_LONGEST_TEXT])
    assert whole is not None
    return whole[0]
