"""One-dimensional integrals on the log scale, for many integrands at once."""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from bfcheck.support.checks import Numbers

#: Terms this many e-folds below the largest are left out: 2e-9 of it.
NEGLIGIBLE = 20.0
# Where the rough rule is this close to the fine one, the fine one is good to about 1e-12.
_ROUGH_TOLERANCE = 3e-7
# Halving stops at the precision of floats, or when an integral has so many open panels that they show only noise.
_MOST_HALVINGS, _MOST_PANELS = 60, 512


def log_sum(log_terms: np.ndarray) -> Numbers:
    """ln of the sum over the last axis, whose largest term must be finite. SciPy's takes ten times as long."""
    top = log_terms.max(axis=-1, keepdims=True)
    return np.log(np.exp(log_terms - top).sum(axis=-1)) + top[..., 0]


def with_node_axis(value: Numbers) -> Numbers:
    """Give an array a last axis along which quadrature nodes can broadcast."""
    return value[..., None] if isinstance(value, np.ndarray) else value


def largest(value: Numbers) -> float:
    """The largest entry, without NumPy's overhead for a plain float."""
    return value.max() if isinstance(value, np.ndarray) else value


def in_chunks(function: Callable[..., Numbers], size: int, *arguments: Numbers) -> Numbers:
    """Apply an elementwise function to `size` cases at a time, so that its nodes stay in the cache."""
    arrays = [argument for argument in arguments if isinstance(argument, np.ndarray)]
    if not arrays or (whole := np.broadcast(*arrays)).size <= size:
        return function(*arguments)
    flat = [np.broadcast_to(each, whole.shape).ravel() if np.ndim(each) else each for each in arguments]
    pieces = [
        function(*(each[start : start + size] if np.ndim(each) else each for each in flat))
        for start in range(0, whole.size, size)
    ]
    return np.concatenate(pieces).reshape(whole.shape)


@lru_cache(maxsize=256)
def inverse_gamma_rule(df: float, reach: int, decay: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes g and log weights for E[f(g)] under g ~ InverseGamma(df/2, df/2).

    f may rise until ln g = `reach`, and from there falls like g^(-decay/2). The trapezoid rule in ln g
    converges geometrically; the step holds its error near 1e-9.
    """
    half, slope = df / 2, (df + decay) / 2
    step = 2 * math.pi / (9 + 5 * math.sqrt(slope))
    lowest = -math.log((2 * NEGLIGIBLE + 10 * decay + df) / half)
    log_g = np.arange(lowest, reach + (NEGLIGIBLE + half) / slope + math.log(decay), step)
    log_weights = half * (math.log(half) - log_g - np.exp(-log_g)) - math.lgamma(half) + math.log(step)
    return np.exp(log_g), log_weights


@cache
def _gauss_pair() -> tuple[np.ndarray, np.ndarray]:
    """Nodes of a 14-point Gauss and an 8-point Lobatto rule on [0, 1], and one column of weights for each.

    Lobatto's nodes include the ends, so the tail of a peak in the next panel cannot go unseen.
    """
    fine, fine_weights = np.polynomial.legendre.leggauss(14)
    legendre = np.polynomial.Legendre.basis(7)
    rough = np.concatenate([[-1], legendre.deriv().roots().real, [1]])
    rough_weights = 2 / (8 * 7 * legendre(rough) ** 2)
    weights = np.zeros((22, 2))
    weights[:14, 0], weights[14:, 1] = fine_weights / 2, rough_weights / 2
    return (np.concatenate([fine, rough]) + 1) / 2, weights


def log_integral(log_f: Callable[[np.ndarray, np.ndarray], np.ndarray], breaks: np.ndarray) -> np.ndarray:
    """Return ln of the integral of exp(log_f(case, x)) over each row of sorted breakpoints.

    Panels are halved until two rules agree. The breakpoints must bracket every peak.
    """
    nodes, weights = _gauss_pair()
    case, panel = np.nonzero(np.diff(breaks) > 0)
    left, width = breaks[case, panel], np.diff(breaks)[case, panel]
    settled = np.full(len(breaks), -np.inf)
    for depth in range(_MOST_HALVINGS):
        values = log_f(case[:, None], left[:, None] + width[:, None] * nodes)
        top = values.max(axis=1)
        fine, rough = (np.exp(values - top[:, None]) @ weights).T * width
        with np.errstate(divide="ignore"):
            log_area, log_error = top + np.log(fine), top + np.log(abs(fine - rough))
        total = settled.copy()
        np.logaddexp.at(total, case, log_area)
        # Rounding in a huge log integrand is noise that no amount of halving removes.
        allowed = total + np.log(_ROUGH_TOLERANCE + 1e-13 * abs(total))
        done = (log_error <= allowed[case]) | (depth == _MOST_HALVINGS - 1) | (np.bincount(case)[case] > _MOST_PANELS)
        np.logaddexp.at(settled, case[done], log_area[done])
        if done.all():
            break
        case, left, width = case[~done], left[~done], width[~done] / 2
        case, left, width = np.tile(case, 2), np.concatenate([left, left + width]), np.tile(width, 2)
    return settled


def log_mix(log_kept: Numbers, log_moved: Numbers, epsilon: Numbers) -> Numbers:
    """ln BF10 of a prior with a share epsilon moved elsewhere. The Bayes factor is linear in the prior."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-epsilon) + log_kept, np.log(epsilon) + log_moved)
