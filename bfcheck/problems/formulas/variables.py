"""The values of a formula's variables on a table, and which columns they read."""

import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Hashable, Iterator
from functools import partial, reduce

import numpy as np
import pandas as pd

from bfcheck.problems.data.columns import column, is_plain_text, numeric
from bfcheck.problems.formulas.functions import (
    CONSTANTS,
    FACTOR_MAKERS,
    FUNCTIONS,
    OPERATORS,
    REFUSED,
    Contrasted,
    Value,
    as_factor,
    as_integer,
    is_factor,
    is_logical,
)
from bfcheck.problems.formulas.syntax import Expression
from bfcheck.support.errors import InputError, unknown

_TAKE_LABELS = ("==", "!=", "%in%", "is.na", "interaction", "ifelse", "&", "|", "!", "c")
# Patsy's names for formulaic's contrasts.
_CONTRASTS = {"Treatment": "treatment", "Sum": "sum", "Helmert": "helmert", "Poly": "poly", "Diff": "diff"}


def _receiver(node: Expression) -> str | None:
    """What stands before the dot in a call such as x.mean(), which is Python's notation."""
    if node.kind != "call" or node.head in FUNCTIONS:
        return None
    owner, dot, _ = str(node.head).rpartition(".")
    return owner if dot and owner.split(".")[0] not in ("np", "contr", "as", "is") else None


def _is_builtin(name: str) -> bool:
    return name in CONSTANTS or name in _CONTRASTS or name.startswith(("contr.", "np."))


def column_uses(variable: Expression) -> Iterator[tuple[str, str]]:
    """Each name that a variable reads, and as what: "label", "number", "either", or "optional" for a built-in name."""
    if variable.kind == "name":
        yield str(variable.head), "either"
    for node in variable.parts():
        if owner := _receiver(node):
            yield owner, "either"
        for place, argument in enumerate([*node.arguments, *(value for _, value in node.keywords)]):
            inner = argument.without_parentheses()
            if inner.kind != "name" or node.kind == "group":
                continue
            if node.head in FACTOR_MAKERS and place == 0:
                yield str(inner.head), "label"
            elif _is_builtin(str(inner.head)):
                yield str(inner.head), "optional"
            else:
                any_kind = node.head in _TAKE_LABELS or node.kind == "method" or str(node.head).startswith("np.")
                yield str(inner.head), "either" if any_kind else "number"


def is_linear(node: Expression) -> bool:
    """Whether a variable is a column, or a sum of multiples of columns."""
    if node.kind in ("name", "constant"):
        return True
    operands = [each for each in node.arguments if each.kind != "constant"]
    if node.head in ("*", "/") and node.kind == "operator":
        return operands == [node.arguments[0]] or (node.head == "*" and len(operands) < 2)
    return node.head in ("(", "+", "-", "I", "center", "scale", "as.numeric") and all(map(is_linear, operands))


