"""A linear model's data: outcome, design matrix and groups, from a formula and a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bfcheck.problems.data.columns import Table, as_frame, is_constant
from bfcheck.problems.formulas.design_matrix import Terms, design_matrix, require_few_parameters
from bfcheck.problems.formulas.functions import crossed_factor
from bfcheck.problems.formulas.model_frame import ModelFrame, Predictor, predictor_of
from bfcheck.problems.hypotheses.names import names_listing
from bfcheck.problems.imputation.compatibility import require_compatible_imputation
from bfcheck.problems.priors.null import Null
from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.problems.priors.regression import NormalInverseGamma, RegressionPrior
from bfcheck.support.display import counted, dropped_note
from bfcheck.support.errors import InputError, listing

# A column that is this close to the span of those before it, relative to its size, differs from it by rounding.
_COLLINEAR = 1e-11


def _grouping_term(terms: Terms) -> Sequence[Predictor] | None:
    """The term whose levels or cells are groups: it holds every factor and nothing else, and no other term has one."""
    with_factors = [term for term in terms if any(each.levels and not each.logical for each in term)]
    if len(with_factors) != 1 or not all(each.levels and each.contrasts is None for each in with_factors[0]):
        return None
    others = [each for term in terms if term is not with_factors[0] for each in term]
    return None if set(others) & set(with_factors[0]) else with_factors[0]


def _cells(term: Sequence[Predictor]) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and the groups' names."""
    names = [[f"{each.name}{level}" for level in each.levels] for each in term]
    if len(term) == 1:
        return term[0].values, names[0]
    factors = [pd.Series(pd.Categorical.from_codes(each.values, own)) for each, own in zip(term, names)]
    cells = crossed_factor(factors, ":".join).cat
    return cells.codes.to_numpy(int), list(cells.categories)


