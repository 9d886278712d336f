"""The Bayes factor under one prior."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bfcheck.closed_form.regression import RegressionTest
from bfcheck.closed_form.t_test.bayes_factor import TTest
from bfcheck.problems.data.t_test import Imputed, Sample, require_testable
from bfcheck.problems.priors.effect import Mixture, Null, Prior, hypotheses_text
from bfcheck.problems.priors.regression import RegressionPrior, require_comparable
from bfcheck.support.diagnostics import Diagnostic, failures
from bfcheck.support.display import Printable, exp, from_log, plain
from bfcheck.support.errors import InputError, Numbers, numbers

if TYPE_CHECKING:
    import xarray as xr


def is_regression(data: Any, prior: Any, null: Any = None) -> bool:
    """Whether this is a comparison of linear models rather than a t-test. A mix of the two is refused."""
    if isinstance(prior, RegressionPrior) or hasattr(data, "baseline"):
        require_comparable(data, prior, null)
        return True
    return False


def setting(data: Any, prior: Any, null: Null | None) -> list[str]:
    """The lines of a report that say what was compared."""
    if isinstance(data, Sample | Imputed):
        return [f"Data: {data}", f"Effect: {data.effect}", hypotheses_text(null), f"Prior: {prior}"]
    return [str(data), f"Prior: {prior}"]


def imputation_lines(mcse: float, diagnostics: tuple[Diagnostic, ...]) -> list[str]:
    """The lines of a report on the noise of imputation, if there is any."""
    if not diagnostics:
        return []
    failed = [f"UNRELIABLE: {each}" for each in failures(diagnostics)]
    return failed or [f"Imputation adds a standard error of {mcse:.2g} to ln BF10."]


def as_variables(**values: Numbers) -> dict[str, Any]:
    """Give numbers and arrays of one shape the dimensions of a dataset."""
    return {name: ([f"case_{axis}" for axis in range(np.ndim(value))], value) for name, value in values.items()}


@dataclass(frozen=True, repr=False)
class BayesFactor(Printable):
    """The evidence for H1 against H0. `mcse` is 0 except for imputed data."""

    log_bf10: Numbers
    data: Any
    prior: Any
    null: Null | None = None
    mcse: Numbers = 0.0
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def bf10(self) -> Numbers:
        """How many times better H1 predicts the data than H0."""
        return exp(self.log_bf10)

    @property
    def bf01(self) -> Numbers:
        """How many times better H0 predicts the data than H1."""
        return exp(-self.log_bf10)

    @property
    def reliable(self) -> bool:
        """False if too few imputations carry the result."""
        return not failures(self.diagnostics)

    def posterior_odds(self, prior_odds: Numbers = 1.0) -> Numbers:
        """Return P(H1 | data) / P(H0 | data) for the prior odds P(H1) / P(H0)."""
        return exp(self.log_bf10 + np.log(numbers(prior_odds, "The prior odds", minimum=0, strict=True)))

    def to_dataset(self) -> "xr.Dataset":
        """Return the numbers as a dataset."""
        import xarray as xr

        return xr.Dataset(as_variables(log_bf10=self.log_bf10, imputation_mcse=self.mcse))

    def summary(self) -> str:
        lines = ["Bayes factor", *setting(self.data, self.prior, self.null)]
        if np.ndim(self.log_bf10):
            return "\n".join([*lines, f"ln BF10 = {np.array2string(self.log_bf10, precision=4, threshold=12)}"])
        value = self.log_bf10
        lines.append(f"BF10 = {from_log(value)}   BF01 = {from_log(-value)}   ln BF10 = {value:.4f}")
        return "\n".join(lines + imputation_lines(self.mcse, self.diagnostics))


def bayes_factor(data: Any, prior: Any, *, null: Any = None) -> BayesFactor:
    """Return the Bayes factor of H1 against H0 under one prior, by closed form or quadrature.

    Parameters
    ----------
    data : TwoSample, OneSample, Imputed or ModelComparison
    prior : Normal, StudentT or Cauchy; for a model comparison GPrior, JZS or NormalInverseGamma
        Arrays in the data and the prior broadcast.
    null : (lower, upper), optional
        Test the prior inside this interval (H0) against the prior outside it (H1), in place of delta = 0.

    Examples
    --------
    A normal prior gives Gönen's Bayes factor (Ebner et al., 2019, equation 11).

    >>> import bfcheck as bf
    >>> round(bf.bayes_factor(bf.TwoSample.from_t(t=1.46, n=10, m=10), bf.Normal(mean=0.5, var=0.5)).bf10, 4)
    1.5071
    """
    if is_regression(data, prior, null):
        if not prior.precise:
            raise InputError(f"{prior} is a set of priors. Use robust_bayes_factor.")
        return BayesFactor(float(RegressionTest(data, prior).log_bf10(prior.scale[0])), data, prior)
    if not isinstance(prior, Prior | Mixture):
        raise InputError(f"Expected one prior such as Normal, but got {prior!r}. For sets use robust_bayes_factor.")
    require_testable(data, prior, null := Null.parse(null))
    test = TTest(data, null)
    mcse, diagnostics = test.imputation_error(prior)
    return BayesFactor(plain(test.log_bf10(prior)), data, prior, test.null, plain(mcse), diagnostics)
