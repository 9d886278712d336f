"""Effects, ANOVA and subsets beside R's BayesFactor, and a user's models over a set of priors beside one prior."""

import itertools
from importlib.util import find_spec

import numpy as np
import pandas as pd

import bfcheck as bf
from benchmarks.harness import Row, measure, run_r, timed
from tests.models.known_pairs import PAIRS, beta_binomial


def beside_r(name, call, case, **fields):
    (answer,) = run_r("BayesFactor", [case])
    fields |= {"peer_error": answer["value"][0]} if case.get("once") and answer["value"] else {}
    return measure(name, call, peer=f"`{case['call']}`", peer_seconds=answer["seconds"], **fields)


def effects(rng):
    x, y = rng.normal(size=(2, 80))
    y += 0.3 * x
    t, n = rng.normal(1, size=6).tolist(), [20, 35, 18, 60, 44, 27]
    columns = {"x": x.tolist(), "y": y.tolist()}
    for lower, name in ((None, "correlation"), (0, "correlation, one-sided")):
        prior = bf.StretchedBeta(kappa=1 / 3, **({} if lower is None else {"lower": lower}))
        case = columns | {"call": "correlationBF", "lower": lower}
        yield beside_r(name, lambda prior=prior: bf.bayes_factor(bf.Correlation(x, y), prior), case, goal=10)
    studies = bf.Studies(map(bf.TwoSample.from_t, t, n, n))
    case = {"call": "meta.ttestBF", "t": t, "n": n}
    yield beside_r("six studies", lambda: bf.bayes_factor(studies, bf.Cauchy()), case, goal=10)
    yield beside_r(
        "`posterior`",
        lambda: bf.posterior(bf.TwoSample(x, y), bf.Cauchy()).interval(),
        columns | {"call": "posterior"},
        goal=10,
        note="a million draws, whose quantiles are good to about 4e-04; ours to 1e-05",
    )
    r, each = rng.uniform(-0.8, 0.8, 10_000), None
    if find_spec("pingouin"):
        from pingouin import bayesfactor_pearson

        each = timed(lambda: [bayesfactor_pearson(value, 80) for value in r.tolist()])[1]
    many = bf.Correlation.from_r(r, 80)
    yield measure(
        "10,000 correlations",
        lambda: bf.bayes_factor(many, bf.StretchedBeta()),
        peer="pingouin",
        peer_seconds=each,
        goal=2,
    )


def repeated(rng, subjects, levels):
    names = "abc"[: len(levels)]
    frame = pd.DataFrame(itertools.product(range(subjects), *map(range, levels)), columns=["id", *names])
    frame["y"] = rng.normal(size=len(frame)) + rng.normal(size=subjects)[frame["id"]] + 0.15 * frame["a"] * frame["b"]
    return " * ".join(names), frame.assign(**{name: name + frame[name].astype(str) for name in ["id", *names]})


def averages(rng):
    for subjects, levels in ((12, (2, 2)), (40, (2, 3)), (100, (2, 3, 4)), (1000, (2, 3, 4))):
        terms, frame = repeated(rng, subjects, levels)
        name = f"ANOVA, {' × '.join(map(str, levels))}, {subjects:,} subjects"

        def call(terms=terms, frame=frame):
            return bf.model_average(f"y ~ {terms} + (1 | id)", frame).models["error"].max()

        case = {"call": "anovaBF", "formula": f"y ~ {terms} + id", "table": frame.to_dict("list"), "once": True}
        yield measure(name, call, float) if subjects > 100 else beside_r(name, call, case, error=float, goal=2)
    for count in (12, 20):
        frame = pd.DataFrame(rng.normal(size=(150, count))).add_prefix("x")
        frame["y"] = 0.3 * frame["x0"] + rng.normal(size=150)

        def call(frame=frame):
            return bf.model_average("y ~ .", frame).terms

        name = f"all subsets of {count} predictors"
        case = {"call": "regressionBF", "table": frame.to_dict("list"), "once": True}
        yield measure(name, call) if count > 12 else beside_r(name, call, case, goal=100)


def model_pairs():
    bf.bayes_factor(beta_binomial()[0], rng=0)
    for name, build in PAIRS.items():
        (alone, _, _), (pair, box, _) = build(), build()
        one = timed(lambda alone=alone: bf.bayes_factor(alone, rng=1, progress=False), 1e-9, warm=False)[1]
        surface, whole = timed(
            lambda pair=pair, box=box: bf.robust_bayes_factor(pair, box, rng=1, progress=False).surface,
            1e-9,
            warm=False,
        )
        yield Row(f"{surface.size} priors, {name}", whole, peer="our one prior", peer_seconds=one, goal=0.333)


def rows():
    rng = np.random.default_rng(2027)
    yield from effects(rng)
    yield from averages(rng)
    yield from model_pairs()