class LinearModel:
    """A normal linear model: regression, ANOVA or ANCOVA.

    With one factor as a main effect, its levels are groups, and with factors that appear only as ``a:b``, its
    cells are. The parameters are then the group means at the covariates' grand mean, named factor + level, followed
    by the slopes. Otherwise they are the least-squares coefficients. Rows with a missing value are dropped and counted.

    Parameters
    ----------
    formula : str
        In R's notation, such as ``"post - pre ~ factor(site) + age"``. Terms may call NumPy and pandas, so take
        formulas only from people whom you would take code from.
    frame : DataFrame or dict of columns
    standardize : bool
        Make the parameters the standardised slopes, as needed to compare predictors with different units.
    subset : array of bool, optional
        The rows to use. As in R, variables such as ``scale(x)`` are computed on all rows first.
    as_written : bool
        Accept a rare level that nearly matches a common one, which is otherwise refused as a slip.

    Attributes
    ----------
    names : tuple of str
        The coefficients, in the order of the columns of `design`.
    predictors : tuple of str
        How each predictor was taken: as a number, or as a factor with its levels.
    design, y : ndarray
    n, dropped : int
        The rows used, and those left out for a missing value.

    References
    ----------
    Wilkinson and Rogers (1973), Symbolic description of factorial models for analysis of variance.

    Examples
    --------
    >>> model = LinearModel("y ~ C(site)", {"y": [1, 2, 4, 6, 5], "site": [1, 1, 2, 2, 2]})
    >>> model.names, model.predictors
    (('site1', 'site2'), ('site as a factor (1, 2)',))
    """

    def __init__(
        self,
        formula: str,
        frame: Table,
        standardize: bool = False,
        *,
        subset: ArrayLike | None = None,
        as_written: bool = False,
    ) -> None:
        self.formula, self.standardize = formula, bool(standardize)
        table = as_frame(frame)
        variables = ModelFrame(formula, table)
        require_compatible_imputation(variables, table)
        chosen = np.ones(len(table), bool) if subset is None else np.asarray(subset)
        if chosen.dtype != bool or chosen.shape != (len(table),):
            raise InputError(f"subset must be True or False for each of the table's {len(table):,} rows.")
        rows = slice(None) if (used := variables.complete & chosen).all() else used
        #: The labels of the rows that the model uses.
        self.rows = table.index[rows]
        self.dropped = int(chosen.sum()) - len(self.rows)
        self.y = np.array(variables.values[variables.formula.outcome].to_numpy()[rows])
        as_written = as_written or table.attrs.get("as_written", False)
        predictors = {
            each: predictor_of(each, variables.values[each], rows, as_written) for each in variables.formula.predictors
        }
        self.predictors = tuple(map(str, predictors.values()))
        self._build(
            [[predictors[each] for each in term] for term in variables.formula.terms], variables.formula.intercept
        )
        #: Other names for parameters: a level that has a value label also goes by its code.
        self.aliases = {
            f"{name}{code}": f"{name}{label}"
            for name, labels in table.attrs.get("value_labels", {}).items()
            for code, label in labels.items()
            if f"{name}{label}" in self.names and f"{name}{code}" not in self.names
        }
        self._require_estimable()

    def _build(self, terms: Terms, intercept: bool) -> None:
        #: Each row's group, counted from 0, or None without groups.
        self.group: np.ndarray | None = None
        if (grouping := _grouping_term(terms)) is None:
            self.design, names, _ = design_matrix(terms, intercept, self.n)
        else:
            self.group, cells = _cells(grouping)
            require_few_parameters(len(cells))
            covariates, names, _ = design_matrix([term for term in terms if term is not grouping], True, self.n)
            require_few_parameters(len(cells) + len(names) - 1)
            centred = covariates[:, 1:] - covariates[:, 1:].mean(axis=0)
            self.design, names = np.column_stack([np.eye(len(cells))[self.group], centred]), cells + names[1:]
        self.names = tuple(names)

    def _require_estimable(self) -> None:
        n, p = self.design.shape
        if twice := [name for name, times in Counter(self.names).items() if times > 1]:
            raise InputError(f"Two parameters share the name {twice[0]!r}. Rename a column, or remove a term.")
        if n <= p:
            raise InputError(f"Too few values: {counted(n, 'complete row')} cannot estimate {p} parameters.")
        both = np.empty((n, p + 1), order="F")
        both[:, :p], both[:, p] = self.design, self.y
        names = [*self.names, "the outcome"]
        sizes = np.maximum(both.max(axis=0), -both.min(axis=0))
        if not np.isfinite(sizes).all():
            name = names[np.isfinite(sizes).argmin()]
            raise InputError(f"The term {name} is not finite in every row. Check for a log of 0 or a division by it.")
        if is_constant(self.y):
            raise InputError(f"Zero variance: the outcome is {self.y[0]:g} in every row. Check the column.")
        if self.standardize and (self.group is not None or self.names[0] != "Intercept" or p == 1):
            raise InputError("standardize=True needs a regression with an intercept, a predictor and no groups.")
        both /= np.maximum(sizes, np.finfo(float).tiny)
        triangle = np.linalg.qr(both, mode="r")
        dependent = abs(np.diag(triangle)) <= _COLLINEAR * np.sqrt(n)
        if not dependent.any():
            return
        if (place := dependent.argmax()) == p:
            raise InputError("Zero residual variance: the predictors give the outcome exactly. Remove one.")
        weights = np.linalg.solve(triangle[:place, :place], triangle[:place, place])
        others = listing(name for name, weight in zip(names, weights) if abs(weight) > 1e-7)
        relation = f"a linear combination of {others}" if others else "0 in every row"
        remedy = "Remove it from the formula."
        if ":" in names[place] and not others:
            remedy = "No row has that combination. Write interaction(a, b) for the cells that do occur."
        raise InputError(f"Collinear predictors: {names[place]} is {relation}. {remedy}")

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.y)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that hypotheses use."""
        return self.names[1:] if self.standardize else self.names

    @property
    def has_intercept(self) -> bool:
        """Whether the model can shift all fitted values alike."""
        return self.group is not None or self.names[0] == "Intercept"

    def __repr__(self) -> str:
        return f"{self.formula} (n = {self.n:,}{', standardized' * self.standardize}{dropped_note(self.dropped)})"


def predictor_lines(*models: LinearModel) -> list[str]:
    """The line of a report that says how the predictors were taken, if there are any."""
    described = dict.fromkeys(each for model in models for each in model.predictors)
    return [f"Predictors: {'; '.join(described)}"] if described else []


@dataclass(frozen=True, repr=False)
class ModelComparison:
    """Two linear models of the same outcome and rows, as data for a Bayes factor.

    Parameters
    ----------
    model, baseline : LinearModel
        H1 and H0. Neither need be nested in the other.

    Examples
    --------
    >>> frame = {"y": [1, 2, 4, 6, 5], "x": [1, 2, 3, 4, 5]}
    >>> ModelComparison(LinearModel("y ~ x", frame), LinearModel("y ~ 1", frame))
    H1: y ~ x (n = 5) against H0: y ~ 1
    """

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
                "comparable. Give both the rows that are complete for both, with subset=."
            )
        if not np.array_equal(first.y, second.y):
            raise InputError("The models have different outcomes or different rows. Fit both to the same values.")

    def require_testable(self, priors: PriorSet, null: Null | None) -> None:
        """Refuse a comparison that the priors do not define."""
        if null is not None:
            raise InputError("A model comparison has its baseline as the null. Leave out null=.")
        for box in priors.boxes():
            if not isinstance(box, RegressionPrior):
                raise InputError(f"A ModelComparison goes with a GPrior, JZS or NormalInverseGamma prior, not {box}.")
            if not isinstance(box, NormalInverseGamma) and not (
                self.model.has_intercept and self.baseline.has_intercept
            ):
                raise InputError(f"{box} needs an intercept in both models. Remove the '- 1' from the formula.")

    def setting(self, null: Null | None) -> list[str]:
        """The lines of a report that say what was compared."""
        parameters = f"Parameters: {names_listing(self.model.names)} against {names_listing(self.baseline.names)}"
        return [repr(self), *predictor_lines(self.model, self.baseline), parameters]

    def __repr__(self) -> str:
        return f"H1: {self.model} against H0: {self.baseline.formula}"
