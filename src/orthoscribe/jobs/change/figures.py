"""Each zone's gain and loss."""

from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.assess.zones import Tally, Zones, Zonings, count_classes
from orthoscribe.jobs.change.differences import BlockChange
from orthoscribe.jobs.change.findings import Changes
from orthoscribe.jobs.report.zone_figures import names_and_sizes
from orthoscribe.jobs.report.zone_report import area_figures, class_prefixes, ground_figures, percent_figures
from orthoscribe.legend import Legend

_MEASURES = 6  # areas that are tallied for each class


class ClassChange(NamedTuple):
    """How one class changed in a zone. All are areas, apart from the counts."""

    before: float
    gain: float
    loss: float
    mapped_after: float  # on the later map itself, with the slivers and the unconfirmed differences
    unconfirmed_gain: float  # which the maps show and the photos do not. It is no part of `gain`
    unconfirmed_loss: float
    new_objects: int | None  # None for a class whose objects are not counted
    lost_objects: int | None

    @property
    def net(self) -> float:
        """The gain less the loss."""
        return self.gain - self.loss

    @property
    def after(self) -> float:
        """The earlier area with the net change."""
        return self.before + self.net


class ZoneChange(NamedTuple):
    """The figures of one zone. Areas are in the square of the result's `unit`."""

    name: str
    area: float
    imaged_area: float  # that both years have data for
    imaged_share: float
    gain_area: float  # of all the classes together, as is the loss
    loss_area: float
    classes: dict[str, ClassChange]  # by name

    def share(self, area: float) -> float | None:
        """Return an area as a share of the ground that both years have, or None if there is none."""
        return area / self.imaged_area if self.imaged_area else None


class ChangeTally:
    """The areas of change by zone, added up block by block."""

    def __init__(self, zones: Zones, legend: Legend) -> None:
        self._zones, self._zonings, self._legend = zones, Zonings(zones), legend
        self._areas = Tally()

    def add(self, found: BlockChange) -> None:
        """Take in one block."""
        count = len(self._legend.classes)
        layers = [each[found.core] for each in (found.before, found.mapped_after, found.changed, found.unconfirmed)]

        def amounts(place: tuple[slice, slice], chosen: np.ndarray) -> np.ndarray:
            before, after, changed, unconfirmed = (layer[place][chosen] for layer in layers)
            parts = before, after[changed], before[changed], after, after[unconfirmed], before[unconfirmed]
            return np.concatenate([*(count_classes(part, count) for part in parts), [len(before)]])

        zoning = self._zonings.over(found.block.grid)
        self._areas.add(zoning.measured(found.block.box, found.own[found.core], amounts).times(found.block.pixel_area))

    def results(self, objects: Changes, grid: Grid) -> list[ZoneChange]:
        """Return the figures of each zone, then those outside them all, and last those of the whole."""
        legend, count = self._legend, len(self._legend.classes)
        areas = self._zonings.table(self._areas, _MEASURES * count + 1)
        places = shapely.get_coordinates(shapely.centroid(objects.shapes))
        new, lost = (
            self._zonings.table(self._zonings.points(places, classes, grid.crs, count), count).astype(int).tolist()
            for classes in (objects.after, objects.before)
        )
        results = []
        for row, (name, size) in enumerate(zip(*names_and_sizes(self._zones, areas[:, -1]), strict=True)):
            *measures, imaged = areas[row].tolist()
            classes = {}
            for k, each in enumerate(legend.classes):
                counts = (new[row][k], lost[row][k]) if each.things or not legend.several else (None, None)
                classes[each.name] = ClassChange._make([*measures[k::count], *counts])
            gain, loss = sum(each.gain for each in classes.values()), sum(each.loss for each in classes.values())
            results.append(
                ZoneChange(name, size, imaged, min(imaged / size, 1.0) if size else 0.0, gain, loss, classes)
            )
        return results


def change_figures(zones: list[ZoneChange], legend: Legend, grid: Grid) -> dict[str, np.ndarray]:
    """Return the fields of the zones' table."""
    figures = ground_figures(zones, grid)
    if legend.several:
        figures |= area_figures("gain_area", [zone.gain_area for zone in zones], grid)
        figures |= area_figures("loss_area", [zone.loss_area for zone in zones], grid)
    for name, prefix in zip(legend.names, class_prefixes(legend), strict=True):
        own = [zone.classes[name] for zone in zones]
        for part in ("before", "gain", "loss", "net", "after", "mapped_after", "unconfirmed_gain", "unconfirmed_loss"):
            figures |= area_figures(f"{prefix}{part}_area", [getattr(each, part) for each in own], grid)
        for part in ("before", "net", "after"):
            shares = [zone.share(getattr(each, part)) for zone, each in zip(zones, own, strict=True)]
            figures |= percent_figures(prefix + part, shares)
        if own[0].lost_objects is not None:
            figures[f"{prefix}new_objects"] = np.array([each.new_objects for each in own])
            figures[f"{prefix}lost_objects"] = np.array([each.lost_objects for each in own])
    return figures
