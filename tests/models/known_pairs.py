"""Pairs of PyMC models whose Bayes factor is known over a set. Each gives (pair, set, setting -> ln BF10)."""

import math
from functools import partial

import numpy as np
import pymc as pm
from scipy import special, stats

import bfcheck as bf
from tests.models.known_models import EFFECTS, ERRORS, regression_data


def log_normal(y, mean, covs):
    """The multivariate normal's log density under each of many covariances."""
    residual = np.broadcast_to(y - mean, covs.shape[:-1])
    squares = (residual * np.linalg.solve(covs, residual[..., None])[..., 0]).sum(axis=-1)
    return -(squares + np.linalg.slogdet(2 * np.pi * covs).logabsdet) / 2


def beta_binomial(box=None, successes=14, trials=20):
    with pm.Model() as h1:
        pm.Binomial(
            "k", trials, pm.Beta("p", pm.Data("a", 1.0), pm.Data("b", 1.0)), observed=pm.Data("seen", successes)
        )
    with pm.Model() as h0:
        pm.Binomial("k", trials, 0.5, observed=successes)

    def truth(a=1.0, b=1.0):
        return stats.betabinom.logpmf(successes, trials, a, b) - stats.binom.logpmf(successes, trials, 0.5)

    return bf.ModelPair(h1, h0), box or bf.Hyperparameters(a=(0.5, 10), b=(0.5, 10)), truth


def wide_box(centred=True):
    """A normal mean, under priors whose posteriors lie up to 25 of their standard deviations apart."""
    y = np.random.default_rng(1).normal(0.4, 1, 50)
    with pm.Model() as h1:
        mean, sd = pm.Data("mean", 0.0), pm.Data("sd", 1.0)
        pm.Normal("y", pm.Normal("mu", mean, sd) if centred else mean + sd * pm.Normal("z"), 1, observed=y)
    with pm.Model() as h0:
        pm.Normal("y", 0, 1, observed=y)

    def truth(mean, sd):
        return stats.norm.logpdf(y.mean(), mean, math.hypot(sd, 50**-0.5)) - stats.norm.logpdf(y.mean(), 0, 50**-0.5)

    return bf.ModelPair(h1, h0), bf.Hyperparameters(mean=(-1, 1.5), sd=(0.05, 30)), truth


def regression(box=None):
    """Both models share `rate`, and each coefficient has a scale of its own."""
    design, y = regression_data(4, 60)

    def model(columns):
        with pm.Model() as made:
            sigma = pm.math.sqrt(pm.InverseGamma("variance", 3, pm.Data("rate", 2.0)))
            beta = pm.Normal("beta", 0, sigma * pm.Data("sd", np.ones(3))[:columns], shape=columns)
            pm.Normal("y", pm.Data("design", design[:, :columns]) @ beta, sigma, observed=y)
        return made

    def truth(rate=2.0, sd=1.0, beta=1.0, **elements):
        sds = beta * np.array([elements.get(f"sd[{at}]", sd) for at in range(3)])
        shapes = [np.eye(60) + (design * sds)[:, :k] @ (design * sds)[:, :k].T for k in (3, 1)]
        h1, h0 = (stats.multivariate_t.logpdf(y, np.zeros(60), rate / 3 * each, 6) for each in shapes)
        return h1 - h0

    return bf.ModelPair(model(3), model(1)), box or bf.Hyperparameters(sd=(0.1, 3), rate=(0.5, 4)), truth


def meta_analysis(uniform=False):
    def model(effect):
        with pm.Model() as made:
            mu, scale = pm.Normal("mu", 0, pm.Data("sd", 5.0)) if effect else 0, pm.Data("scale", 5.0)
            tau = pm.Uniform("tau", 0, scale) if uniform else pm.HalfNormal("tau", scale)
            pm.Normal("y", pm.Normal("theta", mu, tau, shape=8), ERRORS, observed=EFFECTS)
        return made

    nodes, weights = np.polynomial.legendre.leggauss(80)

    def truth(sd, scale):
        tau = (nodes + 1) / 2 * scale * (1 if uniform else 7)
        log_weights = np.log(weights) - (0 if uniform else (tau / scale) ** 2 / 2)
        covs = (ERRORS**2 + tau[:, None] ** 2)[:, None] * np.eye(8)
        h1, h0 = (special.logsumexp(log_normal(EFFECTS, 0, covs + each) + log_weights) for each in (sd**2, 0))
        return h1 - h0

    return bf.ModelPair(model(True), model(False)), bf.Hyperparameters(sd=(2, 20), scale=(2, 20)), truth


