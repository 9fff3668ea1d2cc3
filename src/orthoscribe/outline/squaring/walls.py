"""The straight walls that best explain a ring. Lengths are in tolerances, and angles in radians.

The ring is cut into walls by dynamic programming, at the least sum of a price for each wall and its squared distance
from the ring. A wall along one of the building's two axes is cheaper than an oblique one.
"""

from typing import NamedTuple

import numpy as np

QUARTER = np.pi / 2
_SPACING, _FEWEST_STEPS, _MOST_BREAKS = 0.5, 32, 400
_WALL_PRICE, _OBLIQUE_PRICE = 3.0, 12.0
_NEARLY_SQUARE, _NEARLY_SQUARE_PRICE = np.radians(15), 9.0  # so small a skew is more often an error than a design
_BY_AGREEMENT = (0.3, 0.9), (2.5, 0.6)  # factors on that price, by how well the image's edges agree with the wall
_OBLIQUE = 2  # the kind of wall that is neither along the axis nor across it
_ALIKE = np.radians(10)
_SHORTEST_STEP, _FARTHEST_CORNER = 0.7, 3.0


class Steps(NamedTuple):
    """A ring as short steps of one length, with the building on their left. They begin at a likely corner."""

    middles: np.ndarray  # (N, 2)
    moves: np.ndarray  # (N, 2)

    @classmethod
    def of(cls, ring: np.ndarray) -> "Steps":
        """Cut a closed (M, 2) ring into steps. Where it starts, and vertices on a straight side, do not matter."""
        ring = np.roll(ring[:-1], -int(np.hypot(*ring[:-1].T).round(6).argmax()), axis=0)
        ring = np.vstack([ring, ring[0]])
        along = np.append(0, np.hypot(*np.diff(ring, axis=0).T).cumsum())
        at = np.linspace(0, along[-1], max(round(along[-1] / _SPACING), _FEWEST_STEPS) + 1)
        points = np.column_stack([np.interp(at, along, ring[:, 0]), np.interp(at, along, ring[:, 1])])
        return cls((points[1:] + points[:-1]) / 2, np.diff(points, axis=0))

    def part(self, chosen: slice | np.ndarray) -> "Steps":
        """Return the steps that a slice or a mask picks."""
        return Steps(self.middles[chosen], self.moves[chosen])


class Wall(NamedTuple):
    """A straight line, and the steps of the ring that it stands for."""

    angle: float  # with the building on its left
    point: np.ndarray  # (2,) on the line
    steps: Steps
    on_axis: bool

    @classmethod
    def along(cls, angle: float, steps: Steps, *, on_axis: bool) -> "Wall":
        """Return the wall at this angle, or the opposite one, that leaves as much of the building out as it adds."""
        advances = steps.moves @ heading(angle)
        weights = np.abs(advances) + 1e-9
        point = (steps.middles * weights[:, None]).sum(axis=0) / weights.sum()
        return cls(angle + np.pi * (advances.sum() < 0), point, steps, on_axis)

    @property
    def outward(self) -> np.ndarray:
        """The (2,) unit vector that points away from the building."""
        return heading(self.angle - QUARTER)

    @property
    def length(self) -> float:
        """How far its steps advance along it."""
        return float(self.steps.moves.sum(axis=0) @ heading(self.angle))


def heading(angle: float | np.ndarray) -> np.ndarray:
    """Return the (2,) unit vector of an angle, or (2, N) for (N,) angles."""
    return np.array([np.cos(angle), np.sin(angle)])


def skew(angle: float | np.ndarray, axis: float | np.ndarray, period: float = QUARTER) -> np.ndarray:
    """Return the signed angle from the nearest of an axis's directions, which are `period` apart, to `angle`."""
    return np.asarray((angle - axis + period / 2) % period - period / 2)


def main_axis(steps: Steps) -> float:
    """Return the angle that most of the steps run along or across."""
    if not len(steps.moves):
        return 0.0
    angles = np.arctan2(steps.moves[:, 1], steps.moves[:, 0])
    axes = np.radians(np.arange(90))
    votes = np.exp(2 * np.cos(4 * (angles - axes[:, None]))).sum(axis=1)
    return float(axes[votes.round(6).argmax()])


class Clues(NamedTuple):
    """What speaks for or against an oblique wall at each of a ring's N steps."""

    cut: np.ndarray  # (N,) whether the image ends there
    edges: np.ndarray  # (N,) complex: the image's edges, with twice their angle; all 0 if there is no image


def fit_walls(steps: Steps, axis: float, clues: Clues) -> tuple[list[Wall], float]:
    """Return the walls of a ring for a building with this axis, and their cost."""
    count = len(steps.middles)
    breaks = np.unique(np.linspace(0, count, min(count, _MOST_BREAKS) + 1).round().astype(int))
    costs, directions = _wall_costs(steps, axis, clues, breaks)
    # For each kind of wall (along, across, oblique) and each break: the least cost of what may come before it.
    before = np.zeros((3, len(breaks)))

    def totals(end: int) -> np.ndarray:
        """The (kind, start) costs of the ring up to a break, by its last wall."""
        return np.asarray(before[:, :end] + costs[:, _ending_at(end)])

    for end in range(1, len(breaks)):
        along, across, oblique = totals(end).min(axis=1).tolist()
        # Two walls on one axis need another between them.
        before[:, end] = min(across, oblique), min(along, oblique), min(along, across, oblique)
    walls, end, kind = [], len(breaks) - 1, _OBLIQUE
    while end:
        allowed = totals(end)
        if kind != _OBLIQUE:
            allowed[kind] = np.inf
        kind, start = divmod(int(allowed.argmin()), end)
        cosine, sine = directions[:, _ending_at(end)][:, start]
        angle = axis + (0, QUARTER, np.arctan2(sine, cosine) / 2)[kind]
        walls.append(Wall.along(angle, steps.part(slice(breaks[start], breaks[end])), on_axis=kind != _OBLIQUE))
        end = start
    return walls[::-1], float(before[_OBLIQUE, -1])


