"""Reads the named columns of a user's file into a clean table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bfcheck.files.formats import sheet_reader
from bfcheck.files.guards import (
    MOST_CODES,
    refuse_dates_and_amounts,
    refuse_labelled_codes,
    refuse_missing_codes,
    refuse_nominal_codes,
    refuse_region_na,
)
from bfcheck.files.numbers import MISSING_LABELS, looks_numeric, number_columns, printed_numbers, without_codes
from bfcheck.files.sheet import ReadOptions, Sheet, Wanted
from bfcheck.files.summary_rows import refuse_summary_rows
from bfcheck.problems.data.labels import as_groups, label_key, label_text
from bfcheck.support.checks import count
from bfcheck.support.errors import InputError, listing


def _row_numbers(rows: Iterable[int] | int) -> frozenset[int]:
    return frozenset(count(row, "A row to skip") for row in ([rows] if isinstance(rows, int) else rows))


def _is_labelled_factor(sheet: Sheet, name: str, na: Sequence[str]) -> bool:
    """Value labels make a factor, unless the file marks a scale, or they label only missing values or a few of many."""
    codes = [code for code in sheet.value_labels.get(name, ()) if label_key(code) not in map(label_key, na)]
    if not codes or sheet.measures[name] == "scale":
        return False
    values = sheet.cells[sheet.places[name]]
    return bool((labelled := values.isin(codes)).any()) and values[~labelled].nunique() <= MOST_CODES


def _is_number(sheet: Sheet, name: str, na: Sequence[str]) -> bool:
    values = sheet.cells[sheet.places[name]]
    return not (_is_labelled_factor(sheet, name, na) or values.dtype == "category") and looks_numeric(values)


def _numbers(
    sheet: Sheet, texts: Mapping[str, pd.Series], name: str, decimal: str, options: ReadOptions, advice: str
) -> tuple[pd.Series, str]:
    if name not in texts:
        return without_codes(sheet.cells[sheet.places[name]].astype(float), name, options.na), ""
    printed, unit = printed_numbers(texts[name], name, decimal, options, advice)
    return without_codes(printed.astype(float).reindex(sheet.cells.index), name, options.na), unit


def _value_labels(sheet: Sheet, name: str, groups: Sequence[str] | None) -> dict[str, str]:
    """The label of each code, unless the groups were named by their codes. Codes that share a label stay apart."""
    coded = {label_text(code): text.strip() for code, text in sheet.value_labels.get(name, {}).items()}
    if groups is None or (groups and set(map(label_key, groups)).isdisjoint(map(label_key, coded.values()))):
        return {}
    uses = Counter(coded.values())
    return {code: text if uses[text] == 1 and text else f"{text}{code}" for code, text in coded.items()}


def _labels(
    sheet: Sheet, name: str, groups: Sequence[str] | None, options: ReadOptions, coded: Mapping[str, str]
) -> tuple[pd.Series, list[str]]:
    values = sheet.cells[sheet.places[name]]
    missing = {"", *(() if options.as_written else MISSING_LABELS), *map(label_key, options.na)}
    missing -= set(map(label_key, groups or ()))
    in_order = bool(coded) or (values.dtype == "category" and not sheet.delimiter)
    if coded:
        by_code = values.mask(values.map(label_key).isin(missing)).astype("category").cat
        values = by_code.rename_categories(
            [coded.get(label_text(code), label_text(code)) for code in by_code.categories]
        )
        # A value label is a group even if it reads "NA" or "-".
        missing = set(map(label_key, options.na))
    labels, notes = as_groups(
        values, name, asked=groups or (), missing=missing, as_written=options.as_written, keep_order=in_order
    )
    if not (options.as_written or groups or "na" in map(label_key, options.na)) and "na" in missing:
        refuse_region_na(values, labels, name)
    return labels, [f"in {name!r}, {note}" for note in notes]


def _guard(
    sheet: Sheet, numbers: dict[str, pd.Series], labels: dict[str, pd.Series], groups: Sequence[str] | None
) -> None:
    """Run the guards on numbers. The rows of groups that were not asked for never block a run."""
    for values in labels.values() if groups else ():
        asked = [level for level in values.cat.categories if label_key(level) in map(label_key, groups or ())]
        if asked and not (rows := values.isin(asked)).all():
            numbers = {name: column.where(rows) for name, column in numbers.items()}
    refuse_summary_rows(sheet.cells, numbers, labels.values())
    for name, column in numbers.items():
        refuse_missing_codes(column, name)
        if name in sheet.value_labels:
            refuse_labelled_codes(column, name, sheet.value_labels[name])


def read_table(
    path: str | Path,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    *,
    either: Sequence[str] = (),
    optional: Sequence[str] = (),
    others: bool = False,
    groups: Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    na: Sequence[str] = (),
    skip_rows: Iterable[int] = (),
    as_written: bool = False,
) -> pd.DataFrame:
    """Read named columns from a file as people save it. Where it is ambiguous, the error names what settles it.

    Parameters
    ----------
    path : str or Path
        Delimited text, a workbook, or an SPSS, Stata or Parquet file, which may be gzipped; "-" is standard input.
    numbers, labels, either : list of str
        Columns of numbers, columns of group labels, and columns that are numbers if any cell is one and the file
        gives them no value labels. The names locate the header.
    optional : list of str
        Like `either`, for columns that may be absent.
    others : bool
        Read every other named column too, like `either`.
    groups : list of str, optional
        Labels that are expected. They are never taken for missing values, and they pick the value labels of a
        `labels` column or its codes. An empty list picks the value labels, and None the codes.
    delimiter, decimal, encoding, sheet : str, optional
        Needed only where they cannot be told from the file.
    na : list of str
        Further spellings of a missing value, such as "-99".
    skip_rows : list of int
        Rows to leave out, numbered as in a spreadsheet.
    as_written : bool
        Labels and values mean just what they say: no spellings are merged, and no row or value is questioned.

    Returns
    -------
    DataFrame
        Indexed by the file's row numbers. ``attrs["source"]`` says how the file was read, and what was merged.

    Examples
    --------
    >>> read_table("examples/sleep.csv", numbers=["drug1", "drug2"]).shape
    (10, 2)
    """
    numbers, labels, either, optional, na = (
        [each] if isinstance(each, str) else list(each) for each in (numbers, labels, either, optional, na)
    )
    options = ReadOptions(
        delimiter, decimal, encoding, sheet, tuple(map(str, na)), _row_numbers(skip_rows), bool(as_written)
    )
    if not (named := list(dict.fromkeys([*numbers, *labels, *either]))) or set(numbers) & set(labels):
        raise InputError("Name at least one column, and do not use one column for both values and groups.")
    read, wanted = sheet_reader(Path(path)), Wanted(named, dict.fromkeys(labels, "category"), optional, others)
    found = read(wanted, options)
    names = (
        list(found.places) if others else [name for name in dict.fromkeys([*named, *optional]) if name in found.places]
    )
    numeric = [
        name for name in names if name in numbers or (name not in labels and _is_number(found, name, options.na))
    ]
    texts, mark = number_columns(found, numeric, options)
    if mark == "," and found.delimiter and len(texts) < len(numeric):
        # Beside a decimal comma a point groups thousands, so the parser must not take it for a decimal point.
        found = read(replace(wanted, required=names, text={**wanted.text, **dict.fromkeys(numeric, "str")}), options)
        texts, mark = number_columns(found, numeric, options)
    notes = [found.description] + ["decimal comma"] * (mark == ",")
    notes += [f"rows {listing(sorted(options.skip_rows))} skipped"] * bool(options.skip_rows) + [
        "as written"
    ] * options.as_written

    values, factors, coded = {}, {}, {}
    for name in names:
        if name in numeric:
            advice = "" if name in numbers else f" For a factor, write C({name})."
            values[name], unit = _numbers(found, texts, name, mark, options, advice)
            notes += [f"{name!r} in {unit}"] * bool(unit)
        else:
            coded[name] = _value_labels(found, name, groups if name in labels else ())
            factors[name], merged = _labels(found, name, groups if name in labels else (), options, coded[name])
            notes += merged
    if not options.as_written:
        _guard(found, values, {name: each for name, each in factors.items() if name in labels or not groups}, groups)
        for name in (name for name in names if name not in numbers and name not in labels):
            if name in factors:
                refuse_dates_and_amounts(factors[name], name)
            elif found.measures.get(name) == "nominal":
                refuse_nominal_codes(values[name], name)
    frame = pd.DataFrame({name: (values | factors)[name] for name in names}, copy=False)
    frame.attrs["source"] = f"{'standard input' if str(path) == '-' else Path(path).name} ({', '.join(notes)})"
    if as_written:
        frame.attrs["as_written"] = True
    if any(coded.values()):
        frame.attrs["value_labels"] = coded
    return frame
