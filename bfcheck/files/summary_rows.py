"""Finds rows of means, totals and the like under a table, which would pass for observations.

A cell that equals a statistic of the rows above, to its printed digits, may do so by chance: on a five-point scale the
last answer often equals the median. So each match counts by how unlikely an observation is to show that very value,
and the rows are refused when the odds, with any sign that they stand apart from the table, are long.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from bfcheck.problems.data.labels import AS_WRITTEN
from bfcheck.support.errors import InputError, listing

_MOST_ROWS = 12
_FEWEST_ABOVE = 3
# How many rows above show what an ordinary one looks like.
_SAMPLE = 2000
# Ordinary data reach odds of k in under one file in k, and in practice far fewer.
_ODDS_TO_REFUSE = 1000
# The share of summary cells that hold a statistic which is not among those computed here.
_OTHER_STATISTIC = 0.1
# How much rarer a sign is in an ordinary row than in a summary.
_SIGNS = {"gap": 30, "other kind of text": 1000, "named": 10_000}
# How much rarer an observation is that has more digits than all above it.
_FINER_DIGITS = 50
# The share of the rows above that may be summaries themselves, of earlier groups.
_EARLIER_SUMMARIES = 0.15
# A sign only: arithmetic decides, and finds such rows under any label or none.
_NAMES = re.compile(r"(?i)\W*(grand )?(totals?|sum|mean|average|median|sd|stdev)\W*")


def _last_digit(value: float) -> float:
    """The unit of a value's last digit, as far as a float remembers it. Twelve digits allow for others' rounding."""
    return 10.0 ** min(int(Decimal(f"{value:.12g}").as_tuple().exponent), 0)


class _Column:
    """One column's values, with the statistics of all but a last few at little cost however many there are."""

    def __init__(self, column: pd.Series) -> None:
        self._values = column.dropna()
        self.last_rows = self._values.index[max(_FEWEST_ABOVE, len(self._values) - _MOST_ROWS) :]
        head, self._tail = np.split(self._values.to_numpy(), [len(self._values) - len(self.last_rows)])
        if not len(self._tail):
            return
        self._size, self._centre, self._ends = len(head), head.mean(), [head.min(), head.max()]
        self._squares = len(head) * head.var()
        # Equally many dropped from each end leave the median as it is.
        cut = max(len(head) // 2 - _MOST_ROWS, 0)
        self._middle = np.partition(head, [cut, len(head) - cut - 1])[cut : len(head) - cut]
        self._sample = head[-_SAMPLE:]
        self._unit = min(map(_last_digit, self._sample[-100:].tolist()))

    def _statistics(self, kept: int) -> list[tuple[float, float]]:
        """Each statistic of the values above a row, and the share of summary cells that hold it."""
        tail, n = self._tail[:kept], self._size + kept
        shift = (tail - self._centre).sum() / n
        mean = self._centre + shift
        squares = max(self._squares + ((tail - self._centre) ** 2).sum() - n * shift**2, 0)
        sd, low, high = math.sqrt(squares / (n - 1)), min([*self._ends, *tail]), max([*self._ends, *tail])
        spreads = [(sd, 0.15), (sd / math.sqrt(n), 0.05), (sd**2, 0.02), (math.sqrt(squares / n), 0.02)]
        order = [(float(np.median([*self._middle, *tail])), 0.08), (low, 0.03), (high, 0.03), (high - low, 0.02)]
        return [(mean, 0.3), (mean * n, 0.15), *spreads, *order, (n, 0.05)]

    def odds(self, first: int) -> list[float]:
        """For each cell from row `first` on, how much likelier its value is in a summary than in an observation."""
        kept = int(self.last_rows.searchsorted(first))
        if not len(self._tail) or (kept == 0 and self._values.index[self._size - 1] >= first):
            return []
        statistics = self._statistics(kept)
        mean, sd = statistics[0][0], max(statistics[2][0], self._unit)
        odds, unused = [], statistics
        for value in self._tail[kept:].tolist():
            own = _last_digit(value)
            # A float forgets trailing zeros, so the cell most likely had as many digits as the column's others.
            fine = min(own, self._unit)
            matches = [
                share * (0.7 * (abs(value - each) <= 0.501 * fine) + 0.3 * (abs(value - each) <= 0.501 * own))
                for each, share in unused
            ]
            # No one writes a statistic twice, so a run of equal values is no run of matches.
            as_summary, unused = sum(matches), [each for each, match in zip(unused, matches) if not match]
            # Student's t with 3 degrees of freedom, since observations may have long tails.
            by_density = fine * 0.37 / sd / (1 + ((value - mean) / sd) ** 2 / 3) ** 2
            ordinary = max(
                by_density / (_FINER_DIGITS if own < self._unit else 1), np.mean(self._sample == value), 1e-100
            )
            if value == statistics[-1][0]:
                # A column that counts from 0 ends in the number of rows above it.
                ordinary = max(ordinary, 0.5 * (self._values.iloc[self._size + kept - 1] == value - 1))
            odds.append(_OTHER_STATISTIC + as_summary / min(ordinary, 1))
        return odds


def _kind(cell: object) -> str:
    """A cell's pattern: S01 and S20 are alike, and Mean is not."""
    return "" if pd.isna(cell) else re.sub(r"[^\W\d]+", "a", re.sub(r"[-+]?[\d.,]+", "9", str(cell).strip()))


def _standing_apart(cells: pd.DataFrame, first: int) -> float:
    """The odds from the strongest sign that a row is not of the table."""
    place = cells.index.get_loc(first)
    above, row = cells.iloc[max(place - 50, 0) : place], cells.iloc[place]
    steps = np.diff([*above.index, first])
    signs = ["gap"] if steps[-1] > steps[:-1].max() else []
    for at, cell in row.items():
        others = above[at].tolist()
        kinds = Counter(map(_kind, others))
        ((usual, times),) = kinds.most_common(1)
        if _NAMES.fullmatch(str(cell)) and others.count(cell) <= _EARLIER_SUMMARIES * len(others):
            signs.append("named")
        elif _kind(cell) != usual and times == len(others):
            signs.append("other kind of text" if _kind(cell) and usual else "gap")
        elif _kind(cell) not in (usual, "") and usual and times >= (1 - _EARLIER_SUMMARIES) * len(others):
            signs.append("gap")
    return max((_SIGNS[sign] for sign in signs), default=1)


def _summary_rows(cells: pd.DataFrame, numbers: Sequence[pd.Series]) -> list[int]:
    columns = [_Column(each) for each in numbers]
    best, found = float(_ODDS_TO_REFUSE), []
    for first in sorted({row for column in columns for row in column.last_rows}):
        each = {column: odds for column in columns if (odds := column.odds(first))}
        # Together, for rows across the table; and alone, for a mean right under the shorter of two columns.
        for some in [list(each), *([column] for column in each if column.last_rows[-1] < cells.index[-1])]:
            if not any(first in column.last_rows and each[column][0] > _OTHER_STATISTIC for column in some):
                continue
            total = math.prod(cell for column in some for cell in each[column])
            if total * _SIGNS["named"] > best and (total := total * _standing_apart(cells, first)) > best:
                best, found = total, sorted({row for column in some for row in column.last_rows if row >= first})
    return found


def refuse_summary_rows(cells: pd.DataFrame, numbers: Mapping[str, pd.Series], groups: Iterable[pd.Series]) -> None:
    """Look under the whole table, and under each of a few groups. `cells` has every column of the file."""
    rows = set(_summary_rows(cells, list(numbers.values())))
    for labels in groups:
        for code in range(len(labels.cat.categories) if not rows and len(labels.cat.categories) <= _MOST_ROWS else 0):
            own = labels.cat.codes.to_numpy() == code
            rows |= set(_summary_rows(cells, [values[own] for values in numbers.values()]))
    if rows:
        named = " ".join(map(str, sorted(rows)))
        subject = (
            f"Rows {listing(sorted(rows), 30)} look like totals, means or other summaries"
            if len(rows) > 1
            else f"Row {named} looks like a total, mean or other summary"
        )
        raise InputError(
            f"{subject} of the rows above. Pass --skip-rows {named}, or delete them. If they are "
            f"observations, {AS_WRITTEN}."
        )
