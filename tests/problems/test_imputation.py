import math

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bfcheck as bf
from tests.conftest import SLEEP

X, Y = map(np.array, SLEEP)


def test_pooling_follows_the_published_formulas():
    rng = np.random.default_rng(0)
    values, within = rng.normal(size=(7, 2)) / 10, np.array([[0.02, 0.005], [0.005, 0.03]])
    pooled = bf.pool(bf.Estimates(dict(zip("ab", each)), within, n=50) for each in values)
    added = 8 / 7 * np.cov(values.T)
    alpha = np.trace(added @ np.linalg.inv(within + added)) / 2
    df = 1 / (alpha**2 / 6 + 51 / (48 * (1 - alpha) * 49))
    assert pooled.lambda_ == pytest.approx((alpha * (df + 1) + 2) / (df + 3))
    result = bf.informative(pooled, "a = b")
    assert result.posterior_cov.values == pytest.approx(within + added)
    assert result.b == pytest.approx([1 / (50 * (1 - pooled.lambda_))])
    assert result.table["imputation_mcse"]["H1"] > 0


def test_each_group_has_its_own_missing_information():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"site": np.repeat([1, 2, 3], 60), "y": rng.normal(size=180) + np.repeat([0, 3, 0], 60)})
    frame.loc[60:89, "y"] = np.nan
    pooled = bf.pool(bf.LinearModel("y ~ C(site)", filled) for filled in bf.impute(frame, m=300, rng=0))
    observed = bf.informative(bf.LinearModel("y ~ C(site)", frame), "site1 = site3")
    assert pooled.n_eff == pytest.approx([60, 30, 60], abs=5)
    # Codes must be imputed from as groups: a straight line through 1, 2, 3 would miss the middle one.
    assert pooled.values == pytest.approx(observed.estimates.values, abs=0.04)
    assert bf.informative(pooled, "site1 = site3").log_bf_u == pytest.approx(observed.log_bf_u, abs=0.05)
    assert bf.crosscheck(pooled, "site1 = site3 < site2", methods="smc", rng=0).verdict == "agree"


def test_an_auxiliary_variable_removes_bias_in_any_units():
    rng = np.random.default_rng(2)
    helper = rng.normal(size=500)
    y = helper + 0.01 * rng.normal(size=500)
    frame = pd.DataFrame(
        {"y": np.where(helper > 0.3, np.nan, 1e6 + 1e-3 * y), "helper": helper, "id": map(str, range(500))}
    )
    frame["id"] = "p" + frame["id"]
    filled = bf.impute(frame, m=20, rng=0)
    assert np.std((filled[0].y - 1e6) / 1e-3 - y) < 0.015
    assert filled[0].y[helper <= 0.3].equals(frame.y.dropna())
    assert frame.y.isna().any()
    assert filled[3].equals(bf.impute(frame, m=20, rng=0)[3])


def test_each_pattern_of_missing_cells_is_filled():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 6)), columns=list("abcdef"))
    frame.iloc[0, [0, 5]] = frame.iloc[1, [1, 2]] = frame.iloc[2, [3, 4]] = np.nan
    assert not bf.impute(frame, m=2, rng=0)[0].isna().any().any()


def completions(model, count, rng):
    """Four more values of x, drawn from their exact predictive law under each imputation model."""
    n = len(X)
    for _ in range(count):
        if model == "null":
            both = np.concatenate([X, Y])
            sigma = math.sqrt(len(both) * both.var() / rng.chisquare(len(both) - 1))
            mean = rng.normal(both.mean(), sigma / math.sqrt(len(both)))
        else:
            sigma = math.sqrt(n * (X.var() + Y.var()) / rng.chisquare(2 * n - 2))
            mean = rng.normal(X.mean(), sigma / math.sqrt(n))
        yield bf.TwoSample([*X, *rng.normal(mean, sigma, 4)], Y)


@pytest.mark.parametrize(
    ("drawn", "model", "prior"),
    [
        ("null", "null", bf.Normal(mean=0.5, sd=0.3)),
        ("free", "unconstrained", bf.Normal(mean=-0.2, sd=0.3)),
        ("free", "alternative", bf.Normal(sd=50)),
    ],
)
def test_imputations_add_no_evidence(drawn, model, prior):
    data = bf.Imputed(completions(drawn, 4000, np.random.default_rng(4)), model=model)
    result = bf.bayes_factor(data, prior)
    assert abs(result.log_bf10 - bf.bayes_factor(bf.TwoSample(X, Y), prior).log_bf10) < 4 * result.mcse < 0.1


@pytest.mark.parametrize("model", ["unconstrained", "null", "alternative"])
def test_imputed_robust_interval_and_its_check(model):
    data = bf.Imputed(completions("free", 25, np.random.default_rng(5)), model=model)
    priors = bf.NormalSet(mean=(0, 1), sd=(0.2, 1))
    result = bf.robust_bayes_factor(data, priors)
    assert result.log_lower - 1e-9 <= result.surface.min() <= result.surface.max() <= result.log_upper + 1e-9
    assert bf.crosscheck(data, priors, rng=0).verdict == "agree"


