"""What the estimators see of a model: unnormalised log densities over arrays of points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

#: A symbolic tensor or variable. PyTensor's own annotations do not describe its operators.
type Tensor = Any
type Pointwise = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Densities(Protocol):
    """A family of densities on the same space. Points are (members, count, dim)."""

    dim: int

    def log_p(self, points: np.ndarray, members: np.ndarray) -> np.ndarray: ...

    def with_gradient(self, points: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def pointwise(self, member: int) -> Pointwise: ...


class Density(Protocol):
    """One density. Points are (count, dim)."""

    def log_p(self, points: np.ndarray) -> np.ndarray: ...

    def with_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


def defined(log_p: np.ndarray) -> np.ndarray:
    """Give no mass to points where a density overflowed or is undefined. `integrate` counts such points."""
    return np.where(log_p < np.inf, log_p, -np.inf)


@dataclass(frozen=True)
class FamilyMember:
    """One density of a family."""

    family: Densities
    index: int = 0

    def log_p(self, points: np.ndarray) -> np.ndarray:
        """The log density at each point."""
        return self.family.log_p(points[None], np.array([self.index]))[0]

    def with_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its gradient at each point."""
        log_p, gradient = self.family.with_gradient(points[None], np.array([self.index]))
        return log_p[0], gradient[0]


def symmetrised(log_p: np.ndarray, log_p_mirrored: np.ndarray) -> np.ndarray:
    """ln of the mean of two densities. Several times as fast as `np.logaddexp`."""
    high = np.maximum(log_p, log_p_mirrored)
    with np.errstate(invalid="ignore"):
        gap = np.fmin(np.minimum(log_p, log_p_mirrored) - high, 0)
    return high + np.log(0.5 + 0.5 * np.exp(gap))


@dataclass(frozen=True)
class Mirrored:
    """The mean of a density and its reflection about `centre`: the same integral, without skew (Warp-III)."""

    density: Density
    centre: np.ndarray

    def log_p(self, points: np.ndarray) -> np.ndarray:
        """The log density at each point."""
        return symmetrised(self.density.log_p(points), self.density.log_p(2 * self.centre - points))

    @np.errstate(invalid="ignore")
    def with_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its gradient at each point."""
        (here, slope), (there, back) = map(self.density.with_gradient, (points, 2 * self.centre - points))
        log_p = symmetrised(here, there)
        share = np.exp(here - log_p)[:, None] / 2
        return log_p, share * np.nan_to_num(slope) - (1 - share) * np.nan_to_num(back)


class Standardised:
    """A family in coordinates u with x = centre + factor @ u, member by member. Integrals are unchanged."""

    def __init__(self, family: Densities, centres: np.ndarray, factors: np.ndarray) -> None:
        self.family, self.centres, self.factors, self.dim = family, centres, factors, family.dim
        self._log_volume = np.linalg.slogdet(factors).logabsdet

    def _placed(self, points: np.ndarray, members: np.ndarray) -> np.ndarray:
        # Computed with the coordinates as rows, so that each variable's values lie together in memory.
        return (self.factors[members] @ points.mT + self.centres[members, :, None]).mT

    def log_p(self, points: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The log density of each member. A single set of points serves all of them."""
        return self.family.log_p(self._placed(points, members), members) + self._log_volume[members, None]

    @np.errstate(invalid="ignore", over="ignore")
    def with_gradient(self, points: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its gradient."""
        log_p, gradient = self.family.with_gradient(self._placed(points, members), members)
        return log_p + self._log_volume[members, None], gradient @ self.factors[members]

    def pointwise(self, member: int) -> Pointwise:
        """One member's log density and gradient as a function of a single point."""
        inner = self.family.pointwise(member)
        centre = self.centres[member]
        factor = self.factors[member]
        log_volume = float(self._log_volume[member])

        @np.errstate(invalid="ignore", over="ignore")
        def at_point(point: np.ndarray) -> tuple[float, np.ndarray]:
            log_p, gradient = inner(factor.dot(point) + centre)
            return log_p + log_volume, gradient.dot(factor)

        return at_point
