"""Quantiles of an effect's posterior, and their ranges over a set of priors."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from bfcheck.closed_form.bounds.extremes import Extremes, extremes, point_extremes
from bfcheck.closed_form.effects.integral import Likelihood, flat, integrand
from bfcheck.closed_form.effects.priors import EffectPrior, densities, parameters
from bfcheck.closed_form.numerics.quadrature import Cumulative, in_chunks, log_integral
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.problems.priors.correlation import StretchedBeta
from bfcheck.problems.priors.protocol import Box, Experts, Member, PriorSet
from bfcheck.problems.priors.sets import Contaminated, has_contamination
from bfcheck.support.checks import Numbers
from bfcheck.support.errors import InputError

_BISECTIONS = 40


def shown(prior: EffectPrior, effect: Numbers) -> Numbers:
    """An effect on the user's scale."""
    return np.tanh(effect) if isinstance(prior, StretchedBeta) else effect


def quantiles(likelihood: Likelihood, prior: EffectPrior, shares: Numbers) -> np.ndarray:
    """The effects below which the posterior has these shares. They broadcast against the prior's arrays."""

    def some(loc: Numbers, scale: Numbers, shares: Numbers) -> np.ndarray:
        (loc, scale, shares), shape = flat(loc, scale, shares)
        priors = densities(prior, loc, scale)
        offsets = Cumulative(*integrand(likelihood, priors)).quantile(shares)
        return shown(prior, priors.centre + np.where(scale > 0, offsets, 0)).reshape(shape)

    return in_chunks(some, 128, *parameters(prior), shares)


def curves(likelihood: Likelihood, prior: EffectPrior, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The densities of one prior and of its posterior at these effects, on the user's scale."""
    priors, on_fishers = densities(prior, *flat(*parameters(prior))[0]), isinstance(prior, StretchedBeta)
    log_f, breaks = integrand(likelihood, priors)
    offsets, case = (np.arctanh(effects) if on_fishers else effects) - priors.centre, np.zeros(1, int)
    factor = ((priors.low <= offsets) & (offsets <= priors.high)) / (1 - effects**2 if on_fishers else 1)
    return factor * np.exp(priors.log_density(case, offsets)), factor * np.exp(
        log_f(case, offsets) - log_integral(log_f, breaks)
    )


class _Quantiles(ClosedForm):
    """Lets the search for a Bayes factor's extremes find those of quantiles: each share is a case."""

    costly = True

    def __init__(self, likelihood: Likelihood, shares: np.ndarray, box: Box) -> None:
        self._likelihood, self._shares, self.shape = likelihood, shares, shares.shape
        # Under a normal prior every quantile rises with the mean, so the extremes lie on the box's edges.
        self.single_peaked = getattr(box, "df", 1) == math.inf

    def log_bf10(self, prior: Any, cases: np.ndarray | None = None) -> Numbers:
        return quantiles(self._likelihood, prior, self._shares[cases])

    def standard_error(self, cases: np.ndarray) -> Numbers:
        return self._likelihood.width


class _Contaminated(_Quantiles):
    """The furthest that a free share can move each quantile down (`side` -1) or up (1).

    It does most as one point, at the most likely effect beyond the quantile (Sivaganesan and Berger, 1989).
    """

    def __init__(
        self, likelihood: Likelihood, shares: np.ndarray, box: Box, free: Contaminated, peak: float, side: int
    ) -> None:
        super().__init__(likelihood, shares, box)
        self._free, self._peak, self._side, self.single_peaked = free, peak, side, False

    def log_bf10(self, prior: Any, cases: np.ndarray | None = None) -> Numbers:
        (loc, scale, shares), shape = flat(*parameters(prior), self._shares[cases])
        likelihood, free, side, case = self._likelihood, self._free, self._side, np.zeros(1, int)
        # A point mass is the limit of a narrow prior.
        priors = densities(prior, loc, np.maximum(scale, 1e-7 * likelihood.width))
        base = Cumulative(*integrand(likelihood, priors))
        low = np.minimum(priors.centre + base.low, max(self._peak - likelihood.reach, free.lower))
        high = np.maximum(priors.centre + base.high, min(self._peak + likelihood.reach, free.upper))
        for _ in range(_BISECTIONS):
            x = (low + high) / 2
            spot = np.clip(side * np.maximum(side * x, side * self._peak), free.lower, free.upper)
            odds = (
                np.exp((likelihood.log_ratio(case, spot) - base.log_total).clip(max=300))
                * free.epsilon
                / (1 - free.epsilon)
            )
            odds = np.where(side * (spot - x) >= 0, odds, self._least_odds(base))
            short = (base.share_below(x - priors.centre) + odds * (spot <= x if side < 0 else spot < x)) / (
                1 + odds
            ) < shares
            low, high = np.where(short, x, low), np.where(short, high, x)
        return low.reshape(shape)

    def _least_odds(self, base: Cumulative) -> Numbers:
        """Where the share cannot get beyond the quantile, it does least harm at its least likely place."""
        ends = np.array([self._free.lower, self._free.upper])
        if not np.isfinite(ends).all():
            return 0.0
        log_least = self._likelihood.log_ratio(np.zeros(1, int), ends).min()
        return np.exp((log_least - base.log_total).clip(max=300)) * self._free.epsilon / (1 - self._free.epsilon)


def quantile_ranges(
    closed_form: ClosedForm, priors: PriorSet, shares: np.ndarray
) -> tuple[np.ndarray, list[list[Member]]]:
    """The least (row 0) and greatest (row 1) value of each quantile over a set, and the priors that give them.

    For a contamination class, those are its base priors.
    """
    likelihood = cast(Likelihood, closed_form.likelihood)
    if isinstance(priors, Experts):
        found = [quantile_ranges(closed_form, each, shares) for each in priors.members.values()]
    elif isinstance(priors, Contaminated):
        if priors.epsilon == 1 or has_contamination(priors.base):
            raise InputError(
                "The posterior has no useful bounds if all of the prior is free, or if classes are nested."
            )
        peak, found = float(point_extremes(closed_form, -math.inf, math.inf)[0][1, 0]), []
        for box in priors.boxes():
            down, up = (extremes(_Contaminated(likelihood, shares, box, priors, peak, side), box) for side in (-1, 1))
            found.append((np.array([down.values[0], up.values[1]]), _members([down, up], len(shares))))
    else:
        ends = extremes(_Quantiles(likelihood, shares, cast(Box, priors)), priors)
        return np.array(ends.values), _members([ends, ends], len(shares))
    values = np.array([each for each, _ in found])
    best = values[:, 0].argmin(axis=0), values[:, 1].argmax(axis=0)
    members = [[found[at][1][side][case] for case, at in enumerate(best[side])] for side in range(2)]
    return np.array([values[:, 0].min(axis=0), values[:, 1].max(axis=0)]), members


def _members(by_side: Sequence[Extremes], cases: int) -> list[list[Member]]:
    return [[each.prior(side, case) for case in range(cases)] for side, each in enumerate(by_side)]
