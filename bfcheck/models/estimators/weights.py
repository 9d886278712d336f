"""Weighted points from which the integral of any similar density follows, with its error."""

import warnings
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from arviz_stats.base import array_stats

from bfcheck.models.density.densities import defined
from bfcheck.support.diagnostics import Diagnostic
from bfcheck.support.errors import InputError

#: Independent replicates in every estimate. Their spread is its Monte Carlo error.
BLOCKS = 32
# While no weight is this many times the mean, the shape of their tail cannot hurt.
_HARMLESS_WEIGHT = 20
# Overflow far out in a heavy-tailed proposal stays well below this share of points.
_MOST_UNDEFINED = 0.005


@dataclass(frozen=True)
class Cloud:
    """The integral of a density p is the sum of p(points) * exp(log_weights) over (BLOCKS, count) points."""

    points: np.ndarray
    log_weights: np.ndarray
    #: If set, p is first averaged with its reflection about this centre.
    mirror: np.ndarray | None
    #: ln of the density that the cloud was made for, at its points.
    log_own: np.ndarray
    diagnostics: tuple[Diagnostic, ...]
    #: A bridge's weights depend on its own estimate: by how much at each point, and that estimate's errors.
    feedback: tuple[np.ndarray, np.ndarray] | None = None
    #: How many leading points of each block are MCMC draws, and the factor on their error for autocorrelation.
    chain_points: int = 0
    inflation: float = 1.0


class Anchor(Protocol):
    """A fit to one density that can make clouds of any size."""

    def cloud(self, count: int) -> Cloud:
        """Return fresh points, `count` quasi-random ones in each block."""


@dataclass(frozen=True)
class Integral:
    """ln of an integral. Each block's `errors` are independent, and their squares add up to its variance."""

    log_z: float
    errors: np.ndarray
    #: The effective number of points, as a share of all of them.
    efficiency: float
    diagnostics: tuple[Diagnostic, ...]

    @property
    def mcse(self) -> float:
        """The Monte Carlo standard error of `log_z`."""
        return float(np.linalg.norm(self.errors))


def block_errors(shares: np.ndarray, chain_points: int, inflation: float) -> np.ndarray:
    """Each block's part in the error of a sum of (..., BLOCKS, count) terms."""
    sums = inflation * shares[..., :chain_points].sum(axis=-1) + shares[..., chain_points:].sum(axis=-1)
    return (sums - sums.mean(axis=-1, keepdims=True)) * np.sqrt(BLOCKS / (BLOCKS - 1))


def _pareto_check(shares: np.ndarray, always: bool) -> list[Diagnostic]:
    harmless = bool(shares.max() * shares.size <= _HARMLESS_WEIGHT)
    if harmless and not always:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            k = float(array_stats.pareto_khat(shares.reshape(1, -1) / shares.max(), r_eff=1, tail="right"))
    except ValueError:
        # The whole tail is one value, as when particles were copied and then never moved.
        k = np.inf
    return [Diagnostic("pareto_k", k, 0.7, harmless or k <= 0.7)]


def integrate(cloud: Cloud, log_p: np.ndarray) -> list[Integral]:
    """Integrate several densities from their (members, BLOCKS, count) log values at the cloud's points."""
    log_terms = log_p + cloud.log_weights
    if not np.all(log_terms < np.inf):
        if (share := np.mean(~(log_terms < np.inf), axis=(1, 2)).max()) > _MOST_UNDEFINED:
            raise InputError(
                f"The log density is NaN at {share:.1%} of the points near the posterior. Look for a log or a "
                "root of a value that can be negative, and restrict that variable's prior."
            )
        log_terms = defined(log_terms)
    top = log_terms.max(axis=(1, 2), keepdims=True).clip(-1e300)
    shares = np.exp(log_terms - top)
    total = shares.sum(axis=(1, 2), keepdims=True).clip(1e-300)
    shares /= total
    errors = block_errors(shares, cloud.chain_points, cloud.inflation)
    if cloud.feedback is not None:
        dependence, own_errors = cloud.feedback
        errors += np.einsum("mbn,bn->m", shares, dependence)[:, None] * own_errors
    # Quasi-random blocks can all agree by missing a rare point. Whether one falls or not is a coin toss, whose
    # standard deviation is at most half that point's weight.
    sizes = np.linalg.norm(errors, axis=1, keepdims=True).clip(1e-300)
    errors *= np.hypot(sizes, shares.max(axis=(1, 2))[:, None] / 2) / sizes
    squares = np.einsum("mbn,mbn->m", shares, shares)
    effective = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    return [
        Integral(
            log_z,
            error,
            size / share.size,
            (
                *cloud.diagnostics,
                Diagnostic.of("overlap", size, 300, "the effective number of points"),
                *_pareto_check(share, always=len(shares) == 1 and size > 0),
            ),
        )
        for log_z, error, size, share in zip((top + np.log(total)).ravel().tolist(), errors, effective, shares)
    ]
