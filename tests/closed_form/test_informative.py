import itertools
import math
from functools import partial

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import bfcheck as bf
from tests.conftest import informative_source, reference, simulated_sources

CASES = reference("informative")["cases"]


def unit(*values, cov=None, n=100):
    names = [f"m{at}" for at in range(len(values))] if len(values) > 26 else "abcdefghijklmnopqrstuvwxyz"
    return bf.Estimates(dict(zip(names, values)), np.eye(len(values)) if cov is None else cov, n=n)


def row(source, hypotheses, label="H1"):
    return bf.informative(source, hypotheses).table.loc[label]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_reference(case):
    if "refuse" in case:
        with pytest.raises(bf.InputError):
            bf.informative(informative_source(case), case["hypothesis"])
        return
    result = bf.informative(informative_source(case), case["hypothesis"], fraction=case["fraction"])
    assert case["J"] == result.J
    assert result.b == pytest.approx(case["b"])
    for label, expected in case["exact"].items():
        for column, value in expected.items():
            assert result.table.loc[label, column] == pytest.approx(value, rel=1e-3, abs=0), (label, column)
            if not column.startswith("pmp"):
                # The key itself is good to 1e-4.
                honest = result.table.loc[label, "rel_error"] + 1e-4
                assert result.table.loc[label, column] == pytest.approx(value, rel=honest, abs=0)


def test_far_tails():
    assert row(unit(-40), "a>0").log_fit == pytest.approx(-804.608, abs=1e-3)
    assert row(unit(9), "a>0").bf_c == pytest.approx(8.861e18, rel=1e-4)
    assert row(unit(8), "-1<a<1").fit == pytest.approx(1.280e-12, rel=1e-3, abs=0)
    # Given b, the two constraints are independent.
    exact = mpmath.quad(lambda b: mpmath.npdf(b) * mpmath.ncdf(-10 - b) * mpmath.ncdf(b - 10), np.arange(-6, 7))
    assert row(unit(-10, 0, 10), "a>b>c").fit == pytest.approx(float(exact), rel=1e-6, abs=0)
    assert float(exact) == pytest.approx(3.4e-47, rel=0.02, abs=0)


def test_one_minus_fit_is_computed_directly():
    outside = 3 * stats.norm.sf(12)
    assert row(unit(12, 12, 12), "(a,b,c)>0").bf_c == pytest.approx(7 / outside, rel=1e-6)
    steps = unit(*np.arange(6, 0, -1) * 20.0)
    assert row(steps, "a>b>c>d>e>f").bf_c == pytest.approx(719 / (5 * stats.norm.sf(20 / 2**0.5)), rel=1e-3)


@pytest.mark.parametrize("count", [6, 12, 20])
def test_orderings_of_exchangeable_means(count):
    result = row(unit(*[0] * count, cov=np.eye(count) + 0.5), ">".join("abcdefghijklmnopqrst"[:count]))
    assert result.complexity == pytest.approx(1 / math.factorial(count), rel=min(1e-3, result.rel_error), abs=0)


@pytest.mark.parametrize("half", [3, 6])
def test_rank_deficient_sets(half):
    names = "abcdefghijkl"
    result = row(unit(*[0] * 2 * half), f"({','.join(names[:half])}) > ({','.join(names[half : 2 * half])})")
    assert result.complexity == pytest.approx(1 / math.comb(2 * half, half), rel=min(1e-3, result.rel_error))


