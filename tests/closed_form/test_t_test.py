import math
import subprocess
import sys

import mpmath
import numpy as np
import pandas as pd
import pytest

import bfcheck as bf
from tests.conftest import SLEEP, reference, t_test_case


@pytest.mark.parametrize("case", reference("t_test")["cases"])
def test_reference(case):
    assert bf.bayes_factor(*t_test_case(case)).log_bf10 == pytest.approx(case["log_bf10"], rel=1e-6, abs=1e-6)


def test_published_values(calcium):
    assert bf.bayes_factor(calcium, bf.Normal(mean=0, sd=1 / 3)).bf01 == pytest.approx(0.7909, abs=5e-5)
    assert bf.bayes_factor(bf.OneSample.paired(*SLEEP), bf.Cauchy()).bf10 == pytest.approx(17.2589, abs=5e-5)
    informed = bf.StudentT(df=3, loc=0.35, scale=0.102, lower=0)
    assert bf.bayes_factor(bf.TwoSample.from_t(-0.9, 53, 57), informed).bf01 == pytest.approx(11.551, abs=5e-4)


def mp_log_mean_likelihood(t, df, n_eff, density, points):
    """ln of the prior mean of the likelihood ratio, from the parabolic cylinder function."""

    def ratio(delta):
        shift = mpmath.sqrt(n_eff) * delta
        z = shift * t / mpmath.sqrt(df + t * t)
        return mpmath.exp(z * z / 4 - shift**2 / 2) * mpmath.pcfd(-df - 1, -z) / mpmath.pcfd(-df - 1, 0)

    return float(mpmath.log(mpmath.quad(lambda x: ratio(x) * density(x), points) / mpmath.quad(density, points)))


def test_interval_null_matches_mpmath():
    def cauchy(x):
        return 1 / (1 + ((x - 0.2) / 0.5) ** 2)

    def outside(x):
        return cauchy(x) * (abs(x) > 0.1)

    log_h1 = mp_log_mean_likelihood(2.3, 14, 15, outside, [-mpmath.inf, -4, -0.1, 0.1, 1, 4, mpmath.inf])
    log_h0 = mp_log_mean_likelihood(2.3, 14, 15, cauchy, [-0.1, 0.1])
    result = bf.bayes_factor(bf.OneSample.from_t(2.3, 15), bf.Cauchy(loc=0.2, scale=0.5), null=(-0.1, 0.1))
    assert result.log_bf10 == pytest.approx(log_h1 - log_h0, abs=1e-7)


def random_cases(count):
    rng = np.random.default_rng(11)
    for _ in range(count):
        n, m = (int(size) for size in 10 ** rng.uniform(0.31, 6, 2))
        yield rng.normal() * 10 ** rng.uniform(-1, 2), n, m, rng.normal(), 10 ** rng.uniform(-3, 1.5), rng


@pytest.mark.parametrize("df", [0.5, 1, 3, 40, 300, None])
def test_one_sided_factors_average_to_the_two_sided_one(df):
    def prior(scale, **cut):
        return bf.Normal(sd=scale, **cut) if df is None else bf.StudentT(df=df, scale=scale, **cut)

    for t, n, m, _, scale, _ in random_cases(40):
        data = bf.TwoSample.from_t(t, n, m)
        halves = [bf.bayes_factor(data, prior(scale, **{side: 0})).log_bf10 for side in ("lower", "upper")]
        whole = bf.bayes_factor(data, prior(scale)).log_bf10
        assert np.logaddexp(*halves) - math.log(2) == pytest.approx(whole, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("df", [1, 3, 40, None])
def test_a_cut_at_zero_matches_a_cut_next_to_it(df):
    """The first has a formula, and the second goes by quadrature."""
    for t, n, m, _, scale, _ in random_cases(60):
        exact, near = (
            bf.Normal(sd=scale, upper=end) if df is None else bf.StudentT(df=df, scale=scale, upper=end)
            for end in (0, 1e-30)
        )
        data = bf.TwoSample.from_t(t, n, m)
        assert bf.bayes_factor(data, exact).log_bf10 == pytest.approx(bf.bayes_factor(data, near).log_bf10, 1e-7, 1e-7)


@pytest.mark.parametrize("df", [1, 3, 40, None])
def test_a_remote_cut_changes_nothing(df):
    """The scale mixture and the direct quadrature share no nodes."""
    for t, n, m, loc, scale, _ in random_cases(60):
        data = bf.TwoSample.from_t(t, n, m)
        cut, whole = (
            bf.Normal(mean=loc, sd=scale, lower=low)
            if df is None
            else bf.StudentT(df=df, loc=loc, scale=scale, lower=low)
            for low in (-1e11, None)
        )
        expected = bf.bayes_factor(data, whole).log_bf10
        assert bf.bayes_factor(data, cut).log_bf10 == pytest.approx(expected, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-6, 0), (1, 1e6), (1e200, 0), (1e-200, 0)])
def test_raw_data_summaries_and_t_agree_in_any_units(factor, shift):
    from scipy import stats

    x, y = (np.array(values) for values in SLEEP)
    y = y[:7]
    prior = bf.Normal(mean=0.3, sd=0.4)
    expected = bf.bayes_factor(bf.TwoSample.from_t(stats.ttest_ind(x, y).statistic, 10, 7), prior).log_bf10
    summary = bf.TwoSample.from_summary(
        mean=(x.mean() * factor + shift, y.mean() * factor + shift),
        sd=(x.std(ddof=1) * factor, y.std(ddof=1) * factor),
        n=(10, 7),
    )
    for data in (bf.TwoSample(x * factor + shift, y * factor + shift), summary):
        assert bf.bayes_factor(data, prior).log_bf10 == pytest.approx(expected, abs=1e-8)
    swapped = bf.bayes_factor(bf.TwoSample(y, x), bf.Normal(mean=-0.3, sd=0.4))
    assert swapped.log_bf10 == pytest.approx(expected)


