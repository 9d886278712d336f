"""How results print: one plain-text report, the same in a terminal and in a notebook."""

import html
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bfcheck.support.errors import Numbers


class Printable:
    """A result whose `summary` is its printed form."""

    def summary(self) -> str:
        """Return the short report."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return printable(self.summary())

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def exp(log_value: Numbers) -> Numbers:
    """Leave the log scale; a value past the range of floats becomes infinite without a warning."""
    with np.errstate(over="ignore"):
        return plain(np.exp(log_value))


def plain(value: Any) -> Numbers:
    """Return a Python float for a single number, and an array as it is."""
    return value if getattr(value, "ndim", 0) else float(value)


def from_log(log_value: float, digits: int = 5) -> str:
    """Write exp(log_value), even where that is past the range of floats.

    >>> from_log(0.0), from_log(-804.608, 3)
    ('1', '3.66e-350')
    """
    if math.isnan(log_value):
        return "-"
    if math.isinf(log_value) or abs(log_value) < 700:
        return f"{math.exp(log_value):.{digits}g}"
    exponent, rest = divmod(log_value / math.log(10), 1)
    mantissa, carry = f"{10**rest:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry):+d}"


def span(log_lower: float, log_upper: float) -> str:
    """Write the interval between two values given on the log scale."""
    if log_lower == log_upper:
        return from_log(log_lower)
    return f"[{from_log(log_lower)}, {from_log(log_upper)}]"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Align text in columns: the first to the left and the others to the right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip() for line in lines
    )


def printable(text: str) -> str:
    """Show the control characters in users' text, so that a terminal does not obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as '1 row' or '3 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dropped_note(number: int, noun: str = "row") -> str:
    """The clause that counts what was dropped from some data, or nothing."""
    return f"; {counted(number, noun)} with a missing value dropped" if number else ""
