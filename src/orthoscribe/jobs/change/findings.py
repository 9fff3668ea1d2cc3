"""The changes as polygons, and the objects that were lost or are new, gathered block by block."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.geo.vector.reading import single_parts
from orthoscribe.geo.vector.styles import Style
from orthoscribe.jobs.assess.choices import background_name
from orthoscribe.jobs.assess.zones import Zones, Zonings
from orthoscribe.jobs.change.differences import BlockChange
from orthoscribe.jobs.change.options import Limits, pixel_metres
from orthoscribe.jobs.change.rasters import CHANGE_CLASSES
from orthoscribe.jobs.change.years import Years
from orthoscribe.jobs.report.counting import centred_in, shares_of_own_class, touching_groups
from orthoscribe.jobs.report.inputs.cover_map import CoverMap
from orthoscribe.jobs.tables import ObjectTable
from orthoscribe.legend import MOST_CLASSES, NODATA, Legend

_KINDS = MOST_CLASSES + 1
_CROWN_AREAS = 3  # times the least area of a change
_ROUND = 0.35  # of a crown, that the largest circle within it covers
_LISTED = 0.25  # of a patch, that objects cover if it is theirs
_MOSTLY = 0.5  # of an object, that must have changed


class Changes(NamedTuple):
    """Polygons on the earlier map, each with the number of its class in both years. 0 is no class."""

    shapes: np.ndarray
    before: np.ndarray
    after: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return all of them together."""
        nothing = np.empty(0, object), np.empty(0, int), np.empty(0, int)
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def only(self, chosen: np.ndarray) -> Self:
        """Return the rows that a boolean mask or an array of indices picks."""
        return type(self)(*(each[chosen] for each in self))

    def merged(self, hair: float) -> Self:
        """Join those that touch and have the same classes. Gaps narrower than a `hair` come from rounding."""
        groups = touching_groups(self.shapes, self.before * _KINDS + self.after, hair)
        firsts = self.only(np.array([group[0] for group in groups], int))
        for row, group in enumerate(groups):
            if len(group) > 1:
                firsts.shapes[row] = shapely.union_all(shapely.set_precision(self.shapes[group], hair))
        parts, owners = single_parts(firsts.shapes)
        return firsts.only(owners)._replace(shapes=parts)


class Findings:
    """What the blocks have shown so far."""

    def __init__(self, years: Years, limits: Limits) -> None:
        self._years, self.grid = years, years.before.grids[0]
        self._hair = 2.0 ** np.floor(np.log2(np.sqrt(self.grid.window(0, 0, 1, 1).outline_in(None).area) / 1000))
        assumed = np.prod(self.grid.pixel_size()) / np.prod(pixel_metres(self.grid))
        self._least_crown = _CROWN_AREAS * limits.min_area * assumed  # in the square of the grid's unit
        self._changed: list[Changes] = []
        self._unconfirmed: list[Changes] = []
        self._objects: list[Changes] = []

    def add(self, found: BlockChange) -> None:
        """Take in one block."""
        for parts, chosen in ((self._changed, found.changed), (self._unconfirmed, found.unconfirmed)):
            if (chosen := chosen & found.own).any():
                parts.append(self._on_map(_outlined(found, chosen), found.block.grid))
        if found.changed.any():
            for mapped, is_earlier in ((self._years.before, True), (self._years.after, False)):
                if mapped.polygons:
                    self._objects.append(self._on_map(_objects(found, mapped, is_earlier=is_earlier), found.block.grid))

    def _on_map(self, changes: Changes, grid: Grid) -> Changes:
        to_first = reprojection(grid.crs, self.grid.crs)
        return changes._replace(shapes=shapely.transform(changes.shapes, lambda xy: to_first(grid.to_map(xy))))

    def finished(self) -> tuple[Changes, Changes, Changes]:
        """Return the changes, the unconfirmed ones, and the lost and new objects, each with the largest first.

        Where a year has no polygons, each patch that a class of things lost or gained stands for an object. So does
        a crown that was felled from a group which has one polygon, or that has grown beside one.
        """
        changed, unconfirmed = (
            Changes.joined(parts).merged(self._hair) for parts in (self._changed, self._unconfirmed)
        )
        years, none = self._years, np.zeros_like(changed.before)
        objects = Changes.joined(self._objects)
        parts = [objects]
        for mapped, patches in (
            (years.before, changed._replace(after=none)),
            (years.after, changed._replace(before=none)),
        ):
            counted = np.isin(patches.before + patches.after, years.trees if mapped.polygons else years.things)
            patches = patches.only(counted).merged(self._hair)
            parts.append(self._unlisted_crowns(patches, objects) if mapped.polygons else patches)
        return _largest_first(changed), _largest_first(unconfirmed), _largest_first(Changes.joined(parts))

    def _unlisted_crowns(self, patches: Changes, objects: Changes) -> Changes:
        """Return the patches that are as large and as round as a crown, and hold none of the objects."""
        areas = shapely.area(patches.shapes)
        own, others = shapely.STRtree(objects.shapes).query(patches.shapes, "intersects")
        shared = shapely.area(shapely.intersection(patches.shapes[own], shapely.make_valid(objects.shapes[others])))
        unlisted = np.bincount(own, shared, len(areas)) < _LISTED * areas
        patches = patches.only(unlisted & (self.grid.areas(patches.shapes) >= self._least_crown))
        radii = shapely.length(shapely.maximum_inscribed_circle(patches.shapes))
        return patches.only(np.pi * radii**2 >= _ROUND * shapely.area(patches.shapes))


