"""No fault in the closed form that moves a printed Bayes factor may earn `agree`. Every design has cases here."""

import os
import re
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import bfcheck as bf
from tests.conftest import INPUTS, SLEEP
from tests.validation import mutations

FRAME = pd.read_csv(INPUTS / "formulas.csv")[lambda frame: frame.index % 20 < 12]
MIXED = pd.read_csv(INPUTS / "mixed.csv")
X, Y = map(np.array, SLEEP)
BOX = bf.NormalSet(mean=(0, 1), sd=(0.1, 1))


def comparison():
    return bf.ModelComparison(bf.LinearModel("y ~ x + z", FRAME), bf.LinearModel("y ~ z", FRAME))


def imputed():
    return bf.impute(FRAME[["y", "x", "site"]].assign(y=FRAME.y.mask(FRAME.index % 4 == 0)), 14, rng=0)


def robust(*arguments, **options):
    return lambda: bf.robust_bayes_factor(*arguments, **options)


def hypotheses(source, text, **options):
    return lambda: bf.sensitivity(source, text, (1, 3), **options)


CASES = {
    "two samples, normal box": robust(bf.TwoSample(X, Y[:8]), BOX),
    "paired, one-sided Cauchy": robust(bf.OneSample.paired(X, Y, mu=0.5), bf.CauchySet(scale=(0.2, 2), lower=0)),
    "informed, interval null": robust(
        bf.OneSample.from_t(2.4, 15), bf.StudentTSet(df=3, loc=(0, 1), scale=0.3), null=(-0.1, 0.2)
    ),
    "experts, contaminated": robust(
        bf.TwoSample.from_t(2.2, 12, 20), bf.Contaminated([bf.Cauchy(loc=0.3), bf.Normal(sd=2)], epsilon=0.3)
    ),
    "imputed t-test": robust(
        bf.Imputed([bf.TwoSample.from_frame(each, "y", "site", "qr") for each in imputed()]), bf.NormalSet(sd=(0.3, 1))
    ),
    "sequential": lambda: bf.sequential(bf.OneSample(X[:6]), BOX),
    "unequal variances": robust(bf.TwoSample(X, Y[:6], equal_var=False), bf.NormalSet(mean=0.3, sd=(0.2, 1))),
    "proportions": robust(bf.TwoProportions((18, 9), (40, 35)), bf.CauchySet(loc=0.2, scale=(0.2, 2))),
    "correlation": robust(bf.Correlation(FRAME.x, FRAME.y), bf.StretchedBeta((0.2, 2))),
    "one-sided correlation": robust(bf.Correlation(X, Y), bf.StretchedBeta((0.2, 2), lower=0)),
    "studies": robust(bf.Studies([bf.OneSample(X), bf.TwoSample(X, Y[:8])]), bf.NormalSet(mean=(0, 1), sd=0.4)),
    "replication": robust(bf.TwoSample(X, Y), bf.CauchySet(scale=(0.2, 2)), given=bf.OneSample(Y)),
    "JZS regression": robust(comparison(), bf.JZS(scale=(0.1, 2))),
    "conjugate regression": robust(
        comparison(), bf.NormalInverseGamma(mean=0.2, sd=1, shape=2, rate=3, scale=(0.1, 3))
    ),
    "ANOVA": lambda: bf.model_average(
        "y ~ a * b + (1 | id)", MIXED, bf.AnovaPrior(fixed=(0.3, 1)), inclusion="matched"
    ),
    "slopes and covariates": lambda: bf.model_average("y ~ a + x + (a + b | id) + (1 | item)", MIXED[:90]),
    "subsets": lambda: bf.model_average("y ~ x + z + pre", FRAME, model_prior="beta-binomial"),
    "hypotheses in regression": hypotheses(
        bf.LinearModel("y ~ x + z", FRAME), "x > z > 0; x = z; x > 0", prior_weights=[3, 1, 2]
    ),
    "standardised slopes": hypotheses(bf.LinearModel("y ~ x + z", FRAME, standardize=True), "x = z; -0.2 < z < 0.2"),
    "ANCOVA": hypotheses(bf.LinearModel("y ~ site + x", FRAME), "sitep > siteq > siter; sitep = siteq > siter"),
    "Welch": hypotheses(bf.TwoSample(X, Y[:6], equal_var=False), "x = y; x > y"),
    "trimmed means": hypotheses(bf.TrimmedMeans({"a": X, "b": Y}), "a = b; a > b"),
    "repeated measures": hypotheses(
        bf.RepeatedMeasures(FRAME[["x", "z", "lag", "Sum", "y"]]), "y > x > z > lag > Sum; (y, x) > (z, lag)"
    ),
    "pooled groups": lambda: bf.sensitivity(
        bf.pool(bf.LinearModel("y ~ site + x", each) for each in imputed()), "siteq = siter", (1, 3)
    ),
    "product": lambda: bf.product_bayes_factor(
        [bf.informative(bf.OneSample(each), "x > 0.5; x = 0.5") for each in (X, Y)]
    ),
}


