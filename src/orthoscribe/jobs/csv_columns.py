"""The columns of a CSV file, as QGIS, pandas and spreadsheets save it."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

from orthoscribe.errors import LabelError

_SEPARATORS = ",;\t|"
_LONGEST_CELL = 2**31 - 1  # an outline as WKT can pass the default limit


def csv_columns(path: Path, known: Collection[str]) -> dict[str, list[str]]:
    """Return the cells of each column by its name in lower case with underscores, without the spaces around them.

    The header is the first row that has one of the `known` names, so a title may stand above it. Empty rows and
    repeated headers are left out. The result is empty if there is no such header.
    """
    csv.field_size_limit(_LONGEST_CELL)
    try:
        text = _text_of(path)
        tables = [_rows_from_header(text, separator, known) for separator in _SEPARATORS]
    except (OSError, csv.Error) as error:
        raise LabelError(f"{path} could not be read: {getattr(error, 'strerror', None) or error}") from error
    rows = max(tables, key=lambda table: len(table[0]) if table else 0)  # the separator that gives most columns
    if not rows:
        return {}
    header = rows[0]
    body = [row for row in rows[1:] if any(row) and row != header]
    names = list(map(_column_name, header))
    if twice := [name for name in known if names.count(name) > 1]:
        raise LabelError(f"{path} has two columns named '{twice[0]}'. Delete or rename one.")
    if overlong := [row for row in body if any(row[len(names) :])]:
        raise LabelError(f"In {path}, the row that begins with '{overlong[0][0]:.40}' has more cells than the header.")
    return {name: [row[k] if k < len(row) else "" for row in body] for k, name in enumerate(names) if name}


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:  # as Excel saves plain CSV in western Europe and the Americas
        return path.read_text("cp1252", errors="replace")


def _column_name(name: str) -> str:
    return name.lower().replace(" ", "_")


def _rows_from_header(text: str, separator: str, known: Collection[str]) -> list[list[str]]:
    rows: list[list[str]] = []
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        if rows or any(_column_name(cell) in known for cell in cells):
            rows.append(cells)
    return rows
