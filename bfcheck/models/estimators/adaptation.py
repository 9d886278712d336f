"""Improves proposals by importance sampling.

Short chains are slow to fill a long tail, such as that of a scale near 0, and a fit to them would lack it too.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bfcheck.models.density.densities import Density, defined, symmetrised
from bfcheck.models.estimators.proposal import Proposal, steady_cholesky
from bfcheck.models.estimators.proposal_fit import best_fit, robust_fit

_MOST_ROUNDS, _TAIL_ROUNDS = 8, 3
_FEWEST_POINTS, _MOST_POINTS = 1024, 8192
# Where the density is this many times the proposal, and has more than this mass, it gets a component of its own.
_THIN, _NEGLIGIBLE = math.log(4), 2e-4
_STRETCH = 8
# A fit to draws with a larger misfit is made again, from its own points, and in few dimensions gets tails.
_POOR, _MOST_TAIL_DIMENSIONS = 0.25, 30


def _with_components(proposal: Proposal, share: float, centres: np.ndarray, factors: np.ndarray) -> Proposal:
    weights = np.append((1 - share) * proposal.weights, np.full(len(centres), share / len(centres)))
    centres, factors = np.concatenate([proposal.centres, centres]), np.concatenate([proposal.factors, factors])
    return replace(proposal, weights=weights, centres=centres, factors=factors)


class Pool:
    """Points from several proposals, each weighted against all of them together (Cornuet and others, 2012)."""

    def __init__(self, target: Density, dim: int, rng: np.random.Generator, fewest: int = _FEWEST_POINTS) -> None:
        self._target, self._rng, self._used = target, rng, list[Proposal]()
        self.count = min(max(1 << (8 * dim**2).bit_length(), fewest), _MOST_POINTS)
        self.points, self.log_p, self.weights = np.empty((0, dim)), np.empty(0), np.empty(0)
        self.log_z = self.effective = 0.0

    def add(self, proposal: Proposal) -> None:
        """Sample a proposal, a wider copy of it, and copies that are stretched far along each axis.

        Where the data allow a scale to be 0, its log has a low shelf that runs for many standard deviations.
        """
        dim, bulk = proposal.dim, proposal.main_factor @ proposal.main_factor.T
        stretched = steady_cholesky(bulk + _STRETCH**2 * np.diag(bulk) * np.eye(dim)[:, None] * np.eye(dim))
        wide = _with_components(proposal, 0.25, proposal.centres, (1 + 3 / math.sqrt(dim)) * proposal.factors)
        wide = _with_components(wide, 0.25, np.tile(proposal.centres[proposal.weights.argmax()], (dim, 1)), stretched)
        self._used.append(replace(wide, df=min(proposal.df, 3.0 + proposal.dim)))
        fresh = self._used[-1].sample(1, self.count, self._rng)[0]
        self.points = np.concatenate([self.points, fresh])
        self.log_p = np.concatenate([self.log_p, defined(self._target.log_p(fresh)).clip(-1e300)])
        log_weights = self.log_p - special.logsumexp([each.log_p(self.points) for each in self._used], axis=0)
        self.log_z, self.weights = special.logsumexp(log_weights) - math.log(self.count), special.softmax(log_weights)
        self.effective = 1 / (self.weights**2).sum() if self.log_z > -1e299 else 0.0

    def draws(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Points resampled by their weights, or by others."""
        cumulative = np.cumsum(self.weights if weights is None else weights)
        spokes = (np.arange(self.count) + self._rng.random()) / self.count * cumulative[-1]
        return self._rng.permutation(self.points[np.searchsorted(cumulative[:-1], spokes)])

    def fill(self, first: Proposal) -> bool:
        """Add rounds, each from a fit to those before, until enough points are effective. False if they never are."""
        fit = first
        for _ in range(_MOST_ROUNDS):
            self.add(fit)
            if self.effective > self.count / 3:
                return True
            if self.effective < 4 * first.dim:
                break
            fit = robust_fit(self.draws()) if len(fit.weights) == 1 else fit.refitted(self.draws())
        return False


