"""The smallest and largest Bayes factor over a set of priors, and the priors that attain them."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from bfcheck.closed_form.numerics import search
from bfcheck.closed_form.numerics.quadrature import log_mix
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.problems.priors.effect import Mixture, Prior
from bfcheck.problems.priors.protocol import GRID, Axis, Box, Experts, Member, PriorSet, scattered_places
from bfcheck.problems.priors.sets import Contaminated
from bfcheck.support.checks import Numbers


class Extremes(NamedTuple):
    """ln BF10 at the minimum (row 0) and maximum (row 1) for each case, and `prior(row, case)`."""

    values: np.ndarray
    prior: Callable[[int, int], Member]


class UnitCube:
    """A box of priors with each axis mapped to [0, 1], such that the Bayes factor has no narrow feature in a spread."""

    def __init__(self, closed_form: ClosedForm, box: Box) -> None:
        self.closed_form, self.box, self.axes = closed_form, box, box.axes
        self.wide = box.wide

    def value(self, axis: Axis, cases: np.ndarray, along: Numbers) -> Numbers:
        """The hyperparameter at a place between 0 and 1."""
        if axis.kind != "spread":
            return axis.at(along)
        low, high, unit = axis.low, axis.high, self.closed_form.standard_error(cases)
        unit = np.minimum(unit, low) if low > 0 else unit
        inside = unit * np.sinh(np.arcsinh(low / unit) * (1 - along) + np.arcsinh(high / unit) * along)
        return np.where(along == 0, low, np.where(along == 1, high, np.clip(inside, low, high)))

    def values(self, cases: np.ndarray, places: Sequence[Numbers]) -> list[Numbers]:
        """The hyperparameters at one place, or one array of them, on each axis."""
        return [self.value(axis, cases, along) for axis, along in zip(self.axes, places)]

    def log_bf10(self, cases: np.ndarray, places: Sequence[Numbers]) -> np.ndarray:
        """ln BF10 at such places."""
        return self.closed_form.log_bf10(self.box.members(*self.values(cases, places)), cases)


#: The extreme values, (2, cases), and their places on each axis, (axes, 2, cases).
type _Found = tuple[np.ndarray, np.ndarray]


def _on_edges(cube: UnitCube, cases: int) -> _Found:
    """Search each edge of the box: one axis runs from 0 to 1, and each other stays at an end."""
    dim = len(cube.axes)
    if not cube.wide:
        return np.broadcast_to(cube.log_bf10(np.arange(cases), [0.0] * dim), (2, cases)), np.zeros((dim, 2, cases))
    edges = [
        (corner, np.eye(dim)[running])
        for running in cube.wide
        for corner in itertools.product(*([0, 1] if at in cube.wide and at != running else [0] for at in range(dim)))
    ]
    corners, directions = np.array(edges, dtype=float).transpose(1, 2, 0)

    def places(edge: np.ndarray, along: np.ndarray) -> list[np.ndarray]:
        return [corner[edge] + direction[edge] * along for corner, direction in zip(corners, directions)]

    along, values = search.extremes(
        lambda problem, x: cube.log_bf10(problem % cases, places(problem // cases, x)), len(edges) * cases
    )
    along, values = along.reshape(2, -1, cases), values.reshape(2, -1, cases)
    edge = _best(values)
    chosen = np.arange(2)[:, None], edge, np.arange(cases)
    return values[chosen], np.array(places(edge, along[chosen]))


def _over_plane(cube: UnitCube, cases: int) -> _Found:
    """Search all of a box with two wide axes: over the second, for the extreme over the first."""

    def places(first: Numbers, second: Numbers) -> list[Numbers]:
        return [dict(zip(cube.wide, (first, second))).get(at, 0 * first) for at in range(len(cube.axes))]

    def over_first(case: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        case, second = (each.ravel() for each in np.broadcast_arrays(case, second))
        return search.extremes(lambda line, x: cube.log_bf10(case[line], places(x, second[line])), len(case))

    def profile(side: int, case: np.ndarray, second: np.ndarray) -> np.ndarray:
        return over_first(case, second)[1][side].reshape(np.broadcast(case, second).shape)

    values, found = [], []
    for side in range(2):
        second = search.extremes(partial(profile, side), cases)[0][side]
        first, heights = over_first(np.arange(cases), second)
        values.append(heights[side])
        found.append(places(first[side], second))
    return np.array(values), np.array(found).swapaxes(0, 1)


def _by_climbing(cube: UnitCube, cases: int) -> _Found:
    """Scan a grid, or over more than two axes scattered places, and climb from the best of them."""
    dim, ticks = len(cube.wide), np.linspace(0, 1, GRID)
    scan = scattered_places(dim, GRID**2) if dim > 2 else np.array([*itertools.product(ticks, repeat=dim)])
    widen = np.eye(len(cube.axes))[:, cube.wide]
    values, places = np.empty((2, cases)), np.empty((len(cube.axes), 2, cases))

    def signed(sign: int, case: int, where: np.ndarray) -> np.ndarray:
        return sign * cube.log_bf10(np.array(case), list(widen @ where.T))

    for case in range(cases):
        scanned = signed(1, case, scan)
        for side, sign in enumerate((-1, 1)):
            place, height = search.climb(partial(signed, sign, case), scan, sign * scanned)
            values[side, case], places[:, side, case] = sign * height, widen @ place
    return values, places


def _best(values: np.ndarray) -> np.ndarray:
    """Which candidate (axis 1) has the lowest minimum, and which the highest maximum."""
    return np.stack([values[0].argmin(axis=0), values[1].argmax(axis=0)])


# The priors at the ends are made on demand, by functions that a pickle can name.
def _box_member(box: Box, values: Sequence[np.ndarray], side: int, case: int) -> Member:
    return box.member(*(each[side, case] for each in values))


def _experts_member(each: Sequence[Extremes], expert: np.ndarray, side: int, case: int) -> Member:
    return each[expert[side, case]].prior(side, case)


def _mixture(base: Extremes, epsilon: float, points: np.ndarray, side: int, case: int) -> Member:
    return Mixture(cast(Prior, base.prior(side, case)), epsilon, float(points[side, case]))


def _over_box(closed_form: ClosedForm, box: Box) -> Extremes:
    cube, cases = UnitCube(closed_form, box), closed_form.cases
    on_edges = not closed_form.method and (len(cube.wide) < 2 or closed_form.single_peaked)
    climbing = len(cube.wide) > 2 or (closed_form.costly and bool(cube.wide) and not on_edges)
    values, places = (_by_climbing if climbing else _on_edges if on_edges or not cube.wide else _over_plane)(
        cube, len(cases)
    )
    return Extremes(values, partial(_box_member, box, cube.values(cases, list(places))))


def _over_experts(closed_form: ClosedForm, experts: Experts) -> Extremes:
    each = [extremes(closed_form, member) for member in experts.members.values()]
    values = np.stack([found.values for found in each], axis=1)
    expert = _best(values)
    return Extremes(values[np.arange(2)[:, None], expert, closed_form.cases], partial(_experts_member, each, expert))


def point_extremes(closed_form: ClosedForm, lower: float, upper: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the effect sizes in [lower, upper] of least and greatest likelihood, and ln BF10 there."""
    cases = closed_form.cases

    def effect(case: np.ndarray, along: Numbers) -> np.ndarray:
        low, high = np.clip(closed_form.plausible_effects(case), lower, upper)
        return low * (1 - along) + high * along

    def log_bf10(case: np.ndarray, delta: Numbers) -> np.ndarray:
        return closed_form.log_bf10(Prior(math.inf, delta, 0.0, -math.inf, math.inf), case)

    along, values = search.extremes(lambda case, x: log_bf10(case, effect(case, x)), len(cases))
    # The likelihood falls away from its peak, to 0 at an infinite effect.
    ends = [log_bf10(cases, end) if math.isfinite(end) else -math.inf for end in (lower, upper)]
    values[0] = np.minimum(ends[0], ends[1])
    return np.stack(np.broadcast_arrays(np.where(ends[0] < ends[1], lower, upper), effect(cases, along[1]))), values


def _over_contamination(closed_form: ClosedForm, priors: Contaminated) -> Extremes:
    """The Bayes factor is linear in the prior, so the free share goes to a single point."""
    points, at_points = point_extremes(closed_form, priors.lower, priors.upper)
    base = extremes(closed_form, priors.base)
    return Extremes(log_mix(base.values, at_points, priors.epsilon), partial(_mixture, base, priors.epsilon, points))


def extremes(closed_form: ClosedForm, priors: PriorSet) -> Extremes:
    """Return the global extremes of ln BF10 over a set of priors, for each case of the data."""
    if isinstance(priors, Experts):
        return _over_experts(closed_form, priors)
    if isinstance(priors, Contaminated):
        return _over_contamination(closed_form, priors)
    return _over_box(closed_form, cast(Box, priors))
