"""Is a coin fair? Run with: bfcheck models examples/coin_models.py"""

import pymc as pm
from scipy import stats

import bfcheck as bf

with pm.Model() as h1:
    p = pm.Beta("p", pm.Data("a", 1.0), pm.Data("b", 1.0))
    pm.Binomial("heads", n=100, p=p, observed=66)

with pm.Model() as h0:
    pm.Binomial("heads", n=100, p=0.5, observed=66)

priors = bf.Hyperparameters(a=(1, 10), b=(1, 10))


def claim(pair, prior):
    """ln BF10 by algebra. Without a claim, bridge sampling is held against SMC."""
    heads = pair.observed["heads"]
    return stats.betabinom.logpmf(heads, 100, prior["a"], prior["b"]) - stats.binom.logpmf(heads, 100, 0.5)
