"""Chooses the proposal that suits a density, from draws of it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bfcheck.models.density.densities import Density, defined, symmetrised
from bfcheck.models.estimators.proposal import Proposal, log_student, steady_cholesky

# The degrees of freedom to try, and for each the steps by which to shrink or widen the scale.
_TAILS = np.array([1, 2, 3, 4, 6, 8, 12, 20, 35, 60, 150, 400, 2000])
_WIDTHS = np.array([-2, -1, 0, 2])
# Tails heavy enough that a far-out point hardly moves a fit.
_ROBUST_DF = 6.0
# Below this misfit a mixture cannot win back the reflection and the smoothness that it gives up.
_GOOD_ENOUGH = 0.1
_MOST_COMPONENTS = 6
# Candidates are judged on about this many draws.
_JUDGED = 1200


def robust_fit(points: np.ndarray, steps: int = 3) -> Proposal:
    """One Student-t whose centre and scatter resist far-out points."""
    low, centre, high = np.quantile(points, [0.16, 0.5, 0.84], axis=0)
    fit = _single(centre, np.diag(np.where(high > low, (high - low) / 2, points.std(axis=0) + 1e-150)))
    for _ in range(steps):
        fit = fit.refitted(points)
    return fit


def _by_scores(moments: Proposal, points: np.ndarray, gradient: np.ndarray) -> Proposal:
    """Correct the moments by regressing the gradient on the points, which is exact for a normal density."""
    factor = moments.factors[0]
    white = moments.whitened(points)[0][0]
    slopes = np.nan_to_num(gradient, posinf=0, neginf=0) @ factor
    precision = -(white.T @ slopes) / len(points)
    values, vectors = np.linalg.eigh((precision + precision.T) / 2)
    if not 0.05 < values[0] <= values[-1] < 20 or abs(slopes.mean(axis=0)).max() > 2:
        return moments
    root = (vectors / np.sqrt(values)) @ vectors.T
    return _single(moments.centres[0] + factor @ root @ root @ slopes.mean(axis=0), factor @ root)


class _Candidate(NamedTuple):
    """A proposal, the variance of target over proposal on the log scale, and their divergence plus ln Z."""

    proposal: Proposal
    misfit: float
    divergence: float


def _tuned(fit: Proposal, points: np.ndarray, log_p: np.ndarray, penalty: float) -> _Candidate:
    """Choose the tails and the width that make target over proposal most nearly constant on the points."""
    # Draws cannot show the far tails, where light ones would make the error skewed and its estimate too
    # small. Heavy ones cost little in few dimensions, so only many dimensions get light ones.
    tails = _TAILS[6 + 2 * fit.dim**2 >= _TAILS]
    df = np.repeat(tails, len(_WIDTHS))[:, None, None].astype(float)
    variance = np.exp(np.tile(_WIDTHS, len(tails))[:, None, None] / np.maximum(df, 3))
    parts = fit.log_heights + log_student(fit.whitened(points)[1] / variance, fit.dim, df)
    parts -= fit.dim / 2 * np.log(variance)
    top = parts.max(axis=1)
    log_ratio = log_p - top - np.log(np.exp(parts - top[:, None]).sum(axis=1))
    ratio = np.exp(log_ratio - log_ratio.max(axis=1, keepdims=True))
    misfit = np.log((ratio**2).mean(axis=1) / ratio.mean(axis=1) ** 2)
    best = misfit.argmin()
    tuned = replace(fit, df=df[best].item(), factors=fit.factors * math.sqrt(variance[best].item()))
    return _Candidate(tuned, misfit[best] + penalty, log_ratio[best].mean())


def _with_another_component(fit: Proposal, points: np.ndarray, rng: np.random.Generator) -> Proposal:
    """Start a component at a point that is far from its own, keeping the most likely of several tries."""
    squares = fit.whitened(points)[1]
    shares, tries = fit.shares(squares)[1], []
    for attempt in range(4):
        parent = rng.choice(len(fit.weights), p=fit.weights)
        distances = squares[parent] * shares[parent] + 1e-300
        seed = points[distances.argmax() if attempt == 0 else rng.choice(len(points), p=distances / distances.sum())]
        weights = np.append(fit.weights, 0.3 * fit.weights[parent])
        trial = Proposal(
            weights / weights.sum(),
            np.vstack([fit.centres, seed]),
            fit.factors[[*range(len(fit.weights)), parent]],
            fit.df,
        )
        for _ in range(6):
            trial = trial.refitted(points)
        tries.append(trial)
    best = max(tries, key=lambda trial: trial.log_p(points).sum())
    for _ in range(15):
        best = best.refitted(points)
    return best


def best_fit(target: Density, points: np.ndarray, effective: float, rng: np.random.Generator) -> _Candidate:
    """The best of several proposals for draws that are worth `effective` independent ones."""
    count, dim = points.shape
    log_p, gradient = target.with_gradient(points)
    log_p = defined(log_p)
    moments = _single(points.mean(axis=0), steady_cholesky(np.atleast_2d(np.cov(points.T, ddof=0))))
    judged = slice(None, None, 1 + count // _JUDGED)
    some, log_p = points[judged], log_p[judged]

    def reflected(fit: Proposal, optimism: float = 0.0) -> _Candidate:
        mirrored = defined(target.log_p(2 * fit.centres[0] - some))
        # Reflection puts mass where the draws cannot judge it when the two halves hardly overlap.
        apart = float(np.mean(mirrored < log_p - 5))
        return _tuned(replace(fit, reflects=True), some, symmetrised(log_p, mirrored), penalty=2 * apart + optimism)

    candidates = [reflected(_by_scores(moments, points, gradient) if target.has_gradient else moments)]
    if candidates[0].misfit > _GOOD_ENOUGH:
        mixture = robust_fit(points, steps=10)
        # Fitted and judged on the same draws, each component looks better than it is by about this much.
        optimism = (dim + 1) * (dim + 2) / effective
        candidates += [reflected(fit, optimism) for fit in (moments, mixture)[not target.has_gradient :]]
        for components in range(2, _MOST_COMPONENTS + 1):
            if components * optimism + _GOOD_ENOUGH / 2 > min(candidate.misfit for candidate in candidates):
                break
            mixture = _with_another_component(mixture, points, rng)
            candidates.append(_tuned(mixture, some, log_p, penalty=components * optimism))
    return min(candidates, key=lambda candidate: candidate.misfit + candidate.divergence)


def _single(centre: np.ndarray, factor: np.ndarray) -> Proposal:
    return Proposal(np.ones(1), centre[None], factor[None], _ROBUST_DF)
