"""Each zone's areas, shares and counts, from the tallies."""

from typing import NamedTuple

import numpy as np

from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.assess.zones import OUTSIDE, Zones
from orthoscribe.legend import Legend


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
    dense = zones.features()
    sizes = np.append(np.bincount(dense.ids, Grid(1, 1, crs=zones.crs).areas(dense.shapes)), areas[OUTSIDE:, -1])
    names = [*zones.names, "Outside the zones", "All the imaged ground"]
    rows = zip(names, sizes.tolist(), areas.tolist(), counts.tolist(), strict=True)
    return [_result(legend, *row) for row in rows]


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
