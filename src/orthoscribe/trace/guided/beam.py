"""Looking ahead: a beam search for the smooth path that gathers the most evidence."""

from typing import NamedTuple

import numba
import numpy as np

from orthoscribe.trace.guided.evidence import EvidenceWindow, evidence_at
from orthoscribe.trace.guided.settings import GuidedSettings

STEP = 2.0
_TURNS = np.radians([0.0, -4, 4, -10, 10, -19, 19, -32, 32])
_CHORDS = np.exp(0.5j * _TURNS)
_BEAM = 48
_HEADING_BINS = 48
_BEHIND = 6.0  # the leader, beyond which a path is given up


class BeamPath(NamedTuple):
    """The best path that a search found, in cells, with its headings and the reward that it gathered."""

    points: np.ndarray  # (N, 2), from the start up to where the gain is greatest
    headings: np.ndarray
    gain: float


def look_ahead(
    window: EvidenceWindow,
    start: np.ndarray,
    headings: np.ndarray,
    steps: int,
    settings: GuidedSettings,
    *,
    slack: float = 0,
) -> BeamPath:
    """Return the best path of up to `steps` steps. It is only its start if no step gains anything.

    It may set out on any of the headings, and from up to `slack` cells to either side of `start`.
    """
    sideways = np.linspace(-slack, slack, 5 if slack else 1)[:, None]
    x, y = start - window.corner
    origins = np.broadcast_arrays(x - sideways * np.sin(headings), y + sideways * np.cos(headings), headings)
    states = np.column_stack([*(part.ravel() for part in origins), -0.15 * np.repeat(sideways**2, len(headings))])
    path, gain = _search(
        window.values, states, steps, settings.break_even, settings.enough, settings.turn_cost, settings.drawdown
    )
    return BeamPath(path[:, :2] + window.corner, path[:, 2], gain)


@numba.njit(cache=True, nogil=True)
def _search(
    values: np.ndarray, origins: np.ndarray, steps: int, even: float, enough: float, turn_cost: float, drawdown: float
) -> tuple[np.ndarray, float]:
    """A state is x, y, heading, gain and the greatest gain on its way. Returns the best one's way, and its gain."""
    states = np.zeros((steps + 1, _BEAM, 5))
    parents = np.zeros((steps + 1, _BEAM), np.int64)
    count = min(len(origins), _BEAM)
    states[0, :count, :4] = origins[:count]
    states[0, :count, 4] = origins[:count, 3]
    offers, offered_by = np.empty((_BEAM * len(_TURNS), 5)), np.empty(_BEAM * len(_TURNS), np.int64)
    taken = np.zeros((16, 16, _HEADING_BINS), np.int32)  # places wrap: a beam is seldom wider, and a clash is harmless
    most, best, best_step = np.sqrt(enough / even) - 1, 0.0, 0
    for step in range(1, steps + 1):
        offered, leader = 0, -np.inf
        for parent in range(count):
            x, y, heading = states[step - 1, parent, 0], states[step - 1, parent, 1], states[step - 1, parent, 2]
            gain, peak = states[step - 1, parent, 3], states[step - 1, parent, 4]
            way = STEP * np.exp(1j * heading)
            for k, turn in enumerate(_TURNS):
                move = way * _CHORDS[k]
                u, v = x + move.real, y + move.imag
                reward = np.sqrt(evidence_at(values, u, v, heading + turn) / even) - 1
                total = gain + min(reward, most + 0.25 * (reward - most)) - turn_cost * turn * turn
                if total > max(peak - drawdown, leader - _BEHIND):
                    leader = max(leader, total)
                    offers[offered, 0], offers[offered, 1], offers[offered, 2] = u, v, heading + turn
                    offers[offered, 3], offers[offered, 4], offered_by[offered] = total, max(peak, total), parent
                    offered += 1
        count = 0
        for offer in np.argsort(-offers[:offered, 3]):
            x, y, heading = offers[offer, 0], offers[offer, 1], offers[offer, 2]
            place = int(x) % 16, int(y) % 16, int(np.floor(heading / (2 * np.pi) * _HEADING_BINS)) % _HEADING_BINS
            if taken[place] != step:
                taken[place], parents[step, count] = step, offered_by[offer]
                for part in range(5):
                    states[step, count, part] = offers[offer, part]
                count += 1
                if count == _BEAM:
                    break
        if not count:
            break
        if states[step, 0, 3] > best:
            best, best_step = states[step, 0, 3], step
    path, slot = np.empty((best_step + 1, 3)), 0
    for step in range(best_step, -1, -1):
        path[step], slot = states[step, slot, :3], parents[step, slot]
    return path, best
