"""An accuracy statement, as text."""

from typing import Any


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
    for name, figures in statement.items():
        if isinstance(figures, dict) and "mapped" in figures:
            share = "+.1%" if name == "net_change" else ".1%"
            low, middle, high = (figures[key] for key in ("low", "estimate", "high"))
            lines.append(
                f"{name.replace('_', ' ').capitalize()}: {middle:{share}} ({low:{share}} to {high:{share}}), or "
                f"{middle * size:,.{digits}f} {unit} ({low * size:,.{digits}f} to {high * size:,.{digits}f}). "
                f"The map shows {figures['mapped']:{share}}."
            )
    table = [["Map \\ reference", *names, "User's accuracy"]]
    for name, counts in zip(names, statement["error_matrix"], strict=True):
        table.append([name, *map(str, counts), _format_accuracy(statement["users_accuracy"][name])])
    table.append(
        ["Producer's accuracy", *(_format_accuracy(statement["producers_accuracy"][name]) for name in names), ""]
    )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in table]
    return "\n".join([*lines, "", *rows, "", f"Overall accuracy: {_format_accuracy(statement['overall_accuracy'])}"])


def _format_accuracy(figures: dict[str, float] | None) -> str:
    return f"{figures['estimate']:.1%} ({100 * figures['low']:.0f} to {100 * figures['high']:.0f})" if figures else "-"
