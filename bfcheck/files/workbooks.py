"""The cells of an Excel or OpenDocument workbook."""

import io

import pandas as pd

from bfcheck.files.sheet import ReadOptions, Sheet, Wanted
from bfcheck.support.checks import refuse_unused
from bfcheck.support.errors import InputError, listing, unknown


def read_workbook(content: bytes, wanted: Wanted, options: ReadOptions) -> Sheet:
    """Read the one sheet that has the wanted columns. An error cell becomes its text, as it would in a CSV."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    refuse_unused("on a workbook", delimiter=options.delimiter, encoding=options.encoding)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        names = book.sheet_names if options.sheet is None else [options.sheet]
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in names
        }
    except CalamineError as error:
        raise InputError(f"The file is not a readable workbook ({error}). Save it again as xlsx or CSV.") from None
    headers = {name: found for name, rows in grids.items() if (found := wanted.header(options.blanked(rows)))}
    if not headers:
        raise wanted.absent([row for rows in grids.values() for row in options.blanked(rows)])
    if len(headers) > 1:
        raise InputError(f"The sheets {listing(map(repr, headers))} all have these columns. Choose one with --sheet.")
    ((name, (at, places)),) = headers.items()
    rows = [
        [cell.value if isinstance(cell, CellError) else None if cell == "" else cell for cell in row]
        for row in grids[name][at + 1 :]
    ]
    cells = pd.DataFrame(rows, range(at + 2, at + 2 + len(rows)), range(len(grids[name][at])))
    return Sheet(cells, places, f"sheet {name!r}, header in row {at + 1}")