def _largest_first(changes: Changes) -> Changes:
    return changes.only(np.argsort(-shapely.area(changes.shapes), kind="stable"))


def _outlined(found: BlockChange, chosen: np.ndarray) -> Changes:
    """Return the chosen pixels as polygons in the pixels of the block's grid."""
    before, after = found.before[chosen], found.mapped_after[chosen]
    kinds = np.zeros(chosen.shape, np.int32)
    kinds[chosen] = before.astype(int) * _KINDS + after
    shapes = polygonize(kinds)
    cols, rows = shapely.get_coordinates(shapely.point_on_surface(shapes)).astype(int).T
    return Changes(shapely.transform(shapes, lambda xy: xy + found.window[:2]), *np.divmod(kinds[rows, cols], _KINDS))


def _objects(found: BlockChange, mapped: CoverMap, *, is_earlier: bool) -> Changes:
    """Return the objects of one year that count for a block and have mostly changed, in the pixels of its grid."""
    shapes, classes = mapped.objects(found.block.grid, found.window)
    if not is_earlier:
        shapes = shapely.transform(shapes, lambda xy: xy - found.shift)
    own, _ = centred_in(shapes, found.window, found.own)
    corners = (shapely.bounds(shapes[own]) - np.tile(found.window[:2], 2)).clip(0).astype(int).tolist()
    near = own[[found.changed[top : bottom + 1, left : right + 1].any() for left, top, right, bottom in corners]]
    shapes, classes = shapes[near], classes[near]
    pixels = found.before if is_earlier else found.mapped_after
    pixels = np.where(found.changed | (pixels == NODATA), pixels, np.uint8(0))
    changed = shares_of_own_class(shapes, classes, found.window, pixels) > _MOSTLY
    none = np.zeros_like(classes)
    return Changes(shapes, *((classes, none) if is_earlier else (none, classes))).only(changed)


def zones_of(changes: Changes, zones: Zones, grid: Grid) -> np.ndarray:
    """Return the name of the first zone that holds each one's centroid, or None."""
    names = np.full(len(changes.shapes), None)
    zoned, owners = Zonings(zones).zones_at(shapely.get_coordinates(shapely.centroid(changes.shapes)), grid.crs)
    names[zoned[::-1]] = np.array(zones.names, object)[owners[::-1]]
    return names


def class_names(legend: Legend) -> np.ndarray:
    """Return the name of each class by its number."""
    return np.array([background_name(legend), *legend.names], object)


def write_changes(path: Path, changes: Changes, legend: Legend, zones: Zones, grid: Grid, *, objects: bool) -> None:
    """Write polygons of change, or else lost and new `objects`, with their sizes and zones."""
    words = np.array(["new", "lost"] if objects else ["gain", "loss"], object)
    fields = {"change": words[(changes.before > 0).astype(int)]}
    if legend.several:
        names = class_names(legend)
        if objects:
            fields["class"] = names[changes.before + changes.after]
        else:
            fields = {"before": names[changes.before], "after": names[changes.after]}
    if zones.given:
        fields["zone"] = zones_of(changes, zones, grid)
    loss, gain, _ = CHANGE_CLASSES.classes
    if "change" in fields:
        style = Style(colour_field="change", colours=dict(zip(words, (gain.colour, loss.colour), strict=True)))
    else:
        colours = dict(zip(names, (loss.colour, *(each.colour for each in legend.classes)), strict=True))
        style = Style(colour_field="after", colours=colours, tint=0.35)
    ObjectTable(grid, changes.shapes, fields).write(path, overwrite=True, style=style)
