"""Reads a user's table of published results, keeping each number's digits as they were printed."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bfcheck.files.formats import sheet_reader
from bfcheck.files.numbers import MISSING_LABELS, as_text, number_columns, printed_numbers, without_codes
from bfcheck.files.sheet import ReadOptions, Wanted
from bfcheck.support.errors import InputError

_RESULT = ("result", "t", "r", "n", "m", "design", "df", "n1", "n2", "sd")
_TEXT = ("prior", "source", "study", "result", "design", "given")


def read_claims(path: Path, options: ReadOptions) -> list[dict[str, str]]:
    """Return each row's cells by column name, without the missing ones. `row` is its number in the file."""
    return _rows(path, options, ("prior",), (*_RESULT, "source", "given", "bf10", "bf01"))


def read_studies(path: Path, options: ReadOptions) -> list[dict[str, str]]:
    """The same for a table with a row for each study, whose header has `n`, `result` or `n1`."""
    try:
        return _rows(path, options, ("n",), (*(name for name in _RESULT if name != "n"), "study"))
    except InputError as error:
        for key in ("result", "n1"):
            with suppress(InputError):
                return _rows(path, options, (key,), (*(name for name in _RESULT if name != key), "study"))
        raise error


def _rows(
    path: Path, options: ReadOptions, required: tuple[str, ...], optional: tuple[str, ...]
) -> list[dict[str, str]]:
    sheet = sheet_reader(path)(Wanted(required, dict.fromkeys(required + optional, "str"), optional), options)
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
