"""How the Bayes factors of informative hypotheses depend on the fraction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfcheck.closed_form.informative.evaluation import Informative
from bfcheck.closed_form.informative.masses import FitAndComplexity
from bfcheck.problems.hypotheses.question import Question
from bfcheck.problems.hypotheses.weights import Weights
from bfcheck.support.checks import numbers
from bfcheck.support.display import exp, from_log, span
from bfcheck.support.tables import Parts, Printable, TextTable

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False)
class Sensitivity(Printable):
    """Informative hypotheses at several fractions, as `sensitivity` returns them.

    Attributes
    ----------
    results : dict
        The `Informative` result at each fraction.
    table, interval : DataFrame
    """

    results: dict[float, Informative]

    @property
    def table(self) -> pd.DataFrame:
        """The tables of all fractions, indexed by fraction and hypothesis."""
        return pd.concat({at: result.table for at, result in self.results.items()}, names=["fraction", "hypothesis"])

    @property
    def main(self) -> Informative:
        """The evaluation at the first fraction."""
        return next(iter(self.results.values()))

    @property
    def hypotheses(self) -> dict[str, str]:
        """The text of each hypothesis by its label."""
        return self.main.hypotheses

    @property
    def interval(self) -> pd.DataFrame:
        """The robust interval of each BF.u and BF.c over all fractions from the smallest to the largest.

        Every hypothesis is star-shaped about the prior mean, so its complexity grows with the fraction and
        the extremes lie at the two ends.
        """
        ends = [self.results[pick(self.results)].table.loc[list(self.hypotheses)] for pick in (min, max)]
        logs = {}
        for column, suffix in (("log_bf_u", ""), ("log_bf_c", "_c")):
            logs[f"lower{suffix}"], logs[f"upper{suffix}"] = np.sort([end[column] for end in ends], axis=0)
        columns = {name: exp(values) for name, values in logs.items()}
        return pd.DataFrame(columns | {f"log_{name}": values for name, values in logs.items()}, list(self.hypotheses))

    @property
    def subject(self) -> dict[str, object]:
        """What was analysed, which a cross-check must share."""
        return self.main.subject | {"fractions": set(self.results)}

    def to_dataset(self) -> "xr.Dataset":
        """Return the tables as a dataset over `fraction` and `row`."""
        import xarray as xr

        parts = [result.to_dataset() for result in self.results.values()]
        return xr.concat(parts, pd.Index(list(self.results), name="fraction"), data_vars="all")

    def page_parts(self) -> Parts:
        return self.main.page_parts() + (self.parts()[1:] if len(self.results) > 1 else [])

    def parts(self) -> Parts:
        rows = [
            [
                f"{label}: {text}",
                *(from_log(result.table["log_bf_u"][label], 4) for result in self.results.values()),
                span(*self.interval.loc[label][["log_lower", "log_upper"]]),
            ]
            for label, text in self.hypotheses.items()
        ]
        header = ["BF.u at fraction", *(f"{fraction:g}" for fraction in self.results), "robust interval"]
        return [title := "Sensitivity to the fraction", TextTable(title, header, rows)]


def over_fractions(question: Question, fractions: float | Sequence[float]) -> Sensitivity:
    """Evaluate a question at each fraction."""
    values, masses = (
        np.ravel(numbers(fractions, "fraction", minimum=0, strict=True)).tolist(),
        FitAndComplexity(question),
    )
    return Sensitivity({fraction: Informative(masses, fraction) for fraction in values})


def sensitivity(
    source: object,
    hypotheses: str,
    fractions: Sequence[float] = (1, 2, 3),
    *,
    prior_weights: Weights = None,
    single_fraction: bool = False,
) -> Sensitivity:
    """Evaluate informative hypotheses at several fractions, and bound their Bayes factors over that range.

    Parameters
    ----------
    source, hypotheses, prior_weights, single_fraction
        As in `informative`.
    fractions : sequence of float

    Returns
    -------
    Sensitivity
        The evaluation at each fraction in `results`, and the robust `interval` of each Bayes factor.

    References
    ----------
    Hoijtink, Mulder, van Lissa and Gu (2019), A tutorial on testing hypotheses using the Bayes factor.

    Examples
    --------
    >>> import bfcheck as bf
    >>> result = bf.sensitivity(bf.Estimates({"a": 0.0}, [[0.01]], n=100), "a = 0", fractions=(1, 4))
    >>> result.interval.loc["H1", ["lower", "upper"]].round(6).tolist()
    [5.0, 10.0]
    """
    return over_fractions(Question(source, hypotheses, prior_weights, single_fraction), fractions)