def test_too_few_useful_imputations_give_no_confident_reading():
    data = bf.Imputed([bf.TwoSample([*X + 5, value], Y) for value in (2, 7, 12)])
    result = bf.robust_bayes_factor(data, bf.Cauchy())
    assert (result.reliable, result.reading) == (False, "unreliable")
    assert "ambiguous" not in str(result)
    assert "Make more of them" in str(result)


def test_bad_input_names_its_cause():
    with pytest.raises(bf.InputError, match="at least 2 imputations"):
        bf.pool([bf.OneSample(X)])
    with pytest.raises(bf.InputError, match="different parameters"):
        bf.pool([bf.OneSample(X), bf.TwoSample(X, Y)])
    with pytest.raises(bf.InputError, match="too few distinct values"):
        bf.impute({"a": [np.nan] * 10, "b": X})


def interaction_data(rows, rng):
    x, z, helper = rng.normal(size=(3, rows))
    arm = rng.choice(["a", "b"], rows)
    y = 1 + x + 0.5 * z + 0.8 * x * z - 0.6 * x * (arm == "b") + 0.5 * helper + 0.5 * rng.normal(size=rows)
    return pd.DataFrame({"y": y, "x": x, "z": z, "arm": arm, "helper": helper})


@pytest.mark.parametrize("lost", [["y"], ["x"], ["x", "z", "y", "helper"]], ids=str)
def test_interactions_survive_imputation(lost):
    rng, formula = np.random.default_rng(6), "y ~ x * z + x * arm"
    frame = interaction_data(3000, rng)
    # At random given what is seen, so that dropping the rows would bias the slopes.
    chance = special.expit(frame["helper" if lost == ["y"] else "y"] - 1.5) if len(lost) == 1 else 0.15
    for name in lost:
        frame[name] = frame[name].mask(rng.random(3000) < chance)
    pooled = bf.pool(bf.LinearModel(formula, each) for each in bf.impute(frame, 15, rng=0, formula=formula))
    assert pooled.names == ("Intercept", "x", "z", "armb", "x:z", "x:armb")
    errors = pooled.cov.diagonal() ** 0.5
    assert np.all(abs(pooled.values - [1, 1, 0.5, 0, 0.8, -0.6]) < 4 * errors)
    assert errors.max() < 0.04


def test_an_outcome_is_imputed_on_the_formulas_scale(run, tmp_path):
    frame = interaction_data(200, np.random.default_rng(7)).drop(columns="helper")
    frame["y"] = np.exp(frame.y).mask(frame.index % 3 == 0)
    frame.to_csv(tmp_path / "skewed.csv")
    line = "regression skewed.csv --formula 'log(y) ~ x * z' --hypothesis 'x:z > .8' --no-check --json"
    # Without auxiliary variables, imputing an outcome adds nothing to its complete rows.
    observed, imputed = run(line), run(f"{line} --impute 400 --seed 0")
    assert imputed["estimates"] == pytest.approx(observed["estimates"], abs=0.01)
    assert imputed["table"]["H1"]["fit"] == pytest.approx(observed["table"]["H1"]["fit"], abs=0.05)
    assert imputed["dropped"] == 0


def test_imputations_that_do_not_suit_the_model_are_refused():
    frame = interaction_data(100, np.random.default_rng(8))
    frame["x"] = frame.x.mask(frame.index % 5 == 0)
    plain = bf.impute(frame, 2, rng=0)[0]
    assert bf.LinearModel("y - z ~ x + C(arm)", plain).n == 100
    for formula in ("y ~ x * z", "y ~ exp(x)", "exp(y) ~ x"):
        with pytest.raises(bf.InputError, match="formula="):
            bf.LinearModel(formula, plain)
    for formula in ("y ~ x + I(x^2)", "y ~ poly(x, 2)"):
        with pytest.raises(bf.InputError, match="cannot be imputed here"):
            bf.impute(frame, formula=formula)


def test_an_imputation_with_thousands_of_levels_is_refused():
    frame = {"y": [np.nan, *range(1, 10_000)], "school": [f"s{at % 3000}" for at in range(10_000)]}
    with pytest.raises(bf.InputError, match="limit is 500.*school"):
        bf.impute(frame)


def test_a_term_that_would_stay_incomplete_is_refused():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=40), "y": rng.lognormal(size=40)}).mask(rng.random((40, 2)) < 0.2)
    with pytest.raises(bf.InputError, match="only numbers can be imputed"):
        bf.impute(table, 2, 0, formula="y ~ I(x > 0)")
    filled = bf.impute(table, 2, 0, formula="log(y) ~ x")[0]
    for outcome in ("np.log(y)", "log( y )", "y"):
        with pytest.raises(bf.InputError, match="still incomplete"):
            bf.LinearModel(f"{outcome} ~ x", filled)
