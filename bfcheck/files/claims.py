"""Reads a user's table of published Bayes factors, keeping each number's digits as they were printed."""

from dataclasses import replace
from pathlib import Path

from bfcheck.files.formats import sheet_reader
from bfcheck.files.numbers import MISSING_LABELS, as_text, number_columns, printed_numbers, without_codes
from bfcheck.files.sheet import ReadOptions, Wanted

_REQUIRED = ("t", "n", "prior")
_OPTIONAL = ("source", "m", "bf10", "bf01")
_TEXT = ("prior", "source")


def read_claims(path: Path, options: ReadOptions) -> list[dict[str, str]]:
    """Return each row's cells by column name, without the missing ones. `row` is its number in the file."""
    sheet = sheet_reader(path)(Wanted(_REQUIRED, dict.fromkeys(_REQUIRED + _OPTIONAL, "str"), _OPTIONAL), options)
    sheet = replace(sheet, cells=sheet.cells.astype(object))
    texts, decimal = number_columns(sheet, [name for name in sheet.places if name not in _TEXT], options)
    columns = {name: printed_numbers(text, name, decimal, options)[0] for name, text in texts.items()}
    columns = {
        name: text[without_codes(text.astype(float), name, options.na).notna()] for name, text in columns.items()
    }
    for name in sheet.places.keys() & _TEXT:
        text = as_text(sheet.cells[sheet.places[name]])
        columns[name] = text[~text.str.lower().isin(MISSING_LABELS)]
    return [
        {"row": str(row)} | {name: text[row] for name, text in columns.items() if row in text.index}
        for row in sheet.cells.index
    ]
