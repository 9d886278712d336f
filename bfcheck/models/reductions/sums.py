"""Discrete variables, summed out."""

import numpy as np

from bfcheck.models.density.densities import Density, Wrapper, in_pieces, log_sum_exp
from bfcheck.models.reductions.groups import Groups
from bfcheck.models.reductions.layout import filled


class Summed(Wrapper):
    """The density of the other coordinates, summed over the rows of `grid` at these `places`."""

    def __init__(self, density: Density, dim: int, places: np.ndarray, grid: np.ndarray) -> None:
        self._density, self._places, self._grid, self._base = density, places, grid, np.zeros(dim)
        self._kept = np.setdiff1d(np.arange(dim), places)
        self.dim, self.cost = len(self._kept), len(grid)

    def at(self, points: np.ndarray) -> np.ndarray:
        def piece(some: np.ndarray) -> np.ndarray:
            full = filled(self._base, self._kept, some, len(self._grid))
            full[:, :, self._places] = self._grid
            return log_sum_exp(self._density.log_p(full.reshape(-1, len(self._base))).reshape(len(some), -1))

        return in_pieces(piece, points, self.cost * len(self._base))


class SummedByGroup(Wrapper):
    """The density of the coordinates outside the groups, where each group is one discrete value, such as a class."""

    def __init__(self, groups: Groups, values: range) -> None:
        self._groups, self._values = groups, np.array(values, float)[:, None]
        self.dim, self.cost = len(groups.kept), len(values)

    def at(self, points: np.ndarray) -> np.ndarray:
        def piece(some: np.ndarray) -> np.ndarray:
            log_p, shared = self._groups(some, self._nodes(some))
            return shared + log_sum_exp(log_p).sum(axis=1)

        return in_pieces(piece, points, self.cost * len(self._groups.base))

    def _nodes(self, points: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self._values, (len(points), len(self._groups.latent), self.cost, 1))

    @np.errstate(all="ignore")
    def errors(self, points: np.ndarray) -> np.ndarray:
        """At each point, any sign that the groups interact."""
        return self._groups.errors(points, self._nodes(points))
