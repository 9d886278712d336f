"""The bain slides by Hoijtink, van Lissa, Mulder and Gu."""

import math
from collections.abc import Iterator

import numpy as np

from bfcheck.analysis.informative import informative
from bfcheck.closed_form.informative.evaluation import Informative
from bfcheck.closed_form.informative.fitting import estimates_of
from bfcheck.closed_form.informative.pooling import pool
from bfcheck.problems.data.estimates import Estimates
from bfcheck.problems.data.t_test import OneSample
from bfcheck.problems.imputation.impute import impute
from bfcheck.validation.replication.table import Row

_SLIDES = "bain slides (Hoijtink, van Lissa, Mulder and Gu)"
_IMPUTATIONS = 1000

# N1, N2, the fractions, the two prior variances, and BF1u at means (0, 0) and (-.35, .35).
_TABLES = {
    "one fraction, equal groups": """
        10 10 .05 2 2 4.47 1.31; 25 25 .02 2 2 7.07 .33; 50 50 .01 2 2 10.00 .02; 100 100 .005 2 2 14.14 .00""",
    "one fraction, unequal groups": """
        10 10 .05 2 2 4.47 1.31; 10 25 .029 3.5 1.4 5.92 1.03; 10 50 .017 6.0 1.2 7.74 1.01;
        10 100 .009 11 1.13>1.10 10.48 1.13; 10 200 .005 21 1.05 14.94>14.49 1.41; 10 1000 .001 101 1.01 31.78 2.81""",
    "a fraction for each group": """
        10 10 .05 .05 2 2 4.47 1.31; 10 25 .05 .02 2 2 5.34 .93; 10 50 .05 .01 2 2 5.77 .75;
        10 100 .05 .005 2 2 6.03 .65; 10 200 .05 .0025 2 2 6.17 .60; 10 1000 .05 .0005 2 2 6.29 .56""",
}
# By observed mean: the estimate, its variance, BF1u and BF2u, first as observed and then, with lambda, as imputed.
_MISSING_DATA = {
    -0.2: ("-0.20 .03 3.01 .27", "-0.20 .03 3.03 .29 .45"),
    0.0: (".00 .03 5.47 1", ".00 .03 5.26 1 .45"),
    0.2: (".20 .03 3.01 1.72", ".20 .03 2.87 1.73 .45"),
    0.5: (".50 .03 .13 1.99", ".50 .03 .13 1.99 .45"),
}


def _exact(section: str, quantity: str, cell: str, value: float) -> Row:
    stated, _, correction = cell.partition(">")
    return Row(f"{_SLIDES}: {section}", quantity, stated, float(value), value, value, correction=correction)


def _two_groups(sizes: list[float], difference: float, single: bool = False) -> Informative:
    source = Estimates.from_groups({"a": -difference / 2, "b": difference / 2}, [[[1 / n]] for n in sizes], sizes)
    return informative(source, "a = b", single_fraction=single)


def _table_rows() -> Iterator[Row]:
    for section, lines in _TABLES.items():
        single = section.startswith("one")
        for first, second, *cells in map(str.split, lines.split(";")):
            null, effect = (_two_groups([float(first), float(second)], difference, single) for difference in (0, 0.7))
            values = dict(zip(["b"] if single else ["b1", "b2"], null.b))
            values |= dict(zip(("prior variance 1", "prior variance 2"), np.diag(null.prior_cov)))
            values |= {
                "BF1u, equal means": math.exp(null.log_bf_u[0]),
                "BF1u, means -.35, .35": math.exp(effect.log_bf_u[0]),
            }
            for (name, value), cell in zip(values.items(), cells, strict=True):
                yield _exact(section, f"N = {first}/{second}: {name}", cell, value)


def _text_rows() -> Iterator[Row]:
    for n, difference, cell in ((25, 0.1, "8.8"), (49, 0.5, ".03")):
        value = math.exp(_two_groups([n, 1e12], difference).log_bf_u[0])
        yield _exact("one group without bound", f"N1 = {n}, difference {difference}: MBF1u", cell, value)
    # The picture has no data behind it, so only its arithmetic and one complexity can be checked.
    quadrant = informative(Estimates({"a": 0, "b": 0}, np.eye(2), n=10), "a > 0 & b > 0").table["complexity"]["H1"]
    first, second = 0.3 / 0.2, 0.95 / quadrant
    picture = [
        ("c2", ".25", quadrant),
        ("BF1u = .3 / .2", "1.5", first),
        ("BF2u = .95 / c2", "3.8", second),
        ("BF21", "2.5", second / first),
    ]
    for quantity, cell, value in picture:
        yield _exact("the picture of fit and complexity", quantity, cell, value)


def _missing_data_values(estimates: Estimates) -> list[float]:
    factors = np.exp(informative(estimates, "x = 0; x > 0").log_bf_u)
    return [estimates.values[0], estimates.cov[0, 0], *factors, getattr(estimates, "lambda_", math.nan)]


def _missing_data_rows(rng: np.random.Generator) -> Iterator[Row]:
    names = ("estimate", "variance", "BF1u", "BF2u", "lambda")
    pattern = np.arange(30) - 14.5
    for mean, (observed_cells, imputed_cells) in _MISSING_DATA.items():
        observed = mean + pattern / pattern.std(ddof=1)
        for name, cell, value in zip(
            names, observed_cells.split(), _missing_data_values(estimates_of(OneSample(observed)))
        ):
            yield _exact("missing data", f"mean {mean:g}, observed: {name}", cell, round(value, 12))
        pooled = pool(
            OneSample(filled["x"]) for filled in impute({"x": [*observed, *[math.nan] * 20]}, _IMPUTATIONS, rng)
        )
        replicates = [_missing_data_values(part) for part in pooled.jackknife()]
        errors = np.std(replicates, axis=0) * math.sqrt(len(replicates) - 1)
        for name, cell, value, error in zip(names, imputed_cells.split(), _missing_data_values(pooled), errors):
            # The slides do not say how many imputations they used, so their noise is taken to equal ours.
            noise = 4 * math.sqrt(2) * error
            quantity = f"mean {mean:g}, imputed: {name}"
            yield Row(
                f"{_SLIDES}: missing data",
                quantity,
                cell,
                float(value),
                value - noise,
                value + noise,
                note=f"MCSE {error:.2g}",
            )


def slide_rows(rng: np.random.Generator) -> Iterator[Row]:
    """Every number that the slides compute."""
    yield from _table_rows()
    yield from _text_rows()
    yield from _missing_data_rows(rng)
