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

from orthoscribe.errors import DamagedImageError, ImageError, ModelError, OrthoscribeError, PartlyDoneError, UsageError
from orthoscribe.geo.folders import distinct_stems
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.places import Location, location_of
from orthoscribe.geo.raster.datasets import open_dataset
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic, adjoining_groups, open_files, sorted_out
from orthoscribe.geo.raster.mosaics.overlaps import CoveredGround, earlier_overlaps, repeating, surveys_of
from orthoscribe.geo.raster.mosaics.strays import Strays, strays_among_tiles
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.result_marks import marked_masks
from orthoscribe.jobs.run.checkpoints import Checkpoints, WorkFolder
from orthoscribe.jobs.run.cluster import cluster_workers
from orthoscribe.jobs.run.workers import Job, Progress, Result, Workers, local_workers

Done = TypeVar("Done")
_FAULTS_OF_A_FILE = (ImageError, ModelError, UsageError)
_WINDOW = 2600  # pixels a side, at most, that a task reads
_NAMED, _NAMED_STRAYS = 40, 10  # files in a message


@dataclass(frozen=True)
class ImageFile:
    place: Location
    grid: Grid = field(repr=False)
    state: tuple[tuple[int, int], ...]  # the size and time of each file that it is read from
    decoded: int  # bytes, to read one of its windows: a striped file gives whole rows
    earlier: tuple[Location, ...] = field(
        default=(), repr=False
    )  # files that have the first claim on some of its ground

    @classmethod
    def at(cls, place: Location) -> "ImageFile":
        with open_dataset(place) as dataset:
            grid, state = Frame(Grid.of(dataset)).grid, []
            for name in [name for name in dataset.files if not name.endswith(".aux.xml")]:  # viewers rewrite those
                with suppress(OSError):
                    state.append(((facts := Path(name).stat()).st_size, facts.st_mtime_ns))
            columns = max(dataset.block_shapes[0][1], _WINDOW)
            return cls(
                place, grid, tuple(state), _WINDOW * columns * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
            )

    @property
    def pixels(self) -> int:
        return self.grid.width * self.grid.height


@dataclass(frozen=True)
class ImageGroup:
    """Files that are worked on as one image."""

    source: Location
    files: tuple[ImageFile, ...]
    bands: tuple[str, ...] | None

    def open(self) -> Raster | Mosaic:
        return open_files(self.source, [file.place for file in self.files], self.bands)

    def kept(self, work: WorkFolder, image: Raster | Mosaic, *causes: object) -> Checkpoints:
        """A sample of the image stands for the state of a file at a URL."""
        files = [(file.place.name, file.grid, file.state) for file in self.files]
        return work.kept(files, self.bands, crc32(image.rasters[0].sample.tobytes()), causes)

    def claims_of_others(self) -> CoveredGround:
        """The ground that the files of earlier groups show, where they overlap this one."""
        others = {place for file in self.files for place in file.earlier} - {file.place for file in self.files}
        return CoveredGround(list(others), self.bands)

    @property
    def name(self) -> str:
        others = len(self.files) - 1
        return f"{self.files[0].place}" + f" and {others} adjoining it" * bool(others)


