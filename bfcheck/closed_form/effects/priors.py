"""Densities and masses of the priors on an effect. A correlation's is taken on Fisher's scale, atanh(rho)."""

import math
from typing import NamedTuple

import numpy as np

from bfcheck.closed_form.numerics.quadrature import LogIntegrand, log_cosh
from bfcheck.problems.priors.correlation import StretchedBeta
from bfcheck.problems.priors.effect import Prior
from bfcheck.support.checks import Numbers
from bfcheck.support.errors import InputError

type EffectPrior = Prior | StretchedBeta


def _log_kernel(prior_df: float, start: Numbers, offset: Numbers) -> Numbers:
    """ln of the standard prior's density at start + offset, over that at start. Exact far out in a tail."""
    rise = offset * (2 * start + offset)
    if math.isinf(prior_df):
        return -rise / 2
    return -(prior_df + 1) / 2 * np.log1p(rise / (prior_df + start * start))


def _log_relative_mass(prior_df: float, low: Numbers, high: Numbers) -> Numbers:
    """ln of the standard prior's mass in [low, high], over its density at the interval's point nearest 0."""
    if np.all(np.isinf(low) & np.isinf(high)):
        whole = (
            math.log(2 * math.pi) / 2 if math.isinf(prior_df) else log_beta(0.5, prior_df / 2) + math.log(prior_df) / 2
        )
        return whole + np.zeros(np.shape(low))
    # Imported here because SciPy would double the start-up time of the commonest command.
    from scipy import special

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


def log_beta(a: float, b: Numbers) -> Numbers:
    """ln B(a, b) for a small a. For a large b, the difference of two ln Gammas would cancel."""
    if isinstance(b, np.ndarray):
        distinct, places = np.unique(b, return_inverse=True) if b.size > 1 else (b.ravel(), np.zeros(b.shape, int))
        return np.array([log_beta(a, each) for each in distinct.tolist()])[places].reshape(b.shape)
    if b > 1e5:
        return math.lgamma(a) - a * math.log(b) - a * (a - 1) / (2 * b)
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _log_beta_mass(prior: StretchedBeta) -> Numbers:
    """ln of the integral of cosh(z)^(-2 / kappa) over the prior's interval."""
    whole, (near, far) = log_beta(0.5, 1 / prior.scale), sorted(map(abs, (prior.lower, prior.upper)))
    if far == 1 and near in (0, 1):
        return whole + math.log((1 + near) / 2)
    from scipy import special

    beyond = [special.betaincc(0.5, 1 / prior.scale, end**2) / 2 for end in (near, far)]
    if not np.all((share := 1 - sum(beyond) if prior.lower < 0 < prior.upper else beyond[0] - beyond[1]) > 0):
        raise InputError("The prior has no mass in its interval, to machine precision. Widen the interval.")
    return whole + np.log(share)


def log_mass(prior: EffectPrior) -> Numbers:
    """ln of the mass that a prior's interval had before the cut, up to a constant that no interval changes."""
    if isinstance(prior, StretchedBeta):
        return _log_beta_mass(prior)
    low, high = ((end - np.float64(prior.loc)) / prior.scale for end in (prior.lower, prior.upper))
    return _log_relative_mass(prior.df, low, high) + _log_kernel(prior.df, 0.0, np.clip(0, low, high))


class PriorDensities(NamedTuple):
    """Many priors, each about its highest point, since offsets from there keep their precision in a narrow one."""

    centre: np.ndarray
    #: The support, as offsets.
    low: np.ndarray
    high: np.ndarray
    #: The distance over which each falls near its centre; 0 for a point mass.
    width: np.ndarray
    #: Of (case, offset).
    log_density: LogIntegrand


def parameters(prior: EffectPrior) -> tuple[Numbers, Numbers]:
    """The numbers in which the members of a box differ."""
    return getattr(prior, "loc", 0.0), prior.scale


def densities(family: EffectPrior, loc: np.ndarray, scale: np.ndarray) -> PriorDensities:
    """The priors of a family that have these `parameters`."""
    if isinstance(family, StretchedBeta):
        lower, upper = (math.atanh(end) if abs(end) < 1 else end * math.inf for end in (family.lower, family.upper))
        centre, log_total = np.clip(loc, lower, upper), _log_beta_mass(family.member(scale)) + np.zeros(len(loc))
        width = scale / (2 * abs(np.tanh(centre)) + np.sqrt(2 * scale))
        return PriorDensities(
            centre,
            lower - centre,
            upper - centre,
            width,
            lambda case, x: -2 / scale[case] * log_cosh(centre[case] + x) - log_total[case],
        )
    centre, unit = np.minimum(np.maximum(loc, family.lower), family.upper), np.where(scale == 0, 1.0, scale)
    start = (centre - loc) / unit
    log_total = _log_relative_mass(family.df, (family.lower - loc) / unit, (family.upper - loc) / unit) + np.log(unit)
    return PriorDensities(
        centre,
        family.lower - centre,
        family.upper - centre,
        scale / np.maximum(1, abs(start)),
        lambda case, x: _log_kernel(family.df, start[case], x / unit[case]) - log_total[case],
    )
