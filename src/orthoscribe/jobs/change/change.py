"""The change between two years, from their masks, their polygons or their photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from orthoscribe.errors import OutputError, UsageError
from orthoscribe.geo.locations import Url, location_of
from orthoscribe.jobs.change.options import ChangeOptions
from orthoscribe.jobs.change.reporting import LAYER_FILES, ChangeResult, report_change
from orthoscribe.jobs.change.years import Years, holds_photos
from orthoscribe.jobs.report.inputs.cover_map import CoverMap, MapOptions
from orthoscribe.jobs.report.inputs.imagery import Photos
from orthoscribe.jobs.report.options import ReportOptions
from orthoscribe.jobs.report.zone_report import REPORT_FILES
from orthoscribe.jobs.run.outputs import check_writable
from orthoscribe.jobs.segment.model import Model, load_model

_SHARE_OF_A_MODEL = 0.45  # of the progress, for each year that is mapped first


def change(
    before: str | PathLike[str],
    after: str | PathLike[str],
    output: str | PathLike[str],
    *,
    zones: str | PathLike[str] | None = None,
    layer: str | None = None,
    zone_name: str | None = None,
    class_name: str | None = None,
    class_field: str | None = None,
    polygon_layer: str | None = None,
    points: str | PathLike[str] | None = None,
    model: str | PathLike[str] | Model | None = None,
    before_image: str | PathLike[str] | Url | None = None,
    after_image: str | PathLike[str] | Url | None = None,
    before_date: str | None = None,
    after_date: str | None = None,
    min_width: float | None = None,
    min_area: float | None = None,
    max_shift: float | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    workers: int | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> ChangeResult:
    """Write what was gained and lost between two years to a folder: rasters, layers, and the report by zone.

    Each year is a mask, polygons or a folder, as for `cover`. Or it is photos, which the `model` maps first, by default
    "trees". The keywords are the options of `orthoscribe change`. `min_width` and `max_shift` are in metres, and
    `min_area` in square metres. `points` is an answered sample of the two masks. `notes` are sentences to add to the
    page's own. `progress` is told each share of the work as it is done.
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
    limiting = ChangeOptions(min_width=min_width, min_area=min_area, max_shift=max_shift)
    sources = {"before": Path(before), "after": Path(after)}
    _check_places(sources, options)
    # A grey photo cannot be told from a mask, so a model says that both are photos unless one is in colour.
    photos = [year for year, path in sources.items() if holds_photos(path)]
    if model is not None and not photos:
        photos = list(sources)
    if photos and options.zones:
        options.read_zones(Photos.at(sources[photos[0]]).grids)  # which finds a mistake before the model is run
    maps, model_notes = [], []
    for (year, path), image, date in zip(
        sources.items(), (before_image, after_image), (before_date, after_date), strict=True
    ):
        reading = MapOptions(
            class_name=class_name,
            class_field=class_field,
            polygon_layer=polygon_layer,
            image=location_of(image) if image else None,
            date=date,
        )
        mask = path
        if year in photos:
            model = model if isinstance(model, Model) else load_model(model or "trees")
            mask = options.output / (year if path.is_dir() else f"{year}.tif")
            reading = replace(reading, image=path)
            found = model.segment(
                path,
                mask,
                objects=True,
                workers=workers,
                overwrite=overwrite,
                progress=lambda share: progress(share * _SHARE_OF_A_MODEL),
            )
            model_notes += found.notes
        maps.append(CoverMap(mask, reading))
    rest = 1 - len(photos) * _SHARE_OF_A_MODEL
    result = report_change(Years.of(*maps), options, limiting, lambda share: progress(share * rest))
    return replace(result, notes=model_notes + result.notes)


def _check_places(sources: dict[str, Path], options: ReportOptions) -> None:
    if sources["before"].resolve() == sources["after"].resolve() and sources["before"].is_dir():
        raise UsageError(f"{sources['before']} is given for both years.")
    for path in sources.values():
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        if path.is_dir() and options.output.resolve().is_relative_to(path.resolve()):
            raise OutputError(
                f"In {path}, the result would be taken for a part of that year. Choose a folder outside it."
            )
    for name in (*LAYER_FILES, *REPORT_FILES):
        check_writable(options.output / name, overwrite=options.overwrite)
