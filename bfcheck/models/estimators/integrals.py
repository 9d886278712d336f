"""Integrals from weighted points, with their Monte Carlo errors and the checks on the weights."""

import warnings
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from bfcheck.models.density.densities import defined
from bfcheck.models.estimators.weights import WeightedPoints, block_errors
from bfcheck.support.diagnostics import Diagnostic
from bfcheck.support.errors import InputError

# While no weight is this many times the mean, the shape of their tail cannot hurt.
_HARMLESS_WEIGHT = 20
# Above this shape, weights are too heavy-tailed for their mean to settle (Vehtari and others, 2024).
_MOST_PARETO_K = 0.7
# With fewer effective points, each block has under ten, and the blocks' spread is no sound error.
_FEWEST_EFFECTIVE = 300
# The log density may be NaN at this share of the points near the posterior, which are this share of all.
_MOST_UNDEFINED, _NEAR = 0.005, 0.9


@dataclass(frozen=True)
class Integral:
    """ln of an integral. Each block's `errors` are independent, and their squares add up to its variance."""

    log_z: float
    errors: np.ndarray
    #: The effective number of points, as a share of all of them.
    efficiency: float
    diagnostics: tuple[Diagnostic, ...]
    #: Whether most of the error comes from MCMC draws, so that more of those would help more than more points.
    short_of_draws: bool = False

    @property
    def mcse(self) -> float:
        """The Monte Carlo standard error of `log_z`."""
        return float(np.linalg.norm(self.errors))


def _pareto_check(shares: np.ndarray, count: float, always: bool) -> list[Diagnostic]:
    harmless = bool(shares.max() * count <= _HARMLESS_WEIGHT)
    if harmless and not always:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            k = float(array_stats.pareto_khat(shares.reshape(1, -1) / shares.max(), r_eff=1, tail="right"))
    except ValueError:
        # The whole tail is one value, as when particles were copied and then never moved.
        k = np.inf
    subject = "weights of which none is large" if harmless and k > _MOST_PARETO_K else ""
    return [Diagnostic("pareto_k", k, _MOST_PARETO_K, harmless or k <= _MOST_PARETO_K, subject)]


def integrate(weighted: WeightedPoints, log_p: np.ndarray) -> list[Integral]:
    """Integrate several densities from their (members, BLOCKS, count) log values at the points."""
    log_terms = log_p + weighted.log_weights
    if not np.all(log_terms < np.inf):
        # Far out in a heavy-tailed proposal, a density may overflow or a covariance be singular by rounding.
        near = weighted.log_weights <= np.quantile(weighted.log_weights, _NEAR, method="lower")
        if (share := np.mean(~(log_terms[:, near] < np.inf), axis=1).max()) > _MOST_UNDEFINED:
            raise InputError(
                f"The log density is NaN at {share:.1%} of the points near the posterior. Look for a log or a "
                "root of a value that can be negative, and restrict that variable's prior."
            )
        log_terms = defined(log_terms)
    top = log_terms.max(axis=(1, 2), keepdims=True).clip(-1e300)
    shares = np.exp(log_terms - top)
    total = shares.sum(axis=(1, 2), keepdims=True).clip(1e-300)
    shares /= total
    errors = block_errors(shares, weighted.chain_points, weighted.inflation)
    from_draws = block_errors(shares[..., : weighted.chain_points], 0, 1.0) * weighted.inflation
    short_of_draws = (2 * (from_draws**2).sum(axis=1) > (errors**2).sum(axis=1)).tolist()
    if weighted.feedback is not None:
        dependence, own_errors = weighted.feedback
        errors += shares.reshape(len(shares), -1) @ dependence.reshape(len(dependence), -1).T @ own_errors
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
                *weighted.diagnostics,
                Diagnostic.of("overlap", size, _FEWEST_EFFECTIVE, "the effective number of points"),
                *(
                    _pareto_check(share, 2 * size, always=False)
                    if weighted.pooled
                    else _pareto_check(share, share.size, always=len(shares) == 1 and size > 0)
                ),
            ),
            short,
        )
        for log_z, error, size, share, short in zip(
            (top + np.log(total)).ravel().tolist(), errors, effective, shares, short_of_draws
        )
    ]
