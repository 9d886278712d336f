"""Cross-checks over a set of priors, for any design: a grid, and the ends of the robust interval."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bfcheck.analysis.robust import RobustBayesFactor
from bfcheck.analysis.sequential import PRINTED_STEPS, Sequential
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.designs import design_of
from bfcheck.problems.data.protocol import Data
from bfcheck.problems.priors.effect import Mixture
from bfcheck.problems.priors.null import Null
from bfcheck.problems.priors.protocol import GRID, Box, Member, PriorSet
from bfcheck.support.diagnostics import failures
from bfcheck.support.display import counted
from bfcheck.support.errors import InputError
from bfcheck.support.sameness import same
from bfcheck.validation.claims import Claim, claimed
from bfcheck.validation.crosscheck.challengers import challengers
from bfcheck.validation.crosscheck.result import CrossCheck
from bfcheck.validation.crosscheck.two_routes import Printed, Settings, compare_routes
from bfcheck.validation.verdict import as_printed

# Each imputation, and each step of a sequence, multiplies the number of models.
_COARSE_GRID = 3
_SEQUENTIAL_STEPS = 12
# A prior passes an end if it lies beyond it by more than the search's own precision, relative to ln BF.
_SEARCH_PRECISION = 1e-6


class Interval(NamedTuple):
    """A reported robust interval of one data set. `where` says which, if a result has several."""

    data: Data
    ends: tuple[float, float]
    priors_at_ends: tuple[Member, Member]
    where: str = ""


class _Cases:
    """The pairs of data and prior to sample, and the printed numbers that they must bear out."""

    def __init__(
        self, priors: PriorSet, null: Null | None, claim: Claim | None, sampled: ClosedForm | None = None
    ) -> None:
        """`sampled` gives the values of a design that has no formula."""
        self._priors, self._null, self._claim, self._sampled = priors, null, claim, sampled
        self._errors: list[float] = []
        self.cases: list[tuple[Data, Member]] = []
        self.values: list[float] = []
        self.printed: list[Printed] = []

    def _add(self, data: Data, prior: Member) -> int:
        self.cases.append((data, prior))
        if self._sampled and not self._claim:
            self.values.append(float(self._sampled.log_bf10(prior)))
            mcse, checks = self._sampled.error(prior)
            self._errors.append(math.inf if failures(checks) else float(mcse))
        else:
            self.values.append(claimed(self._claim, data, prior, self._null))
            self._errors.append(0.0)
        return len(self.cases) - 1

    def cover(self, interval: Interval, points: int) -> None:
        """Add a grid, the priors at the interval's ends, and any other prior that seems to pass an end."""
        data, (lower, upper), at_ends, where = interval
        closed_form, first = self._sampled or design_of(data).closed_form(data, self._null), len(self.cases)
        grid = [self._add(data, prior) for prior in self._priors.grid(points, closed_form.likely)]
        # A limit in which the Bayes factor is 0 is not a prior.
        ends = {
            name: (
                end,
                prior,
                grid[0] if len(grid) == 1 and same(prior, self.cases[first][1]) else self._add(data, prior),
            )
            for name, end, prior in zip(("lower", "upper"), (lower, upper), at_ends)
            if not (end == -math.inf and isinstance(prior, Mixture) and prior.epsilon == 1 and math.isinf(prior.point))
        }
        if self._claim is not None:
            return
        for name, (end, prior, place) in ends.items():
            # An end that only a prior outside the set attains is no end of the set's interval.
            self.printed.append(
                Printed(f"the {name} end{where}, {prior}", end if self._priors.holds(prior) else math.nan, place)
            )

        def beyond(value: float) -> bool:
            return not abs(value - np.clip(value, lower, upper)) <= _SEARCH_PRECISION * max(1, abs(value))

        for prior in () if closed_form.costly else challengers(closed_form, self._priors):
            if (value := claimed(None, data, prior, self._null)) > -math.inf and beyond(value):
                self._add(data, prior)
        self.printed += [
            Printed(f"{self.cases[place][1]}, which passes an end{where}", float(np.clip(value, lower, upper)), place)
            for place, value in enumerate(self.values[first:], first)
            if beyond(value)
        ]

    def check(self, settings: Settings, **labels: Sequence[int]) -> CrossCheck:
        """Sample all cases and judge them."""
        members = [prior for _, prior in self.cases]
        columns: dict[str, ArrayLike] = {"label": list(map(repr, members)), **labels}
        if isinstance(self._priors, Box):
            for axis, values in zip(
                self._priors.axes, np.array([self._priors.coordinates(each) for each in members]).T
            ):
                columns[axis.name] = axis.shown(values)
        coords = {"prior": np.arange(len(members))} | {name: ("prior", column) for name, column in columns.items()}
        settings.progress("Building the PyMC models")
        decomposition = design_of(self.cases[0][0]).evidences(self.cases, self._null)
        printed = [each._replace(mcse=self._errors[each.place]) for each in self.printed]
        values = xr.DataArray(self.values, coords, "prior")
        return compare_routes(values, printed, decomposition, settings, own_mcse=self._errors)[0]


def _ends_covered(claim: Claim | None) -> str:
    return "your formula at each prior" if claim else "both ends of the interval, and that no sampled prior passes them"


def check_interval(result: RobustBayesFactor, claim: Claim | None, settings: Settings) -> CrossCheck:
    """Check a robust Bayes factor, or a claimed formula over its set."""
    if result.data.shape:
        raise InputError("A cross-check takes one data set, but the data are an array. Check one case at a time.")
    sampled: Any = result._closed_form if design_of(result.data).sampled else None
    cases, imputed = _Cases(result.priors, result.null, claim, sampled), hasattr(result.data, "samples")
    ends = [as_printed(result.log_lower, result.lower), as_printed(result.log_upper, result.upper)]
    cases.cover(
        Interval(result.data, (ends[0], ends[1]), (result.prior_at_lower, result.prior_at_upper)),
        _COARSE_GRID if imputed else GRID,
    )
    covered = (_ends_covered(claim),) if len(cases.cases) > 1 or claim else ()
    if sampled and not claim:
        check = cases.check(settings.against(sampled.estimator))
        return check.of_sample(sampled.estimator, result.diagnostics, covered)
    return replace(cases.check(settings), covered=covered, not_covered=("the imputations themselves",) * imputed)


def check_sequence(result: Sequential, claim: Claim | None, settings: Settings) -> CrossCheck:
    """Check the interval at the printed steps and some between, from the raw values seen by then."""
    cases, path, seen = _Cases(result.path.priors, result.path.null, claim), result.path, list[int]()
    steps = np.union1d(result.landmarks(PRINTED_STEPS), result.landmarks(_SEQUENTIAL_STEPS))
    for step in steps:
        count, ends = int(result.observations[step]), (result.log_lower[step], result.log_upper[step])
        at_ends = path.prior_at_lower[step], path.prior_at_upper[step]
        cases.cover(Interval(result.data.head(count), ends, at_ends, f" after {count} observations"), _COARSE_GRID)
        seen += [count] * (len(cases.cases) - len(seen))
    skipped = len(result.observations) - len(steps)
    return replace(
        cases.check(settings, observations=seen),
        covered=(f"at {counted(len(steps), 'step')}, {_ends_covered(claim)}",),
        not_covered=(f"the {counted(skipped, 'step')} between those",) * (skipped > 0),
    )
