"""The cover of any masks or polygons, by zone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.locations import Url, location_of
from orthoscribe.geo.vector.reading import Features
from orthoscribe.jobs.assess.mask_set import MaskWindow, windows_of
from orthoscribe.jobs.assess.strata import Strata
from orthoscribe.jobs.assess.zones import WHOLE, Tally, Zones, Zonings
from orthoscribe.jobs.report.counting import Patches, centred_in, shares_of_own_class
from orthoscribe.jobs.report.estimates import Estimates
from orthoscribe.jobs.report.inputs.cover_map import CoverMap, MapOptions
from orthoscribe.jobs.report.maps import Overview
from orthoscribe.jobs.report.options import ReportOptions
from orthoscribe.jobs.report.zone_figures import ZoneResult, zone_notes, zone_results
from orthoscribe.jobs.report.zone_page import CoverContext, class_colours
from orthoscribe.jobs.report.zone_report import REPORT_FILES, write_zones
from orthoscribe.legend import NODATA

_LEAST_SHOWN = 0.1  # of a polygon. With less of it in the mask, the object was erased there
_OPACITY = 0.7


@dataclass(frozen=True)
class CoverResult:
    """The figures of a report on cover, and the files that it wrote. Areas are in the square of the `unit`."""

    whole: ZoneResult  # of all the imaged ground
    zones: list[ZoneResult]  # empty if none were given
    unit: str  # "m", "map units" or "px"
    estimates: Estimates | None  # by the classes' names, from an answered sample
    notes: list[str]
    files: list[Path]


def cover(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    zones: str | PathLike[str] | None = None,
    layer: str | None = None,
    zone_name: str | None = None,
    class_name: str | None = None,
    class_field: str | None = None,
    polygon_layer: str | None = None,
    points: str | PathLike[str] | None = None,
    sampled_mask: str | PathLike[str] | None = None,
    image: str | PathLike[str] | Url | None = None,
    date: str | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> CoverResult:
    """Write zones.gpkg, zones.csv and zones.html to a folder, for a mask, polygons, or a folder of either.

    The keywords are the options of `orthoscribe cover`. A mask's objects are those of the .gpkg of the same name, and
    polygons speak for the ground of the .tif of the same name, or else of the `image`. `class_name` picks one of
    several classes, or names a single target. `points` is an answered sample, which was drawn from these masks or from
    the `sampled_mask`. `notes` are sentences to add to the page's own. `progress` is told each share of the work as it
    is done.
    """
    options = ReportOptions(
        output=Path(output),
        zones=Path(zones) if zones else None,
        layer=layer,
        zone_name=zone_name,
        points=Path(points) if points else None,
        title=title,
        notes=notes,
        overwrite=overwrite,
    )
    reading = MapOptions(
        class_name=class_name,
        class_field=class_field,
        polygon_layer=polygon_layer,
        image=location_of(image) if image else None,
        date=date,
    )
    if sampled_mask and not points:
        raise UsageError("--sampled-mask is the mask that --points were drawn from, so give those too.")
    return _report(CoverMap(Path(source), reading), options, Path(sampled_mask) if sampled_mask else None, progress)


def _report(
    mapped: CoverMap, options: ReportOptions, sampled: Path | None, progress: Callable[[float], None]
) -> CoverResult:
    notes = list(options.notes) if mapped.grids else [*options.notes, _spread(mapped, options)]
    zones, legend, grid = options.read_zones(mapped.grids), mapped.legend, mapped.grids[0]
    files = [options.output / name for name in REPORT_FILES]
    with options.drafting(files, [*mapped.files, sampled]) as work:
        estimates = _estimates(mapped, sampled, options.points, zones) if options.points else None
        overview = Overview(mapped.grids)
        areas, counts = _tallies(mapped, zones, overview, progress)
        notes += zone_notes(zones, areas[:, -1]) + (estimates.notes if estimates else [])
        colours = {number: (colour, _OPACITY) for number, colour in enumerate(class_colours(legend), 1)}
        context = CoverContext(
            title=options.title,
            subject=mapped.subject,
            imagery=mapped.imagery,
            source=mapped.path.absolute().name,
            of_polygons=mapped.of_polygons,
            states_pixels=not mapped.is_spread,
            counts_patches=mapped.polygons is None,
            pictures=overview.pictures(colours, mapped.photos),
            estimates=estimates,
        )
        results = write_zones(list(map(work.draft, files)), zones, legend, areas, counts, grid, notes, context)
    whole = zone_results(zones, legend, areas, counts)[WHOLE]
    return CoverResult(whole, results if zones.given else [], grid.unit, estimates, notes, files)


def _spread(mapped: CoverMap, options: ReportOptions) -> str:
    """Give polygons that have no mask or photo the ground of the zones, or else their own extent. Return a note."""
    assert mapped.polygons is not None
    crs = mapped.polygons.layers[0].crs
    extent = mapped.polygons.extent(crs)
    has_extent = np.isfinite(extent).all()
    if options.zones and has_extent:
        mapped.spread_over(options.read_zones([mapped.polygons.grid_over(extent, crs)]).features())
        return "The polygons are taken to have been mapped in the whole of every zone."
    if not has_extent:
        raise LabelError(f"{mapped.path} holds no polygons, and has no mask or --image to say what ground it is for.")
    mapped.spread_over(Features(shapely.box(*extent[:, None]), np.zeros(1, int), crs))
    return "The polygons are taken to have been mapped in the whole of the rectangle around them."


def _tallies(
    mapped: CoverMap, zones: Zones, overview: Overview, progress: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the areas and the counts that `zone_results` takes, and fill in the overview."""
    legend, blocks = mapped.legend, windows_of(mapped.grids)
    count, zonings, areas, counts = len(legend.classes), Zonings(zones), Tally(), Tally()
    patches = Patches(mapped.grids, legend.things if legend.several else [1])
    for block in blocks:
        classes, zoning = mapped.own(block), zonings.over(block.grid)
        areas.add(zoning.pixels(block.box, classes, classes != NODATA, count).times(block.pixel_area))
        found = _objects_in(block, classes, mapped) if mapped.polygons else patches.add(block, classes)
        counts.add(zoning.points(*found, count))
        overview.add(block, classes)
        progress(1 / len(blocks))
    counts.add(zonings.points(*patches.rest(), mapped.grids[0].crs, count))
    if not areas[WHOLE][-1]:
        raise LabelError(f"{mapped.path} has no data.")
    return zonings.table(areas, count + 1), zonings.table(counts, count).astype(int)


