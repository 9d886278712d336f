"""Samples drawn from each hypothesis's prior on the effect size."""

import math
from typing import Any

import numpy as np

from bfcheck.analysis.bayes_factor import bayes_factor
from bfcheck.closed_form.t_test.statistic import statistic
from bfcheck.closed_form.t_test.truncated import log_mass
from bfcheck.problems.data.protocol import Data
from bfcheck.problems.data.t_test import MAX_T, sample_from_t
from bfcheck.problems.priors.effect import Prior
from bfcheck.problems.priors.null import Null
from bfcheck.problems.simulation import draw_effects, draw_sample
from bfcheck.support.checks import count
from bfcheck.validation.calibration.protocol import Runs, Simulator
from bfcheck.validation.claims import Claim, claimed


def _effects_within(
    prior: Prior, pieces: list[tuple[float, float]], count: int, rng: np.random.Generator
) -> np.ndarray:
    masses = np.array([log_mass(prior.df, np.float64(prior.loc), np.float64(prior.scale), *piece) for piece in pieces])
    chosen = (masses + rng.gumbel(size=(count, len(pieces)))).argmax(axis=1)
    return np.choose(
        chosen, [draw_effects(Prior(prior.df, prior.loc, prior.scale, *piece), count, rng) for piece in pieces]
    )


class TTestSimulator(Simulator):
    """The Bayes factor is invariant to the nuisance parameters, so they stay at 0 and 1."""

    options = ("n", "m", "null")

    def runs(
        self, prior: Prior, truth: np.ndarray, claim: Claim | None, rng: np.random.Generator, **options: Any
    ) -> Runs:
        n, m = count(options.get("n", 20), "n", minimum=2, limit=1e7), options.get("m", 20)
        m = None if m is None else count(m, "m", minimum=2, limit=1e7)
        if (null := Null.parse(options.get("null"))) is None:
            effects = draw_effects(prior, len(truth), rng) * truth
        else:
            effects = np.where(
                truth, *(_effects_within(prior, pieces, len(truth), rng) for pieces in null.split(prior))
            )
        t, values = np.empty((2, len(truth)))
        # A heavy tail can draw an effect that would swamp the noise in floating point.
        for at, effect in enumerate(effects.clip(-MAX_T / 1e5, MAX_T / 1e5)):
            sample = draw_sample(effect, n, m, rng)
            t[at] = statistic(sample).t
            values[at] = math.nan if claim is None else claimed(claim, sample, prior)
        if claim is None:
            values = bayes_factor(sample_from_t(sample.design, t, n, m), prior, null=null).log_bf10
        return Runs(truth, values, np.ones(len(truth), dtype=bool), {"the t value": t})

    def draw(self, design: str, n: int, effect: float, rng: np.random.Generator) -> Data:
        # A paired design is the one-sample test of its differences.
        return draw_sample(effect, n, n if design == "two-sample" else None, rng)
