"""Proposals fitted to draws: one Student-t under a Warp-III reflection, or a mixture of them."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline

from bfcheck.models.density.densities import Density, Mirrored, defined, symmetrised
from bfcheck.support.sobol import sobol_blocks

_TAILS = np.array([1, 2, 3, 4, 6, 8, 12, 20, 35, 60, 150, 400, 2000])
_WIDTHS = np.array([-2, -1, 0, 2])
_ROBUST_DF = 6.0
# Below this misfit a mixture cannot win back the reflection and the smoothness that it gives up.
_GOOD_ENOUGH = 0.1


def _log_student(squares: np.ndarray, dim: int, df: np.ndarray | float) -> np.ndarray:
    constant = special.gammaln((df + dim) / 2) - special.gammaln(df / 2) - dim / 2 * np.log(df * math.pi)
    return constant - (df + dim) / 2 * np.log1p(squares / df)


@cache
def _log_radii(df: float, dim: int) -> CubicSpline:
    """ln of a standard Student-t's length by its normal score. Good to 1e-8, and far faster than the quantile."""
    scores = np.linspace(-6.5, 6.5, 521)
    tails = special.ndtr(-abs(scores))
    short = special.betaincinv(dim / 2, df / 2, tails)
    long = special.betaincinv(df / 2, dim / 2, tails)
    return CubicSpline(scores, (math.log(df) + np.where(scores < 0, special.logit(short), -special.logit(long))) / 2)


