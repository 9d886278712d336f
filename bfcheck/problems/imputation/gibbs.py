"""Data augmentation for a chain of normal regressions, some of whose predictors are products.

Each modelled column is regressed on all columns before it, with flat priors on the coefficients and 1/sigma^2 on the
variance. With no products this is the joint normal model. With them, the analysis model is one of the regressions,
so the imputations are compatible with it (Ibrahim, Chen and Lipsitz, 2002; Bartlett and others, 2015).
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

# Successive imputations are spaced so that they correlate by about this much at most.
_AUTOCORRELATION = 0.02
# The burn-in, in units of that spacing.
_BURN_IN = 10
# Added to the standardised sums of squares, so that a column that others determine exactly does no harm.
_RIDGE = 1e-7


class Column(NamedTuple):
    """`base` times the incomplete variables listed in `factors`."""

    base: np.ndarray | float
    factors: tuple[int, ...] = ()
    #: Whether it has a regression of its own. Complete predictors and products are only conditioned on.
    modelled: bool = False


def _blocks(columns: Sequence[Column], variables: int) -> list[list[int]]:
    """Sets of variables that are never multiplied together, and so are jointly normal given the rest."""
    blocks: list[list[int]] = []
    for variable in range(variables):
        partners = {other for column in columns if variable in column.factors for other in column.factors}
        free = next((block for block in blocks if partners.isdisjoint(block)), None)
        if free is None:
            blocks.append([variable])
        else:
            free.append(variable)
    return blocks


class _Block:
    """The missing cells of some variables, as a row's first, second and later ones, padded to one width."""

    def __init__(self, members: list[int], missing: np.ndarray) -> None:
        own = missing & np.isin(np.arange(missing.shape[1]), members)
        self.members = members
        self.variable = np.argsort(~own, axis=1, kind="stable")[:, : own.sum(axis=1).max()]
        self.real = np.take_along_axis(own, self.variable, axis=1)


class Gibbs:
    """The sampler. `values` has one column for each incomplete variable, with NaN where it is missing."""

    def __init__(self, columns: Sequence[Column], values: np.ndarray, rng: np.random.Generator) -> None:
        missing = np.isnan(values)
        self._rng, self._n, self._incomplete = rng, len(values), missing.any(axis=1)
        self._completed = np.where(missing, np.nanmean(values, axis=0), values)
        self._units = np.nanstd(values, axis=0)
        self._factors = [column.factors for column in columns]
        self._modelled = 1 + np.flatnonzero([column.modelled for column in columns])
        base = np.column_stack([np.broadcast_to(column.base, self._n) for column in columns]).astype(float)
        start = self._products(base, self._completed)
        self._centre, self._spread = start.mean(axis=0), np.maximum(start.std(axis=0), np.finfo(float).tiny)
        fixed = self._standardised(start[~self._incomplete])
        self._fixed_squares = fixed.T @ fixed + _RIDGE * np.eye(fixed.shape[1])
        self._base, self._values = base[self._incomplete], self._completed[self._incomplete]
        self._blocks = [_Block(members, missing[self._incomplete]) for members in _blocks(columns, values.shape[1])]

    def _products(self, base: np.ndarray, values: np.ndarray) -> np.ndarray:
        matrix = base.copy()
        for place, factors in enumerate(self._factors):
            for variable in factors:
                matrix[:, place] *= values[:, variable]
        return matrix

    def _standardised(self, matrix: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(matrix)), (matrix - self._centre) / self._spread])

    def _draw_regressions(self, current: np.ndarray) -> np.ndarray:
        """Rows that turn a row of data into each regression's standardised residual (Bartlett's decomposition)."""
        root = np.linalg.cholesky(self._fixed_squares + current.T @ current)
        noise = np.tril(self._rng.standard_normal(root.shape), -1)[self._modelled]
        noise[np.arange(len(noise)), self._modelled] = np.sqrt(self._rng.chisquare(self._n - self._modelled))
        return np.linalg.solve(root.T, noise.T).T

    def _draw_cells(self, block: _Block, residual_of: np.ndarray, current: np.ndarray) -> None:
        """The residuals are linear in a block's cells, so these have a normal law given everything else."""
        slopes = np.zeros((*block.variable.shape, len(residual_of)))
        for variable in block.members:
            row, slot = np.nonzero((block.variable == variable) & block.real)
            for place, factors in enumerate(self._factors):
                if variable in factors:
                    others = self._values[row][:, [each for each in factors if each != variable]].prod(axis=1)
                    rate = self._base[row, place] * others * self._units[variable] / self._spread[place]
                    slopes[row, slot] += rate[:, None] * residual_of[:, 1 + place]
        precision = slopes @ slopes.mT + np.eye(block.real.shape[1]) * ~block.real[..., None]
        residuals = current @ residual_of.T
        step = np.linalg.solve(precision, slopes @ (self._rng.standard_normal(residuals.shape) - residuals)[..., None])
        row, slot = np.nonzero(block.real)
        cells = block.variable[row, slot]
        self._values[row, cells] += step[row, slot, 0] * self._units[cells]

    def _sweep(self) -> None:
        residual_of = None
        for block in self._blocks:
            current = self._standardised(self._products(self._base, self._values))
            residual_of = self._draw_regressions(current) if residual_of is None else residual_of
            self._draw_cells(block, residual_of, current)

    def imputations(self, count: int) -> Iterator[np.ndarray]:
        """Yield completed copies of the values."""
        # Successive sweeps correlate by at most about the share of incomplete rows.
        gap = math.ceil(math.log(_AUTOCORRELATION) / math.log(np.clip(self._incomplete.mean(), 0.4, 0.95)))
        for number in range(-_BURN_IN, count):
            for _ in range(gap):
                self._sweep()
            if number >= 0:
                self._completed[self._incomplete] = self._values
                yield self._completed.copy()
