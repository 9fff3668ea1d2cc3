"""From image files to masks, probabilities and objects."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import Url, location_of
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.masks.origins import Origin
from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.geo.vector.styles import Style
from orthoscribe.geo.vector.writing import write_batches
from orthoscribe.jobs.assess.zones import WHOLE, Tally, Zones
from orthoscribe.jobs.report.inputs.imagery import Imagery
from orthoscribe.jobs.report.zone_figures import zone_notes
from orthoscribe.jobs.report.zone_page import CoverContext
from orthoscribe.jobs.report.zone_report import write_zones
from orthoscribe.jobs.run.batch import Batch, ImageGroup
from orthoscribe.jobs.run.earlier_results import EarlierResult, mark_drafts, written_by_segment
from orthoscribe.jobs.run.workers import Progress
from orthoscribe.jobs.segment.group import GroupResult, check_bands, segment_group
from orthoscribe.jobs.segment.inference import Segmenter
from orthoscribe.jobs.segment.options import SegmentOptions
from orthoscribe.jobs.segment.output_paths import OutputPaths
from orthoscribe.jobs.segment.ready_made import ready_made_name
from orthoscribe.jobs.segment.results import ResultWithObjects, SegmentResult
from orthoscribe.jobs.segment.tasks import SegmentPlan, StoredObjects, object_rows
from orthoscribe.jobs.tables import ObjectTable
from orthoscribe.legend import Legend, customary_colours
from orthoscribe.segment.recipe import Recipe

_CACHE = 128e6  # bytes. A cell is read at once, from all the blocks and tiles that it touches
_SECONDS_A_STEP = 6e-6  # roughly, for one classified pixel
_SHARE_OF_MERGING = 0.03  # of the progress


class SegmentJob:
    """One run of a model over an image or a folder. Making it checks the inputs and outputs, and writes nothing.

    `model_file` is where the model was loaded from, so that no output replaces it.
    """

    def __init__(
        self,
        recipe: Recipe,
        signature: Signature,
        source: str | PathLike[str] | Url,
        output: str | PathLike[str],
        options: SegmentOptions,
        model_file: Path | None = None,
    ) -> None:
        heights = None if options.height is None else Heights(location_of(options.height).absolute())
        self._segmenter = Segmenter.of(recipe, signature, options, heights)
        self._squared = _squared_classes(options.shape, recipe, signature)
        self._batch = batch = Batch(source, output, options, signature.metres_per_pixel)
        if model_file:
            batch.inputs.append(model_file)
        if heights:
            heights.check(batch.grids)
            batch.inputs += heights.files
        self._name = ready_made_name(recipe, signature) or (model_file.stem if model_file else "")
        self._zones, self._title, self._date = None, options.title, options.date
        if options.zones is not None:
            self._zones = Zones.read(Path(options.zones), batch.grids, options.layer, options.zone_name)
            batch.inputs.append(Path(options.zones))
        elif options.title or options.date:
            raise UsageError("--title and --date are for the page that --zones writes, so give that too.")
        self._outputs = OutputPaths.of(batch, options)
        self._merged = self._outputs.merged(batch.files)
        self._earlier = EarlierResult(batch.output, written_by_segment, batch.inputs)
        planned = self._files()
        batch.work.check(planned, batch.inputs, overwrite=options.overwrite)
        self._earlier.check(planned, overwrite=options.overwrite)
        if self._zones and batch.repeats:
            later, earlier = batch.repeats[0]
            raise UsageError(
                f"{earlier} and {later} show the same ground, as two years' images do, so a zone has no one cover. "
                "Give each survey a folder of its own."
            )

    def run(self, progress: Progress) -> SegmentResult:
        """Write the outputs and return the figures. `progress` is told each share of the work as it is done.

        If some images fail, the rest are written, and the figures are the `result` of a `PartlyDoneError`.
        """
        finds_objects = self._outputs.objects or self._zones is not None
        with self._drafted(progress, finds_objects=finds_objects) as (result, _):
            return self._batch.finish(result.files, result)

    def run_with_objects(self, progress: Progress) -> ResultWithObjects:
        """Run the job, and also return its objects in memory. They go to a file only if the options ask for that.

        The `result` of a `PartlyDoneError` is a `ResultWithObjects` too.
        """
        with self._drafted(progress, finds_objects=True) as (result, stored):
            table = ObjectTable.joined([part.table().only(part.own) for part in stored])
            found = ResultWithObjects(result, table.shapes, table.fields["confidence"], table.fields["class"])
            return self._batch.finish(result.files, found)

    @contextmanager
    def _drafted(
        self, progress: Progress, *, finds_objects: bool
    ) -> Iterator[tuple[SegmentResult, list[StoredObjects]]]:
        """Write all the drafts, and yield the figures and the objects while the work folder is still held."""
        batch, segmenter = self._batch, self._segmenter
        zones = self._zones.features() if self._zones else None
        plan = SegmentPlan(
            segmenter,
            segmenter.fingerprint(),
            batch.work,
            self._outputs,
            finds_objects,
            self._squared,
            zones,
            self._name,
        )
        heights = [segmenter.heights.path] if segmenter.heights else []
        steps = sum(file.pixels for file in batch.files) / segmenter.recipe.library.step**2
        seconds = steps * _SECONDS_A_STEP * (2 if finds_objects else 1)
        with batch.running(seconds, progress, *heights, cache=_CACHE) as workers:
            share = 1 - _SHARE_OF_MERGING if self._merged else 1
            groups = batch.each_group(
                workers.with_share(share), segment_group, plan, check=check_bands, one_resolution=True
            )
            stored = [part for group in groups.values() for part in group.objects]
            if self._merged:
                grid = stored[0].grid
                rows = workers.with_share(_SHARE_OF_MERGING).map(object_rows, grid, stored)
                style = Style.of_objects(plan.legend)
                write_batches(batch.work.draft(self._merged), rows, "Polygon", grid.crs, overwrite=True, style=style)
            result, areas = _totals(groups, batch, plan.legend)
            result.files = self._files()
            names = plan.legend.names
            zone_count = len(self._zones.shapes) if self._zones else 0
            counts = Tally.total(part.counts for part in stored).table(zone_count, len(names)).astype(int)
            if finds_objects:
                result.objects = int(counts[WHOLE].sum())
                result.class_objects = {names[k - 1]: int(counts[WHOLE, k - 1]) for k in plan.legend.things}
            if self._zones:
                self._report_zones(self._zones, areas.table(zone_count, len(names) + 1), counts, result)
            result.notes += self._settle_earlier_results(result.files)
            yield result, stored

    def _files(self) -> list[Path]:
        """Return all the outputs, leaving out those of the images that have failed so far."""
        files = self._outputs.wanted(self._batch.files)
        if self._merged:
            files.append(self._merged)
        if self._zones:
            files += self._outputs.zones
        return files

    def _report_zones(self, zones: Zones, areas: np.ndarray, counts: np.ndarray, result: SegmentResult) -> None:
        """Draft the report by zone, and add its figures and notes to `result`."""
        batch = self._batch
        result.notes += zone_notes(zones, areas[:, -1])
        failures = [f"{place.name} could not be used, and counts as not imaged." for place in batch.failed]
        drafts = [batch.work.draft(path) for path in self._outputs.zones]
        legend, grid = self._segmenter.recipe.legend, batch.files[0].grid
        origins = [Origin.of_mask(batch.work.draft(self._outputs.of_image(file.place).mask)) for file in batch.files]
        imagery = Imagery.of(origins, [batch.source.absolute()], self._date)
        context = CoverContext(title=self._title, subject=self._name, imagery=imagery)
        folder = f"{batch.source.absolute().parent}{os.sep}" if isinstance(batch.source, Path) else ""
        notes = [note.replace(folder, "") for note in failures + result.notes]  # the page gets handed on
        result.zones = write_zones(drafts, zones, legend, areas, counts, grid, notes, context)

    def _settle_earlier_results(self, files: list[Path]) -> list[str]:
        """Mark a folder's drafts as ours and set its earlier result aside. Return notes on what was there before."""
        batch, notes = self._batch, []
        if batch.is_folder:
            mark_drafts([batch.work.draft(path) for path in files], len(batch.files))
            notes += self._earlier.set_aside(files)
        possible = [path for place in batch.places for path in self._outputs.of_image(place)] + self._outputs.zones
        if stale := sorted(path for path in set(possible) - {*files, *batch.inputs} if path.exists()):
            notes.append(f"{stale[0]} and any like it were left as they are, and may be of an earlier result.")
        return notes


