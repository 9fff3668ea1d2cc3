"""Where a segment job puts its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from orthoscribe.errors import OutputError
from orthoscribe.geo.locations import Location
from orthoscribe.jobs.report.zone_report import REPORT_FILES
from orthoscribe.jobs.run.batch import Batch, ImageFile
from orthoscribe.jobs.segment.options import SegmentOptions

_TIFF_SUFFIXES = (".tif", ".tiff")


class ImagePaths(NamedTuple):
    """The files that may be written for one image."""

    mask: Path
    probability: Path
    objects: Path


@dataclass(frozen=True)
class OutputPaths:
    """The names of a job's files, and which kinds of them are wanted."""

    output: Path
    is_folder: bool
    probability: bool
    objects: bool
    renamed: Mapping[Location, str]  # the stems that are not the images' own

    @classmethod
    def of(cls, batch: Batch, options: SegmentOptions) -> Self:
        """Name the outputs. It raises `OutputError` unless a folder goes to a folder, and a file to a GeoTIFF."""
        output = batch.output
        is_tiff = output.suffix.lower() in _TIFF_SUFFIXES
        if batch.is_folder and (is_tiff or output.is_file()):
            raise OutputError(
                f"{batch.source} is a folder, so its output is a folder too. Give one in place of {output}."
            )
        if not batch.is_folder and not is_tiff:
            raise OutputError(
                f"The mask is a GeoTIFF, so end {output} in .tif. With --objects, a .gpkg is written beside it."
            )
        renamed = {place: stem for place, stem in batch.stems.items() if stem != place.stem}
        return cls(output, batch.is_folder, options.probability, options.objects, renamed)

    def of_image(self, image: Location) -> ImagePaths:
        """Return the paths of this image's files, whether they are wanted or not."""
        mask = self.output / f"{self.renamed.get(image, image.stem)}.tif" if self.is_folder else self.output
        return ImagePaths(mask, mask.with_stem(f"{mask.stem}-probability"), mask.with_suffix(".gpkg"))

    def wanted(self, files: Sequence[ImageFile]) -> list[Path]:
        """Return the paths that are to be written for each of these images."""
        wanted = []
        for file in files:
            paths = self.of_image(file.place)
            wanted.append(paths.mask)
            if self.probability:
                wanted.append(paths.probability)
            if self.objects:
                wanted.append(paths.objects)
        return wanted

    def merged(self, files: Sequence[ImageFile]) -> Path | None:
        """Return the layer for all of a folder's objects. There is none if an image has no coordinate system."""
        if self.objects and self.is_folder and all(file.grid.crs for file in files):
            return self.output / "merged.gpkg"
        return None

    @property
    def zones(self) -> list[Path]:
        """The layer, the CSV file and the page of the report by zone."""
        if self.is_folder:
            return [self.output / name for name in REPORT_FILES]
        return [self.output.with_name(f"{self.output.stem}-{name}") for name in REPORT_FILES]