def _objects_in(block: MaskWindow, classes: np.ndarray, mapped: CoverMap) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 2) centroids and the classes of the polygons that count in a block."""
    shapes, numbers = mapped.objects(block.grid, block.box)
    own, centroids = centred_in(shapes, block.box, classes != NODATA)
    shown = np.ones(len(own), bool)
    if not mapped.of_polygons:
        shown = ~(shares_of_own_class(shapes[own], numbers[own], block.box, classes) < _LEAST_SHOWN)
    return centroids[shown], numbers[own][shown]


def _estimates(mapped: CoverMap, sampled: Path | None, points: Path, zones: Zones) -> Estimates:
    if (sampled := sampled or (mapped.masks.path if mapped.masks else None)) is None:
        raise UsageError(f"A sample is drawn from a mask, and {mapped.path} has none. Name it with --sampled-mask.")
    strata = Strata(sampled, None)
    names = mapped.legend.names if strata.choices.several else strata.names[1:]
    if len(names) != len(mapped.legend.names) or not set(names) <= set(strata.names):
        raise LabelError(f"{sampled} does not have the classes of {mapped.path}, so its sample says nothing of them.")
    worths = np.eye(len(strata.names))[list(map(strata.names.index, names))]
    return Estimates.of(strata, points, zones, dict(zip(mapped.legend.names, worths, strict=True)))
