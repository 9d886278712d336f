"""ANOVA, mixed designs and all subsets, against the answer key, lmBF and quadrature."""

import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bfcheck as bf
from bfcheck import InputError
from tests.conftest import INPUTS, reference

KEY = reference("designs")
MIXED = pd.read_csv(INPUTS / "mixed.csv")


@pytest.mark.parametrize("case", KEY["anova"], ids=range(4))
def test_the_anova_key(case):
    result = bf.model_average("y ~ a * b" + " + (1 | id)" * bool(case["random"]), case["data"])
    assert result.models["log_bf10"].to_dict() == pytest.approx(case["log_bf10"] | {"null": 0}, abs=1e-3)
    assert bf.crosscheck(result, rng=0).verdict == "agree"
    bfs = {name: math.exp(each) for name, each in case["log_bf10"].items()}
    matched = bf.model_average(result.data.formula, case["data"], inclusion="matched").terms["bf_inclusion"]
    assert matched["a"] == pytest.approx((bfs["a"] + bfs["a + b"]) / (1 + bfs["b"]), rel=1e-3)
    assert matched["a:b"] == pytest.approx(bfs["a + b + a:b"] / bfs["a + b"], rel=1e-3)
    assert result.terms["bf_inclusion"]["a:b"] == pytest.approx(
        4 * bfs["a + b + a:b"] / (1 + bfs["a"] + bfs["b"] + bfs["a + b"]), rel=1e-3
    )


@pytest.mark.parametrize("case", KEY["subsets"], ids=range(2))
def test_the_subsets_key(case):
    result = bf.model_average("y ~ .", case["data"])
    assert result.terms["log_bf_inclusion"].to_dict() == pytest.approx(case["log_bf_inclusion"], abs=1e-6)
    assert result.models["log_bf10"][" + ".join(result.terms.index)] == pytest.approx(case["log_bf10_full"], abs=1e-6)
    assert bf.crosscheck(result, rng=0).verdict == "agree"


@pytest.mark.parametrize("case", reference("lmbf")["cases"], ids=lambda case: case["formula"])
def test_covariates_slopes_and_crossed_factors_agree_with_lmbf(case):
    result = bf.model_average(case["formula"], MIXED)
    assert abs(result.models["log_bf10"][" + ".join(result.terms.index)] - case["log_bf10"]) < 4 * case["error"] + 1e-3


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("y ~ a + x + (1 + a + b | id)", slice(None)),
        ("y ~ b + (1 + x | id)", slice(80)),
        ("y ~ a + (1 | id) + (a | item)", slice(None)),
    ],
)
def test_the_shortcuts_give_the_dense_formula(formula, rows):
    from bfcheck.closed_form.anova.evaluation import Evidences

    data = (result := bf.model_average(formula, MIXED[rows])).data
    marginal, centre = Evidences().marginal(data.model(range(len(data.terms)))), np.eye(data.n) - 1 / data.n
    blocks = [
        (np.eye(each.levels)[each.codes][:, :, None] * each.columns[:, None]).reshape(data.n, -1)
        for each in data.random
    ]
    blocks += [each.columns / (each.columns.std() if each.kind == "covariates" else 1) for each in data.terms]
    for log_g in np.random.default_rng(0).normal(size=(3, len(blocks))):
        cov = np.eye(data.n) + centre @ sum(math.exp(g) * each @ each.T for g, each in zip(log_g, blocks)) @ centre
        y = centre @ data.y
        expected = -(np.linalg.slogdet(cov)[1] + (data.n - 1) * math.log(y @ np.linalg.solve(cov, y) / (y @ y))) / 2
        assert marginal.log_bf(log_g[None])[0] == pytest.approx(expected, abs=1e-7)
    assert bf.crosscheck(result, methods="smc", rng=0).verdict == "agree"


def test_the_stated_error_covers():
    runs = [
        bf.model_average("y ~ a * b + (1 | id)", MIXED, rng=seed).models.drop("null").sort_index() for seed in range(25)
    ]
    values, errors = (np.array([each[name] for each in runs]) for name in ("log_bf10", "error"))
    assert 0.6 < np.sqrt(np.mean(values.var(axis=0, ddof=1) / (errors**2).mean(axis=0))) < 1.5


