"""From image files to masks, probabilities and objects."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orthoscribe.errors import OutputError, UsageError
from orthoscribe.geo.places import Location
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.geo.vector.writing import write_rows
from orthoscribe.jobs.assess.zone_report import ZoneResult, write_zones
from orthoscribe.jobs.assess.zones import OUTSIDE, WHOLE, Tally, Zones
from orthoscribe.jobs.run.batch import Batch, ImageFile, ImageGroup
from orthoscribe.jobs.run.earlier_results import EarlierResult, mark_drafts, written_by_segment
from orthoscribe.jobs.run.workers import Progress, Workers
from orthoscribe.jobs.segment.inference import NODATA, Segmenter, novelty_note
from orthoscribe.jobs.segment.tasks import Order, SegmentTasks, StoredObjects, object_rows
from orthoscribe.windows import blocks_of

_TIFF = (".tif", ".tiff")
_CACHE = 128e6  # bytes. A cell is read at once, from all the blocks and tiles that it touches
_SECONDS_A_STEP = 6e-6  # roughly, for one classified pixel


class ImageResult(NamedTuple):
    """Areas are in the square of the `unit`."""

    image: Location
    cover: float  # the target's share of the data
    target_area: float
    imaged_area: float
    unit: str
    objects: int | None


@dataclass
class Segmented:
    """In the totals, ground and objects that several files show count once. Areas are in the square of the `unit`."""

    cover: float = 0.0
    target_area: float = 0.0
    imaged_area: float = 0.0
    unit: str = "m"
    objects: int | None = None
    images: list[ImageResult] = field(default_factory=list)
    zones: list[ZoneResult] = field(default_factory=list)
    unlike: list[Location] = field(default_factory=list)  # images that are unlike the taught ones
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class _Outputs:
    output: Path
    is_folder: bool
    probability: bool
    objects: bool
    renamed: Mapping[Location, str]  # the stems that are not the images' own

    def possible(self, image: Location) -> tuple[Path, Path, Path]:
        """Its mask, probability and objects."""
        mask = self.output / f"{self.renamed.get(image, image.stem)}.tif" if self.is_folder else self.output
        return mask, mask.with_stem(f"{mask.stem}-probability"), mask.with_suffix(".gpkg")

    def of(self, files: Sequence[ImageFile]) -> list[Path]:
        wanted = (True, self.probability, self.objects)
        return [path for file in files for path, kept in zip(self.possible(file.place), wanted, strict=True) if kept]

    def merged(self, files: Sequence[ImageFile]) -> list[Path]:
        return [self.output / "merged.gpkg"] * (self.objects and self.is_folder and all(f.grid.crs for f in files))

    @property
    def zones(self) -> list[Path]:
        names = (f"zones{suffix}" for suffix in (".gpkg", ".csv", ".html"))
        return [self.output / n if self.is_folder else self.output.with_name(f"{self.output.stem}-{n}") for n in names]


class _GroupResult(NamedTuple):
    images: list[ImageResult]
    own_areas: Tally
    objects: list[StoredObjects]
    notes: list[str]
    unlike: str | None


def segment_files(
    segmenter: Segmenter,
    batch: Batch,
    zones: Zones | None,
    progress: Progress,
    *,
    objects: bool,
    probability: bool,
    overwrite: bool,
) -> Segmented:
    output, work = batch.output, batch.work
    if batch.is_folder and (output.suffix.lower() in _TIFF or output.is_file()):
        raise OutputError(f"{batch.source} is a folder, so its output is a folder too. Give one in place of {output}.")
    if not batch.is_folder and output.suffix.lower() not in _TIFF:
        raise OutputError(
            f"The mask is a GeoTIFF, so end {output} in .tif. With --objects, a .gpkg is written beside it."
        )
    renamed = {place: stem for place, stem in batch.stems.items() if stem != place.stem}
    outputs = _Outputs(output, batch.is_folder, probability, objects, renamed)
    merged, zoned = outputs.merged(batch.files), outputs.zones if zones else []
    planned = [*outputs.of(batch.files), *merged, *zoned]
    earlier = EarlierResult(output, written_by_segment, batch.inputs)
    work.check(planned, batch.inputs, overwrite=overwrite)
    earlier.check(planned, overwrite=overwrite)
    if zones and batch.repeats:
        raise UsageError(
            "{1} and {0} show the same ground, as two years' images do, so a zone has no one cover. "
            "Give each survey a folder of its own.".format(*batch.repeats[0])
        )
    counted = objects or zones is not None
    order = Order(segmenter, segmenter.fingerprint(), work, counted, probability, zones.features() if zones else None)
    heights = [segmenter.heights.path] if segmenter.heights else []
    steps = sum(file.pixels for file in batch.files) / segmenter.recipe.library.step**2
    with batch.running(steps * _SECONDS_A_STEP * (1 + counted), progress, *heights, cache=_CACHE) as workers:
        groups = batch.each_group(
            workers.given(1 - 0.03 * len(merged)), _group, (order, outputs), check=_check, one_resolution=True
        )
        found = [part for result in groups.values() for part in result.objects]
        for path in merged:
            grid = found[0].grid
            write_rows(
                work.draft(path), workers.given(0.03).map(object_rows, grid, found), "Polygon", grid.crs, overwrite=True
            )
        rows = len(zones.shapes) if zones else 0
        done, own_areas = _summed(groups, batch)
        done.files = [*outputs.of(batch.files), *merged, *zoned]
        counts = Tally.total(part.counts for part in found).table(rows, 1)[:, 0].astype(int)
        done.objects = int(counts[WHOLE]) if counted else None
        if zones:
            areas = own_areas.table(rows, 2)
            if areas[:WHOLE, 1].sum() > 1.0001 * areas[WHOLE, 1]:
                done.notes.append("Some zones overlap. Each has all its ground, so they add up to more than the whole.")
            if zones.shapeless:
                done.notes.append(f"{zones.shapeless} of the zones have no polygon, and were left out.")
            if share := round(areas[OUTSIDE, 1] / (areas[WHOLE, 1] or 1), 3):
                done.notes.append(f"{share:.1%} of the imaged ground lies in no zone.")
            lacking = [f"{place.name} could not be used, and counts as not imaged." for place in batch.failed]
            drafts = list(map(work.draft, zoned))
            done.zones = write_zones(drafts, zones, areas, counts, batch.files[0].grid, lacking + done.notes)
        if batch.is_folder:
            mark_drafts(list(map(work.draft, done.files)), len(batch.files))
            done.notes += earlier.set_aside(done.files)
        possible = [path for place in batch.places for path in outputs.possible(place)] + outputs.zones
        if stale := sorted(path for path in set(possible) - {*done.files, *batch.inputs} if path.exists()):
            done.notes.append(f"{stale[0]} and any like it were left as they are, and may be of an earlier result.")
        return batch.finish(done.files, done)


def _check(job: tuple[Order, _Outputs], raster: Raster) -> None:
    signature = job[0].segmenter.signature
    signature.rendering(raster, signature.ranges)


def _group(job: tuple[Order, _Outputs], group: ImageGroup, workers: Workers) -> _GroupResult:
    order, outputs = job
    segmenting, found = SegmentTasks(order, group), []
    with segmenting.image:
        numbers = segmenting.cells_on_files()
        unlike = novelty_note(
            workers.given(0.55 if order.objects else 0.85).map(SegmentTasks.cell, segmenting, numbers)
        )
        if order.objects:
            small, pieces = zip(*workers.given(0.3).map(SegmentTasks.objects, segmenting, numbers), strict=True)
            found = [*small, segmenting.large_objects(list(pieces))]
        bounds = np.array([each.bounds for each in found]).reshape(-1, 4)
        files = [(file, outputs, _touching(found, bounds, file)) for file in group.files]
        written = workers.given(0.15).spread(_written, segmenting, files, [file.pixels for file in group.files])
    images, areas, lacks_heights = zip(*written, strict=True)
    notes = segmenting.segmented_image.notes()
    if any(lacks_heights):
        notes.append("Some of the imaged ground has no heights. It is nodata, and has no part in the cover.")
    return _GroupResult(list(images), Tally.total(areas), found, notes, unlike)


def _touching(found: list[StoredObjects], bounds: np.ndarray, file: ImageFile) -> list[StoredObjects]:
    """The last is always among them, so that a layer with no objects still has its fields."""
    low, high = np.reshape(file.grid.bounds, (2, 2))
    near = np.flatnonzero(((bounds[:-1, :2] <= high) & (bounds[:-1, 2:] >= low)).all(axis=1))
    return [found[k] for k in near] + found[-1:]


def _written(
    segmenting: SegmentTasks, item: tuple[ImageFile, _Outputs, list[StoredObjects]], workers: Workers
) -> tuple[ImageResult, Tally, bool]:
    """Write the outputs of one file. Also gives its tally by zone, and whether some of it lacks heights."""
    (file, outputs, found), areas, own_areas, count = item, np.zeros(2), Tally(), None
    mask, probability, layer = map(segmenting.order.work.draft, outputs.possible(file.place))
    grid, boxes, lacks_heights = file.grid, blocks_of(file.grid.size), False
    with ExitStack() as files:
        write_mask = files.enter_context(geotiff(mask, grid, 1, "uint8", nodata=NODATA))
        if outputs.probability:
            write_probability = files.enter_context(geotiff(probability, grid, 1, "float32", nodata=np.nan))
        blocks = workers.given(1 - 0.3 * outputs.objects).map(
            SegmentTasks.block, segmenting, [(file, b) for b in boxes]
        )
        for box, block in zip(boxes, blocks, strict=True):
            write_mask(block.mask[None], *box[:2])
            if block.probability is not None:
                write_probability(block.probability[None].astype(np.float32), *box[:2])
            areas += block.areas
            own_areas.add(block.own_areas)
            lacks_heights |= block.lacks_heights
    if outputs.objects:
        rows = workers.given(0.3).map(partial(object_rows, clipped=True), grid, found)
        count = write_rows(layer, rows, "Polygon", grid.crs, overwrite=True)
    target, imaged = areas.tolist()
    return ImageResult(file.place, target / (imaged or 1), target, imaged, grid.unit, count), own_areas, lacks_heights


def _summed(groups: dict[ImageGroup, _GroupResult], batch: Batch) -> tuple[Segmented, Tally]:
    done = Segmented(images=sorted(image for result in groups.values() for image in result.images))
    done.notes += batch.notes
    for group, result in groups.items():
        done.notes += [note for note in result.notes if note not in done.notes]
        if result.unlike:
            done.unlike += [file.place for file in group.files]
            done.notes.append(f"{group.name}: {result.unlike}")
    # Pixels cannot be added to square metres.
    done.unit = min((image.unit for image in done.images), key=["m", "map units", "px"].index)
    if any(image.unit != done.unit for image in done.images):
        done.notes.append("The total cover leaves out the images that have no coordinate system.")
    areas = Tally.total(each.own_areas for each in groups.values() if each.images[0].unit == done.unit)
    done.target_area, done.imaged_area = areas[WHOLE].tolist()
    done.cover = done.target_area / (done.imaged_area or 1)
    return done, areas
