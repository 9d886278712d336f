"""The PyMC models of a correlation: reduced for any number of studies, and plain."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import stats

from bfcheck.models.density.densities import Tensor
from bfcheck.models.designs.effects.pieces import Setup
from bfcheck.models.designs.effects.several import Several
from bfcheck.models.designs.plain import Likelihood, jeffreys_scale, stand_ins
from bfcheck.problems.data.correlation import Correlation
from bfcheck.problems.priors.correlation import StretchedBeta


class CorrelationStudies(Several):
    """Rows of atanh(r) and n. The effect is atanh(rho)."""

    @staticmethod
    def row(study: Correlation) -> Sequence[float]:
        r = study.r if study.values is None else stats.pearsonr(*study.values).statistic
        return math.atanh(r), study.n

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        return self.columns[0], self.columns[1] - 1

    def heights(self, effects: np.ndarray) -> np.ndarray:
        return -np.log(np.cosh(effects[:, None] - self.columns[0])) @ (self.columns[1] - 1)

    def setup(self, effect: float) -> Setup:
        observed, n = self.columns
        return {"observed": observed, "n": n}, {"size": (0 * n, n**-0.5), "ratio": (0 * n, n**-0.5)}

    @staticmethod
    def observe(effect: Tensor, statistics: Callable[[str], Tensor]) -> None:
        """Standardised data, with the flat means integrated out, and both ln sigma flat.

        Those are half the sum and half the difference of the two ln sigma, each moved or scaled by what the effect
        implies, which removes a ridge near |r| = 1.
        """
        observed, df = statistics("observed"), statistics("n") - 1
        misfit = pt.cosh(effect - observed) * pt.cosh(effect) / pt.cosh(observed)
        unit = pt.sqrt(misfit) / pt.cosh(effect)
        size, ratio = pm.Flat("size", shape=df.shape) + pt.log(misfit) / 2, unit * pm.Flat("ratio", shape=df.shape)
        pm.Potential("ratio_jacobian", pt.log(unit))
        # The Wishart density, in which 1 / (1 - rho^2) is cosh(effect)^2.
        half_trace = pt.exp(-2 * size) * (misfit + 2 * (pt.cosh(effect) * pt.sinh(ratio)) ** 2)
        pm.Potential("scatter", df * (pt.log(pt.cosh(effect)) - 2 * size - (half_trace - 1)))


def observe_correlation(data: Correlation, rho: Tensor, likelihood: Likelihood | None, suffix: str = "") -> None:
    """Add pairs with this correlation to a plain model, as x and then y given x."""
    if data.values is None:
        x, noise = stand_ins(data.n, likelihood, 2).T
        y = data.r * x + math.sqrt(1 - data.r**2) * noise
    else:
        x, y = data.values
    mu_x, mu_y = (pm.Flat(f"mu_{name}{suffix}") for name in "xy")
    sigma_x, sigma_y = (jeffreys_scale(f"sigma_{name}{suffix}") for name in "xy")
    distribution, expected = likelihood or pm.Normal, mu_y + rho * sigma_y * (x - mu_x) / sigma_x
    distribution(f"x{suffix}", mu=mu_x, sigma=sigma_x, observed=x)
    distribution(f"y{suffix}", mu=expected, sigma=sigma_y * pt.sqrt(1 - rho**2), observed=y)


def correlation_prior(prior: StretchedBeta) -> Tensor:
    """rho under a stretched beta prior whose kappa is `pm.Data`."""
    shape = 1 / pm.Data("kappa", prior.scale)
    if (prior.lower, prior.upper) == (-1, 1):
        return pm.Deterministic("rho", 2 * pm.Beta("share", shape, shape) - 1)
    share = pm.Truncated("share", pm.Beta.dist(shape, shape), lower=(prior.lower + 1) / 2, upper=(prior.upper + 1) / 2)
    return pm.Deterministic("rho", 2 * share - 1)