@pytest.mark.parametrize("prior", [bf.Normal(mean=0.2, sd=0.5), bf.Cauchy(), bf.Cauchy(loc=0.3), bf.Cauchy(lower=0)])
def test_arrays_broadcast(prior):
    t, n = np.linspace(-9, 30, 1100)[:, None], np.array([2, 50])
    together = bf.bayes_factor(bf.TwoSample.from_t(t, n, 8), prior).log_bf10
    assert together.shape == (1100, 2)
    for row, column in [(0, 0), (600, 1), (1099, 0)]:
        alone = bf.bayes_factor(bf.TwoSample.from_t(t[row, 0], n[column], 8), prior).log_bf10
        assert together[row, column] == pytest.approx(alone, abs=1e-7)


def test_overflowing_factor_still_prints():
    result = bf.bayes_factor(bf.TwoSample.from_t(45, 5000, 5000), bf.Normal(mean=0.5, sd=0.3))
    assert result.bf10 == math.inf
    assert "BF10 = 7.8" in str(result)
    assert "e+398" in str(result)


def test_missing_values_are_dropped_and_counted():
    data = bf.TwoSample(pd.Series([1, None, 3, 4], dtype="Int64"), [2.0, None, pd.NA, 5.0, np.nan])
    assert (data.n, data.m, data.dropped) == (3, 2, 4)
    paired = bf.OneSample.paired([1, 2, None, 7], [0, None, 1, 3])
    assert (paired.x.tolist(), paired.dropped) == ([1, 4], 2)
    assert bf.OneSample(np.ma.masked_equal([1, 2, -99, 4], -99)).dropped == 1


FRAME = {"score": [1, 2, 3, 5, 8, 9], "arm": list("aabbcc")}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.TwoSample([1, "two", 3], [1, 2]), "position 1 holds the text 'two'"),
        (lambda: bf.TwoSample([1, math.inf], [1, 2]), "infinite"),
        (lambda: bf.TwoSample([1], [1, 2]), "Too few values"),
        (lambda: bf.TwoSample([1, 1], [2, 2]), "Zero variance"),
        (lambda: bf.OneSample.paired([0.3, 1.3, 100.3], [0.1, 1.1, 100.1]), "Zero variance"),
        (lambda: bf.OneSample.paired([1, 2, 3], [1, 2]), "equal lengths"),
        (lambda: bf.TwoSample.from_t(math.nan, 5, 5), "finite"),
        (lambda: bf.TwoSample.from_t(1, 5.5, 5), "whole number"),
        (lambda: bf.TwoSample.from_t([1, 2, 3], [5, 6], 5), "broadcast"),
        (lambda: bf.bayes_factor(bf.OneSample.from_t([1, 2, 3], 5), bf.Normal(sd=[1, 2])), "broadcast"),
        (lambda: bf.TwoSample.from_frame(FRAME, "score", "arm"), "exactly two groups"),
        (lambda: bf.TwoSample.from_frame(FRAME, "scor", "arm"), "Did you mean 'score'"),
        (lambda: bf.TwoSample.from_frame(FRAME, "score", "arm", ["a", "z"]), "Unknown group 'z'"),
        (lambda: bf.Normal(var=-1), "variance .* negative"),
        (lambda: bf.Normal(sd=1, var=1), "exactly one"),
        (lambda: bf.Cauchy(lower=1, upper=1), "empty"),
        (lambda: bf.Normal(mean=-1, sd=0, lower=0), "no mass"),
        (lambda: bf.NormalSet(mean=(1, 0), sd=1), "reversed"),
        (lambda: bf.Contaminated(bf.Cauchy(), epsilon=1.2), r"\[0, 1\]"),
        (lambda: bf.bayes_factor(bf.TwoSample(*SLEEP), bf.Cauchy(lower=1), null=(-0.1, 0.1)), "both inside"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(bf.InputError, match=message):
        call()


def test_direction_is_asked_for_only_when_it_matters():
    data = bf.TwoSample.from_frame({"y": [1, 2, 4, 7], "g": list("aabb")}, "y", "g")
    assert bf.bayes_factor(data, bf.Cauchy()).bf10 > 0
    for prior, null in [(bf.Cauchy(lower=0), None), (bf.Cauchy(), (0, 0.2))]:
        with pytest.raises(bf.InputError, match="direction decides"):
            bf.bayes_factor(data, prior, null=null)


def test_closed_forms_load_neither_pymc_nor_matplotlib():
    script = (
        "import sys, bfcheck as bf\n"
        "bf.robust_bayes_factor(bf.TwoSample.from_t(1, 9, 9), bf.CauchySet(scale=(0.5, 1), lower=0)).surface\n"
        "assert not {'pymc', 'matplotlib', 'pytensor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_paired_series_are_matched_by_their_index():
    x, y = (pd.Series(values, index=list("abcdefghij")) for values in SLEEP)
    assert bf.OneSample.paired(x, y.sort_values()).x == pytest.approx(np.subtract(*SLEEP))
    with pytest.raises(bf.InputError, match="different indexes"):
        bf.OneSample.paired(x, y.reset_index(drop=True))
