"""MCMC draws, and ArviZ's diagnostics of them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from bfcheck.models.estimators.proposal import Proposal
from bfcheck.support.diagnostics import Diagnostic

CHAINS = 4
# Vehtari and others (2021) ask for an effective size of 400, and an R-hat of 1.01. Ours is the largest of many
# coordinates, which would pass 1.01 by chance.
_MOST_R_HAT, _LEAST_ESS = 1.02, 400
# A region that is missed by this share of transitions could move ln Z by about as much.
_MOST_DIVERGENT = 0.005


@dataclass(frozen=True)
class Chains:
    """Unconstrained draws, as (chain, draw, dim), with their diagnostics."""

    draws: np.ndarray
    diagnostics: tuple[Diagnostic, ...]
    #: Whether they come from a user's own fit, which may be that of another model.
    given: bool = False
    #: A proposal that was fitted without these draws, if there is a good one.
    proposal: Proposal | None = None


def effective_size(values: np.ndarray) -> float:
    """The effective sample size for the mean of (chain, draw) values."""
    if np.ptp(values) == 0:
        return float(values.size)
    return float(array_stats.ess((values - values.mean()) / np.ptp(values), method="mean"))


def diagnose(draws: np.ndarray, divergent: float | None, labels: Sequence[str] = ()) -> Chains:
    """Check draws for R-hat, effective size and the share of `divergent` transitions, where that is known."""
    by_coordinate = np.moveaxis(draws, -1, 0)
    if len(draws) == 1:
        by_coordinate = by_coordinate[..., : draws.shape[1] // 2 * 2].reshape(draws.shape[-1], 2, -1)
    with warnings.catch_warnings(action="ignore"):
        r_hat = np.nan_to_num(array_stats.rhat(by_coordinate), nan=np.inf)
        ess = np.nan_to_num(array_stats.ess(by_coordinate, method="bulk"))
    checks = [
        Diagnostic.of("r_hat", r_hat.max(), _MOST_R_HAT, labels[r_hat.argmax()] if labels else ""),
        Diagnostic.of("ess", ess.min(), _LEAST_ESS, labels[ess.argmin()] if labels else ""),
    ]
    if divergent is not None:
        checks.append(Diagnostic.of("divergences", divergent, _MOST_DIVERGENT, "the share of draws"))
    return Chains(draws, tuple(checks))
