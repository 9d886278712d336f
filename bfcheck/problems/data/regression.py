"""A linear model's data: outcome, design matrix and groups, from a formula and a table."""

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import formulaic
import numpy as np
import pandas as pd

from bfcheck.problems.data.columns import as_frame, column, is_constant, label_text, numeric
from bfcheck.problems.data.estimates import MAX_PARAMETERS
from bfcheck.problems.data.labels import refuse_slips
from bfcheck.support.display import counted, dropped_note
from bfcheck.support.errors import InputError, listing

MAX_FORMULA_LENGTH = 10_000
_LEVEL = re.compile(r"(?:C\(`?(?P<wrapped>[^,()`]+)`?(?:,.*?)?\)|(?P<bare>[^:\[\]]+))\[(?:T\.)?(?P<level>[^\]]*)\]")


@lru_cache(maxsize=64)
def _parse(formula: str) -> Any:
    if not isinstance(formula, str) or len(formula) > MAX_FORMULA_LENGTH:
        raise InputError(f"The formula must be text of at most {MAX_FORMULA_LENGTH:,} characters.")
    try:
        parsed = formulaic.Formula(formula)
    except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot read the formula {formula!r}: {reason}. Write it as 'y ~ x1 + x2'.") from None
    if len(getattr(parsed, "lhs", ())) != 1 or not isinstance(parsed.rhs, formulaic.formula.SimpleFormula):
        raise InputError(f"The formula {formula!r} needs one outcome left of '~', as in 'y ~ x1 + x2'.")
    return parsed


def formula_columns(formula: str) -> tuple[list[str], list[str]]:
    """Return the columns that a formula reads, outcome first, and those of them that it wraps in C()."""
    parsed = _parse(formula)
    factors = [factor for term in (*parsed.lhs, *parsed.rhs) for factor in term.factors]
    read = {factor.expr: _variables(factor) for factor in factors}
    wrapped = [name for expression, names in read.items() if expression.startswith("C(") for name in names]
    return list(dict.fromkeys(name for names in read.values() for name in names)), wrapped


def _variables(factor: Any) -> list[str]:
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    found = formulaic.utils.variables.get_required_variables(factor.expr)
    return sorted(str(name) for name in found if name.split(".")[0] not in formulaic.transforms.TRANSFORMS)


def _checked_column(frame: pd.DataFrame, name: str, *, outcome: bool, factor: bool) -> pd.Series:
    """A column as floats or as a factor. Stray text must not turn a column of numbers into a factor."""
    values = column(frame, name)
    if not outcome and (
        factor
        or isinstance(values.dtype, pd.CategoricalDtype)
        or (values.dtype.kind == "O" and pd.to_numeric(values, errors="coerce").isna().all())
    ):
        levels = values.astype("category").cat
        return levels.rename_categories([label_text(level) for level in levels.categories])
    return pd.Series(numeric(values, f"Column {name!r}"), frame.index)


