"""The cells below a table's header, from delimited text, a workbook or an SPSS file."""

import csv
import io
import itertools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bfcheck.problems.data.columns import label_key, label_text
from bfcheck.support.errors import InputError, listing, unknown

MAX_TEXT_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 50_000_000
_HEADER_WITHIN = 100
# More candidates would have short Western files misjudged. Other encodings are named with --encoding.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that is ambiguous."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    #: Further spellings of a missing value.
    na: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wanted:
    """The columns that the user named. `text` gives a pandas type to those that are not to be read as numbers."""

    required: Sequence[str]
    text: Mapping[str, str] = field(default_factory=dict)
    optional: Sequence[str] = ()

    def places(self, row: Sequence[Any]) -> dict[str, int] | None:
        """Where each name stands, if this row is the header. Case and stray spaces do not count."""
        found = {}
        for name in [*self.required, *self.optional]:
            alike = [at for at, cell in enumerate(row) if label_key(cell) == label_key(name)]
            if alike:
                found[name] = [at for at in alike if str(row[at]).strip() == name] or alike
            elif name in self.required:
                return None
        for name, columns in found.items():
            if len(columns) > 1:
                raise InputError(f"{len(columns)} columns are called {name!r}. Rename all but one.")
        return {name: columns[0] for name, columns in found.items()}

    def header(self, rows: Sequence[Sequence[Any]]) -> tuple[int, dict[str, int]] | None:
        """The first row that holds all the names, and their places in it."""
        return next(((at, places) for at, row in enumerate(rows) if (places := self.places(row))), None)

    def absent(self, rows: Sequence[Sequence[Any]], advice: str = "") -> InputError:
        """The error for a table without such a row, speaking of the row that comes nearest."""
        keys = {label_key(name) for name in self.required}
        filled = [[cell for cell in row if str(cell).strip()] for row in rows]
        if not any(filled):
            return InputError("The file is empty. Export it again.")
        best = max(filled, key=lambda row: (len(keys & set(map(label_key, row))), len(row)))
        name = next(name for name in self.required if label_key(name) not in map(label_key, best))
        return InputError(f"{unknown('column', name, [str(cell).strip()[:40] for cell in best])}{advice}")


@dataclass(frozen=True)
class Sheet:
    """The cells below the header, indexed by the row numbers that the user sees."""

    cells: pd.DataFrame
    places: dict[str, int]
    description: str
    delimiter: str = ""
    #: The first rows as they are written, where `cells` may already hold numbers.
    written: Sequence[Sequence[str]] = ()
    #: SPSS's value labels, by column.
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)


