"""Refuses columns that very likely do not mean what they say. `as_written` turns all of this off."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bfcheck.problems.data.labels import AS_WRITTEN
from bfcheck.support.display import counted
from bfcheck.support.errors import InputError, listing

_NINES = [float("9" * digits + last) for digits in range(1, 7) for last in "789"]
_USUAL_CODES = np.array(
    [
        sign * code
        for code in (9, 66, 77, 88, 666, 777, 888, 7777, 8888, 99.9, 99.99, 999.9, *_NINES)
        for sign in (1, -1)
    ]
)
# Fewer values say too little about where the data end.
_FEWEST_VALUES = 6
_DATE = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}([ T].*)?|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}( .*)?|"
    r"\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2}, \d{4}|\d{1,2}:\d\d(:\d\d)?|(19|20)\d\d-(0\d|1[0-2])"
)
# A word beside a number. S01 and T2 have no space, and are labels.
_AMOUNT = r"([^\W\d]{1,4}\.? )[-\d][\d., ]*|([^\W\d]{1,3})\d+[.,]\d+|[-\d][\d., ]*?( ?[^\W\d][^\s\d]{0,5})"
#: More distinct values than this are amounts, and no set of groups.
MOST_CODES = 12


def refuse_missing_codes(values: pd.Series, name: str) -> None:
    """A usual missing code is one if it lies as far from the other values as they do from each other."""
    numbers = values.to_numpy()
    coded = np.isin(numbers, _USUAL_CODES)
    if not coded.any():
        return
    rest = numbers[~coded & ~np.isnan(numbers)]
    if len(rest) < _FEWEST_VALUES or (low := rest.min()) == (high := rest.max()):
        return
    present, times = np.unique(numbers[coded], return_counts=True)
    gaps = np.maximum(present - high, low - present)
    # A negative code is out of place among amounts that cannot be negative, however widely they spread.
    impossible = (low >= 0) & (present < 0) & ((gaps > 2 * rest.std()) | (times > 1) | (present <= -99))
    # A single 9 is an ordinary value unless the others are a short scale of whole numbers.
    possible = (abs(present) > 9) | np.all(rest % 1 == 0)
    if len(far := present[((gaps >= high - low) & possible) | impossible]):
        rows = values.index[np.isin(numbers, far)]
        raise InputError(
            f"Column {name!r} holds {listing(f'{code:g}' for code in far)} in {counted(len(rows), 'row')} (the first "
            f"is row {rows[0]}), far outside its other values, {low:g} to {high:g}. If that means missing, pass "
            f"{' '.join(f'--na {code:g}' for code in far)}. If it is a real value, {AS_WRITTEN}."
        )


def _in_formula(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else f"`{name}`"


def refuse_dates_and_amounts(labels: pd.Series, name: str) -> None:
    """Dates, or numbers with a unit, would become a factor with a level for each value, where a slope is meant."""
    levels = pd.Series(labels.cat.categories, dtype="str")
    if len(levels) and levels.str.fullmatch(_DATE).mean() > 0.5:
        raise InputError(
            f"Column {name!r} holds dates or times, such as {levels[0]!r}. For a trend, add a column of days. For a "
            f"factor, write C({_in_formula(name)})."
        )
    units = {found and "".join(found.groups("")).strip() for found in (re.fullmatch(_AMOUNT, each) for each in levels)}
    if len(levels) > MOST_CODES and len(units) == 1 and None not in units:
        raise InputError(
            f"Column {name!r} holds numbers with a word, such as {levels[0]!r}. For a slope, remove the word. For a "
            f"factor, write C({_in_formula(name)})."
        )


def refuse_labelled_codes(values: pd.Series, name: str, labels: Mapping[Any, str]) -> None:
    """Among many unlabelled amounts, a labelled value beyond them all is a code, such as one for "refused"."""
    rest = values[~values.isin(list(labels))]
    if rest.nunique() > MOST_CODES and len(codes := values[(values < rest.min()) | (values > rest.max())]):
        raise InputError(
            f"Column {name!r} holds {codes.iloc[0]:g}, labelled {labels[codes.iloc[0]]!r}, beyond its "
            f"unlabelled values. "
            f"If that means missing, pass --na {codes.iloc[0]:g}. If it is a real value, {AS_WRITTEN}."
        )


def refuse_region_na(values: pd.Series, labels: pd.Series, name: str) -> None:
    """Among codes such as EU and AS, NA may be North America or Namibia."""
    if all(re.fullmatch("[A-Z]{2}", level) for level in labels.cat.categories) and (values == "NA").sum() > 1:
        raise InputError(
            f"Column {name!r} has 'NA' among codes of two letters ({listing(labels.cat.categories, 4)}). If it means "
            f"missing, pass --na NA. If it is a group, {AS_WRITTEN}."
        )


def refuse_nominal_codes(values: pd.Series, name: str) -> None:
    """SPSS marks any variable with few values as nominal, so without value labels the mark may mean nothing."""
    if 2 < values.nunique() < len(values) / 2 and not (values.dropna() % 1).any():
        raise InputError(
            f"Column {name!r} is marked as nominal, but has no value labels. Write C({_in_formula(name)}) for "
            f"a factor or "
            f"as.numeric({_in_formula(name)}) for a slope. To take it as a number under its own name, {AS_WRITTEN}."
        )


def refuse_group_codes(frame: pd.DataFrame, names: Sequence[str]) -> None:
    """One of two "samples" that only counts 0, 1 or 1, 2, 3 beside real measurements is a column of groups."""
    for name, partner in (names, names[::-1]):
        values, others = frame[name].dropna(), frame[partner].dropna()
        if (
            len(values) < _FEWEST_VALUES
            or len(others) < 0.7 * len(values)
            or values.min() not in (-1, 0, 1)
            or values.max() > 4
        ):
            continue
        sizes = values.value_counts()
        whole = not (sizes.index % 1).any() and len(sizes) > 1 and sizes.min() > 1
        unlike = (
            bool((others % 1).any())
            or others.max() - others.min() >= 3 * (values.max() - values.min())
            or others.min() > values.max() + 4
        )
        if whole and unlike and len(values) >= 0.9 * len(others):
            raise InputError(
                f"Column {name!r} holds only {listing(f'{code:g}' for code in sorted(sizes.index))}, so it looks like "
                f"group codes and not a sample. For data in long form, use two-sample --outcome {partner} --group "
                f"{name}. If it is a sample, {AS_WRITTEN}."
            )
