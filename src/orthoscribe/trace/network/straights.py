"""The stretches of a line that are straight, but for the noise of finding it. Everything is in cells."""

import numpy as np

from orthoscribe.compiling import inlined, kernel

_SHORTEST = 11  # points, unless the whole line has fewer
_USUAL_OFFSET, _GREATEST_OFFSET = 0.33, 0.9  # from the straight line, of points whose weight is 1
_BOW, _BOW_SHARE = 0.3, 1 / 150  # a stretch that bows by more than both this, and this share of its length, is a curve
_HOOK, _HOOK_OFFSET = 5, 2.0  # its points, and how far it bends
_PARTING = 0.3  # the offset at which a road has begun to leave the straight line


@kernel()
def straighten(points: np.ndarray, weights: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Move the points of each straight stretch onto its line, in place. Return (N,) booleans that tell which those are.

    The (N, 2) evenly spaced points are those of many lines, which end before the indices in `stops`. Their (N,)
    weights are from 0 to 1: a point of less weight may lie farther off. The longest stretches are taken first.
    """
    straight = np.zeros(len(points), np.bool_)
    for number in range(len(stops)):
        begin, end = stops[number - 1] if number else 0, stops[number]
        shortest = max(min(_SHORTEST, end - begin), 3)
        waiting = [(begin, end)]
        while waiting:
            start, stop = waiting.pop()
            first, last = _longest_stretch(points, weights, start, stop, shortest)
            if first == last:
                continue
            x, y, cos, sin = _fitted_line(points, weights, first, last)
            # The stretch has grown some way into the bends at its ends.
            while start < first < last - 3 and abs(_offset(points, first, x, y, cos, sin)) > _PARTING:
                first += 1
            while first + 3 < last < stop and abs(_offset(points, last - 1, x, y, cos, sin)) > _PARTING:
                last -= 1
            # Thinning leaves a hook at the very end of a line.
            if start == begin and first - begin <= _HOOK and abs(_offset(points, begin, x, y, cos, sin)) < _HOOK_OFFSET:
                first = begin
            if stop == end and end - last <= _HOOK and abs(_offset(points, end - 1, x, y, cos, sin)) < _HOOK_OFFSET:
                last = end
            for k in range(first, last):
                offset = _offset(points, k, x, y, cos, sin)
                points[k, 0] += offset * sin
                points[k, 1] -= offset * cos
                straight[k] = True
            waiting.append((start, first - 2))  # which leaves room for a bend between two stretches
            waiting.append((last + 2, stop))
    return straight


@inlined
def _longest_stretch(points: np.ndarray, weights: np.ndarray, start: int, stop: int, shortest: int) -> tuple[int, int]:
    """Return its first index and the one after its last. They are equal if there is none."""
    count = stop - start
    while count >= shortest:
        best, least = start, 1.0
        for first in range(start, stop - count + 1, max(count // 8, 1)):
            misfit = _misfit(points, weights, first, first + count)
            if misfit < least:
                best, least = first, misfit
        if least < 1:
            return _grown(points, weights, best, best + count, start, stop)
        count = count * 4 // 5
    return start, start


@inlined
def _grown(points: np.ndarray, weights: np.ndarray, first: int, last: int, start: int, stop: int) -> tuple[int, int]:
    """Lengthen a stretch towards `start` and `stop`, as far as it stays straight."""
    step = (last - first) // 8 + 1
    while step:
        earlier, later = max(first - step, start), min(last + step, stop)
        if earlier < first and _misfit(points, weights, earlier, last) < 1:
            first = earlier
        elif later > last and _misfit(points, weights, first, later) < 1:
            last = later
        else:
            step //= 2
    return first, last


@inlined
def _misfit(points: np.ndarray, weights: np.ndarray, first: int, last: int) -> float:
    """Return how far the points are from being straight. It is under 1 if they count as straight."""
    x, y, cos, sin = _fitted_line(points, weights, first, last)
    squares = greatest = bow = bow_norm = 0.0
    for k in range(first, last):
        offset = _offset(points, k, x, y, cos, sin) * np.sqrt(weights[k])
        parabola = (2 * (k - first) / (last - first - 1) - 1) ** 2 - 1 / 3
        squares += offset**2
        greatest = max(greatest, abs(offset))
        bow += offset * parabola
        bow_norm += parabola**2
    length = np.hypot(points[last - 1, 0] - points[first, 0], points[last - 1, 1] - points[first, 1])
    usual = np.sqrt(squares / (last - first))
    bowing = abs(bow) / bow_norm / max(_BOW, _BOW_SHARE * length)
    return float(max(usual / _USUAL_OFFSET, greatest / _GREATEST_OFFSET, bowing))


@inlined
def _fitted_line(points: np.ndarray, weights: np.ndarray, first: int, last: int) -> tuple[float, float, float, float]:
    """Return the weighted centre of the points, and the cosine and sine of their main axis."""
    total = x = y = xx = xy = yy = 0.0
    for k in range(first, last):
        weight, dx, dy = weights[k], points[k, 0] - points[first, 0], points[k, 1] - points[first, 1]
        total, x, y = total + weight, x + weight * dx, y + weight * dy
        xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
    angle = np.arctan2(2 * (xy - x * y / total), xx - yy - (x * x - y * y) / total) / 2
    return points[first, 0] + x / total, points[first, 1] + y / total, np.cos(angle), np.sin(angle)


@inlined
def _offset(points: np.ndarray, index: int, x: float, y: float, cos: float, sin: float) -> float:
    return float((points[index, 1] - y) * cos - (points[index, 0] - x) * sin)
