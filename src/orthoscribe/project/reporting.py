"""A project's later year, and the report on its corrected map."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orthoscribe
from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.image import Image
from orthoscribe.jobs.assess.result_files import legend_of_masks
from orthoscribe.project import checking, linked_rasters, wards
from orthoscribe.project.areas import classes, models
from orthoscribe.project.areas.corrected import mask_files, masks_on_disk, with_corrected_masks
from orthoscribe.project.areas.crowns import export_crowns
from orthoscribe.project.areas.outdating import crowns_are_earlier
from orthoscribe.project.areas.polygons.imaged import on_imagery
from orthoscribe.project.storage.journal import Journal, State


class Heading(NamedTuple):
    """What a report says of itself. What is None is left to the report."""

    title: str | None = None
    date: str | None = None  # of the imagery
    later_date: str | None = None


def later_image_to_map(journal: Journal) -> Location:
    """Return the later image, or raise `UsageError` if there is none or it could not be mapped as this one is."""
    state = journal.state
    if (image := linked_rasters.path_of(journal, state, "later image")) is None:
        raise UsageError("Load the later image first.")
    if linked_rasters.name_of(state, "heights") and models.heights_matter(state):
        raise UsageError("The later year has no heights, so the two maps would differ. Drop the heights, and run both.")
    return image


def take_later_run(journal: Journal, started_from: State, masks: bytes) -> None:
    """Keep the zip of what the model found on the later image, unless what it began with has changed since."""
    inputs = (models.MODEL, linked_rasters.file_of("later image"))
    if any(journal.state.files.get(name) != started_from.files.get(name) for name in inputs):
        raise UsageError("The model or the later image has changed since this run began. Undo that, or cancel it.")
    later_image_to_map(journal)  # heights may have come meanwhile
    journal.record("run later", files={models.LATER: masks})


def write_report(
    journal: Journal, image: Image, source: Location, folder: Path, heading: Heading, *, change: bool
) -> Path:
    """Write what `cover` writes for the corrected map, or what `change` writes for both years. Return the page.

    The project's `image` was opened from `source`. The figures are corrected by the project's answered sample. If that
    cannot be done, the page says why.
    """
    state = journal.state
    legend, later = classes.legend_of(state), None
    options: dict[str, Any] = wards.zone_options(journal, state) | {"title": heading.title}
    if not legend.several and legend.names != ["target"]:
        options["class_name"] = legend.names[0]
    with ExitStack() as lent:
        mapped = lent.enter_context(_corrected_map(state, image))
        if mapped.suffix != ".gpkg":  # a run's masks lack any class that was added since
            legend = legend_of_masks(mask_files(mapped))
        elif change:
            raise UsageError("The earlier year has no run to compare with. Run the model on the whole image first.")
        elif legend.several and len(values := {each.class_value for each in state.crowns.values()}) == 1:
            options["class_name"] = classes.class_with(legend, values.pop()).name
        if change:
            later = lent.enter_context(checking.later_map(state))
            if set(legend_of_masks(mask_files(later)).values) != set(legend.values):
                raise UsageError("The later year's map lacks a class that you added. Teach fully, and run both years.")
        try:
            years = (mapped, later) if later else None
            options |= lent.enter_context(checking.sample_options(state, journal.frame.grid, legend, years))
        except LabelError as error:
            why = str(error)
            options["notes"] = [f"No figure is corrected by the sample. {why[0].upper()}{why[1:]}"]
        if later:
            later_image = linked_rasters.path_of(journal, state, "later image")
            options |= {"before_date": heading.date, "after_date": heading.later_date}
            orthoscribe.change(mapped, later, folder, before_image=source, after_image=later_image, **options)
        else:
            orthoscribe.cover(mapped, folder, image=source, date=heading.date, **options)
    return folder / "zones.html"


@contextmanager
def _corrected_map(state: State, image: Image) -> Iterator[Path]:
    """The corrected masks with their polygons beside them, or where there was no run, the user's polygons alone."""
    if crowns_are_earlier(state):
        raise UsageError("The last run is out of date. Run again, and your corrections will be kept.")
    grid = image.grid
    with masks_on_disk(with_corrected_masks(state, grid)) as masks, TemporaryDirectory(prefix="orthoscribe-") as spare:
        if masks is None and not state.crowns:
            raise UsageError("There is no map to report on. Run a model on the whole image, or outline some polygons.")
        if masks is None:
            layer = Path(spare, "polygons.gpkg")
        else:
            files = mask_files(masks)
            layer = masks / "merged.gpkg" if len(files) > 1 else files[0].with_suffix(".gpkg")
        export_crowns(on_imagery(state.crowns, image), classes.legend_of(state), grid, layer)
        yield masks or layer
