"""Bayes factors and posterior probabilities of informative hypotheses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bfcheck.closed_form.informative.masses import Masses, Problem
from bfcheck.closed_form.informative.pooling import Pooled
from bfcheck.support.display import Printable, exp, from_log, table
from bfcheck.support.errors import InputError, listing, number, numbers, unknown

if TYPE_CHECKING:
    import xarray as xr

#: The relative error that the integration aims for. A result past it says so.
ACCURACY = 1e-3


def _log_weights(prior_weights: Any, labels: list[str]) -> np.ndarray:
    """ln prior weights of the hypotheses, then of Hu, then of Hc."""
    if prior_weights is None:
        return np.zeros(len(labels) + 2)
    if not isinstance(prior_weights, Mapping):
        given = np.ravel(numbers(prior_weights, "prior_weights"))
        if len(given) not in (len(labels), len(labels) + 1):
            raise InputError(
                f"prior_weights needs one value for each of {listing(labels)}, and may add one for Hu and Hc."
            )
        prior_weights = dict(zip([*labels, "Hu", "Hc"], [*given, *given[len(labels) :]]))
    for label in set(prior_weights) - {*labels, "Hu", "Hc"}:
        raise unknown("hypothesis", label, [*labels, "Hu", "Hc"], " in prior_weights")
    if absent := [label for label in labels if label not in prior_weights]:
        raise InputError(f"prior_weights has no value for {listing(absent)}. Give one for each hypothesis.")
    own = numbers([prior_weights[label] for label in labels], "prior_weights", minimum=0)
    if not own.any():
        raise InputError("prior_weights are all 0. Give at least one hypothesis a positive weight.")
    others = numbers([prior_weights.get(label, own.mean()) for label in ("Hu", "Hc")], "prior_weights", minimum=0)
    with np.errstate(divide="ignore"):
        return np.log(np.concatenate([own, others]))


@np.errstate(invalid="ignore")
def _log_columns(fit: Masses, complexity: Masses, log_weights: np.ndarray) -> dict[str, np.ndarray]:
    """The table's columns on the log scale, and the errors. Rows are the hypotheses, Hu and Hc."""
    count = len(fit.inside)
    (log_fit, log_complexity), errors = np.array(
        [[*masses.inside, (0, 0), masses.complement] for masses in (fit, complexity)]
    ).transpose(2, 0, 1)
    (fit_rest, complexity_rest), rest_errors = np.array(
        [[*masses.outside, (np.nan, 0), (np.nan, 0)] for masses in (fit, complexity)]
    ).transpose(2, 0, 1)
    log_bf_u = log_fit - log_complexity
    columns = {"fit": log_fit, "complexity": log_complexity, "bf_u": log_bf_u}
    columns["bf_c"] = log_bf_u - fit_rest + complexity_rest
    for name, rival in (("pmp_a", []), ("pmp_b", [count]), ("pmp_c", [count + 1])):
        rows = [*range(count), *rival]
        columns[name] = np.full(count + 2, np.nan)
        columns[name][rows] = (weighted := (log_bf_u + log_weights)[rows]) - np.logaddexp.reduce(weighted)
    columns["rel_error"] = np.hypot(*(errors + rest_errors))
    return columns


