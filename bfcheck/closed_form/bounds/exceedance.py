"""For which priors in a set does the Bayes factor exceed a threshold?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bfcheck.closed_form.bounds.extremes import Chart, extremes, point_extremes
from bfcheck.closed_form.numerics import search
from bfcheck.closed_form.regression import RegressionTest
from bfcheck.closed_form.t_test.bayes_factor import TTest, log_mix
from bfcheck.problems.priors.sets import Contaminated, PriorBox
from bfcheck.support.display import Printable

type Region = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Exceedance(Printable):
    """The priors under which BF10 exceeds `k`.

    `answer` is "all", "none" or "some". For "some", each of `regions` maps hyperparameters to a value or
    an interval. A box is described at evenly spaced spreads, and at the spread of its largest BF10.
    """

    k: float
    answer: str
    regions: tuple[Region, ...] = ()

    def summary(self) -> str:
        if self.answer != "some":
            return f"BF10 exceeds {self.k:g} for {'every' if self.answer == 'all' else 'no'} prior in the set."
        lines = [", ".join(_condition(*entry) for entry in region.items()) for region in self.regions]
        return "\n  ".join([f"BF10 exceeds {self.k:g} for some priors in the set:", *lines])


def _condition(name: str, value: Any) -> str:
    if isinstance(value, tuple):
        return f"{name} from {value[0]:.4g} to {value[1]:.4g}"
    return f"{name} {value}" if isinstance(value, str) else f"{name} = {value:.4g}"


def _in_box(test: TTest, box: PriorBox, level: float, best_scale: float) -> list[Region]:
    chart, case = Chart(test, box), np.array(0)
    location, spread = box.axes
    if box.loc[0] == box.loc[1]:
        (pieces,) = search.above(lambda line, up: chart.log_bf10(line * 0, 0.0, up), 1, level)
        return [{spread: tuple(box.spread(chart.scale(case, np.array(ends))).tolist())} for ends in pieces]
    scales = np.unique([*box.grid(6)[1], best_scale])
    lines = search.above(
        lambda line, across: test.log_bf10(box.member(chart.loc(across), scales[line])), len(scales), level
    )
    return [
        {spread: float(box.spread(scale)), location: (chart.loc(start), chart.loc(end))}
        for scale, pieces in zip(scales, lines)
        for start, end in pieces
    ]


def _in_contamination(test: TTest, priors: Contaminated, level: float) -> list[Region]:
    """The shares of contamination for which every prior, or at least one, stays above the level."""
    base = extremes(test, priors.base).values[:, 0]
    moved = point_extremes(test, priors.lower, priors.upper)[1][:, 0]
    sides = search.above(lambda side, x: log_mix(base[side], moved[side], x * priors.epsilon), 2, level)
    return [
        {"epsilon": (start * priors.epsilon, end * priors.epsilon), "under": shapes}
        for pieces, shapes in zip(sides, ("every prior of the class", "its most favourable prior"))
        for start, end in pieces
    ]


def exceedance(test: TTest | RegressionTest, priors: Any, k: float) -> Exceedance:
    """Describe the part of a set in which BF10 > k."""
    level = math.log(k)
    found = test.extremes() if isinstance(test, RegressionTest) else extremes(test, priors)
    lowest, highest = found.values[:, 0]
    if lowest > level or highest <= level:
        return Exceedance(k, "all" if lowest > level else "none")
    regions: list[Region]
    if isinstance(test, RegressionTest):
        (pieces,) = search.above(lambda _, x: test.log_bf10(test.scale(x)), 1, level)
        regions = [{priors.axis: (test.scale(start), test.scale(end))} for start, end in pieces]
    elif isinstance(priors, PriorBox):
        regions = _in_box(test, priors, level, found.prior(1, 0).scale)
    elif isinstance(priors, Contaminated):
        regions = _in_contamination(test, priors, level)
    else:
        parts = {name: exceedance(test, member, k) for name, member in priors.members.items()}
        regions = [
            {"expert": name, **region}
            for name, part in parts.items()
            for region in ([{}] if part.answer == "all" else part.regions)
        ]
    return Exceedance(k, "some", tuple(regions))
