"""Every public function at a usual size and at ten times that, on inputs that played no part in tuning."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bfcheck as bf
from benchmarks.harness import measure
from bfcheck import Evidence

RNG = np.random.default_rng(20270102)
BOX = bf.NormalSet(mean=(0.1, 0.7), sd=(0.2, 0.9))
CONJUGATE = bf.NormalInverseGamma(sd=1, shape=2, rate=2)
REPORTED = bf.TwoSample.from_t(2.3, 31, 44)


def groups(rows):
    return bf.TwoSample(*RNG.normal([[0.3], [0]], size=(2, rows // 2)))


def table(rows, columns=4, missing=0.0):
    values = RNG.normal(size=(rows, columns + 1)) + RNG.normal(size=(rows, 1))
    values[RNG.random(values.shape) < missing] = np.nan
    return pd.DataFrame(values, columns=["y", *(f"x{at}" for at in range(columns))])


def model(frame):
    return bf.LinearModel(f"y ~ {' + '.join(frame.columns[1:])}", frame)


def models(frame):
    return bf.ModelComparison(model(frame), bf.LinearModel("y ~ 1", frame))


def estimates(count):
    return bf.Estimates({f"m{at}": RNG.normal() / 4 for at in range(count)}, np.eye(count) + 0.3, n=200)


def pairs(count):
    return "; ".join(f"m{at} > m{at + 1} > m{at + 2} = 0" for at in range(count))


def then(name, call):
    """A call that also reads a part of the result that is computed on demand."""
    return lambda: getattr(call(), name)


def drawn(plot, result):
    def call():
        figure = Figure(layout="constrained")
        plot(result, ax=figure.subplots())
        figure.savefig(io.BytesIO())

    return call


def experts(count):
    return [bf.Normal(mean=RNG.normal(), sd=RNG.random()) for _ in range(count)]


def features(folder):
    """Each task's name, with {} for its size; its usual size; and a function from a size to the call."""

    def csv(rows):
        table(rows).to_csv(folder / "table.csv")
        return partial(bf.read_table, folder / "table.csv", ["y", "x1"])

    def saved(steps):
        return bf.sequential(groups(steps), BOX)

    def loading(steps):
        bf.save(saved(steps), folder / "saved.nc")
        return partial(bf.load, folder / "saved.nc")

    def pooling(count):
        frames = bf.impute(table(200, missing=0.1), count, 0)
        return lambda: bf.informative(bf.pool(map(model, frames)), "x0 > x1 > 0").table

    def product(count):
        studies = [bf.informative(estimates(3), "m0 > m1 > m2; m0 = m1") for _ in range(count)]
        return partial(bf.product_bayes_factor, studies)

    robust = bf.robust_bayes_factor
    check = partial(bf.crosscheck, rng=0)
    claim = {"t": "2.31", "n": 20, "m": 20, "prior": "cauchy", "bf10": "2.4"}
    return [
        ("`robust_bayes_factor`, normal box, {} rows", 100_000, lambda n: partial(robust, groups(n), BOX)),
        (
            "`robust_bayes_factor`, {} t values",
            1000,
            lambda n: partial(robust, bf.OneSample.from_t(RNG.normal(size=n), 25), BOX),
        ),
        (
            "`robust_bayes_factor`, one-sided Cauchy box, {} rows",
            100,
            lambda n: partial(robust, groups(n), bf.CauchySet(loc=(0, 1), scale=(0.2, 1), lower=0)),
        ),
        ("`robust_bayes_factor`, {} experts", 10, lambda n: partial(robust, REPORTED, experts(n))),
        (
            "`robust_bayes_factor`, contamination, {} rows",
            100,
            lambda n: partial(robust, groups(n), bf.Contaminated(BOX, epsilon=0.1)),
        ),
        (
            "`robust_bayes_factor`, {} imputations",
            20,
            lambda n: partial(robust, bf.Imputed([groups(60) for _ in range(n)]), BOX),
        ),
        (
            "`robust_bayes_factor`, JZS regression, {} predictors",
            5,
            lambda n: partial(robust, models(table(1000, n)), bf.JZS(scale=(0.1, 1))),
        ),
        (
            "`exceeds`, {} rows",
            100,
            lambda n: partial((found := robust(groups(n), BOX)).exceeds, (found.lower * found.upper) ** 0.5),
        ),
        ("`linear_evidence`, {} rows", 10_000, lambda n: partial(bf.linear_evidence, model(table(n)), CONJUGATE)),
        ("`sequential`, {} observations", 1000, lambda n: partial(bf.sequential, groups(n), BOX)),
        ("`plan`, {} simulations", 20_000, lambda n: partial(bf.plan, BOX, effect=0.4, simulations=n, rng=0)),
        ("`LinearModel`, {} rows", 100_000, lambda n: partial(model, table(n))),
        (
            "`informative`, {} equal parameters",
            20,
            lambda n: then("table", partial(bf.informative, source := estimates(n), "=".join(source.names))),
        ),
        (
            "`informative`, {} hypotheses",
            10,
            lambda n: then("table", partial(bf.informative, estimates(n + 2), pairs(n))),
        ),
        (
            "`sensitivity`, {} fractions",
            3,
            lambda n: then("table", partial(bf.sensitivity, estimates(5), pairs(3), np.linspace(1, 3, n))),
        ),
        ("`product_bayes_factor`, {} studies", 5, product),
        ("`impute`, 200 rows, {} imputations", 100, lambda n: partial(bf.impute, table(200, missing=0.1), n, 0)),
        ("`impute`, {} rows, 20 imputations", 1000, lambda n: partial(bf.impute, table(n, missing=0.1), 20, 0)),
        ("`pool` and `informative`, {} imputations", 100, pooling),
        (
            "`compare`, {} models",
            10,
            lambda n: partial(bf.compare, {str(at): Evidence(RNG.normal(), 0.01, "smc") for at in range(n)}),
        ),
        ("`crosscheck`, 443 priors, {} rows", 100_000, lambda n: partial(check, groups(n), BOX)),
        ("`crosscheck`, {} experts", 100, lambda n: partial(check, REPORTED, experts(n))),
        (
            "`crosscheck`, JZS regression, {} predictors",
            2,
            lambda n: partial(check, models(table(200, n)), bf.JZS(scale=(0.1, 1))),
        ),
        (
            "`crosscheck`, two hypotheses and the full model, {} rows",
            100,
            lambda n: partial(check, model(table(n, 2)), "x0 > x1 > 0; x0 = x1"),
        ),
        ("`crosscheck`, {} hypotheses", 2, lambda n: partial(check, estimates(n + 2), pairs(n))),
        ("`calibrate`, {} data sets", 4000, lambda n: partial(bf.calibrate, bf.Cauchy(), datasets=n, rng=0)),
        ("`replicate`, {} claims", 100, lambda n: partial(bf.replicate, [claim] * n)),
        ("`read_table`, {} rows", 100_000, csv),
        ("`save`, {} steps", 1000, lambda n: partial(bf.save, saved(n), folder / "saved.nc")),
        ("`load`, {} steps", 1000, loading),
        ("`plot_sequential`, {} steps", 1000, lambda n: drawn(bf.plot_sequential, saved(n))),
    ]


def figures(folder):
    robust, check = bf.robust_bayes_factor(REPORTED, BOX), bf.crosscheck(REPORTED, BOX, rng=0)
    sensitivity = bf.sensitivity(estimates(3), pairs(1))
    results = {
        bf.plot_surface: robust,
        bf.plot_agreement: check,
        bf.plot_regions: sensitivity.results[1],
        bf.plot_sensitivity: sensitivity,
        bf.plot_calibration: bf.calibrate(bf.Cauchy(), rng=0),
    }
    for plot, result in results.items():
        yield measure(f"`{plot.__name__}`", drawn(plot, result))
    yield measure("`write_report`", partial(bf.write_report, robust, folder / "report.html", check=check))


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for name, size, build in features(Path(folder)):
            usual, larger = (measure(name.format(f"{each:,}"), build(each)) for each in (size, 10 * size))
            usual.note = f"at ten times: {larger.seconds / usual.seconds:.1f} × the time, {larger.megabytes:.1f} MB"
            yield usual
        yield from figures(Path(folder))
