"""The options that `cover` and `change` share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from orthoscribe.errors import OutputError, UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.assess.zones import Zones
from orthoscribe.jobs.run.checkpoints import WorkFolder

_FILE_SUFFIXES = (".gpkg", ".csv", ".html", ".tif", ".pdf")


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """What a report is divided by, checked with and called, and where it goes. Unfit ones raise an error."""

    output: Path  # a folder
    zones: Path | None = None  # a vector file of polygons
    layer: str | None = None  # of that file
    zone_name: str | None = None  # the field that names the zones
    points: Path | None = None  # an answered sample
    title: str | None = None
    notes: Sequence[str] = ()  # for the page, before its own
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.zones is None and (self.layer or self.zone_name):
            raise UsageError("--layer and --zone-name describe the file of --zones, so give that too.")
        if self.output.suffix.lower() in _FILE_SUFFIXES and not self.output.is_dir():
            raise OutputError(f"A report is several files, so give a folder in place of {self.output}.")

    def read_zones(self, grids: list[Grid]) -> Zones:
        """Return the zones to lay over these grids, or else one that is all their ground."""
        return Zones.read(self.zones, grids, self.layer, self.zone_name) if self.zones else Zones.whole(grids)

    @contextmanager
    def drafting(self, outputs: Sequence[Path], inputs: Sequence[object]) -> Iterator[WorkFolder]:
        """Claim the outputs, and give a folder for their drafts. They are put in place once all are written."""
        # Not the folder of `segment`, which may hold the work of an interrupted run.
        work = WorkFolder(self.output / "report.unfinished")
        work.check(outputs, [*inputs, self.zones, self.points], overwrite=self.overwrite)
        with work.running():
            yield work
            work.finish(outputs)