def _ending_at(end: int) -> slice:
    """Among all possible walls, those from each earlier break to this one."""
    return slice(end * (end - 1) // 2, end * (end + 1) // 2)


def _wall_costs(steps: Steps, axis: float, clues: Clues, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (kind, wall) costs of all possible walls, which are in the order of their ends and then their starts.

    Also return (2, wall) vectors at twice each oblique one's angle from the axis. Angles would take far longer.
    """
    x, y = steps.middles @ heading(axis), steps.middles @ heading(axis + QUARTER)
    step = np.hypot(*steps.moves.T).mean()
    ends, starts = np.tril_indices(len(breaks), -1)

    def sums(values: np.ndarray) -> np.ndarray:
        running = np.append(0, values.cumsum())[breaks] * step
        return np.asarray(running[ends] - running[starts])

    length, x, y, xx, yy, xy = map(sums, (np.ones_like(x), x, y, x * x, y * y, x * y))
    length = np.maximum(length, 1e-9)
    xx, yy, xy = xx - x * x / length, yy - y * y / length, xy - x * y / length
    cosine, sine = directions = np.array([xx - yy, 2 * xy])
    size = np.sqrt(cosine * cosine + sine * sine)
    price = _OBLIQUE_PRICE + _NEARLY_SQUARE_PRICE * (np.abs(sine) <= np.sin(2 * _NEARLY_SQUARE) * size)
    if clues.edges.any():
        edges = clues.edges * np.exp(-2j * axis)
        along = sums(edges.real) * cosine + sums(edges.imag) * sine
        price *= np.interp(along / np.maximum(sums(np.abs(edges)) * size, 1e-30), *_BY_AGREEMENT)
    price[sums(clues.cut) > 0.8 * length] = 1.1 * _WALL_PRICE
    return np.array([yy + _WALL_PRICE, xx + _WALL_PRICE, (xx + yy - size) / 2 + price]), directions


def common_axis(walls: list[Wall], axis: float) -> float:
    """Return the angle near `axis` that fits these walls best, if each runs along it or across it."""
    total = 0j
    for wall in walls:
        offsets = (wall.steps.middles - wall.point) @ [1, 1j]
        turn = wall.angle - skew(wall.angle, axis)
        total += np.square(offsets * np.exp(-1j * turn)).sum()
    return axis + float(np.angle(total)) / 2


def with_square_wings(walls: list[Wall]) -> list[Wall]:
    """Give one axis to oblique walls that are nearly parallel or square to each other, as those of a wing are."""
    walls = list(walls)
    left = sorted((k for k, wall in enumerate(walls) if not wall.on_axis), key=lambda k: -walls[k].length)
    while left:
        axis = walls[left[0]].angle
        wing = [k for k in left if abs(skew(walls[k].angle, axis)) < _ALIKE]
        left = [k for k in left if k not in wing]
        # The sides of a curve are alike by chance. A wing has a corner.
        if any((k + 1) % len(walls) in wing and _is_corner(walls[k], walls[(k + 1) % len(walls)]) for k in wing):
            axis = common_axis([walls[k] for k in wing], axis)
            for k in wing:
                walls[k] = Wall.along(walls[k].angle - float(skew(walls[k].angle, axis)), walls[k].steps, on_axis=False)
    return walls


def _is_corner(first: Wall, second: Wall) -> bool:
    return bool(abs(np.sin(second.angle - first.angle)) > 0.7)


def without_small_steps(walls: list[Wall]) -> list[Wall]:
    """Make one wall of two that are nearly in line, and of any step between them."""
    for start in range(len(walls)):
        turned = walls[start:] + walls[:start]
        for count in (2, 3):
            if len(walls) - count < 3:
                break
            first, last = turned[0], turned[count - 1]
            parallel = abs(skew(first.angle, last.angle, 2 * np.pi)) < 1e-3
            if parallel and abs((last.point - first.point) @ first.outward) < _SHORTEST_STEP:
                steps = Steps(*map(np.concatenate, zip(*(wall.steps for wall in turned[:count]), strict=True)))
                longer = max(first, last, key=lambda wall: wall.length)
                return without_small_steps([longer._replace(steps=steps), *turned[count:]])
    return walls


def corners(walls: list[Wall]) -> np.ndarray:
    """Return the (M, 2) corners at which the walls meet. Two that would meet far from the ring are joined by a step."""
    found = []
    for first, second in zip(walls, [*walls[1:], walls[0]], strict=True):
        joint = second.steps.middles[0] - second.steps.moves[0] / 2
        ahead, sine = heading(first.angle), np.sin(second.angle - first.angle)
        corner = _meeting(first.point, ahead, second) if abs(sine) > 1e-6 else np.full(2, np.inf)
        if np.hypot(*(corner - joint)) < _FARTHEST_CORNER * (1 + abs(sine)):
            found.append(corner)
            continue
        end = first.point + ahead * ((joint - first.point) @ ahead)
        start = end - second.outward * ((end - second.point) @ second.outward)
        found += [end, start] if np.hypot(*(end - start)) > _SHORTEST_STEP or abs(sine) < 1e-6 else [start]
    return np.array(found)


def _meeting(point: np.ndarray, direction: np.ndarray, wall: Wall) -> np.ndarray:
    return np.asarray(point + direction * ((wall.point - point) @ wall.outward) / (direction @ wall.outward))
