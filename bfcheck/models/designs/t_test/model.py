"""The PyMC models of a t-test, on this route's own summaries of the data."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bfcheck.models.density.densities import Tensor
from bfcheck.models.density.model_density import CompiledModel
from bfcheck.models.designs.bounded import between, positive
from bfcheck.problems.data.t_test import Sample


class Summary(NamedTuple):
    """Sufficient statistics, after shifting the data by their grand mean and dividing them by `unit`.

    The nuisance priors are invariant to both, so every Bayes factor is unchanged. `m` is 0 for one sample.
    """

    n: float
    m: float
    difference: float
    unit: float

    @property
    def df(self) -> float:
        """The residual degrees of freedom, which is also the standardised residual sum of squares."""
        return self.n + self.m - (2 if self.m else 1)

    @property
    def information(self) -> float:
        """The precision of `difference` when sigma is 1."""
        return self.n * self.m / (self.n + self.m) if self.m else self.n


def summarise(sample: Sample) -> Summary:
    """Reduce raw values, group summaries or a t value to sufficient statistics."""
    n, m = (*map(float, sample.sizes), 0.0)[:2]
    layout = Summary(n, m, 0.0, 1.0)
    if sample.t is not None:
        return layout._replace(difference=sample.t / math.sqrt(layout.information))
    if sample.values is not None:
        means = [float(np.mean(values)) for values in sample.values]
        deviations = np.concatenate([values - mean for values, mean in zip(sample.values, means)])
    else:
        means = list(sample.means or ())
        deviations = np.array(sample.sds) * np.sqrt(np.array(sample.sizes) - 1)
    largest = abs(deviations).max()
    unit = float(largest * np.linalg.norm(deviations / largest) / math.sqrt(layout.df))
    return Summary(n, m, (means[0] - (means[1] if m else sample.mu)) / unit, unit)


def _standard_effect(ends: int) -> Tensor:
    """A variable with a flat density on the line, above `low`, or from `low` to `low` + `stretch`."""
    if ends == 0:
        return pm.Flat("z")
    stretch = pm.Data("stretch", 1.0)
    pm.Potential("stretch_jacobian", pt.log(stretch))
    return pm.Data("low", 0.0) + stretch * (positive if ends == 1 else between)("z")


def _effect(prior: str, ends: int, sigma: Tensor) -> Tensor:
    """delta under its prior, cut at 0, 1 or 2 ends. The caller divides by the mass between them."""
    loc, scale = pm.Data("loc", 0.0), pm.Data("scale", 1.0)
    if prior == "point":
        return loc
    z = _standard_effect(ends)
    if prior == "flat":
        pm.Potential("effect_prior", pt.log(sigma))
    elif prior == "normal":
        pm.Potential("effect_prior", pm.logp(pm.Normal.dist(), z))
    else:
        # On the asinh scale a Student-t has exponential tails, which samplers handle well.
        z, slope = pt.sinh(z), pt.cosh(z)
        pm.Potential("effect_prior", pm.logp(pm.StudentT.dist(nu=pm.Data("df", 1.0)), z) + pt.log(slope))
    return loc + scale * z


def t_test_model(two_groups: bool, prior: str, ends: int = 0) -> pm.Model:
    """The model of Ebner et al. (2019), equations 1 to 9, for sufficient statistics.

    `prior` is "point" (H0 at loc = 0), "normal", "student", or "flat" on the difference in means.
    """
    with pm.Model(check_bounds=False) as model:
        n = pm.Data("n", 2.0)
        sigma = pm.HalfFlat("sigma")
        pm.Potential("jeffreys", -pt.log(sigma))
        delta = _effect(prior, ends, sigma)
        if two_groups:
            # mu is flat. It is sampled in units of sigma, which removes a funnel at small sizes.
            m, mu = pm.Data("m", 2.0), sigma * pm.Flat("mu")
            pm.Potential("mu_jacobian", pt.log(sigma))
            share = m / (n + m)
            pm.Normal("mean_x", mu + share * delta * sigma, sigma / pt.sqrt(n), observed=pm.Data("x", 0.0))
            pm.Normal("mean_y", mu - (1 - share) * delta * sigma, sigma / pt.sqrt(m), observed=pm.Data("y", 0.0))
        else:
            pm.Normal("mean_x", delta * sigma, sigma / pt.sqrt(n), observed=pm.Data("difference", 0.0))
        # The residuals' likelihood, less its value at sigma = 1, which keeps its precision at any size.
        pm.Potential("residuals", -pm.Data("residual_df", 2.0) * (pt.log(sigma) + pt.expm1(-2 * pt.log(sigma)) / 2))
    return model


@cache
def compiled_t_test(two_groups: bool, prior: str, ends: int) -> CompiledModel:
    """The model's log density with all data and hyperparameters as inputs, so it is compiled only once."""
    model = t_test_model(two_groups, prior, ends)
    return CompiledModel(model, varying=[each.name for each in model.data_vars])
