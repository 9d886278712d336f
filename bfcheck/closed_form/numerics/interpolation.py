"""A cheap copy of a costly smooth function of one variable, built only where it is asked for."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

_DEGREE = 13
_NODES = chebyshev.chebpts1(_DEGREE + 1)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))
# A panel is halved until its last coefficients are this small, absolutely and beside the function's size.
_ABSOLUTE, _RELATIVE, _MOST_HALVINGS = 2e-9, 1e-11, 12


class Interpolated:
    """Chebyshev polynomials on panels that widen with the distance from `centre`, in units of `width`.

    `noise` is the rounding error of the function itself.
    """

    def __init__(self, f: Callable[[np.ndarray], np.ndarray], centre: float, width: float, noise: float = 0.0) -> None:
        self._f, self._centre, self._width, self._noise = f, centre, width, noise
        self._ends, self._low, self._high = np.empty((2, 0)), 0, 0
        self._coefficients = np.empty((_DEGREE + 1, 0))

    def _cover(self, low: int, high: int) -> None:
        left = np.array([*range(low, self._low), *range(self._high, high)], float)
        self._low, self._high, size = min(low, self._low), max(high, self._high), 1.0
        for depth in range(_MOST_HALVINGS + 1):
            places = left + size * (_NODES[:, None] + 1) / 2
            values = self._f(self._centre + self._width * np.sinh(places.ravel())).reshape(places.shape)
            found = _TO_COEFFICIENTS @ values
            allowed = _ABSOLUTE + self._noise + _RELATIVE * abs(values).max(axis=0)
            good = (abs(found[-2:]).sum(axis=0) < allowed) | (depth == _MOST_HALVINGS) | (len(left) > 256)
            self._ends = np.hstack([self._ends, [left[good], left[good] + size]])
            self._coefficients, size = np.hstack([self._coefficients, found[:, good]]), size / 2
            if not len(left := np.concatenate([left[~good], left[~good] + size])):
                break
        order = np.argsort(self._ends[0])
        self._ends, self._coefficients = self._ends[:, order], self._coefficients[:, order]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        places = np.arcsinh((x - self._centre) / self._width)
        low, high = math.floor(places.min()), math.floor(places.max()) + 1
        if low < self._low or high > self._high:
            self._cover(low, high)
        panel = np.searchsorted(self._ends[0], places, "right") - 1
        left, right = self._ends[0].take(panel), self._ends[1].take(panel)
        twice, last, value = 2 * (2 * places - left - right) / (right - left), 0.0, 0.0
        for row in self._coefficients[:0:-1]:
            last, value = value, row.take(panel) + twice * value - last
        return self._coefficients[0].take(panel) + twice / 2 * value - last
