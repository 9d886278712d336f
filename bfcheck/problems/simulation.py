"""Simulated effects and data, for planning, calibration and studies."""

import math

import numpy as np
from scipy import stats

from bfcheck.problems.data.t_test import OneSample, Sample, TwoSample
from bfcheck.problems.priors.effect import Prior
from bfcheck.support.checks import number
from bfcheck.support.errors import InputError


def draw_effects(effect: float | Prior, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw effect sizes from a prior, or repeat a fixed one."""
    if not isinstance(effect, Prior):
        return np.full(count, number(effect, "effect", limit=1e6))
    loc, scale = effect.single()
    if scale == 0:
        return np.full(count, loc)
    low, high = (effect.lower - loc) / scale, (effect.upper - loc) / scale
    if math.isinf(effect.df):
        return loc + scale * stats.truncnorm.rvs(low, high, size=count, random_state=rng)
    # Quantiles keep their precision in the left tail, so an interval on the right is mirrored.
    sign = -1 if low > 0 else 1
    start, end = sorted(stats.t.cdf([sign * low, sign * high], effect.df))
    if start == end:
        raise InputError(f"{effect} has no mass in its interval, to machine precision. Widen the interval.")
    return loc + sign * scale * stats.t.ppf(rng.uniform(start, end, count), effect.df)


def draw_sample(effect: float, n: int, m: int | None, rng: np.random.Generator) -> Sample:
    """Draw normal data with this standardised effect: two groups, or one if `m` is None."""
    x = rng.standard_normal(n) + effect
    return OneSample(x) if m is None else TwoSample(x, rng.standard_normal(m))
