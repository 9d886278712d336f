"""The functions and operators of a formula's expressions, with R's meaning.

A column of numbers is a Series of floats, a logical one has pandas' nullable booleans, whose & and | treat a missing
value as R does, and a factor is categorical.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bfcheck.problems.data.estimates import MAX_PARAMETERS
from bfcheck.problems.data.labels import label_text
from bfcheck.support.errors import InputError, listing, unknown

#: A column, a constant, a list of constants, or the several columns of a polynomial or a spline.
type Value = Any


class Contrasted(NamedTuple):
    """A factor with formulaic's contrasts for it."""

    levels: pd.Series
    contrasts: object


def is_factor(value: Value) -> bool:
    """Whether a value is a column of labels."""
    return isinstance(getattr(value, "dtype", None), pd.CategoricalDtype)


def is_logical(value: Value) -> bool:
    """Whether a value is a column of TRUE and FALSE."""
    return isinstance(getattr(value, "dtype", None), pd.BooleanDtype)


def has_levels(value: Value) -> bool:
    """Whether a variable is coded by indicators or contrasts, and not as numbers."""
    return is_factor(value) or is_logical(value) or isinstance(value, Contrasted)


def _level(label: object) -> str:
    return str(label).upper() if isinstance(label, bool | np.bool_) else label_text(label)


def as_factor(x: Value, levels: Value = None, labels: Value = None) -> pd.Series:
    """R's factor(): levels in sorted order unless they are listed, and optionally renamed."""
    result = x if is_factor(x) else pd.Series(x).astype("category")
    result = result.cat.rename_categories([_level(each) for each in result.cat.categories])
    if levels is not None:
        listed = [_level(each) for each in levels]
        if absent := [each for each in result.dropna().unique() if each not in listed]:
            raise InputError(f"the levels leave out {listing(map(repr, absent))}. List them too, or filter the rows.")
        result = result.cat.set_categories(listed)
    return result if labels is None else result.cat.rename_categories([_level(each) for each in labels])


def _known_level(x: pd.Series, label: object) -> str:
    levels = list(x.cat.categories)
    if _level(label) not in levels:
        raise unknown("level", _level(label), levels)
    return _level(label)


def _relevel(x: Value, ref: object) -> pd.Series:
    factor = as_factor(x)
    first = _known_level(factor, ref)
    return factor.cat.reorder_categories([first, *(each for each in factor.cat.categories if each != first)])


def _relevel_as_r(x: Value, ref: object) -> pd.Series:
    """In R a number is the level's place, and only text is its label."""
    levels = as_factor(x).cat.categories
    if isinstance(ref, float) and ref not in range(1, len(levels) + 1):
        raise InputError(
            f'a number for ref is a place among the {len(levels)} levels. For a label write ref="{ref:g}".'
        )
    return _relevel(x, levels[int(ref) - 1] if isinstance(ref, float) else ref)


def _contrasted(x: Value, contrasts: Value = None, *, levels: Value = None) -> Value:
    factor = as_factor(x, levels)
    contrasts = contrasts() if callable(contrasts) else contrasts
    if contrasts is not None and not type(contrasts).__name__.endswith("Contrasts"):
        raise InputError("its second argument names contrasts, without quotes, as in C(x, contr.sum).")
    if type(contrasts).__name__ == "TreatmentContrasts":
        return _relevel(factor, contrasts.base) if isinstance(contrasts.base, str | float) else factor
    return factor if contrasts is None else Contrasted(factor, contrasts)


def crossed_factor(factors: Sequence[pd.Series], joint: Callable[[Sequence[str]], str]) -> pd.Series:
    """The combinations of levels that occur, the first factor varying fastest. `joint` names a combination."""
    codes = np.column_stack([factor.cat.codes for factor in reversed(factors)])
    known = (codes >= 0).all(axis=1)
    cells, cell_of = np.unique(codes[known], axis=0, return_inverse=True)
    names = [joint([factor.cat.categories[at] for factor, at in zip(factors, cell[::-1])]) for cell in cells]
    result = np.full(len(codes), -1)
    result[known] = cell_of
    return pd.Series(pd.Categorical.from_codes(result, names), factors[0].index)


def _cut(x: Value, breaks: Value, labels: Value = None, right: bool = True, include_lowest: bool = False) -> pd.Series:
    if not isinstance(breaks, list):
        raise InputError("list the breaks, as in cut(x, c(0, 10, 20)).")
    ends, values = sorted(breaks), as_numbers(x)
    place = np.searchsorted(ends, np.asarray(values), "left" if right else "right") - 1
    if include_lowest:
        place[values == ends[0 if right else -1]] = 0 if right else len(ends) - 2
    if (outside := ((place < 0) | (place > len(ends) - 2)) & values.notna()).any():
        raise InputError(f"{values[outside].iloc[0]:g} lies outside the breaks. Widen them.")
    if labels is False:
        return pd.Series(place + 1.0, values.index).mask(values.isna())
    names = labels or [f"({low:g},{high:g}]" if right else f"[{low:g},{high:g})" for low, high in pairwise(ends)]
    return pd.Series(pd.Categorical.from_codes(np.where(values.isna(), -1, place), names), values.index)


