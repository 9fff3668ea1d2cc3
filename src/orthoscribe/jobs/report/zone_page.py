"""The page of a report on cover."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.assess.zones import OUTSIDE, Zones
from orthoscribe.jobs.pages import rendered
from orthoscribe.jobs.report import wording
from orthoscribe.jobs.report.estimates import FEWEST_POINTS, Estimates
from orthoscribe.jobs.report.inputs.imagery import Imagery
from orthoscribe.jobs.report.maps import GREENS, Shading, Sheet, shades_of
from orthoscribe.jobs.report.wording import AreaUnit, Headline, Table, percent
from orthoscribe.jobs.report.zone_figures import ZoneResult
from orthoscribe.legend import TARGET, Legend


@dataclass(frozen=True, kw_only=True)
class CoverContext:
    """What a page says besides the figures."""

    title: str | None = None
    subject: str = ""  # what a single target is, such as "trees"
    imagery: Imagery = field(default_factory=Imagery)
    source: str = ""  # the name of the map's file or folder, if the report is not made by a model's run
    of_polygons: bool = False
    states_pixels: bool = True  # whether the grid is that of the imagery
    counts_patches: bool = False  # for want of polygons
    pictures: Sequence[tuple[Sheet, str]] = ()
    estimates: Estimates | None = None


def class_colours(legend: Legend) -> list[str]:
    """Return the colour in which a report draws each class."""
    return [GREENS[3]] if legend == TARGET else [each.colour for each in legend.classes]


def zone_page(
    zones: Zones, results: Sequence[ZoneResult], legend: Legend, grid: Grid, notes: Sequence[str], context: CoverContext
) -> str:
    """Return the page as HTML. `results` has each zone's figures, then those outside them all, and the whole's."""
    whole, subject = results[-1], context.subject
    unit = AreaUnit.fitting(whole.imaged_area, grid)
    noun = "patches" if context.counts_patches else "objects"
    labels = {name: name if legend.several else subject or "Cover" for name in legend.names}
    colours = dict(zip(legend.names, class_colours(legend), strict=True))
    headlines, shadings = [], []
    for name, label in labels.items():
        area = f"{unit.text(whole.class_areas[name])} of {unit.text(whole.imaged_area)}"
        if name in whole.class_objects:
            area += f", in {whole.class_objects[name]:,}\N{NO-BREAK SPACE}{noun}"
        lines = [area, wording.corrected_text(context.estimates, name)]
        headlines.append(Headline(label, percent(whole.class_shares[name]), lines, colours[name]))
        shares = [zone.class_shares[name] for zone in results[:OUTSIDE]]
        shades = GREENS if legend == TARGET else shades_of(colours[name])
        if whole.class_areas[name] or not legend.several:
            shadings.append(Shading.of(label, shares, list(map(percent, shares)), shades))
    heading = "Land cover" if legend.several else f"Cover of {subject}" if subject else "Cover"
    imagery = wording.imagery_text(context.imagery, wording.pixel_text(grid) if context.states_pixels else "")
    return rendered(
        "zones.html",
        title=context.title or (f"{heading} by zone" if zones.given else heading),
        facts=wording.class_fact(legend, subject) | {"Imagery": imagery, "Map": context.source},
        notes=notes,
        headlines=headlines,
        zones=zones,
        pictures=context.pictures,
        key=[(colours[name], label) for name, label in labels.items()],
        zone_sheet=Sheet(zones.shapes, grid, zones.crs),
        shadings=shadings if zones.given else [],
        tables=_tables(zones, results, legend, unit, noun),
        estimates=context.estimates,
        estimate_tables=wording.estimate_tables(context.estimates, zones, labels),
        fewest_points=FEWEST_POINTS,
        context=context,
        counts=bool(whole.class_objects),
    )


def _tables(zones: Zones, results: Sequence[ZoneResult], legend: Legend, unit: AreaUnit, noun: str) -> list[Table]:
    rows = wording.listed(zones, results)
    ground = wording.ground_columns(zones, rows, unit, "imaged")
    shares = {name: [percent(row.class_shares[name]) for row in rows] for name in legend.names}
    areas = {name: [unit.number(row.class_areas[name]) for row in rows] for name in legend.names}
    counts = {name: [f"{row.class_objects[name]:,}" for row in rows] for name in rows[-1].class_objects}
    if not legend.several:
        (name,) = legend.names
        columns = {f"Covered, {unit.name}": areas[name], "Cover": shares[name], noun.capitalize(): counts[name]}
        return wording.tables("", zones, rows, ground | columns)
    return [
        *wording.tables("Share of the imaged ground", zones, rows, ground | shares),
        *wording.tables(f"Area, {unit.name}", zones, rows, areas),
        *wording.tables(f"Number of {noun}", zones, rows, counts),
    ]