def equicorrelated(rho, chance):
    """The mean of chance(z) over the common factor, where z(mean) standardises a parameter given the factor."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(150)
    return weights @ chance(lambda mean: (mean + rho**0.5 * nodes) / (1 - rho) ** 0.5) / weights.sum()


def test_complement_of_twelve_overlapping_hypotheses():
    means = np.linspace(-1, 2, 12)
    result = row(unit(*means, cov=0.7 * np.eye(12) + 0.3), "; ".join(f"{name}>0" for name in "abcdefghijkl"), "Hc")
    exact = equicorrelated(0.3, lambda z: np.prod([stats.norm.sf(z(mean)) for mean in means], axis=0))
    assert result.fit == pytest.approx(exact, rel=min(1e-3, result.rel_error))


@pytest.mark.parametrize(("rho", "mean", "ceiling"), [(0, 3, 1e-3), (0.2, 0, 0.02), (0.2, 2, 0.2)])
def test_complement_with_too_many_cells_has_an_honest_error(rho, mean, ceiling):
    names = "abcdefghijklmnopqrst"
    text = "; ".join(f"{first}>0 & {second}>0" for first, second in zip(names[::2], names[1::2]))
    result = row(unit(*[mean] * 20, cov=(1 - rho) * np.eye(20) + rho), text, "Hc")
    exact = equicorrelated(rho, lambda z: (1 - stats.norm.cdf(z(mean)) ** 2) ** 10)
    assert result.rel_error < ceiling
    assert result.fit == pytest.approx(exact, rel=result.rel_error, abs=0)


def test_hypotheses_that_cover_everything_have_no_complement():
    result = bf.informative(unit(1, 2, 3, 4), "; ".join(map(">".join, itertools.permutations("abcd"))))
    assert result.table.loc["Hc", ["fit", "complexity"]].tolist() == [0, 0]
    assert result.table["pmp_c"].isna().all()
    assert "Hc is empty" in str(result)


@pytest.mark.parametrize("seed", range(8))
def test_neither_order_nor_units_matter(seed):
    rng = np.random.default_rng(seed)
    root, values = rng.normal(size=(6, 9)), rng.normal(size=6)
    parts = ["a>b", "b>c", "a>d", "d>c", "e>c", "e=f" if seed % 2 else "f>e", "a>c"]
    expected = bf.informative(unit(*values, cov=root @ root.T), " & ".join(parts)).table
    shuffled = bf.informative(unit(*values, cov=root @ root.T), " & ".join(rng.permutation(parts))).table
    pd.testing.assert_frame_equal(shuffled, expected, check_exact=True)
    scales = 10.0 ** rng.integers(-9, 9, 6)
    text = "".join(f"{c}/{scales['abcdef'.index(c)]:g}" if c in "abcdef" else c for c in " & ".join(parts))
    rescaled = row(unit(*values * scales, cov=root @ root.T * np.outer(scales, scales)), text)
    assert rescaled.bf_u == pytest.approx(expected.bf_u["H1"], rel=1e-6)


def test_prior_weights_and_matrix():
    result = bf.informative(unit(0.5, 0), "a>b; a=b", prior_weights=[3, 1])
    first, second = result.table.bf_u[:2]
    assert result.table.pmp_a["H1"] == pytest.approx(3 * first / (3 * first + second))
    assert result.table.pmp_b["Hu"] == pytest.approx(2 / (3 * first + second + 2))
    assert result.bf_matrix.loc["H1", "H2"] == pytest.approx(first / second)


def test_sensitivity_interval_holds_every_fraction_between():
    source, text = unit(0.3, -0.2), "-1<a<1 & b=0; -1<a<1; b>0"
    interval = bf.sensitivity(source, text, fractions=(0.5, 8)).interval
    between = bf.sensitivity(source, text, np.linspace(0.5, 8, 9)).table.bf_u.unstack()[["H1", "H2", "H3"]]
    assert between.min().values == pytest.approx(interval.lower.values)
    assert between.max().values == pytest.approx(interval.upper.values)


def test_product_matches_hypotheses_by_meaning():
    studies = [bf.informative(unit(z), text) for z, text in [(12, "a>0"), (-9, "a=0; 0<2*a"), (0, "-a<0")]]
    product = bf.product_bayes_factor(studies)
    assert product.table["product"].tolist() == pytest.approx([6.353e13], rel=1e-4)
    assert product.left_out == ("a=0",)
    same = [bf.informative(unit(1, 2, 3), text) for text in ("a=b>c; a>c", "a>b; c<b & b=a & a>c")]
    assert bf.product_bayes_factor(same).table["hypothesis"].tolist() == ["a=b>c"]


def test_trimmed_means_and_repeated_measures():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_t(2, (23, 2)), columns=["a", "b"])
    trimmed = bf.informative(bf.TrimmedMeans(frame), "a>b")
    assert trimmed.estimates.values == pytest.approx(stats.trim_mean(frame, 0.2))
    winsorized = stats.mstats.winsorize(frame.a.to_numpy(copy=True), (0.2, 0.2)).var(ddof=1)
    assert trimmed.posterior_cov.a.a == pytest.approx(winsorized / (0.36 * 23))
    repeated, paired = bf.RepeatedMeasures(frame), bf.OneSample.paired(frame.a, frame.b)
    assert row(repeated, "a=b").bf_u == pytest.approx(row(paired, "difference=0").bf_u)


def test_formulas_match_statsmodels():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"y": rng.normal(size=40), "größe": rng.normal(size=40), "my x": rng.random(40)})
    frame["arm"] = rng.choice(["p", "q"], 40)
    ours = bf.LinearModel("y ~ größe * `my x` + np.log(`my x`) + C(arm):größe", frame)
    fit = smf.ols("y ~ größe * x + np.log(x) + C(arm):größe", frame.assign(x=frame["my x"])).fit()
    expected = row(fit, "`größe:x` > `C(arm)[T.q]:größe`").bf_c
    assert row(ours, "`my x:größe` > armq:größe").bf_c == pytest.approx(expected)


LINEAR = {"y": [1.0, 3, 2, 5, 4], "a": [1, 2, 3, 4, 6], "b": [2, 4, 6, 8, 12], "c": [1, 2, "3o", 1, 2]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.LinearModel("y ~ a + b", LINEAR), "Collinear predictors: b is a linear combination of a"),
        (lambda: bf.LinearModel("y ~ a + c", LINEAR), "'3o'"),
        (lambda: bf.LinearModel("y ~ aa", LINEAR), "Did you mean 'a'"),
        (lambda: bf.LinearModel("y ~ a +", LINEAR), "Cannot read the formula"),
        (lambda: bf.LinearModel("a + b", LINEAR), "one outcome"),
        (lambda: bf.LinearModel("y ~ np.log(a - 1)", LINEAR), "not finite"),
        (lambda: bf.LinearModel("b ~ a", LINEAR), "Zero residual variance"),
        (lambda: unit(1, 2, cov=[[1, 1], [1, 1]]), "not positive definite"),
        (lambda: unit(1, n=0), "n must be positive"),
        (lambda: bf.informative(unit(1), "a>0", fraction=0), "fraction must be positive"),
        (lambda: bf.informative(unit(1), "a>0", prior_weights=[1, 2, 3]), "one value for each"),
        (lambda: bf.informative(bf.TwoSample.from_t(2, 9, 9), "x > y + 1"), "no units"),
        (lambda: bf.informative([1, 2], "a>0"), "Cannot test hypotheses on a list"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(bf.InputError, match=message):
        call()


@pytest.mark.parametrize(("name", "expected"), reference("bain_on_simulated_data")["cases"].items())
def test_each_analysis_matches_r_bain_on_data_that_ship(name, expected):
    result = bf.informative(simulated_sources()[name], expected["hypotheses"])
    # R's glm stops at a looser tolerance, and takes its covariance from the last iteration but one.
    close = partial(pytest.approx, rel=1e-4 if name == "logistic" else 1e-9)
    # bain leaves out a regression's intercept.
    shared = slice(-len(expected["estimates"]), None)
    assert result.estimates.values[shared] == close(list(expected["estimates"].values()))
    for cov in ("posterior_cov", "prior_cov"):
        assert getattr(result, cov).values[shared, shared] == close(np.atleast_2d(expected[cov]), abs=1e-12)
    assert result.b == close(expected["b"])
    assert np.exp(result.log_bf_u) == close(expected["bf_u"], abs=0)


def test_a_range_across_a_chain_is_centred_on_its_middle():
    result = bf.informative(unit(0.5, 1.2, n=30), "0 < a < b < 2")
    # With J = 3 the prior is N((1, 1), 10 I), and by symmetry half of the square's mass is in order.
    inside = 2 * stats.norm.cdf(1 / 10**0.5) - 1
    assert (result.J, result.table.complexity["H1"]) == (3, pytest.approx(inside**2 / 2, rel=1e-3))
    assert bf.informative(unit(0.5, 1.2), "0 < a < b < 2; a = b = 1; 0 < a = b < 2").J == 3
    with pytest.raises(bf.InputError, match="incompatible"):
        bf.informative(unit(0.5, 1.2), "0 < a < b < 2; a = 0")


def test_mu_is_never_ignored():
    data = bf.OneSample([4.0, 5.5, 6.1, 5.2], mu=5)
    assert row(data, "x > 5").bf_c == row(bf.OneSample(data.x), "x > 5").bf_c
    with pytest.raises(bf.InputError, match="mu = 5"):
        bf.informative(data, "x > 0")
