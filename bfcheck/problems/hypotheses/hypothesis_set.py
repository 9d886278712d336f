"""Checked hypotheses as matrices, with the rank J and the point on which their priors are centred."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from bfcheck.problems.hypotheses.elimination import Equations, evaluate
from bfcheck.problems.hypotheses.grammar import ONE, Constraint, Form, combine, parse
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces
from bfcheck.support.errors import InputError


def _matrix(forms: Sequence[Form], names: Sequence[str]) -> np.ndarray:
    column = {name: place for place, name in enumerate(names)}
    matrix = np.zeros((len(forms), len(names)))
    for row, form in zip(matrix, forms):
        for name in form.keys() & column.keys():
            row[column[name]] = form[name]
    return matrix


def _half_spaces(forms: Sequence[Form]) -> HalfSpaces:
    both = _matrix(forms, [ONE, *sorted({name for form in forms for name in form} - {ONE})])
    return HalfSpaces(both[:, 1:], -both[:, 0])


def _direction(form: Form) -> tuple[tuple[tuple[str, Fraction], ...], Fraction]:
    """A form's coefficients scaled so that the first is 1, and the factor that was taken out."""
    terms = sorted(term for term in form.items() if term[0] != ONE)
    return tuple((name, value / terms[0][1]) for name, value in terms), terms[0][1]


def _quoted(sources: Any) -> str:
    return " and ".join(f"'{source}'" for source in sorted(set(sources)))


class Region:
    """One hypothesis without its redundant constraints, in an order that does not depend on the user's."""

    def __init__(self, constraints: Sequence[Constraint]) -> None:
        self.text = " & ".join(dict.fromkeys(each.source for each in constraints))
        for each in constraints:
            if not set(each.form) - {ONE}:
                raise InputError(f"'{each.source}' holds a comparison in which no parameter is left. Remove it.")
        self.plane = Equations()
        self.equalities: list[Constraint] = []
        self.inequalities: list[Constraint] = []
        ordered = sorted(
            constraints,
            key=lambda each: (each.relation != "=", _direction(each.form)[0], abs(_direction(each.form)[1])),
        )
        reduced, independent = [], Equations()
        for each in ordered:
            rest, used = self.plane.reduce(each.form)
            if not set(rest) - {ONE}:
                value = rest.get(ONE, 0)
                if not {"=": value == 0, ">": value > 0, ">=": value >= 0}[each.relation]:
                    raise self._empty([*used, each.source])
            elif each.relation == "=":
                self.plane.add(each.form, each.source)
                self.equalities.append(each)
            else:
                self.inequalities.append(each)
                reduced.append((rest, used))
                independent.add({name: value for name, value in rest.items() if name != ONE}, "")
        if independent.rank < len(reduced):
            spaces = _half_spaces([rest for rest, _ in reduced])
            if len(clash := spaces.clash()):
                raise self._empty(
                    [source for at in clash for source in (self.inequalities[at].source, *reduced[at][1])]
                )
            self.inequalities = [self.inequalities[place] for place in spaces.essential()]

    def _empty(self, sources: Sequence[str]) -> InputError:
        return InputError(
            f"The hypothesis '{self.text}' is empty: no values satisfy {_quoted(sources)}. "
            "Remove or reverse a constraint, or write '=' where you mean equality."
        )

    def boundaries(self) -> tuple[list[tuple[Form, str]], bool]:
        """The equations that the prior mean must satisfy, and whether any is the middle of a range."""
        sides: dict[Any, list[Constraint]] = {}
        for each in self.inequalities:
            sides.setdefault(_direction(each.form)[0], []).append(each)
        equations = [(each.form, each.source) for each in self.equalities]
        for pair in sides.values():
            middle: Form = {}
            for each in pair:
                middle = combine(middle, each.form, 1 / _direction(each.form)[1])
            equations.append((middle, " & ".join(dict.fromkeys(each.source for each in pair))))
        return equations, len(sides) < len(self.inequalities)

    def implies(self, other: "Region") -> bool:
        """Whether every point of this hypothesis satisfies the other, boundaries aside."""
        if any(self.plane.reduce(each.form)[0] for each in other.equalities):
            return False
        own = [self.plane.reduce(each.form)[0] for each in self.inequalities]
        broken = [combine({}, self.plane.reduce(each.form)[0], -1) for each in other.inequalities]
        return all(_half_spaces([*own, form]).empty for form in broken)


@dataclass(frozen=True)
class Hypothesis:
    """equalities @ x = 0 and `inequalities`, where x is the parameters less the set's centre."""

    region: Region
    equalities: np.ndarray
    inequalities: HalfSpaces


class HypothesisSet:
    """Hypotheses that share one prior. `names` are the parameters that they mention, in alphabetical order."""

    def __init__(self, text: str, names: Mapping[str, str]) -> None:
        regions = [Region(constraints) for constraints in parse(text, names)]
        system, has_range = Equations(), False
        for region in regions:
            equations, ranged = region.boundaries()
            has_range |= ranged
            for form, source in equations:
                if clash := system.add(form, source):
                    raise InputError(
                        f"The hypotheses are incompatible: no prior mean lies on the boundaries of {_quoted(clash)} "
                        "(for a range, its middle). Test them separately, or move them to a common point."
                    )
        #: The rank of all rows with their constants. The two ends of a range differ by a constant.
        self.rank = system.rank + has_range
        centre = system.solution()
        used = {name for region in regions for each in region.equalities + region.inequalities for name in each.form}
        self.names = sorted(used - {ONE})
        self.centre = _matrix([centre], self.names)[0]
        self.hypotheses = [
            Hypothesis(
                region,
                _matrix([each.form for each in region.equalities], self.names),
                HalfSpaces(
                    _matrix([each.form for each in region.inequalities], self.names),
                    np.array([-float(evaluate(each.form, centre)) for each in region.inequalities]),
                ),
            )
            for region in regions
        ]
        self.labels = [f"H{place}" for place in range(1, len(regions) + 1)]
        self.texts = [region.text for region in regions]
