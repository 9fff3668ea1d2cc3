"""Pairing each file of a result with its reference, and adding up their scores."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import MASK_SUFFIXES
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.vector.reading import Features, kind_in
from orthoscribe.jobs.assess.choices import background_name
from orthoscribe.jobs.assess.comparison.classes import PICKING_ONE, mask_with_classes_of, reference_key
from orthoscribe.jobs.assess.comparison.common_ground import footprints
from orthoscribe.jobs.assess.comparison.lines import lines_against_layer
from orthoscribe.jobs.assess.comparison.masks import MaskScores
from orthoscribe.jobs.assess.comparison.objects import objects_against_labels, objects_against_layer
from orthoscribe.jobs.assess.options import ScoreOptions
from orthoscribe.jobs.assess.result_files import legend_of_masks, refuse_heights, result_files, unzipped
from orthoscribe.jobs.labels.annotations import grid_drawn_on
from orthoscribe.jobs.labels.files import LabelFiles, read_area
from orthoscribe.jobs.labels.labels import ImageLabels, in_pixels
from orthoscribe.jobs.labels.sources import MaskSource
from orthoscribe.legend import Legend
from orthoscribe.scores.agreement import Agreement


class Comparison:
    """The files of a result, and the references that they are scored against."""

    def __init__(self, result: Path, reference: Path, options: ScoreOptions) -> None:
        self._result, self._reference, self._options = result, reference, options
        self._folder = unzipped(result)
        self._mask_files, self._vector_files = result_files(self._folder)
        refuse_heights(self._mask_files.values())
        masks = self._mask_files or {
            stem: mask for stem, path in self._vector_files.items() if (mask := mask_with_classes_of(path))
        }
        self._legend = legend_of_masks(list(masks.values()))
        self._key = reference_key(self._legend, options)
        self._grids = {stem: grid_of(path) for stem, path in masks.items()}
        grids = list(self._grids.values())
        paths = list((self._vector_files | self._mask_files).values())
        self._references = LabelFiles(unzipped(reference), grids, options.layer, images=paths, result=self._folder)
        self._plots = [read_area(options.area, grids, options.area_layer)] if options.area else []
        self._masks = MaskScores(self._legend, one_reference=not self._references.by_stem)
        self._objects: dict[str, dict[str, Agreement]] = {}  # by stem, and then by class
        self._lines: dict[str, Agreement] = {}

    def run(self) -> dict[str, Any]:
        """Score every file, and return what `score` does. It raises `LabelError` if none has a reference."""
        merged = self._folder / "merged.gpkg"
        if self._folder.is_dir() and merged.exists() and not self._references.by_stem and self._key.merges:
            self._score_merged(merged)
            self._vector_files = {}  # they have the same shapes, cut at the images' borders
        files = self._vector_files | self._mask_files
        for stem, path in files.items():
            self._score_file(stem, path)
        if not (self._masks.by_stem or self._objects or self._lines):
            raise LabelError(
                f"No data in {self._result} has a reference in {self._reference}. Their names must be the same."
            )
        self._masks.check_reference(self._reference)
        figures: dict[str, Any] = {}
        if self._masks.by_stem:
            figures["masks"] = (
                _class_figures(self._masks, self._legend) if self._legend.several else _target_figures(self._masks)
            )
        if self._objects:
            figures["objects"] = _object_figures(self._objects, self._legend)
        if self._lines:
            figures["lines"] = _shape_figures(self._lines)
        figures["left_out"] = sorted(set(files).difference(self._masks.by_stem, self._objects, self._lines))
        return figures

    def _score_merged(self, merged: Path) -> None:
        """Score the one layer of a folder against the one reference, on the ground that the masks show."""
        reference, limits = self._reference, list(self._plots)
        if imaged := footprints(list(self._grids.values())):
            limits.append(imaged)
        if reference.suffix.lower() not in MASK_SUFFIXES:
            self._score_layer("merged", merged, reference, limits)
            return
        grid = grid_of(reference)
        if truth := self._labels(LabelFiles(reference, [grid]), merged, grid):
            for limit in limits:
                truth = truth.within(shapely.union_all(in_pixels(limit, grid)))
            self._objects["merged"] = objects_against_labels(merged, truth, grid, self._legend)

    def _score_file(self, stem: str, path: Path) -> None:
        """Score the mask and the vector file of this stem. `path` is the mask, if there is one."""
        references = self._references
        reference = references.file_for(path)
        if reference is None:
            return
        annotation = references.annotation_for(path)
        if stem in self._grids:
            grid = self._grids[stem]
        elif annotation:
            grid = grid_drawn_on(annotation)
        elif reference.suffix.lower() in MASK_SUFFIXES:
            grid = grid_of(reference)
        else:
            self._score_layer(stem, path, reference, self._plots)
            return
        if not self._mask_files and not annotation:
            references = LabelFiles(reference, [grid])
        truth = self._labels(references, path, grid)
        if truth is None:
            return
        for plots in self._plots:
            truth = truth.within(shapely.union_all(in_pixels(plots, grid)))
        if not truth.plots.area:
            return
        if stem in self._mask_files:
            self._masks.add(stem, path, truth, grid)
        if stem in self._vector_files and any(each.things for each in self._legend.classes):
            self._objects[stem] = objects_against_labels(self._vector_files[stem], truth, grid, self._legend)

    def _labels(self, references: LabelFiles, path: Path, grid: Grid) -> ImageLabels | None:
        source = references.source(path, grid, grid)
        if self._key.merges and isinstance(source, MaskSource) and source.mask.legend and source.mask.legend.several:
            raise LabelError(
                f"{source.mask.raster.path} has several classes, and {path} a single target. {PICKING_ONE}"
            )
        return references.labels(path, grid, grid, self._key)

    def _score_layer(self, stem: str, path: Path, reference: Path, limits: list[Features]) -> None:
        if not self._key.merges:
            raise UsageError(f"Classes are scored on the grid of a mask, and {path} has none. Score it with its mask.")
        if kind_in(path) == "line":
            self._lines[stem] = lines_against_layer(path, reference, limits, self._options)
        else:
            self._objects[stem] = {self._legend.names[0]: objects_against_layer(path, reference, limits, self._options)}


def _class_figures(masks: MaskScores, legend: Legend) -> dict[str, Any]:
    total = masks.total
    first = 0 if legend.background or total.counts[:, 0].any() else 1
    return {
        "files": len(masks.by_stem),
        **_rounded(mean_iou=total.mean_iou, accuracy=total.accuracy),
        "class_iou": {name: iou and round(iou, 4) for name, iou in zip(legend.names, total.ious, strict=True)},
        "classes": [background_name(legend), *legend.names][first:],
        "confusion_matrix": total.counts[first:, first:].tolist(),
    }


def _target_figures(masks: MaskScores) -> dict[str, Any]:
    total = masks.total.agreement(1)
    mean_iou = float(np.mean([each.agreement(1).iou for each in masks.by_stem.values()]))
    figures = _rounded(
        mean_iou=mean_iou,
        iou=total.iou,
        f1=total.f1,
        precision=total.precision,
        recall=total.recall,
        cover_bias=total.bias,
    )
    return {"files": len(masks.by_stem), **figures}


def _object_figures(by_stem: dict[str, dict[str, Agreement]], legend: Legend) -> dict[str, Any]:
    figures = _shape_figures({stem: Agreement.total(each.values()) for stem, each in by_stem.items()})
    if legend.several:
        things = [each.name for each in legend.classes if each.things]
        totals = {name: Agreement.total(each[name] for each in by_stem.values()) for name in things}
        figures["class_f1"] = {name: round(total.f1, 4) if any(total) else None for name, total in totals.items()}
    return figures


def _shape_figures(by_stem: dict[str, Agreement]) -> dict[str, Any]:
    total = Agreement.total(by_stem.values())
    figures = _rounded(
        f1=total.f1, precision=total.precision, recall=total.recall, result=total.result, reference=total.reference
    )
    return {"files": len(by_stem), **figures}


def _rounded(**figures: float) -> dict[str, float]:
    return {name: round(value, 4 if value < 10 else 1) for name, value in figures.items()}
