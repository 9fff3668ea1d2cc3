"""Looking ahead: a beam search for the smooth path that gathers the most evidence."""

import math
from typing import NamedTuple

import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.trace.guided.evidence import EvidenceWindow, evidence_at
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.polyline import unit_vectors

STEP = 2.0
_TURNS = np.radians([0.0, -4, 4, -10, 10, -19, 19, -32, 32])
_CHORDS = STEP * unit_vectors(_TURNS / 2)  # of each turn's step: ahead, and to the right
_BEAM = 48
_HEADING_BINS = 48
_BEHIND = 6.0  # the leader, beyond which a path is given up
_X, _Y, _HEADING, _GAIN, _PEAK, _PARENT = range(6)  # the parts of a state. Its peak is the greatest gain on its way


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
    count = min(origins[0].size, _BEAM)
    gains = -0.15 * np.repeat(sideways**2, len(headings))
    states = np.zeros((steps + 1, _BEAM, 6))
    states[0, :count, :_PARENT] = np.column_stack([*(part.ravel() for part in origins), gains, gains])[:count]
    offers, ranking = np.empty((_BEAM * len(_TURNS), 6)), np.empty(_BEAM + 1, np.int64)
    # Places wrap: a beam is seldom wider, and a clash is harmless.
    holders = np.zeros((16, 16, _HEADING_BINS), np.int32)
    rewards = settings.break_even, settings.enough, settings.turn_cost, settings.drawdown
    last = _search(window.values, states, count, offers, ranking, holders, *rewards)
    path, slot = np.empty((last + 1, 6)), 0
    for step in range(last, -1, -1):
        path[step] = states[step, slot]
        slot = int(path[step, _PARENT])
    return BeamPath(path[:, :2] + window.corner, path[:, _HEADING], float(path[-1, _GAIN]) if last else 0.0)


@kernel()
def _search(
    values: np.ndarray,
    states: np.ndarray,
    count: int,
    offers: np.ndarray,
    ranking: np.ndarray,
    holders: np.ndarray,
    even: float,
    enough: float,
    turn_cost: float,
    drawdown: float,
) -> int:
    """Fill in each step's states, best first, from the `count` of step 0. Return the step with the greatest gain."""
    most, best, best_step = math.sqrt(enough / even) - 1, 0.0, 0
    for step in range(1, len(states)):
        offered, leader = 0, -math.inf
        for parent in range(count):
            state = states[step - 1, parent]
            cos, sin = math.cos(state[_HEADING]), math.sin(state[_HEADING])
            for k in range(len(_TURNS)):
                x = state[_X] + (cos * _CHORDS[k, 0] - sin * _CHORDS[k, 1])
                y = state[_Y] + (cos * _CHORDS[k, 1] + sin * _CHORDS[k, 0])
                heading = state[_HEADING] + _TURNS[k]
                reward = math.sqrt(evidence_at(values, x, y, heading) / even) - 1
                gain = state[_GAIN] + min(reward, most + 0.25 * (reward - most)) - turn_cost * _TURNS[k] * _TURNS[k]
                if gain <= max(state[_PEAK] - drawdown, leader - _BEHIND):
                    continue
                leader = max(leader, gain)
                place = int(x) % 16, int(y) % 16, math.floor(heading / (2 * np.pi) * _HEADING_BINS) % _HEADING_BINS
                # Each place keeps only its best offer. Earlier steps have left lower numbers.
                if holders[place] < step * len(offers):
                    holders[place] = step * len(offers) + offered
                    offers[offered, _GAIN] = -math.inf
                    offered += 1
                offer = offers[holders[place] - step * len(offers)]
                if gain > offer[_GAIN]:
                    offer[_X], offer[_Y], offer[_HEADING] = x, y, heading
                    offer[_GAIN], offer[_PEAK], offer[_PARENT] = gain, max(state[_PEAK], gain), parent
        count = min(offered, _BEAM)
        for number in range(offered):  # an insertion sort that keeps the best few
            rank = min(number, _BEAM)
            while rank and offers[ranking[rank - 1], _GAIN] < offers[number, _GAIN]:
                ranking[rank] = ranking[rank - 1]
                rank -= 1
            ranking[rank] = number
        for rank in range(count):
            for part in range(offers.shape[1]):
                states[step, rank, part] = offers[ranking[rank], part]
        if not count:
            break
        if states[step, 0, _GAIN] > best:
            best, best_step = states[step, 0, _GAIN], step
    return best_step
