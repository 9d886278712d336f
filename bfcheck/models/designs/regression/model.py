"""PyMC models of linear regression under conjugate priors, on this route's own reduction of the data."""

import math
from functools import cache

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bfcheck.models.density.densities import Tensor
from bfcheck.models.density.model_density import CompiledModel


def rotate(design: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Reduce a regression to one of p rows with the same likelihood, and the sum of squares left over."""
    norms = np.linalg.norm(design, axis=0)
    basis, singular, directions = np.linalg.svd(design / norms, full_matrices=False)
    projected = basis.T @ y
    return singular[:, None] * directions * norms, projected, float(np.sum((y - basis @ projected) ** 2))


def _observe_rotated(fitted: Tensor, sigma: Tensor) -> None:
    """Add the likelihood of data that `rotate` has reduced, in which the fitted values are `fitted`."""
    pm.Normal("rotated", fitted, sigma, observed=pm.Data("projected", np.zeros(2)))
    df, squares = pm.Data("residual_df", 1.0), pm.Data("squares", 1.0)
    pm.Potential("residuals", -df * (pt.log(sigma) + math.log(2 * math.pi) / 2) - squares / (2 * sigma**2))


def regression_model(prior: str) -> pm.Model:
    """A linear model under the prior "conjugate", "g" or "jzs", with coefficients whitened by that prior."""
    with pm.Model(check_bounds=False) as model:
        design, scale = pm.Data("design", np.eye(2)), pm.Data("scale", 1.0)
        if prior == "conjugate":
            sigma = pt.sqrt(pm.InverseGamma("variance", pm.Data("shape", 1.0), pm.Data("rate", 1.0)))
            fixed = 0.0
        else:
            sigma = pt.sqrt(variance := pm.HalfFlat("variance"))
            pm.Potential("jeffreys", -pt.log(variance))
            fixed = pm.Flat("intercept") * pm.Data("ones", np.zeros(2))
        if prior == "jzs":
            scale = scale * pt.sqrt(pm.InverseGamma("g", 0.5, 0.5))
        # Whichever of the prior and the data is narrower sets the coefficients' unit, which avoids a funnel.
        unit = sigma * scale / pt.sqrt(1 + (scale * pm.Data("gains", np.ones(2))) ** 2)
        z = pm.Flat("z", shape=unit.shape)
        coefficients = pm.Data("shrinkage_target", np.zeros(2)) * (unit / sigma) ** 2 + unit * z
        pm.Potential("prior", pm.logp(pm.Normal.dist(0, sigma * scale), coefficients) + pt.log(unit))
        _observe_rotated(fixed + design @ coefficients, sigma)
    return model


@cache
def compiled_regression(prior: str) -> CompiledModel:
    """The model's log density, compiled once for any data and scales."""
    return CompiledModel(regression_model(prior), varying=["scale"])
