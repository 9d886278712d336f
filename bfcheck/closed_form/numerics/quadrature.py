"""One-dimensional integrals on the log scale, for many integrands at once."""

import math
from collections.abc import Callable, Iterator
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


#: ln of many integrands, as a function of (case, x). The two broadcast.
type LogIntegrand = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _panels(log_f: LogIntegrand, breaks: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Halve panels until two rules agree. Yield the settled ones' case, left end, width and ln area, and the totals."""
    nodes, weights = _gauss_pair()
    widths = breaks[:, 1:] - breaks[:, :-1]
    case, panel = np.nonzero(widths > 0)
    left, width = breaks[case, panel], widths[case, panel]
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
        done = log_error <= (total + np.log(_ROUGH_TOLERANCE + 1e-13 * abs(total)))[case]
        if (
            done.all()
            or (done := done | (depth == _MOST_HALVINGS - 1) | (np.bincount(case)[case] > _MOST_PANELS)).all()
        ):
            yield case, left, width, log_area, total
            return
        np.logaddexp.at(settled, case[done], log_area[done])
        yield case[done], left[done], width[done], log_area[done], settled
        case, left, width = case[~done], left[~done], width[~done] / 2
        case, left, width = (
            np.concatenate([case, case]),
            np.concatenate([left, left + width]),
            np.concatenate([width, width]),
        )


def log_integral(log_f: LogIntegrand, breaks: np.ndarray) -> np.ndarray:
    """Return ln of the integral of exp(log_f) over each row of sorted breakpoints, which must bracket every peak."""
    return list(_panels(log_f, breaks))[-1][-1]


class Cumulative:
    """The distribution functions of the same integrands. Each method takes and gives one value for each case."""

    def __init__(self, log_f: LogIntegrand, breaks: np.ndarray) -> None:
        rounds = list(_panels(log_f, breaks))
        case, left, width, log_area = (np.concatenate(each) for each in list(zip(*rounds))[:4])
        order, self._log_f, self.log_total = np.lexsort((left, case)), log_f, rounds[-1][-1]
        self._case, self._left, self._width = case[order], left[order], width[order]
        self._shares = np.exp(log_area[order] - self.log_total[self._case])
        self._cases = np.arange(len(breaks))
        self._first = np.searchsorted(self._case, self._cases)
        before = np.cumsum(self._shares) - self._shares
        self._before = before - before[self._first][self._case]
        self.low, self.high = breaks[:, 0], breaks[:, -1]

    def density(self, x: np.ndarray) -> np.ndarray:
        """The normalised density at (cases, points) places."""
        return np.exp(self._log_f(self._cases[:, None], x) - self.log_total[:, None])

    def _last(self, starts: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self._first + np.maximum(np.add.reduceat(starts <= values[self._case], self._first) - 1, 0)

    def _within(self, panel: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (nodes, weights), left = _gauss_pair(), self._left[panel]
        heights = self.density(left[:, None] + (x - left)[:, None] * nodes)
        return self._before[panel] + (x - left) * (heights @ weights[:, 0]), heights[:, -1]

    def share_below(self, x: np.ndarray) -> np.ndarray:
        """The distribution function."""
        x = np.clip(x, self.low, self.high)
        return self._within(self._last(self._left, x), x)[0]

    def quantile(self, share: np.ndarray) -> np.ndarray:
        """Its inverse: read off a table within the right panel, and corrected by Newton's method."""
        panel = self._last(self._before, share)
        left, width = self._left[panel], self._width[panel]
        table = np.cumsum(self.density(left[:, None] + width[:, None] * (np.arange(24) + 0.5) / 24), axis=1)
        passed = table / table[:, -1:] < ((share - self._before[panel]) / self._shares[panel])[:, None]
        x = left + width * (passed.sum(axis=1) + 0.5) / 24
        for _ in range(3):
            below, height = self._within(panel, x)
            x = np.clip(x + np.clip((share - below) / height.clip(1e-300), -width / 16, width / 16), left, left + width)
        return x


def student_tail(t: float, df: float) -> float:
    """The two-sided p value of a t statistic. SciPy has it too, but takes as long to load as a command takes."""
    start = math.asinh(abs(t) / math.sqrt(df))
    breaks = np.array([[0.0], [start]]) + np.append(0, np.geomspace(0.1 / (df * math.tanh(start) + df**0.5), 40, 8))
    whole, tail = log_integral(lambda _, u: -df * log_cosh(u), breaks)
    return math.exp(tail - whole)


def log_cosh(x: Numbers) -> Numbers:
    """ln cosh x, with no overflow far out and no cancellation near 0."""
    size = np.minimum(abs(x), 20)
    return np.log1p(2 * np.sinh(size / 2) ** 2) + (abs(x) - size)


def log_mix(log_kept: Numbers, log_moved: Numbers, epsilon: Numbers) -> Numbers:
    """ln BF10 of a prior with a share epsilon moved elsewhere. The Bayes factor is linear in the prior."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-epsilon) + log_kept, np.log(epsilon) + log_moved)
