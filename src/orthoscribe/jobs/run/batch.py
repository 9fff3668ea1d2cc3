"""An unattended run over a file or a folder: group by group, resumable, and past any file that cannot be used."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeVar
from zlib import crc32

import numpy as np
import shapely

from orthoscribe.errors import DamagedImageError, ImageError, ModelError, OrthoscribeError, PartlyDoneError, UsageError
from orthoscribe.geo.area import Area
from orthoscribe.geo.folders import distinct_stems
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location, Url, location_of
from orthoscribe.geo.raster.datasets import open_dataset
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic, adjoining_groups, open_files, split_off_strays
from orthoscribe.geo.raster.mosaics.overlaps import (
    CoveredGround,
    earlier_overlaps,
    repeated_coverage,
    split_into_surveys,
)
from orthoscribe.geo.raster.mosaics.strays import Strays, strays_among_tiles
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.services.service import Service, bounded, box_of, is_service
from orthoscribe.geo.result_marks import marked_masks
from orthoscribe.jobs.run.areas import area_in
from orthoscribe.jobs.run.checkpoints import Checkpoints, WorkFolder
from orthoscribe.jobs.run.cluster import cluster_workers
from orthoscribe.jobs.run.options import BatchOptions
from orthoscribe.jobs.run.workers import Job, Progress, Result, Workers, local_workers

Summary = TypeVar("Summary")
_ERRORS_OF_A_FILE = (ImageError, ModelError, UsageError)
_WINDOW = 2600  # pixels a side, at most, that a task reads
_IMAGED = 0.995  # of an area, which counts as all of it
_NAMED = 40  # failed files that a message names
_NAMED_STRAYS = 10  # the same, for files that are no tiles


@dataclass(frozen=True)
class ImageFile:
    """What is known of one image file without reading its pixels. It is small, so it can be sent to workers."""

    place: Location
    grid: Grid = field(repr=False)
    state: tuple[tuple[int, int], ...]  # the size and time of each file that it is read from
    window_bytes: int  # decoded, to read one window: a striped file gives whole rows
    # The files that come before it and show some of its ground. That ground counts for them.
    earlier: tuple[Location, ...] = field(default=(), repr=False)

    @classmethod
    def at(cls, place: Location) -> "ImageFile":
        """Read the header of the image at this path or URL, or raise `ImageError`."""
        with open_dataset(place) as dataset:
            grid = Frame(Grid.of(dataset)).grid  # which refuses a grid that does not lie on the Earth
            state = []
            for name in dataset.files:
                if name.endswith(".aux.xml"):  # viewers rewrite those
                    continue
                with suppress(OSError):
                    status = Path(name).stat()
                    state.append((status.st_size, status.st_mtime_ns))
            columns = max(dataset.block_shapes[0][1], _WINDOW)
            window_bytes = _WINDOW * columns * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
            return cls(place, grid, tuple(state), window_bytes)

    @property
    def pixels(self) -> int:
        """The image's width times its height."""
        return self.grid.width * self.grid.height


@dataclass(frozen=True)
class ImageGroup:
    """Files that are worked on as one image."""

    source: Location
    files: tuple[ImageFile, ...]
    bands: tuple[str, ...] | None
    area: Area | None = field(default=None, compare=False)  # outside which there is no data

    def open(self) -> Raster | Mosaic:
        """Open the files as one raster, or as a mosaic if there are several."""
        return open_files(self.source, [file.place for file in self.files], self.bands, self.area)

    def checkpoints(self, work: WorkFolder, image: Raster | Mosaic, *causes: object) -> Checkpoints:
        """Return the checkpoints for work on this group. They begin anew if a file or one of the `causes` changes.

        `image` is the opened group. A sample of its pixels stands for the state of a file at a URL.
        """
        files = [(file.place.name, file.grid, file.state) for file in self.files]
        return work.checkpoints(files, self.bands, self.area, crc32(image.rasters[0].sample.tobytes()), causes)

    def covered_by_others(self) -> CoveredGround:
        """Return the ground that the files of earlier groups show, where they overlap this one."""
        others = {place for file in self.files for place in file.earlier} - {file.place for file in self.files}
        return CoveredGround(list(others), self.bands)

    @property
    def name(self) -> str:
        """What the group is called in a message."""
        others = len(self.files) - 1
        return f"{self.files[0].place} and {others} adjoining it" if others else str(self.files[0].place)


