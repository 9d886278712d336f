"""Sequential Monte Carlo whose estimate comes only from runs that adapt nothing.

Moves tuned on the particles that they move bias the evidence. So a first pilot tempers from the start to the
posterior and leaves a proposal, a second pilot fixes the temperatures and moves that lead from that proposal
to the posterior, and independent runs along this frozen ladder give the estimate and its error. Where the
proposal fits badly, the runs follow the first pilot's ladder from the prior instead.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bfcheck.models.density.densities import Density, defined
from bfcheck.models.estimators.proposal import fit_proposal, robust_fit
from bfcheck.models.estimators.weights import BLOCKS, Cloud
from bfcheck.support.diagnostics import Diagnostic
from bfcheck.support.errors import InputError

MAX_RUNGS = 300
_KEPT_SHARE = 0.5
_MOVES, _LEAPFROGS = 2, 3


@dataclass(frozen=True)
class Rung:
    """A temperature strictly between 0 and 1, and the Hamiltonian move used there."""

    beta: float
    #: The step size times a square root of the particles' covariance.
    stride: np.ndarray


@dataclass(frozen=True)
class Path:
    """The densities start^(1 - beta) * target^beta."""

    start: Density
    target: Density

    @np.errstate(invalid="ignore")
    def log_ratio(self, points: np.ndarray) -> np.ndarray:
        """ln target - ln start."""
        return defined(self.target.log_p(points) - self.start.log_p(points))

    def _tempered(self, beta: float, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cold, cold_slope = self.start.with_gradient(points)
        hot, hot_slope = self.target.with_gradient(points)
        slope = np.nan_to_num((1 - beta) * cold_slope + beta * hot_slope, posinf=0, neginf=0)
        return defined((1 - beta) * cold + beta * hot), slope

    @np.errstate(invalid="ignore", over="ignore")
    def move(self, rung: Rung, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """Make Hamiltonian moves, and return the new points and the share that was accepted."""
        log_p, slope = self._tempered(rung.beta, points)
        accepted = 0.0
        for _ in range(_MOVES):
            # Steps of mixed lengths reach both the narrow and the wide parts of a density.
            step = np.exp(rng.uniform(-1, 0.3, (len(points), 1)))
            momentum = rng.standard_normal(points.shape)
            energy = (momentum**2).sum(axis=1) / 2 - log_p
            trial, trial_slope = points, slope
            for leap in range(_LEAPFROGS):
                momentum = momentum + (step if leap else step / 2) * (trial_slope @ rung.stride)
                trial = trial + step * (momentum @ rung.stride.T)
                trial_log_p, trial_slope = self._tempered(rung.beta, trial)
            momentum += step / 2 * (trial_slope @ rung.stride)
            keep = np.log(rng.random(len(points))) < energy + trial_log_p - (momentum**2).sum(axis=1) / 2
            points = np.where(keep[:, None], trial, points)
            slope = np.where(keep[:, None], trial_slope, slope)
            log_p = np.where(keep, trial_log_p, log_p)
            accepted += keep.mean() / _MOVES
        return points, accepted


def _resample(log_weights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Resample each row systematically. Return flat indices, and the ln mean weight of each row."""
    rows, count = log_weights.shape
    top = log_weights.max(axis=1, keepdims=True).clip(-1e300)
    cumulative = np.cumsum(np.exp(log_weights - top) + 1e-300, axis=1)
    offsets = np.arange(rows)[:, None]
    spokes = offsets + (np.arange(count) + rng.random((rows, 1))) / count
    chosen = np.searchsorted((offsets + cumulative / cumulative[:, -1:]).ravel(), spokes.ravel())
    return chosen, top + np.log(cumulative[:, -1:] / count)


def _next_step(log_ratio: np.ndarray, remaining: float) -> float:
    """The longest step in beta that keeps a set share of the living particles effective."""
    alive = log_ratio[np.isfinite(log_ratio)]
    if not len(alive):
        raise InputError("The log density is NaN or -inf at every draw from the prior. Check it with model.debug().")

    def enough(step: float) -> bool:
        weights = np.exp(step * (alive - alive.max()))
        return bool(weights.sum() ** 2 >= _KEPT_SHARE * len(alive) * (weights**2).sum())

    if enough(remaining):
        return remaining
    low, high = -700.0, math.log(remaining)
    for _ in range(18):
        middle = (low + high) / 2
        low, high = (middle, high) if enough(math.exp(middle)) else (low, middle)
    return math.exp(low)


