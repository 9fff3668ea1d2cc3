"""Each zone's areas, shares and counts, from the tallies."""

from typing import NamedTuple, Protocol

import numpy as np

from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.assess.zones import ALL_THE_GROUND, OUTSIDE, WHOLE, Zones
from orthoscribe.legend import Legend


class ZoneGround(Protocol):
    """What the figures of a zone begin with, in any report."""

    @property
    def name(self) -> str: ...
    @property
    def area(self) -> float: ...
    @property
    def imaged_area(self) -> float: ...
    @property
    def imaged_share(self) -> float: ...


class ZoneResult(NamedTuple):
    """The figures of one zone. Areas are in the square of the result's `unit`, and shares are from 0 to 1."""

    name: str
    area: float
    imaged_share: float
    cover: float | None  # of the imaged part; None if there is none
    target_area: float  # of all the classes together, as are `cover` and `objects`
    imaged_area: float
    objects: int
    class_areas: dict[str, float]  # by the classes' names
    class_shares: dict[str, float | None]  # of the imaged part
    class_objects: dict[str, int]  # only of the classes whose objects are counted


def zone_results(zones: Zones, legend: Legend, areas: np.ndarray, counts: np.ndarray) -> list[ZoneResult]:
    """Return the figures of each zone, then those OUTSIDE them all, and last those of the WHOLE.

    `areas` is (zones + 2, classes + 1), of each class and last of the data, and `counts` is (zones + 2, classes), of
    objects, with rows as in `Tally.table`. Of several classes, only those that are things have their objects reported.
    """
    names, sizes = names_and_sizes(zones, areas[:, -1])
    return [_result(legend, *row) for row in zip(names, sizes, areas.tolist(), counts.tolist(), strict=True)]


def names_and_sizes(zones: Zones, imaged: np.ndarray) -> tuple[list[str], list[float]]:
    """Return the name and the whole area of each row of a tally, given each row's imaged area."""
    dense = zones.features()
    sizes = np.append(np.bincount(dense.ids, Grid(1, 1, crs=zones.crs).areas(dense.shapes)), imaged[OUTSIDE:])
    return [*zones.names, "Outside the zones", ALL_THE_GROUND], sizes.tolist()


def zone_notes(zones: Zones, imaged: np.ndarray) -> list[str]:
    """Return sentences on why the zones do not add up to the whole, given the imaged area of each row of a tally."""
    notes = []
    if imaged[:WHOLE].sum() > 1.0001 * imaged[WHOLE]:
        notes.append("Some zones overlap. Each has all its ground, so they add up to more than the whole.")
    if zones.shapeless:
        notes.append(f"{zones.shapeless} of the zones have no polygon, and were left out.")
    if share := round(imaged[OUTSIDE] / (imaged[WHOLE] or 1), 3):
        notes.append(f"{share:.1%} of the imaged ground lies in no zone.")
    return notes


def _result(legend: Legend, name: str, area: float, areas: list[float], counts: list[float]) -> ZoneResult:
    *covered, imaged = areas
    class_areas = dict(zip(legend.names, covered, strict=True))
    objects = {
        each.name: int(count)
        for each, count in zip(legend.classes, counts, strict=True)
        if each.things or not legend.several
    }
    return ZoneResult(
        name,
        area,
        imaged_share=min(imaged / area, 1.0) if area else 0.0,
        cover=sum(covered) / imaged if imaged else None,
        target_area=sum(covered),
        imaged_area=imaged,
        objects=sum(objects.values()),
        class_areas=class_areas,
        class_shares={name: part / imaged if imaged else None for name, part in class_areas.items()},
        class_objects=objects,
    )
