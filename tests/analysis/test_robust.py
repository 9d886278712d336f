import math

import numpy as np
import pytest
from scipy import optimize, stats

import bfcheck as bf
from tests.conftest import SLEEP, reference

PAPER = bf.NormalSet(mean=(0, 0.5), var=(0.5, 3))


@pytest.mark.parametrize("case", reference("robust")["cases"])
def test_reference(case):
    data = bf.TwoSample.from_t(case["t"], case["n"], case["m"])
    result = bf.robust_bayes_factor(data, bf.NormalSet(mean=case["mean"], var=case["var"]))
    for end, prior in [("log_lower", result.prior_at_lower), ("log_upper", result.prior_at_upper)]:
        expected = pytest.approx(case[end], rel=1e-6, abs=1e-6)
        assert getattr(result, end) == expected
        assert bf.bayes_factor(data, prior).log_bf10 == expected


def test_the_papers_examples_and_calcium(calcium):
    both = bf.robust_bayes_factor(bf.TwoSample.from_t([1.46, 0.65], [10, 30], [10, 30]), PAPER)
    assert both.lower == pytest.approx([0.6749, 0.1794], abs=5e-5)
    assert both.upper == pytest.approx([1.5071, 0.4248], abs=5e-5)
    assert both.reading.tolist() == ["ambiguous", "favours H0"]
    assert both.prior_at_upper[1].mean == pytest.approx(0.169, abs=5e-4)
    assert both.surface.sizes == {"mean": 41, "var": 41, "case_0": 2}
    trial = bf.robust_bayes_factor(calcium, bf.NormalSet(mean=(0, 1), sd=(0.1, 1)))
    assert (trial.lower, trial.upper) == pytest.approx((1.0367, 3.5170), abs=5e-5)
    assert trial.reading == "favours H1"
    assert trial.posterior_odds((0.5, 2)) == pytest.approx((trial.lower / 2, trial.upper * 2))


@pytest.mark.parametrize("seed", range(12))
def test_no_prior_in_a_box_lies_outside_its_interval(seed):
    rng = np.random.default_rng(seed)
    data = bf.TwoSample.from_t(3 * rng.normal(), *(int(size) for size in 10 ** rng.uniform(0.4, 4, 2)))
    loc, scale = np.sort(rng.normal(size=2)), np.sort(10 ** rng.uniform(-2, 0.5, 2))
    cut = [{}, {"lower": 0}, {"lower": -0.3, "upper": 0.6}][seed % 3]
    box = bf.StudentTSet(df=seed // 2, loc=loc, scale=scale, **cut) if seed % 2 and seed > 1 else None
    box = box or bf.NormalSet(mean=loc, sd=scale, **cut)
    null = (-0.1, 0.1) if seed in (4, 5) else None
    result = bf.robust_bayes_factor(data, box, null=null)
    inside = bf.bayes_factor(data, box.member(rng.uniform(*loc, 1500), rng.uniform(*scale, 1500)), null=null)
    assert result.log_lower - 1e-7 <= inside.log_bf10.min() <= inside.log_bf10.max() <= result.log_upper + 1e-7
    assert bf.bayes_factor(data, result.prior_at_upper, null=null).log_bf10 == pytest.approx(result.log_upper)


def test_experts():
    data = bf.OneSample.paired(*SLEEP)
    panel = {"sceptic": bf.Normal(sd=0.1), "default": bf.Cauchy(), "optimist": bf.Normal(mean=1, sd=0.3)}
    result = bf.robust_bayes_factor(data, panel)
    assert (result.prior_at_lower, result.prior_at_upper) == (panel["sceptic"], panel["optimist"])
    assert [region["expert"] for region in result.exceeds(10).regions] == ["default", "optimist"]
    assert result.surface.sel(expert="default", bound="lower") == pytest.approx(math.log(17.2589), abs=1e-5)


def test_contamination_puts_the_free_share_at_the_likelihoods_peak_or_at_infinity():
    data, base = bf.TwoSample.from_t(2.2, 12, 12), bf.Cauchy()
    peak = -optimize.minimize_scalar(lambda shift: -stats.nct.pdf(2.2, 22, shift), (1, 3)).fun / stats.t.pdf(2.2, 22)
    plain = bf.bayes_factor(data, base).bf10
    result = bf.robust_bayes_factor(data, bf.Contaminated(base, epsilon=0.2))
    assert (result.lower, result.upper) == pytest.approx((0.8 * plain, 0.8 * plain + 0.2 * peak))
    assert bf.bayes_factor(data, result.prior_at_upper).bf10 == pytest.approx(result.upper)
    assert result.exceeds(0.9 * plain).regions[0]["epsilon"] == pytest.approx((0, 0.1))
    assert result.surface.max() <= result.log_upper
    everything = bf.robust_bayes_factor(data, bf.Contaminated(base, epsilon=1))
    assert (everything.lower, everything.upper) == pytest.approx((0, peak))


def test_exceeds_finds_the_level_set():
    data = bf.TwoSample.from_t(1.46, 10, 10)
    result = bf.robust_bayes_factor(data, PAPER)
    assert (result.exceeds(0.5).answer, result.exceeds(2).answer) == ("all", "none")
    region = result.exceeds(1.3).regions[0]
    edge = bf.bayes_factor(data, bf.Normal(mean=region["mean"][0], var=region["var"]))
    assert (edge.bf10, region["mean"][1]) == pytest.approx((1.3, 0.5))
    (scales,) = bf.robust_bayes_factor(data, bf.CauchySet(scale=(0.1, 2))).exceeds(1).regions
    assert bf.bayes_factor(data, bf.Cauchy(scale=scales["scale"][1])).bf10 == pytest.approx(1)


def test_sequential_equals_the_analysis_of_each_prefix():
    rng = np.random.default_rng(3)
    frame = {"y": rng.normal(size=40) + 1e6, "g": rng.choice(["a", "b"], 40)}
    path = bf.sequential(bf.TwoSample.from_frame(frame, "y", "g", "ab"), PAPER)
    for step, seen in enumerate(path.observations):
        prefix = bf.TwoSample.from_frame({key: values[:seen] for key, values in frame.items()}, "y", "g", "ab")
        assert path.log_upper[step] == pytest.approx(bf.robust_bayes_factor(prefix, PAPER).log_upper, abs=1e-7)
    assert path.observations[-1] == 40
    assert bf.sequential(bf.OneSample([1, 1, 1, 2]), PAPER).observations.tolist() == [4]


@pytest.mark.parametrize("effect", [0.6, 0.0])
def test_plan_matches_exact_power(effect):
    priors = bf.NormalSet(sd=(0.5, 1))
    planned = bf.plan(priors, effect=effect, threshold=5, probability=0.7, rng=0)
    n = planned.n

    def margin(t):
        result = bf.robust_bayes_factor(bf.TwoSample.from_t(t, n, n), priors)
        return (result.log_lower if effect else -result.log_upper) - math.log(5)

    critical = optimize.brentq(margin, 0, 10)
    inside = np.diff(stats.nct.cdf([-critical, critical], 2 * n - 2, effect * math.sqrt(n / 2)))[0]
    assert (1 - inside if effect else inside) == pytest.approx(planned.probability, abs=4 * planned.mcse)
    assert planned.curve[n - 1] < 0.7 <= planned.probability
    assert abs(planned.borderline.t) == pytest.approx(critical, abs=0.01)


def test_an_unreachable_plan_says_so():
    with pytest.raises(bf.InputError, match="No size up to"):
        bf.plan(bf.NormalSet(sd=(0, 1)), effect=0.5, simulations=200, rng=0)