class LinearModel:
    """A normal linear model: regression, ANOVA or ANCOVA.

    With exactly one factor, which appears only as a main effect, its levels are groups. The parameters are
    then the group means at the covariates' grand mean, named factor + level, followed by the slopes.
    Otherwise they are the least-squares coefficients. Rows with a missing value are dropped and counted.

    Parameters
    ----------
    formula : str
        In R's notation, such as ``"y ~ C(site) + age"``. Terms may hold Python expressions, so take formulas
        only from people whom you would take code from.
    frame : DataFrame or dict of columns
    standardize : bool
        Make the parameters the standardised slopes, as needed to compare predictors with different units.

    Examples
    --------
    >>> LinearModel("y ~ C(site)", {"y": [1, 2, 4, 6, 5], "site": [1, 1, 2, 2, 2]}).names
    ('site1', 'site2')
    """

    def __init__(self, formula: str, frame: Any, standardize: bool = False) -> None:
        self.formula, self.standardize = formula, bool(standardize)
        table = as_frame(frame)
        used, wrapped = formula_columns(formula)
        checked = {
            name: _checked_column(table, name, outcome=name == used[0], factor=name in wrapped).array for name in used
        }
        complete = np.logical_and.reduce([~pd.isna(values) for values in checked.values()])
        #: The labels of the rows that the model uses.
        self.rows = table.index[complete]
        self.dropped = len(table) - len(self.rows)
        self._design({name: values[complete] for name, values in checked.items()})
        self._require_estimable()

    def _design(self, columns: dict[str, Any]) -> None:
        factors = {
            name: values.remove_unused_categories()
            for name, values in columns.items()
            if isinstance(values, pd.Categorical)
        }
        for name, values in factors.items():
            if not 2 <= len(values.categories) <= MAX_PARAMETERS:
                raise InputError(
                    f"The factor {name!r} has {counted(len(values.categories), 'level')} in the complete rows, "
                    f"and needs between 2 and {MAX_PARAMETERS}. Check the column."
                )
            sizes = dict(zip(values.categories, np.bincount(values.codes).tolist()))
            rare = {level: size for level, size in sizes.items() if size <= 2}
            refuse_slips(name, rare, {level: size for level, size in sizes.items() if level not in rare})
        parsed = _parse(self.formula)
        with_factor = [
            term for term in parsed.rhs if any(set(_variables(part)) & set(factors) for part in term.factors)
        ]
        grouped = len(factors) == len(with_factor) == 1 and len(with_factor[0].factors) == 1
        terms = [term for term in parsed.rhs if not grouped or (term not in with_factor and term != "1")]
        columns = columns | factors
        self.y = self._matrix(list(parsed.lhs), columns)[0][:, 0]
        self.design, names = self._matrix(terms, columns)
        #: Each row's group, counted from 0, or None without groups.
        self.group: np.ndarray | None = None
        if grouped:
            ((name, values),) = factors.items()
            self.group = values.codes.astype(int)
            indicators = np.eye(len(values.categories))[self.group]
            self.design = np.column_stack([indicators, self.design - self.design.mean(axis=0)])
            names = [f"{name}{level}" for level in values.categories] + names
        self.names = tuple(names)

    def _matrix(self, terms: list[Any], columns: dict[str, Any]) -> tuple[np.ndarray, list[str]]:
        labels = [term.factors[0].expr for term in terms]
        plain = {"1": np.ones(len(self.rows))}
        plain |= {name: values for name, values in columns.items() if not isinstance(values, pd.Categorical)}
        if all(len(term.factors) == 1 and label in plain for term, label in zip(terms, labels)):
            # Bare columns need no formula machinery, which would be most of the time of a small analysis.
            matrix = np.array([plain[label] for label in labels]).reshape(len(labels), len(self.rows)).T
            return matrix, ["Intercept" if label == "1" else label for label in labels]
        try:
            with warnings.catch_warnings(action="ignore"):
                built = formulaic.Formula(terms).get_model_matrix(
                    pd.DataFrame(columns), output="numpy", na_action="ignore"
                )
        except (formulaic.errors.FormulaicError, ValueError, TypeError) as error:
            raise InputError(f"Cannot evaluate the formula {self.formula!r}: {error}") from None
        names = [
            _LEVEL.sub(lambda found: (found["wrapped"] or found["bare"]) + found["level"], name)
            for name in built.model_spec.column_names
        ]
        return np.asarray(built, dtype=float), names

    def _require_estimable(self) -> None:
        n, p = self.design.shape
        if not 1 <= p <= MAX_PARAMETERS:
            raise InputError(f"The model has {p} parameters, and needs between 1 and {MAX_PARAMETERS}.")
        if len(set(self.names)) < p:
            raise InputError(f"Two parameters share a name among {listing(self.names)}. Rename a column.")
        if n <= p:
            raise InputError(f"Too few values: {counted(n, 'complete row')} cannot estimate {p} parameters.")
        both = np.column_stack([self.design, self.y])
        names = [*self.names, "the outcome"]
        for name in np.array(names)[~np.isfinite(both).all(axis=0)]:
            raise InputError(f"The term {name} is not finite in every row. Check for a log or a root below 0.")
        if is_constant(self.y):
            raise InputError(f"Zero variance: the outcome is {self.y[0]:g} in every row. Check the column.")
        if self.standardize and (self.group is not None or self.names[0] != "Intercept" or p == 1):
            raise InputError("standardize=True needs a regression with an intercept, a predictor and no groups.")
        both /= np.maximum(abs(both).max(axis=0), np.finfo(float).tiny)
        triangle = np.linalg.qr(both, mode="r")
        for place in np.flatnonzero(abs(np.diag(triangle)) <= 1e-11 * np.sqrt(n)):
            if place == p:
                raise InputError("Zero residual variance: the predictors give the outcome exactly. Remove one.")
            weights = np.linalg.solve(triangle[:place, :place], triangle[:place, place])
            others = listing(name for name, weight in zip(names, weights) if abs(weight) > 1e-7)
            relation = f"a linear combination of {others}" if others else "0 in every row"
            raise InputError(f"Collinear predictors: {names[place]} is {relation}. Remove it from the formula.")

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.y)

    @property
    def has_intercept(self) -> bool:
        """Whether the model can shift all fitted values alike."""
        return self.group is not None or self.names[0] == "Intercept"

    def __repr__(self) -> str:
        return f"{self.formula} (n = {self.n:,}{', standardized' * self.standardize}{dropped_note(self.dropped)})"


@dataclass(frozen=True, repr=False)
class ModelComparison:
    """Two linear models of the same outcome and rows: `model` is H1 and `baseline` is H0."""

    model: LinearModel
    baseline: LinearModel
    shape: ClassVar[tuple[int, ...]] = ()

    def __post_init__(self) -> None:
        first, second = self.model, self.baseline
        if not isinstance(first, LinearModel) or not isinstance(second, LinearModel):
            raise InputError("A ModelComparison takes two LinearModel objects.")
        if first.standardize or second.standardize:
            raise InputError("Model comparison uses raw coefficients. Leave out standardize=True.")
        if not first.rows.equals(second.rows):
            raise InputError(
                f"The models are fitted to different rows ({first.n} and {second.n}), so their evidence is not "
                "comparable. Drop the rows that have a missing value in either model's columns first."
            )
        if not np.array_equal(first.y, second.y):
            raise InputError("The models have different outcomes or different rows. Fit both to the same values.")

    def __repr__(self) -> str:
        return f"H1: {self.model} against H0: {self.baseline.formula}"
