"""Searches for posterior mass that a fit never visited, which no diagnostic of the fit itself can see."""

import math

import numpy as np

from bfcheck.models.density.densities import Density, FamilyMember, defined
from bfcheck.models.estimators.laplace import laplace
from bfcheck.models.estimators.proposal import Proposal
from bfcheck.support.diagnostics import Diagnostic

_CLIMBS = 25
_MOST_CANDIDATES = 4
# Where the posterior is this many times denser than the proposal, few proposal points or none will fall.
_OUT_OF_REACH = math.log(3000)
_MOST_UNSEEN = 0.002


@np.errstate(all="ignore")
def _climb(target: FamilyMember, points: np.ndarray, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gradient ascent with Barzilai-Borwein steps. Return the points, their heights and their slopes."""
    log_p, slope = target.with_gradient(points)
    log_p, slope = defined(log_p), np.nan_to_num(slope @ factor)
    rate = np.full((len(points), 1), 0.5)
    for _ in range(_CLIMBS):
        step = rate * slope
        trial = points + step @ factor.T
        trial_log_p, trial_slope = target.with_gradient(trial)
        trial_slope = trial_slope @ factor
        better = (defined(trial_log_p) > log_p)[:, None]
        secant = (step * step).sum(axis=1, keepdims=True) / (step * (slope - trial_slope)).sum(axis=1, keepdims=True)
        rate = np.where(better, np.where(secant > 0, np.minimum(secant, 30 * rate), 4 * rate), rate / 8)
        points, slope = np.where(better, trial, points), np.where(better, trial_slope, slope)
        log_p = np.where(better[:, 0], trial_log_p, log_p)
    return points, log_p, np.linalg.norm(slope, axis=1)


def missed_mode(target: FamilyMember, proposal: Proposal, starts: np.ndarray, log_z: float) -> Diagnostic:
    """Climb from `starts`, and report the largest Laplace mass, relative to Z, of a peak that the proposal misses."""
    factor = proposal.factors[proposal.weights.argmax()]
    dim = proposal.dim
    largest = 0.0

    def uncovered(points: np.ndarray, log_p: np.ndarray) -> np.ndarray:
        return log_p - log_z - proposal.log_p(points) > _OUT_OF_REACH

    points, log_p, slope = _climb(target, starts, factor)
    # A funnel's neck is high too, but it is no peak.
    candidates = np.flatnonzero(uncovered(points, log_p) & (slope < 1))
    if len(candidates := candidates[np.argsort(-log_p[candidates])][:_MOST_CANDIDATES]):
        members = np.full(len(candidates), target.index)
        modes, factors, converged = laplace(
            target.family, members, points[candidates], np.tile(factor, (len(members), 1, 1))
        )
        heights = target.log_p(modes)
        log_mass = heights + dim / 2 * math.log(2 * math.pi) + np.linalg.slogdet(factors).logabsdet - log_z
        largest = math.exp(min(log_mass[converged & uncovered(modes, heights)].max(initial=-np.inf), 700))
    return Diagnostic.of("missed_mode", largest, _MOST_UNSEEN, "the mass relative to the rest")


def unseen_mass(
    target: Density, proposal: Proposal, points: np.ndarray, log_shares: np.ndarray | float, log_z: float
) -> Diagnostic:
    """Add up the posterior's shares at those of some other `points` that are out of the proposal's reach."""
    log_ratio = defined(proposal.matching(target).log_p(points)) - log_z - proposal.log_p(points)
    shares = np.exp(np.broadcast_to(np.minimum(log_shares, 700), len(points))[log_ratio > _OUT_OF_REACH])
    return Diagnostic.of("unseen_mass", shares.sum(), _MOST_UNSEEN, "the share out of the proposal's reach")
