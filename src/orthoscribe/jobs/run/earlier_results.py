"""An output folder holds one result. What is left there of an earlier one is set aside, and never deleted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from orthoscribe.errors import OutputError
from orthoscribe.geo.folders import EARLIER_RESULTS
from orthoscribe.geo.raster.writing import sidecars_of
from orthoscribe.geo.result_marks import has_layer, mark, mark_layer, marked_masks
from orthoscribe.geo.vector.formats import FORMATS

JOINT_LAYERS = ("merged.gpkg", "merged-flagged.gpkg", "zones.gpkg")
_OBJECT_FIELDS = ("area", "diameter", "confidence")
_ZONE_FIELDS = ("imaged_percent", "imaged_area")
_ROAD_FIELDS = ("length", "width", "confidence")
_FLAG_FIELDS = ("feature", "status", "offset")


def mark_drafts(drafts: Sequence[Path], images: int) -> None:
    """Mark the outputs for a folder of so many images, so that a later run knows them from the user's files."""
    for draft in drafts:
        if draft.suffix == ".tif":
            mark(draft, images)
        elif draft.suffix == ".gpkg":
            mark_layer(draft)


def written_by_segment(path: Path) -> bool:
    """Tell whether `segment` wrote this file for a folder."""
    if path.name in ("zones.csv", "zones.html"):
        words = b"imaged_percent" if path.suffix == ".csv" else b"<code>orthoscribe sample</code>"
        return words in path.read_bytes()
    if path.suffix == ".tif":
        return marked_masks(path) is not None
    return _is_layer(path, _ZONE_FIELDS if path.name == "zones.gpkg" else _OBJECT_FIELDS)


def written_by_roads(path: Path) -> bool:
    """Tell whether `roads` wrote this file for a folder."""
    return _is_layer(path, _FLAG_FIELDS if path.name == "merged-flagged.gpkg" else _ROAD_FIELDS)


def _is_layer(path: Path, fields: Sequence[str]) -> bool:
    """Tell whether it is one of our layers. One for a whole folder is known by its name and fields, marked or not."""
    return path.suffix == ".gpkg" and has_layer(path, fields, marked=path.name not in JOINT_LAYERS)


@dataclass(frozen=True)
class EarlierResult:
    """The files that one command wrote to a folder, apart from those that are now its inputs."""

    folder: Path
    is_ours: Callable[[Path], bool]
    inputs: Sequence[object]

    def check(self, outputs: Sequence[Path], *, overwrite: bool) -> None:
        """Refuse to put these outputs among files of an earlier result, unless the user asked to replace it."""
        if not overwrite and (stale := self._stale_files(outputs)):
            raise OutputError(
                f"{self.folder} holds an earlier result, such as {stale[0].name}. Choose another folder, or replace "
                "that result with --overwrite."
            )

    def set_aside(self, outputs: Sequence[Path]) -> list[str]:
        """Move the files that these outputs will not replace to a new subfolder. Return a note if there were any."""
        if not (stale := self._stale_files(outputs)):
            return []
        subfolders = (self.folder / EARLIER_RESULTS / str(number) for number in count(1))
        aside = next(subfolder for subfolder in subfolders if not subfolder.exists())
        try:
            aside.mkdir(parents=True)
            for path in stale:
                endings = FORMATS[path.suffix].sidecars if path.suffix in FORMATS else sidecars_of(path)
                for part in (path, *(path.with_name(path.stem + ending) for ending in endings)):
                    if part.exists():
                        part.rename(aside / part.name)
        except OSError as error:
            raise OutputError(f"An earlier result could not be moved to {aside}: {error}") from error
        return [f"{stale[0].name} and any other files of an earlier result that were not replaced are now in {aside}."]

    def _stale_files(self, outputs: Sequence[Path]) -> list[Path]:
        if not self.folder.is_dir():
            return []
        kept = {path.resolve() for path in (*outputs, *self.inputs) if isinstance(path, Path)}
        files = [path for path in sorted(self.folder.iterdir()) if path.is_file() and path.resolve() not in kept]
        return list(filter(self.is_ours, files))
