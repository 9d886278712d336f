"""What every reader of a format takes and gives: the user's options and columns, and the cells below the header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from bfcheck.problems.data.labels import label_key, label_text
from bfcheck.support.errors import InputError, unknown

#: The header must lie in so many first rows.
HEADER_WITHIN = 100
type Cell = object


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that is ambiguous."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    #: Further spellings of a missing value.
    na: tuple[str, ...] = ()
    #: The numbers of rows to leave out.
    skip_rows: frozenset[int] = frozenset()
    as_written: bool = False

    def blanked[Row: Sequence[Cell]](self, rows: Sequence[Row]) -> list[Row | tuple[()]]:
        """The first rows of a file, with the skipped ones empty."""
        return [() if number in self.skip_rows else row for number, row in enumerate(rows[:HEADER_WITHIN], 1)]


@dataclass(frozen=True)
class Wanted:
    """The columns that the user named. `text` gives a pandas type to those that are not to be read as numbers."""

    required: Sequence[str]
    text: Mapping[str, str] = field(default_factory=dict)
    optional: Sequence[str] = ()
    #: Whether every other column that has a name is wanted too.
    others: bool = False

    def places(self, row: Sequence[Cell]) -> dict[str, int] | None:
        """Where each name stands, if this row is the header. Case and stray spaces do not count."""
        found = {}
        for name in [*self.required, *self.optional]:
            alike = [at for at, cell in enumerate(row) if label_key(cell) == label_key(name)]
            if alike:
                found[name] = [at for at in alike if str(row[at]).strip() == name] or alike
            elif name in self.required:
                return None
        taken = {at for columns in found.values() for at in columns}
        for at, cell in enumerate(row if self.others else ()):
            if at not in taken and (name := label_text(cell).strip()):
                found.setdefault(name, []).append(at)
        for name, columns in found.items():
            if len(columns) > 1:
                raise InputError(f"{len(columns)} columns are called {name!r}. Rename all but one.")
        return dict(sorted(((name, columns[0]) for name, columns in found.items()), key=lambda entry: entry[1]))

    def header(self, rows: Sequence[Sequence[Cell]]) -> tuple[int, dict[str, int]] | None:
        """The first row that holds all the names, and their places in it."""
        return next(((at, places) for at, row in enumerate(rows) if (places := self.places(row))), None)

    def absent(self, rows: Sequence[Sequence[Cell]], advice: str = "") -> InputError:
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
    """The cells below the header, indexed by the row numbers that the user sees, and each wanted column's place."""

    cells: pd.DataFrame
    places: dict[str, int]
    description: str
    #: Empty unless the file is text.
    delimiter: str = ""
    #: The first rows as they are written, by number, where `cells` may already hold numbers.
    written: Mapping[int, Sequence[str]] = field(default_factory=dict)
    #: The labels of a column's codes, in SPSS and Stata.
    value_labels: dict[str, dict[object, str]] = field(default_factory=dict)
    #: SPSS's level of measurement for each column: "nominal", "ordinal", "scale" or "unknown".
    measures: dict[str, str] = field(default_factory=dict)
