"""Users' lists, arrays and pandas objects as checked arrays of numbers and labels."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bfcheck.support.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd


def numeric(values: Any, name: str) -> np.ndarray:
    """Return a vector of floats in which NaN marks a missing value. Text and infinities are refused."""
    try:
        raw = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be one column of numbers, but its entries differ in shape.") from None
    if raw.ndim == 2 and raw.shape[1] == 1:
        raw = raw[:, 0]
    if raw.ndim != 1:
        raise InputError(f"{name} must be one column of numbers, but its shape is {raw.shape}.")
    array = raw.astype(float) if raw.dtype.kind in "biuf" else _from_objects(values, name)
    if np.ma.is_masked(values):
        array[np.ma.getmaskarray(values).ravel()] = np.nan
    infinite = np.flatnonzero(np.isinf(array))
    if len(infinite):
        raise InputError(f"{name} holds an infinite value at position {infinite[0]}. Correct or remove it.")
    return array


def _from_objects(values: Any, name: str) -> np.ndarray:
    import pandas as pd

    entries = np.asarray(values, dtype=object).ravel()
    array = np.full(len(entries), np.nan)
    for place in np.flatnonzero(pd.notna(entries)):
        entry = entries[place]
        if isinstance(entry, str | bytes | complex) or not hasattr(entry, "__float__"):
            raise InputError(
                f"{name} must hold numbers, but position {place} holds the text {str(entry)!r}. "
                "Convert it, or use NaN if it means missing."
            )
        array[place] = float(entry)
    return array


def as_frame(frame: Any) -> "pd.DataFrame":
    """Return a DataFrame from one, or from a dictionary of columns."""
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return frame
    if not isinstance(frame, Mapping):
        raise InputError(f"Expected a DataFrame or a dictionary of columns, but got {type(frame).__name__}.")
    try:
        return pd.DataFrame(frame)
    except ValueError as error:
        raise InputError(f"The columns do not form a table: {error}.") from None


def column(frame: "pd.DataFrame", name: Any) -> "pd.Series":
    """Return the one column with this name."""
    matches = list(frame.columns).count(name)
    if not matches:
        raise unknown("column", name, frame.columns)
    if matches > 1:
        raise InputError(f"{matches} columns are called {name!r}. Rename all but one.")
    return frame[name]


def label_text(label: Any) -> str:
    """Write a group label. A code that became a float through a missing value reads as it was typed."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def label_key(label: Any) -> str:
    """The form in which labels and headers are compared: letter case and stray spaces do not count."""
    text = " ".join(unicodedata.normalize("NFKC", label_text(label)).split()).casefold()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def is_constant(values: np.ndarray, magnitude: float | None = None) -> bool:
    """Whether values differ by no more than the rounding of numbers of this magnitude."""
    low, high = values.min(), values.max()
    return bool(high - low <= 4 * np.finfo(float).eps * (magnitude or max(abs(low), abs(high))))
