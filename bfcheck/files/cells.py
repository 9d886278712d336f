"""Cells as numbers or labels. Nothing is dropped or retyped silently."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bfcheck.problems.data.columns import label_key, label_text
from bfcheck.support.errors import InputError

#: A group may well be called "none" or "-", so fewer words mean "missing" among labels.
MISSING_LABELS = ("", "na", "n/a", "nan", "#n/a", "<na>", ".")
MISSING_NUMBERS = (*MISSING_LABELS, "n.a.", "null", "none", "missing", "#null!", "-", "--", "–", "—", "?")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_EITHER_MARK = _NUMBER.replace(r"\.", "[.,]")


def _grouped(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+"


def as_text(values: pd.Series) -> pd.Series:
    """Cells as text in plain form, with empty cells as empty text."""
    text = values.astype("str").fillna("").str.strip()
    unusual = ~text.str.isascii()
    # Only width is folded: a footnote's superscript must not become a digit.
    folded = [re.sub("[！-～]", lambda found: unicodedata.normalize("NFKC", found[0]), cell) for cell in text[unusual]]
    text[unusual] = [cell.replace("−", "-") for cell in folded]
    return text


def looks_numeric(values: pd.Series) -> bool:
    """Whether any cell is a number. If so the others must be too, or a typing slip would make a factor."""
    return values.dtype.kind in "fiu" or bool(as_text(values.drop_duplicates()).str.fullmatch(_EITHER_MARK).any())


def decimal_mark(columns: Iterable[pd.Series], delimiter: str) -> str:
    """Tell the decimal mark from the cells, refusing to guess where it could group thousands."""
    cells = pd.concat([pd.Series([], dtype="str"), *columns])
    cells = cells[cells.str.fullmatch(r"[-+]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?")]
    commas, points = (cells[cells.str.contains(mark, regex=False)] for mark in ",.")
    if len(commas) and len(points):
        raise InputError(
            f"The numbers mix commas and points: row {commas.index[0]} has {commas.iloc[0]!r} and row "
            f"{points.index[0]} has {points.iloc[0]!r}. Say which is the decimal mark with --decimal."
        )
    mark, marked = (",", commas) if len(commas) else (".", points)
    # Semicolons go with decimal commas, and every other delimiter with points.
    if len(marked) and (mark == ",") != (delimiter == ";") and marked.str.fullmatch(_grouped(mark)).all():
        raise InputError(
            f"Row {marked.index[0]} has {marked.iloc[0]!r}, where {mark!r} could be a decimal mark or group "
            "thousands. Say which mark is the decimal one: --decimal . or --decimal ,"
        )
    return mark


def to_numbers(values: pd.Series, name: str, decimal: str, na: Sequence[str]) -> pd.Series:
    """Return floats, with NaN for each spelling of a missing value."""
    if values.dtype.kind in "fiu":
        numbers = values.astype(float)
    else:
        text = as_text(values)
        text = text[~text.str.lower().isin([*MISSING_NUMBERS, *(word.lower() for word in na)])]
        other, plain = "," if decimal == "." else ".", text
        if text.str.contains(other, regex=False).any():
            thousands = text.str.fullmatch(rf"{_grouped(other)}(?:{re.escape(decimal)}\d*)?")
            plain = text.mask(thousands, text.str.replace(other, "", regex=False))
        valid = plain.str.fullmatch(_NUMBER.replace(r"\.", re.escape(decimal)) + r"|(?i:[-+]?inf(?:inity)?)")
        for row in text.index[~valid]:
            raise InputError(
                f"Column {name!r} has text among its numbers: row {row} holds {text[row]!r}. Correct it, or if it "
                f"means missing, pass --na {text[row]!r}."
            )
        numbers = plain.str.replace(decimal, ".", regex=False).astype(float).reindex(values.index)
    codes = [float(word.replace(",", ".")) for word in na if re.fullmatch(_EITHER_MARK, word)]
    for row in numbers.index[np.isinf(numbers)]:
        raise InputError(f"Column {name!r} holds an infinite value in row {row}. Correct or remove it.")
    return numbers.mask(numbers.isin(codes)) if codes else numbers


def to_labels(values: pd.Series, missing: set[str], renamed: dict[str, str]) -> pd.Series:
    """Return categories. Labels that differ only in case or spaces take their commonest spelling."""
    codes, labels = values.factorize()
    texts = [renamed.get(label_text(label), label_text(label)).strip() for label in labels]
    spelling: dict[str, str] = {}
    for at in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(texts)), kind="stable"):
        if label_key(texts[at]) not in missing:
            spelling.setdefault(
                label_key(texts[at]), re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", texts[at]))
            )
    order = {key: at for at, key in enumerate(sorted(spelling))}
    recoded = np.array([*(order.get(label_key(text), -1) for text in texts), -1])[codes]
    return pd.Series(pd.Categorical.from_codes(recoded, [spelling[key] for key in order]), values.index)
