"""PyMC models of linear regression under conjugate priors, and the plan that compares two of them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bfcheck.models.density.model_density import CompiledModel, ModelDensity
from bfcheck.models.estimators.bayes_factors import SamplingPlan
from bfcheck.models.estimators.reweighting import Family
from bfcheck.problems.data.regression import LinearModel, ModelComparison
from bfcheck.problems.priors.regression import JZS, NormalInverseGamma, RegressionPrior


def rotate(design: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Reduce a regression to one of p rows with the same likelihood, and the sum of squares left over."""
    norms = np.linalg.norm(design, axis=0)
    basis, singular, directions = np.linalg.svd(design / norms, full_matrices=False)
    projected = basis.T @ y
    return singular[:, None] * directions * norms, projected, float(np.sum((y - basis @ projected) ** 2))


def observe_rotated(fitted: Any, sigma: Any) -> None:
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
        observe_rotated(fixed + design @ coefficients, sigma)
    return model


@cache
def _compiled(prior: str) -> CompiledModel:
    return CompiledModel(regression_model(prior), varying=["scale"])


def _family(model: LinearModel, prior: RegressionPrior, scales: np.ndarray) -> Family:
    n = model.n
    data: dict[str, Any]
    if isinstance(prior, NormalInverseGamma):
        kind, (mean, var) = "conjugate", prior.moments(model.names)
        design, projected, squares = rotate(model.design @ np.linalg.cholesky(var), model.y - model.design @ mean)
        design = design @ np.linalg.svd(design)[2].T
        data = {"shape": prior.shape, "rate": prior.rate}
        variance = (squares + 2 * prior.rate) / (n + 2 * prior.shape)
    else:
        kind, scales = ("jzs", scales * math.sqrt(n)) if isinstance(prior, JZS) else ("g", np.sqrt(scales))
        # The improper priors are invariant to the outcome's origin and unit, which both models share.
        rows, projected, squares = rotate(model.design, (model.y - model.y.mean()) / model.y.std())
        ones = rows @ np.linalg.lstsq(model.design, np.ones(n))[0]
        design = np.linalg.svd(ones[:, None])[0][:, 1:]
        data = {"ones": ones}
        # A model without slopes gets one that multiplies nothing, and so integrates to 1.
        design = design if design.size else np.zeros((1, 1))
        variance = squares / n
    data |= {"design": design, "projected": projected, "squares": squares, "scale": scales}
    data |= {"residual_df": n - len(projected), "gains": np.linalg.norm(design, axis=0)}
    data |= {"shrinkage_target": design.T @ projected}
    compiled, slopes = _compiled(kind), design.shape[1]
    guess: dict[str, list[tuple[float, float]]] = {
        "variance": [(math.log(variance), n**-0.5)],
        "intercept": [(0, math.sqrt(variance / n))],
        "g": [(0, 1)],
        "z": [(0, 1)] * slopes,
    }
    start, width = np.array([each for name in compiled.names for each in guess[name]], dtype=float).T
    density = ModelDensity(compiled, {name: (slopes,) if name == "z" else () for name in compiled.names}, data)
    return Family.of(density, np.tile(start, (len(scales), 1)), np.tile(width, (len(scales), 1)))


def regression_plan(data: ModelComparison, priors: Sequence[RegressionPrior]) -> SamplingPlan:
    """Plan ln BF of the model against the baseline, for priors that differ only in their scale."""
    scales = np.array([prior.scale[0] for prior in priors])
    families = [_family(model, priors[0], scales) for model in (data.model, data.baseline)]
    return SamplingPlan(families, lambda log_z: log_z[..., : len(scales)] - log_z[..., len(scales) :])
