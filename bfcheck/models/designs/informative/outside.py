"""What lies outside some hypotheses, as overlapping pieces that can each be sampled however rare they are."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from bfcheck.problems.hypotheses.polyhedra import HalfSpaces

# More pieces than this would take longer than anyone waits, unless they are the constraints of one hypothesis.
_MOST_PIECES = 128


class Outside:
    """The outside of the union of `regions`. A piece breaks one chosen constraint of each region that it could meet."""

    def __init__(self, regions: Sequence[HalfSpaces]) -> None:
        self.regions = regions
        self.constraints = reduce(HalfSpaces.meet, regions)
        #: Which constraints belong to each region.
        self.owners = np.repeat(np.eye(len(regions)), [len(each.bounds) for each in regions], axis=1)

    def piece(self, broken: Iterable[int]) -> HalfSpaces:
        """Where these constraints are all broken."""
        rows, bounds = self.constraints.only(sorted(broken))
        return HalfSpaces(-rows, -bounds)

    @cached_property
    def pieces(self) -> list[frozenset[int]] | None:
        """The constraints that each piece breaks; None if there are too many, and none if nothing lies outside."""
        if len(self.regions) == 1:
            return [frozenset([each]) for each in range(len(self.constraints.bounds))]
        found = [frozenset[int]()]
        for region, own in zip(self.regions, self.owners):
            grown: dict[frozenset[int], None] = {}
            for broken in found:
                if broken and self.piece(broken).meet(region).empty:
                    grown[broken] = None
                else:
                    options = (broken | {int(each)} for each in np.flatnonzero(own))
                    grown |= dict.fromkeys(each for each in options if not self.piece(each).empty)
                if len(grown) > _MOST_PIECES:
                    return None
            found = self._largest(list(grown))
        return found

    def _largest(self, pieces: list[frozenset[int]]) -> list[frozenset[int]]:
        """Leave out each piece that lies within another."""
        implied = {
            broken: {
                at
                for at in set().union(*pieces)
                if at in broken or self.piece(broken).meet(self.constraints.only([at])).empty
            }
            for broken in pieces
        }
        kept: list[frozenset[int]] = []
        for broken in sorted(pieces, key=lambda each: len(implied[each])):
            if not any(other <= implied[broken] for other in kept):
                kept.append(broken)
        return kept

    @cached_property
    def disjoint(self) -> bool:
        """Whether no two regions overlap, so that the outside is the whole less their sum."""
        return all(first.meet(second).empty for first, second in combinations(self.regions, 2))

    def log_weights(self, points: np.ndarray, pieces: Sequence[frozenset[int]] = ()) -> np.ndarray:
        """-inf for a point that is not outside; else ln of its share in each of the `pieces` that hold it."""
        broken = points @ self.constraints.rows.T < self.constraints.bounds
        holders = sum((broken[:, sorted(each)].all(axis=1) for each in pieces), np.zeros(len(points)))
        return np.where((broken @ self.owners.T > 0).all(axis=1), -np.log(holders.clip(1)), -np.inf)

    def share_of(self, draws: np.ndarray) -> float:
        """The share of some draws that fall outside."""
        return float(np.mean(self.log_weights(draws) == 0))