def _squared_classes(shape: str | None, recipe: Recipe, signature: Signature) -> tuple[int, ...]:
    """Return the numbers of the classes to be squared, or raise `UsageError` if none can have this shape."""
    if shape not in (None, "smooth", "square"):
        raise UsageError(f"There is no shape '{shape}'. Choose smooth or square.")
    if shape == "smooth" or (shape is None and ready_made_name(recipe, signature) != "buildings"):
        return ()
    legend = recipe.legend
    if not legend.several:
        return (1,)
    buildings = tuple(k for k in legend.things if customary_colours(legend.names[k - 1]) == customary_colours("roof"))
    if not buildings:
        raise UsageError(
            "Among several classes only buildings are squared, and this model has no class with 'building', 'house' "
            f"or 'roof' in its name. Its classes: {', '.join(legend.names)}."
        )
    return buildings


def _totals(groups: dict[ImageGroup, GroupResult], batch: Batch, legend: Legend) -> tuple[SegmentResult, Tally]:
    """Add up the groups. Return the figures, and the areas of each class and of the data by zone."""
    images = [image for found in groups.values() for image in found.images]
    result = SegmentResult(images=sorted(images, key=lambda image: image.image))
    result.notes += batch.notes
    for group, found in groups.items():
        result.notes += [note for note in found.notes if note not in result.notes]
        if found.novelty_note:
            result.unlike += [file.place for file in group.files]
            result.notes.append(f"{group.name}: {found.novelty_note}")
    # Pixels cannot be added to square metres.
    result.unit = min((image.unit for image in result.images), key=["m", "map units", "px"].index)
    if any(image.unit != result.unit for image in result.images):
        result.notes.append("The total cover leaves out the images that have no coordinate system.")
    areas = Tally.total(found.own_areas for found in groups.values() if found.images[0].unit == result.unit)
    *covered, result.imaged_area = areas[WHOLE].tolist()
    result.notes += batch.unimaged_note(result.imaged_area)
    result.target_area = sum(covered)
    result.class_areas = dict(zip(legend.names, covered, strict=True))
    result.class_shares = {name: area / (result.imaged_area or 1) for name, area in result.class_areas.items()}
    result.cover = result.target_area / (result.imaged_area or 1)
    return result, areas
