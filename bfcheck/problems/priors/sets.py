"""Sets of priors on delta: boxes of hyperparameters, lists of experts, and contamination classes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bfcheck.problems.priors.effect import (
    MAX_EFFECT,
    Cauchy,
    Normal,
    Prior,
    StudentT,
    bounds,
    call_text,
    spread_keyword,
)
from bfcheck.support.errors import InputError, Numbers, interval, number

type Range = float | Sequence[float]


@dataclass(frozen=True, repr=False)
class PriorBox:
    """Every prior of one family whose location and scale lie in two intervals."""

    df: float
    loc: tuple[float, float]
    scale: tuple[float, float]
    lower: float
    upper: float
    #: What the user calls the two axes. A "var" axis holds the square of the scale.
    axes: tuple[str, str] = ("loc", "scale")

    @classmethod
    def around(cls, prior: Prior) -> "PriorBox":
        """The box that holds one prior."""
        loc = number(prior.loc, "The prior's location")
        scale = number(prior.scale, "The prior's scale")
        axes = ("mean", "sd") if isinstance(prior, Normal) else ("loc", "scale")
        return cls(prior.df, (loc, loc), (scale, scale), prior.lower, prior.upper, axes)

    def member(self, loc: Numbers, scale: Numbers) -> Prior:
        """Return the prior with these hyperparameters."""
        if math.isinf(self.df):
            # As the spread vanishes, a truncated normal collapses on the nearest allowed point.
            mean = np.where(np.equal(scale, 0), np.clip(loc, self.lower, self.upper), loc)
            return Normal(mean=mean, sd=scale, lower=self.lower, upper=self.upper)
        if self.df == 1:
            return Cauchy(loc=loc, scale=scale, lower=self.lower, upper=self.upper)
        return StudentT(df=self.df, loc=loc, scale=scale, lower=self.lower, upper=self.upper)

    def grid(self, points: int) -> tuple[np.ndarray, np.ndarray]:
        """Return locations and scales, evenly spaced on the user's axes. An axis of no width has one value."""
        power = 2 if self.axes[1] == "var" else 1
        spreads = np.linspace(self.scale[0] ** power, self.scale[1] ** power, points)
        return np.unique(np.linspace(*self.loc, points)), np.unique(spreads ** (1 / power))

    def spread(self, scale: Numbers) -> Numbers:
        """Put a scale on the user's axis."""
        return scale**2 if self.axes[1] == "var" else scale

    @property
    def precise(self) -> bool:
        """Whether the box holds a single prior."""
        return self.loc[0] == self.loc[1] and self.scale[0] == self.scale[1]

    @property
    def symmetric(self) -> bool:
        """Whether the set is its own mirror image about 0."""
        return self.loc[0] == -self.loc[1] and self.lower == -self.upper

    def __repr__(self) -> str:
        if self.precise:
            return repr(self.member(self.loc[0], self.scale[0]))
        ranges = {self.axes[0]: self.loc, self.axes[1]: tuple(map(self.spread, self.scale))}
        if self.df in (1, math.inf):
            return call_text("CauchySet" if self.df == 1 else "NormalSet", self.lower, self.upper, **ranges)
        return call_text("StudentTSet", self.lower, self.upper, df=self.df, **ranges)


