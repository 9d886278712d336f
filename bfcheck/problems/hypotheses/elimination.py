"""Gaussian elimination in exact fractions, so that rank and consistency need no tolerance and no units."""

from fractions import Fraction

from bfcheck.problems.hypotheses.grammar import ONE, Form, combine


class Equations:
    """A growing system of equations `form` = 0 that remembers which inputs each of its rows came from."""

    def __init__(self) -> None:
        self._rows: dict[str, tuple[Form, frozenset[str]]] = {}

    @property
    def rank(self) -> int:
        """The number of independent equations."""
        return len(self._rows)

    def reduce(self, form: Form) -> tuple[Form, frozenset[str]]:
        """Return a form with the solved names substituted, and the sources of the equations that were used."""
        used: frozenset[str] = frozenset()
        for pivot, (row, sources) in self._rows.items():
            if pivot in form:
                form = combine(form, row, -form[pivot])
                used = used | sources
        return form, used

    def add(self, form: Form, source: str) -> frozenset[str]:
        """Add an equation. If it contradicts the others, return the sources that clash instead."""
        rest, used = self.reduce(form)
        pivot = min(set(rest) - {ONE}, default=None)
        if pivot is None:
            return used | {source} if rest else frozenset()
        self._rows[pivot] = combine({}, rest, 1 / rest[pivot]), used | {source}
        return frozenset()

    def solution(self) -> Form:
        """One solution, with ONE set to 1 and every free name at 0."""
        values = {ONE: Fraction(1)}
        for pivot, (row, _) in reversed(self._rows.items()):
            values[pivot] = -evaluate(row, values)
        return values


def evaluate(form: Form, values: Form) -> Fraction:
    """The value of a form; names without a value are 0."""
    return sum((factor * values[name] for name, factor in form.items() if values.get(name)), Fraction(0))