@dataclass(frozen=True)
class Proposal:
    """A mixture of multivariate Student-t laws. With `reflects`, one law whose target is `Mirrored`."""

    weights: np.ndarray
    centres: np.ndarray
    factors: np.ndarray
    df: float
    reflects: bool = False

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return self.centres.shape[1]

    @property
    def mirror(self) -> np.ndarray | None:
        """The centre of the reflection, if there is one."""
        return self.centres[0] if self.reflects else None

    def matching(self, density: Density) -> Density:
        """The form of a density that this proposal was fitted to."""
        return Mirrored(density, self.centres[0]) if self.reflects else density

    @cached_property
    def _inverses(self) -> np.ndarray:
        rows = np.linalg.norm(self.factors, axis=2, keepdims=True)
        return np.linalg.inv(self.factors / rows) / rows.mT

    @cached_property
    def log_heights(self) -> np.ndarray:
        """Each component's ln weight less its ln volume, as a column."""
        return (np.log(self.weights) - np.linalg.slogdet(self.factors).logabsdet)[:, None]

    def whitened(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points in each component's own coordinates, and their squared lengths there."""
        white = (points - self.centres[:, None]) @ self._inverses.mT
        return white, np.einsum("knd,knd->kn", white, white)

    def shares(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density, and each component's share of it, from the squared lengths."""
        parts = self.log_heights + _log_student(squares, self.dim, self.df)
        top = parts.max(axis=0)
        shares = np.exp(parts - top)
        return top + np.log(shares.sum(axis=0)), shares / shares.sum(axis=0)

    def log_p(self, points: np.ndarray) -> np.ndarray:
        """The normalised log density at each point."""
        pieces = np.array_split(points, 1 + len(points) * self.centres.size // 2**19)
        return np.concatenate([self.shares(self.whitened(piece)[1])[0] for piece in pieces])

    @np.errstate(invalid="ignore", over="ignore")
    def with_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its gradient at each point."""
        white, squares = self.whitened(points)
        log_p, shares = self.shares(squares)
        pull = shares * (self.df + self.dim) / (self.df + squares)
        return log_p, -((pull[..., None] * white) @ self._inverses).sum(axis=0)

    def sample(self, blocks: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return (blocks, count, dim) quasi-random points. The blocks are independent."""
        mixed = len(self.weights) > 1
        cube = sobol_blocks(blocks, count, self.dim + 1 + mixed, rng)
        # The length and the component matter most, so they take the most even coordinates.
        scores = special.ndtri(cube)
        points = scores[..., 1 + mixed :]
        lengths = np.exp(_log_radii(self.df, self.dim)(scores[..., 0]))
        points *= (lengths / np.sqrt(np.einsum("bnd,bnd->bn", points, points)))[..., None]
        component = np.searchsorted(np.cumsum(self.weights)[:-1], cube[..., 1])
        for each, (centre, factor) in enumerate(zip(self.centres, self.factors)):
            chosen = component == each if mixed else ...
            points[chosen] = centre + points[chosen] @ factor.T
        return points

    def refitted(self, points: np.ndarray) -> "Proposal":
        """One step of expectation-maximisation."""
        squares = self.whitened(points)[1]
        shares = self.shares(squares)[1] + 1e-12
        pull = shares * (self.df + self.dim) / (self.df + squares)
        centres = pull @ points / pull.sum(axis=1, keepdims=True)
        offsets = points - centres[:, None]
        # A pseudo-observation from the old fit keeps a starved component from collapsing.
        scatter = (offsets * pull[..., None]).mT @ offsets + self.factors @ self.factors.mT
        factors = _cholesky(scatter / (pull.sum(axis=1) + 1)[:, None, None])
        return replace(self, weights=shares.sum(axis=1) / shares.sum(), centres=centres, factors=factors)


def _cholesky(scatter: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(scatter + (1e-12 * scatter + 1e-300) * np.eye(scatter.shape[-1]))


def _single(centre: np.ndarray, factor: np.ndarray) -> Proposal:
    return Proposal(np.ones(1), centre[None], factor[None], _ROBUST_DF)


def robust_fit(points: np.ndarray, steps: int = 3) -> Proposal:
    """One Student-t whose centre and scatter resist far-out points."""
    low, centre, high = np.quantile(points, [0.16, 0.5, 0.84], axis=0)
    fit = _single(centre, np.diag(np.where(high > low, (high - low) / 2, points.std(axis=0) + 1e-150)))
    for _ in range(steps):
        fit = fit.refitted(points)
    return fit


def _by_scores(moments: Proposal, points: np.ndarray, gradient: np.ndarray) -> Proposal:
    """Correct the moments by regressing the gradient on the points, which is exact for a normal law."""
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
    parts = fit.log_heights + _log_student(fit.whitened(points)[1] / variance, fit.dim, df)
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


def fit_proposal(target: Density, points: np.ndarray, rng: np.random.Generator) -> Proposal:
    """Return the proposal that fits a density best, judged on draws from it."""
    count, dim = points.shape
    log_p, gradient = target.with_gradient(points)
    moments = _single(points.mean(axis=0), _cholesky(np.atleast_2d(np.cov(points.T, ddof=0))))
    judged = slice(None, None, 1 + count // 1200)
    some, log_p = points[judged], log_p[judged]

    def reflected(fit: Proposal, optimism: float = 0.0) -> _Candidate:
        mirrored = defined(target.log_p(2 * fit.centres[0] - some))
        # Reflection puts mass where the draws cannot judge it when the two halves hardly overlap.
        apart = float(np.mean(mirrored < log_p - 5))
        return _tuned(replace(fit, reflects=True), some, symmetrised(log_p, mirrored), penalty=2 * apart + optimism)

    candidates = [reflected(_by_scores(moments, points, gradient))]
    if candidates[0].misfit > _GOOD_ENOUGH:
        mixture = robust_fit(points, steps=10)
        # Fitted and judged on the same draws, each component looks better than it is by about this much.
        optimism = (dim + 1) * (dim + 2) / count
        candidates += [reflected(moments, optimism), reflected(mixture, optimism)]
        for components in range(2, 7):
            if components * optimism + _GOOD_ENOUGH / 2 > min(candidate.misfit for candidate in candidates):
                break
            mixture = _with_another_component(mixture, points, rng)
            candidates.append(_tuned(mixture, some, log_p, penalty=components * optimism))
    return min(candidates, key=lambda candidate: candidate.misfit + candidate.divergence).proposal
