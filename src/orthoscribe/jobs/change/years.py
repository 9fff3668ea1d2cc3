"""The maps of two years, made fit to be compared."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.footprints import GridIndex
from orthoscribe.geo.grid import local_metres, reprojection
from orthoscribe.geo.raster.mosaics.mosaic import image_files
from orthoscribe.geo.raster.mosaics.strays import is_height_model, is_photograph
from orthoscribe.geo.vector.reading import Features
from orthoscribe.jobs.assess.result_files import result_files
from orthoscribe.jobs.labels.class_names import folded, listing
from orthoscribe.jobs.report.inputs.cover_map import CoverMap
from orthoscribe.jobs.report.inputs.imagery import Photos
from orthoscribe.jobs.report.inputs.polygons import extent_of
from orthoscribe.legend import Legend, customary_colours
from orthoscribe.windows import Box

_SAME_SURVEY = 100.0  # metres. Layers whose ends lie nearer than this are taken to have been mapped equally far


def holds_photos(path: Path) -> bool:
    """Tell whether a file is a photo in colour, or a folder has such photos and no masks."""
    rasters = list(result_files(path)[0].values())
    if path.is_dir() and any(map(is_height_model, _some_of(rasters))):  # which was taken for the photos' mask
        rasters = image_files(path)
    return any(map(is_photograph, _some_of(rasters)))


def _some_of(files: list[Path]) -> list[Path]:
    return files[:: len(files) // 8 + 1]


@dataclass(frozen=True)
class Years:
    """Two maps with one legend, which share some ground."""

    before: CoverMap
    after: CoverMap
    photos: tuple[Photos, Photos] | None  # if there are two different ones to check the changes against
    notes: list[str]

    @classmethod
    def of(cls, before: CoverMap, after: CoverMap) -> Self:
        """Pair two maps. It raises an error if they have other classes, or lie apart."""
        _share_legend(before, after)
        notes = _spread(before, after)
        if {bool(grid.crs) for grid in (*before.grids, *after.grids)} == {True, False} and not _alike(before, after):
            raise LabelError(f"Only one of {before.path} and {after.path} has a coordinate system. Give the other its.")
        index = GridIndex(after.grids)
        if not any(index.near(grid, Box(0, 0, *grid.size)) for grid in before.grids):
            raise LabelError(f"{before.path} and {after.path} share no ground. Check their coordinate systems.")
        photos = (before.photos, after.photos) if before.photos and after.photos else None
        if photos and photos[0].identities == photos[1].identities:
            photos = None
            notes.append("Both maps are of the same photos, so this is how the maps differ, and not the ground.")
        return cls(before, after, photos, notes)

    @property
    def legend(self) -> Legend:
        """The classes of both."""
        return self.before.legend

    @property
    def trees(self) -> list[int]:
        """The numbers of the classes that are trees, by their names."""
        names = self.legend.names if self.legend.several else [self.subject]
        return [number for number in self.things if customary_colours(names[number - 1]) == customary_colours("tree")]

    @property
    def things(self) -> list[int]:
        """The numbers of the classes whose objects are counted."""
        return self.legend.things if self.legend.several else [1]

    @property
    def subject(self) -> str:
        """What maps of one class show, if that is known."""
        return self.before.subject or self.after.subject


def _alike(before: CoverMap, after: CoverMap) -> bool:
    """Tell whether one is a plain picture of the other's size, or both have the same numbers for coordinates."""
    first, second = before.grids[0], after.grids[0]
    return (first.georeferenced and second.georeferenced) or (len(before.grids) == len(after.grids) == 1)


def _share_legend(before: CoverMap, after: CoverMap) -> None:
    if not (before.legend.several or after.legend.several):
        return
    names = [{folded(name): name for name in each.legend.names} for each in (before, after)]
    # Polygons name only the classes that they happen to have, and a mask all that were looked for.
    lacking = [
        each
        for each, own in zip((before, after), names, strict=True)
        if each.masks and own.keys() != (names[0] | names[1]).keys()
    ]
    if lacking or not (before.legend.several and after.legend.several):
        first, second = (
            listing(each.legend.names) if each.legend.several else "one target" for each in (before, after)
        )
        raise UsageError(f"{before.path} has {first}, but {after.path} has {second}. Choose one class with --class.")
    if masked := [each for each in (before, after) if each.masks]:
        legend = masked[0].legend
    else:
        legend = Legend.of(dict(enumerate(sorted((names[1] | names[0]).values()), 1)), background=True)
    before.read_as(legend)
    after.read_as(legend)


def _spread(before: CoverMap, after: CoverMap) -> list[str]:
    """Give polygons that have no mask or photo the ground that they are taken to speak for. Return any note."""
    maps = (before, after)
    if all(each.grids for each in maps):
        return []
    boxes = [
        [(grid.bounds, grid.crs) for grid in each.grids]
        or [(tuple(layer.bounds), layer.crs) for layer in (each.polygons.layers if each.polygons else ())]
        for each in maps
    ]
    crs = next((crs for _, crs in (*boxes[0], *boxes[1]) if crs), None)
    both = extent_of([*boxes[0], *boxes[1]], crs)
    if not np.isfinite(both).all():
        raise LabelError(f"Neither {before.path} nor {after.path} holds any polygons.")
    metres = local_metres(crs, both[:2]) if crs else None
    for each, own_boxes in zip(maps, boxes, strict=True):
        if not each.grids:
            own = extent_of(own_boxes, crs)
            gaps = np.abs(np.subtract(*(reprojection(crs, metres)(ends.reshape(2, 2)) for ends in (own, both)))).ravel()
            ground = np.where(gaps > _SAME_SURVEY, own, both)
            each.spread_over(Features(shapely.box(*ground[:, None]), np.zeros(1, int), crs))
    return ["Polygons that have no mask or photo are taken to have been mapped in the whole rectangle around them."]