def mixed_model():
    """Twelve subjects, each measured three times in two conditions. Two priors are stretched."""
    rng = np.random.default_rng(3)
    subject, x = np.repeat(np.arange(12), 6), np.tile([-0.5, 0.5], 36)
    y = 0.5 * x + rng.normal(0, 0.8, 12)[subject] + rng.normal(size=72)

    def model(effect):
        with pm.Model() as made:
            subjects = pm.Normal("subjects", pm.Normal("intercept", 0, 2), pm.HalfNormal("tau", 1), shape=12)
            slope = pm.Normal("slope", 0.2, 0.5) if effect else 0
            pm.Normal("y", subjects[subject] + slope * x, pm.HalfNormal("sigma", 2), observed=y)
        return made

    # The design is balanced, so the grand mean, the subjects' means, the slope and the rest are independent.
    taus, sigmas = np.ix_((np.arange(400) + 0.5) / 80, np.linspace(0.4, 2.2, 181))
    means, fitted = y.reshape(12, 6).mean(axis=1), x @ y / 18
    rest = ((y - means[subject] - fitted * x) ** 2).sum()
    between = taus**2 + sigmas**2 / 6
    shared = (
        stats.norm.logpdf(y.mean(), 0, np.sqrt(4 + between / 12)) - 5.5 * np.log(between) - 6 * means.var() / between
    )
    shared = shared - 59 * np.log(sigmas) - rest / (2 * sigmas**2) - sigmas**2 / 8

    def truth(slope=1.0, tau=1.0):
        h1, h0 = (
            special.logsumexp(
                shared - (taus / tau) ** 2 / 2 + stats.norm.logpdf(fitted, mean, np.hypot(sd, sigmas / 18**0.5))
            )
            for mean, sd in ((0.2, 0.5 * slope), (0, 0))
        )
        return h1 - h0

    return bf.ModelPair(model(True), model(False)), bf.PriorScale({"slope": (0.25, 4), "tau": (0.5, 2)}), truth


def ordering():
    """The mass of the ordered prior changes over the set."""
    y = np.array([-0.3, 0.9])
    with pm.Model() as h1:
        centres = pm.math.stack([0.0, pm.Data("gap", 0.0)])
        ordered = pm.distributions.transforms.ordered
        means = pm.Normal("means", centres, pm.Data("sd", 1.0), transform=ordered, initval=[-1, 1])
        pm.Normal("y", means, 0.5, observed=y)
    with pm.Model() as h0:
        pm.Normal("y", pm.Normal("mean", 0, 1), 0.5, observed=y)

    def truth(gap, sd):
        var = 1 / (1 / sd**2 + 4)
        fit = special.log_ndtr(var * (gap / sd**2 + 4 * (y[1] - y[0])) / math.sqrt(2 * var))
        free = stats.norm.logpdf(y, [0, gap], math.hypot(sd, 0.5)).sum()
        return free + fit - special.log_ndtr(gap / sd / 2**0.5) - log_normal(y, 0, 1 + np.eye(2) / 4)

    return bf.ModelPair(h1, h0), bf.Hyperparameters(gap=(-1, 2), sd=(0.4, 3)), truth


def hidden_spike():
    """At the smallest scales most of the mass is at 0, where no fit to a wider prior has a point."""
    with pm.Model() as h1:
        pm.Normal("y", pm.StudentT("mu", 3, sigma=pm.Data("scale", 1.0)), 0.2, observed=1.2)
    with pm.Model() as h0:
        pm.Normal("y", 0, 0.2, observed=1.2)

    def truth(scale):
        mu = scale * np.sinh(z := np.linspace(-13, 13, 20001))
        log_terms = stats.t.logpdf(np.sinh(z), 3) + np.log(np.cosh(z) * (z[1] - z[0])) + stats.norm.logpdf(1.2, mu, 0.2)
        return special.logsumexp(log_terms) - stats.norm.logpdf(1.2, 0, 0.2)

    return bf.ModelPair(h1, h0), bf.Hyperparameters(scale=(1e-3, 3)), truth


def moving_wall():
    y = np.array([1.3, 2.1, 0.7, 1.9, 1.1])
    with pm.Model() as h1:
        mu = pm.Normal("mu")
        pm.Potential("wall", pm.math.switch(mu > pm.Data("low", 0.0), 0, -np.inf))
        pm.Normal("y", mu, observed=y)
    with pm.Model() as h0:
        pm.Normal("y", observed=y)

    def truth(low):
        free = stats.norm.logpdf(0) - stats.norm.logpdf(0, y.sum() / 6, 6**-0.5)
        return free + stats.norm.logsf(low, y.sum() / 6, 6**-0.5) - stats.norm.logsf(low)

    return bf.ModelPair(h1, h0), bf.Hyperparameters(low=(-1, 2)), truth


PAIRS = {
    "moving_wall": moving_wall,
    "beta_binomial": beta_binomial,
    "wide_box": wide_box,
    "not_centred": partial(wide_box, centred=False),
    "regression": regression,
    "stretched_regression": lambda: regression(bf.PriorScale(beta=(0.2, 5))),
    "meta_analysis": meta_analysis,
    "moving_bound": partial(meta_analysis, uniform=True),
    "mixed_model": mixed_model,
    "ordering": ordering,
    "hidden_spike": hidden_spike,
}
