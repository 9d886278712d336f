"""The smallest and largest Bayes factor of a t-test over a set of priors, and the priors that attain them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bfcheck.closed_form.numerics import search
from bfcheck.closed_form.t_test.bayes_factor import TTest, log_mix
from bfcheck.closed_form.t_test.gonen import likelihood_peak
from bfcheck.problems.data.t_test import Imputed
from bfcheck.problems.priors.effect import Mixture, Prior
from bfcheck.problems.priors.sets import Contaminated, Experts, PriorBox, PriorSet
from bfcheck.support.errors import InputError, Numbers


class Extremes(NamedTuple):
    """ln BF10 at the minimum (row 0) and maximum (row 1) for each case, and `prior(row, case)`."""

    values: np.ndarray
    prior: Callable[[int, int], Any]


class Chart:
    """A box of priors as a unit square.

    The scale runs evenly in asinh(scale / standard error), in which the Bayes factor has no narrow feature.
    """

    def __init__(self, test: TTest, box: PriorBox) -> None:
        self.test, self.box = test, box

    def loc(self, across: Numbers) -> Numbers:
        """The location at a place between 0 and 1."""
        return self.box.loc[0] * (1 - across) + self.box.loc[1] * across

    def scale(self, cases: np.ndarray, up: Numbers) -> Numbers:
        """The scale at a place between 0 and 1."""
        low, high = self.box.scale
        unit = self.test.at(cases).n_eff ** -0.5
        if low > 0:
            unit = np.minimum(unit, low)
        inside = unit * np.sinh(np.arcsinh(low / unit) * (1 - up) + np.arcsinh(high / unit) * up)
        return np.where(up == 0, low, np.where(up == 1, high, np.clip(inside, low, high)))

    def log_bf10(self, cases: np.ndarray, across: Numbers, up: Numbers) -> np.ndarray:
        """ln BF10 at places in the square."""
        box = self.box
        return self.test.log_bf10(Prior(box.df, self.loc(across), self.scale(cases, up), box.lower, box.upper), cases)


def _on_edges(chart: Chart, cases: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Search the box's edges, where the extremes lie whenever the likelihood has one peak (docs/methods.md)."""
    wide, tall = (int(low < high) for low, high in (chart.box.loc, chart.box.scale))
    # Each edge is a corner and a direction.
    edges = [(0, up, 1, 0) for up in range(1 + tall) if wide] + [(at, 0, 0, 1) for at in range(1 + wide) if tall]
    if not edges:
        value = np.broadcast_to(chart.log_bf10(np.arange(cases), 0.0, 0.0), (2, cases))
        return value, np.zeros((2, cases)), np.zeros((2, cases))
    corners = np.array(edges, dtype=float).T

    def place(edge: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return corners[0, edge] + corners[2, edge] * along, corners[1, edge] + corners[3, edge] * along

    along, values = search.extremes(
        lambda problem, x: chart.log_bf10(problem % cases, *place(problem // cases, x)), len(edges) * cases
    )
    along, values = along.reshape(2, -1, cases), values.reshape(2, -1, cases)
    edge = _best(values)
    chosen = np.arange(2)[:, None], edge, np.arange(cases)
    return values[chosen], *place(edge, along[chosen])


def _everywhere(chart: Chart, cases: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Search the whole box: over scales, of the extreme over locations."""

    def over_locations(case: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        case, up = (each.ravel() for each in np.broadcast_arrays(case, up))
        return search.extremes(lambda line, x: chart.log_bf10(case[line], x, up[line]), len(case))

    found = []
    for side in range(2):

        def profile(case: np.ndarray, up: np.ndarray, side: int = side) -> np.ndarray:
            return over_locations(case, up)[1][side].reshape(np.broadcast(case, up).shape)

        up = search.extremes(profile, cases)[0][side]
        across, values = over_locations(np.arange(cases), up)
        found.append((values[side], across[side], up))
    values, across, up = np.array(found).swapaxes(0, 1)
    return values, across, up


def _best(values: np.ndarray) -> np.ndarray:
    """Which candidate (axis 1) has the lowest minimum, and which the highest maximum."""
    return np.stack([values[0].argmin(axis=0), values[1].argmax(axis=0)])


def _over_box(test: TTest, box: PriorBox, cases: int) -> Extremes:
    chart = Chart(test, box)
    has_interior = box.loc[0] < box.loc[1] and box.scale[0] < box.scale[1]
    one_peak = test.null is None and not isinstance(test.data, Imputed)
    values, across, up = (_everywhere if has_interior and not one_peak else _on_edges)(chart, cases)
    loc, scale = chart.loc(across), chart.scale(np.arange(cases), up)
    return Extremes(values, lambda side, case: box.member(loc[side, case], scale[side, case]))


def _over_experts(test: TTest, experts: Experts, cases: int) -> Extremes:
    each = [extremes(test, member) for member in experts.members.values()]
    values = np.stack([found.values for found in each], axis=1)
    expert = _best(values)
    return Extremes(
        values[np.arange(2)[:, None], expert, np.arange(cases)],
        lambda side, case: each[expert[side, case]].prior(side, case),
    )


def plausible_effects(test: TTest, cases: np.ndarray) -> tuple[Numbers, Numbers]:
    """An interval of effect sizes that holds the likelihood's peak."""
    t, df, n_eff = test.at(cases)
    peak, width = (each / np.sqrt(n_eff) for each in likelihood_peak(t, df))
    low, high = peak - 3 * width, peak + 3 * width
    return (low.min(), high.max()) if isinstance(test.data, Imputed) else (low, high)


def point_extremes(test: TTest, lower: float, upper: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the effect sizes in [lower, upper] of least and greatest likelihood, and ln BF10 there."""
    cases = np.arange(math.prod(test.data.shape))

    def effect(case: np.ndarray, along: Numbers) -> np.ndarray:
        low, high = np.clip(plausible_effects(test, case), lower, upper)
        return low * (1 - along) + high * along

    def log_bf10(case: np.ndarray, delta: Numbers) -> np.ndarray:
        return test.log_bf10(Prior(math.inf, delta, 0.0, -math.inf, math.inf), case)

    along, values = search.extremes(lambda case, x: log_bf10(case, effect(case, x)), len(cases))
    # The likelihood falls away from its peak, to 0 at an infinite effect.
    ends = [log_bf10(cases, end) if math.isfinite(end) else -math.inf for end in (lower, upper)]
    values[0] = np.minimum(ends[0], ends[1])
    return np.stack(np.broadcast_arrays(np.where(ends[0] < ends[1], lower, upper), effect(cases, along[1]))), values


def _over_contamination(test: TTest, priors: Contaminated) -> Extremes:
    """The Bayes factor is linear in the prior, so the free share goes to a single point."""
    if test.null is not None or (isinstance(test.data, Imputed) and test.data.model == "alternative"):
        raise InputError("A contamination class needs the point null, and imputations that do not use the prior.")
    base = extremes(test, priors.base)
    points, at_points = point_extremes(test, priors.lower, priors.upper)
    values = log_mix(base.values, at_points, priors.epsilon)
    return Extremes(
        values, lambda side, case: Mixture(base.prior(side, case), priors.epsilon, float(points[side, case]))
    )


def extremes(test: TTest, priors: PriorSet) -> Extremes:
    """Return the global extremes of ln BF10 over a set of priors, for each case of the data."""
    cases = math.prod(test.data.shape)
    if isinstance(priors, PriorBox):
        return _over_box(test, priors, cases)
    if isinstance(priors, Experts):
        return _over_experts(test, priors, cases)
    return _over_contamination(test, priors)
