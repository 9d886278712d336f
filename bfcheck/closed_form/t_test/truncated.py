"""Bayes factors of a t value for priors cut to an interval, by a formula or by adaptive quadrature."""

import math

import numpy as np
from scipy import special

from bfcheck.closed_form.numerics.quadrature import log_integral
from bfcheck.closed_form.t_test.gonen import likelihood_peak, log_bf_normal, log_likelihood_ratio
from bfcheck.support.checks import Numbers
from bfcheck.support.errors import InputError

#: Below this t, the share of a half-normal posterior on its side underflows.
LOWEST_T = -30.0
# The integral reaches this many of the likelihood's widths beyond its peak, where that has fallen by e^40.
_REACH = 9


def _log_kernel(prior_df: float, start: Numbers, offset: Numbers) -> Numbers:
    """ln of the standard prior's density at start + offset, over that at start. Exact far out in a tail."""
    rise = offset * (2 * start + offset)
    if math.isinf(prior_df):
        return -rise / 2
    return -(prior_df + 1) / 2 * np.log1p(rise / (prior_df + start * start))


def _log_relative_mass(prior_df: float, low: Numbers, high: Numbers) -> Numbers:
    """ln of the standard prior's mass in [low, high], over its density at the interval's point nearest 0."""
    near, far = np.minimum(abs(low), abs(high)), np.maximum(abs(low), abs(high))
    spans_zero = (low < 0) & (high > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        if math.isinf(prior_df):
            both_sides = special.erf(near / math.sqrt(2)) + special.erf(far / math.sqrt(2))
            beyond = np.exp((near - far) * (near + far) / 2) * special.erfcx(far / math.sqrt(2))
            one_side = special.erfcx(near / math.sqrt(2)) - beyond
            log_mass = np.log(np.where(spans_zero, both_sides, one_side) * math.sqrt(math.pi / 2))
        else:
            both_sides = sum(special.betainc(0.5, prior_df / 2, 1 / (1 + prior_df / end**2)) for end in (near, far))
            one_side = special.stdtr(prior_df, -near) - special.stdtr(prior_df, -far)
            log_peak = -special.betaln(0.5, prior_df / 2) - math.log(prior_df) / 2
            log_density = log_peak + _log_kernel(prior_df, 0.0, np.where(spans_zero, 0, near))
            log_mass = np.log(np.where(spans_zero, both_sides / 2, one_side)) - log_density
    if not np.isfinite(log_mass).all():
        raise InputError("The prior has no mass in its interval, to machine precision. Widen the interval.")
    return log_mass


def log_mass(prior_df: float, loc: Numbers, scale: Numbers, lower: float, upper: float) -> Numbers:
    """ln of the prior's mass in [lower, upper], up to a constant that depends on `prior_df` alone."""
    low, high = (lower - loc) / scale, (upper - loc) / scale
    return _log_relative_mass(prior_df, low, high) + _log_kernel(prior_df, 0.0, np.clip(0, low, high))


def log_bf_half_normal(t: Numbers, df: Numbers, mean: Numbers, var: Numbers) -> Numbers:
    """ln BF10 for the positive half of N(0, var): the whole prior's, times twice the posterior's positive share.

    `mean` is 0. The share underflows below t = `LOWEST_T`.
    """
    share = special.stdtr(df + 1, t * np.sqrt((df + 1) * var / (df * (1 + var) + t * t)))
    return log_bf_normal(t, df, mean, var) + np.log(2 * share)


def log_bf_truncated(
    t: Numbers, df: Numbers, loc: Numbers, scale: Numbers, lower: Numbers, upper: Numbers, prior_df: float
) -> Numbers:
    """ln BF10 for a normal or Student-t prior on the noncentrality, renormalised on [lower, upper]."""
    arrays = np.broadcast_arrays(t, df, loc, scale, lower, upper)
    t, df, loc, scale, lower, upper = (each.ravel().astype(float) for each in arrays)
    # Offsets from the prior's highest point keep their precision however narrow the prior is.
    centre = np.clip(loc, lower, upper)
    point = scale == 0
    scale = np.where(point, 1.0, scale)
    start = (centre - loc) / scale

    peak, width = likelihood_peak(t, df)
    peak = np.clip(peak, lower, upper) - centre
    first = np.maximum(lower - centre, np.minimum(peak, 0) - _REACH * width)
    last = np.minimum(upper - centre, np.maximum(peak, 0) + _REACH * width)
    narrowest = np.minimum(scale / np.maximum(1, abs(start)), last - first)
    ladder = narrowest[:, None] * ((last - first) / narrowest)[:, None] ** np.linspace(0, 1, 6)
    around_peak = peak[:, None] + width[:, None] * np.array([-8, -4, -1.5, 1.5, 4, 8])
    breaks = np.column_stack([-ladder, np.zeros_like(t), ladder, around_peak])
    breaks = np.sort(np.clip(breaks, first[:, None], last[:, None]))

    def log_integrand(case: np.ndarray, offset: np.ndarray) -> np.ndarray:
        log_prior = _log_kernel(prior_df, start[case], offset / scale[case])
        return log_likelihood_ratio(t[case], df[case], centre[case] + offset) + log_prior

    log_normaliser = _log_relative_mass(prior_df, (lower - loc) / scale, (upper - loc) / scale) + np.log(scale)
    log_bf = log_integral(log_integrand, breaks) - log_normaliser
    if point.any():
        log_bf[point] = log_likelihood_ratio(t[point], df[point], centre[point])
    return log_bf.reshape(arrays[0].shape)
