"""Results as papers print them."""

import numpy as np
import pytest

import bfcheck as bf
from bfcheck import InputError
from bfcheck.support.sameness import same


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("t(38) = 2.10, n = 18/22", bf.TwoSample.from_t(2.1, 18, 22)),
        ("*t*(38)=−2,10, p = .042, d = 0.66, n1 = 18, n2 = 22", bf.TwoSample.from_t(-2.1, 18, 22)),
        ("t(1,998) = 2.1; p < .05, equal groups", bf.TwoSample.from_t(2.1, 1000, 1000)),
        ("one-sample t(38) = 2.10, 95% CI [0.1, 0.9]", bf.OneSample.from_t(2.1, 39)),
        ("t(38) = 2.10, N = 39", bf.OneSample.from_t(2.1, 39)),
        ("r(28) = -.62, p < .001", bf.Correlation.from_r(-0.62, 30)),
        ("r = .62, n = 30", bf.Correlation.from_r(0.62, 30)),
        ("18 of 1,040 vs. 9/40", bf.TwoProportions((18, 9), (1040, 40))),
        (
            "(M = 5, SD = 2, n = 9) vs (M = 4.1, SD = 1, n = 8)",
            bf.TwoSample.from_summary(mean=(5, 4.1), sd=(2, 1), n=(9, 8)),
        ),
    ],
)
def test_texts_mean_their_data(text, data):
    assert same(bf.reported(text), data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t(38) = 2.10", "group sizes"),
        ("t(38) = 2.10, N = 40", "group sizes"),
        ("t(38) = 2.10, n = 20/21", "do not fit"),
        ("t(37) = 2.10, equal groups", "whole number"),
        ("t(33.4) = 2.10, n = 20/20", "Welch"),
        ("t(38) < 1", "Cannot read"),
        ("r(28) = .62, one-tailed", "one-tailed"),
        ("r(28) = .62, n = 40", "do not fit"),
        ("r = .62", "incomplete"),
    ],
)
def test_texts_that_settle_nothing_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        bf.bayes_factor(text, bf.Cauchy())


def test_any_text_is_read_or_refused():
    rng, parts = (
        np.random.default_rng(0),
        [*"trF()=,;./-0289 ", "t(", "r(9)", "n = ", " vs ", "paired", "1e400", "M = 1, SD = 2, n = 5"],
    )
    outcomes = set()
    for _ in range(3000):
        try:
            outcomes.add(
                type(
                    bf.reported(
                        rng.choice(["", "r(9) = .", "t(9) = 2"]) + "".join(rng.choice(parts, rng.integers(1, 6)))
                    )
                )
            )
        except InputError:
            outcomes.add(InputError)
    assert outcomes >= {InputError, bf.Correlation, bf.OneSample}


def test_claims_of_every_design():
    def claim(result, prior, **more):
        value = bf.bayes_factor(result, prior, **more).bf10
        return [{"result": result, "prior": repr(prior), "bf10": f"{value * each:.3g}", **more} for each in (1, 1.6)]

    claims = claim("r(28) = .62", bf.StretchedBeta(0.5, lower=0)) + claim("18/40 vs 9/40", bf.Normal(sd=1))
    claims += claim("M = 10.0, SD = 1.0, n = 60 vs M = 12.0, SD = 5.0, n = 10, unequal variances", bf.Cauchy())
    claims += claim("t(9) = 2.10, paired; t(19) = 1.40, paired", bf.Cauchy())
    claims += claim("t(29) = 0.40, paired", bf.Cauchy(), given="t(9) = 2.90, paired")
    assert [row.status for row in bf.replicate(claims).rows] == ["match", "mismatch"] * 5
