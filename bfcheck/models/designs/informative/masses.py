"""The masses of hypotheses and of their complements as ratios of integrals over regions, and the table that follows."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from bfcheck.models.designs.informative.outside import Outside
from bfcheck.problems.hypotheses.hypothesis_set import HypothesisSet
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces

# Above this share, the outside is found well enough as 1 less the inside. Rarer ones get evidences of their own.
_COMMON = 0.2
# Above this share, counting the free model's points is cheaper than sampling pieces. Below the second it is hopeless.
_COUNTABLE, _TOO_RARE_TO_COUNT = 0.5, 0.002

#: The columns of the table, as `combine` gives them for each row: the hypotheses, then Hu, then Hc.
COLUMNS = ("fit", "complexity", "bf_u", "bf_c", "pmp_a", "pmp_b", "pmp_c")

#: A mass as a function of all ln evidences.
type Mass = Callable[[np.ndarray], np.ndarray]


class Part(NamedTuple):
    """Where equalities @ x = levels within a region. With `outside`, what that has of it, shared among the `pieces`."""

    equalities: np.ndarray
    levels: np.ndarray
    region: HalfSpaces
    outside: Outside | None = None
    pieces: Sequence[frozenset[int]] = ()


def _constant(value: float) -> Mass:
    return lambda log_z: np.full(log_z.shape[:-1], value)


class MassPlan:
    """Says which integrals the masses of one set of hypotheses need."""

    def __init__(self, hypotheses: HypothesisSet) -> None:
        #: Whether Hc was too rare to count and had too many pieces to sample.
        self.without_complement = False
        self.complement_is_empty = False
        self._hypotheses = hypotheses.hypotheses
        self._open = [at for at, each in enumerate(self._hypotheses) if not len(each.equalities)]
        self._outsides = {
            some: Outside([self._hypotheses[at].inequalities for at in some])
            for some in [*((at,) for at in self._open), tuple(self._open)]
            if some
        }
        self._no_rows = np.zeros((0, len(hypotheses.names)))

    def under(
        self, add: Callable[[Part], int | None], draws: np.ndarray, known: Sequence[Mass] | None = None
    ) -> list[Mass]:
        """The mass of each hypothesis, of the outside of each, and of Hc. `draws` roughly follow the integrand.

        `add` plans an integral and returns its place among all, or None if the part is empty.
        `known` holds those under the same integrand at another scale, which a cone about its centre keeps.
        """
        everywhere, count = HalfSpaces(self._no_rows, np.zeros(0)), len(self._hypotheses)
        free = partial(Part, self._no_rows, np.zeros(0))
        whole = add(free(everywhere))

        def is_cone(some: Sequence[int]) -> bool:
            return all(at in self._open and not self._hypotheses[at].inequalities.bounds.any() for at in some)

        def share_of(parts: list[Part]) -> Mass:
            if not (places := [place for place in map(add, parts) if place is not None]):
                return _constant(-math.inf)
            return lambda log_z: np.logaddexp.reduce(log_z[..., places], axis=-1) - log_z[..., whole]

        def outside_of(some: tuple[int, ...]) -> Mass:
            outside = self._outsides[some]
            share = outside.share_of(draws)
            if share > _COMMON and outside.disjoint:
                return lambda log_z: np.log(1 - sum(np.exp(inside[at](log_z)) for at in some))
            if share > _COUNTABLE or (outside.pieces is None and share > _TOO_RARE_TO_COUNT):
                return share_of([free(everywhere, outside)])
            if outside.pieces is None:
                self.without_complement = True
                return _constant(math.nan)
            self.complement_is_empty |= not outside.pieces
            return share_of([free(outside.piece(each), outside, outside.pieces) for each in outside.pieces])

        inside = [
            known[at] if known and is_cone([at]) else share_of([Part(each.equalities, each.levels, each.inequalities)])
            for at, each in enumerate(self._hypotheses)
        ]
        rest = [
            _constant(0.0)
            if at not in self._open
            else known[count + at]
            if known and is_cone([at])
            else outside_of((at,))
            for at in range(count)
        ]
        if len(self._open) < 2:
            return [*inside, *rest, rest[self._open[0]] if self._open else _constant(0.0)]
        return [*inside, *rest, known[-1] if known and is_cone(self._open) else outside_of(tuple(self._open))]


def log_table(fit: np.ndarray, complexity: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """The COLUMNS, as (..., column, row) logs, from masses in the order of `MassPlan.under`. NaN does not apply."""
    count = len(log_weights) - 2
    table = np.full((*fit.shape[:-1], len(COLUMNS), count + 2), np.nan)
    for column, masses in enumerate((fit, complexity)):
        table[..., column, :count], table[..., column, count], table[..., column, -1] = (
            masses[..., :count],
            0,
            masses[..., -1],
        )
    table[..., 2, :] = table[..., 0, :] - table[..., 1, :]
    table[..., 3, :count] = table[..., 2, :count] - (fit - complexity)[..., count:-1]
    for column, rivals in enumerate(([], [count], [count + 1]), 4):
        rows = [*range(count), *rivals]
        weighted = (table[..., 2, :] + log_weights)[..., rows]
        table[..., column, rows] = weighted - special.logsumexp(weighted, axis=-1, keepdims=True)
    return table
