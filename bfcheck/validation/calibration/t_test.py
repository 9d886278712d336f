"""Data drawn from each hypothesis's prior, with the Bayes factor that a closed form or a claim gives them."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from bfcheck.analysis.bayes_factor import bayes_factor
from bfcheck.closed_form.regression import least_squares
from bfcheck.closed_form.t_test.statistic import statistic
from bfcheck.closed_form.t_test.truncated import log_mass
from bfcheck.problems.data.t_test import MAX_T, sample_from_t
from bfcheck.problems.priors.effect import Null, Prior
from bfcheck.problems.priors.regression import JZS, NormalInverseGamma, RegressionPrior, require_comparable
from bfcheck.problems.simulation import draw_effects, draw_sample
from bfcheck.support.errors import InputError
from bfcheck.validation.claims import Claim, claimed


class Runs(NamedTuple):
    """For each simulated data set: whether H1 made it, its ln BF10, whether that is sound, and summaries of it."""

    truth: np.ndarray
    log_bf10: np.ndarray
    reliable: np.ndarray
    summaries: dict[str, np.ndarray]


def _effects_within(
    prior: Prior, pieces: list[tuple[float, float]], count: int, rng: np.random.Generator
) -> np.ndarray:
    masses = np.array([log_mass(prior.df, np.float64(prior.loc), np.float64(prior.scale), *piece) for piece in pieces])
    chosen = (masses + rng.gumbel(size=(count, len(pieces)))).argmax(axis=1)
    return np.choose(
        chosen, [draw_effects(Prior(prior.df, prior.loc, prior.scale, *piece), count, rng) for piece in pieces]
    )


def t_test_runs(
    prior: Any,
    null: Any,
    sizes: tuple[int, int | None],
    truth: np.ndarray,
    claim: Claim | None,
    rng: np.random.Generator,
) -> Runs:
    """Simulate t-tests. The Bayes factor is invariant to the nuisance parameters, so they stay at 0 and 1."""
    if not isinstance(prior, Prior):
        raise InputError(
            f"calibrate takes one prior on delta or two PyMC models, but got {prior!r}. "
            "A regression prior needs comparison=."
        )
    if (null := Null.parse(null)) is None:
        effects = draw_effects(prior, len(truth), rng) * truth
    else:
        effects = np.where(truth, *(_effects_within(prior, pieces, len(truth), rng) for pieces in null.split(prior)))
    t, values = np.empty((2, len(truth)))
    # A heavy tail can draw an effect that would swamp the noise in floating point.
    for at, effect in enumerate(effects.clip(-MAX_T / 1e5, MAX_T / 1e5)):
        sample = draw_sample(effect, *sizes, rng)
        t[at] = statistic(sample).t
        values[at] = math.nan if claim is None else claimed(claim, sample, prior)
    if claim is None:
        values = bayes_factor(sample_from_t(sample.design, t, *sizes), prior, null=null).log_bf10
    return Runs(truth, values, np.ones(len(truth), dtype=bool), {"the t value": t})


def _outcome(model: Any, prior: RegressionPrior, rng: np.random.Generator) -> np.ndarray:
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


def regression_runs(
    comparison: Any, prior: Any, truth: np.ndarray, claim: Claim | None, rng: np.random.Generator
) -> Runs:
    """Simulate outcomes for two designs."""
    require_comparable(comparison, prior)
    values, ratios = np.empty((2, len(truth)))
    models = comparison.model, comparison.baseline
    for at, from_h1 in enumerate(truth):
        refitted = [copy.copy(model) for model in models]
        y = _outcome(models[int(not from_h1)], prior, rng)
        refitted[0].y = refitted[1].y = y
        values[at] = claimed(claim, type(comparison)(*refitted), prior)
        ratios[at] = least_squares(refitted[0])[2] / least_squares(refitted[1])[2]
    return Runs(truth, values, np.ones(len(truth), dtype=bool), {"the ratio of residual variances": ratios})
