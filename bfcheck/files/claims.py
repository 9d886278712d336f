"""Reads a user's table of published Bayes factors, keeping each number's digits as they were printed."""

from pathlib import Path

from bfcheck.files.cells import as_text
from bfcheck.files.sheets import ReadOptions, Wanted, load_sheet
from bfcheck.support.errors import InputError

_REQUIRED = ("t", "n", "prior")
_OPTIONAL = ("source", "m", "bf10", "bf01")


def read_claims(path: Path, options: ReadOptions) -> list[dict[str, str]]:
    """Return each row's cells by column name, without the empty ones. `row` is its number in the file."""
    sheet = load_sheet(path, Wanted(_REQUIRED, dict.fromkeys(_REQUIRED + _OPTIONAL, "str"), _OPTIONAL), options)
    cells = sheet.cells.dropna(how="all")
    if cells.empty:
        raise InputError("The file has a header but no claims. Add one row for each.")
    columns = {name: as_text(cells[place]) for name, place in sheet.places.items()}
    return [{"row": str(row)} | {name: text[row] for name, text in columns.items() if text[row]} for row in cells.index]
