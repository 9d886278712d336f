"""Bayes factors between linear models under conjugate priors."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bfcheck.closed_form.bounds.extremes import Extremes
from bfcheck.closed_form.numerics import search
from bfcheck.closed_form.numerics.quadrature import inverse_gamma_rule, log_sum
from bfcheck.problems.priors.regression import JZS, GPrior, NormalInverseGamma, RegressionPrior
from bfcheck.support.errors import InputError, Numbers

if TYPE_CHECKING:
    from bfcheck.problems.data.regression import LinearModel, ModelComparison


def least_squares(model: "LinearModel") -> tuple[np.ndarray, np.ndarray, float]:
    """Return R and Q'y of the design's QR decomposition, and the residual sum of squares."""
    both = np.linalg.qr(np.column_stack([model.design, model.y]), mode="r")
    return both[:-1, :-1], both[:-1, -1], float(both[-1, -1] ** 2)


class _Conjugate:
    """ln evidence under a normal-inverse-gamma prior, diagonalised so that each scale costs O(p)."""

    def __init__(self, model: "LinearModel", prior: NormalInverseGamma) -> None:
        triangle, projected, self.residual = least_squares(model)
        mean, var = prior.moments(model.names)
        rotation, singular, _ = np.linalg.svd(triangle @ np.linalg.cholesky(var))
        self.gains = singular**2
        self.surprises = (rotation.T @ (projected - triangle @ mean)) ** 2
        self.n, self.prior = model.n, prior

    def __call__(self, scale: np.ndarray) -> np.ndarray:
        shape, rate, half = self.prior.shape, self.prior.rate, self.n / 2
        inflation = scale[..., None] ** 2 * self.gains
        squares = self.residual + (self.surprises / (1 + inflation)).sum(axis=-1)
        constant = math.lgamma(shape + half) - math.lgamma(shape) - half * math.log(2 * math.pi * rate)
        return constant - np.log1p(inflation).sum(axis=-1) / 2 - (shape + half) * np.log1p(squares / (2 * rate))


class _Zellner:
    """ln BF against the intercept-only model under a g prior or the JZS mixture of them."""

    def __init__(self, model: "LinearModel", prior: RegressionPrior) -> None:
        self.unexplained = least_squares(model)[2] / (model.n * model.y.var())
        self.n = model.n
        self.slopes = len(model.names) - 1
        self.mixed = isinstance(prior, JZS)

    def _at(self, g: np.ndarray) -> np.ndarray:
        return ((self.n - 1 - self.slopes) * np.log1p(g) - (self.n - 1) * np.log1p(g * self.unexplained)) / 2

    def __call__(self, scale: np.ndarray) -> np.ndarray:
        if not self.slopes:
            return np.zeros_like(scale)
        if not self.mixed:
            return self._at(scale)
        reach = math.ceil(math.log1p(1 / (self.unexplained * scale.min() ** 2)))
        g, log_weights = inverse_gamma_rule(1.0, reach, self.slopes)
        return log_sum(self._at(self.n * scale[..., None] ** 2 * g) + log_weights)


class RegressionTest:
    """Two models and a family of priors, ready to be evaluated at many scales."""

    def __init__(self, data: "ModelComparison", prior: RegressionPrior) -> None:
        self.prior = prior
        self._h1, self._h0 = (
            _Conjugate(model, prior) if isinstance(prior, NormalInverseGamma) else _Zellner(model, prior)
            for model in (data.model, data.baseline)
        )

    def log_bf10(self, scale: Numbers) -> np.ndarray:
        """ln BF of the model against the baseline."""
        return self._h1(np.asarray(scale, dtype=float)) - self._h0(np.asarray(scale, dtype=float))

    def scale(self, along: Numbers) -> Numbers:
        """The scale at a place between 0 and 1 of the prior's interval."""
        low, high = self.prior.scale
        return low ** (1 - along) * high**along

    def extremes(self) -> Extremes:
        """The smallest and largest ln BF10 over the prior's interval of scales."""
        along, values = search.extremes(lambda _, x: self.log_bf10(self.scale(x)), 1)
        return Extremes(values, lambda side, _: self.prior.at(self.scale(along[side, 0])))


def linear_evidence(model: "LinearModel", prior: NormalInverseGamma) -> float:
    """Return the natural log of a linear model's marginal likelihood under a normal-inverse-gamma prior."""
    if isinstance(prior, GPrior | JZS):
        raise InputError(f"{prior} is improper, so only ratios are defined. Use bayes_factor on a ModelComparison.")
    if not (isinstance(prior, NormalInverseGamma) and prior.precise and hasattr(model, "formula")):
        raise InputError("linear_evidence takes a LinearModel and a NormalInverseGamma prior with one scale.")
    return float(_Conjugate(model, prior)(np.array(prior.scale[0])))
