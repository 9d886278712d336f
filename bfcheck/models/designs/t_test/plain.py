"""The t-test as a textbook writes it in PyMC, on the raw observations."""

from collections.abc import Sequence

import numpy as np
import pymc as pm

from bfcheck.models.density.densities import Tensor
from bfcheck.models.designs.plain import Likelihood, PlainModels, effect, effect_names, jeffreys_scale, stand_ins
from bfcheck.models.designs.t_test.model import summarise
from bfcheck.problems.data.t_test import Imputed, Sample
from bfcheck.problems.priors.effect import Prior
from bfcheck.support.errors import InputError


def observations(sample: Sample, likelihood: Likelihood | None) -> Sequence[np.ndarray]:
    """Each group's values, or stand-ins with the same summaries."""
    if sample.values is not None:
        return sample.values
    means = sample.means or (summarise(sample).difference, 0.0)
    sds = sample.sds or (1.0, 1.0)
    return [mean + sd * stand_ins(size, likelihood)[:, 0] for mean, sd, size in zip(means, sds, sample.sizes)]


def observe(sample: Sample, delta: Tensor, likelihood: Likelihood | None, suffix: str = "") -> None:
    """Add a sample with this standardised effect to the model, with its own mean and standard deviation."""
    values, distribution = observations(sample, likelihood), likelihood or pm.Normal
    sigma = jeffreys_scale(f"sigma{suffix}")
    if len(values) == 1:
        distribution(f"x{suffix}", mu=sample.mu + delta * sigma, sigma=sigma, observed=values[0])
        return
    mu = pm.Flat(f"mu{suffix}")
    distribution(f"x{suffix}", mu=mu + delta * sigma / 2, sigma=sigma, observed=values[0])
    distribution(f"y{suffix}", mu=mu - delta * sigma / 2, sigma=sigma, observed=values[1])


def plain_t_test(data: Sample | Imputed, prior: Prior, likelihood: Likelihood | None) -> PlainModels:
    """H1 gives delta the prior, and H0 sets it to 0."""
    if isinstance(data, Imputed):
        raise InputError("ModelPair.of takes one data set, and these are several imputed ones. Pick one of .samples.")
    with pm.Model(model=None) as h1:
        observe(data, effect("delta", prior), likelihood)
    with pm.Model(model=None) as h0:
        observe(data, 0.0, likelihood)
    return PlainModels(h1, h0, effect_names(prior))