def test_intervals_over_the_scales():
    formula, box = "y ~ a + b + (1 | id)", bf.AnovaPrior(fixed=(0.05, 2), random=(0.5, 2))
    result = bf.model_average(formula, MIXED, box)
    each = [bf.model_average(formula, MIXED, prior) for prior in box.grid(7, None)]
    for table, column in (("models", "log_bf10"), ("terms", "log_bf_inclusion")):
        found = getattr(result, table)
        values = pd.concat([getattr(one, table)[column] for one in each], axis=1).loc[found.index]
        assert found["log_lower"].to_numpy() == pytest.approx(values.min(axis=1).to_numpy(), abs=2e-3)
        assert np.all((found["log_upper"] - values.max(axis=1)).between(-2e-3, 0.05))
    check = bf.crosscheck(pickle.loads(pickle.dumps(result)), methods="bridge", rng=0)
    assert check.verdict == "agree"


def many_predictors(count, rows=80):
    frame = pd.DataFrame(
        np.random.default_rng(count).normal(size=(rows, count + 1)), columns=["y", *(f"x{at}" for at in range(count))]
    )
    return frame.assign(y=frame.y + 0.6 * frame.x0 + 0.3 * frame.x1)


def test_of_thousands_of_models_the_probable_ones_are_checked():
    frame = many_predictors(12)
    result = bf.model_average("y ~ .", frame, bf.JZS(scale=(0.2, 1)), model_prior="beta-binomial")
    for label in result.models.index[[0, 700, 4095]].difference(["null"]):
        pair = bf.ModelComparison(bf.LinearModel(f"y ~ {label}", frame), bf.LinearModel("y ~ 1", frame))
        exact = bf.robust_bayes_factor(pair, bf.JZS(scale=(0.2, 1)))
        assert result.models.loc[label, ["log_lower", "log_upper"]].tolist() == pytest.approx(
            [exact.log_lower, exact.log_upper], abs=1e-3
        )
    check = bf.crosscheck(result, methods="smc", rng=0)
    assert check.verdict == "agree"
    assert "of 4,096 models" in str(check)


def test_kept_terms_and_priors_over_models():
    whole = bf.model_average("y ~ x * z + a", MIXED).models["log_bf10"]
    kept = bf.model_average("y ~ x * z + a", MIXED, keep="z:x").models["log_bf10"]
    assert kept["a"] == pytest.approx(whole["x + z + a + x:z"] - whole["x + z + x:z"], abs=1e-3)
    assert bf.model_average("y ~ x * z", MIXED, keep="x").models["log_bf10"]["z + x:z"] == pytest.approx(
        whole["x + z + x:z"] - whole["x"], abs=1e-3
    )
    for prior, expected in (
        (0.2, [0.64, 0.16, 0.16, 0.04]),
        ("beta-binomial", [1 / 3, 1 / 6, 1 / 6, 1 / 3]),
        ({"null": 5, "x": 1, "z": 2, "z + x": 2}, [0.5, 0.1, 0.2, 0.2]),
    ):
        found = bf.model_average("y ~ x + z", MIXED, model_prior=prior).models["prior"]
        assert found[["null", "x", "z", "x + z"]].tolist() == pytest.approx(expected)


def test_averaged_estimates_against_quadrature():
    frame = MIXED[:30]
    result, x, y = bf.model_average("y ~ x", frame), frame.x - frame.x.mean(), frame.y - frame.y.mean()
    g = np.geomspace(1e-3, 1e7, 2000)
    shrink, slope = g / (1 + g), x @ y / (x @ x)
    squares = y @ y - shrink * slope * (x @ y)
    weights = special.softmax(
        stats.invgamma.logpdf(g, 0.5, scale=30 / 16) + np.log(g / np.sqrt(1 + g)) - 14.5 * np.log(squares)
    )
    chance, row = result.terms["posterior_inclusion"]["x"], result.estimates.loc["x"]
    assert row["mean"] == pytest.approx(chance * slope * (weights @ shrink), abs=4 * row["error"])
    beyond = chance * weights @ stats.t.sf(row["upper"], 29, shrink * slope, np.sqrt(shrink * squares / (x @ x) / 29))
    assert beyond == pytest.approx(0.025, abs=5e-4)


def test_invariances():
    formula, shuffled = "y ~ a * b + x + (1 + a | id)", MIXED.sample(frac=1, random_state=0)
    other = shuffled.assign(
        y=1e6 - 300 * shuffled.y, x=shuffled.x / 1e4 + 5, b=shuffled.b.map({"b1": "q", "b2": "r", "b3": "p"})
    )
    first, second = (bf.model_average(formula, each).terms["log_bf_inclusion"] for each in (MIXED, other))
    assert first.to_numpy() == pytest.approx(second.to_numpy(), abs=3e-3)


def comparison(formula, baseline, frame=MIXED):
    return bf.ModelComparison(bf.LinearModel(formula, frame), bf.LinearModel(baseline, frame))