def as_integer(value: Value) -> Value:
    """A whole number as an int, as Python's functions want it. Anything else is unchanged."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_numbers(x: Value) -> Value:
    """A value in arithmetic, where TRUE is 1. R would give a factor's arbitrary codes or nothing, so it is refused."""
    if is_factor(x):
        if set(map(str.upper, x.cat.categories)) <= {"TRUE", "FALSE"}:
            return _as_logical(x).astype(float)
        raise InputError(
            f"it needs numbers, but gets the labels {listing(map(repr, x.cat.categories), 3)}. To use a "
            f"file's codes both ways, write factor(x) in the other terms."
        )
    if isinstance(x, str):
        raise InputError(f"it needs numbers, but gets the text {x!r}. A column's name takes back quotes.")
    return x.astype(float) if is_logical(x) else np.float64(x) if isinstance(x, float | bool) else x


def _unless_missing(result: Value, *operands: Value) -> Value:
    if not isinstance(result, pd.Series):
        return bool(result)
    return result.astype("boolean").mask(reduce(operator.or_, map(pd.isna, operands)))


def _as_logical(x: Value) -> Value:
    if is_factor(x) and set(map(str.upper, x.cat.categories)) <= {"TRUE", "FALSE"}:
        return _unless_missing(x.astype(str).str.upper() == "TRUE", x)
    return x if is_logical(x) else _unless_missing(as_numbers(x) != 0, x)


def _equals(left: Value, right: Value) -> Value:
    if is_factor(right) and not is_factor(left):
        left, right = right, left
    if isinstance(right, bool):
        return _unless_missing(as_numbers(left) == right, left)
    if is_factor(left):
        label = as_factor(right).astype(str) if isinstance(right, pd.Series) else _known_level(left, right)
        return _unless_missing(left.astype(str) == label, left, right)
    return _ordering(operator.eq)(left, right)


