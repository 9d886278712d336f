"""Outcomes drawn from each of two linear models' priors."""

import copy
import math
from typing import Any

import numpy as np

from bfcheck.closed_form.regression import least_squares
from bfcheck.problems.data.regression import LinearModel, ModelComparison
from bfcheck.problems.priors.protocol import as_set
from bfcheck.problems.priors.regression import JZS, NormalInverseGamma, RegressionPrior
from bfcheck.problems.priors.text import single_prior
from bfcheck.support.errors import InputError
from bfcheck.validation.calibration.protocol import Runs, Simulator
from bfcheck.validation.claims import Claim, claimed


def _outcome(model: LinearModel, prior: RegressionPrior, rng: np.random.Generator) -> np.ndarray:
    scale, noise = prior.scale[0], rng.standard_normal(model.n)
    if isinstance(prior, NormalInverseGamma):
        mean, var = prior.moments(model.names)
        sigma = math.sqrt(prior.rate / rng.gamma(prior.shape))
        return (
            model.design @ rng.multivariate_normal(mean, (scale * sigma) ** 2 * var, method="cholesky") + sigma * noise
        )
    g = model.n * scale**2 / rng.chisquare(1) if isinstance(prior, JZS) else scale
    # The intercept's share of this signal is harmless, since its prior is flat.
    return math.sqrt(g) * np.linalg.qr(model.design).Q @ rng.standard_normal(len(model.names)) + noise


class RegressionSimulator(Simulator):
    """Keeps the two designs of a `comparison`, and simulates their outcome afresh."""

    options = ("comparison",)

    def runs(
        self, prior: RegressionPrior, truth: np.ndarray, claim: Claim | None, rng: np.random.Generator, **options: Any
    ) -> Runs:
        if not isinstance(comparison := options.get("comparison"), ModelComparison):
            raise InputError("A regression prior needs comparison=, a ModelComparison whose two designs are kept.")
        comparison.require_testable(as_set(prior), None)
        single_prior(prior)
        values, ratios = np.empty((2, len(truth)))
        models = comparison.model, comparison.baseline
        for at, from_h1 in enumerate(truth):
            refitted = [copy.copy(model) for model in models]
            refitted[0].y = refitted[1].y = _outcome(models[0] if from_h1 else models[1], prior, rng)
            values[at] = claimed(claim, ModelComparison(*refitted), prior)
            ratios[at] = least_squares(refitted[0])[2] / least_squares(refitted[1])[2]
        return Runs(truth, values, np.ones(len(truth), dtype=bool), {"the ratio of residual variances": ratios})