class Batch:
    """The images of a file or a folder, and the place where their results go.

    An image that cannot be used is noted in `failed` and skipped. If all fail, the first one's error is raised.
    `resolution` is the size of a pixel in metres at which a web service is best read for the work.
    """

    def __init__(
        self,
        source: str | PathLike[str] | Url,
        output: str | PathLike[str],
        options: BatchOptions,
        resolution: float | None = None,
    ) -> None:
        if options.workers is not None and options.scheduler is not None:
            raise UsageError("--workers is for this machine. With --scheduler, all the cluster's workers are used.")
        self.source, self.output = location_of(source), Path(output)
        if options.scheduler is not None:  # its workers have their own working folders
            self.source, self.output = self.source.absolute(), self.output.absolute()
        self.area: Area | None = None
        if options.area is not None and is_service(self.source):
            self.area = area_in(options.area, options.area_layer)
        self.source = bounded(self.source, self.area, resolution, overviews=False)
        self._options = options
        self._bands = None if options.bands is None else tuple(options.bands)
        self.is_folder = self.source.is_dir()
        self.work = WorkFolder.of(self.output, is_folder=self.is_folder)
        self.places: Sequence[Location] = [self.source]
        self.stems = {self.source: self.source.stem}  # of the outputs
        self._strays = Strays()
        if isinstance(self.source, Path) and self.is_folder:
            self.places, self._strays = split_off_strays(self.source, strays_among_tiles)
            self.stems = dict(distinct_stems(self.source, self.places).items())
        # An output folder may lie within the input. The masks that were written there are neither inputs nor news.
        output_folder = self.output.resolve()
        ours = {path for path in self._strays if path.parent.resolve() == output_folder and marked_masks(path)}
        self._strays = {path: what for path, what in self._strays.items() if path not in ours}
        self.inputs = [*self.places, *self._strays]  # that no output may replace
        self.failed: dict[Location, OrthoscribeError] = {}
        self._files = []
        for place in self.places:
            file = _result_or_error(ImageFile.at, place)
            if isinstance(file, ImageFile):
                self._files.append(file)
            else:
                self._fail([place], file)
        self._files_outside = 0
        self._limit_to_area()
        self._repeats = repeated_coverage([file.place for file in self._files], self.grids, options.bands)

    def _limit_to_area(self) -> None:
        """Read the area, and leave out the files that lie wholly outside it."""
        path = self._options.area
        if path is not None:
            self.area = self.area or area_in(path, self._options.area_layer, self.grids)
            self.inputs.append(Path(path))
        elif isinstance(self.source, Url) and not self.source.service:
            self.area = box_of(self.source)
        if not self.area:
            return
        outside = {file.place for file in self._files if not self.area.in_pixels(file.grid).area}
        if len(outside) == len(self._files):
            raise UsageError(f"The area covers none of {self.source}.")
        self._files = [file for file in self._files if file.place not in outside]
        self.places = [place for place in self.places if place not in outside]
        self._files_outside = len(outside)

    @property
    def files(self) -> list[ImageFile]:
        """The files that have not failed."""
        return [file for file in self._files if file.place not in self.failed]

    @property
    def grids(self) -> list[Grid]:
        """The grids of the files that have not failed."""
        return [file.grid for file in self.files]

    @property
    def repeats(self) -> list[tuple[Location, Location]]:
        """The pairs of usable files that are different pictures of the same ground, as two years' are."""
        return [pair for pair in self._repeats if not self.failed.keys() & pair]

    @property
    def notes(self) -> list[str]:
        """Sentences for the user on the files that were left out, and on ground that counted only once."""
        notes = [f"{path} seems to be {what}, and was left out." for path, what in self._strays.items()]
        if len(notes) > _NAMED_STRAYS:
            notes[_NAMED_STRAYS:] = [f"{len(notes) - _NAMED_STRAYS} more files that are no tiles were left out."]
        if isinstance(self.source, Service):
            notes.append(self.source.note)
        if self._files_outside:
            notes.append(f"Images that lie outside the area have no result: {self._files_outside} of them.")
        if self.repeats:
            later, earlier = self.repeats[0]
            notes.append(
                f"Some images show the same ground, as {earlier} and {later} do. Each has its own result, and in the "
                "totals that ground counts once. If they are of two years, give each survey a folder of its own."
            )
        return notes

    def unimaged_note(self, imaged: float) -> list[str]:
        """Return a note if so much imaged ground, in the square of the first grid's unit, falls short of the area."""
        grid = self.grids[0]
        ground = self.area or (isinstance(self.source, Service) and Area(shapely.Polygon(grid.outline), grid.crs))
        whole = float(grid.areas(np.array([ground.on_map(grid.crs)]))[0]) if ground else 0.0
        if imaged >= _IMAGED * whole:
            return []
        return [f"{1 - imaged / whole:.1%} of the area has no imagery. It is nodata, and has no part in the result."]

    def gaps_note(self) -> list[str]:
        """Return the `unimaged_note` of a web service, for work that does not count its pixels. It reads every tile."""
        if not isinstance(self.source, Service):
            return []
        grid = self.source.grid
        with Raster(self.source, self._bands, single_pass=True, area=self.area) as raster:
            share = raster.share_of_data()
        return self.unimaged_note(float(share * grid.areas(np.array([shapely.Polygon(grid.outline)]))[0]))

    @contextmanager
    def running(
        self, seconds: float, progress: Progress, *other_inputs: Location, cache: float = 0
    ) -> Iterator[Workers]:
        """Lock the outputs and yield the workers, which report to `progress`.

        `seconds` is a guess of the work on one core. `other_inputs` are files that the workers need besides the images.
        `cache` is the least bytes of decoded image that each worker should keep.
        """
        shared = [path for path in (self.source, self.work.folder, *other_inputs) if isinstance(path, Path)]
        if self._options.scheduler is None:
            pool = local_workers(
                self._options.workers, seconds, max(cache, *(file.window_bytes for file in self.files))
            )
        else:
            pool = cluster_workers(self._options.scheduler, shared)
        with self.work.running(), pool as workers:
            yield replace(workers, progress=progress)

    def _groups(self, *, one_resolution: bool = False) -> list[ImageGroup]:
        files, groups = self.files, []
        for survey in split_into_surveys([file.place for file in files], self.repeats):
            mosaics = adjoining_groups([files[number].grid for number in survey], one_resolution=one_resolution)
            groups += [[survey[k] for k in mosaic] for mosaic in mosaics]
        order = [number for group in groups for number in group]
        earlier = earlier_overlaps([files[number].grid for number in order])
        overlaps = {number: [order[k] for k in others] for number, others in zip(order, earlier, strict=True)}

        def with_overlaps(number: int) -> ImageFile:
            return replace(files[number], earlier=tuple(files[k].place for k in overlaps[number]))

        return [ImageGroup(self.source, tuple(map(with_overlaps, group)), self._bands, self.area) for group in groups]

    def each_group(
        self,
        workers: Workers,
        task: Callable[[Job, ImageGroup, Workers], Result],
        job: Job,
        *,
        check: Callable[[Job, Raster], object] = lambda *_: None,
        one_resolution: bool = False,
    ) -> dict[ImageGroup, Result]:
        """Return `task(job, group, workers)` for each group of adjoining files, in the groups' order.

        When a file fails, its group is done again without it. `check` tries each file of a mosaic beforehand. With
        `one_resolution`, files of different pixel sizes are not grouped.
        """
        groups = self._groups(one_resolution=one_resolution)
        results: dict[ImageGroup, Result] = {}
        members = [file.place for group in groups if len(group.files) > 1 for file in group.files]
        errors = workers.with_share(0).map(partial(_result_or_error, _check_file, check, self._bands), job, members)
        for place, error in zip(members, errors, strict=True):
            if error:
                self._fail([place], error)
        while True:
            if any(file.place in self.failed for group in groups for file in group.files):
                groups = self._groups(one_resolution=one_resolution)
            if not (waiting := [group for group in groups if group not in results]):
                return {group: results[group] for group in groups}
            pixels = [sum(file.pixels for file in group.files) for group in waiting]
            outcomes = workers.spread(partial(_result_or_error, task), job, waiting, pixels)
            for group, outcome in zip(waiting, outcomes, strict=True):
                if isinstance(outcome, DamagedImageError):
                    self._fail([place for place in self.places if place == outcome.path], outcome)
                elif isinstance(outcome, OrthoscribeError):
                    self._fail([file.place for file in group.files], outcome)
                else:
                    results[group] = outcome

    def finish(self, outputs: Sequence[Path], result: Summary) -> Summary:
        """Put the outputs in place and return `result`. If any file failed, raise a `PartlyDoneError` that holds it."""
        self.work.finish(outputs)
        if not self.failed:
            return result
        causes = list(dict.fromkeys(map(str, self.failed.values())))
        if len(causes) > _NAMED:
            causes[_NAMED:] = [f"And {len(causes) - _NAMED} more."]
        heading = f"{len(self.failed)} of the {len(self.places)} images could not be used. The rest are done."
        partly_done = PartlyDoneError("\n".join([heading, *causes]))
        partly_done.failed = {place: str(error) for place, error in self.failed.items()}
        partly_done.result = result
        raise partly_done

    def _fail(self, places: Sequence[Location], error: OrthoscribeError) -> None:
        self.failed |= dict.fromkeys(places, error)
        if not places or len(self.failed) == len(self.places):
            # The work on a damaged file is of no use. That on a lost drive or server is.
            if isinstance(error, DamagedImageError) and isinstance(error.path, Path) and error.path.exists():
                self.work.discard()
            raise error if not places else next(iter(self.failed.values()))


def _result_or_error(task: Callable[..., Result], *arguments: object) -> Result | OrthoscribeError:
    try:
        return task(*arguments)
    except _ERRORS_OF_A_FILE as error:
        return error


def _check_file(check: Callable[[Job, Raster], object], bands: Sequence[str] | None, job: Job, place: Location) -> None:
    with Raster(place, bands, single_pass=True) as raster:
        check(job, raster)
