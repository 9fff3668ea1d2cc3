"""The figures of a report, as text and as JSON."""

import json
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING

from orthoscribe.cli.output import format_count
from orthoscribe.errors import printable

if TYPE_CHECKING:
    from orthoscribe.jobs.report.estimates import Estimates
    from orthoscribe.jobs.report.zone_figures import ZoneResult
    from orthoscribe.jobs.segment.results import ImageResult, SegmentResult

LISTED = 40  # images, zones and notes


def as_json(result: object) -> str:
    """Return a result as JSON, in which every record has the names of its fields."""
    return json.dumps(_plain(result), default=str)


def _plain(value: object) -> object:
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def area_unit(unit: str) -> str:
    """Return the unit of areas for this unit of lengths."""
    return {"m": "m²", "px": "px"}.get(unit, f"square {unit}")


def cover_lines(whole: "SegmentResult | ZoneResult", zones: "list[ZoneResult]", unit: str) -> list[str]:
    """Return a line for each zone, unless there are many, and then one for each class of the whole."""
    several = len(whole.class_areas) > 1
    lines = [_zone_line(zone, several=several) for zone in zones] if len(zones) <= LISTED else []
    for name, area in whole.class_areas.items():
        label, objects = printable(name) if several else "Cover", whole.class_objects.get(name)
        areas = f"{area:,.0f} of {whole.imaged_area:,.0f} {area_unit(unit)}"
        lines.append(f"{label} {whole.class_shares[name]:.1%}: {areas}{objects_suffix(objects)}")
    return lines


def estimate_lines(estimates: "Estimates | None") -> list[str]:
    """Return a line for each figure of the whole that a sample corrects."""
    if estimates is None:
        return []
    return [
        f"Corrected by {estimates.whole.points:,} points, {printable(name).replace('_', ' ')}: {share.estimate:.1%} "
        f"({share.low:.1%} to {share.high:.1%})"
        for name, share in estimates.whole.shares.items()
    ]


def class_shares(result: "ImageResult | ZoneResult") -> str:
    """Return each class's name and share."""
    imaged = result.imaged_area or 1
    return ", ".join(f"{printable(name)} {area / imaged:.1%}" for name, area in result.class_areas.items())


def objects_suffix(objects: int | None) -> str:
    """Return the end of a line that counts objects, or nothing for None."""
    return "" if objects is None else f", {format_count(objects, 'object')}"


def _zone_line(zone: "ZoneResult", *, several: bool) -> str:
    name = printable(zone.name)
    if zone.cover is None:
        return f"{name}: not imaged"
    line = f"{name}: {class_shares(zone)}" if several else f"{name}: {zone.cover:.1%}{objects_suffix(zone.objects)}"
    if zone.imaged_share < 0.995:
        line += f" ({zone.imaged_share:.0%} imaged)"
    return line
