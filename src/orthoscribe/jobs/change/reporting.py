"""Going through two years' maps, and writing all that `change` gives."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.result_marks import marked_masks
from orthoscribe.jobs.assess.mask_set import windows_of
from orthoscribe.jobs.assess.samples.accuracy import quantities
from orthoscribe.jobs.assess.strata import Strata
from orthoscribe.jobs.assess.zones import OUTSIDE, WHOLE, Zones
from orthoscribe.jobs.change.differences import compare
from orthoscribe.jobs.change.figures import ChangeTally, ZoneChange, change_figures
from orthoscribe.jobs.change.findings import Findings, write_changes
from orthoscribe.jobs.change.options import ChangeOptions
from orthoscribe.jobs.change.page import ChangePage
from orthoscribe.jobs.change.rasters import change_raster, raster_bands, shown_values
from orthoscribe.jobs.change.years import Years
from orthoscribe.jobs.report.estimates import Estimates
from orthoscribe.jobs.report.inputs.cover_map import CoverMap
from orthoscribe.jobs.report.maps import Overview
from orthoscribe.jobs.report.options import ReportOptions
from orthoscribe.jobs.report.zone_figures import zone_notes
from orthoscribe.jobs.report.zone_report import REPORT_FILES, write_report
from orthoscribe.jobs.run.earlier_results import EarlierResult, mark_drafts
from orthoscribe.legend import NODATA

LAYER_FILES = ("change.gpkg", "unconfirmed.gpkg", "objects.gpkg")
_RASTER = "change.tif"
_NOTABLE = 0.02  # of a year's ground, that the other lacks
_ESTIMATE_PREFIXES = {
    "cover_before": "before_",
    "cover_after": "after_",
    "gain": "gain_",
    "loss": "loss_",
    "net_change": "net_",
}


@dataclass(frozen=True)
class ChangeResult:
    """The figures of a report on change, and the files that it wrote. Areas are in the square of the `unit`."""

    whole: ZoneChange  # of all the ground that both years have
    zones: list[ZoneChange]  # empty if none were given
    unit: str  # "m", "map units" or "px"
    shift: float  # the greatest by which the years were moved together, in that unit
    checked: bool  # whether the changes were checked against both years' photos
    estimates: Estimates | None  # "gain", "loss", "net_change", "cover_before" and "cover_after", from a sample
    notes: list[str]
    files: list[Path]


def report_change(
    years: Years, options: ReportOptions, limiting: ChangeOptions, progress: Callable[[float], None]
) -> ChangeResult:
    """Compare two years' maps, write the rasters, the layers and the report, and return the figures."""
    before, legend, grid = years.before, years.legend, years.before.grids[0]
    zones, limits = options.read_zones(before.grids), limiting.limits([grid, years.after.grids[0]])
    rasters = [options.output / f"{stem}{_RASTER}" for stem in _stems(before)]
    layers, report = ([options.output / name for name in names] for names in (LAYER_FILES, REPORT_FILES))
    files, inputs = [*rasters, *layers, *report], [*before.files, *years.after.files]
    earlier = EarlierResult(options.output, _is_our_raster, inputs)
    earlier.check(files, overwrite=options.overwrite)
    with options.drafting(files, inputs) as work:
        estimates = _estimates(years, options.points, zones) if options.points else None
        tally, findings, overview = ChangeTally(zones, legend), Findings(years, limits), Overview(before.grids)
        blocks, shift = windows_of(before.grids), 0.0
        for file, own_blocks in groupby(blocks, lambda block: block.file):
            with change_raster(work.draft(rasters[file]), before.grids[file], legend) as write:
                for block in own_blocks:
                    found = compare(years, block, limits)
                    write(raster_bands(found, legend), *block.box[:2])
                    tally.add(found)
                    findings.add(found)
                    overview.add(block, shown_values(found, legend))
                    shift = max(shift, float(np.hypot(*found.shift * block.grid.pixel_size())))
                    progress(0.9 / len(blocks))
        changes, unconfirmed, objects = findings.finished()
        results = tally.results(objects, grid)
        if not results[WHOLE].imaged_area:
            raise LabelError(f"{before.path} has no data where {years.after.path} has.")
        notes = [*options.notes, *years.notes, *_uncompared(years, results[WHOLE].imaged_area)]
        notes += zone_notes(zones, np.array([each.imaged_area for each in results]))
        notes += estimates.notes if estimates else []
        for path, shapes in zip(layers, (changes, unconfirmed, objects), strict=True):
            write_changes(work.draft(path), shapes, legend, zones, grid, objects=shapes is objects)
        page = ChangePage(
            title=options.title,
            years=years,
            limits=limits,
            zones=zones,
            results=results,
            changes=changes,
            shift=shift,
            overview=overview,
            estimates=estimates,
            notes=notes,
        )
        figures = change_figures(results[:OUTSIDE], legend, grid)
        figures |= estimates.fields(_ESTIMATE_PREFIXES) if estimates else {}
        write_report(list(map(work.draft, report)), zones, figures, page.html())
        mark_drafts(list(map(work.draft, rasters)), len(rasters))
        notes += earlier.set_aside(files)
        progress(0.1)
    of_zones = results[:OUTSIDE] if zones.given else []
    return ChangeResult(results[WHOLE], of_zones, grid.unit, shift, bool(years.photos), estimates, notes, files)


def _stems(mapped: CoverMap) -> list[str]:
    """Return what the name of the raster for each of a map's grids begins with."""
    if len(mapped.grids) == 1:
        return [""]
    files = mapped.masks.files if mapped.masks else mapped.photos.files if mapped.photos else []
    stems = [file.stem for file in files]
    distinct = len({stem.lower() for stem in stems}) == len(stems)
    return [f"{stem}-" if distinct else f"{number}-{stem}-" for number, stem in enumerate(stems, 1)]


def _is_our_raster(path: Path) -> bool:
    return path.name.endswith(_RASTER) and marked_masks(path) is not None


def _uncompared(years: Years, compared: float) -> list[str]:
    """Return a note for each year that has much ground which the other lacks."""
    notes = []
    for word, mapped in (("earlier", years.before), ("later", years.after)):
        if mapped.grids[0].unit == years.before.grids[0].unit:
            area = sum(
                np.count_nonzero(mapped.own(each) != NODATA) * each.pixel_area for each in windows_of(mapped.grids)
            )
            if (share := 1 - compared / area) > _NOTABLE:
                notes.append(f"{share:.0%} of the {word} map's ground is not on the other, and was left out.")
    return notes


def _estimates(years: Years, points: Path, zones: Zones) -> Estimates:
    if not (years.before.masks and years.after.masks):
        raise UsageError("A sample of change is drawn from two masks, so --points needs both years' masks.")
    strata = Strata(years.before.masks.path, years.after.masks.path)
    return Estimates.of(strata, points, zones, quantities(strata))
