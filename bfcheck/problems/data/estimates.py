"""Estimates with a covariance: the form in which any fitted model meets informative hypotheses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from bfcheck.support.errors import InputError, count, listing, number, numbers

MAX_PARAMETERS = 500


class Group(NamedTuple):
    """What one group's data say: its size, the parameters it informs, and their precision matrix."""

    n: float
    places: np.ndarray
    precision: np.ndarray


def covariance(matrix: Any, size: int, name: str = "The covariance") -> np.ndarray:
    """Return a checked covariance matrix. The checks do not depend on the parameters' units."""
    cov = np.atleast_2d(numbers(matrix, name))
    if cov.shape != (size, size):
        raise InputError(f"{name} must be {size} x {size}, one row for each parameter, but it is {cov.shape}.")
    variances = np.diag(cov)
    if variances.min() <= 0:
        raise InputError(f"{name} has the variance {variances.min():g} on its diagonal. All must be positive.")
    correlation = cov / np.sqrt(variances) / np.sqrt(variances)[:, None]
    if abs(correlation - correlation.T).max() > 1e-7:
        row, column = np.unravel_index(abs(correlation - correlation.T).argmax(), cov.shape)
        raise InputError(
            f"{name} is not symmetric: entry ({row}, {column}) is {cov[row, column]:g} but its mirror is "
            f"{cov[column, row]:g}. Check the matrix."
        )
    if (smallest := np.linalg.eigvalsh(correlation)[0]) <= 1e-14 * size:
        raise InputError(
            f"{name} is not positive definite: its correlations have the eigenvalue {smallest:.3g}. "
            "Check the matrix, and leave out parameters that others determine."
        )
    return (cov + cov.T) / 2


def inverse(matrix: np.ndarray) -> np.ndarray:
    """Invert a positive definite matrix, with an accuracy that does not depend on the parameters' units."""
    root = np.sqrt(matrix.diagonal())
    scale = root * root[:, None]
    return np.linalg.inv(matrix / scale) / scale


def _named(values: Any) -> tuple[tuple[str, ...], np.ndarray]:
    if not hasattr(values, "items"):
        raise InputError("Estimates need names. Give a dictionary such as {'a': 0.2, 'b': 0.1}, or a Series.")
    names = tuple(str(name) for name, _ in values.items())
    if not 1 <= len(names) <= MAX_PARAMETERS:
        raise InputError(f"There are {len(names)} estimates, and the limit is 1 to {MAX_PARAMETERS}.")
    if len(set(names)) < len(names):
        raise InputError(f"Two estimates share a name among {listing(names)}. Rename one.")
    return names, np.array([number(value, f"The estimate {name!r}") for name, value in values.items()])


def _in_order(cov: Any, names: Sequence[str]) -> Any:
    """Match a labelled covariance to the names. One that has other labels is taken by position."""
    if not hasattr(cov, "columns"):
        return cov
    labelled = cov.rename(index=str, columns=str)
    if set(names) <= set(labelled.columns) & set(labelled.index):
        return labelled.loc[list(names), list(names)].to_numpy()
    return cov.to_numpy()


