"""Opens a file, and hands it to the reader that its extension names."""

import gzip
import sys
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bfcheck.files.delimited import read_delimited
from bfcheck.files.sheet import ReadOptions, Sheet, Wanted
from bfcheck.files.typed_formats import read_labelled, read_parquet
from bfcheck.files.workbooks import read_workbook
from bfcheck.support.errors import InputError

MAX_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 50_000_000

_READERS: dict[str, Callable[[bytes, Wanted, ReadOptions], Sheet]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".sav", ".zsav"), partial(read_labelled, "SPSS")),
    ".dta": partial(read_labelled, "Stata"),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
}
_NOT_READ = {
    suffix: name
    for name, suffixes in {
        "an R data file": ".rds .rda .rdata",
        "a SAS file": ".sas7bdat .xpt",
        "a JASP file": ".jasp",
        "a jamovi file": ".omv",
        "an SPSS portable file": ".por",
        "an SPSS output file": ".spv",
        "a MATLAB file": ".mat",
        "an Apple Numbers file": ".numbers",
        "a JSON file": ".json .jsonl",
        "an Arrow or Feather file": ".feather .arrow",
        "an HDF5 or netCDF file": ".h5 .hdf5 .nc",
        "a Python pickle": ".pkl .pickle",
        "a NumPy file": ".npy .npz",
        "a zip archive": ".zip",
        "an archive other than gzip": ".bz2 .xz .zst .7z .rar .tar .tgz",
        "a PDF document": ".pdf",
        "a Word document": ".doc .docx",
        "an HTML or XML file": ".html .htm .xml",
        "an SQLite database": ".sqlite .db",
    }.items()
    for suffix in suffixes.split()
}


def _content(path: Path, zipped: bool, limit: int) -> bytes:
    too_large = InputError(
        f"The file is larger than the limit of {limit // 10**6} MB. Save only the columns needed, as CSV."
    )
    try:
        if str(path) == "-":
            content = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
        elif path.stat().st_size > limit:
            raise too_large
        else:
            with gzip.open(path) if zipped else path.open("rb") as file:
                content = file.read(limit + 1 if zipped or not path.is_file() else -1)
    except FileNotFoundError:
        raise InputError(f"No such file: {str(path)!r}. Check the name and the folder.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The file is not a readable gzip file ({error}). Compress it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    if len(content) > limit:
        raise too_large
    return content


def sheet_reader(path: Path) -> Callable[[Wanted, ReadOptions], Sheet]:
    """Take in a file, or standard input for "-", and return what finds some columns in it."""
    zipped = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if zipped else path).suffix.lower()
    if suffix in _NOT_READ:
        raise InputError(
            f"{path.name!r} is {_NOT_READ[suffix]}, which bfcheck does not read. Export its table as CSV, Excel, "
            "SPSS, Stata or Parquet."
        )
    reader = _READERS.get(suffix, read_delimited)
    content = _content(path, zipped, MAX_WORKBOOK_BYTES if reader is read_workbook else MAX_BYTES)

    def read(wanted: Wanted, options: ReadOptions) -> Sheet:
        sheet = reader(content, wanted, options)
        cells = sheet.cells
        if beyond := [row for row in options.skip_rows if len(cells) and row > cells.index[-1]]:
            raise InputError(f"Row {min(beyond)} cannot be skipped: the last row is {cells.index[-1]}.")
        kept = cells.notna().any(axis=1) & ~cells.index.isin(options.skip_rows)
        if not kept.any():
            raise InputError("The file has a header but no data rows. Export it again.")
        return sheet if kept.all() else replace(sheet, cells=cells[kept])

    return read
