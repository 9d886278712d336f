"""What the estimators see of a model: unnormalised log densities over arrays of points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

#: A symbolic tensor or variable. PyTensor's own annotations do not describe its operators.
type Tensor = Any


class Densities(Protocol):
    """A family of densities on the same space. Points are (members, count, dim)."""

    @property
    def dim(self) -> int: ...

    @property
    def has_gradient(self) -> bool:
        """If not, `with_gradient` gives zeros for it, and moves are steered by a fitted density instead."""

    def log_p(self, points: np.ndarray, members: np.ndarray) -> np.ndarray: ...

    def with_gradient(self, points: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class Density(Protocol):
    """One density. Points are (count, dim)."""

    @property
    def has_gradient(self) -> bool: ...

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

    @property
    def has_gradient(self) -> bool:
        return self.family.has_gradient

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

    @property
    def has_gradient(self) -> bool:
        return self.density.has_gradient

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
        self.has_gradient = family.has_gradient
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


class Wrapper(ABC):
    """A family of one with no gradient, made from another density."""

    has_gradient = False

    @abstractmethod
    def at(self, points: np.ndarray) -> np.ndarray:
        """The log density at (count, dim) points."""

    @np.errstate(all="ignore")
    def log_p(self, points: np.ndarray, members: np.ndarray) -> np.ndarray:
        flat = points.reshape(math.prod(points.shape[:2]), points.shape[2])
        return self.at(flat).reshape(points.shape[:2]) if len(flat) else np.empty(points.shape[:2])

    def with_gradient(self, points: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.log_p(points, members), np.zeros(points.shape)


def in_pieces(function: Callable[[np.ndarray], np.ndarray], points: np.ndarray, elements: int) -> np.ndarray:
    """Apply a function that needs so many array `elements` for each point, to as many at a time as suit the cache."""
    pieces = min(len(points), 1 + len(points) * elements // 2**18)
    return np.concatenate([function(piece) for piece in np.array_split(points, pieces)])


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Several times as fast as SciPy's."""
    top = values.max(axis=-1, keepdims=True).clip(-1e300, 1e300)
    return top[..., 0] + np.log(np.exp(values - top).sum(axis=-1))
