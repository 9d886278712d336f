"""Reads the named columns of a user's file into a clean table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bfcheck.files.cells import MISSING_LABELS, as_text, decimal_mark, looks_numeric, to_labels, to_numbers
from bfcheck.files.sheets import ReadOptions, Sheet, Wanted, load_sheet
from bfcheck.problems.data.columns import label_key
from bfcheck.support.errors import InputError, choice

_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average"}


def _refuse_totals(cells: pd.DataFrame, numbers: dict[str, pd.Series]) -> None:
    """A spreadsheet's row of sums or means would pass for one more observation."""
    for name, column in numbers.items():
        values = column.dropna()
        for back in range(1, min(len(values) - 3, 4)):
            row, last, above = values.index[-back], values.iloc[-back], values.to_numpy()[:-back]
            labelled = not _SUMMARY_WORDS.isdisjoint(label_key(cell).rstrip(":") for cell in cells.loc[row])
            is_sum = np.isclose(last, above.sum(), rtol=1e-9, atol=0)
            is_mean = np.isclose(last, above.mean(), rtol=1e-2)
            if (labelled and (is_sum or is_mean)) or (is_sum and abs(last) > 3 * abs(above).max()):
                raise InputError(
                    f"Row {row} looks like a total or mean of column {name!r}, not an observation. Delete it."
                )


def _numbers(sheet: Sheet, columns: dict[str, pd.Series], options: ReadOptions) -> tuple[dict[str, pd.Series], str]:
    texts = {name: as_text(values) for name, values in columns.items() if values.dtype.kind not in "fiu"}
    if options.decimal is None:
        # Cells that were read as numbers still count as evidence, in the form in which they are written.
        first = int(sheet.cells.index[0])
        written = [
            pd.Series(
                [row[at].strip() if at < len(row) else "" for row in sheet.written],
                range(first, first + len(sheet.written)),
                "str",
            )
            for at in (sheet.places[name] for name in columns.keys() - texts.keys())
        ]
        decimal = decimal_mark([*texts.values(), *written], sheet.delimiter)
    else:
        decimal = choice(options.decimal, "decimal mark", ".,")
    if not sheet.delimiter:
        # In a workbook, a cell that is a number has no decimal mark to misread.
        for name in texts:
            stored = columns[name].map(lambda cell: isinstance(cell, float))
            texts[name] = texts[name].mask(stored, texts[name].str.replace(".", decimal, regex=False))
    return {name: to_numbers(values, name, decimal, options.na) for name, values in (columns | texts).items()}, decimal


def read_table(
    path: str | Path,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    *,
    either: Sequence[str] = (),
    groups: Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    na: Sequence[str] = (),
) -> pd.DataFrame:
    """Read named columns from a CSV, TSV, workbook or SPSS file, as people save them.

    The names locate the header. The result is indexed by the file's row numbers, and ``attrs["source"]`` says
    how the file was read. Where it is ambiguous, the error names the keyword that settles it.

    Parameters
    ----------
    numbers, labels, either
        Columns of numbers, columns of group labels, and columns that are numbers if any cell is one.
    groups
        Labels that are expected. They are never taken for missing values, and they pick SPSS's value labels
        or its codes. An empty list picks the value labels, and None the codes.
    na
        Further spellings of a missing value, such as "-99".
    """
    options = ReadOptions(delimiter, decimal, encoding, sheet, tuple(map(str, [na] if isinstance(na, str) else na)))
    if not (names := list(dict.fromkeys([*numbers, *labels, *either]))) or set(numbers) & set(labels):
        raise InputError("Name at least one column, and do not use one column for both values and groups.")
    # With a decimal comma, a point groups thousands, so the parser must not take it for a number first.
    text = dict.fromkeys(names if decimal == "," else (), "str") | dict.fromkeys(labels, "category")
    found = load_sheet(Path(path), Wanted(names, text), options)
    filled = found.cells.notna().any(axis=1)
    if not filled.any():
        raise InputError("The file has a header but no data rows. Export it again.")
    cells = found.cells if filled.all() else found.cells[filled]
    columns = {name: cells[found.places[name]] for name in names}
    numeric = [name for name in names if name in numbers or (name not in labels and looks_numeric(columns[name]))]
    table, decimal = _numbers(found, {name: columns[name] for name in numeric}, options)
    _refuse_totals(cells, table)
    expected = set(map(label_key, groups or ()))
    missing = {*MISSING_LABELS, *map(label_key, options.na)} - expected
    for name in columns.keys() - table.keys():
        coded = found.value_labels.get(name, {})
        by_code = groups is None or (expected and not expected & set(map(label_key, coded.values())))
        table[name] = to_labels(columns[name], missing, {} if by_code else coded)
    frame = pd.DataFrame({name: table[name] for name in names}, copy=False)
    frame.attrs["source"] = f"{Path(path).name} ({found.description}{', decimal comma' * (decimal == ',')})"
    return frame