def _pilot(path: Path, points: np.ndarray, rng: np.random.Generator, settle: bool) -> tuple[np.ndarray, list[Rung]]:
    """Temper adaptively. With `settle`, go on to equally weighted particles of the target itself."""
    ladder: list[Rung] = []
    beta, step_size = 0.0, 1.5 * points.shape[1] ** -0.25
    while beta < 1 and len(ladder) < MAX_RUNGS:
        log_ratio = path.log_ratio(points)
        step = _next_step(log_ratio, 1 - beta)
        beta = 1.0 if step == 1 - beta else beta + step
        if beta == 1 and not settle:
            break
        points = points[_resample(step * log_ratio[None], rng)[0]]
        factor = robust_fit(points).factors[0]
        for _ in range(8):
            rung = Rung(beta, step_size * factor)
            points, accepted = path.move(rung, points, rng)
            step_size *= math.exp(1.5 * (accepted - 0.7))
            if accepted > 0.4:
                break
        ladder.append(rung)
    if settle:
        points = path.move(Rung(1.0, step_size * robust_fit(points).factors[0]), points, rng)[0]
    return points, ladder


@dataclass(frozen=True)
class Smc:
    """Frozen runs along a ladder. `draw(count)` gives (BLOCKS, count, dim) draws of the path's normalised start."""

    path: Path
    ladder: list[Rung]
    draw: Callable[[int], np.ndarray]
    mirror: np.ndarray | None
    rng: np.random.Generator
    #: The most rungs that any pilot needed.
    longest: int

    def cloud(self, count: int) -> Cloud:
        """Make one run of `count` particles for each block. Its last step, to the target, is the weighting."""
        points = self.draw(count).reshape(BLOCKS * count, -1)
        beta, log_z = 0.0, np.zeros((BLOCKS, 1))
        for rung in self.ladder:
            log_weights = (rung.beta - beta) * self.path.log_ratio(points).reshape(BLOCKS, count)
            chosen, log_gain = _resample(log_weights, self.rng)
            beta, log_z = rung.beta, log_z + log_gain
            points = self.path.move(rung, points[chosen], self.rng)[0]
        log_p = self.path.target.log_p(points).reshape(BLOCKS, count)
        log_last = (1 - beta) * self.path.start.log_p(points).reshape(BLOCKS, count) + (beta * log_p if beta else 0)
        log_weights = log_z - math.log(BLOCKS * count) - np.where(np.isfinite(log_last), log_last, np.inf)
        check = Diagnostic.of("tempering", self.longest, MAX_RUNGS - 1, "the number of rungs")
        return Cloud(points.reshape(BLOCKS, count, -1), log_weights, self.mirror, log_p, (check,))


class Pilot:
    """An adaptive run from `particles`, which are draws of the density `start`, and the proposal that it leaves."""

    def __init__(self, target: Density, start: Density, particles: np.ndarray, rng: np.random.Generator) -> None:
        self.start, self._path, self._rng = start, Path(start, target), rng
        self.particles, self._ladder = _pilot(self._path, particles, rng, settle=True)
        self.proposal = fit_proposal(target, self.particles, rng)
        if (dim := particles.shape[1]) > len(particles) // 16:
            # Too few particles to fit so many dimensions, but more are cheap on the short way from this first fit.
            more = self.proposal.sample(1, 32 << dim.bit_length(), rng)[0]
            self.particles = _pilot(Path(self.proposal, target), more, rng, settle=True)[0]
            self.proposal = fit_proposal(target, self.particles, rng)

    def from_proposal(self) -> Smc:
        """Runs that start at the proposal. They are short, and quasi-random until their first resampling."""
        proposal, rng = self.proposal, self._rng
        path = Path(proposal, proposal.matching(self._path.target))
        ladder = _pilot(path, proposal.sample(1, 1024, rng)[0], rng, settle=False)[1]
        longest = max(len(ladder), len(self._ladder))
        return Smc(path, ladder, lambda count: proposal.sample(BLOCKS, count, rng), proposal.mirror, rng, longest)

    def from_start(self, draw: Callable[[int], np.ndarray]) -> Smc:
        """Runs along the pilot's own ladder, for a posterior that no proposal fits."""
        return Smc(
            self._path, [rung for rung in self._ladder if rung.beta < 1], draw, None, self._rng, len(self._ladder)
        )