def adapt_proposal(target: Density, first: Proposal, rng: np.random.Generator) -> Proposal | None:
    """A proposal that fits the bulk and covers the tails, starting from a rough one. None if that was too rough."""
    if not (pool := Pool(target, first.dim, rng)).fill(first):
        return None
    return _with_tails(pool, best_fit(target, pool.draws(), pool.effective, rng).proposal)


def _with_tails(pool: Pool, fit: Proposal) -> Proposal:
    """Add components where the density has mass that the fit covers thinly."""
    for _ in range(_TAIL_ROUNDS):
        pool.add(fit)
        thin = pool.weights * (pool.log_p - pool.log_z - fit.log_p(pool.points) > _THIN)
        if thin.sum() < _NEGLIGIBLE or not pool.effective:
            break
        # So few points say where the place is, but little of its shape, which stays near that of the bulk.
        trust = 1 / (1 + 2 * fit.dim * (thin**2).sum() / thin.sum() ** 2)
        draws, bulk = pool.draws(thin), fit.main_factor @ fit.main_factor.T
        centres = draws.mean(axis=0, keepdims=True)
        factors = steady_cholesky(trust * np.atleast_2d(np.cov(draws.T)) + (1 - trust) * bulk)[None]
        if fit.mirror is not None:
            centres, factors = np.concatenate([centres, 2 * fit.mirror - centres]), np.tile(factors, (2, 1, 1))
        fit = _with_components(fit, min(0.03 + 3 * thin.sum(), 0.2), centres, factors)
    return fit


def _efficiency(proposal: Proposal, target: Density, rng: np.random.Generator) -> tuple[float, np.ndarray, np.ndarray]:
    """The effective share of a proposal's points, the points, and their weights for the density itself."""
    points = proposal.sample(1, _MOST_POINTS, rng)[0]
    log_q = proposal.log_p(points)
    log_p = defined(target.log_p(points))
    matched = (
        log_p if proposal.mirror is None else symmetrised(log_p, defined(target.log_p(2 * proposal.mirror - points)))
    )
    if not np.isfinite(log_p).any():
        return 0.0, points, np.zeros(len(points))
    return 1 / (special.softmax(matched - log_q) ** 2).sum() / len(points), points, special.softmax(log_p - log_q)


def _refitted(target: Density, first: Proposal, draws: np.ndarray, rng: np.random.Generator) -> Proposal:
    before, points, weights = _efficiency(first, target, rng)
    if not before or (effective := 1 / (weights**2).sum()) < len(draws) / 4:
        return first
    # The draws stay in, since they may hold what the first fit missed.
    more = np.concatenate(
        [draws, points[rng.choice(len(points), min(int(2 * effective), len(points) // 2), p=weights)]]
    )
    second = best_fit(target, rng.permutation(more), effective + len(draws) / 2, rng).proposal
    return second if _efficiency(second, target, rng)[0] > before else first


def fit_proposal(target: Density, draws: np.ndarray, rng: np.random.Generator) -> Proposal:
    """Return the proposal that fits a density best, judged on draws from it."""
    first = best_fit(target, draws, len(draws) / 2, rng)
    if first.misfit < _POOR:
        return first.proposal
    fit = _refitted(target, first.proposal, draws, rng)
    # Draws that fit so poorly cannot vouch for light tails.
    return with_tails(target, replace(fit, df=min(fit.df, 4.0 + fit.dim)), rng)


def with_tails(target: Density, fit: Proposal, rng: np.random.Generator) -> Proposal:
    """A proposal with components added where it is thin, if it has few enough dimensions to find those places."""
    return _with_tails(Pool(target, fit.dim, rng, _MOST_POINTS // 2), fit) if fit.dim <= _MOST_TAIL_DIMENSIONS else fit
