"""Global extremes and level crossings of smooth functions of one variable, many at a time; peaks in a cube."""

from collections.abc import Callable

import numpy as np

#: f(problem, x): the values of several problems' functions. The index array and x broadcast.
type Functions = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Nodes close to the ends tell an extreme at an end from one just inside it.
_NODES = np.concatenate([[0, 1e-6, 1e-3], np.linspace(0, 1, 25)[1:-1], [1 - 1e-3, 1 - 1e-6, 1]])
_GOLDEN = (3 - 5**0.5) / 2
# A peak is polished until its bracket's values differ by this share, or the bracket is at the precision of floats.
_FLAT, _MOST_POLISHES = 1e-9, 70
# Enough to place a crossing to 1e-10.
_BISECTIONS = 30
# Problems are searched so many at a time, which bounds the memory.
_BLOCK = 4096
# A climb ends when it gains less than about 1e-6.
_SLOPE_STEP, _POLISH = 1e-5, {"ftol": 1e-8, "gtol": 1e-3, "maxfun": 40}


def extremes(f: Functions, problems: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places in [0, 1] and the values of each function's minimum (row 0) and maximum (row 1).

    Every local extreme of a grid is polished by golden-section search. A single peak is found however
    narrow it is, because its neighbours on the grid bracket it.
    """
    blocks = [_extremes(f, block) for block in np.array_split(np.arange(problems), 1 + problems // _BLOCK)]
    places, values = np.concatenate(blocks, axis=-1)
    return places, values


def _extremes(f: Functions, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    on_grid = np.broadcast_to(f(block[:, None], _NODES), (len(block), len(_NODES)))
    signed = np.stack([-on_grid, on_grid])
    places = _NODES[signed.argmax(axis=2)]
    values = signed.max(axis=2)

    inner = signed[..., 1:-1]
    side, problem, node = np.nonzero((inner > signed[..., :-2]) & (inner >= signed[..., 2:]))
    left, best, right = _NODES[node], _NODES[node + 1], _NODES[node + 2]
    height = inner[side, problem, node]
    at_left, at_right = signed[side, problem, node], signed[side, problem, node + 2]
    for _ in range(_MOST_POLISHES):
        active = np.flatnonzero(height - np.minimum(at_left, at_right) > _FLAT * np.maximum(1, abs(height)))
        if not len(active):
            break
        a, b, c = left[active], best[active], right[active]
        trial = np.where(c - b > b - a, b + _GOLDEN * (c - b), b - _GOLDEN * (b - a))
        value = (2 * side[active] - 1) * f(block[problem[active]], trial)
        better = value > height[active]
        loser = np.where(better, b, trial)
        at_loser = np.where(better, height[active], value)
        best[active], height[active] = np.where(better, trial, b), np.maximum(value, height[active])
        below = loser < best[active]
        left[active[below]], at_left[active[below]] = loser[below], at_loser[below]
        right[active[~below]], at_right[active[~below]] = loser[~below], at_loser[~below]

    np.maximum.at(values, (side, problem), height)
    winners = height == values[side, problem]
    places[side[winners], problem[winners]] = best[winners]
    return places, values * np.array([[-1], [1]])


def above(f: Functions, problems: int, level: float) -> list[list[tuple[float, float]]]:
    """Return, for each function, the intervals of [0, 1] on which it exceeds `level`."""
    nodes = np.sort(np.column_stack([np.tile(_NODES, (problems, 1)), extremes(f, problems)[0].T]))
    high = f(np.arange(problems)[:, None], nodes) > level
    problem, node = np.nonzero(high[:, :-1] != high[:, 1:])
    left, right = nodes[problem, node], nodes[problem, node + 1]
    for _ in range(_BISECTIONS if len(problem) else 0):
        middle = (left + right) / 2
        like_left = (f(problem, middle) > level) == high[problem, node]
        left, right = np.where(like_left, middle, left), np.where(like_left, right, middle)
    regions = []
    for each in range(problems):
        ends = [0.0] * int(high[each, 0]) + left[problem == each].tolist() + [1.0] * int(high[each, -1])
        regions.append(list(zip(ends[::2], ends[1::2])))
    return regions


def _starts(places: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The best few of the places that beat all their neighbours."""
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    neighbours = np.argsort(distances, axis=1)[:, : 2 * places.shape[1] + 5]
    best = np.flatnonzero(values >= values[neighbours].max(axis=1))
    return places[best[np.argsort(-values[best])[: 1 + places.shape[1]]]]


def climb(f: Callable[[np.ndarray], np.ndarray], places: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the place and the height of the maximum of f over the unit cube, from its values at scattered places.

    f takes (count, dim) places. Each local peak among those given is polished by a quasi-Newton method.
    """
    from scipy.optimize import minimize

    dim = places.shape[1]
    steps = _SLOPE_STEP * np.concatenate([np.zeros((1, dim)), np.eye(dim)])

    def falling(place: np.ndarray) -> tuple[float, np.ndarray]:
        inward = np.where(place < 0.5, 1, -1)
        found = f(place + inward * steps)
        return -found[0], inward * (found[0] - found[1:]) / _SLOPE_STEP

    best = places[values.argmax()], float(values.max())
    for start in _starts(places, values):
        peak = minimize(falling, start, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * dim, options=_POLISH)
        best = (peak.x, -peak.fun) if -peak.fun > best[1] else best
    return best
