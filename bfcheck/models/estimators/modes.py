"""Searches for posterior mass that a fit never visited, which no diagnostic of the fit itself can see."""

import math

import numpy as np

from bfcheck.models.density.densities import Density, FamilyMember, defined
from bfcheck.models.estimators.laplace import laplace
from bfcheck.models.estimators.proposal import Proposal
from bfcheck.support.diagnostics import Diagnostic

_CLIMBS = 25
# The step of a slope by differences, in the proposal's standard deviations.
_DIFFERENCE = 0.01
_FEWEST_CANDIDATES, _CHEAP_DIMENSIONS, _MOST_DIMENSIONS = 4, 30, 300
# Where the posterior is this many times denser than the proposal, few proposal points or none will fall.
OUT_OF_REACH = math.log(3000)
_MOST_UNSEEN = 0.002


def _with_slope(target: FamilyMember, points: np.ndarray, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log density, and its slope along the columns of `factor`."""
    if target.has_gradient:
        log_p, slope = target.with_gradient(points)
        return defined(log_p), np.nan_to_num(slope @ factor)
    offsets = np.concatenate([np.zeros((1, len(factor))), _DIFFERENCE * factor.T])
    log_p = target.log_p((points[:, None] + offsets).reshape(-1, len(factor))).reshape(len(points), -1)
    return defined(log_p[:, 0]), np.nan_to_num((log_p[:, 1:] - log_p[:, :1]) / _DIFFERENCE)


@np.errstate(all="ignore")
def _climb(target: FamilyMember, points: np.ndarray, proposal: Proposal, factor: np.ndarray) -> np.ndarray:
    """Climb by Barzilai-Borwein steps. Return the places reached outside the proposal's bulk, highest first."""
    log_p, slope = _with_slope(target, points, factor)
    rate = np.full((len(points), 1), 0.5)
    for _ in range(_CLIMBS):
        away = np.isfinite(log_p) & (proposal.whitened(points)[1].min(axis=0) > 4 + 2 * proposal.dim)
        points, log_p, slope, rate = points[away], log_p[away], slope[away], rate[away]
        if not len(points):
            break
        step = rate * slope
        trial = points + step @ factor.T
        trial_log_p, trial_slope = _with_slope(target, trial, factor)
        better = (trial_log_p > log_p)[:, None]
        secant = (step * step).sum(axis=1, keepdims=True) / (step * (slope - trial_slope)).sum(axis=1, keepdims=True)
        rate = np.where(better, np.where(secant > 0, np.minimum(secant, 30 * rate), 4 * rate), rate / 8)
        points, slope = np.where(better, trial, points), np.where(better, trial_slope, slope)
        log_p = np.where(better[:, 0], trial_log_p, log_p)
    return points[np.argsort(-log_p)]


def missed_modes(
    target: FamilyMember, proposal: Proposal, starts: np.ndarray, log_z: float
) -> tuple[Diagnostic, Proposal | None]:
    """Climb from `starts` to peaks that the proposal misses.

    Return their Laplace mass relative to Z, and a proposal that has them too if any is worth having.
    """
    factor, dim, wider, missed = proposal.main_factor, proposal.dim, proposal, 0.0

    def uncovered(points: np.ndarray) -> np.ndarray:
        return target.log_p(points) - log_z - math.log1p(missed) - wider.log_p(points) > OUT_OF_REACH

    points = _climb(target, starts, proposal, factor) if len(starts) else starts
    if len(points) and (not target.has_gradient or dim > _CHEAP_DIMENSIONS):
        # Newton's method is costly here, so it goes on only from where the climb has already found mass.
        points = points[uncovered(points)][: _FEWEST_CANDIDATES if dim <= _MOST_DIMENSIONS else 0]
    points, members = points[: len(starts) // 2], np.full(min(len(points), len(starts) // 2), target.index)
    if len(points):
        points, frames, converged = laplace(target.family, members, points, np.tile(factor, (len(points), 1, 1)))
        # A funnel's neck is high too, but it is no peak.
        points, frames = points[converged], frames[converged]
    for place in np.argsort(-target.log_p(points)):
        modes, factors = points[place, None], frames[place, None]
        log_mass = target.log_p(modes) + dim / 2 * math.log(2 * math.pi) + np.linalg.slogdet(factors).logabsdet - log_z
        if (mass := math.exp(min(log_mass[0], 600))) > _MOST_UNSEEN / 10 and uncovered(modes)[0]:
            share = min(max(mass / (1 + missed + mass), 0.02), 0.98)
            weights, missed = np.append(wider.weights * (1 - share), share), missed + mass
            centres, factors = np.concatenate([wider.centres, modes]), np.concatenate([wider.factors, factors])
            wider = Proposal(weights, centres, factors, min(wider.df, 4.0 + 2 * dim))
    check = Diagnostic.of("missed_mode", missed, _MOST_UNSEEN, "the mass relative to the rest")
    return check, wider if missed else None


def out_of_reach(target: Density, proposal: Proposal, points: np.ndarray, log_z: float) -> np.ndarray:
    """Which of some other `points` lie where the posterior has mass and the proposal next to none."""
    return defined(proposal.matching(target).log_p(points)) - log_z - proposal.log_p(points) > OUT_OF_REACH


def unseen_mass(share: float) -> Diagnostic:
    """The check on the posterior's share that the estimate has missed."""
    return Diagnostic.of("unseen_mass", max(share, 0), _MOST_UNSEEN, "the share out of the proposal's reach")