def _delimited(content: bytes, wanted: Wanted, options: ReadOptions) -> Sheet:
    import chardet
    import clevercsv

    encoding = (
        options.encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    try:
        text = content.decode(encoding or "unknown").removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        text = "\0"
    if "\0" in text:
        raise InputError(
            "The file is not plain text: it holds control characters, or its encoding is unknown. Save it as CSV, "
            "xlsx or sav with that extension, or pass --encoding."
        )
    lines = list(itertools.islice(io.StringIO(text[:1_000_000], newline=""), _HEADER_WITHIN))
    delimiter = {"tab": "\t", "\\t": "\t"}.get(options.delimiter or "", options.delimiter)
    if delimiter is None:
        dialect = clevercsv.Sniffer().sniff("".join(lines)[:20_000], delimiters=",;\t|")
        delimiter = (dialect and dialect.delimiter) or ","
    if len(delimiter) != 1:
        raise InputError(f"--delimiter takes one character, or 'tab', but it is {delimiter!r}.")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*[(row, reader.line_num) for row in reader]) if lines else ((), ())
    if (found := wanted.header(rows)) is None:
        raise wanted.absent(rows, " If these look wrong, pass --delimiter or --encoding.")
    at, places = found
    width = len(rows[at])
    if width == 1 and options.delimiter is None and delimiter == "," and any(len(row) == 2 for row in rows[at:]):
        # Below a lone column name, a comma can only be a decimal mark.
        return _delimited(content, wanted, ReadOptions(";", options.decimal, encoding))
    too_many = (
        f"more cells than the header's {width}. Put quotes round cells that hold {delimiter!r}, or pass --delimiter."
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            cells = pd.read_csv(
                io.BytesIO(text[sum(map(len, lines[: ends[at]])) :].encode()),
                sep=delimiter,
                names=range(max(map(len, rows[at:])) + 1),
                dtype={places[name]: kind for name, kind in wanted.text.items() if name in places},
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
    except pd.errors.ParserError as error:
        reason = "A quote is never closed." if "EOF inside" in str(error) else f"A row has {too_many}"
        raise InputError(f"{reason} Counting from the header: {str(error).split('error: ')[-1].strip()}.") from None
    cells.index += at + 2
    for row in cells.index[cells.iloc[:, width:].notna().any(axis=1)]:
        raise InputError(f"Row {row} has {too_many}")
    description = f"{encoding} text, delimiter {delimiter!r}, header in row {at + 1}"
    return Sheet(cells, places, description, delimiter, rows[at + 1 :])


def _workbook(content: bytes, wanted: Wanted, options: ReadOptions) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        names = book.sheet_names if options.sheet is None else [options.sheet]
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except CalamineError as error:
        raise InputError(f"The file is not a readable workbook ({error}). Save it again as xlsx or CSV.") from None
    headers = {name: found for name, rows in grids.items() if (found := wanted.header(rows[:_HEADER_WITHIN]))}
    if not headers:
        raise wanted.absent([row for rows in grids.values() for row in rows[:_HEADER_WITHIN]])
    if len(headers) > 1:
        raise InputError(f"The sheets {listing(map(repr, headers))} all have these columns. Choose one with --sheet.")
    ((name, (at, places)),) = headers.items()
    rows = [[None if cell == "" else cell for cell in row] for row in grids[name][at + 1 :]]
    cells = pd.DataFrame(rows, range(at + 2, at + 2 + len(rows)), range(len(grids[name][at])))
    return Sheet(cells, places, f"sheet {name!r}, header in row {at + 1}")


def _spss(content: bytes, wanted: Wanted) -> Sheet:
    import pyreadstat

    try:
        cells, meta = pyreadstat.read_sav(io.BytesIO(content))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"The file is not a readable SPSS file ({error}). Save it again as sav or CSV.") from None
    names = list(cells.columns)
    if (places := wanted.places(names)) is None:
        raise wanted.absent([names])
    labels = {name: meta.variable_value_labels.get(names[at], {}) for name, at in places.items()}
    table = pd.DataFrame(cells).set_axis(range(len(names)), axis=1).set_axis(range(1, len(cells) + 1))
    by_text = {name: {label_text(code): text for code, text in coded.items()} for name, coded in labels.items()}
    return Sheet(table, places, "SPSS data", value_labels=by_text)


def load_sheet(path: Path, wanted: Wanted, options: ReadOptions) -> Sheet:
    """Read a file by its extension, and find the header by the names that the user gave."""
    suffix = path.suffix.lower()
    limit = MAX_WORKBOOK_BYTES if suffix in _WORKBOOKS else MAX_TEXT_BYTES
    try:
        with path.open("rb") as file:
            content = None if path.stat().st_size > limit else file.read(-1 if path.is_file() else limit + 1)
    except FileNotFoundError:
        raise InputError(f"No such file: {str(path)!r}. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    if content is None or len(content) > limit:
        raise InputError(
            f"The file is larger than the limit of {limit // 10**6} MB. Save only the columns needed, as CSV."
        )
    if suffix in _WORKBOOKS:
        return _workbook(content, wanted, options)
    try:
        return _spss(content, wanted) if suffix in (".sav", ".zsav") else _delimited(content, wanted, options)
    except csv.Error as error:
        raise InputError(f"The file is not a table ({error}). Check for a quote that is never closed.") from None
