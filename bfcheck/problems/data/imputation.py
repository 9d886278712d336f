"""Multiple imputation of numeric columns under a joint normal model, by statsmodels' Gibbs sampler."""

import math
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.imputation.bayes_mi import BayesGaussMI

from bfcheck.problems.data.columns import as_frame, column, is_constant, numeric
from bfcheck.support.errors import InputError, Seed, count, generator

MAX_IMPUTATIONS = 10_000
# A complete column of so few whole numbers may be a group code. Dummies cover that and a linear effect alike.
_MOST_CODES = 12


def _as_predictors(values: pd.Series, name: Any) -> tuple[np.ndarray, bool]:
    """A column's part of the imputation model, and whether the column itself is imputed."""
    distinct = values.nunique()
    categorical = isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind in "mM"
    if not categorical and (values.dtype.kind != "O" or pd.to_numeric(values, errors="coerce").notna().any()):
        numbers = numeric(values, f"Column {name!r}")
        observed = numbers[~np.isnan(numbers)]
        if len(observed) < len(numbers):
            if len(observed) < 3 or is_constant(observed):
                raise InputError(f"Column {name!r} has too few distinct values to impute from. Leave it out.")
            return numbers[:, None], True
        if distinct > min(_MOST_CODES, len(values) // 4) or np.any(observed % 1):
            return numbers[:, None][:, : int(distinct > 1)], False
    # A column with a label of its own for most rows identifies them and predicts nothing.
    codes = values.factorize(use_na_sentinel=False)[0]
    return (codes[:, None] == np.arange(1, codes.max() + 1 if distinct <= len(values) // 2 else 0)).astype(float), False


def impute(frame: Any, m: int = 100, rng: Seed = None) -> list[pd.DataFrame]:
    """Return `m` copies of a table with the missing numbers drawn from their posterior predictive law.

    Every column helps to predict the others, so add auxiliary variables by leaving them in the table. Text and
    categorical columns serve as predictors only, and their missing cells stay missing.

    Examples
    --------
    >>> filled = impute({"x": [1.0, 2.0, None, 4.0, 6.0, 3.0], "y": [2.0, 1.0, 3.0, 5.0, 4.0, 4.0]}, m=5, rng=1)
    >>> len(filled), int(filled[0].isna().sum().sum())
    (5, 0)
    """
    table = as_frame(frame)
    m = count(m, "The number of imputations", minimum=2, limit=MAX_IMPUTATIONS)
    parts = {name: _as_predictors(column(table, name), name) for name in table.columns}
    targets = [name for name, (_, imputed) in parts.items() if imputed]
    if not targets:
        return [table.copy() for _ in range(m)]
    data = np.hstack([parts[name][0] for name in sorted(parts, key=lambda name: name not in targets)])
    missing, width = np.isnan(data), data.shape[1]
    if (fewest := len(data) - missing.sum(axis=0).max()) <= width:
        raise InputError(
            f"Too few values: a column with {fewest} cannot be imputed from {width - 1} predictors. Leave some out."
        )

    # The library's default priors suit neither raw units nor strong correlations: standardise and flatten them.
    centre, spread = np.nanmean(data, axis=0), np.nanstd(data, axis=0)
    sampler = BayesGaussMI(
        (data - centre) / spread,
        mean_prior=1e6 * np.eye(width),
        cov_prior=1e-7 * np.eye(width),
        cov_prior_df=0,
        rng=generator(rng),
    )
    # Its own grouping of rows hashes their patterns of missingness, and different patterns can collide.
    patterns = pd.DataFrame(missing[:, : len(targets)]).groupby(list(range(len(targets)))).indices.values()
    sampler.patterns = [rows for rows in patterns if missing[rows[0]].any()]
    # Successive draws correlate by at most about the share of incomplete rows.
    gap = math.ceil(math.log(0.02) / math.log(np.clip(missing.any(axis=1).mean(), 0.4, 0.95)))

    copies = []
    for step in range(1, (m + 10) * gap + 1):
        sampler.update()
        if step % gap == 0 and step > 10 * gap:
            filled = np.where(missing, sampler.data * spread + centre, data)
            copies.append(copy := table.copy(deep=False))
            for name, values in zip(targets, filled.T):
                copy[name] = values
    return copies
