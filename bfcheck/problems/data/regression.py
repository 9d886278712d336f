"""A linear model's data: outcome, design matrix and groups, from a formula and a table."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bfcheck.problems.data.anova import Block, contrasts, fixed_blocks, require_anova_priors
from bfcheck.problems.data.columns import Table, as_frame, uncorrelated
from bfcheck.problems.data.estimates import MAX_PARAMETERS
from bfcheck.problems.formulas.design_matrix import Terms, design_matrix, require_few_parameters, require_independent
from bfcheck.problems.formulas.functions import crossed_factor
from bfcheck.problems.formulas.model_frame import ModelFrame, Predictor, predictor_of
from bfcheck.problems.hypotheses.names import names_listing
from bfcheck.problems.imputation.compatibility import require_compatible_imputation
from bfcheck.problems.priors.anova import AnovaPrior
from bfcheck.problems.priors.null import Null
from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.problems.priors.regression import NormalInverseGamma, RegressionPrior
from bfcheck.support.checks import count, number
from bfcheck.support.display import counted, dropped_note
from bfcheck.support.errors import InputError

_MOST_STAND_INS = 10**7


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
        terms = [[predictors[each] for each in term] for term in variables.formula.terms]
        self._structure, self.random = (terms, variables.formula.intercept), list[Block]()
        self._build(*self._structure)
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
        if twice := [name for name, times in Counter(self.names).items() if times > 1]:
            raise InputError(f"Two parameters share the name {twice[0]!r}. Rename a column, or remove a term.")
        if self.standardize and (self.group is not None or self.names[0] != "Intercept" or len(self.names) == 1):
            raise InputError("standardize=True needs a regression with an intercept, a predictor and no groups.")
        require_independent(self.design, self.y, self.names)

    @cached_property
    def terms(self) -> list[Block]:
        """Its terms as `AnovaPrior` codes them."""
        return fixed_blocks(*self._structure, self.n)

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.y)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that hypotheses use."""
        return self.names[1:] if self.standardize else self.names

    @property
    def has_factor(self) -> bool:
        """Whether any predictor is one."""
        return any(each.levels for term in self._structure[0] for each in term)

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

    See Also
    --------
    from_r2, from_f

    Examples
    --------
    >>> frame = {"y": [1, 2, 4, 6, 5], "x": [1, 2, 3, 4, 5]}
    >>> ModelComparison(LinearModel("y ~ x", frame), LinearModel("y ~ 1", frame))
    H1: y ~ x (n = 5) against H0: y ~ 1
    """

    model: LinearModel
    baseline: LinearModel
    #: For a published summary, what it says. The models then hold stand-ins with the same statistics.
    reported: str = ""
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

    @classmethod
    def from_r2(
        cls, r2: float, n: int, predictors: int, *, baseline_r2: float = 0, baseline_predictors: int = 0
    ) -> Self:
        """From a regression's R squared (not the adjusted one), against the intercept or a model nested in it."""
        whole, part = number(r2, "R squared", minimum=0), number(baseline_r2, "The baseline's R squared", minimum=0)
        k, nested = (
            count(predictors, "predictors", limit=MAX_PARAMETERS - 1),
            count(baseline_predictors, "baseline_predictors", minimum=0),
        )
        if not (part <= whole < 1 and nested < k and (nested or not part)):
            raise InputError(
                "R squared must be below 1, and a nested baseline has fewer predictors and no larger a share."
            )
        n = count(n, "n", minimum=k + 2, limit=_MOST_STAND_INS / (k + 1))
        noise, *columns = uncorrelated(n, k + 1).T
        y = math.sqrt(part) * columns[0] + math.sqrt(whole - part) * columns[-1] + math.sqrt(1 - whole) * noise
        frame = pd.DataFrame({"y": y} | {f"x{at}": each for at, each in enumerate(columns, 1)})
        models = (LinearModel(f"y ~ {' + '.join(frame.columns[1 : size + 1]) or 1}", frame) for size in (k, nested))
        against = f"R² = {part:g} with {counted(nested, 'predictor')}" if nested else "the intercept alone"
        return cls(
            next(models),
            next(models),
            f"H1: R² = {whole:g} with {counted(k, 'predictor')} (n = {n:,}) against H0: {against}",
        )

    @classmethod
    def from_f(cls, f: float, df1: int, df2: int) -> Self:
        """From the F value of a one-way design between groups of equal size, against one common mean."""
        groups, f = count(df1, "df1", limit=MAX_PARAMETERS - 1) + 1, number(f, "F", minimum=0, limit=1e12)
        size, uneven = divmod(count(df2, "df2", limit=_MOST_STAND_INS / groups) + groups, groups)
        if uneven:
            raise InputError(
                f"F({df1:g}, {df2:g}) is not from groups of equal size, and then F does not settle the Bayes factor. "
                "Give the data; or for a regression, R squared."
            )
        means = math.sqrt(f * df1 / size) * contrasts(groups)[:, 0]
        frame = {"y": (means[:, None] + uncorrelated(size, 1).T).ravel(), "group": np.arange(groups).repeat(size)}
        models = (LinearModel(formula, frame) for formula in ("y ~ factor(group)", "y ~ 1"))
        text = (
            f"H1: {groups} groups, taken to hold {size:,} each, with F({df1:g}, {df2:g}) = {f:g}, against H0: one mean"
        )
        return cls(next(models), next(models), text)

    def require_testable(self, priors: PriorSet, null: Null | None) -> None:
        """Refuse a comparison that the priors do not define."""
        if any(isinstance(box, AnovaPrior) for box in priors.boxes()):
            return require_anova_priors(priors, null, [*self.model.terms, *self.baseline.terms])
        if self.reported and any(isinstance(box, NormalInverseGamma) for box in priors.boxes()):
            raise InputError("A NormalInverseGamma prior has units, which a summary lacks. Give the data, or use JZS.")
        if null is not None:
            raise InputError("A model comparison has its baseline as the null. Leave out null=.")
        for box in priors.boxes():
            if not isinstance(box, RegressionPrior):
                raise InputError(
                    f"A ModelComparison goes with an AnovaPrior, GPrior, JZS or NormalInverseGamma prior, not {box}."
                )
            if not isinstance(box, NormalInverseGamma) and not (
                self.model.has_intercept and self.baseline.has_intercept
            ):
                raise InputError(f"{box} needs an intercept in both models. Remove the '- 1' from the formula.")
        return None

    def setting(self, null: Null | None) -> list[str]:
        """The lines of a report that say what was compared."""
        if self.reported:
            return [self.reported]
        parameters = f"Parameters: {names_listing(self.model.names)} against {names_listing(self.baseline.names)}"
        return [repr(self), *predictor_lines(self.model, self.baseline), parameters]

    def __repr__(self) -> str:
        return self.reported or f"H1: {self.model} against H0: {self.baseline.formula}"
