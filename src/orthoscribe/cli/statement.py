"""An accuracy statement, as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from orthoscribe.errors import printable

_OVERALL = ("cover", "cover_before", "cover_after", "gain", "loss", "net_change")  # several classes have none of these


def format_statement(statement: dict[str, Any]) -> str:
    """Return the "statement" of `score` as text: the estimates with their intervals, and the error matrix."""
    names, area = statement["classes"], statement["area"]
    if statement["unit"] == "m":
        size, unit = area / 1e4, "ha"
    else:
        size = area
        unit = "px" if statement["unit"] == "px" else "square units"
    digits = 2 if size < 1000 else 0
    lines = [f"From {statement['points']:,} points on {size:,.{digits}f} {unit}, with 95% intervals:"]
    overall = {key.replace("_", " ").capitalize(): statement[key] for key in _OVERALL if key in statement}
    for name, figures in (overall or statement["class_cover"]).items():
        share = "+.1%" if figures is statement.get("net_change") else ".1%"
        low, middle, high = (figures[key] for key in ("low", "estimate", "high"))
        lines.append(
            f"{printable(name)}: {middle:{share}} ({low:{share}} to {high:{share}}), or "
            f"{middle * size:,.{digits}f} {unit} ({low * size:,.{digits}f} to {high * size:,.{digits}f}). "
            f"The map shows {figures['mapped']:{share}}."
        )
    accuracies = {
        title: [_format_accuracy(statement[key][name]) for name in names]
        for title, key in (("User's accuracy", "users_accuracy"), ("Producer's accuracy", "producers_accuracy"))
    }
    matrix = format_matrix(names, statement["error_matrix"], accuracies)
    return "\n".join([*lines, "", matrix, "", f"Overall accuracy: {_format_accuracy(statement['overall_accuracy'])}"])


def format_matrix(names: Sequence[str], counts: Sequence[Sequence[int]], columns: Mapping[str, Sequence[str]]) -> str:
    """Return a confusion matrix as a table whose rows are the map's classes, with more `columns` by their titles."""
    table = [["Map \\ reference", *map(printable, names), *columns]]
    for name, row, *more in zip(names, counts, *columns.values(), strict=True):
        table.append([printable(name), *(f"{count:,}" for count in row), *more])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table)


def _format_accuracy(figures: dict[str, float] | None) -> str:
    return f"{figures['estimate']:.1%} ({100 * figures['low']:.0f} to {100 * figures['high']:.0f})" if figures else "-"
