"""From image files to masks, probabilities and objects."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import OutputError
from orthoscribe.files import check_apart, check_free
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.mosaic import adjoining_groups, image_files, open_files
from orthoscribe.geo.raster import Raster
from orthoscribe.geo.raster_writing import geotiff
from orthoscribe.geo.vector_writing import check_output
from orthoscribe.jobs.surveying import NODATA, Surveyed, Surveyor, unlike_note
from orthoscribe.jobs.tables import ObjectTable

_TIFF = (".tif", ".tiff")


class ImageResult(NamedTuple):
    """Areas are in the square of the `unit`."""

    image: Path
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
    unlike: list[Path] = field(default_factory=list)  # images that are unlike the taught ones
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


class _Outputs(NamedTuple):
    mask: Path
    probability: Path | None
    objects: Path | None


def segment_files(
    surveyor: Surveyor,
    source: Path,
    output: Path,
    bands: Sequence[str] | None,
    progress: Callable[[float], None],
    *,
    objects: bool,
    probability: bool,
    overwrite: bool,
) -> Segmented:
    if source.is_dir() and (output.suffix.lower() in _TIFF or output.is_file()):
        raise OutputError(f"{source} is a folder, so its output is a folder too. Give one in place of {output}.")
    if source.is_file() and output.suffix.lower() not in _TIFF:
        raise OutputError(
            f"The mask is a GeoTIFF, so end {output} in .tif. With --objects, a .gpkg is written beside it."
        )
    groups = adjoining_groups(image_files(source) if source.is_dir() else [source], one_resolution=True)
    grids = {path: grid for group in groups for path, grid in group.items()}
    outputs = {}
    for path in grids:
        mask = output / f"{path.stem}.tif" if source.is_dir() else output
        beside = _beside(mask)
        outputs[path] = _Outputs(mask, beside[0] if probability else None, beside[1] if objects else None)
    merged = (
        output / "merged.gpkg" if objects and source.is_dir() and all(grid.crs for grid in grids.values()) else None
    )
    done = Segmented(files=[path for paths in (*outputs.values(), [merged]) for path in paths if path])
    check_apart(done.files, grids)
    for path in done.files:
        (check_output if path.suffix == ".gpkg" else check_free)(path, overwrite=overwrite)

    stale = [
        path for each in outputs.values() for path in _beside(each.mask) if path.exists() and path not in done.files
    ]
    if stale:
        done.notes.append(f"{stale[0]} and any like it were left as they are, and may be of an earlier result.")
    if len({grid.crs for grid in grids.values()}) == 1 and _overlap([_footprint(group) for group in groups]):
        done.notes.append("Some images show the same ground. Each was segmented apart, and the totals add them up.")

    pixels, tables, totals = sum(grid.width * grid.height for grid in grids.values()), [], []
    for group in groups:
        share = sum(grid.width * grid.height for grid in group.values()) / pixels
        with (
            open_files(source, list(group), bands) as image,
            surveyor.surveyed(image, lambda part, share=share: progress(part * share), objects=objects) as surveyed,  # type: ignore[misc]
        ):
            if objects:
                polygons, confidences = surveyed.objects()
                tables.append(ObjectTable(image.grid, polygons, {"confidence": confidences.round(2)}))
            results = []
            for path in group:
                with image if isinstance(image, Raster) else Raster(path, bands) as raster:
                    results.append(_written(surveyed, raster, tables[-1] if objects else None, outputs[path]))
            exact = np.sum([(each.target_area, each.imaged_area) for each in results], axis=0)
            totals.append(
                (
                    *(surveyed.areas() if _overlap([_footprint({path: group[path]}) for path in group]) else exact),
                    results[0].unit,
                )
            )
            done.images += results
            _note(done, surveyed, list(group), surveyor)
    if merged:
        ObjectTable.joined(tables).write(merged, overwrite=True)
    # Pixels cannot be added to square metres.
    done.unit = min((unit for *_, unit in totals), key=["m", "map units", "px"].index)
    done.target_area, done.imaged_area = np.sum(
        [areas for *areas, unit in totals if unit == done.unit], axis=0
    ).tolist()
    if any(unit != done.unit for *_, unit in totals):
        done.notes.append("The total cover leaves out the images that have no coordinate system.")
    done.cover = done.target_area / (done.imaged_area or 1)
    done.objects = sum(len(table.shapes) for table in tables) if objects else None
    done.images.sort()
    return done


def _written(surveyed: Surveyed, raster: Raster, table: ObjectTable | None, outputs: _Outputs) -> ImageResult:
    grid, areas, count = raster.grid, np.zeros(2), None
    with ExitStack() as files:
        write_mask = files.enter_context(geotiff(outputs.mask, grid, 1, "uint8", nodata=NODATA))
        if outputs.probability:
            write_probability = files.enter_context(geotiff(outputs.probability, grid, 1, "float32", nodata=np.nan))
        for block in surveyed.blocks(raster):
            write_mask((mask := block.mask)[None], *block.box[:2])
            if outputs.probability:
                write_probability(block.probability()[None], *block.box[:2])
            counts = np.array([np.count_nonzero(mask == 1), np.count_nonzero(mask != NODATA)])
            areas += counts * grid.pixel_area(np.reshape(block.box, (2, 2)).mean(axis=0))
    if table and outputs.objects:
        (clipped := table.clipped(grid)).write(outputs.objects, overwrite=True)
        count = len(clipped.shapes)
    target, imaged = areas.tolist()
    return ImageResult(raster.path, target / (imaged or 1), target, imaged, grid.unit, count)


def _beside(mask: Path) -> tuple[Path, Path]:
    return mask.with_stem(f"{mask.stem}-probability"), mask.with_suffix(".gpkg")


def _footprint(group: dict[Path, Grid]) -> shapely.Geometry:
    return shapely.union_all([shapely.Polygon(grid.outline) for grid in group.values() if grid.georeferenced])


def _overlap(footprints: list[shapely.Geometry]) -> bool:
    return bool(shapely.area(footprints).sum() > 1.0005 * shapely.union_all(footprints).area)


def _note(done: Segmented, surveyed: Surveyed, files: list[Path], surveyor: Surveyor) -> None:
    name = str(files[0]) + (f" and {len(files) - 1} adjoining it" if len(files) > 1 else "")
    taught, coarseness = surveyor.signature.metres_per_pixel, surveyed.source.coarseness
    notes = []
    if taught and coarseness != 1:
        advice = " They are coarser than that, so a model taught on them would do better." * surveyed.coarse
        notes.append(f"Images were resampled to the taught {taught:.3g} m a pixel.{advice}")
    elif taught and not surveyed.source.resolution_known:
        notes.append(
            f"Images that do not state their resolution were taken to have the taught {taught:.3g} m a pixel. "
            "If they do not, give --pixel-size."
        )
    if other := surveyed.source.other_range:
        notes.append(f"Values were scaled from {other[0]:g} (black) to {other[1]:g} (white), to match the taught ones.")
    done.notes += [note for note in notes if note not in done.notes]
    if unlike := unlike_note(surveyed.unlike):
        done.unlike += files
        done.notes.append(f"{name}: {unlike}")
