"""Single priors on the standardised effect size, delta."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bfcheck.support.errors import InputError, Numbers, number, numbers

#: No location or scale of an effect size may be larger.
MAX_EFFECT = 1e12


def bounds(lower: Any, upper: Any, what: str = "truncation interval") -> tuple[float, float]:
    """Return a non-empty interval whose open ends, given as None, become infinite."""
    low = -math.inf if lower is None or lower == -math.inf else number(lower, "lower", limit=MAX_EFFECT)
    high = math.inf if upper is None or upper == math.inf else number(upper, "upper", limit=MAX_EFFECT)
    if low >= high:
        raise InputError(f"The {what} is empty: lower ({low:g}) must be below upper ({high:g}).")
    return low, high


def spread_keyword(sd: Any, var: Any) -> tuple[str, Any]:
    """Return the name and value of the one spread that was given."""
    if (sd is None) == (var is None):
        raise InputError("Give the prior's spread as exactly one of sd and var.")
    return ("sd", sd) if var is None else ("var", var)


def call_text(name: str, lower: float, upper: float, **arguments: Any) -> str:
    """Write a prior or a set as the call that makes it."""

    def text(value: Any) -> str:
        if isinstance(value, tuple):
            return text(value[0]) if value[0] == value[1] else f"({value[0]:.4g}, {value[1]:.4g})"
        return f"{value:.4g}" if np.ndim(value) == 0 else np.array2string(value, precision=4, threshold=6)

    arguments |= {key: end for key, end in (("lower", lower), ("upper", upper)) if math.isfinite(end)}
    return f"{name}({', '.join(f'{key}={text(value)}' for key, value in arguments.items())})"


@dataclass(frozen=True, repr=False)
class Prior:
    """A location-scale prior cut to [lower, upper]. The normal is the one with infinite `df`."""

    df: float
    loc: Numbers
    scale: Numbers
    lower: float
    upper: float

    @property
    def symmetric(self) -> bool:
        """Whether positive and negative effects are equally plausible, so that direction cannot matter."""
        return not np.any(self.loc) and self.lower == -self.upper


class Normal(Prior):
    """A normal prior on delta. A spread of 0 puts all mass on `mean`.

    Parameters
    ----------
    mean : float or array
    sd, var : float or array
        The spread; give exactly one.
    lower, upper : float, optional
        Cut the prior to this interval and renormalise it. ``lower=0`` makes a one-sided test.

    Examples
    --------
    >>> Normal(mean=0.5, var=0.09)
    Normal(mean=0.5, sd=0.3)
    """

    def __init__(
        self,
        *,
        mean: Numbers = 0.0,
        sd: Numbers = None,
        var: Numbers = None,
        lower: float | None = None,
        upper: float | None = None,
    ) -> None:
        name, spread = spread_keyword(sd, var)
        if name == "sd":
            scale = numbers(spread, "sd", minimum=0, limit=MAX_EFFECT)
        else:
            scale = numbers(spread, "The variance (var)", minimum=0, limit=MAX_EFFECT**2) ** 0.5
        super().__init__(math.inf, numbers(mean, "mean", limit=MAX_EFFECT), scale, *bounds(lower, upper))
        if (lower, upper) != (None, None) and np.any(
            (scale == 0) & ((self.loc < self.lower) | (self.loc > self.upper))
        ):
            raise InputError(f"{self} has no mass: its one point is outside the truncation interval.")

    @property
    def mean(self) -> Numbers:
        """The mean before any truncation."""
        return self.loc

    @property
    def sd(self) -> Numbers:
        """The standard deviation before any truncation."""
        return self.scale

    @property
    def var(self) -> Numbers:
        """The variance before any truncation."""
        return self.scale**2

    def __repr__(self) -> str:
        return call_text("Normal", self.lower, self.upper, mean=self.loc, sd=self.scale)


class StudentT(Prior):
    """A shifted and scaled Student-t prior on delta, the usual informed prior.

    Examples
    --------
    >>> StudentT(df=3, loc=0.35, scale=0.102, lower=0)
    StudentT(df=3, loc=0.35, scale=0.102, lower=0)
    """

    def __init__(
        self, *, df: float, loc: Numbers = 0.0, scale: Numbers, lower: float | None = None, upper: float | None = None
    ) -> None:
        super().__init__(
            number(df, "df", minimum=0, strict=True, limit=1e9),
            numbers(loc, "loc", limit=MAX_EFFECT),
            numbers(scale, "scale", minimum=1 / MAX_EFFECT, limit=MAX_EFFECT),
            *bounds(lower, upper),
        )

    def __repr__(self) -> str:
        return call_text("StudentT", self.lower, self.upper, df=self.df, loc=self.loc, scale=self.scale)


class Cauchy(StudentT):
    """A Cauchy prior on delta. At its defaults it gives the JZS Bayes factor of JASP and BayesFactor.

    Examples
    --------
    >>> Cauchy(upper=0)
    Cauchy(loc=0, scale=0.7071, upper=0)
    """

    def __init__(
        self, *, loc: Numbers = 0.0, scale: Numbers = 0.5**0.5, lower: float | None = None, upper: float | None = None
    ) -> None:
        super().__init__(df=1.0, loc=loc, scale=scale, lower=lower, upper=upper)

    def __repr__(self) -> str:
        return call_text("Cauchy", self.lower, self.upper, loc=self.loc, scale=self.scale)


@dataclass(frozen=True, repr=False)
class Mixture:
    """`base` with a share `epsilon` of its mass moved to one `point`.

    The extremes of a contamination class have this form. An infinite point stands for the limit.
    """

    base: "Prior | Mixture"
    epsilon: float
    point: float

    @property
    def symmetric(self) -> bool:
        """Whether direction cannot matter."""
        return self.base.symmetric and self.point == 0

    def __repr__(self) -> str:
        return f"{1 - self.epsilon:.4g} x {self.base} + {self.epsilon:.4g} at delta = {self.point:.4g}"


class Null(NamedTuple):
    """An interval null hypothesis. H0 is the prior inside the interval, and H1 the prior outside it."""

    lower: float
    upper: float

    @classmethod
    def parse(cls, null: Any) -> "Null | None":
        """Return the interval that a user's pair stands for. None, the point null, stays None."""
        if null is None:
            return None
        if np.ndim(null) != 1 or len(null) != 2:
            raise InputError(f"null must be an interval (lower, upper), but it is {null!r}.")
        return cls(*bounds(null[0], null[1], "null interval"))

    def split(self, prior: Prior) -> tuple[list[tuple[float, float]], list[tuple[float, float]]]:
        """Return the intervals of the prior's support that belong to H1, and those that belong to H0."""
        low, high = max(self.lower, prior.lower), min(self.upper, prior.upper)
        outside = [(a, b) for a, b in ((prior.lower, low), (high, prior.upper)) if a < b]
        if low >= high or not outside or np.any(np.equal(prior.scale, 0)):
            raise InputError(
                f"The prior needs mass both inside and outside the null interval {self}. "
                "Give it a positive spread and a wider support."
            )
        return outside, [(low, high)]

    def __str__(self) -> str:
        return f"[{self.lower:g}, {self.upper:g}]"


def hypotheses_text(null: Null | None) -> str:
    """State H0 and H1."""
    return "H0: delta = 0, H1: delta follows the prior" if null is None else f"H0: delta in {null}, H1: outside it"
