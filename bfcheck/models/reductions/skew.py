"""Coordinates in which each marginal is nearly symmetric. The log of a scale that may be 0 has one very long tail."""

import numpy as np
from scipy import special

from bfcheck.models.density.densities import Density, Wrapper

# The bend is a hyperbola of this width, which lies further out the stronger it is. At -0.9 it turns a normal variable
# into nearly the log of a half-normal one.
_WIDTH, _OFFSET = 2.0, 1.7
_BENDS = np.linspace(-0.9, 0.9, 73)
# The marginals are matched at the median and at this many standard deviations either side.
_MATCHED = 2.3


def _bent(scores: np.ndarray | float, bends: np.ndarray) -> np.ndarray:
    return scores + bends * np.hypot(_WIDTH, scores - _OFFSET * bends)


class Unskewed(Wrapper):
    """A density in coordinates that give some draws of it roughly standard normal marginals."""

    def __init__(self, density: Density, draws: np.ndarray) -> None:
        scores = np.array([-_MATCHED, 0, _MATCHED])
        low, middle, high = np.quantile(draws, special.ndtr(scores), axis=0)
        shapes = np.diff(_bent(scores[:, None], _BENDS), axis=0)
        self._bends = np.interp((high - middle) / (high - low), shapes[1] / shapes.sum(axis=0), _BENDS)
        self._scales = (high - low) / (_bent(_MATCHED, self._bends) - _bent(-_MATCHED, self._bends))
        self._shifts = middle - self._scales * _bent(0, self._bends)
        self._density, self.dim = density, draws.shape[1]

    def placed(self, points: np.ndarray) -> np.ndarray:
        """The same points in the density's own coordinates."""
        return self._shifts + self._scales * _bent(points, self._bends)

    def project(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `placed`."""
        bends = self._bends
        rest = (points - self._shifts) / self._scales - _OFFSET * bends
        return _OFFSET * bends + (rest - bends * np.hypot(rest, _WIDTH * np.sqrt(1 - bends**2))) / (1 - bends**2)

    def at(self, points: np.ndarray) -> np.ndarray:
        offsets = points - _OFFSET * self._bends
        slopes = self._scales * (1 + self._bends * offsets / np.hypot(_WIDTH, offsets))
        return self._density.log_p(self.placed(points)) + np.log(slopes).sum(axis=1)
