"""The commands for ANOVA, and for hypotheses about outcomes that are not plain normal ones."""

import numpy as np
import pandas as pd
import pytest

import bfcheck as bf
from tests.conftest import INPUTS

FRAME = pd.read_csv(INPUTS / "formulas.csv")


def test_anova_from_a_file(run):
    found = run(
        "anova mixed.csv --formula 'y ~ a * b + (1 | id)' --keep a --model-prior 0.3 --fixed-scale 0.3 1 --json "
        "--seed 1 --save a.nc --report a.html"
    )
    expected = bf.model_average(
        "y ~ a * b + (1 | id)", pd.read_csv("mixed.csv"), bf.AnovaPrior(fixed=(0.3, 1)), keep="a", model_prior=0.3
    )
    assert found["verdict"] == "agree"
    assert found["terms"]["b"]["log_upper"] == pytest.approx(expected.terms["log_upper"]["b"])
    assert bf.load("a.nc")["log_bf_inclusion"].sel(term="b") == found["terms"]["b"]["log_bf_inclusion"]
    assert "no term is of that kind" in run("anova mixed.csv --formula 'y ~ item' --fixed-scale 1", 2)


def test_printed_results_and_the_anova_prior(run):
    values = [run(f"{each} 'F(2, 57) = 4.1' --json --no-check")["lower"] for each in ("anova", "compare")]
    assert values == [bf.bayes_factor("F(2, 57) = 4.1", bf.AnovaPrior()).bf10] * 2
    assert "3 predictors" in run("compare 'R2 = .3, n = 50, k = 3' --no-check")
    assert "--prior anova" in run("compare mixed.csv --formula 'y ~ a * b' --baseline 'y ~ a + b' --no-check")
    assert "Cross-check: agree" in run(
        "compare mixed.csv --formula 'y ~ a * b' --baseline 'y ~ a + b' --prior anova --seed 1"
    )


def sources():
    import statsmodels.formula.api as smf

    frame = FRAME.assign(hit=1 * (FRAME.y > FRAME.y.median()), events=np.random.default_rng(0).poisson(2, len(FRAME)))
    return {
        "--formula 'hit ~ x + z' --family logistic --hypothesis 'x > z; x = 0'": smf.logit("hit ~ x + z", frame).fit(
            disp=0
        ),
        "--formula 'events ~ x + z' --family poisson --hypothesis 'x > z; x = 0'": smf.poisson(
            "events ~ x + z", frame
        ).fit(disp=0),
        "--repeated pre post --hypothesis 'pre = post'": bf.RepeatedMeasures(frame[["pre", "post"]]),
        "--formula 'y ~ site' --trim 0.2 --hypothesis 'sitep = siteq'": bf.TrimmedMeans.from_frame(frame, "y", "site"),
        "--formula 'y ~ Treatment' --unequal-variances --hypothesis 'Treatmenta = Treatmentb'": bf.TwoSample(
            *(frame.y[frame.Treatment == each] for each in "ab"), equal_var=False, names=("Treatmenta", "Treatmentb")
        ),
    }, frame


def test_every_source_of_hypotheses(run, tmp_path):
    cases, frame = sources()
    frame.to_csv(tmp_path / "more.csv", index=False)
    for options, source in cases.items():
        found = run(f"regression more.csv {options} --json --no-check")
        expected = bf.informative(source, options.split("'")[-2]).table["bf_u"]["H1"]
        assert found["table"]["H1"]["bf_u"] == pytest.approx(expected, rel=1e-4)
    assert "estimate" in run(
        "regression more.csv --formula 'hit ~ site' --family logistic --hypothesis 'sitep > siteq' --seed 1"
    )
    assert "must be 0 or 1" in run("regression more.csv --formula 'y ~ x' --family logistic --hypothesis 'x > 0'", 2)
    assert "separate" in run("regression more.csv --formula 'hit ~ y' --family logistic --hypothesis 'y > 0'", 2)
    assert "groups alone" in run("regression more.csv --formula 'y ~ site + x' --trim 0.1 --hypothesis 'x > 0'", 2)