def printed_logs(result):
    """ln of each Bayes factor, mass and probability, read from the text that a user sees."""
    text = "" if isinstance(result, bf.ModelAverage) else str(result)
    if isinstance(result, bf.Sensitivity):
        text = "\n".join([str(result.main), str(result.main.matrix_table()), text])
    if isinstance(result, bf.ModelAverage):
        return np.concatenate(
            [each.filter(regex="^log_").sort_index().to_numpy().ravel() for each in (result.models, result.terms)]
        )
    lines = [line for line in text.splitlines() if re.match(r"BF10 =|H\w+(?::.*?)?  |\d+  ", line)]
    cells = re.findall(
        r"(?<![\w.])(?:\d[\d.]*(?:e[-+]\d+)?|inf|nan)(?![\w.])",
        " ".join(re.sub(r"^H\d+:.*?  ", "", line) for line in lines),
    )
    with np.errstate(divide="ignore"):
        return np.log(np.array(cells, dtype=float))


def moves(analyse, right):
    """The faulty result if it prints other Bayes factors. A fault that crashes or hangs has printed nothing."""
    try:
        with mutations.time_limit(2), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            logs = printed_logs(result := analyse())
    except Exception:
        return None
    return result if logs.shape != right.shape or not np.allclose(logs, right, rtol=0, atol=0.05) else None


def verdicts(name, most):
    """The verdict on each of up to `most` faults that move a printed number, taken in a seeded order."""
    analyse, found = CASES[name], {}
    assert bf.crosscheck(analyse(), rng=0).verdict == "agree"
    right = printed_logs(analyse())
    possible = mutations.faults(mutations.executed_lines(lambda: printed_logs(analyse())))
    for at in np.random.default_rng(0).permutation(len(possible)):
        with mutations.planted(*possible[at]) as fault, warnings.catch_warnings(action="ignore"):
            if (result := moves(analyse, right)) is not None:
                # One estimator is the harder test, since agreement needs both.
                try:
                    found[fault] = str(bf.crosscheck(result, methods="smc", rng=0).verdict)
                except Exception as error:
                    found[fault] = type(error).__name__
        if len(found) == most:
            break
    return found


@pytest.mark.parametrize("name", ["two samples, normal box", "hypotheses in regression"])
def test_a_few_planted_faults_disagree(name):
    assert "agree" not in (found := verdicts(name, 3)).values()
    assert "disagree" in found.values()


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_no_planted_fault_agrees(name):
    found = verdicts(name, int(os.environ.get("FAULTS_PER_CASE", 25)))
    print(f"{name}: {dict(Counter(found.values()))}")
    assert len(found) >= 20
    assert [fault for fault, verdict in found.items() if verdict == "agree"] == []