def _ordering(relation: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    return lambda left, right: _unless_missing(relation(as_numbers(left), as_numbers(right)), left, right)


def _negated(x: Value) -> Value:
    logical = _as_logical(x)
    return not logical if isinstance(logical, bool) else ~logical


def _among(x: Value, values: Value) -> Value:
    # As in R, a missing value is in no list.
    matches = (_equals(x, each) for each in (values if isinstance(values, list) else [values]))
    return reduce(operator.or_, matches).fillna(False)


def _ifelse(test: Value, yes: Value, no: Value) -> pd.Series:
    condition = _as_logical(test)
    labelled = any(is_factor(each) or isinstance(each, str) for each in (yes, no))
    branches = [
        each.astype(object) if is_factor(each) else np.array(each, object) if labelled else as_numbers(each)
        for each in (yes, no)
    ]
    chosen = pd.Series(np.where(condition.fillna(False).astype(bool), *branches), condition.index).mask(
        condition.isna()
    )
    return as_factor(chosen) if labelled else chosen


def on_numbers(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, with its arguments taken as numbers."""
    return lambda *arguments, **options: function(*map(as_numbers, arguments), **options)


def _of_one(function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: function(as_numbers(x))


def _statistic(name: str) -> Callable[..., Value]:
    # Missing values are always passed over. Without na.rm, R would be left with no rows at all.
    return lambda x, *, na_rm=True: getattr(as_numbers(x), name)()


def _extreme(pair: np.ufunc, passing_over_missing: np.ufunc) -> Callable[..., Value]:
    return on_numbers(lambda *values, na_rm=False: reduce(passing_over_missing if na_rm else pair, values))


def _quantile(x: Value, probs: Value, *, na_rm: bool = True) -> Value:
    return np.nanquantile(as_numbers(x), probs).tolist()


def _scale(x: Value, center: Value = True, scale: Value = True, ddof: float = 1) -> pd.Series:
    values = as_numbers(x)
    values = values - (values.mean() if center is True else center)
    return values / (math.sqrt((values**2).sum() / (values.count() - ddof)) if scale is True else scale or 1)


def _basis(name: str) -> Callable[..., pd.DataFrame]:
    """One of formulaic's polynomial or spline bases, made from the values that are not missing."""

    def basis(x: Value, *arguments: Value, **options: Value) -> pd.DataFrame:
        from formulaic.transforms import TRANSFORMS

        def whole(value: Value) -> Value:
            if isinstance(value, pd.Series):
                raise InputError("it takes one column. Cross two with '*'.")
            if isinstance(value, float) and value > MAX_PARAMETERS and name == "poly":
                raise InputError(f"its degree is past the limit of {MAX_PARAMETERS} parameters.")
            return as_integer(value)

        known = as_numbers(x).dropna()
        options = {{"intercept": "include_intercept"}.get(key, key): whole(value) for key, value in options.items()}
        if "knots" in options:
            options["knots"] = _vector(options["knots"])
        made = TRANSFORMS[name](known.to_numpy(), *map(whole, arguments), **options, _state={})
        made = getattr(made, "__wrapped__", made)
        matrix = np.column_stack(list(made.values())) if isinstance(made, dict) else made
        return pd.DataFrame(matrix, known.index).reindex(x.index)

    return basis


def _vector(*values: Value) -> list[Value]:
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


def _sequence(first: Value, last: Value) -> list[float]:
    if not isinstance(first, float) or not isinstance(last, float) or abs(last - first) > MAX_PARAMETERS:
        raise InputError("inside a function, ':' counts from one number to another. For a product write a * b.")
    return (first + np.sign(last - first) * np.arange(int(abs(last - first)) + 1)).tolist()


OPERATORS: dict[str, Callable[..., Value]] = {
    "+": on_numbers(lambda left, right=0: left + right),
    "-": on_numbers(lambda left, right=None: -left if right is None else left - right),
    "*": on_numbers(operator.mul),
    "/": on_numbers(operator.truediv),
    "^": on_numbers(operator.pow),
    "%%": on_numbers(operator.mod),
    "%/%": on_numbers(operator.floordiv),
    "%in%": _among,
    ":": _sequence,
    "==": _equals,
    "!=": lambda left, right: _negated(_equals(left, right)),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "&": lambda left, right: _as_logical(left) & _as_logical(right),
    "|": lambda left, right: _as_logical(left) | _as_logical(right),
    "!": _negated,
}

_SAME_IN_NUMPY = "abs sqrt exp exp2 expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _of_one(getattr(np, name)) for name in [*_SAME_IN_NUMPY.split(), "floor", "trunc", "sign"]},
    **{name: _statistic(name) for name in ("mean", "median", "var", "min", "max", "sum")},
    **{name: _basis(name) for name in ("poly", "bs", "cr", "cs", "cc")},
    "sd": _statistic("std"),
    "log": on_numbers(lambda x, base=math.e: np.log(x) / np.log(base)),
    "ceiling": _of_one(np.ceil),
    "round": on_numbers(lambda x, digits=0: np.round(x, int(digits))),
    "qlogis": _of_one(lambda p: np.log(p / (1 - p))),
    "rank": _of_one(lambda x: x.rank()),
    "pmin": _extreme(np.minimum, np.fmin),
    "pmax": _extreme(np.maximum, np.fmax),
    "quantile": _quantile,
    "standardize": lambda x, center=True, rescale=True, ddof=0: _scale(x, center, rescale, ddof),
    "scale": _scale,
    "center": lambda x: _scale(x, scale=False),
    "I": lambda x: x,
    "c": _vector,
    "ifelse": _ifelse,
    "is.na": lambda x: x.isna().astype("boolean"),
    "as.numeric": as_numbers,
    "as.integer": _of_one(np.trunc),
    "as.logical": _as_logical,
    "C": _contrasted,
    "factor": as_factor,
    "as.factor": lambda x: as_factor(x),
    "as.character": lambda x: as_factor(x),
    "relevel": _relevel_as_r,
    "cut": _cut,
    "interaction": lambda *factors, drop=True: crossed_factor([as_factor(each) for each in factors], ".".join),
}
#: Functions whose first argument is a set of labels, whatever its cells look like.
FACTOR_MAKERS = ("C", "factor", "as.factor", "as.character", "relevel")
CONSTANTS = {"TRUE": True, "FALSE": False, "T": True, "F": False, "True": True, "False": False}
CONSTANTS |= {"pi": math.pi, "Inf": math.inf, "NA": math.nan}  # type: ignore[dict-item]
#: What R users write, and cannot have here.
REFUSED = {
    "offset": "Subtract it from the outcome, as in 'y - z ~ x'.",
    "cbind": "A linear model has one outcome. Give each its own model.",
    "Error": "Use repeated measures, or make the subjects a factor.",
    "lag": "It means different things in R, dplyr and pandas. Add the shifted values as a column.",
    "ordered": "Write factor(x), or C(x, contr.poly) for its polynomial contrasts.",
    "ns": "Write cr(x, df=3, constraints='center') for a natural spline, or bs(x, df=3).",
}