class NormalSet(PriorBox):
    """All normal priors with a mean and a spread in given intervals (Ebner et al., 2019, equation 16).

    Examples
    --------
    >>> NormalSet(mean=(0, 0.5), var=(0.5, 3))
    NormalSet(mean=(0, 0.5), var=(0.5, 3))
    """

    def __init__(
        self,
        *,
        mean: Range = 0.0,
        sd: Range | None = None,
        var: Range | None = None,
        lower: float | None = None,
        upper: float | None = None,
    ) -> None:
        name, spread = spread_keyword(sd, var)
        if name == "sd":
            scale = interval(spread, "sd", minimum=0, limit=MAX_EFFECT)
        else:
            low, high = interval(spread, "The variance (var)", minimum=0, limit=MAX_EFFECT**2)
            scale = math.sqrt(low), math.sqrt(high)
        loc = interval(mean, "mean", limit=MAX_EFFECT)
        super().__init__(math.inf, loc, scale, *bounds(lower, upper), ("mean", name))

    @property
    def mean(self) -> tuple[float, float]:
        """The interval of means."""
        return self.loc

    @property
    def sd(self) -> tuple[float, float]:
        """The interval of standard deviations."""
        return self.scale

    @property
    def var(self) -> tuple[float, float]:
        """The interval of variances."""
        return self.scale[0] ** 2, self.scale[1] ** 2


class StudentTSet(PriorBox):
    """All Student-t priors with `df` degrees of freedom and a location and scale in given intervals."""

    def __init__(
        self, *, df: float, loc: Range = 0.0, scale: Range, lower: float | None = None, upper: float | None = None
    ) -> None:
        locs, scales = interval(loc, "loc"), interval(scale, "scale")
        corners = StudentT(df=df, loc=locs, scale=scales, lower=lower, upper=upper)
        super().__init__(corners.df, locs, scales, corners.lower, corners.upper)


class CauchySet(StudentTSet):
    """All Cauchy priors with a location and scale in given intervals."""

    def __init__(
        self, *, loc: Range = 0.0, scale: Range, lower: float | None = None, upper: float | None = None
    ) -> None:
        super().__init__(df=1, loc=loc, scale=scale, lower=lower, upper=upper)


@dataclass(frozen=True, repr=False)
class Experts:
    """Named priors or sets. Users give a plain list or dictionary."""

    members: Mapping[str, "PriorSet"]

    @property
    def symmetric(self) -> bool:
        """Whether every member is symmetric about 0."""
        return all(member.symmetric for member in self.members.values())

    def __repr__(self) -> str:
        return "; ".join(f"{name}: {member}" for name, member in self.members.items())


@dataclass(frozen=True, repr=False, init=False)
class Contaminated:
    """All priors (1 - epsilon) * base + epsilon * q, where q may have any shape on [lower, upper].

    `base` is a prior, a set, or a list of them.

    Examples
    --------
    >>> Contaminated(Normal(sd=1), epsilon=0.1)
    Contaminated(Normal(mean=0, sd=1), epsilon=0.1)
    """

    base: "PriorSet"
    epsilon: float
    lower: float
    upper: float

    def __init__(self, base: Any, *, epsilon: float, lower: float | None = None, upper: float | None = None) -> None:
        share = number(epsilon, "epsilon")
        if not 0 <= share <= 1:
            raise InputError(f"epsilon is a share of the prior, so it must lie in [0, 1], but it is {share:g}.")
        low, high = bounds(lower, upper)
        vars(self).update(base=as_set(base), epsilon=share, lower=low, upper=high)

    @property
    def symmetric(self) -> bool:
        """Whether the class is its own mirror image about 0."""
        return self.base.symmetric and self.lower == -self.upper

    def __repr__(self) -> str:
        return f"Contaminated({self.base}, " + call_text("", self.lower, self.upper, epsilon=self.epsilon)[1:]


type PriorSet = PriorBox | Experts | Contaminated


def as_set(priors: Any) -> PriorSet:
    """Return the set that a prior, a set, or a list or dictionary of them stands for."""
    if isinstance(priors, PriorBox | Experts | Contaminated):
        return priors
    if isinstance(priors, Prior):
        return PriorBox.around(priors)
    if isinstance(priors, list | tuple):
        priors = {f"prior {place}": prior for place, prior in enumerate(priors, 1)}
    if isinstance(priors, Mapping) and priors:
        return Experts({str(name): as_set(prior) for name, prior in priors.items()})
    raise InputError(
        f"Expected a prior on the effect size, a set such as NormalSet, or a list of them, but got {priors!r}."
    )