class Variables:
    """Evaluates variables on all rows of a table, as R does before it drops any."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self._names = {unicodedata.normalize("NFC", str(name)): name for name in frame.columns}
        self._columns: dict[tuple[str, bool], pd.Series] = {}

    def _own_name(self, name: object) -> Hashable | None:
        return self._names.get(unicodedata.normalize("NFC", str(name)))

    def sources(self, variable: Expression) -> list[Hashable]:
        """The columns that a variable reads."""
        if (stored := self._own_name(variable.text)) is not None:
            return [stored]
        found = (self._own_name(name) for name, _ in column_uses(variable))
        return list(dict.fromkeys(name for name in found if name is not None))

    def _column(self, name: object, as_labels: bool = False) -> pd.Series:
        """A column as numbers, logical values or a factor. Stray text must not turn numbers into a factor."""
        if (key := (str(name), as_labels)) in self._columns:
            return self._columns[key]
        own = self._own_name(name)
        values = column(self._frame, name if own is None else own).reset_index(drop=True)
        if as_labels or is_factor(values):
            values = as_factor(values)
        elif values.dtype.kind in "Ob" and pd.api.types.infer_dtype(values) == "boolean":
            values = values.astype("boolean")
        elif values.dtype.kind == "O" and is_plain_text(values):
            values = as_factor(values)
        else:
            advice = f" For a factor write C({name})." if values.dtype.kind in "OMm" else ""
            values = pd.Series(numeric(values, f"Column {name!r}", advice), copy=False)
        self._columns[key] = values
        return values

    def values(self, variable: Expression) -> Value:
        """A variable's value in each row. A column whose name is the variable's whole text stands for it."""
        if variable.kind == "name" or self._own_name(variable.text) is not None:
            return self._column(variable.head if variable.kind == "name" else variable.text)
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                value = self._tidy(self._evaluate(variable))
        except InputError as error:
            if str(error)[0].isupper():
                raise
            raise InputError(f"Cannot evaluate {variable.text}: {error}") from None
        except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError, RecursionError) as error:
            reason = re.sub(r"^\S+\(\) ", "it ", str(error)).rstrip(".")
            raise InputError(f"Cannot evaluate {variable.text}: {reason}. Check its arguments.") from None
        whole = isinstance(value, pd.Series | pd.DataFrame) and value.index.equals(pd.RangeIndex(len(self._frame)))
        if not (whole or isinstance(value, Contrasted)):
            raise InputError(f"{variable.text} does not give a value for each row. Remove it from the formula.")
        return value

    def _tidy(self, value: Value) -> Value:
        """What a NumPy function or a pandas method returned, in the forms that the other functions take."""
        if isinstance(value, np.ndarray) and value.shape[:1] == (len(self._frame),):
            value = pd.Series(value) if value.ndim == 1 else pd.DataFrame(value)
        if not isinstance(value, pd.Series) or is_factor(value):
            return value
        return (
            as_factor(value)
            if value.dtype.kind in "OU"
            else value.astype("boolean" if value.dtype.kind == "b" else float)
        )

    def _evaluate(self, node: Expression, as_labels: bool = False) -> Value:
        if node.kind == "constant":
            return node.head
        if node.kind == "group":
            return self._evaluate(node.arguments[0], as_labels)
        name = str(node.head)
        if node.kind == "name":
            return (
                _builtin(name) if self._own_name(name) is None and _is_builtin(name) else self._column(name, as_labels)
            )
        if name in REFUSED and node.kind == "call":
            raise InputError(f"{name}() cannot be used in a formula here. {REFUSED[name]}")
        arguments = [
            self._evaluate(each, name in FACTOR_MAKERS and place == 0)
            if place != 1 or name != "C" or each.head not in _CONTRASTS or each.kind != "name"
            else _builtin(str(each.head))
            for place, each in enumerate(node.arguments)
        ]
        options = {key.replace(".", "_"): self._evaluate(value) for key, value in node.keywords}
        if node.kind == "operator":
            return OPERATORS[name](*arguments)
        if node.kind == "call" and name in FUNCTIONS:
            return FUNCTIONS[name](*arguments, **options)
        if node.kind == "call" and name.startswith("np."):
            return self._by_python(_builtin(name), arguments, options)
        if node.kind == "call" and _is_builtin(name):
            return _builtin(name)(*arguments, **options)
        if node.kind == "method":
            return self._by_python(_attribute(arguments[0], name), arguments[1:], options, arguments[0])
        if (owner := _receiver(node)) and self._own_name(owner) is not None:
            receiver = self._column(owner)
            return self._by_python(_attribute(receiver, name[len(owner) + 1 :]), arguments, options, receiver)
        raise unknown("function", name, sorted(FUNCTIONS), " in the formula")

    def _by_python(
        self, function: Callable[..., Value], arguments: list[Value], options: dict[str, Value], receiver: Value = None
    ) -> Value:
        """Call NumPy or pandas. They may turn a missing value into FALSE or 0, so it is made missing again."""
        columns = [each for each in (receiver, *arguments) if isinstance(each, pd.Series)]
        plain = [each.fillna(False).astype(bool) if is_logical(each) else each for each in arguments]
        result = self._tidy(
            function(*map(as_integer, plain), **{key: as_integer(each) for key, each in options.items()})
        )
        if isinstance(result, pd.Series) and columns and function.__name__ not in ("fillna", "isna", "notna", "isnan"):
            return result.mask(reduce(operator.or_, (each.isna() for each in columns)))
        return result


def _attribute(owner: object, path: str) -> Value:
    for name in path.split("."):
        if name.startswith("_"):
            raise InputError(f"it has no public attribute {name!r}.")
        owner = getattr(owner, name)
    return owner


def _builtin(name: str) -> Value:
    if name in CONSTANTS:
        return CONSTANTS[name]
    if name.startswith("np."):
        return _attribute(np, name[3:])
    from formulaic.transforms import ContrastsRegistry

    contrasts = _attribute(ContrastsRegistry, _CONTRASTS.get(name, name.removeprefix("contr.")))
    return partial(_patsy_treatment, contrasts) if name == "Treatment" else contrasts


def _patsy_treatment(contrasts: type, reference: object = None) -> object:
    return contrasts() if reference is None else contrasts(base=reference)
