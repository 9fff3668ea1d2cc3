"""The settings of finding a whole network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NetworkSettings:
    """The thresholds by which roads are found, linked or dropped. Lengths are in cells."""

    least_evidence: float = 0.17
    spur: float = 8.0  # a shorter dead end is a drive, or a flaw of thinning
    longest_gap: float = 32.0  # that faint evidence may lead across
    gap_cost: float = 180.0  # a cell costs 1 on a sure road, and 25 on nothing
    longest_hidden: float = 38.0  # stretch between two streets that are in line
    dead_end_confidence: float = 0.38
    link_confidence: float = 0.45
    link_allowance: float = 8.0  # a link may fall short of that by so much, times its length: trips need short ones
    railway_confidence: float = 0.75  # of the usual one. Under it, a line that runs like a railway is taken for one
    island: float = 50.0  # the least length, weighted by confidence, of a part that joins no other
