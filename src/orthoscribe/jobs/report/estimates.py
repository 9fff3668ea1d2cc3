"""Each zone's figures as an answered sample corrects them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from orthoscribe.jobs.assess.mask_set import MaskWindow
from orthoscribe.jobs.assess.samples.accuracy import checked_sample, share_of
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints
from orthoscribe.jobs.assess.strata import Strata
from orthoscribe.jobs.assess.zones import OUTSIDE, Tally, Zones, Zonings
from orthoscribe.scores.stratified import ErrorMatrix, Z

FEWEST_POINTS = 30  # in a zone
_RARE = 0.02  # of a zone. A class with less, and with too few points there, is taken to err as it does everywhere


class Corrected(NamedTuple):
    """A share of a zone's imaged ground, from 0 to 1, with its 95% intervals."""

    mapped: float  # on the map that the sample was drawn from
    estimate: float
    standard_error: float
    low: float  # of the interval that allows for skew
    high: float
    plain_low: float  # of Olofsson's, which reaches 1.96 standard errors either way
    plain_high: float


class ZoneEstimate(NamedTuple):
    """What the answered points in one zone say."""

    name: str
    points: int
    shares: dict[str, Corrected]  # by what is estimated; empty if there are too few points


@dataclass(frozen=True)
class Estimates:
    """What an answered sample says of each zone, and of the whole."""

    zones: list[ZoneEstimate]
    whole: ZoneEstimate
    accuracy: float  # the share of the ground on which the sampled map is right
    notes: list[str]

    @classmethod
    def of(cls, strata: Strata, path: Path, zones: Zones, worths: Mapping[str, np.ndarray]) -> Self:
        """Estimate shares from the points at `path`. `worths` says what each of the strata's classes counts for each.

        The points of a class that fall in a zone are a random sample of that class there. So each zone is estimated
        as the whole is, from its own points and its own areas.
        """
        points = SamplePoints.read(path, strata.grids, choices=strata.choices, need_places=False)
        sample = checked_sample(strata, points, path)
        of_all, notes = sample.counts(), list(sample.notes)
        matrix = ErrorMatrix(of_all, sample.areas / sample.areas.sum())
        whole = ZoneEstimate("", int(of_all.sum()), _shares(matrix, worths))
        if not zones.given:
            return cls([whole._replace(name=zones.names[0])], whole, matrix.overall.value, notes)
        if not points.has_places:
            notes.append("The points have no coordinates, so only the figure for the whole is corrected.")
        areas, inside = _by_zone(strata, points, zones)
        found = []
        for name, own_areas, own in zip(zones.names, areas, inside, strict=True):
            counts, weights = sample.counts(own), own_areas / (own_areas.sum() or 1)
            total, lacking = int(counts.sum()), (counts.sum(axis=1) < 2) & (weights > 0)
            counts[lacking] = of_all[lacking]
            enough = total >= FEWEST_POINTS and weights[lacking].sum() < _RARE
            found.append(ZoneEstimate(name, total, _shares(ErrorMatrix(counts, weights), worths) if enough else {}))
        return cls(found, whole, matrix.overall.value, notes)

    def fields(self, prefixes: Mapping[str, str]) -> dict[str, np.ndarray]:
        """Return the zones' fields, in percent. `prefixes` has the beginning of their names for each share."""
        fields = {"sample_points": np.array([zone.points for zone in self.zones])}
        for key, prefix in prefixes.items():
            for part in ("estimate", "low", "high", "plain_low", "plain_high"):
                shares = [getattr(zone.shares[key], part) if zone.shares else np.nan for zone in self.zones]
                fields[f"{prefix}{part}_percent"] = np.round(100 * np.array(shares), 2)
        return fields


def _by_zone(strata: Strata, points: SamplePoints, zones: Zones) -> tuple[np.ndarray, np.ndarray]:
    """Return the (zones, classes) areas of the strata, and (zones, points) whether each point lies in each zone."""
    zonings, areas, count = Zonings(zones), Tally(), len(strata.names)
    inside = np.zeros((len(zones.names), len(points.places)), bool)

    def tally(block: MaskWindow, classes: np.ndarray) -> None:
        zoning = zonings.over(block.grid)
        areas.add(zoning.pixels(block.box, classes + 1, classes < count, count).times(block.pixel_area))
        if points.has_places:
            pixels = block.grid.to_pixels(points.on_map_of(block.grid))
            here = np.flatnonzero(((pixels >= block.box[:2]) & (pixels < block.box[2:])).all(axis=1))
            zoned, owners = zoning.zones_at(pixels[here])
            inside[owners, here[zoned]] = True

    strata.census(tally)
    return zonings.table(areas, count + 1)[:OUTSIDE, :count], inside


def _shares(matrix: ErrorMatrix, worths: Mapping[str, np.ndarray]) -> dict[str, Corrected]:
    shares = {}
    for name, worth in worths.items():
        figures = share_of(matrix, worth)
        reach = Z * figures["standard_error"] * np.array([-1, 1])
        low, high = np.clip(figures["estimate"] + reach, worth.min(), 1).tolist()
        shares[name] = Corrected(**figures, plain_low=low, plain_high=high)
    return shares
