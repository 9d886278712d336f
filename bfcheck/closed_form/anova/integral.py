"""The integral over a model's g's, by quasi-random points that follow the integrand's profiles through its peak."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bfcheck.closed_form.anova.marginal import FAR, Marginal
from bfcheck.support.errors import ExactFitError
from bfcheck.support.sobol import digital_shifts, shifted_sobol

_BLOCKS, _FIRST_COUNT, _MOST_COUNT = 8, 64, 2**16
# The standard error in ln BF that is sought while points are cheap, and the one beyond that. A Bayes factor is the
# ratio of two integrals.
_FINE, _GOOD = 1.5e-4, 6e-4
_CHEAP_WORK, _MOST_WORK = 2e7, 3e9
# Places along each axis, in standard deviations: close near the peak, and reaching far into an exponential tail.
_KNOTS = 2.5 * np.sinh(np.linspace(-3, 3, 61))
# The profiles are flattened by this power for all axes together, since slices have lighter tails than margins.
_FLATTENING = 0.25
_STEP, _LENGTHS = 0.02, np.array([0, 0.1, 0.3, 1, 2])

type LogDensity = Callable[[np.ndarray], np.ndarray]
# The peak of ln g must lie this far inside the range that can be computed.
_CLEARANCE = 4


class Points(NamedTuple):
    """(blocks, count, dim) values of ln g, and their weights in the integral."""

    log_g: np.ndarray
    log_weights: np.ndarray

    @property
    def estimate(self) -> tuple[float, float]:
        """ln of the integral, and its standard error."""
        top = self.log_weights.max()
        means = np.exp(self.log_weights - top).mean(axis=1)
        return float(top + np.log(means.mean())), float(means.std(ddof=1) / means.mean() / math.sqrt(_BLOCKS))


def _peak(log_f: LogDensity, place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method by differences. Return the peak, and a triangular root of the inverse curvature there."""
    dim = len(place)
    first, second = np.triu_indices(dim, 1)
    offsets = _STEP * np.concatenate(
        [np.zeros((1, dim)), np.eye(dim), -np.eye(dim), np.eye(dim)[first] + np.eye(dim)[second]]
    )
    for _ in range(100):
        values = log_f(place + offsets)
        up, down, both = np.split(values[1:] - values[0], [dim, 2 * dim])
        curvature = np.diag(-(up + down) / _STEP**2)
        curvature[first, second] = curvature[second, first] = (up[first] + up[second] - both) / _STEP**2
        sizes, axes = np.linalg.eigh(curvature)
        cov = axes / np.maximum(abs(sizes), 0.1) @ axes.T
        step = cov @ (slope := (up - down) / (2 * _STEP))
        if step @ slope < 0.05:
            place = place + step
            break
        trials = place + _LENGTHS[:, None] * step / max(abs(step).max() / 2, 1)
        if not (best := log_f(trials).argmax()):
            break
        place = trials[best]
    return place, np.linalg.cholesky(cov)


class _Profiles:
    """A product of densities that are exponential between knots, in the coordinates of the peak's curvature."""

    def __init__(self, log_f: LogDensity, start: np.ndarray) -> None:
        (self.centre, self._root), dim = _peak(log_f, start), len(start)
        heights = log_f((self.centre + _KNOTS[:, None] * self._root.T[:, None]).reshape(-1, dim)).reshape(dim, -1)
        heights = (heights - heights.max(axis=1, keepdims=True)) * (1 - _FLATTENING * (dim > 1) / math.sqrt(dim))
        # A floor keeps every weight bounded where the slices say nothing of the rest.
        self._heights = np.logaddexp(heights, -7 - abs(_KNOTS) / 2) if dim > 1 else heights.clip(-60)
        self._rises = np.diff(self._heights) + 1e-9
        masses = np.exp(self._heights[:, :-1]) * np.diff(_KNOTS) * np.expm1(self._rises) / self._rises
        self._log_volume = np.log(masses.sum(axis=1) * self._root.diagonal()).sum()
        self._shares = masses / masses.sum(axis=1, keepdims=True)
        self._before = np.cumsum(self._shares, axis=1) - self._shares

    def placed(self, cube: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points that those of the unit cube stand for, and their log density."""
        places, log_q = np.empty(cube.shape), np.full(len(cube), -self._log_volume)
        for axis, along in enumerate(cube.T):
            piece = np.searchsorted(self._before[axis], along, "right") - 1
            rise = self._rises[axis].take(piece)
            gain = np.log1p(
                ((along - self._before[axis].take(piece)) / self._shares[axis].take(piece)).clip(0, 1) * np.expm1(rise)
            )
            places[:, axis] = _KNOTS.take(piece) + np.diff(_KNOTS).take(piece) * gain / rise
            log_q += self._heights[axis].take(piece) + gain
        return self.centre + places @ self._root.T, log_q


def integrate_gs(model: Marginal, scales: Mapping[str, float], seed: Sequence[int]) -> Points:
    """Points whose weights give a model's Bayes factor against the intercept alone."""
    if not model.kinds:
        return Points(np.empty((_BLOCKS, 1, 0)), np.zeros((_BLOCKS, 1)))
    centres = 2 * np.log([scales[kind] for kind in model.kinds])

    def log_f(log_g: np.ndarray) -> np.ndarray:
        above = np.maximum(log_g - centres, -30)
        return model.log_bf(log_g) - (above + np.exp(-above) + math.log(2 * math.pi)).sum(axis=1) / 2

    profiles, dim = _Profiles(log_f, centres), len(centres)
    if profiles.centre.max() > FAR - _CLEARANCE:
        raise ExactFitError(
            "The terms explain the outcome almost exactly, so there is no error to test them against. If the outcome "
            "is constant within a random factor's levels, use one row for each level."
        )
    shifts = digital_shifts(_BLOCKS, dim, np.random.default_rng(seed))
    found, count = Points(np.empty((_BLOCKS, 0, dim)), np.empty((_BLOCKS, 0))), _FIRST_COUNT * min(dim, 4) ** 2
    count = 1 << int(min(count, max(_MOST_WORK / 16 / _BLOCKS / model.work, 16))).bit_length() - 1
    while True:
        log_g, log_q = profiles.placed(shifted_sobol(shifts, found.log_weights.shape[1], count).reshape(-1, dim))
        more = log_g.reshape(_BLOCKS, -1, dim), (log_f(log_g) - log_q).reshape(_BLOCKS, -1)
        found = Points(*(np.concatenate(each, axis=1) for each in zip(found, more)))
        work = 2 * count * _BLOCKS * (model.work + 100 * dim)
        if found.estimate[1] < (_FINE if work < _CHEAP_WORK else _GOOD) or work > _MOST_WORK or count == _MOST_COUNT:
            return found
        count *= 2