@dataclass(frozen=True, repr=False)
class Informative(Printable):
    """The evaluation of informative hypotheses.

    In `table`, `bf_u` and `bf_c` are the evidence for a row's hypothesis against the unconstrained one and
    against its own complement. `pmp_a` are posterior probabilities among the hypotheses, `pmp_b` with Hu
    added and `pmp_c` with Hc added. `rel_error` bounds the numerical error of a row's masses and Bayes factors.
    """

    problem: Problem
    fraction: float
    single_fraction: bool
    log_weights: np.ndarray

    @cached_property
    def _logs(self) -> dict[str, np.ndarray]:
        return _log_columns(self.problem.fit, self.problem.complexity(self.problem.estimates, self.b), self.log_weights)

    @property
    def log_bf_u(self) -> np.ndarray:
        """ln BF of each hypothesis against the unconstrained one."""
        return self._logs["bf_u"][:-2]

    @property
    def J(self) -> int:
        """The number of independent constraints, which sets the fraction."""
        return self.problem.set.rank

    @property
    def b(self) -> np.ndarray:
        """The share of each group's information that goes into the prior."""
        return self.problem.fractions(self.problem.estimates, self.fraction, self.single_fraction)

    @property
    def hypotheses(self) -> dict[str, str]:
        """The text of each hypothesis by its label."""
        return dict(zip(self.problem.set.labels, self.problem.set.texts))

    @property
    def estimates(self) -> pd.Series:
        """The posterior means."""
        return pd.Series(self.problem.estimates.values, self.problem.estimates.names)

    @property
    def posterior_cov(self) -> pd.DataFrame:
        """The posterior covariance."""
        return pd.DataFrame(self.problem.estimates.cov, *[self.problem.estimates.names] * 2)

    @property
    def prior_cov(self) -> pd.DataFrame:
        """The covariance of the fractional prior."""
        return pd.DataFrame(self.problem.prior_cov(self.problem.estimates, self.b), *[self.problem.estimates.names] * 2)

    def _imputation_mcse(self, pooled: Pooled) -> np.ndarray:
        """The standard error of ln BF.u over imputations, by leaving out one share of them at a time."""
        problem, replicates = self.problem, []
        for part in pooled.jackknife():
            b = problem.fractions(part, self.fraction, self.single_fraction)
            replicates.append(_log_columns(problem.fit_of(part), problem.complexity(part, b), self.log_weights)["bf_u"])
        return (
            np.std(replicates, axis=0) * math.sqrt(len(replicates) - 1) if replicates else self._logs["bf_u"] * np.nan
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each hypothesis, then Hu and Hc. A value that does not apply is NaN."""
        logs = self._logs
        columns = {name: exp(values) for name, values in logs.items() if name != "rel_error"}
        columns |= {f"log_{name}": logs[name] for name in ("fit", "complexity", "bf_u", "bf_c")}
        columns["rel_error"] = logs["rel_error"]
        if isinstance(self.problem.estimates, Pooled):
            columns["imputation_mcse"] = self._imputation_mcse(self.problem.estimates)
        return pd.DataFrame(np.column_stack(list(columns.values())), [*self.hypotheses, "Hu", "Hc"], list(columns))

    @property
    def bf_matrix(self) -> pd.DataFrame:
        """The Bayes factor of each row's hypothesis against each column's."""
        return pd.DataFrame(exp(self.log_bf_u[:, None] - self.log_bf_u), *[list(self.hypotheses)] * 2)

    def to_dataset(self) -> "xr.Dataset":
        """Return the table, J and b as a dataset."""
        dataset = self.table.rename_axis("row").to_xarray()
        return dataset.assign(text=("row", [*self.hypotheses.values(), "", ""]), J=self.J, b=("group", self.b))

    def summary(self) -> str:
        names = ("fit", "complexity", "bf_u", "bf_c", "pmp_a", "pmp_b", "pmp_c")
        rows = [
            [label, *(from_log(self._logs[name][at], 4) for name in names)] for at, label in enumerate(self.table.index)
        ]
        lines = [
            "Informative hypotheses",
            f"Data: {self.problem.description}",
            *(f"{label}: {text}" for label, text in self.hypotheses.items()),
            table(("", "fit", "complexity", "BF.u", "BF.c", "PMPa", "PMPb", "PMPc"), rows),
            "BF.u and BF.c are the evidence for a hypothesis against Hu (no constraints) and against its complement.",
            f"fraction = {self.fraction:g}, J = {self.J}, b = {listing(f'{b:.4g}' for b in self.b)}",
        ]
        if self._logs["complexity"][-1] == -math.inf:
            lines.append("Hc is empty: the hypotheses cover every possibility, so there is no PMPc.")
        if self.single_fraction:
            lines.append("One fraction serves all groups. This variant is inconsistent when group sizes differ.")
        if "imputation_mcse" in self.table:
            lines.append(
                f"Imputation adds a standard error of up to {self.table['imputation_mcse'].max():.2g} to ln BF.u."
            )
        rough = self.table["rel_error"][self.table["rel_error"] > 2 * ACCURACY]
        lines += [
            f"{label} is accurate only to {error:.1%}: its integral reached the budget."
            for label, error in rough.items()
        ]
        return "\n".join(lines)


def evaluate(
    problem: Problem, fraction: float, single_fraction: bool = False, prior_weights: Any = None
) -> Informative:
    """Evaluate a parsed problem at one fraction."""
    fraction = number(fraction, "fraction", minimum=0, strict=True, limit=1e12)
    return Informative(problem, fraction, bool(single_fraction), _log_weights(prior_weights, problem.set.labels))


def informative(
    source: Any, hypotheses: str, fraction: float = 1, *, prior_weights: Any = None, single_fraction: bool = False
) -> Informative:
    """Evaluate hypotheses by the approximate adjusted fractional Bayes factor, BF.u = fit / complexity.

    Parameters
    ----------
    source
        TwoSample, OneSample, LinearModel, RepeatedMeasures, TrimmedMeans, Estimates, a statsmodels fit, or
        the result of `pool`.
    hypotheses : str
        Separated by ";". See docs/hypotheses.md.
    fraction : float
        Multiplies the share of the data's information that makes the prior.
    prior_weights : sequence or dict, optional
        One weight for each hypothesis. Hu and Hc get their mean unless given their own.
    single_fraction : bool
        Use b = J / N for all groups together: the inconsistent variant, for teaching and replication.

    Examples
    --------
    >>> import bfcheck as bf
    >>> source = bf.Estimates({"a": 1, "b": 1}, [[1, -0.8], [-0.8, 1]], n=50)
    >>> float(bf.informative(source, "a > 0 & b > 0").table.loc["H1", "bf_c"].round(2))
    18.86
    """
    return evaluate(Problem(source, hypotheses), fraction, single_fraction, prior_weights)