def test_the_same_prior_serves_two_models():
    pair, models = comparison("y ~ a * b", "y ~ a + b"), bf.model_average("y ~ a * b", MIXED).models["log_bf10"]
    result = bf.bayes_factor(pair, bf.AnovaPrior())
    assert result.log_bf10 == pytest.approx(models["a + b + a:b"] - models["a + b"], abs=1e-3)
    assert bf.crosscheck(pair, bf.AnovaPrior(fixed=(0.2, 1)), rng=0).verdict == "agree"
    assert "indicators as slopes" in str(bf.bayes_factor(pair, bf.JZS()))
    assert "indicators" not in str(result) + str(bf.bayes_factor(comparison("y ~ x", "y ~ 1"), bf.JZS()))


@pytest.mark.parametrize("formula", ["y ~ b + x", "y ~ a + (1 | id)"])
def test_the_plain_models(formula):
    result = bf.model_average(formula, MIXED[:60])
    plain = bf.bayes_factor(bf.ModelPair.of(result.data, bf.AnovaPrior()), rng=1)
    assert plain.reliable
    assert abs(plain.log_bf10 - result.models["log_bf10"][" + ".join(result.terms.index)]) < 4 * plain.mcse


def test_summaries_give_the_same_as_their_data():
    frame = pd.DataFrame({"g": list("abc") * 8, "y": np.random.default_rng(0).normal(size=24) + [0, 1, 0.5] * 8})
    f = stats.f_oneway(*(each for _, each in frame.y.groupby(frame.g))).statistic
    expected = bf.model_average("y ~ g", frame).models["log_bf10"]["g"]
    assert bf.bayes_factor(f"F(2, 21) = {f}", bf.AnovaPrior()).log_bf10 == pytest.approx(expected, abs=1e-3)
    import statsmodels.formula.api as smf

    whole, part = (smf.ols(each, MIXED).fit().rsquared for each in ("y ~ x + z", "y ~ z"))
    reported = bf.ModelComparison.from_r2(whole, len(MIXED), 2, baseline_r2=part, baseline_predictors=1)
    assert bf.bayes_factor(reported, bf.JZS()).log_bf10 == pytest.approx(
        bf.bayes_factor(comparison("y ~ x + z", "y ~ z"), bf.JZS()).log_bf10
    )
    claims = [{"result": f"F(2, 21) = {f:.2f}", "prior": "anova", "bf10": f"{math.exp(expected):.2f}"}]
    claims.append({"result": "R2 = .30, n = 50, k = 3", "prior": "jzs(scale=1)", "bf10": "3"})
    assert [row.status for row in bf.replicate(claims).rows] == ["match", "mismatch"]


@pytest.mark.parametrize(
    ("formula", "datasets"),
    [("y ~ a + (1 | id)", 1000), pytest.param("y ~ a * b + x + (a | id)", 4000, marks=pytest.mark.slow)],
)
def test_calibration(formula, datasets):
    prior, like = bf.AnovaPrior(fixed=0.2), bf.model_average(formula, MIXED[MIXED.id < 5])
    assert bf.calibrate(prior, comparison=like, datasets=datasets, rng=0).verdict == "agree"


@pytest.mark.parametrize(
    ("formula", "frame", "message"),
    [
        ("y ~ a * b", MIXED[(MIXED.a != "a2") | (MIXED.b != "b3")], "empty cell: no complete row has a = a2, b = b3"),
        ("y ~ a + (1 | row)", MIXED.assign(row=range(len(MIXED))), "one row for each level of row"),
        (
            "y ~ a * b + (a * b | id)",
            MIXED.drop_duplicates(["id", "a", "b"]),
            "one row for each id in each cell of a:b",
        ),
        ("y ~ g + (g | id)", MIXED.assign(g=MIXED.id > 6), "does not vary within"),
        ("y ~ .", many_predictors(21), "more than 1,048,576 models"),
        ("y ~ .", many_predictors(13).assign(g=list("ab") * 40), "more than 5,000 models"),
        ("y ~ a + a:b", MIXED, "a:b without b"),
        ("y ~ a + 1 | id", MIXED, "in parentheses"),
        ("y ~ a * (1 | id)", MIXED, "crosses a random effect"),
        ("y ~ a + (1 | id) - 1", MIXED, "intercept"),
        ("y ~ factor(id) + a + (1 | id)", MIXED, "both a fixed and a random"),
        ("y ~ (1 | id)", MIXED, "no term to test"),
    ],
)
def test_bad_input(formula, frame, message):
    with pytest.raises(InputError, match=re.escape(message)):
        bf.model_average(formula, frame)
