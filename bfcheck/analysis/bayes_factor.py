"""The Bayes factor under one prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bfcheck.designs import design_of
from bfcheck.problems.data.protocol import Data
from bfcheck.problems.priors.null import Null
from bfcheck.problems.priors.protocol import Box, Member
from bfcheck.support.checks import Numbers, numbers
from bfcheck.support.diagnostics import Diagnostic, failures
from bfcheck.support.display import Printable, both_ways, exp, plain
from bfcheck.support.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def imputation_lines(mcse: float, diagnostics: tuple[Diagnostic, ...]) -> list[str]:
    """The lines of a report on the noise of imputation, if there is any."""
    if not diagnostics:
        return []
    failed = [f"UNRELIABLE: {each}" for each in failures(diagnostics)]
    return failed or [f"Imputation adds a standard error of {mcse:.2g} to ln BF10."]


def as_variables(**values: Numbers) -> dict[str, tuple[list[str], Numbers]]:
    """Give numbers and arrays of one shape the dimensions of a dataset."""
    return {name: ([f"case_{axis}" for axis in range(np.ndim(value))], value) for name, value in values.items()}


@dataclass(frozen=True, repr=False)
class BayesFactor(Printable):
    """The evidence for H1 against H0 under one prior, as `bayes_factor` returns it.

    Attributes
    ----------
    log_bf10, bf10, bf01 : float or array
    mcse : float or array
        The Monte Carlo standard error of `log_bf10`; 0 for a formula.
    reliable : bool
        False if one of the `diagnostics` failed.
    """

    log_bf10: Numbers
    data: Data
    prior: Member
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

    @property
    def subject(self) -> dict[str, object]:
        """What was analysed, which a cross-check must share."""
        return {"data": self.data, "priors": self.prior.span(), "null": self.null}

    def to_dataset(self) -> "xr.Dataset":
        """Return the numbers as a dataset."""
        import xarray as xr

        return xr.Dataset(as_variables(log_bf10=self.log_bf10, imputation_mcse=self.mcse))

    def summary(self) -> str:
        lines = ["Bayes factor", *self.data.setting(self.null), f"Prior: {self.prior}"]
        if np.ndim(self.log_bf10):
            return "\n".join([*lines, f"ln BF10 = {np.array2string(self.log_bf10, precision=4, threshold=12)}"])
        value = self.log_bf10
        lines.append(f"{both_ways(value, value)}   ln BF10 = {value:.4f}")
        return "\n".join(lines + imputation_lines(self.mcse, self.diagnostics))


def bayes_factor(data: Data, prior: Member, *, null: Sequence[float] | None = None) -> BayesFactor:
    """Return the Bayes factor of H1 against H0 under one prior, by closed form or quadrature.

    Parameters
    ----------
    data : TwoSample, OneSample, Imputed or ModelComparison
    prior : Normal, StudentT or Cauchy; for a model comparison GPrior, JZS or NormalInverseGamma
        Arrays in the data and the prior broadcast.
    null : (lower, upper), optional
        Test the prior inside this interval (H0) against the prior outside it (H1), in place of delta = 0.

    Returns
    -------
    BayesFactor
        `log_bf10` is the natural log, and positive where the data favour H1.

    References
    ----------
    A normal prior gives the Bayes factor of Gönen, Johnson, Lu and Westfall (2005): equation 11 of Ebner, Schwaferts
    and Augustin (2019).

    Examples
    --------
    >>> import bfcheck as bf
    >>> round(bf.bayes_factor(bf.TwoSample.from_t(t=1.46, n=10, m=10), bf.Normal(mean=0.5, var=0.5)).bf10, 4)
    1.5071
    """
    design, interval = design_of(data), Null.parse(null)
    if not hasattr(prior, "span") or (isinstance(prior, Box) and not prior.precise):
        raise InputError(f"Expected one prior such as Normal, but got {prior!r}. For sets use robust_bayes_factor.")
    data.require_testable(prior.span(), interval)
    closed_form = design.closed_form(data, interval)
    mcse, diagnostics = closed_form.error(prior)
    return BayesFactor(plain(closed_form.log_bf10(prior)), data, prior, interval, plain(mcse), diagnostics)
