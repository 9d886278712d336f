import math

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bfcheck as bf
from tests.conftest import ROOT, SLEEP

PRIOR = bf.Normal(mean=0.3, sd=0.5)


def distorted(change):
    return lambda data, prior: change(bf.bayes_factor(data, prior).log_bf10)


FAULTS = {
    "doubled": distorted(lambda value: value + math.log(2)),
    "inverted": distorted(lambda value: -value),
    "squared": distorted(lambda value: 2 * value),
}


@pytest.mark.parametrize(
    "arguments",
    [
        {"prior": PRIOR},
        {"prior": bf.Cauchy(lower=0), "n": 5, "m": None},
        {"prior": bf.StudentT(df=3, loc=0.35, scale=0.1), "n": 50, "m": 9},
        {"prior": bf.Normal(mean=0.2, sd=1), "null": (-0.2, 0.3)},
    ],
    ids=str,
)
def test_closed_forms_are_calibrated(arguments):
    assert bf.calibrate(**arguments, rng=0).verdict == "agree"


@pytest.mark.parametrize(
    "prior", [bf.JZS(), bf.GPrior(g=10), bf.NormalInverseGamma(mean=0.1, sd=0.3, shape=3, rate=2)], ids=str
)
def test_regression_is_calibrated(prior):
    frame = pd.read_csv(ROOT / "examples" / "simulated.csv").dropna()[:25]
    models = bf.ModelComparison(bf.LinearModel("y ~ x1 + x2", frame), bf.LinearModel("y ~ x2", frame))
    assert bf.calibrate(prior, comparison=models, rng=0).verdict == "agree"


@pytest.mark.parametrize("claim", [*FAULTS.values(), lambda data, prior: 0.0], ids=[*FAULTS, "ignores the data"])
def test_faults_are_caught(claim):
    assert bf.calibrate(PRIOR, claim=claim, rng=0).verdict == "disagree"


def test_few_simulations_and_undefined_claims_are_inconclusive():
    assert bf.calibrate(PRIOR, datasets=60, rng=0).verdict == "inconclusive"
    patchy = distorted(lambda value: math.nan if value > 2 else value)
    assert bf.calibrate(PRIOR, claim=patchy, rng=0).verdict == "inconclusive"


def coin(prior):
    with pm.Model() as model:
        pm.Binomial("heads", 30, prior(), observed=11)
    return model


def test_a_pair_of_pymc_models():
    models = coin(lambda: 0.5), coin(lambda: pm.Beta("p", 2, 2))
    result = bf.calibrate(models, datasets=700, rng=0)
    assert result.verdict == "agree"
    assert models[1].rvs_to_values[models[1]["heads"]].eval(mode="FAST_COMPILE") == 11
    with pytest.raises(bf.InputError, match="proper priors"):
        bf.calibrate([models[0], coin(lambda: pm.math.sigmoid(pm.Flat("logit")))])


@pytest.mark.slow
@pytest.mark.parametrize("prior", [PRIOR, bf.Cauchy()], ids=str)
def test_error_rates(prior):
    alarms = np.mean([bf.calibrate(prior, rng=seed).verdict == "disagree" for seed in range(400)])
    caught = {
        name: np.mean([bf.calibrate(prior, claim=claim, rng=seed).verdict == "disagree" for seed in range(60)])
        for name, claim in FAULTS.items()
    }
    print(f"{prior}: false alarms {alarms:.2%} of 400 seeds; caught in 60 seeds: {caught}")
    assert alarms <= 0.01
    assert min(caught.values()) >= 0.95


def test_no_argument_is_ignored():
    frame = dict(zip("xy", SLEEP))
    models = bf.ModelComparison(bf.LinearModel("y ~ x", frame), bf.LinearModel("y ~ 1", frame))
    for prior, options, name in [
        (bf.JZS(), {"comparison": models, "null": (-0.1, 0.1)}, "null"),
        (bf.JZS(), {"comparison": models, "n": 50}, "n"),
        (PRIOR, {"method": "bridge"}, "method"),
        ([coin(lambda: 0.5)] * 2, {"m": None}, "m"),
    ]:
        with pytest.raises(bf.InputError, match=f"^{name} would have no effect"):
            bf.calibrate(prior, **options)
