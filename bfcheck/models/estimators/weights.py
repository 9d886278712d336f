"""Weighted points in independent blocks, from which the integral of any similar density follows."""

from dataclasses import dataclass

import numpy as np

from bfcheck.support.diagnostics import Diagnostic

#: Independent replicates in every estimate. Their spread is its Monte Carlo error.
BLOCKS = 32


@dataclass(frozen=True)
class WeightedPoints:
    """The integral of a density p is the sum of p(points) * exp(log_weights) over (BLOCKS, count) points."""

    points: np.ndarray
    log_weights: np.ndarray
    #: If set, p is first averaged with its reflection about this centre.
    mirror: np.ndarray | None
    #: ln of the density that the points were made for, at each of them.
    log_own: np.ndarray
    diagnostics: tuple[Diagnostic, ...]
    #: Bridges' weights depend on their own estimates: by how much, as (bridges, BLOCKS, count), and those estimates'
    #: errors, as (bridges, BLOCKS).
    feedback: tuple[np.ndarray, np.ndarray] | None = None
    #: How many leading points of each block are MCMC draws, and the factor on their error for autocorrelation.
    chain_points: int = 0
    inflation: float = 1.0
    #: Whether the points were made for several densities, so that any one of these gives weight to only some.
    pooled: bool = False


def block_errors(shares: np.ndarray, chain_points: int, inflation: float) -> np.ndarray:
    """Each block's part in the error of a sum of (..., BLOCKS, count) terms."""
    sums = inflation * shares[..., :chain_points].sum(axis=-1) + shares[..., chain_points:].sum(axis=-1)
    return (sums - sums.mean(axis=-1, keepdims=True)) * np.sqrt(BLOCKS / (BLOCKS - 1))
