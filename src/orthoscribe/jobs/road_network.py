"""Whole road networks, from images to files, with no user."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import OutputError, UsageError
from orthoscribe.files import check_apart
from orthoscribe.geo.mosaic import adjoining_groups, image_files, open_files
from orthoscribe.geo.plane import FINEST_PIXEL, Plane
from orthoscribe.geo.vector_reading import Features, read_features
from orthoscribe.geo.vector_writing import FORMATS, check_output
from orthoscribe.jobs.tables import LineTable
from orthoscribe.trace.coverage import Coverage
from orthoscribe.trace.guided.prior import View
from orthoscribe.trace.network import comparison, graph
from orthoscribe.trace.network.assembly import extract_network
from orthoscribe.trace.network.block import NetworkSettings
from orthoscribe.trace.survey import Surveyor

_SIMPLIFIED = 0.2  # cells


class RoadsFound(NamedTuple):
    roads: int
    length: float
    unit: str
    flagged: int  # stretches of the existing layer
    files: list[Path]


def roads(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    existing: str | PathLike[str] | None = None,
    layer: str | None = None,
    tolerance: float = 5.0,
    pixel_size: float | None = None,
    bands: Sequence[str] | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> RoadsFound:
    """Write the noded road network of an image to a file, or those of a folder's images to a folder.

    Roads within `tolerance` metres of a line in `existing` are left out, and its stretches that lie on no road go to
    a second file, NAME-flagged. `pixel_size`, in metres, is for images that do not state theirs, or state it wrongly.
    `progress` is told each share of the work as it is done. Nothing is written until all the images have been read.
    """
    source, output = Path(source), Path(output)
    if not 0.01 <= tolerance < np.inf or not FINEST_PIXEL <= (1 if pixel_size is None else pixel_size) < np.inf:
        raise UsageError(
            f"The tolerance must be 0.01 m or more and a pixel {FINEST_PIXEL} m or more, "
            f"not {tolerance} and {pixel_size}."
        )
    if not source.is_dir():
        check_output(output, overwrite=overwrite)
    elif output.suffix.lower() in FORMATS or output.is_file():
        raise OutputError(f"{source} is a folder, so its output is a folder too. Give one in place of {output}.")
    groups = adjoining_groups(image_files(source) if source.is_dir() else [source])
    grids = {path: grid for group in groups for path, grid in group.items()}
    clipped = {path: output / f"{path.stem}.gpkg" for path in grids} if source.is_dir() else {}
    whole = output / "merged.gpkg" if clipped else output
    flagged = whole.with_stem(f"{whole.stem}-flagged")
    mergeable = not clipped or all(grid.crs for grid in grids.values())
    if existing and not mergeable:
        raise UsageError(f"Some images in {source} have no coordinate system, so {existing} cannot be laid over them.")
    files = [*clipped.values(), *([whole] if mergeable else []), *([flagged] if existing else [])]
    check_apart(files, [Path(existing)] if existing else [])
    for path in files:
        check_output(path, overwrite=overwrite)
    mapped = read_features(Path(existing), list(grids.values()), "line", layer=layer) if existing else None

    tables: dict[Path, LineTable] = {}
    networks, flags = [], []
    pixels = sum(grid.width * grid.height for grid in grids.values())
    for group in groups:
        share = sum(grid.width * grid.height for grid in group.values()) / pixels
        with open_files(source, list(group), bands) as image:
            plane = Plane(image, pixel_size)
            network, astray = _survey(plane, mapped, tolerance, progress, share)
        networks.append(network)
        flags.append(astray)
        tables |= {clipped[path]: network.clipped(grid) for path, grid in group.items() if clipped}
    if mergeable:
        tables[whole] = LineTable.joined(networks)
    if existing:
        tables[flagged] = LineTable.joined(flags)
    for path, table in tables.items():
        table.write(path, overwrite=overwrite)
    count, length = sum(len(table.shapes) for table in networks), sum(float(table.lengths.sum()) for table in networks)
    return RoadsFound(count, length, networks[0].grid.unit, sum(len(table.shapes) for table in flags), files)


def _survey(
    plane: Plane, mapped: Features | None, tolerance: float, progress: Callable[[float], None], share: float
) -> tuple[LineTable, LineTable]:
    """The new roads of one image, and the flagged stretches of the mapped ones."""
    view, frame = View.usual(plane), plane.frame
    network = extract_network(plane, view, NetworkSettings(), lambda done: progress(done * share))
    flags, ids = [], np.empty(0, int)
    if mapped is not None:
        reach = max(tolerance / (plane.metres_per_pixel or 1.0), 0.5)
        lines, ids = mapped.in_pixels(frame, margin=4 * reach)
        flags = comparison.flags(network, lines, reach, Coverage(plane))
        network = comparison.unmapped(network, lines, reach)
    survey, size = Surveyor(plane), frame.pixel_size()
    fields = {
        "width": np.array([survey.centred_width(shapely.get_coordinates(road)) * size for road in network]),
        "confidence": graph.confidences(network).round(2),
    }
    flag_fields = {
        "feature": ids[[flag.line for flag in flags]],
        "status": np.array([flag.status for flag in flags], object),
        "offset": np.array([flag.offset * size for flag in flags]),
    }

    def on_map(lines: Sequence[shapely.LineString] | np.ndarray) -> list[np.ndarray]:
        return [frame.to_map(points) for points in graph.simplified(lines, _SIMPLIFIED * view.cell)]

    return (
        LineTable.of(frame.grid, on_map(network), fields),
        LineTable.of(frame.grid, on_map([shapely.LineString(flag.points) for flag in flags]), flag_fields),
    )
