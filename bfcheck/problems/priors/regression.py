"""Conjugate priors on a linear model's coefficients. Each has a scale, which may be an interval."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from bfcheck.problems.data.estimates import covariance
from bfcheck.problems.priors.effect import call_text, spread_keyword
from bfcheck.problems.priors.sets import Range
from bfcheck.support.errors import InputError, interval, listing, number, numbers


class RegressionPrior:
    """A prior on coefficients, or the set of them over an interval of scales."""

    #: What the user calls the scale.
    axis = "scale"
    scale: tuple[float, float]

    def __init__(self, scale: Range) -> None:
        self.scale = interval(scale, self.axis, minimum=1e-12, limit=1e12)

    def at(self, scale: float) -> Self:
        """Return the member with this scale."""
        member = copy.copy(self)
        member.scale = (float(scale), float(scale))
        return member

    def grid(self, points: int) -> np.ndarray:
        """Return scales that are evenly spaced on the log scale; one if the interval has no width."""
        return np.array(self.scale[:1]) if self.precise else np.geomspace(*self.scale, points)

    @property
    def precise(self) -> bool:
        """Whether this is a single prior."""
        return self.scale[0] == self.scale[1]

    def __repr__(self) -> str:
        return call_text(type(self).__name__, -math.inf, math.inf, **{self.axis: self.scale})


class GPrior(RegressionPrior):
    """Zellner's g prior: slopes ~ N(0, g sigma^2 (X'X)^-1) for centred X, with p(intercept, sigma) ∝ 1/sigma.

    g equal to the number of rows is the unit-information prior.
    """

    axis = "g"

    def __init__(self, *, g: Range) -> None:
        super().__init__(g)


class JZS(RegressionPrior):
    """The Zellner-Siow prior: the g prior with g ~ InverseGamma(1/2, n scale^2 / 2).

    The default scale is that of BayesFactor's ``regressionBF``.
    """

    def __init__(self, *, scale: Range = 2**0.5 / 4) -> None:
        super().__init__(scale)


class NormalInverseGamma(RegressionPrior):
    """Coefficients ~ N(mean, scale^2 sigma^2 var) and sigma^2 ~ InverseGamma(shape, rate).

    Parameters
    ----------
    mean : float, sequence or dict
        One value for all coefficients, one for each in the model's order, or one for each by name.
    sd, var : float, sequence or dict
        The spread in units of sigma; give exactly one. `var` may also be a matrix.
    shape, rate : float
        Of the gamma prior on the precision, 1/sigma^2.
    scale : float or (low, high)
        Multiplies the coefficients' standard deviations.
    """

    def __init__(
        self, *, mean: Any = 0.0, sd: Any = None, var: Any = None, shape: float, rate: float, scale: Range = 1.0
    ) -> None:
        super().__init__(scale)
        self._mean, (self._spread_name, self._spread) = mean, spread_keyword(sd, var)
        self.shape = number(shape, "shape", minimum=0, strict=True)
        self.rate = number(rate, "rate", minimum=0, strict=True)

    def moments(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean vector and the matrix `var` for a model with these coefficients."""
        mean = _for_each(self._mean, names, "mean")
        if self._spread_name == "var" and np.ndim(self._spread) == 2:
            return mean, covariance(self._spread, len(names), "The prior's var")
        spread = numbers(_for_each(self._spread, names, self._spread_name), self._spread_name, minimum=0, strict=True)
        return mean, np.diag(spread ** (2 if self._spread_name == "sd" else 1))

    def __repr__(self) -> str:
        given = f"mean={self._mean}, {self._spread_name}={self._spread}, shape={self.shape:g}, rate={self.rate:g}"
        return super().__repr__().replace("(", f"({given}, ", 1)


def _for_each(given: Any, names: Sequence[str], what: str) -> np.ndarray:
    if isinstance(given, Mapping):
        if absent := [name for name in names if name not in given]:
            raise InputError(f"The prior's {what} has no entry for {listing(absent)}. Give one for each name.")
        given = [given[name] for name in names]
    values = numbers(given, f"The prior's {what}")
    if np.shape(values) not in ((), (1,), (len(names),)):
        raise InputError(
            f"The prior's {what} has {np.size(values)} values for the coefficients {listing(names)}. "
            "Give one value, or a dictionary by name."
        )
    return np.broadcast_to(values, len(names))


def require_comparable(data: Any, prior: Any, null: Any = None) -> None:
    """Refuse a model comparison that the prior does not define."""
    from bfcheck.problems.data.regression import ModelComparison

    if not isinstance(data, ModelComparison) or not isinstance(prior, RegressionPrior):
        raise InputError("A ModelComparison goes with a GPrior, JZS or NormalInverseGamma prior, and only it does.")
    if null is not None:
        raise InputError("A model comparison has its baseline as the null. Leave out null=.")
    if not isinstance(prior, NormalInverseGamma) and not (data.model.has_intercept and data.baseline.has_intercept):
        raise InputError(f"{prior} needs an intercept in both models. Remove the '- 1' from the formula.")
