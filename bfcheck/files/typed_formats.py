"""The cells of files that store each column's name and type: SPSS, Stata and Parquet."""

import io
from dataclasses import replace

import pandas as pd

from bfcheck.files.sheet import ReadOptions, Sheet, Wanted
from bfcheck.support.checks import refuse_unused
from bfcheck.support.errors import InputError


def _sheet(cells: pd.DataFrame, wanted: Wanted, description: str) -> Sheet:
    names = [str(name) for name in cells.columns]
    if (places := wanted.places(names)) is None:
        raise wanted.absent([names])
    return Sheet(cells.set_axis(range(len(names)), axis=1).set_axis(range(1, len(cells) + 1)), places, description)


def read_labelled(program: str, content: bytes, wanted: Wanted, options: ReadOptions) -> Sheet:
    """Read a file of "SPSS" or "Stata" with its value labels. Its declared missing values are missing."""
    import pyreadstat

    refuse_unused(f"on a file of {program}", delimiter=options.delimiter, sheet=options.sheet)
    read = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    try:
        cells, meta = read(io.BytesIO(content), encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"The file is not a readable {program} file ({error}). Save it again, or as CSV.") from None
    sheet = _sheet(pd.DataFrame(cells), wanted, f"{program} data")
    stored = {name: meta.column_names[at] for name, at in sheet.places.items()}
    return replace(
        sheet,
        value_labels={name: dict(meta.variable_value_labels.get(own, {}).items()) for name, own in stored.items()},
        measures={name: meta.variable_measure.get(own, "unknown") for name, own in stored.items()},
    )


def read_parquet(content: bytes, wanted: Wanted, options: ReadOptions) -> Sheet:
    """Read a Parquet file. A categorical column is a factor, whatever its categories look like."""
    from pyarrow import parquet

    refuse_unused("on a Parquet file", delimiter=options.delimiter, sheet=options.sheet, encoding=options.encoding)
    try:
        cells = pd.read_parquet(io.BytesIO(content))
    except (ValueError, OSError, NotImplementedError) as error:
        raise InputError(f"The file is not a readable Parquet file ({error}). Save it again, or as CSV.") from None
    # pandas restores only categories of text, though the file records all of them.
    stored = (parquet.read_schema(io.BytesIO(content)).pandas_metadata or {}).get("columns", ())
    cells = cells.astype(
        {each["name"]: "category" for each in stored if each["pandas_type"] == "categorical" and each["name"] in cells}
    )
    return _sheet(cells.reset_index(drop=cells.index.names == [None]), wanted, "Parquet data")
