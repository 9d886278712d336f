"""A published number beside its recomputation, and the rule that says whether they match."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bfcheck.problems.data.printed import last_digit
from bfcheck.support.tables import Parts, Printable, TextTable

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Row:
    """`low` to `high` is what the source could have computed, given rounded inputs or Monte Carlo noise."""

    source: str
    quantity: str
    stated: str
    computed: float
    low: float
    high: float
    #: False for a reference value that was not seen in the publication itself.
    seen: bool = True
    #: What a known misprint should have been.
    correction: str = ""
    note: str = ""

    def _allows(self, text: str) -> bool:
        """Whether rounding or truncating some possible value gives these digits."""
        value, unit = last_digit(text)
        below, above = unit * (1 if value <= 0 else 0.5), unit * (1 if value >= 0 else 0.5)
        return self.high >= value - below * (1 + 1e-9) and self.low < value + above * (1 - 1e-9)

    @property
    def status(self) -> str:
        """Whether the row is a match, an erratum or a mismatch."""
        if self._allows(self.stated):
            return "match"
        return "erratum" if self.correction and self._allows(self.correction) else "mismatch"

    def record(self) -> dict[str, str | float | None]:
        """The row as plain values. `printed` is None where only a reference value is known."""
        value = last_digit(self.stated)[0]
        return {
            "source": self.source,
            "quantity": self.quantity,
            "printed": value if self.seen else None,
            "expected": last_digit(self.correction)[0] if self.correction else value,
            "computed": self.computed,
            "status": self.status,
            "note": f"should be {self.correction}" if self.correction else self.note,
        }


@dataclass(frozen=True, repr=False)
class Replication(Printable):
    """Published numbers beside their recomputation, as `replicate` returns them.

    Attributes
    ----------
    rows : tuple
        Each has a `status`, and gives its plain values by `record()`.
    """

    rows: tuple[Row, ...]

    def count(self, status: str) -> int:
        """How many rows have this status."""
        return sum(row.status == status for row in self.rows)

    def to_dataset(self) -> "xr.Dataset":
        """Return each row's record as a dataset."""
        import xarray as xr

        records = [row.record() | {"printed": row.record()["printed"] if row.seen else math.nan} for row in self.rows]
        return xr.Dataset(
            {name: ("row", [record[name] for record in records]) for name in (records[0] if records else ())}
        )

    def parts(self) -> Parts:
        blocks: Parts = []
        for source in dict.fromkeys(row.source for row in self.rows):
            own = [row for row in self.rows if row.source == source]
            lines = [
                (row.quantity, row.stated, f"{row.computed + 0.0:.6g}", row.status, str(row.record()["note"]))
                for row in own
            ]
            header = ("", "printed" if own[0].seen else "reference", "computed", "status", "")
            blocks += [source, TextTable(source, header, lines), ""]
        totals = ", ".join(f"{self.count(status)} {status}" for status in ("match", "erratum", "mismatch"))
        return [*blocks, totals]

    def page_parts(self) -> Parts:
        return [
            "Published numbers, recomputed",
            self.parts()[-1],
            *(each for each in self.parts() if isinstance(each, TextTable)),
        ]
