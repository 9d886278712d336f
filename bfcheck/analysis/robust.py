"""The robust Bayes factor: the interval of Bayes factors over a set of priors."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bfcheck.analysis.bayes_factor import as_variables, imputation_lines, is_regression, setting
from bfcheck.closed_form.bounds.exceedance import Exceedance, exceedance
from bfcheck.closed_form.bounds.extremes import Extremes, extremes
from bfcheck.closed_form.bounds.surface import surface
from bfcheck.closed_form.regression import RegressionTest
from bfcheck.closed_form.t_test.bayes_factor import TTest
from bfcheck.problems.data.t_test import require_testable
from bfcheck.problems.priors.effect import Null
from bfcheck.problems.priors.sets import Range, as_set
from bfcheck.support.diagnostics import Diagnostic, failures
from bfcheck.support.display import Printable, exp, from_log, plain, span
from bfcheck.support.errors import InputError, Numbers, interval, number

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False)
class RobustBayesFactor(Printable):
    """The smallest and largest BF10 over a set of priors. `mcse` is 0 except for imputed data."""

    log_lower: Numbers
    log_upper: Numbers
    data: Any
    priors: Any
    null: Null | None
    mcse: float
    diagnostics: tuple[Diagnostic, ...]
    _test: TTest | RegressionTest = field(compare=False)
    _extremes: Extremes = field(compare=False)

    @property
    def lower(self) -> Numbers:
        """The smallest BF10."""
        return exp(self.log_lower)

    @property
    def upper(self) -> Numbers:
        """The largest BF10."""
        return exp(self.log_upper)

    def _priors_at(self, side: int) -> Any:
        priors = np.empty(math.prod(self.data.shape), dtype=object)
        priors[:] = [self._extremes.prior(side, case) for case in range(len(priors))]
        return priors.reshape(self.data.shape)[()]

    @cached_property
    def prior_at_lower(self) -> Any:
        """The prior that gives the smallest BF10; an array of them for array data."""
        return self._priors_at(0)

    @cached_property
    def prior_at_upper(self) -> Any:
        """The prior that gives the largest BF10; an array of them for array data."""
        return self._priors_at(1)

    @cached_property
    def surface(self) -> "xr.DataArray":
        """ln BF10 on a grid over the set."""
        return surface(self._test, self.priors)

    @property
    def reliable(self) -> bool:
        """False if too few imputations carry the result."""
        return not failures(self.diagnostics)

    @property
    def reading(self) -> Any:
        """Either "favours H1" or "favours H0" if every prior in the set does, and otherwise "ambiguous"."""
        noise = 3 * self.mcse if self.reliable else math.inf
        words = np.select([self.log_lower > noise, self.log_upper < -noise], ["favours H1", "favours H0"], "ambiguous")
        return words if words.ndim else str(words)

    def posterior_odds(self, prior_odds: Range = 1.0) -> tuple[Numbers, Numbers]:
        """Return the interval of P(H1 | data) / P(H0 | data), for prior odds or an interval of them."""
        low, high = interval(prior_odds, "the prior odds", minimum=0, strict=True)
        return exp(self.log_lower + math.log(low)), exp(self.log_upper + math.log(high))

    def exceeds(self, k: float) -> Exceedance:
        """Answer "for which priors does BF10 exceed k?"."""
        if self.data.shape:
            raise InputError("exceeds() describes one data set, but the data are an array. Pick one case.")
        return exceedance(self._test, self.priors, number(k, "k", minimum=0, strict=True))

    def to_dataset(self) -> "xr.Dataset":
        """Return the interval, the priors at its ends and the surface as a dataset."""
        import xarray as xr

        ends = {"prior_at_lower": self.prior_at_lower, "prior_at_upper": self.prior_at_upper}
        texts = {name: np.vectorize(repr)(prior) for name, prior in ends.items()}
        variables = as_variables(log_lower=self.log_lower, log_upper=self.log_upper, **texts)
        return xr.Dataset({**variables, "surface": self.surface, "imputation_mcse": self.mcse})

    def _in_words(self) -> str:
        if self.reading == "favours H1":
            return f"The data favour H1 by at least {from_log(self.log_lower, 3)} to 1."
        if self.reading == "favours H0":
            return f"The data favour H0 by at least {from_log(-self.log_upper, 3)} to 1."
        return "The data do not favour the same hypothesis under every prior in the set."

    def summary(self) -> str:
        lines = ["Robust Bayes factor", *setting(self.data, self.priors, self.null)]
        if self.data.shape:
            ends = [np.array2string(end, precision=4, threshold=12) for end in (self.log_lower, self.log_upper)]
            return "\n".join([*lines, f"ln BF10 from {ends[0]}", f"          to {ends[1]}"])
        low, high = self.log_lower, self.log_upper
        lines.append(f"BF10 = {span(low, high)}   BF01 = {span(-high, -low)}")
        if low < high:
            lines += [f"  lowest at  {self.prior_at_lower}", f"  highest at {self.prior_at_upper}"]
        lines.append(f"Reading: {self.reading}. {self._in_words()}")
        return "\n".join(lines + imputation_lines(self.mcse, self.diagnostics))


def robust_bayes_factor(data: Any, priors: Any, *, null: Any = None) -> RobustBayesFactor:
    """Return the global extremes of BF10 over a set of priors (Ebner et al., 2019, equations 18 to 20).

    Parameters
    ----------
    data : TwoSample, OneSample, Imputed or ModelComparison
    priors : NormalSet, StudentTSet, CauchySet, Contaminated, or a list or dictionary of priors and sets
        For a model comparison, a regression prior with an interval of scales.
    null : (lower, upper), optional
        An interval null, as in `bayes_factor`.

    Examples
    --------
    >>> import bfcheck as bf
    >>> data = bf.TwoSample.from_t(t=0.65, n=30, m=30)
    >>> result = bf.robust_bayes_factor(data, bf.NormalSet(mean=(0, 0.5), var=(0.5, 3)))
    >>> round(result.lower, 4), round(result.upper, 4), result.reading
    (0.1794, 0.4248, 'favours H0')
    """
    test: TTest | RegressionTest
    errors: list[tuple[Any, tuple[Diagnostic, ...]]] = [(0.0, ())]
    if is_regression(data, priors, null):
        test = RegressionTest(data, priors)
        found = test.extremes()
    else:
        priors = as_set(priors)
        require_testable(data, priors, null := Null.parse(null))
        test = TTest(data, null)
        found = extremes(test, priors)
        errors = [test.imputation_error(found.prior(side, 0)) for side in range(2)]
    lower, upper = (plain(values.reshape(data.shape)) for values in found.values)
    mcse = float(max(error for error, _ in errors))
    diagnostics = min((checks for _, checks in errors), key=lambda checks: [each.value for each in checks])
    return RobustBayesFactor(lower, upper, data, priors, null, mcse, diagnostics, test, found)
