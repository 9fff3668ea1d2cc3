"""A result set against a reference: masks, objects or lines."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.grid import Grid, local_metres, reprojection
from orthoscribe.geo.raster.masks.reading import MASK_SUFFIXES, UNLABELLED, Mask
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.geo.vector.reading import Features, holds_points, kind_in, read_features
from orthoscribe.jobs.assess.accuracy import statement
from orthoscribe.jobs.assess.result_files import result_files, unzipped
from orthoscribe.jobs.assess.sample_csv import is_sample_csv
from orthoscribe.jobs.labels.annotations import grid_drawn_on
from orthoscribe.jobs.labels.files import LabelFiles, read_area
from orthoscribe.jobs.labels.labels import Labels, in_pixels
from orthoscribe.scores.agreement import Agreement
from orthoscribe.scores.lines import line_agreement
from orthoscribe.scores.objects import SMALLEST_OBJECT, polygon_agreement
from orthoscribe.windows import blocks_of

_MOST_TRACED = 100e6  # pixels


def score(
    result: str | PathLike[str],
    reference: str | PathLike[str],
    *,
    area: str | PathLike[str] | None = None,
    layer: str | None = None,
    area_layer: str | None = None,
    tolerance: float = 5.0,
    later: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """The figures for each of "masks", "objects" and "lines" that the result holds, and what was "left_out".

    `result` is a file or a folder, as `segment` and `roads` write them. `reference` is like the labels for `teach`,
    or lines. `area` limits masks and objects to some plots. Lines agree within `tolerance` metres, or pixels.

    If `reference` is the answered points of `sample`, it gives a "statement" on the masks, or their change to `later`.
    """
    result, reference = Path(result), Path(reference)
    if not 0 < tolerance < np.inf:
        raise UsageError(f"The tolerance must be above 0, not {tolerance}.")
    if not result.exists():
        raise LabelError(f"{result} does not exist.")
    if is_sample_csv(reference) or holds_points(reference, layer):
        if area:
            raise UsageError("A sample speaks for the whole of its mask, so it takes no --area.")
        return {"statement": statement(result, Path(later) if later else None, reference, layer), "left_out": []}
    if later:
        raise UsageError(f"Change is scored against the points of `orthoscribe sample`, and {reference} has none.")
    masks, vectors = result_files(folder := unzipped(result))
    grids = {stem: grid_of(path) for stem, path in masks.items()}
    paths = list((vectors | masks).values())
    references = LabelFiles(unzipped(reference), list(grids.values()), layer, images=paths, result=folder)
    plots = read_area(Path(area), list(grids.values()), area_layer) if area else None
    found: dict[str, dict[str, Agreement]] = {"masks": {}, "objects": {}, "lines": {}}
    merged, scored = folder / "merged.gpkg", []  # the amounts of the ground that no earlier mask had
    if folder.is_dir() and merged.exists() and not references.by_stem:
        limits = [plots, _footprints(grids)]
        if reference.suffix.lower() not in MASK_SUFFIXES:
            kind, agreement = _shapes(merged, reference, layer, limits, tolerance)
            found[kind]["merged"] = agreement
        elif truth := LabelFiles(reference, [grid := grid_of(reference)]).labels(merged, grid, grid):
            for limit in filter(None, limits):
                truth = truth.within(shapely.union_all(in_pixels(limit, grid)))
            found["objects"]["merged"] = _objects(merged, truth, grid)
        vectors = {}
    for stem, path in (vectors | masks).items():
        if (file := references.file_for(path)) is None:
            continue
        annotation = references.annotation_for(path)
        if stem not in masks and not annotation and file.suffix.lower() not in MASK_SUFFIXES:
            kind, agreement = _shapes(path, file, layer, [plots], tolerance)
            found[kind][stem] = agreement
            continue
        grid = grids.get(stem) or (grid_drawn_on(annotation) if annotation else grid_of(file))
        truth = (references if masks or annotation else LabelFiles(file, [grid])).labels(path, grid, grid)
        if truth and plots:
            truth = truth.within(shapely.union_all(in_pixels(plots, grid)))
        if truth and truth.plots.area and stem in masks and (compared := _masks(path, truth))[1]:
            earlier = {} if references.by_stem else {other: grids[other] for other in found["masks"]}
            shared = shapely.union_all(in_pixels(covered, grid)) if (covered := _footprints(earlier)) else None
            scored.append(_masks(path, truth.within(truth.plots - shared)) if shared and shared.area > 1 else compared)
            found["masks"][stem] = compared[0]
        if truth and truth.plots.area and stem in vectors:
            found["objects"][stem] = _objects(vectors[stem], truth, grid)
    if not any(found.values()):
        raise LabelError(f"No data in {result} has a reference in {reference}. Their names must be the same.")
    if scored and all(agreement.reference == pixels for agreement, pixels in scored):
        raise LabelError(f"{reference} has no background, so any result would seem right. Make that 0, and not nodata.")
    if scored and not any(agreement.reference for agreement, _ in scored) and any(each.result for each, _ in scored):
        raise LabelError(
            f"{reference} has none of the target. In a mask, that is any value but 0 and its nodata value."
        )
    totals = {name: Agreement.total(parts.values()) for name, parts in found.items()}
    totals["masks"] = Agreement.total(agreement for agreement, _ in scored)
    left_out = sorted(set(vectors | masks).difference(*found.values()))
    return {
        **{name: _figures(name, parts, totals[name]) for name, parts in found.items() if parts},
        "left_out": left_out,
    }


def _footprints(grids: dict[str, Grid]) -> Features | None:
    if not grids:
        return None
    crs = next(iter(grids.values())).crs
    return Features(np.array([grid.outline_in(crs) for grid in grids.values()]), np.arange(len(grids)), crs)


def _masks(path: Path, truth: Labels) -> tuple[Agreement, int]:
    """And the number of pixels that both have data for."""
    with Raster(path, collars=False) as raster:
        guess, parts, pixels = Mask(raster), [], 0
        for box in blocks_of(raster.grid.size):
            if truth.plots.intersects(shapely.box(*box)):
                ours = guess.read(np.column_stack([np.eye(2), box[:2]]), *box.shape[::-1])
                theirs, known = truth.read(*box.window)
                known &= ours != UNLABELLED
                parts.append(Agreement.of_masks((ours > 0) & known, (theirs > 0) & known))
                pixels += int(np.count_nonzero(known))
    return Agreement.total(parts), pixels


def _objects(path: Path, truth: Labels, grid: Grid) -> Agreement:
    """Both sides are cut to the labelled ground."""
    outlines, plots = truth.outlines, truth.plots
    if outlines is None:
        if grid.width * grid.height > _MOST_TRACED:
            raise UsageError(f"Objects are scored against a mask of up to {_MOST_TRACED:,.0f} pixels. Give polygons.")
        numbers, known = truth.read(0, 0, grid.width, grid.height)
        outlines, plots = polygonize(numbers * known), plots if known.all() else shapely.union_all(polygonize(known))
    sides = [
        shapely.intersection(each, plots)
        for each in (in_pixels(read_features(path, [grid], "polygon"), grid), outlines)
    ]
    return polygon_agreement(*(side[shapely.area(side) >= SMALLEST_OBJECT] for side in sides))


def _shapes(
    path: Path, file: Path, layer: str | None, limits: list[Features | None], tolerance: float
) -> tuple[str, Agreement]:
    kind = kind_in(path)
    ours, theirs = read_features(path, [], kind), read_features(file, [], kind, layer=layer)
    # A result with no coordinate system is in pixels, whatever GeoJSON's default claims for the reference.
    anchor = ours if len(ours.shapes) else theirs
    crs = (
        ours.crs
        and anchor.crs
        and len(anchor.shapes)
        and local_metres(anchor.crs, shapely.get_coordinates(anchor.shapes[0])[0])
    )
    sides = [shapely.transform(each.shapes, reprojection(each.crs, crs or None)) for each in (ours, theirs)]
    for plots in filter(None, limits):
        within = shapely.union_all(shapely.transform(plots.shapes, reprojection(plots.crs, crs or None)))
        sides = [shapely.get_parts(shapely.intersection(side, within)) for side in sides]
        sides = [side[(shapely.area(side) if kind == "polygon" else shapely.length(side)) > 0] for side in sides]
    boxes = [shapely.box(*shapely.total_bounds(side)) for side in sides if len(side)]
    if len(boxes) == 2 and not shapely.dwithin(*boxes, 10 * max(boxes[0].length, boxes[1].length, tolerance)):
        raise LabelError(
            f"{path} and {file} lie far apart: {shapely.total_bounds(ours.shapes)} and "
            f"{shapely.total_bounds(theirs.shapes)}. Check that they are the right files, and their coordinate systems."
        )
    if kind == "line":
        return "lines", line_agreement(sides[0], sides[1], tolerance)
    return "objects", polygon_agreement(*sides)


def _figures(name: str, parts: dict[str, Agreement], total: Agreement) -> dict[str, Any]:
    figures = {"f1": total.f1, "precision": total.precision, "recall": total.recall}
    if name == "masks":
        mean = float(np.mean([each.iou for each in parts.values()]))
        figures = {"mean_iou": mean, "iou": total.iou, **figures, "cover_bias": total.bias}
    else:
        figures |= {"result": total.result, "reference": total.reference}
    return {"files": len(parts), **{key: round(value, 4 if value < 10 else 1) for key, value in figures.items()}}
