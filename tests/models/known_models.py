"""PyMC models whose evidence is known from algebra or quadrature. Each function returns (model, ln evidence)."""

import math
from functools import partial
from itertools import pairwise

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import integrate, special, stats

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def log_quad(log_f, *points):
    top = max(log_f(x) for x in np.linspace(max(points[0], -50), min(points[-1], 50), 400)[1:-1])
    pieces = [integrate.quad(lambda x: math.exp(log_f(x) - top), *ends, epsabs=1e-13)[0] for ends in pairwise(points)]
    return top + math.log(sum(pieces))


def beta_binomial():
    with pm.Model() as model:
        pm.Binomial("k", 20, pm.Beta("p", 2, 3), observed=2)
    return model, stats.betabinom.logpmf(2, 20, 2, 3)


def gamma_poisson():
    counts = np.array([0, 2, 1, 0, 3])
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 1.5, 0.5), observed=counts)
    log_z = 1.5 * math.log(0.5) - math.lgamma(1.5) + math.lgamma(7.5) - 7.5 * math.log(5.5)
    return model, log_z - special.gammaln(counts + 1).sum()


def dirichlet_multinomial():
    counts, alpha = np.array([7, 0, 12, 3, 5]), np.array([1.0, 2, 0.7, 1, 3])
    with pm.Model(coords={"kind": list("abcde")}) as model:
        pm.Multinomial("y", 27, pm.Dirichlet("p", alpha, dims="kind"), observed=counts)
    return model, stats.dirichlet_multinomial.logpmf(counts, alpha, 27)


def regression_data(parameters, rows, seed=0):
    rng = np.random.default_rng([seed, parameters])
    design = rng.normal(size=(rows, parameters - 1))
    return design, design @ rng.normal(0, 0.5, parameters - 1) + rng.normal(size=rows)


def regression(parameters, rows=None, seed=0):
    """Coefficients N(0, sigma^2) and sigma^2 ~ InverseGamma(3, 2)."""
    design, y = regression_data(parameters, rows or (100 if parameters < 30 else 500), seed)
    with pm.Model() as model:
        sigma = pt.sqrt(pm.InverseGamma("variance", 3, 2))
        beta = pm.Normal("beta", 0, sigma, shape=parameters - 1)
        pm.Normal("y", pm.Data("design", design) @ beta, sigma, observed=pm.Data("outcome", y))
    precision, half = design.T @ design + np.eye(parameters - 1), len(y) / 2
    rate = 2 + (y @ y - y @ design @ np.linalg.solve(precision, design.T @ y)) / 2
    log_z = 3 * math.log(2) - math.lgamma(3) + math.lgamma(3 + half) - (3 + half) * math.log(rate)
    return model, log_z - half * math.log(2 * math.pi) - np.linalg.slogdet(precision)[1] / 2


def eight_schools(centred):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Normal("theta", mu, tau, shape=8) if centred else mu + tau * pm.Normal("z", shape=8)
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)

    def given(tau):
        cov = np.diag(ERRORS**2 + tau**2) + 25
        return stats.multivariate_normal.logpdf(EFFECTS, cov=cov) + stats.halfcauchy.logpdf(tau, scale=5)

    return model, log_quad(given, 0, 30, 3000)


def truncated_prior():
    y = np.array([-0.4, 0.3, -1.1, 0.2])
    with pm.Model() as model:
        pm.Normal("y", pm.Truncated("mu", pm.StudentT.dist(3, mu=0.5, sigma=1), lower=0, upper=4), 1, observed=y)
    log_z = log_quad(lambda mu: stats.norm.logpdf(y, mu).sum() + stats.t.logpdf(mu, 3, 0.5), 0, 4)
    return model, log_z - math.log(np.diff(stats.t.cdf([0, 4], 3, 0.5))[0])


def correlation():
    y = np.random.default_rng(2).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 15)
    with pm.Model() as model:
        pm.MvNormal("y", np.zeros(2), chol=pm.LKJCorr("factor", n=2, eta=2), observed=y)

    def given(r):
        return stats.multivariate_normal.logpdf(y, cov=[[1, r], [r, 1]]).sum() + stats.beta.logpdf(r, 2, 2, -1, 2)

    return model, log_quad(given, -0.9999, 0, 0.9999)


def heavy_tails():
    y = np.array([1.5, -0.5, 3.0])
    with pm.Model() as model:
        pm.Cauchy("y", pm.Cauchy("mu", 0, 1, shape=3), 1, observed=y)
    return model, stats.cauchy.logpdf(y, 0, 2).sum()


def two_modes():
    y = np.array([0.3, -0.2, 0.1])
    with pm.Model() as model:
        x = pm.Normal("x", 1, 4)
        pm.Normal("squared", x**2, 0.5, observed=25.0)
        pm.Normal("y", pm.Normal("other", shape=3), 1, observed=y)
    log_z = log_quad(lambda x: stats.norm.logpdf(25, x * x, 0.5) + stats.norm.logpdf(x, 1, 4), -6, -5, -4, 4, 5, 6)
    return model, log_z + stats.norm.logpdf(y, 0, math.sqrt(2)).sum()


def censored():
    y = np.array([0.2, 1.0, 1.0, -0.3, 0.7, 1.0])
    with pm.Model() as model:
        pm.Censored("y", pm.Normal.dist(pm.Normal("mu", 0, 2), 1), lower=None, upper=1, observed=y)

    def given(mu):
        return stats.norm.logpdf(y[y < 1], mu).sum() + 3 * stats.norm.logsf(1, mu) + stats.norm.logpdf(mu, 0, 2)

    return model, log_quad(given, -8, 8)


ORDINARY = {
    "beta_binomial": beta_binomial,
    "gamma_poisson": gamma_poisson,
    "dirichlet_multinomial": dirichlet_multinomial,
    **{f"regression_{size}": partial(regression, size) for size in (3, 11, 31, 101)},
    "eight_schools": partial(eight_schools, centred=False),
    "truncated_prior": truncated_prior,
    "correlation": correlation,
    "censored": censored,
}
HARD = {
    "eight_schools_centred": partial(eight_schools, centred=True),
    "heavy_tails": heavy_tails,
    "two_modes": two_modes,
}