class Estimates:
    """Named estimates, their covariance, and the number of observations behind them.

    Examples
    --------
    >>> Estimates({"a": 0.2, "b": 0.1}, [[0.04, 0.01], [0.01, 0.09]], n=80)
    estimates of a, b (n = 80)
    """

    names: tuple[str, ...]
    values: np.ndarray
    cov: np.ndarray
    #: The size of each group; one entry when there are no groups.
    sizes: tuple[float, ...]
    #: Empty when there are no groups.
    groups: tuple[Group, ...] = ()

    def __init__(self, values: Mapping[str, float], cov: Any, n: float) -> None:
        self.names, self.values = _named(values)
        self.cov = covariance(_in_order(cov, self.names), len(self.names))
        if np.ndim(n):
            raise InputError("n must be one number here. For one size per group use Estimates.from_groups.")
        self.sizes = (number(n, "n", minimum=0, strict=True),)

    @classmethod
    def from_groups(cls, values: Mapping[str, float], covs: Sequence[Any], n: Sequence[float], shared: int = 0) -> Self:
        """From independent groups.

        `values` holds each group's parameters in turn, and then the `shared` ones. Each of `covs` is the
        covariance of one group's own and the shared parameters, from that group's data alone.
        """
        total, shared = len(_named(values)[0]), count(shared, "shared", minimum=0)
        sizes = np.atleast_1d(numbers(n, "n", minimum=0, strict=True))
        if not hasattr(covs, "__len__") or len(covs) != len(sizes):
            raise InputError(f"There are {len(sizes)} group sizes, so covs must be a list of as many matrices.")
        own, rest = divmod(total - shared, len(sizes))
        if rest or own < 0:
            raise InputError(f"{total} estimates with {shared} shared do not divide among {len(sizes)} groups.")
        precisions = [
            inverse(covariance(cov, own + shared, f"The covariance of group {place}"))
            for place, cov in enumerate(covs, 1)
        ]
        return cls.from_precisions(values, precisions, sizes.tolist(), shared)

    @classmethod
    def from_precisions(
        cls, values: Mapping[str, float], precisions: Sequence[np.ndarray], n: Sequence[float], shared: int
    ) -> Self:
        """Like `from_groups`, from each group's precision matrix, which may be singular."""
        self = object.__new__(cls)
        self.names, self.values = _named(values)
        total, own = len(self.names), len(precisions[0]) - shared
        common = range(total - shared, total)
        self.sizes = tuple(map(float, n))
        self.groups = tuple(
            Group(size, np.array([*range(place * own, (place + 1) * own), *common]), precision)
            for place, (size, precision) in enumerate(zip(self.sizes, precisions))
        )
        self.cov = inverse(self.precision(np.ones(len(self.groups))))
        return self

    @classmethod
    def from_statsmodels(cls, result: Any, *, n: float | None = None) -> "Estimates":
        """From a fitted statsmodels model, as one group.

        `n` replaces the fit's number of observations. For a mixed model or GEE, whose rows are not
        independent, the default is the number of clusters.
        """
        if not (hasattr(result, "params") and hasattr(result, "cov_params")):
            raise InputError(f"Expected a fitted statsmodels result, but got {type(result).__name__}. Call .fit().")
        model, params = result.model, result.params
        if n is None and hasattr(model, "group_labels"):
            n = len(model.group_labels)
        exog = getattr(model, "exog", None)
        if exog is not None and np.linalg.matrix_rank(exog / abs(exog).max(axis=0).clip(1e-300)) < exog.shape[1]:
            raise InputError("Collinear predictors: the fit's design matrix is singular. Remove one and refit.")
        if not (getattr(result, "mle_retvals", None) or {}).get("converged", getattr(result, "converged", True)):
            raise InputError("The statsmodels fit did not converge, so its covariance means nothing. Refit it.")
        names = list(getattr(params, "index", model.data.param_names))
        if np.ndim(params) == 2:
            equations = getattr(params, "columns", range(params.shape[1]))
            names = [f"{name}:eq{equation}" for equation in equations for name in names]
        if n is None:
            weights = getattr(model, "freq_weights", None)
            n = len(model.endog) if weights is None else np.sum(weights)
        values = dict(zip(names, np.asarray(params).ravel(order="F"), strict=True))
        return Estimates(values, np.asarray(result.cov_params()), float(n))

    def precision(self, weights: Sequence[float] | np.ndarray) -> np.ndarray:
        """Return the weighted sum of the groups' precision matrices."""
        total = np.zeros((len(self.names),) * 2)
        for weight, group in zip(weights, self.groups):
            total[group.places[:, None], group.places] += weight * group.precision
        return total

    def __repr__(self) -> str:
        return f"estimates of {listing(self.names)} (n = {listing(f'{n:.6g}' for n in self.sizes)})"