class Batch:
    def __init__(
        self,
        source: str | PathLike[str],
        output: str | PathLike[str],
        bands: Sequence[str] | None,
        workers: int | None,
        scheduler: str | None,
    ) -> None:
        if workers is not None and scheduler is not None:
            raise UsageError("--workers is for this machine. With --scheduler, all the cluster's workers are used.")
        self.source, self.output = location_of(source), Path(output)
        if scheduler is not None:  # its workers have their own working folders
            self.source, self.output = self.source.absolute(), self.output.absolute()
        self._bands, self._count, self._scheduler = None if bands is None else tuple(bands), workers, scheduler
        self.is_folder = self.source.is_dir()
        self.work = WorkFolder.of(self.output, is_folder=self.is_folder)
        self.places: Sequence[Location] = [self.source]
        self.stems, self._strays = {self.source: self.source.stem}, Strays()  # the stems are those of the outputs
        if isinstance(self.source, Path) and self.is_folder:
            self.places, self._strays = sorted_out(self.source, strays_among_tiles)
            self.stems = dict(distinct_stems(self.source, self.places).items())
        # An output folder may lie within the input. The masks that were written there are neither inputs nor news.
        output = self.output.resolve()
        ours = {path for path in self._strays if path.parent.resolve() == output and marked_masks(path)}
        self._strays = {path: what for path, what in self._strays.items() if path not in ours}
        self.inputs = [*self.places, *self._strays]  # that no output may replace
        self.failed = dict[Location, OrthoscribeError]()
        self._files = []
        for place in self.places:
            if isinstance(file := _attempted(ImageFile.at, place), ImageFile):
                self._files.append(file)
            else:
                self._fail([place], file)
        self._repeats = repeating([file.place for file in self._files], [file.grid for file in self._files], bands)

    @property
    def files(self) -> list[ImageFile]:
        """Those that have not failed."""
        return [file for file in self._files if file.place not in self.failed]

    @property
    def repeats(self) -> list[tuple[Location, Location]]:
        """The pairs of usable files that are different pictures of the same ground, as two years' are."""
        return [pair for pair in self._repeats if not self.failed.keys() & pair]

    @property
    def notes(self) -> list[str]:
        """What was left out, and what did not count."""
        notes = [f"{path} seems to be {what}, and was left out." for path, what in self._strays.items()]
        if len(notes) > _NAMED_STRAYS:
            notes[_NAMED_STRAYS:] = [f"{len(notes) - _NAMED_STRAYS} more files that are no tiles were left out."]
        for later, earlier in self.repeats[:1]:
            notes.append(
                f"Some images show the same ground, as {earlier} and {later} do. Each has its own result, and in the "
                "totals that ground counts once. If they are of two years, give each survey a folder of its own."
            )
        return notes

    @contextmanager
    def running(self, seconds: float, progress: Progress, *more: Location, cache: float = 0) -> Iterator[Workers]:
        """`seconds` is a guess of the work, on one core. The workers need `more` files besides the images.

        `cache` is the least bytes of decoded image that each should keep.
        """
        shared = [path for path in (self.source, self.work.folder, *more) if isinstance(path, Path)]
        if self._scheduler is None:
            hired = local_workers(self._count, seconds, max(cache, *(file.decoded for file in self.files)))
        else:
            hired = cluster_workers(self._scheduler, shared)
        with self.work.begun(), hired as workers:
            yield replace(workers, progress=progress)

    def _groups(self, *, one_resolution: bool = False) -> list[ImageGroup]:
        files, groups = self.files, []
        for survey in surveys_of([file.place for file in files], self.repeats):
            mosaics = adjoining_groups([files[number].grid for number in survey], one_resolution=one_resolution)
            groups += [[survey[k] for k in mosaic] for mosaic in mosaics]
        order = [number for group in groups for number in group]
        earlier = earlier_overlaps([files[number].grid for number in order])
        claims = {number: [order[k] for k in others] for number, others in zip(order, earlier, strict=True)}

        def claimed(number: int) -> ImageFile:
            return replace(files[number], earlier=tuple(files[k].place for k in claims[number]))

        return [ImageGroup(self.source, tuple(map(claimed, group)), self._bands) for group in groups]

    def each_group(
        self,
        workers: Workers,
        task: Callable[[Job, ImageGroup, Workers], Result],
        job: Job,
        *,
        check: Callable[[Job, Raster], object] = lambda *_: None,
        one_resolution: bool = False,
    ) -> dict[ImageGroup, Result]:
        """When a file fails, its group is done again without it. `check` tries a mosaic's files beforehand."""
        groups, results = self._groups(one_resolution=one_resolution), dict[ImageGroup, Result]()
        members = [file.place for group in groups if len(group.files) > 1 for file in group.files]
        faults = workers.given(0).map(partial(_attempted, _checked, check, self._bands), job, members)
        for place, fault in zip(members, faults, strict=True):
            if fault:
                self._fail([place], fault)
        while True:
            if any(file.place in self.failed for group in groups for file in group.files):
                groups = self._groups(one_resolution=one_resolution)
            if not (waiting := [group for group in groups if group not in results]):
                return {group: results[group] for group in groups}
            pixels = [sum(file.pixels for file in group.files) for group in waiting]
            outcomes = workers.spread(partial(_attempted, task), job, waiting, pixels)
            for group, outcome in zip(waiting, outcomes, strict=True):
                if isinstance(outcome, DamagedImageError):
                    self._fail([place for place in self.places if place == outcome.path], outcome)
                elif isinstance(outcome, OrthoscribeError):
                    self._fail([file.place for file in group.files], outcome)
                else:
                    results[group] = outcome

    def finish(self, outputs: Sequence[Path], result: Done) -> Done:
        """Put the outputs in place. If any file failed, the result comes in a `PartlyDoneError`."""
        self.work.finish(outputs)
        if not self.failed:
            return result
        causes = list(dict.fromkeys(map(str, self.failed.values())))
        more = [f"And {len(causes) - _NAMED} more."] * (len(causes) > _NAMED)
        heading = f"{len(self.failed)} of the {len(self.places)} images could not be used. The rest are done."
        error = PartlyDoneError("\n".join([heading, *causes[:_NAMED], *more]))
        error.failed, error.result = {place: str(fault) for place, fault in self.failed.items()}, result
        raise error

    def _fail(self, places: Sequence[Location], fault: OrthoscribeError) -> None:
        self.failed |= dict.fromkeys(places, fault)
        if not places or len(self.failed) == len(self.places):
            # The work on a damaged file is of no use. That on a lost drive or server is.
            if isinstance(fault, DamagedImageError) and isinstance(fault.path, Path) and fault.path.exists():
                self.work.discard()
            raise fault if not places else next(iter(self.failed.values()))


def _attempted(task: Callable[..., Result], *arguments: object) -> Result | OrthoscribeError:
    try:
        return task(*arguments)
    except _FAULTS_OF_A_FILE as fault:
        return fault


def _checked(check: Callable[[Job, Raster], object], bands: Sequence[str] | None, job: Job, place: Location) -> None:
    with Raster(place, bands, passing=True) as raster:
        check(job, raster)
