"""The figures of a report as text: numbers with their units, tables, and what is said of the imagery."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self, TypeVar

from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.assess.zones import ALL_THE_GROUND, Zones
from orthoscribe.jobs.report.estimates import Estimates, ZoneEstimate
from orthoscribe.jobs.report.inputs.cover_map import CoverMap
from orthoscribe.jobs.report.inputs.imagery import Imagery
from orthoscribe.jobs.report.zone_figures import ZoneGround
from orthoscribe.legend import Legend

Zone = TypeVar("Zone", bound=ZoneGround)
BLANK = "\N{EN DASH}"
_HECTARE = 1e4
_MOST_COLUMNS = 9  # of figures, across a page


class AreaUnit(NamedTuple):
    """The unit in which some areas are best shown."""

    name: str
    size: float  # in the square of the grid's unit
    style: str

    @classmethod
    def fitting(cls, largest: float, grid: Grid) -> Self:
        """Choose it for areas up to this one, in the square of the grid's unit."""
        if grid.unit != "m":
            return cls("pixels", 1, ",.0f") if grid.unit == "px" else cls("square map units", 1, ",.6g")
        if largest < 10 * _HECTARE:
            return cls("m²", 1, ",.0f")
        return cls("ha", _HECTARE, ",.2f" if largest < 1000 * _HECTARE else ",.1f")

    def number(self, area: float, *, signed: bool = False) -> str:
        """Return an area without its unit."""
        return _with_minus(format(area / self.size, f"+z{self.style}" if signed else self.style))

    def text(self, area: float, *, signed: bool = False) -> str:
        """Return an area with its unit."""
        return f"{self.number(area, signed=signed)}\N{NO-BREAK SPACE}{self.name}"


def percent(share: float | None, *, signed: bool = False) -> str:
    """Return a share as a percentage, or a dash for None."""
    return BLANK if share is None else _with_minus(format(share, "+z.1%" if signed else ".1%"))


def _with_minus(text: str) -> str:
    """Return a number with a true minus sign, and with no sign if it is 0."""
    text = text if text.strip("+0.%") else text.removeprefix("+")
    return text.replace("-", "\N{MINUS SIGN}")


class Table(NamedTuple):
    """A table of text. Each row begins with a zone's name, and the last `totals` rows are no zones."""

    caption: str
    columns: list[str]
    rows: list[list[str]]
    totals: int = 1


def listed(zones: Zones, results: Sequence[Zone]) -> list[Zone]:
    """Return those of the zones' results, those outside them and the whole's that a table lists."""
    *of_zones, outside, whole = results
    if not zones.given:
        return [whole]
    return [*of_zones, outside, whole] if outside.imaged_area else [*of_zones, whole]


def _zone_rows(zones: Zones) -> int:
    """The one zone that is all the ground gets no row beside that of the whole."""
    return len(zones.names) if zones.given else 0


def tables(caption: str, zones: Zones, rows: Sequence[ZoneGround], columns: Mapping[str, Sequence[str]]) -> list[Table]:
    """Return a table of the `listed` rows with these columns, in as many parts as the width of a page calls for."""
    titles, totals = list(columns), len(rows) - _zone_rows(zones)
    parts = [titles[start : start + _MOST_COLUMNS] for start in range(0, len(titles), _MOST_COLUMNS)]
    return [
        Table(caption, part, [[row.name, *(columns[title][k] for title in part)] for k, row in enumerate(rows)], totals)
        for part in parts
    ]


def ground_columns(zones: Zones, rows: Sequence[ZoneGround], unit: AreaUnit, word: str) -> dict[str, list[str]]:
    """Return the columns of each zone's area, and of the share of it that is `word`, if that is not all of each."""
    own = rows[: _zone_rows(zones)]
    columns = {f"{word.capitalize()}, {unit.name}": [unit.number(row.imaged_area) for row in rows]}
    if any(row.imaged_share < 0.995 for row in own):
        columns["Share of the zone"] = [percent(row.imaged_share) for row in own] + [""] * (len(rows) - len(own))
    return columns


def estimate_tables(estimates: Estimates | None, zones: Zones, captions: Mapping[str, str]) -> list[Table]:
    """Return a table for each of the estimated shares that has a caption."""
    if estimates is None:
        return []
    rows = [*estimates.zones[: _zone_rows(zones)], estimates.whole._replace(name=ALL_THE_GROUND)]
    columns = ["Points", "Sampled map", "Corrected", "95% interval", "Plain interval"]
    return [Table(caption, columns, [_estimate_row(row, key) for row in rows]) for key, caption in captions.items()]


def _estimate_row(zone: ZoneEstimate, key: str) -> list[str]:
    if not zone.shares:
        return [zone.name, f"{zone.points:,}", "", "too few points", "", ""]
    share = zone.shares[key]
    figures = percent(share.mapped), percent(share.estimate), span(share.low, share.high)
    return [zone.name, f"{zone.points:,}", *figures, span(share.plain_low, share.plain_high)]


def span(low: float, high: float) -> str:
    """Return an interval of shares, such as "12.0 to 15.5%"."""
    return f"{percent(low)[:-1]} to {percent(high)}"


def corrected_text(estimates: Estimates | None, key: str) -> str:
    """Return a sentence on the corrected figure for the whole, or nothing without a sample."""
    if estimates is None:
        return ""
    share = estimates.whole.shares[key]
    return f"Corrected by the sample: {percent(share.estimate)} (95% interval {span(share.low, share.high)})"


def class_fact(legend: Legend, subject: str) -> dict[str, str]:
    """Return the heading and the text that say what a map shows."""
    return {"Classes": ", ".join(legend.names)} if legend.several else {"Class": subject or "Not stated"}


def map_text(mapped: CoverMap) -> str:
    """Return what a report says of one year's map and its imagery."""
    imagery = mapped.imagery
    named = replace(imagery, name=imagery.name or mapped.path.absolute().name)
    return imagery_text(named, "" if mapped.is_spread else pixel_text(mapped.grids[0]))


def imagery_text(imagery: Imagery, pixel_size: str) -> str:
    """Return what a report says of one year's imagery."""
    parts = [imagery.date or "Date not stated", imagery.name, pixel_size]
    return "; ".join(filter(None, parts))


def pixel_text(grid: Grid) -> str:
    """Return the size of a grid's pixels as text, or nothing if it is not known."""
    return f"pixels of {max(grid.pixel_size()):.2g} m" if grid.unit == "m" else ""


class Headline(NamedTuple):
    """One of the large figures at the top of a page."""

    label: str
    figure: str
    lines: Sequence[str]
    colour: str | None = None
